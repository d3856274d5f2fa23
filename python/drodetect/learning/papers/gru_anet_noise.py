"""The noise that the GRU-ANet protocol tests with, and the noise that `--augment` trains with."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...errors import InputError
from ...recordings.audio_file import read_mono
from ...simulation.acoustics import Drift, random_curve_db, shaped_noise
from ...simulation.confusers import confuser
from ..data.examples import Examples
from .waveforms import Sound, add_noise, excerpts

_RATE_HZ = 16_000
_CLIP_S, _CLIPS = 4, 16
_FREQUENCIES_HZ = np.fft.rfftfreq(_CLIP_S * _RATE_HZ, 1 / _RATE_HZ)
_AUGMENTED_SHARE = 0.6
_AUGMENTED_RATIOS_DB = (-5.0, 15.0)


def noise_sources(
    street: Sequence[Path], wind: Sequence[Path], seed: int
) -> dict[str, Callable[..., Sound]]:
    """By name, functions of a shape and `rng`. Street and wind are simulated unless given."""
    rng = np.random.default_rng(seed)
    sounds = {
        "street": _read(street) if street else np.hstack([_street(rng) for _ in range(_CLIPS)]),
        "wind": _read(wind) if wind else np.hstack([_wind(rng) for _ in range(_CLIPS)]),
    }
    return {
        "white": lambda shape, rng: rng.standard_normal(shape, np.float32),
        **{name: partial(excerpts, sound) for name, sound in sounds.items()},
    }


def _read(paths: Sequence[Path]) -> Sound:
    sound = np.concatenate([read_mono(path, _RATE_HZ) for path in paths])
    if len(sound) < _RATE_HZ or not sound.any():
        raise InputError(f"{paths[0]}: noise must last a second or more, and not be silent")
    return sound


def _street(rng: np.random.Generator) -> Sound:
    """Tyre noise, which peaks near 1 kHz, with engines and voices."""
    tyres = shaped_noise(rng, -4 * np.abs(np.log2((_FREQUENCIES_HZ + 200) / 1200)))
    engines, voices = (confuser(kind, rng, _CLIP_S, _RATE_HZ) for kind in ("engine", "voices"))
    return tyres + engines + np.float32(0.3) * voices


def _wind(rng: np.random.Generator) -> Sound:
    """Rumble that falls 9 dB an octave, in gusts."""
    rumble = shaped_noise(rng, -9 * np.log2(_FREQUENCIES_HZ + 100))
    gusts = np.exp(0.6 * Drift(rng, 0.5)(np.arange(len(rumble)) / _RATE_HZ)[0])
    return np.asarray(rumble * gusts, np.float32)


def _coloured(rng: np.random.Generator) -> Sound:
    slope_db = rng.uniform(-2, 8) * np.log2(_FREQUENCIES_HZ + 40)
    return shaped_noise(rng, random_curve_db(rng, _FREQUENCIES_HZ, 3) - slope_db)


class NoiseMixer:
    """Adds noise of random colour, or a training negative, to windows of either class."""

    def __init__(self, sound: Examples, training_rows: NDArray[np.intp], seed: int) -> None:
        self._windows = sound.features
        self._negatives = training_rows[~sound.is_drone[training_rows]]
        rng = np.random.default_rng([seed, len(training_rows)])
        self._coloured = np.hstack([_coloured(rng) for _ in range(8 * _CLIPS)])

    def windows(self, rows: NDArray[np.intp], rng: np.random.Generator) -> Sound:
        windows = self._windows[rows]
        noise = excerpts(self._coloured, windows.shape, rng)
        recorded = rng.random(len(rows)) < 1 / 3
        noise[recorded] = self._windows[rng.choice(self._negatives, recorded.sum())]
        ratios_db = rng.uniform(*_AUGMENTED_RATIOS_DB, len(rows))
        ratios_db[rng.random(len(rows)) > _AUGMENTED_SHARE] = np.inf
        return add_noise(windows, noise, ratios_db)
