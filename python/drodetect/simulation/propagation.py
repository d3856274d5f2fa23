"""What microphones hear of a flying source: delay and Doppler, spreading, air and ground."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from ..audio.bearing import SOUND_SPEED_M_S
from .acoustics import Sound
from .flight import Flight

_ABSORPTION_DB_PER_M_AT_1_KHZ = 0.005
_ABSORPTION_EXPONENT = 1.4
"""With the above, 0.09 dB/m at 8 kHz: air at about 20 °C and 60% humidity."""
_GROUND_REFLECTION = 0.35
_OVERSAMPLING = 8
_GUARD = 256
"""Source samples on either side, which take the FFT's edge effects."""
_SPIN_UP_S = 0.2
_PATH_STEP = 64


class FlyingSound:
    """`read(count)` gives the source's next samples, as heard at 1 m, from the flight's start."""

    def __init__(
        self,
        flight: Flight,
        read: Callable[[int], Sound],
        microphones_m: NDArray[np.float64],
        sample_rate_hz: float,
    ) -> None:
        self._flight, self._read, self._rate_hz = flight, read, sample_rate_hz
        # A microphone's mirror image under the ground hears the reflection.
        self._ears_m = np.stack([microphones_m, microphones_m * [1, 1, -1]])[:, :, None]
        self._source = np.zeros(0, np.float32)
        self._source_end = 0

    def heard(self, first: int, count: int) -> Sound:
        """[count, microphones]. Calls must go forward in time, by a second or less."""
        flight, rate_hz = self._flight, self._rate_hz
        knots = np.arange(0, count + _PATH_STEP, _PATH_STEP)
        sent_s = arrival_s = (first + knots) / rate_hz
        for _ in range(4):
            distance_m = np.maximum(flight.distance_m(sent_s, self._ears_m), 0.5)
            sent_s = arrival_s - distance_m / SOUND_SPEED_M_S
        running_s = np.minimum(sent_s - flight.start_s, flight.end_s - sent_s)
        gains = np.clip(running_s / _SPIN_UP_S, 0, 1) / distance_m
        gains[1] *= _GROUND_REFLECTION
        sound = np.zeros((count, gains.shape[1]), np.float32)
        if not gains.any():
            return sound
        positions = (sent_s - flight.start_s) * rate_hz
        low = int(positions.min()) - _GUARD
        length = fft.next_fast_len(int(positions.max()) + _GUARD - low, real=True)
        fine = self._through_air(self._stretch(low, length), float(distance_m.mean()))
        frames = np.arange(count)
        for path, microphone in np.ndindex(gains.shape[:2]):
            at = np.interp(frames, knots, (positions[path, microphone] - low) * _OVERSAMPLING)
            whole = at.astype(np.intp)
            values = fine[whole] + (at - whole) * (fine[whole + 1] - fine[whole])
            sound[:, microphone] += values * np.interp(frames, knots, gains[path, microphone])
        return sound

    def _stretch(self, low: int, length: int) -> Sound:
        if (missing := low + length - self._source_end) > 0:
            self._source = np.concatenate([self._source, self._read(missing)])
            self._source_end += missing
        wanted = self._source_end - low
        self._source = np.pad(self._source, (max(0, wanted - len(self._source)), 0))[-wanted:]
        return self._source[:length]

    def _through_air(self, source: Sound, distance_m: float) -> Sound:
        """Absorbed and oversampled."""
        kilohertz = fft.rfftfreq(len(source), 1e3 / self._rate_hz)
        loss_db = _ABSORPTION_DB_PER_M_AT_1_KHZ * distance_m * kilohertz**_ABSORPTION_EXPONENT
        spectrum = fft.rfft(source, norm="forward") * (10 ** (-loss_db / 20)).astype(np.float32)
        return fft.irfft(spectrum, _OVERSAMPLING * len(source), norm="forward")
