"""Training examples: a clip, heard from afar, over a background, through some microphone.

Both classes go through the same steps, so that none of the steps tells them apart.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ....audio.rotor_lines import BANDS, BIN_HZ, BINS, Floats, band_power, planes
from ....simulation.acoustics import log_uniform, random_curve_db
from .clips import ALTERED, SYNTHETIC, Clip
from .second_stage import TEACHING_SIZE

_FREQUENCIES_HZ = np.arange(BINS) * BIN_HZ
_RESPONSES = 2000
_EXAMPLES_PER_SHIFT = 4
_HISS_FRAMES = 2000
_SHORTEST_PRESENCE = 18  # Frames: a sound may begin this late in a window.
_LEVEL_BINS = slice(int(150 / BIN_HZ), int(5000 / BIN_HZ))


@dataclass(frozen=True)
class Ingredients:
    """What goes into the examples."""

    synthetic_drones: float = 0.5
    synthetic_others: float = 0.2
    altered_others: float = 0.25
    """Shares of each class."""
    shift_bands: int = 24
    mining: float = 0.65
    """The share of negatives that are drawn by how much they have fooled the network."""
    lowest_snr_db: float = -13


@dataclass(frozen=True)
class Batch:
    features: Floats
    clip_indices: NDArray[np.int64]
    is_drone: NDArray[np.bool_]
    teaching: Floats
    """[examples, TEACHING_SIZE]: the teacher's views of sound and background, blended by level."""


