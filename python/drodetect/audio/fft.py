"""The FFT of every acoustic front end."""

from typing import Any

import ducc0
from numpy.typing import NDArray


def rfft(frames: NDArray[Any], out: NDArray[Any] | None = None) -> NDArray[Any]:
    """Along the last axis, in the frames' own precision.

    ducc's is nearly twice as fast as SciPy's, and ten times as fast as NumPy 1's.
    """
    spectra: NDArray[Any] = ducc0.fft.r2c(frames, axes=(frames.ndim - 1,), out=out)
    return spectra
