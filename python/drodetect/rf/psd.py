"""The Drodetect paper's RF feature outside a flowgraph, by the estimator inside `averaged_psd`."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..chunk import Chunk
from ..drodetect_python import IqAnalysis, Welch


@dataclass(frozen=True)
class Psd:
    """One window's power spectral density: dB, lowest frequency first."""

    start_s: float
    end_s: float
    center_hz: float | None
    density_db: NDArray[np.float32]


class PsdAverager:
    """Gives the same vectors for chunks of IQ as `averaged_psd` gives for their stream."""

    def __init__(
        self,
        sample_rate_hz: float,
        *,
        fft_size: int = 4096,
        hop: int = 2048,
        bins: int = 256,
        window_s: float = 2.0,
        sample_format: str = "cf32",
    ) -> None:
        self._welch = Welch(sample_rate_hz, fft_size, hop, bins, window_s, sample_format)
        self._sample_format = sample_format

    def push(self, chunk: Chunk) -> list[Psd]:
        """The windows that this chunk completes."""
        feed(self._welch, chunk, self._sample_format)
        return [Psd(start, end, hz or None, db) for start, end, hz, db in self._welch.take()]


def feed(analysis: IqAnalysis, chunk: Chunk, sample_format: str) -> None:
    """Give a C++ analysis a chunk, as its block would give it the samples and their tags."""
    if chunk.gap:
        analysis.interrupt()
    if chunk.center_hz is not None:
        analysis.tune(chunk.center_hz)
    if chunk.time_s is not None:
        analysis.anchor(chunk.time_s)
    dtype = np.int8 if sample_format == "ci8" else np.complex64
    analysis.push(chunk.samples.astype(dtype, order="C", casting="same_kind", copy=False))
