"""From one false alarm's sound to a site model that no longer alarms on it, and what that costs."""

import fcntl
import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
import soxr
from numpy.typing import NDArray

from ...decision.model import Model, load_model, save_model
from ...decision.quietened import (
    TRAINING_KEY,
    Quietened,
    QuietenedSound,
    digest_of,
    read_quietened,
    site_model_path,
)
from ...errors import InputError
from ...simulation.acoustics import Sound, shaped_noise
from ...store.log_reader import LogReader, MarkedAlarm
from .correction import Correction, corrected_graph, fit_correction
from .excerpts import Excerpt, ExcerptScorer, ScoredWindows, join

LEAST_KEPT = 0.8
"""Of the simulated drones that the plain model finds, with all the quietened sounds together."""
_LONGEST_S = 60.0
_LEAD_IN_S = 10.0
_MOST_MARKED = 10
_VARIANTS = 150
_SPEED_CHANGE = 0.04
_VARIANT_SNR_DB = (0, 20)
_DRONES = 200
_MOST_CENTRES = 60


@dataclass(frozen=True)
class Outcome:
    """Each pair is before and after. The simulated drones are not those of the fit."""

    alarms: tuple[int, int]
    """That the sound itself raises."""
    other_false: tuple[int, int]
    """How many of the other alarms that are marked false would be raised."""
    marked_true: tuple[int, int]
    in_quiet: tuple[float, float]
    """The share of simulated drones that are detected."""
    over_sound: tuple[float, float]
    plain_in_quiet: float
    """With no sound quietened."""

    def summary(self) -> str:
        text = "This sound now raises no alarm." if not self.alarms[1] else "It may still alarm."
        if gone := self.other_false[0] - self.other_false[1]:
            text += f" Nor would {gone} of {self.other_false[0]} other alarms marked false."
        (quiet_was, quiet), (over_was, over) = self.in_quiet, self.over_sound
        text += (
            f" The cost, on simulated drones: {quiet:.0%} are found where {quiet_was:.0%} were, "
            f"and while this sound plays, {over:.0%} where {over_was:.0%} were. A drone that "
            "sounds just like it will be missed."
        )
        if self.marked_true[0]:
            text += f" All {self.marked_true[0]} alarms marked true would still be raised."
        return text


def quieten(log: Path, event_id: str, audio_model: str | Path = "") -> QuietenedSound:
    """Add an event's sound to the log's site model, and mark the event false.

    Refused if that would lose an alarm that is marked true, or too many simulated drones.
    """
    path = site_model_path(log)
    with LogReader(log) as reader, _locked(path):
        event = reader.event(event_id)
        if event["mark"] == "true":
            raise InputError(f"event {event_id}: is marked as a true alarm")
        if "audio" not in event["sensors"]:
            raise InputError(f"event {event_id}: was not raised by sound")
        base, sounds = _base_and_sounds(path, audio_model, event["models"]["audio"])
        sounds = [sound for sound in sounds if sound.event_id != event_id]
        reader.mark(event_id, "false")
        marked = {a.event_id: a for a in reader.marked_alarms() if "audio" in a.sensors}
        if event_id not in marked:
            raise InputError(f"event {event_id}: its sound was not kept, or has been deleted")
        alarm = marked.pop(event_id)
        if event["end_s"] is None:  # A steady sound may keep its event open for ever.
            alarm = replace(alarm, end_s=math.inf)
        # The station may have been set to another threshold than the model's own.
        windows = reader.windows(event["start_utc"], event["alarm_utc"] + 1)
        logged = (window["threshold"] for window in windows if window["sensor"] == "audio")
        threshold = next(logged, base.info.threshold)
        true, false = (
            [_excerpt(a) for a in marked.values() if a.is_drone == is_drone][-_MOST_MARKED:]
            for is_drone in (True, False)
        )
        earlier = list(map(_correction, sounds))
        correction, outcome = fit_quietening(base, threshold, earlier, _excerpt(alarm), true, false)
        _require_affordable(event_id, outcome)
        sound = QuietenedSound(
            event_id,
            time.time(),
            outcome.summary(),
            correction.centres.astype(float).round(4).tolist(),
            correction.heights.tolist(),
            correction.radius_squared,
        )
        _write(base, [*sounds, sound], path)
    return sound


def undo(log: Path, event_id: str) -> None:
    """Take one sound out of the site model. With the last one, the file goes."""
    with _locked(path := site_model_path(log)):
        quietened = read_quietened(path)
        if not quietened or event_id not in [sound.event_id for sound in quietened.sounds]:
            raise InputError(f"event {event_id}: its sound is not quietened")
        base = _recorded_base(quietened)
        if base and (rest := [sound for sound in quietened.sounds if sound.event_id != event_id]):
            _write(base, rest, path)
        else:
            path.unlink()


