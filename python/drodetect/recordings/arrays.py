"""Samples that a program holds in memory, as a recording."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..chunk import Chunk, plausible
from ..errors import InputError
from ..units import check_tuning
from .audio_file import LOWEST_RATE_HZ, MOST_CHANNELS
from .iq_samples import agreed_rate
from .recording import Recording
from .wav_layout import HIGHEST_AUDIO_RATE_HZ

_NAME = "the array"
_CHUNK_VALUES = 1 << 18
_PCM_TYPES = (np.uint8, np.int8, np.int16, np.int32)


@dataclass(frozen=True)
class _ArrayStream:
    """An AudioStream of [frames, channels], or an IqStream of complex [samples]."""

    samples: NDArray[Any]
    sample_rate_hz: float
    channels: int = 1
    center_hz: float | None = None
    sample_format: str = "cf32"

    @property
    def duration_s(self) -> float:
        return len(self.samples) / self.sample_rate_hz

    def chunks(self) -> Iterator[Chunk]:
        size = _CHUNK_VALUES // self.channels
        for first in range(0, len(self.samples), size):
            samples = _as_floats(self.samples[first : first + size])
            yield Chunk(samples, center_hz=None if first else self.center_hz)


def array_recording(
    values: ArrayLike, sample_rate_hz: float | None, center_hz: float | None = None
) -> Recording:
    """Real values are sound, with any channels along the shorter axis. Complex values are IQ."""
    samples = np.asarray(values)
    if samples.dtype.kind not in "fc" and samples.dtype not in _PCM_TYPES:
        raise InputError(f"{_NAME}: holds {samples.dtype}; give floats, int16, int32 or complex IQ")
    if not samples.size or samples.ndim not in (1, 1 if np.iscomplexobj(samples) else 2):
        raise InputError(f"{_NAME}: the shape {samples.shape} is not that of sound or IQ")
    if sample_rate_hz is None:
        raise InputError(f"{_NAME}: needs its sample_rate, in hertz")
    if np.iscomplexobj(samples):
        check_tuning(center_hz, agreed_rate(Path(_NAME), sample_rate_hz, None))
        return Recording(_NAME, iq=_ArrayStream(samples, sample_rate_hz, center_hz=center_hz))
    if not LOWEST_RATE_HZ <= sample_rate_hz <= HIGHEST_AUDIO_RATE_HZ:
        limits = f"{LOWEST_RATE_HZ} to {HIGHEST_AUDIO_RATE_HZ} Hz"
        raise InputError(f"{_NAME}: sound may have {limits}, not {sample_rate_hz:g}")
    frames = samples.reshape(len(samples), -1)
    if len(frames) < frames.shape[1]:  # As librosa and torchaudio lay it out.
        frames = frames.T
    if (channels := frames.shape[1]) > MOST_CHANNELS:
        raise InputError(f"{_NAME}: has {channels} channels; the limit is {MOST_CHANNELS}")
    return Recording(_NAME, audio=_ArrayStream(frames, sample_rate_hz, channels))


def _as_floats(samples: NDArray[Any]) -> NDArray[Any]:
    """Integers get the full scale that a WAV file gives them."""
    if samples.dtype.kind == "c":
        return plausible(np.ascontiguousarray(samples, "c8").view("f4")).view("c8")
    if samples.dtype.kind == "f":
        return plausible(np.ascontiguousarray(samples, "f4"))
    scale = np.float32(2 ** (8 * samples.itemsize - 1))
    return np.ascontiguousarray(samples, "f4") / scale - np.float32(samples.dtype.kind == "u")
