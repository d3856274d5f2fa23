"""What the samples themselves say about a sensor."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

_BLOCK_S = 0.5
_CLIP_LEVEL = 0.99
_SILENCE_DBFS = -200.0


@dataclass(frozen=True)
class Levels:
    """About half a second of samples. Channels are columns: microphones, or I and Q."""

    rms_dbfs: tuple[float, ...]
    clipped_fraction: float
    constant: tuple[bool, ...]
    copies: int
    """How many channels that vary are exact copies of an earlier one."""


class LevelMeter:
    """Measures blocks of half a second, from at most a few thousand rows of each chunk."""

    def __init__(self, sample_rate_hz: float, full_scale: float) -> None:
        self._block_length = sample_rate_hz * _BLOCK_S
        self._stride = int(sample_rate_hz // 48_000) | 1  # Odd, so no test tone looks constant.
        self._full_scale = full_scale
        self._rows: list[NDArray[np.float32]] = []
        self._length = 0

    def push(self, samples: NDArray[np.generic]) -> Levels | None:
        self._rows.append(samples[:: self._stride].astype(np.float32))
        self._length += len(samples)
        if self._length < self._block_length:
            return None
        columns = np.ascontiguousarray(np.concatenate(self._rows).T) / self._full_scale
        self._rows, self._length = [], 0
        constant = columns.min(axis=1) == columns.max(axis=1)
        varying = [column.tobytes() for column in columns[~constant]]
        power = np.maximum(columns.var(axis=1, dtype=np.float64), 10 ** (_SILENCE_DBFS / 10))
        return Levels(
            rms_dbfs=tuple((10 * np.log10(power)).tolist()),
            clipped_fraction=float(np.mean(np.abs(columns) >= _CLIP_LEVEL)),
            constant=tuple(constant.tolist()),
            copies=len(varying) - len(set(varying)),
        )
