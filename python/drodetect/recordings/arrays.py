"""Samples that a program holds in memory, as a recording."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..chunk import Chunk, to_floats
from ..errors import InputError
from ..units import check_tuning
from .audio_file import check_sound
from .iq_samples import agreed_rate
from .recording import Recording

_NAME = "the array"
_CHUNK_VALUES = 1 << 18
_PCM_TYPES = (np.uint8, np.int8, np.int16, np.int32)


@dataclass(frozen=True)
class ArrayStream:
    """An AudioStream of [frames, channels], or an IqStream of complex values or ci8."""

    samples: NDArray[Any]
    sample_rate_hz: float
    center_hz: float | None = None
    sample_format: str = "cf32"

    @property
    def channels(self) -> int:
        return self.samples[0].size

    @property
    def duration_s(self) -> float:
        return len(self.samples) / self.sample_rate_hz

    def chunks(self) -> Iterator[Chunk]:
        size = _CHUNK_VALUES // self.channels
        for first in range(0, len(self.samples), size):
            samples = np.ascontiguousarray(self.samples[first : first + size])
            if np.iscomplexobj(samples):
                samples = to_floats(samples.view(samples.real.dtype)).view(np.complex64)
            elif self.sample_format != "ci8":
                samples = to_floats(samples)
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
        return Recording(_NAME, iq=ArrayStream(samples, sample_rate_hz, center_hz))
    frames = samples.reshape(len(samples), -1)
    if len(frames) < frames.shape[1]:  # As librosa and torchaudio lay it out.
        frames = frames.T
    check_sound(_NAME, sample_rate_hz, frames.shape[1])
    return Recording(_NAME, audio=ArrayStream(frames, sample_rate_hz))
