"""Baseband waveforms. Each is complex64, with a mean power of about one."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import fft

Samples = NDArray[np.complex64]


def phasor(turns: NDArray[np.floating]) -> Samples:
    """exp(2πj turns). Whole turns go first, so that single precision is enough."""
    angle = (2 * np.pi * (turns - np.rint(turns))).astype(np.float32)
    result = np.empty(angle.shape, np.complex64)
    result.real, result.imag = np.cos(angle), np.sin(angle)
    return result


def butterworth(frequency_hz: NDArray[np.floating], cutoff_hz: float, order: int) -> NDArray:
    """Amplitude response of a low-pass filter."""
    ratio = np.clip(np.abs(frequency_hz) / cutoff_hz, 10 ** (-4 / order), 10 ** (8 / order))
    return 1 / np.sqrt(1 + ratio.astype(np.float32) ** (2 * order))


def qam(rng: Generator, shape: int | tuple[int, ...], points: int = 4) -> Samples:
    side = round(points**0.5)
    levels = np.arange(1 - side, side, 2) / np.sqrt(2 * (points - 1) / 3)
    constellation = (levels[:, None] + 1j * levels).astype(np.complex64).ravel()
    return constellation[rng.integers(points, size=shape)]


def signs(rng: Generator, count: int) -> NDArray[np.float64]:
    return rng.choice([-1.0, 1.0], count)


def zadoff_chu(root: int, length: int) -> Samples:
    index = np.arange(length)
    return phasor(-root * index * (index + 1) / (2 * length))


def ofdm(grid: Samples, fft_size: int, prefixes: int | list[int]) -> Samples:
    """`grid` is [symbols, an odd number of carriers], lowest first. The middle one is not sent."""
    half = grid.shape[1] // 2
    bins = np.zeros((len(grid), fft_size), np.complex64)
    bins[:, 1 : half + 1], bins[:, -half:] = grid[:, half + 1 :], grid[:, :half]
    symbols = fft.ifft(bins, norm="forward") / np.float32(np.sqrt(2 * half))
    lengths = np.broadcast_to(prefixes, len(grid))
    extended = np.concatenate([symbols[:, fft_size - lengths.max() :], symbols], axis=1)
    return extended[np.arange(extended.shape[1]) >= (lengths.max() - lengths)[:, None]]


def frequency_modulate(frequency_hz: NDArray[np.floating], rate_hz: float) -> Samples:
    return phasor(np.cumsum(frequency_hz, dtype=np.float64) / rate_hz)


def fsk(
    bits: NDArray[np.float64], bit_rate_hz: float, deviation_hz: float, rate_hz: float, bt: float
) -> Samples:
    """Continuous-phase FSK of ±1 bits, with a Gaussian filter of bandwidth-time product `bt`."""
    bit_samples = rate_hz / bit_rate_hz
    steps = bits[(np.arange(int(len(bits) * bit_samples)) / bit_samples).astype(int)]
    sigma = bit_samples * np.sqrt(np.log(2)) / (2 * np.pi * bt)
    pulse = np.exp(-0.5 * (np.arange(-int(4 * sigma), int(4 * sigma) + 1) / sigma) ** 2)
    smooth = np.convolve(steps, pulse / pulse.sum(), "same")
    return frequency_modulate(deviation_hz * smooth, rate_hz)


def packet_bits(rng: Generator, count: int, preamble: int = 32) -> NDArray[np.float64]:
    """Alternating bits for the receiver to settle on, then whitened data."""
    return np.concatenate([np.resize([1.0, -1.0], preamble), signs(rng, count - preamble)])


def pulse_shaped(symbols: NDArray, symbol_rate_hz: float, rate_hz: float, roll: float) -> Samples:
    """Linear modulation with root-raised-cosine pulses."""
    count = round(len(symbols) * rate_hz / symbol_rate_hz)
    bins = np.rint(fft.fftfreq(count) * count).astype(int)
    into_slope = np.clip((np.abs(bins) / len(symbols) - (1 - roll) / 2) / roll, 0, 1)
    spectrum = fft.fft(symbols)[bins % len(symbols)] * np.cos(np.pi / 2 * into_slope)
    return fft.ifft(spectrum.astype(np.complex64)) * np.float32(count / len(symbols))


def lora(
    rng: Generator, spreading: int, width_hz: float, duration_s: float, rate_hz: float
) -> Samples:
    """A preamble of up-chirps, a sync word, 2.25 down-chirps, then cyclically shifted up-chirps."""
    symbol = np.arange(round(duration_s * rate_hz)) * (width_hz / 2**spreading / rate_hz)
    preamble = 12 if spreading < 9 else 10
    down = (symbol >= preamble + 2) & (symbol < preamble + 4.25)
    symbol = np.where(symbol >= preamble + 4.25, symbol - 0.25, symbol)
    shifts = rng.integers(2**spreading, size=int(symbol[-1]) + 1) / 2**spreading
    shifts[: preamble + 4] = 0
    shifts[preamble : preamble + 2] = np.array([8, 16]) / 2**spreading
    sweep = (symbol + np.where(down, 0, shifts[symbol.astype(int)])) % 1 - 0.5
    return frequency_modulate(np.where(down, -sweep, sweep) * width_hz, rate_hz)


def ramped(burst: Samples, rate_hz: float, ramp_s: float = 2e-6) -> Samples:
    """The burst as a power amplifier switches it on and off."""
    ramp = np.sin(np.linspace(0, np.pi / 2, round(ramp_s * rate_hz) + 2)[1:-1]) ** 2
    burst = burst.copy()
    burst[: len(ramp)] *= ramp
    burst[-len(ramp) :] *= ramp[::-1]
    return burst
