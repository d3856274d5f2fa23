"""Samples on their way from a file, a scene or a device."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from .records import Origin

# Some programs store 32-bit integers' values as floats. Nothing real is larger.
_LARGEST_SAMPLE = 2.0**32


@dataclass(frozen=True)
class Chunk:
    """Consecutive samples, and what is known at the first of them.

    `samples` is float32 [frames, channels] for audio. For IQ it is int8 [n, 2] ("ci8", full scale
    128) or complex64 [n] ("cf32").
    """

    samples: NDArray[Any]
    time_s: float | None = None
    """Anchor on the recording's clock. None: count on from the previous chunk, or from 0."""
    gap: bool = False
    """These samples do not follow on from the previous ones."""
    center_hz: float | None = None
    """A new tuning. None: unchanged, or unknown."""
    origin: Origin | None = None
    """Where the samples come from. None: unchanged, or at the start, live."""
    array_m: tuple[tuple[float, ...], ...] | None = None
    """x and y of the microphones of the first channels; empty for no array. None: unchanged."""


def to_floats(values: NDArray[Any]) -> NDArray[np.float32]:
    """With full scale 1. A float that is NaN, infinite or absurdly large becomes 0."""
    if values.dtype.kind != "f":
        floats = np.multiply(values, 2.0 ** (1 - 8 * values.itemsize), dtype=np.float32)
        return floats - 1 if values.dtype.kind == "u" else floats
    with np.errstate(over="ignore"):
        floats = values.astype(np.float32, copy=False)
    flat = floats.ravel("K")
    if np.vdot(flat, flat) <= _LARGEST_SAMPLE**2:  # One BLAS pass, where a test makes an array.
        return floats
    return np.where(np.abs(floats) <= _LARGEST_SAMPLE, floats, np.float32(0))


def to_complex(iq: NDArray[Any]) -> NDArray[np.complex64]:
    """IQ of either format, as cf32."""
    return to_floats(iq).view(np.complex64).ravel() if iq.ndim == 2 else iq


class AudioStream(Protocol):
    """Sound that can be read from its start, any number of times."""

    @property
    def sample_rate_hz(self) -> float: ...
    @property
    def duration_s(self) -> float: ...
    @property
    def channels(self) -> int: ...
    def chunks(self) -> Iterator[Chunk]: ...


class IqStream(Protocol):
    """IQ that can be read from its start, any number of times."""

    @property
    def sample_rate_hz(self) -> float: ...
    @property
    def duration_s(self) -> float: ...
    @property
    def sample_format(self) -> str:
        """Either "ci8" or "cf32"."""

    def chunks(self) -> Iterator[Chunk]: ...


class SampleClock:
    """Time from the sample count and the latest anchor."""

    def __init__(self, sample_rate_hz: float) -> None:
        self._sample_rate_hz = sample_rate_hz
        self._anchor_s = 0.0
        self._samples_since_anchor = 0

    @property
    def now_s(self) -> float:
        """When the next sample is due."""
        return self._anchor_s + self._samples_since_anchor / self._sample_rate_hz

    def advance(self, chunk: Chunk) -> float:
        """Count a chunk, and return the time of its first sample."""
        if chunk.time_s is not None:
            self._anchor_s, self._samples_since_anchor = chunk.time_s, 0
        start_s = self.now_s
        self._samples_since_anchor += len(chunk.samples)
        return start_s
