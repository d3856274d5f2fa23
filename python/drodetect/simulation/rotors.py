"""The sound of a multirotor at its source.

Each rotor gives harmonics of its blade-pass frequency, weaker ones of its shaft, and motor whine.
What sets a multirotor apart from an engine is that several such combs lie close together, and that
the flight controller moves them all the time: together for thrust, against each other for attitude.
"""

from dataclasses import dataclass

import numpy as np

from .acoustics import (
    CONTROL_RATE_HZ,
    Drift,
    Sound,
    Track,
    amplitude,
    log_uniform,
    play,
    random_curve_db,
    to_samples,
    unit_rms,
    wavetable,
)

_NOISE_TAPS = 64


@dataclass(frozen=True)
class Airframe:
    """A multirotor and how it is flown. Speed changes are standard deviations, as fractions.

    The defaults resemble a camera quadcopter of about 1 kg.
    """

    rotors: int = 4
    blades: int = 2
    blade_pass_hz: float = 185.0
    trim: float = 0.03
    """Lasting differences between the rotors."""
    thrust_wander: float = 0.012
    attitude_wander: float = 0.012
    wander_rate_hz: float = 0.6
    jitter: float = 0.004
    """Corrections faster than a few hertz."""
    rolloff: float = 0.9
    """Harmonic k has amplitude k ** -rolloff."""
    shaft_db: float = -20.0
    whine_db: float = -25.0
    broadband_db: float = -6.0
    """Relative to all the tones."""

    @classmethod
    def random(cls, rng: np.random.Generator) -> "Airframe":
        """Anything from a palm-sized toy to a heavy octocopter, hovering or manoeuvring."""
        size_hz = [(62, 130), (130, 330), (330, 750), (750, 1400)]
        blade_pass_hz = log_uniform(rng, *size_hz[rng.choice(4, p=[0.27, 0.46, 0.22, 0.05])])
        many = blade_pass_hz < 220 and rng.random() < 0.3
        return cls(
            rotors=int(rng.choice([6, 8]) if many else rng.choice([2, 3, 4], p=[0.03, 0.03, 0.94])),
            blades=int(rng.choice([2, 3, 4], p=[0.5, 0.4, 0.1])) if blade_pass_hz > 400 else 2,
            blade_pass_hz=blade_pass_hz,
            trim=log_uniform(rng, 0.006, 0.08),
            thrust_wander=log_uniform(rng, 0.003, 0.11),
            attitude_wander=log_uniform(rng, 0.003, 0.04),
            wander_rate_hz=log_uniform(rng, 0.15, 1.1),
            jitter=log_uniform(rng, 0.001, 0.012),
            rolloff=rng.uniform(0.1, 1.4),
            shaft_db=rng.uniform(-35, -9),
            whine_db=rng.uniform(-40, -3),
            broadband_db=rng.uniform(-16, 6),
        )


