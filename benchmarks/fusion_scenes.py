"""Scored scenes for the fusion benchmark: real sound beside simulated radio.

Sound and radio are scored apart, kept on disk, and paired afterwards.
"""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from gnuradio.drodetect.chunk import Chunk
from gnuradio.drodetect.decision.audio_scorer import AudioScorer
from gnuradio.drodetect.decision.model import Model
from gnuradio.drodetect.recordings.audio_file import read_mono
from gnuradio.drodetect.recordings.manifest import Item
from gnuradio.drodetect.records import Window
from gnuradio.drodetect.simulation.acoustics import amplitude, unit_rms
from gnuradio.drodetect.simulation.air import site_air
from gnuradio.drodetect.simulation.links import CONTROL_LINKS, VIDEO_LINKS, make_link
from rf_false_alarms import scanned
from rf_scenes import FIRST_TEST_SEED

RATE_HZ = 16000
VISIT_S, QUIET_S, QUIET_SITE_S = 12, 45, 120
LINKS, QUIET_SITES, VISITS = 12, 3, 240
"""In each half."""
LINK_SNR_DB = np.linspace(-10, 15, 2 * LINKS)
"""The halves take turns."""
SOUND_BELOW_LINK_DB, SOUND_SPREAD_DB = 5, 5
"""A far drone is weak on both sensors."""
KINDS = ("both", "both", "both", "radio-silent", "inaudible")
_FIRST_SEED = 300_000
Rows = list[list[float]]
"""Start, end and margin of each window."""


@dataclass(frozen=True)
class ScoredScene:
    kind: str
    """One of KINDS, or "drone-free"."""
    audio: list[Window]
    rf: list[Window]


def scenes(half: int, items: Sequence[Item], model: Model, cache: Path) -> list[ScoredScene]:
    """The two halves share no group of recordings, no site and no link."""
    quiet_rf, link_rf = radio_scores(half, cache)
    rng = np.random.default_rng(half)
    quiet, visits = kept(
        cache / f"audio-{half}-{model.identity}.json",
        lambda: _sound_scores(_half_of(items, half), model, np.random.default_rng([half, 1])),
    )

    def quiet_radio(seconds: float) -> Rows:
        rows = np.array(quiet_rf[rng.integers(len(quiet_rf))])
        first = rng.choice(np.flatnonzero(rows[:, 0] < QUIET_SITE_S - seconds))
        rows = rows[first:] - [rows[first, 0], rows[first, 0], 0]
        return rows[rows[:, 1] <= seconds].tolist()

    pairs = [("drone-free", rows, quiet_radio(QUIET_S)) for rows in quiet]
    for number, rows in enumerate(visits):
        kind = KINDS[number % len(KINDS)]
        radio = quiet_radio(VISIT_S) if kind == "radio-silent" else link_rf[number % LINKS]
        pairs.append((kind, rows, radio))
    return [ScoredScene(kind, _windows("audio", a), _windows("rf", r)) for kind, a, r in pairs]


def radio_scores(half: int, cache: Path) -> tuple[list[Rows], list[Rows]]:
    """The default scan of busy air: without a link, and with one at each SNR."""
    families = np.random.default_rng(_FIRST_SEED).permutation(
        np.resize([*VIDEO_LINKS * 3, *CONTROL_LINKS], 2 * LINKS)
    )

    def quiet(seed: int) -> Rows:
        return _rows(scanned(site_air(seed, seed), QUIET_SITE_S, seed))

    def visited(number: int) -> Rows:
        seed = _FIRST_SEED + number
        link = make_link(str(families[number]), seed, snr_db=LINK_SNR_DB[number])
        return _rows(scanned([*site_air(seed), link], VISIT_S, seed))

    sites = range(FIRST_TEST_SEED + half, FIRST_TEST_SEED + 2 * QUIET_SITES, 2)
    return (
        [kept(cache / f"rf-quiet-{seed}.json", partial(quiet, seed)) for seed in sites],
        [kept(cache / f"rf-link-{n}.json", partial(visited, n)) for n in range(half, 2 * LINKS, 2)],
    )


def kept(path: Path, compute: Callable[[], list]) -> list:
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(compute()))
    return json.loads(path.read_text())


def _half_of(items: Sequence[Item], half: int) -> list[Item]:
    """Every other group of each class."""
    groups = sorted({(item.label, item.source, item.group) for item in items})[half::2]
    return [item for item in items if (item.label, item.source, item.group) in groups]


def _sound_scores(items: Sequence[Item], model: Model, rng: np.random.Generator) -> list:
    def joined(chosen: Iterable[Item]) -> np.ndarray:
        return np.concatenate([read_mono(item.path, RATE_HZ) for item in chosen])

    def score(sound: np.ndarray) -> Rows:
        scorer = AudioScorer(model, RATE_HZ)
        return _rows(scorer.push(Chunk(sound[:, None])) + scorer.finish())

    def excerpt(sound: np.ndarray) -> np.ndarray:
        first = rng.integers(len(sound))
        return unit_rms(sound.take(np.arange(first, first + VISIT_S * RATE_HZ), mode="wrap"))

    others = [item for item in items if item.label == "other"]
    background = joined(others[index] for index in rng.permutation(len(others)))
    groups = sorted({item.group for item in items if item.label == "drone"})
    drones = [joined(i for i in items if i.label == "drone" and i.group == g) for g in groups]
    length = QUIET_S * RATE_HZ
    quiet = [
        score(background[end - length : end]) for end in range(length, len(background), length)
    ]
    visits = []
    for number in range(VISITS):
        snr_db = rng.normal(
            LINK_SNR_DB[2 * (number % LINKS)] - SOUND_BELOW_LINK_DB, SOUND_SPREAD_DB
        )
        gain = 0 if KINDS[number % len(KINDS)] == "inaudible" else amplitude(snr_db)
        mixture = excerpt(background) + gain * excerpt(drones[rng.integers(len(drones))])
        visits.append(score(0.03 * unit_rms(mixture)))
    return [quiet, visits]


def _rows(windows: Iterable[Window]) -> Rows:
    return [[window.start_s, window.end_s, window.margin] for window in windows]


def _windows(sensor: str, rows: Rows) -> list[Window]:
    return [Window(sensor, *row, 0.0, "") for row in rows]