def _balanced_shares(clips: Sequence[Clip], members: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Shares that grow slowly with the length of a group and the number of groups in a source."""
    chosen = [clip for clip, member in zip(clips, members, strict=True) if member]
    group_frames: Counter[tuple[str, str]] = Counter()
    for clip in chosen:
        group_frames[clip.source, clip.group] += len(clip.spectrum)
    source_weights: Counter[str] = Counter()
    for (source, _), frames in group_frames.items():
        source_weights[source] += frames**0.5
    shares = np.zeros(len(clips))
    shares[members] = [
        len(c.spectrum) / group_frames[c.source, c.group] ** 0.5 / source_weights[c.source] ** 0.65
        for c in chosen
    ]
    return shares / max(shares.sum(), 1e-30)


def _principal_teachings(clips: Sequence[Clip]) -> list[Floats]:
    """Each clip's teaching along its main directions, at unit variance; zeros without a teacher."""
    rows = [np.sqrt(clip.teaching) for clip in clips if clip.teaching is not None]
    if not rows:
        return [np.zeros((1, TEACHING_SIZE), np.float32) for _ in clips]
    points = np.vstack(rows)
    points /= np.linalg.norm(points, axis=1, keepdims=True) + 1e-9
    points -= points.mean(axis=0)
    variances, directions = np.linalg.eigh(points.T @ points)
    # Half whitened, or the few commonest kinds of sound would take all the student's effort.
    scales = (abs(variances[-TEACHING_SIZE:]) + 1e-3) ** 0.25
    points = points @ directions[:, -TEACHING_SIZE:] / scales
    return np.split(points / points.std(), np.cumsum([len(row) for row in rows[:-1]]))


def _path_response(rng: np.random.Generator) -> NDArray[np.float64]:
    """Air absorption, an echo off the ground, and the source's directivity."""
    gains_db = random_curve_db(rng, _FREQUENCIES_HZ, rng.uniform(0, 5))
    gains_db -= log_uniform(rng, 0.02, 2) * (_FREQUENCIES_HZ / 1000) ** 1.6
    gains_db -= rng.uniform(0, 12) * np.log10(
        1 + (log_uniform(rng, 30, 400) / (_FREQUENCIES_HZ + 1)) ** 2
    )
    echo = rng.uniform(0, 0.8) * np.exp(-_FREQUENCIES_HZ / log_uniform(rng, 500, 10_000))
    delay_s = log_uniform(rng, 2e-4, 1e-2)
    return 10 ** (gains_db / 20) * np.abs(1 + echo * np.exp(2j * np.pi * _FREQUENCIES_HZ * delay_s))


def _microphone_response(rng: np.random.Generator) -> NDArray[np.float64]:
    """In power: colouring, a bass cut, and sometimes the band limit of a low sample rate."""
    gains = 10 ** (random_curve_db(rng, _FREQUENCIES_HZ, rng.uniform(0, 5)) / 10)
    gains *= (_FREQUENCIES_HZ / 1000 + 0.05) ** rng.normal(0, 0.5)
    gains /= 1 + (log_uniform(rng, 20, 250) / (_FREQUENCIES_HZ + 1)) ** 4
    if rng.random() < 0.1:
        gains /= 1 + (_FREQUENCIES_HZ / rng.choice([3700, 3700, 5200])) ** rng.uniform(20, 200)
    return gains


class Mixer:
    """Draws batches, half of them drones."""

    def __init__(self, clips: Sequence[Clip], ingredients: Ingredients, seed: int) -> None:
        self._clips = clips
        self._ingredients = ingredients
        self._rng = rng = np.random.default_rng(seed)
        self._is_drone = drone = np.array([clip.is_drone for clip in clips])
        made = np.array([clip.source == SYNTHETIC for clip in clips])
        copy = np.array([clip.source.endswith(ALTERED) for clip in clips])

        def blend(
            members: NDArray[np.bool_], synthetic: float, altered: float
        ) -> NDArray[np.float64]:
            shares = (1 - synthetic - altered) * _balanced_shares(clips, members & ~made & ~copy)
            shares += synthetic * _balanced_shares(clips, members & made)
            shares += altered * _balanced_shares(clips, members & copy)
            return shares / shares.sum()

        synthetic, altered = ingredients.synthetic_others, ingredients.altered_others
        self._drone_shares = blend(drone, ingredients.synthetic_drones, 0)
        self._other_shares = blend(~drone, synthetic, altered)
        self._background_shares = blend(~drone, synthetic / 2, altered / 2)
        self._is_artificial = made | copy
        self._teachings = _principal_teachings(clips)
        self._difficulty = np.full(len(clips), 0.2)
        self._paths = np.array([_path_response(rng) for _ in range(_RESPONSES)], np.float32)
        self._microphones = np.array([_microphone_response(rng) for _ in self._paths], np.float32)
        hiss = rng.standard_normal((_HISS_FRAMES, 2 * BINS), np.float32).view(np.complex64)
        # Tapering makes neighbouring bins alike. Hiss must not have a texture of its own.
        self._hiss = hiss - 0.5 * (np.roll(hiss, 1, axis=1) + np.roll(hiss, -1, axis=1))

    def batch(self, size: int, frames: int) -> Batch:
        rng, ingredients = self._rng, self._ingredients
        hard = self._other_shares * self._difficulty
        others = (
            1 - ingredients.mining
        ) * self._other_shares + ingredients.mining * hard / hard.sum()
        pairs = self._draw(self._drone_shares, size // 2), self._draw(others, size // 2)
        indices = np.column_stack(pairs).ravel()
        backgrounds = self._draw(self._background_shares, size)
        heard = [self._hear(*pair, frames) for pair in zip(indices, backgrounds, strict=True)]
        power, teachings = zip(*heard, strict=True)
        bands = []
        for start in range(0, size, _EXAMPLES_PER_SHIFT):
            shift = round(rng.triangular(-1, 0, 1) * ingredients.shift_bands)
            bands.append(band_power(np.vstack(power[start : start + _EXAMPLES_PER_SHIFT]), shift))
        features = planes(np.vstack(bands), keep_level=True).reshape(size, frames, BANDS, -1)
        return Batch(features, indices, self._is_drone[indices], np.array(teachings))

    def report(self, batch: Batch, probabilities: Floats) -> None:
        """Learn which clips the network takes for drones."""
        known = self._difficulty[batch.clip_indices]
        self._difficulty[batch.clip_indices] = 0.7 * known + 0.3 * np.clip(probabilities, 0.01, 0.7)

    def _draw(self, shares: NDArray[np.float64], count: int) -> NDArray[np.int64]:
        return self._rng.choice(len(shares), count, p=shares / shares.sum())

    def _excerpt(self, index: int, frames: int) -> tuple[NDArray[np.complex64], Floats]:
        """A random stretch, by a random path, at unit level. A short clip goes to and fro."""
        rng, spectrum = self._rng, self._clips[index].spectrum
        teaching = self._teachings[index]
        if len(spectrum) >= frames:
            start = rng.integers(len(spectrum) - frames + 1)
            first, last = np.array([start, start + frames - 1]) * len(teaching) // len(spectrum)
            teaching = teaching[first : last + 1]
            spectrum = spectrum[start : start + frames]
        else:
            steps = (rng.integers(len(spectrum)) + np.arange(frames)) % (2 * len(spectrum) - 2)
            spectrum = spectrum[np.minimum(steps, 2 * len(spectrum) - 2 - steps)]
        parts = spectrum.float().numpy().reshape(frames, -1)
        gains = np.ones(BINS, np.float32)
        if rng.random() < 0.7:
            gains = self._paths[rng.integers(_RESPONSES)]
        power = np.einsum("tf,tf->f", parts, parts)
        level = np.sqrt(((power[::2] + power[1::2]) * gains**2)[_LEVEL_BINS].mean() / frames)
        parts *= np.repeat(gains / (level + 1e-4), 2)
        return parts.view(np.complex64), teaching.mean(axis=0)

    def _hear(self, index: int, background: int, frames: int) -> tuple[Floats, Floats]:
        """Power [frames, BINS], and its teaching."""
        rng, needs_background = self._rng, self._is_artificial[index]
        sound, teaching = self._excerpt(index, frames)
        if self._is_drone[index] and rng.random() < 0.5:
            sound = sound[::-1]
        if frames > 2 * _SHORTEST_PRESENCE and rng.random() < 0.12:
            absent = rng.integers(frames - _SHORTEST_PRESENCE)
            sound[:absent] *= 0.01
            needs_background = True
        if rng.random() < 0.15:
            sound *= self._moving_echo(frames)
        if rng.random() < (0.9 if needs_background else 0.65):
            snr_db = rng.triangular(self._ingredients.lowest_snr_db, -3, 24)
            behind, its_teaching = self._excerpt(background, frames)
            gain = 10 ** (-snr_db / 20)
            sound += behind * np.float32(gain)
            teaching = (teaching + gain * its_teaching) / (1 + gain)
        if needs_background or rng.random() < 0.3:
            start = rng.integers(_HISS_FRAMES - frames)
            sound += self._hiss[start : start + frames] * np.float32(log_uniform(rng, 0.003, 0.5))
        power = np.square(sound.real) + np.square(sound.imag)
        if rng.random() < 0.1:
            power = self._suppress_noise(power)
        if rng.random() < 0.8:
            power *= self._microphones[rng.integers(_RESPONSES)]
        if rng.random() < 0.15:  # Automatic gain, or a fading path.
            power *= np.exp(np.cumsum(rng.normal(0, 0.2, frames)))[:, None].astype(np.float32)
        return power, teaching

    def _moving_echo(self, frames: int) -> Floats:
        """The sweeping notches of a source that moves above the ground."""
        rng = self._rng
        sweep = np.exp(rng.normal(0, 0.015) * np.arange(frames))
        radians_per_bin = 2 * np.pi * BIN_HZ * log_uniform(rng, 5e-4, 8e-3) * sweep
        ripple = np.cos(
            np.outer(radians_per_bin.astype(np.float32), np.arange(BINS, dtype=np.float32))
        )
        return 1 + np.float32(rng.uniform(0.2, 0.7)) * ripple

    def _suppress_noise(self, power: Floats) -> Floats:
        """As a speech processor does: turn down whatever does not rise above the steady sound."""
        steady = np.convolve(power.mean(axis=0), np.full(9, 1 / 9, np.float32), "same")
        gain = power / (power + steady * np.float32(self._rng.uniform(0.5, 3)) + np.float32(1e-20))
        return power * np.maximum(gain, np.float32(self._rng.uniform(0.15, 0.6)))
