"""A transmitter as the antenna meets it, whatever the receiver is tuned to.

Modulating every sample would be far slower than detecting. So an emitter modulates a short tape
once, and its schedule says which piece of the tape is on the air when, where and how strongly.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray
from scipy import fft

from .modulation import Samples, butterworth, phasor, ramped

PIECE = np.dtype(
    [("start_s", "f8"), ("duration_s", "f8"), ("center_hz", "f8"), ("tape_s", "f8"), ("gain", "c8")]
)
Pieces = NDArray[Any]
OVERHANG_S = 0.05
"""A second's pieces are over this long after it."""
NARROW_HZ = 3e6
"""Below this width a signal fades, and passes a filter, as a whole."""
_PATHS = 8
_MAX_DELAY_S = 400e-9


def pieces(
    start_s: ArrayLike,
    duration_s: ArrayLike,
    center_hz: ArrayLike,
    tape_s: ArrayLike,
    gain: ArrayLike = 1.0,
) -> Pieces:
    columns = np.broadcast_arrays(start_s, duration_s, center_hz, tape_s, gain)
    result = np.empty(columns[0].size, PIECE)
    for name, column in zip(PIECE.names or (), columns, strict=True):
        result[name] = column.ravel()
    return result


def ticks(second: int, period_s: float, phase_s: float) -> tuple[NDArray[np.int64], NDArray]:
    """The numbers and times of a clock's ticks within one second."""
    first, last = (math.ceil((edge - phase_s) / period_s) for edge in (second, second + 1))
    numbers = np.arange(first, last)
    return numbers, phase_s + numbers * period_s


def random_phases(rng: Generator, shape: int | tuple[int, ...]) -> Samples:
    return phasor(rng.random(shape))


@dataclass(frozen=True)
class Tape:
    samples: Samples
    rate_hz: float
    cutoff_hz: float = math.inf
    """Of the transmitter's own filter."""

    @classmethod
    def of_bursts(
        cls, bursts: Sequence[Samples], slot_s: float, rate_hz: float, cutoff_hz: float = math.inf
    ) -> "Tape":
        """Burst n begins n slots in."""
        samples = np.zeros(math.ceil(len(bursts) * slot_s * rate_hz) + 1, np.complex64)
        for number, burst in enumerate(bursts):
            first = round(number * slot_s * rate_hz)
            samples[first : first + len(burst)] = ramped(burst, rate_hz)
        return cls(samples, rate_hz, cutoff_hz)


@dataclass(eq=False)
class Emitter:
    """Set the fields before the emitter is first received."""

    kind: str
    width_hz: float
    centers_hz: ArrayLike
    """The one or several that it uses."""
    make_tape: Callable[[Generator], Tape]
    schedule: Callable[[Generator, int], Pieces]
    """The pieces that begin in a given second of the emitter's own clock."""
    seed: int
    snr_db: float = 20.0
    """Mean power while it sends, over the receiver's noise within `width_hz`."""
    error_ppm: float = 0.0
    """Of its crystal, which sets both its carrier and its timing."""
    rice_db: float = math.inf
    """The direct path over the scattered ones. Infinite: no fading."""
    doppler_hz: float = 1.0
    span_s: tuple[float, float] = (-math.inf, math.inf)
    path_gain_db: Callable[[NDArray[np.float64]], NDArray[np.float64]] | None = None
    """Added to `snr_db`, by time."""
    variant: str = ""
    _seconds: dict[int, Pieces] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def band_hz(self) -> tuple[float, float]:
        """The lowest and highest centre."""
        return float(np.min(self.centers_hz)), float(np.max(self.centers_hz))

    @property
    def center_hz(self) -> float:
        return sum(self.band_hz) / 2

    @property
    def is_narrow(self) -> bool:
        return self.width_hz < NARROW_HZ

    def on_air(self, start_s: float, end_s: float) -> Pieces:
        """The pieces that overlap a stretch of time. Their gain is the root of their SNR."""
        pace = 1 + self.error_ppm * 1e-6
        seconds = range(math.floor(start_s * pace - OVERHANG_S), math.floor(end_s * pace) + 1)
        self._seconds = {
            second: self._seconds[second] if second in self._seconds else self._send(second, pace)
            for second in seconds
        }
        parts = [
            sent[(sent["start_s"] < end_s) & (sent["start_s"] + sent["duration_s"] > start_s)]
            for sent in self._seconds.values()
        ]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    @cached_property
    def spectrum(self) -> tuple[Samples, float]:
        """The tape's spectrum after filter and echoes, lowest bin first, and the bins' spacing."""
        tape = self.make_tape(np.random.default_rng([self.seed, 0]))
        # Whole milliseconds give a quick FFT here and at any usual receiver rate.
        duration_s = fft.next_fast_len(math.ceil(len(tape.samples) / tape.rate_hz * 1e3)) / 1e3
        count = round(duration_s * tape.rate_hz)
        spectrum = fft.fftshift(fft.fft(np.resize(tape.samples, count), norm="forward"))
        power = np.vdot(spectrum, spectrum).real
        coarse_hz = np.linspace(-0.5, 0.5, 4096) * tape.rate_hz
        response = butterworth(coarse_hz, tape.cutoff_hz, 16).astype(np.complex64)
        if not self.is_narrow:
            response *= self._fading(0.0, coarse_hz)
        position = np.linspace(0, len(coarse_hz) - 1, count)
        spectrum *= np.interp(position, np.arange(len(coarse_hz)), response)
        spectrum *= np.sqrt(power / np.vdot(spectrum, spectrum).real)
        return spectrum, 1 / duration_s

    def _send(self, second: int, pace: float) -> Pieces:
        if not self.span_s[0] - 2 < second < self.span_s[1] + 1:
            return np.empty(0, PIECE)
        sent = self.schedule(np.random.default_rng([self.seed, 1, second % 2**32]), second)
        sent["start_s"] /= pace
        sent["duration_s"] /= pace
        sent["center_hz"] *= pace
        sent = sent[(sent["start_s"] >= self.span_s[0]) & (sent["start_s"] < self.span_s[1])]
        level_db = self.snr_db + (self.path_gain_db(sent["start_s"]) if self.path_gain_db else 0)
        fading = self._fading(sent["start_s"], sent["center_hz"])
        # NumPy 1 rounds a product of strided complex arrays according to where they lie in memory.
        sent["gain"] = sent["gain"].copy() * fading * 10 ** (level_db / 20)
        return sent

    @cached_property
    def _paths(self) -> NDArray[np.float64]:
        return np.random.default_rng([self.seed, 2]).random((3, _PATHS, 1))

    def _fading(self, time_s: NDArray | float, frequency_hz: NDArray) -> Samples | float:
        """Rician, of mean power one: a direct path and a few with their own delay and Doppler."""
        scattered = 1 / (1 + 10 ** (self.rice_db / 10))
        if not scattered:
            return 1.0
        phase, direction, delay = self._paths
        shift_hz = self.doppler_hz * np.cos(2 * np.pi * direction)
        echoes = phasor(phase + shift_hz * time_s - _MAX_DELAY_S * delay**2 * frequency_hz)
        return math.sqrt(1 - scattered) + math.sqrt(scattered / _PATHS) * echoes.sum(axis=0)


def new_seed(rng: Generator) -> int:
    return int(rng.integers(2**62))
