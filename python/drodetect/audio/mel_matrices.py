"""The constant linear steps of the mel front end."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray


def taper(name: str, size: int, *, unit_energy: bool) -> NDArray[np.float32]:
    """A periodic Hann or a symmetric Hamming window, as the two papers use them."""
    values = np.hanning(size + 1)[:-1] if name == "hann" else np.hamming(size)
    return (values / np.linalg.norm(values) if unit_energy else values).astype(np.float32)


def mel_filters(
    sample_rate_hz: int, fft_size: int, mels: int, *, unit_sum: bool
) -> NDArray[np.float32]:
    """[FFT bins, mels]: triangles evenly spaced on the HTK scale, from 0 to half the rate."""
    edges_hz = np.geomspace(700.0, 700.0 + sample_rate_hz / 2, mels + 2) - 700.0
    bins_hz = np.arange(fft_size // 2 + 1)[:, np.newaxis] * sample_rate_hz / fft_size
    rising = (bins_hz - edges_hz[:-2]) / np.diff(edges_hz)[:-1]
    falling = (edges_hz[2:] - bins_hz) / np.diff(edges_hz)[1:]
    filters = np.maximum(0.0, np.minimum(rising, falling))
    if unit_sum:
        filters /= np.maximum(filters.sum(axis=0), 1e-9)
    return np.asarray(filters, np.float32)


def cepstral_basis(mels: int, first: int, last: int) -> NDArray[np.float32]:
    """[mels, coefficients] of the orthonormal DCT-II."""
    orders = np.arange(first, last + 1)
    basis = np.cos(np.pi * np.outer(np.arange(mels) + 0.5, orders) / mels)
    return np.asarray(basis * np.sqrt(np.where(orders == 0, 1, 2) / mels), np.float32)


@lru_cache(maxsize=4)
def pcen_smoother(frames: int, time_constant_frames: float) -> NDArray[np.float32]:
    """[frames, frames]: PCEN's one-pole filter over a window.

    It starts from the window's mean, since a window may not depend on the sound before it.
    """
    share = (np.sqrt(1 + 4 * time_constant_frames**2) - 1) / (2 * time_constant_frames**2)
    ages = np.subtract.outer(np.arange(frames), np.arange(frames))
    response = np.tril(share * (1 - share) ** np.abs(ages))
    return np.asarray(response + (1 - share) ** (ages[:, :1] + 1) / frames, np.float32)
