"""The mel front end of both papers: MFCC, log-mel or PCEN, frame by frame or pooled."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ..errors import InputError
from .fft import FilterBlock, filter_blocks, rfft
from .mel_matrices import cepstral_basis, mel_filters, pcen_smoother, taper

KINDS = ("mfcc", "log-mel", "pcen")
MASK_FLOOR = 0.2
"""The attenuation mask's least amplitude gain: -14 dB."""
POWER_FLOOR = 1e-12
"""About 19 dB under the quantisation noise of 16-bit sound."""
PCEN_TIME_CONSTANT_S, PCEN_GAIN, PCEN_BIAS = 0.4, 0.98, 2.0

_SAMPLES_A_PASS = 2**18  # Fewer cost more calls, and more leave the processor's cache.
_FRAMES_A_BATCH = 2**12


@dataclass(frozen=True, kw_only=True)
class MelFrontEnd:
    """Frames are not centred or padded, and start again at each window's first sample.

    It reuses its buffers, so each thread needs its own.
    """

    sample_rate_hz: int
    window_s: float
    hop_s: float
    frame_size: int
    frame_hop: int
    fft_size: int
    taper: str
    """Either "hann" (periodic) or "hamming" (symmetric)."""
    mels: int
    normalised: bool
    """Divide power by the taper's energy, and each filter by its sum."""
    kind: str = "mfcc"
    first_coefficient: int = 0
    last_coefficient: int = 19
    pooled: bool = False
    """Give each row's mean, then its deviation, in place of [frames, rows]."""
    shortest_s: float = 0.5
    noise_profile: Sequence[float] | None = None
    """Noise power in each FFT bin. It switches the attenuation mask on."""

    def __post_init__(self) -> None:
        sound = (
            self.kind in KINDS
            and self.taper in ("hann", "hamming")
            and 0 < self.frame_hop <= self.frame_size <= self.fft_size <= 2**15
            and self.frame_size <= self.shortest_s * self.sample_rate_hz
            and self.shortest_s <= self.window_s <= 60
            and 0.01 <= self.hop_s <= self.window_s
            and 0 <= self.first_coefficient <= self.last_coefficient < self.mels <= 512
            and (self.noise_profile is None or len(self.noise_profile) == self.fft_size // 2 + 1)
        )
        if not sound:
            raise InputError("the mel front end's settings contradict each other")

    def settings(self) -> dict[str, Any]:
        return {"name": "mel", **{field.name: getattr(self, field.name) for field in fields(self)}}

    def features(self, samples: NDArray[np.float32]) -> NDArray[np.float32]:
        """[windows, 2 rows] if pooled, else [windows, frames, rows]."""
        size = round(self.window_s * self.sample_rate_hz)
        if len(samples) >= size:
            windows = sliding_window_view(samples, size)[:: round(self.hop_s * self.sample_rate_hz)]
        elif len(samples) < self.shortest_s * self.sample_rate_hz:
            windows = np.empty((0, size), np.float32)
        elif self.pooled:  # Silence would distort the statistics; a sequence needs its length.
            windows = samples[np.newaxis]
        else:
            windows = np.pad(samples, (0, size - len(samples)))[np.newaxis]
        return self.window_features(windows)

    def window_features(self, windows: NDArray[np.float32]) -> NDArray[np.float32]:
        """The same for sound already cut into [windows, samples]."""
        frames = self._frames(windows)
        step = max(1, _FRAMES_A_BATCH // frames.shape[1])
        batches = (frames[start : start + step] for start in range(0, max(len(frames), 1), step))
        return np.concatenate([self._summarise(self._mel_energies(batch)) for batch in batches])

    def frame_power(self, samples: NDArray[np.float32]) -> NDArray[np.float32]:
        """[frames, FFT bins] before any mask: what a noise profile is made of."""
        frames, step = self._frames(samples), len(self._scratch[0])
        passes = (frames[start : start + step] for start in range(0, len(frames), step))
        return np.concatenate([self._power(part).copy() for part in passes])

    def _frames(self, samples: NDArray[np.float32]) -> NDArray[np.float32]:
        return sliding_window_view(samples, self.frame_size, axis=-1)[..., :: self.frame_hop, :]

    def _power(self, frames: NDArray[np.float32]) -> NDArray[np.float32]:
        """Of one pass's frames. The next call overwrites it."""
        shape = frames.shape[:-1]
        padded, spectra, power = (a[: math.prod(shape)].reshape(*shape, -1) for a in self._scratch)
        # Unlike multiply, einsum does not pass strided rows through a buffer.
        np.einsum("...i,i->...i", frames, self._taper, out=padded[..., : self.frame_size])
        rfft(padded, spectra)
        return np.asarray(np.square(np.abs(spectra, out=power), out=power))

    def _mel_energies(self, frames: NDArray[np.float32]) -> NDArray[np.float32]:
        """From [windows, frames, samples]. A pass takes part of a window, or several."""
        energies = np.empty((*frames.shape[:2], self.mels), np.float32)
        parts = math.ceil(frames.shape[1] / len(self._scratch[0]))
        length = math.ceil(frames.shape[1] / parts)
        count = len(self._scratch[0]) // length
        for window, frame in product(
            range(0, len(frames), count), range(0, parts * length, length)
        ):
            block = np.s_[window : window + count, frame : frame + length]
            out = energies[block]
            power = self._power(frames[block])
            if self._noise is not None:
                power *= np.square(np.maximum(power / (power + self._noise), MASK_FLOOR))
            for bins, mels, filters in self._filter_blocks:
                np.matmul(power[..., bins], filters, out=out[..., mels])
        return energies

    def _summarise(self, energies: NDArray[np.float32]) -> NDArray[np.float32]:
        """`energies` is overwritten."""
        if self.kind == "pcen":
            frames_a_constant = PCEN_TIME_CONSTANT_S * self.sample_rate_hz / self.frame_hop
            level = pcen_smoother(energies.shape[1], frames_a_constant) @ energies
            rows = np.sqrt(energies / (level + POWER_FLOOR) ** PCEN_GAIN + PCEN_BIAS)
            rows -= PCEN_BIAS**0.5
        else:
            energies += POWER_FLOOR
            rows = np.log(energies, out=energies)
        if self.kind == "mfcc":
            rows = rows @ self._basis
        if not self.pooled:
            return rows
        # Products, since NumPy is slow to sum over a middle axis.
        average = np.full((1, rows.shape[1]), 1 / rows.shape[1], np.float32)
        mean = average @ rows
        return np.concatenate([mean, np.sqrt(average @ np.square(rows - mean))], axis=2)[:, 0]

    @cached_property
    def _scratch(self) -> tuple[NDArray[Any], ...]:
        """Padded frames, spectra and power. Fresh pages on each call would cost a third more."""
        rows, bins = _SAMPLES_A_PASS // self.fft_size, self.fft_size // 2 + 1
        padded = np.zeros((rows, self.fft_size), np.float32)
        return padded, np.empty((rows, bins), np.complex64), np.empty((rows, bins), np.float32)

    @cached_property
    def _taper(self) -> NDArray[np.float32]:
        return taper(self.taper, self.frame_size, unit_energy=self.normalised)

    @cached_property
    def _filter_blocks(self) -> list[FilterBlock]:
        sizes = self.sample_rate_hz, self.fft_size, self.mels
        return filter_blocks(mel_filters(*sizes, unit_sum=self.normalised), 8)

    @cached_property
    def _basis(self) -> NDArray[np.float32]:
        return cepstral_basis(self.mels, self.first_coefficient, self.last_coefficient)

    @cached_property
    def _noise(self) -> NDArray[np.float32] | None:
        if self.noise_profile is None:
            return None
        return np.asarray(self.noise_profile, np.float32) + np.float32(POWER_FLOOR)


def drodetect_front_end(sample_rate_hz: int = 44_100, kind: str = "mfcc") -> MelFrontEnd:
    """Drodetect's 38 features a 2 s window. At any rate, frames last 32 ms and advance 10 ms."""
    frame_size = round(0.032 * sample_rate_hz)
    return MelFrontEnd(
        sample_rate_hz=sample_rate_hz,
        window_s=2.0,
        hop_s=2.0,
        frame_size=frame_size,
        frame_hop=round(0.010 * sample_rate_hz),
        fft_size=1 << (frame_size - 1).bit_length(),
        taper="hann",
        mels=64,
        normalised=True,
        kind=kind,
        first_coefficient=1,
        last_coefficient=19,
        pooled=True,
    )


def gru_anet_front_end() -> MelFrontEnd:
    """GRU-ANet's 61 frames of 40 coefficients a 1 s window."""
    return MelFrontEnd(
        sample_rate_hz=16_000,
        window_s=1.0,
        hop_s=1.0,
        frame_size=512,
        frame_hop=256,
        fft_size=512,
        taper="hamming",
        mels=40,
        normalised=False,
        last_coefficient=39,
    )