class Multirotor:
    """An endless sound of about unit RMS. It depends on the seed, not on how it is read."""

    def __init__(self, airframe: Airframe, sample_rate_hz: int, seed: int) -> None:
        self._airframe = airframe
        self._sample_rate_hz = sample_rate_hz
        self._rng = rng = np.random.default_rng(seed)
        count = airframe.rotors
        # Holding a heading splits the rotors by their direction of turn.
        split = rng.normal() * (-1.0) ** np.arange(count)
        self._trim = airframe.trim * np.clip(0.7 * (split + rng.normal(size=count)), -2, 2)
        self._thrust = Drift(rng, 0.6 * airframe.wander_rate_hz)
        self._attitude = Drift(rng, airframe.wander_rate_hz, count)
        self._jitter = Drift(rng, 5.0, count)
        self._activity = Drift(rng, 0.25)
        self._fading = Drift(rng, log_uniform(rng, 0.3, 3), count)
        self._fading_depth = rng.uniform(0.05, 0.4)
        self._gains = unit_rms(rng.lognormal(0, 0.3, count)) / np.sqrt(count)
        orders = self._order_amplitudes()
        self._tables = [
            wavetable(rng, orders * rng.lognormal(0, 0.3, len(orders))) for _ in range(count)
        ]
        self._turns = rng.random(count)
        self._noise_filter = self._design_noise_filter()
        self._noise_tail = rng.standard_normal(_NOISE_TAPS - 1)
        self._seconds_made = 0
        self._unread = np.zeros(0, np.float32)

    def read(self, count: int) -> Sound:
        """The next `count` samples."""
        missing_s = -((len(self._unread) - count) // self._sample_rate_hz)
        sound = np.concatenate([self._unread, *(self._next_second() for _ in range(missing_s))])
        self._unread = sound[count:]
        return sound[:count]

    def _order_amplitudes(self) -> Track:
        """Amplitudes at each multiple of the shaft's frequency."""
        airframe, rng = self._airframe, self._rng
        shaft_hz = airframe.blade_pass_hz / airframe.blades
        orders = np.arange(1, max(int(0.44 * self._sample_rate_hz / shaft_hz), airframe.blades) + 1)
        levels = np.maximum(orders / airframe.blades, 1) ** -airframe.rolloff
        levels[orders % airframe.blades > 0] *= amplitude(airframe.shaft_db)
        levels *= 10 ** (random_curve_db(rng, orders * shaft_hz, 4) / 20)
        # Turbulence smears the higher harmonics into the broadband noise.
        levels /= 1 + (orders / (airframe.blades * log_uniform(rng, 7, 45))) ** 2
        poles = rng.choice([6, 12, 14, 14, 21, 42, 42])
        whining = orders % poles == 0
        whine = rng.lognormal(0, 1.5, whining.sum())
        levels[whining] += amplitude(airframe.whine_db) * whine / whine.max(initial=1e-9)
        return levels

    def _design_noise_filter(self) -> Track:
        frequencies_hz = np.fft.rfftfreq(_NOISE_TAPS, 1 / self._sample_rate_hz)
        corner_hz = self._airframe.blade_pass_hz * log_uniform(self._rng, 4, 30)
        gains = 10 ** (random_curve_db(self._rng, frequencies_hz, 3) / 20)
        gains /= np.hypot(1, frequencies_hz / corner_hz)
        taps = np.fft.fftshift(np.fft.irfft(gains)) * np.hanning(_NOISE_TAPS)
        return taps * amplitude(self._airframe.broadband_db) / np.linalg.norm(taps)

    def _speeds(self, times_s: Track) -> Track:
        """[rotors, times], relative to the nominal speed."""
        airframe = self._airframe
        wander = airframe.thrust_wander * self._thrust(times_s)
        wander = wander + airframe.attitude_wander * self._attitude(times_s)
        # Gusts and stick inputs come in bouts.
        wander *= np.exp(0.6 * self._activity(times_s) - 0.2)
        change = self._trim[:, None] + wander + airframe.jitter * self._jitter(times_s)
        return np.exp(0.4 * np.tanh(change / 0.4))

    def _next_second(self) -> Sound:
        count = self._sample_rate_hz
        times_s = np.arange(CONTROL_RATE_HZ + 1, dtype=float) / CONTROL_RATE_HZ + self._seconds_made
        self._seconds_made += 1
        speeds = self._speeds(times_s)
        loudness = speeds**2.5 * np.exp(self._fading_depth * self._fading(times_s))
        turns_per_sample = self._airframe.blade_pass_hz / self._airframe.blades / count
        noise = np.concatenate([self._noise_tail, self._rng.standard_normal(count)])
        self._noise_tail = noise[count:]
        sound = np.convolve(noise, self._noise_filter, "valid")
        sound *= to_samples(loudness.mean(axis=0), count)
        for rotor, table in enumerate(self._tables):
            turns = self._turns[rotor] + np.cumsum(
                to_samples(speeds[rotor] * turns_per_sample, count)
            )
            self._turns[rotor] = turns[-1] % 1
            sound += play(table, turns) * to_samples(self._gains[rotor] * loudness[rotor], count)
        return (sound / np.hypot(1, amplitude(self._airframe.broadband_db))).astype(np.float32)
