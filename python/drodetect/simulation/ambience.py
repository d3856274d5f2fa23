"""A site's background at an array: distant noise from all around, and wind on each microphone."""

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from ..audio.bearing import SOUND_SPEED_M_S
from .acoustics import Drift, Sound, amplitude, random_curve_db

HOP = 4096
_WIND_DB_AT_3_M_S = 48.0
_SELF_NOISE_DB = 28.0


class Ambience:
    """Endless, in pascals over 20 µPa. `site` fixes level and colour, and `rng` draws the rest."""

    def __init__(
        self,
        site: int,
        rng: np.random.Generator,
        microphones_m: NDArray[np.float64],
        sample_rate_hz: float,
        wind_m_s: float,
    ) -> None:
        self._rng, self._rate_hz = rng, sample_rate_hz
        place = np.random.default_rng([site, 9])
        hz = fft.rfftfreq(2 * HOP, 1 / sample_rate_hz)
        colour = 10 ** (random_curve_db(place, hz, 2) / 20) / np.hypot(1, hz / 150) ** 0.8
        spacing_m = np.linalg.norm(microphones_m[:, None] - microphones_m, axis=-1)
        coherence = np.sinc(2 * hz[:, None, None] * spacing_m / SOUND_SPEED_M_S)
        mixing = np.linalg.cholesky(coherence + 1e-4 * np.eye(len(microphones_m)))
        self._diffuse = (mixing * _at_level(colour, place.uniform(36, 44))[:, None, None]).astype(
            "f4"
        )
        # Wind pressure grows with the square of its speed.
        gust_shape = hz / (hz + 20) / (1 + (hz / 80) ** 2)
        self._wind = _at_level(gust_shape, _WIND_DB_AT_3_M_S) * (wind_m_s / 3) ** 2
        self._self_noise = _at_level(np.ones_like(hz), _SELF_NOISE_DB)
        self._gusts = Drift(rng, 0.15)
        self._taper = np.sin(np.pi * (np.arange(2 * HOP) + 0.5) / (2 * HOP))[:, None]
        self._hops = 0
        self._tail = self._frame()[HOP:]

    def next_hop(self) -> Sound:
        """[HOP, microphones]"""
        frame = self._frame()
        sound, self._tail = self._tail + frame[:HOP], frame[HOP:]
        return sound

    def _frame(self) -> Sound:
        gust = np.exp(0.7 * self._gusts(np.array([self._hops * HOP / self._rate_hz])).item())
        self._hops += 1
        around, local = self._rng.standard_normal((2, *self._diffuse.shape[:2], 2), np.float32)
        local *= np.hypot(gust * self._wind, self._self_noise)[:, None, None]
        spectrum = (self._diffuse @ around + local).view(np.complex64)[..., 0]
        return (fft.irfft(spectrum, axis=0, norm="ortho") * self._taper).astype(np.float32)


def _at_level(shape: NDArray[np.float64], level_db: float) -> NDArray[np.float64]:
    return shape * amplitude(level_db) / np.sqrt(2 * np.mean(shape**2))
