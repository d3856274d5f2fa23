"""Spectra of sound, and banks of filters over them."""

from collections.abc import Iterator
from typing import Any

import ducc0
import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

FilterBlock = tuple[slice, slice, NDArray[np.float32]]
"""Bins, the filters that cover them, and their weights."""


def rfft(frames: NDArray[Any], out: NDArray[Any] | None = None) -> NDArray[Any]:
    """Along the last axis, in the frames' own precision.

    ducc's is nearly twice as fast as SciPy's, and ten times as fast as NumPy 1's.
    """
    spectra: NDArray[Any] = ducc0.fft.r2c(frames, axes=(frames.ndim - 1,), out=out)
    return spectra


def filter_blocks(filters: NDArray[np.float32], size: int) -> list[FilterBlock]:
    """[bins, filters] in runs of `size` filters, without the zeros that are most of the matrix."""
    blocks = []
    for first in range(0, filters.shape[1], size):
        run = slice(first, first + size)
        covered = filters[:, run].any(axis=1)
        bins = slice(int(covered.argmax()), len(covered) - int(covered[::-1].argmax()))
        blocks.append((bins, run, filters[bins, run].copy()))
    return blocks


class SegmentSpectra:
    """Spectra of Hann frames of about 128 ms, `count` of them spread over each half second."""

    def __init__(self, rate_hz: float, count: int) -> None:
        self.segment = round(rate_hz / 2)
        self.size = int(2 ** round(np.log2(0.128 * rate_hz)))
        self._count, self._hop = count, (self.segment - self.size) // (count - 1)
        self._taper = np.hanning(self.size + 1)[:-1].astype(np.float32)

    def __call__(self, tracks: NDArray[np.float32]) -> Iterator[NDArray[np.complex64]]:
        """[frames, channels, bins] for each whole segment of tracks [channels, samples]."""
        shape, (row, step) = (self._count, len(tracks), self.size), tracks.strides
        for start in range(0, tracks.shape[1] - self.segment + 1, self.segment):
            frames = as_strided(tracks[:, start:], shape, (self._hop * step, row, step))
            yield rfft(np.multiply(frames, self._taper, order="C"))
