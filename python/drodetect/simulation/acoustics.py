"""Pieces shared by synthetic sound sources: random drift, harmonic tones, noise and echoes."""

import numpy as np
from numpy.typing import NDArray

Sound = NDArray[np.float32]
Track = NDArray[np.float64]
"""A slowly changing quantity, sampled at CONTROL_RATE_HZ."""

CONTROL_RATE_HZ = 200
_TABLE_SIZE = 1 << 14
_DRIFT_TERMS = 16


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def amplitude(level_db: float) -> float:
    return float(10 ** (level_db / 20))


def unit_rms(sound: NDArray[np.floating]) -> Sound:
    return (sound / (np.sqrt(np.mean(np.square(sound))) + 1e-20)).astype(np.float32)


class Drift:
    """`count` independent smooth random functions of time, with unit variance."""

    def __init__(self, rng: np.random.Generator, rate_hz: float, count: int = 1) -> None:
        shape = (count, _DRIFT_TERMS, 1)
        rates_hz = np.minimum(rate_hz * rng.lognormal(0, 0.9, shape), CONTROL_RATE_HZ / 4)
        self._radians_per_s = 2 * np.pi * rates_hz
        self._phases = rng.uniform(0, 2 * np.pi, shape)

    def __call__(self, times_s: Track) -> Track:
        """[count, times]."""
        terms = np.sin(self._radians_per_s * times_s + self._phases)
        return terms.sum(axis=1) * np.sqrt(2 / _DRIFT_TERMS)


def to_samples(track: Track, count: int) -> Track:
    """Interpolate to `count` samples; the track's last point is the instant after them."""
    steps = len(track) - 1
    if count % steps:
        return np.interp(np.arange(count) * (steps / count), np.arange(steps + 1), track)
    ramp = np.arange(count // steps) * (steps / count)
    return (track[:-1, None] + np.diff(track)[:, None] * ramp).ravel()


def wavetable(rng: np.random.Generator, amplitudes: NDArray[np.float64]) -> Sound:
    """One cycle at unit RMS, with these amplitudes of harmonics 1, 2, ... and random phases."""
    spectrum = np.zeros(_TABLE_SIZE // 2 + 1, complex)
    spectrum[1 : len(amplitudes) + 1] = amplitudes * np.exp(
        2j * np.pi * rng.random(len(amplitudes))
    )
    return unit_rms(np.fft.irfft(spectrum))


def play(table: Sound, cycles: Track) -> Sound:
    """The table's value at each phase, in cycles."""
    return table[(cycles * _TABLE_SIZE).astype(np.int64) & (_TABLE_SIZE - 1)]


def random_curve_db(
    rng: np.random.Generator, frequencies_hz: NDArray[np.float64], spread_db: float
) -> NDArray[np.float64]:
    """A random response with a bend about every octave."""
    knots = np.log(np.geomspace(30, 12000, 10)) + rng.uniform(-0.3, 0.3, 10)
    return np.interp(np.log(frequencies_hz + 1), knots, rng.normal(0, spread_db, 10))


def shaped_noise(rng: np.random.Generator, gains_db: NDArray[np.float64]) -> Sound:
    """Noise at unit RMS whose real FFT has the expected levels `gains_db`."""
    spectrum = rng.standard_normal(2 * len(gains_db)).view(complex)
    return unit_rms(np.fft.irfft(spectrum * np.exp(gains_db * (np.log(10) / 20))))


def reverberate(rng: np.random.Generator, sound: Sound, sample_rate_hz: int) -> Sound:
    """The sound in a random room or street. The tail wraps round to the start."""
    from scipy import fft  # Unlike NumPy 1, it works in single precision.

    decay_s = log_uniform(rng, 0.15, 2.5)
    times_s = np.arange(min(len(sound), int(decay_s * sample_rate_hz))) / sample_rate_hz
    response = rng.standard_normal(len(times_s)) * 1e-3 ** (times_s / decay_s)
    response *= amplitude(rng.uniform(-15, 10)) / np.linalg.norm(response)
    response[0] = 1
    spectrum = fft.rfft(sound) * fft.rfft(response.astype(np.float32), len(sound))
    return unit_rms(fft.irfft(spectrum, len(sound)))