def fit_quietening(
    model: Model,
    threshold: float,
    earlier: Sequence[Correction],
    alarm: Excerpt,
    true: Sequence[Excerpt] = (),
    false: Sequence[Excerpt] = (),
    seed: int = 0,
) -> tuple[Correction, Outcome]:
    """The sound's own correction, and what it changes beside the `earlier` ones."""
    scorer, rng = ExcerptScorer(model, seed), np.random.default_rng(seed)

    own, sounds = scorer.score([alarm]), scorer.sounds([alarm])
    if not own.embeddings.size:
        cause = "gives no embedding to tell sounds apart by" if sounds else "has nothing to score"
        raise InputError(f"{model.path}: {cause}")
    before = Excerpt(alarm.path, alarm.start_s - _LEAD_IN_S, alarm.start_s)
    quiet = scorer.sounds([before]) + [_noise(rng, len(sounds[-1])) for _ in range(8)]

    def some(choices: Sequence[Sound], count: int) -> list[Sound]:
        return [choices[index] for index in rng.integers(len(choices), size=count)]

    def drones(backgrounds: Sequence[Sound], count: int) -> ScoredWindows:
        return scorer.score_sounds(map(scorer.with_drone, some(backgrounds, count)))

    # It will come back a little higher or lower, and fainter.
    variants = [
        scorer.mix(background, _at_speed(rng, sound), _VARIANT_SNR_DB)
        for sound, background in zip(some(sounds, _VARIANTS), some(quiet, _VARIANTS), strict=True)
    ]
    flown = [scorer.score([excerpt]) for excerpt in true]
    correction = fit_correction(
        [own, scorer.score_sounds(variants)],
        join([]),
        join([drones(quiet, _DRONES), drones(sounds, _DRONES // 2), *flown]),
        join([]),
        threshold,
        _MOST_CENTRES,
    )

    def both(windows: ScoredWindows) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        return quietened_scores(windows, earlier), quietened_scores(windows, [*earlier, correction])

    def raised(alarms: Sequence[ScoredWindows]) -> tuple[int, int]:
        pairs = [[w.alarms(s, threshold) > 0 for s in both(w)] for w in alarms if len(w)]
        return sum(was for was, _ in pairs), sum(was and stays for was, stays in pairs)

    def shares(windows: ScoredWindows) -> tuple[float, float]:
        was, stays = (float(np.mean(scores >= threshold)) for scores in both(windows))
        return was, stays

    unheard = drones(quiet, _DRONES)
    return correction, Outcome(
        alarms=raised([own]),
        other_false=raised([scorer.score([excerpt]) for excerpt in false]),
        marked_true=raised(flown),
        in_quiet=shares(unheard),
        over_sound=shares(drones(sounds, _DRONES // 2)),
        plain_in_quiet=float(np.mean(unheard.scores >= threshold)),
    )


def quietened_scores(
    windows: ScoredWindows, corrections: Sequence[Correction]
) -> NDArray[np.float64]:
    """Only the strongest counts: the faint edges of many, added up, would cover every drone."""
    return np.minimum.reduce([windows.scores, *(own.scores(windows) for own in corrections)])


def _require_affordable(event_id: str, outcome: Outcome) -> None:
    too_like = f"event {event_id}: too like a drone to be quietened"
    if lost := outcome.marked_true[0] - outcome.marked_true[1]:
        raise InputError(f"{too_like}; {lost} of the alarms marked true would be missed")
    if outcome.in_quiet[1] < LEAST_KEPT * outcome.plain_in_quiet:
        raise InputError(
            f"{too_like}; {outcome.in_quiet[1]:.0%} of simulated drones would be found, against "
            f"{outcome.plain_in_quiet:.0%} with nothing quietened"
        )


def _base_and_sounds(
    path: Path, given: str | Path, scored_by: str
) -> tuple[Model, list[QuietenedSound]]:
    """The station's own model, and the sounds that are quietened in it so far."""
    quietened = read_quietened(path)
    recorded = _recorded_base(quietened) if quietened else None
    if given:
        base = load_model(given, sensor="audio")
    elif recorded and (
        scored_by.startswith(f"{path.stem}@")
        or digest_of(scored_by) == digest_of(recorded.identity)
    ):
        base = recorded
    elif digest_of((base := load_model("default")).identity) != digest_of(scored_by):
        raise InputError(f"the alarm came from {scored_by}; name its file with --audio-model")
    in_force = quietened and quietened.base_digest == digest_of(base.identity)
    return base, quietened.sounds if quietened and in_force else []


def _recorded_base(quietened: Quietened) -> Model | None:
    """None once that file is gone or replaced, as by an upgrade."""
    if not Path(quietened.base_path).is_file():
        return None
    base = load_model(quietened.base_path, sensor="audio")
    return base if digest_of(base.identity) == quietened.base_digest else None


def _write(base: Model, sounds: list[QuietenedSound], path: Path) -> None:
    graph = corrected_graph(base, list(map(_correction, sounds)), ceiling=0.0)
    record = asdict(Quietened(str(base.path), digest_of(base.identity), sounds))
    save_model(
        graph, replace(base.info, training={**base.info.training, TRAINING_KEY: record}), path
    )


def _correction(sound: QuietenedSound) -> Correction:
    centres, heights = np.array(sound.centres, np.float32), np.array(sound.heights)
    return Correction(centres, heights, sound.radius_squared)


def _excerpt(alarm: MarkedAlarm) -> Excerpt:
    return Excerpt(alarm.path, alarm.start_s, min(alarm.end_s, alarm.start_s + _LONGEST_S))


def _noise(rng: np.random.Generator, length: int) -> Sound:
    """Outdoor noise falls by some 3 to 6 dB an octave."""
    octaves = np.log2(np.arange(length // 2 + 1) + length / 200)
    return 0.01 * shaped_noise(rng, -rng.uniform(3, 6) * octaves)


def _at_speed(rng: np.random.Generator, sound: Sound) -> Sound:
    played: Sound = soxr.resample(sound, 1 + rng.uniform(-_SPEED_CHANGE, _SPEED_CHANGE), 1)
    return played[: len(sound)]


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    """The page and the command may both be at work on the site model."""
    with path.with_name(f".{path.name}.lock").open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield
