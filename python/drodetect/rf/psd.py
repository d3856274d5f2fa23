"""The Drodetect paper's RF feature outside a flowgraph, by the estimator inside `averaged_psd`."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..chunk import Chunk, SampleClock
from ..drodetect_python import Welch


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
        self._dtype = np.int8 if sample_format == "ci8" else np.complex64
        self._sample_rate_hz = sample_rate_hz
        self._window_s = window_s
        self._clock = SampleClock(sample_rate_hz)
        self._center_hz: float | None = None
        self._start_s = 0.0

    def push(self, chunk: Chunk) -> list[Psd]:
        """The windows that this chunk completes."""
        due_s = self._clock.now_s
        chunk_start_s = self._clock.advance(chunk)
        if chunk.center_hz not in (None, self._center_hz):
            self._center_hz = chunk.center_hz
            self._welch.reset()
        if abs(chunk_start_s - due_s) > self._window_s:
            self._welch.reset()

        samples = np.ascontiguousarray(
            chunk.samples.astype(self._dtype, casting="same_kind", copy=False)
        )
        windows, position = [], 0
        while position < len(samples):
            if self._welch.empty:
                self._start_s = chunk_start_s + position / self._sample_rate_hz
            taken, density_db = self._welch.push(samples[position:])
            position += taken
            if density_db is not None:
                end_s = chunk_start_s + position / self._sample_rate_hz
                windows.append(Psd(self._start_s, end_s, self._center_hz, density_db))
        return windows
