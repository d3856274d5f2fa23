"""The `fusion` recipe: weights and a threshold from labelled recordings of both sensors."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...decision.fusion_rule import FusionRule
from ...decision.model import load_model
from ...errors import InputError
from ...recordings.manifest import Item
from ...recordings.recording import open_recording
from ...records import Window
from ..data.cache import cached, default_cache
from ..data.duplicates import distinct
from ..evaluation.detectors import Detector, link_detector, model_detector
from ..progress import track
from .fusion_fit import Outcome, Trial, fit_rule

FEWEST_VISITS = 3
_CONVINCING_FALSE_ALARMS = 3
"""A rate is measured only by recordings long enough to be allowed about this many."""


def train_fusion(
    items: Sequence[Item],
    out: Path,
    *,
    false_alarms_per_hour: float = 1.0,
    audio_model: str | Path = "",
    rf_model: str | Path = "",
    rf_site: str | Path = "",
    say: Callable[[str], None] = print,
) -> None:
    """Write a file for `FusionRule.load`."""
    if not 0 <= false_alarms_per_hour < math.inf:
        raise InputError(f"{false_alarms_per_hour} is not a number of false alarms an hour")
    load_model(audio_model := audio_model or "default", sensor="audio")
    microphone, radio = model_detector(audio_model), link_detector(rf_model, rf_site)
    items = distinct(_with_both_sensors(items, say), "audio", say)
    if (visits := sum(len(item.visits(math.inf)) for item in items)) < FEWEST_VISITS:
        raise InputError(f"fusion needs {FEWEST_VISITS} labelled visits or more, and has {visits}")
    if seen := [i for i in items if i.fingerprint in microphone.training.get("fingerprints", ())]:
        say(f"Warning: the audio model was trained on {len(seen)} of these, and will be overrated.")

    def trial(item: Item) -> Trial:
        audio, rf = _windows(item, microphone), _windows(item, radio)
        if not audio or not rf:
            raise InputError(f"{item.path}: too short to score")
        return Trial(audio + rf, item.visits(max(audio[-1].end_s, rf[-1].end_s)))

    trials = [trial(item) for item in track(items, "Scoring")]
    before = Outcome.of(trials, FusionRule())
    if not before.drone_free_h:
        raise InputError("fusion needs some time without a drone, to count false alarms in")
    allowed = math.floor(false_alarms_per_hour * before.drone_free_h)
    lowest = -math.inf
    if allowed < _CONVINCING_FALSE_ALARMS:
        lowest = 0.0
        say(
            f"{60 * before.drone_free_h:.1f} drone-free minutes cannot show a rate of "
            f"{false_alarms_per_hour:g} an hour, so the threshold may rise but not fall."
        )
    rule, after = fit_rule(trials, allowed, lowest_threshold=lowest)
    for name, outcome in (("defaults", before), ("fitted rule", after)):
        say(
            f"With the {name}: {outcome.missed} of {outcome.visits} visits missed, "
            f"{outcome.false_alarms} false alarms in {outcome.drone_free_h:.2f} h."
        )
    if after.false_alarms > allowed:
        say("Warning: no threshold meets the rate. Check the labels, or run `drodetect adapt`.")
    say("These recordings chose the rule, so expect it to do less well on others.")
    models = {"audio_model": microphone.identity, "rf_model": radio.identity}
    rule.save(out, {**models, "false_alarms_per_hour": false_alarms_per_hour, **asdict(after)})


def _with_both_sensors(items: Sequence[Item], say: Callable[[str], None]) -> list[Item]:
    both: list[Item] = []
    lacking: list[Item] = []
    for item in items:
        recording = open_recording(item.path)
        (both if recording.audio and (recording.iq or recording.surveys) else lacking).append(item)
    if not both:
        raise InputError(
            f"{items[0].path}: fusion needs folders with both sensors, as `record` writes them"
        )
    if lacking:
        say(f"Left out {len(lacking)} with one sensor only, such as {lacking[0].path}.")
    return both


def _windows(item: Item, detector: Detector) -> list[Window]:
    """Scored once, so that another false-alarm rate is quick to try."""

    def compute() -> Iterator[NDArray[np.float64]]:
        windows = detector.windows(item.path)
        yield np.array([(w.start_s, w.end_s, w.margin, _possible_margin(w)) for w in windows])

    sensor = detector.sensor
    (rows,) = cached(default_cache(), item.path, ["margins", detector.identity], compute)
    rows = rows[item.is_labelled(rows[:, :2].mean(axis=1))] if len(rows) else rows
    return [
        Window(sensor, start_s, end_s, margin, 0.0, "", possible_threshold=possible or None)
        for start_s, end_s, margin, possible in rows.tolist()
    ]


def _possible_margin(window: Window) -> float:
    """Negative, or 0 for a model that names no possible drones."""
    lower = window.possible_threshold
    return 0.0 if lower is None else lower - window.threshold
