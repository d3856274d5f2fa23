"""Synthetic sounds that hold a pitch and are not drones."""

from collections.abc import Callable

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
    shaped_noise,
    to_samples,
    unit_rms,
    wavetable,
)

_SCALES = ([0, 2, 4, 5, 7, 9, 11], [0, 2, 3, 5, 7, 8, 10], [0, 2, 4, 7, 9], [0, 4, 7], [0, 7])


class _Studio:
    """The means to make one clip."""

    def __init__(self, rng: np.random.Generator, seconds: int, sample_rate_hz: int) -> None:
        self.rng = rng
        self.seconds = seconds
        self.sample_rate_hz = sample_rate_hz
        self.count = seconds * sample_rate_hz
        self.times_s = np.arange(seconds * CONTROL_RATE_HZ + 1) / CONTROL_RATE_HZ

    def between(self, low: float, high: float) -> float:
        return log_uniform(self.rng, low, high)

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def drift(self, rate_hz: float, depth: float) -> Track:
        """A factor that wanders about 1."""
        return np.exp(depth * Drift(self.rng, rate_hz)(self.times_s)[0])

    def cycle(self, rate_hz: float) -> Track:
        return np.sin(2 * np.pi * (rate_hz * self.times_s + self.rng.random()))

    def tone(
        self, pitch_hz: Track | float, rolloff: float, loudness: Track | float = 1.0, every: int = 1
    ) -> Sound:
        """Harmonics of a pitch, with every `every`-th one stronger than the rest."""
        pitch_hz = pitch_hz * np.ones_like(self.times_s)
        orders = np.arange(1, max(int(0.49 * self.sample_rate_hz / pitch_hz.max()), 1) + 1)
        levels = np.maximum(orders / every, 1) ** -rolloff * self.rng.lognormal(0, 0.5, len(orders))
        levels *= 10 ** (random_curve_db(self.rng, orders * pitch_hz.mean(), 5) / 20)
        levels[orders % every > 0] *= self.between(0.05, 0.7)
        cycles = np.cumsum(to_samples(pitch_hz / self.sample_rate_hz, self.count))
        sound = play(wavetable(self.rng, levels), cycles)
        return self.swell(sound, loudness)

    def swell(self, sound: Sound, loudness: Track | float) -> Sound:
        if isinstance(loudness, np.ndarray):
            return sound * to_samples(loudness, self.count).astype(np.float32)
        return sound * loudness

    def noise(self, resonances: int = 0) -> Sound:
        frequencies_hz = np.fft.rfftfreq(self.count, 1 / self.sample_rate_hz)
        gains_db = random_curve_db(self.rng, frequencies_hz, 4)
        gains_db -= self.rng.uniform(-1, 7) * np.log2(frequencies_hz + 40)
        for _ in range(resonances):
            detuning = (frequencies_hz / self.between(70, 6000) - 1) * self.between(8, 150)
            gains_db += self.rng.uniform(4, 22) / (1 + detuning**2)
        return shaped_noise(self.rng, gains_db)

    def with_noise(self, sound: Sound) -> Sound:
        return unit_rms(sound) + self.noise() * amplitude(self.rng.uniform(-20, 6))

    def gate(self, on_s: float, off_s: float) -> Track:
        """Random bursts with soft edges."""
        edges_s = np.cumsum(self.rng.uniform(0.5, 1.5, (400, 2)) * [on_s, off_s]) - on_s / 2.5
        is_on = np.searchsorted(edges_s, self.times_s) % 2 == 0
        return np.convolve(is_on, np.hanning(7) / 3, "same")

    def glide(self, depth: float) -> Track:
        """A smooth step in pitch, as from a pass or a change of throttle."""
        middle_s = self.rng.uniform(-1, self.seconds + 1)
        return np.exp(depth * np.tanh((self.times_s - middle_s) / self.between(0.6, 6)))


def _mix(sounds: list[Sound]) -> Sound:
    return np.sum(sounds, axis=0)


def _hum(s: _Studio) -> Sound:
    mains_hz = s.rng.choice([50, 60, 100, 120]) * s.drift(0.1, 2e-4)
    return s.with_noise(s.tone(mains_hz, s.rng.uniform(0, 2), every=int(s.rng.integers(1, 3))))


def _machines(s: _Studio) -> Sound:
    """Fans, pumps and compressors: their speed is all but constant."""
    parts = []
    for _ in range(s.rng.integers(1, 4)):
        shaft_hz = s.between(12, 450) * s.drift(s.between(0.1, 1), s.between(1e-4, 1.5e-3))
        loudness = s.between(0.3, 1) * s.drift(s.between(0.3, 6), s.between(0.02, 0.4))
        blades = int(s.rng.integers(1, 10))
        parts.append(s.tone(shaft_hz, s.rng.uniform(0.4, 2.5), loudness, blades))
    for _ in range(s.rng.integers(0, 5)):
        whine_hz = s.between(150, 7000) * s.drift(0.5, s.between(1e-4, 3e-3))
        parts.append(s.tone(whine_hz, 4, s.between(0.03, 0.7)))
    return unit_rms(_mix(parts)) + s.noise(s.rng.integers(0, 6)) * s.between(0.1, 2)


def _engine(s: _Studio) -> Sound:
    """Cars, motorcycles, mowers and generators, sometimes two of them."""
    parts = []
    for _ in range(1 + s.chance(0.25)):
        cycle_hz = s.between(7, 55) * s.drift(s.between(0.05, 0.3), s.between(0.002, 0.04))
        cycle_hz *= s.drift(12, s.between(5e-4, 6e-3)) * s.glide(s.rng.normal(0, 0.12))
        cylinders = int(s.rng.choice([1, 2, 2, 3, 4, 6]))
        parts.append(s.tone(cycle_hz, s.rng.uniform(0.5, 1.8), s.drift(1, 0.2), cylinders))
    return s.with_noise(_mix(parts))


def _power_tool(s: _Studio) -> Sound:
    """Saws, trimmers, drills and blowers: one shaft, which slows under load."""
    shaft_hz = s.between(90, 600) * s.drift(s.between(0.05, 0.3), s.between(0.002, 0.06))
    shaft_hz *= s.glide(s.rng.normal(0, 0.15)) * s.drift(8, s.between(2e-4, 2e-3))
    teeth = int(s.rng.choice([1, 1, 1, 6, 9]))
    return s.with_noise(s.tone(shaft_hz, s.rng.uniform(0.3, 1.4), s.drift(0.7, 0.25), teeth))


def _aircraft(s: _Studio) -> Sound:
    """Propeller aircraft and helicopters: governed speeds under a smooth Doppler shift."""
    doppler = s.glide(-s.between(0.005, 0.2)) * s.drift(1, s.between(1e-4, 1e-3))
    propeller_hz = s.between(55, 150) * doppler
    parts = [s.tone(propeller_hz, s.rng.uniform(0.6, 2), s.drift(1.5, 0.3))]
    if s.chance(0.6):
        parts.append(
            s.tone(s.between(11, 40) * doppler, s.rng.uniform(0.5, 1.3), s.between(0.5, 4))
        )
    if s.chance(0.4):
        parts.append(s.tone(s.between(600, 6000) * doppler, 2, s.between(0.03, 0.5)))
    return s.with_noise(_mix(parts))


def _music(s: _Studio) -> Sound:
    """Chords and tunes, held or plucked, by single players or detuned sections."""
    root_hz, scale = s.between(55, 220), _SCALES[s.rng.integers(len(_SCALES))]
    beat_s, parts = s.between(0.2, 5), []
    for _ in range(s.rng.integers(1, 5)):
        beats = s.times_s / (beat_s * s.rng.choice([0.5, 1, 2])) + s.rng.random()
        semitones = s.rng.choice(scale, int(beats[-1]) + 1) + 12 * s.rng.integers(0, 3)
        pitch_hz = root_hz * 2 ** (semitones[beats.astype(int)] / 12)
        loudness = s.between(0.3, 1) * np.exp(-(beats % 1) * s.between(0.05, 5))
        rolloff, vibrato = s.rng.uniform(0.6, 2.5), s.between(0.002, 0.025) * s.chance(0.5)
        for _ in range(s.rng.choice([1, 1, 2, 3])):
            played_hz = pitch_hz * (1 + vibrato * s.cycle(s.rng.uniform(4.5, 7)))
            played_hz *= s.drift(0.7, s.between(1e-4, 2e-3)) * (1 + s.rng.normal(0, 0.003))
            parts.append(s.tone(played_hz, rolloff, loudness))
    return _mix(parts)


def _bells(s: _Studio) -> Sound:
    lowest_hz, period_s, parts = s.between(100, 1200), s.between(0.6, 10), []
    since_strike_s = (s.times_s + s.rng.uniform(0, period_s)) % period_s
    for ratio in (1, 2, 2.4, 3, 4, 5.3, 6.6, 8.2, 10.1):
        partial_hz = lowest_hz * ratio * s.rng.lognormal(0, 0.04)
        if partial_hz < 0.48 * s.sample_rate_hz:
            loudness = np.exp(-since_strike_s * np.sqrt(ratio) / s.between(0.7, 8))
            loudness *= s.between(0.1, 1) * (1 + s.rng.random() * s.cycle(s.between(0.5, 9)))
            parts.append(s.tone(partial_hz, 9, loudness))
    return _mix(parts)


def _siren(s: _Studio) -> Sound:
    """Wails, yelps, two-tone horns and beepers."""
    parts = []
    for _ in range(1 + s.chance(0.35)):
        sweep = s.cycle(s.between(0.06, 4))
        sweep = np.sign(sweep) if s.chance(0.3) else sweep
        pitch_hz = s.between(280, 1500) * np.exp(sweep * s.between(0.08, 0.5) * s.chance(0.75))
        loudness = s.gate(s.between(0.1, 2), s.between(0.05, 1)) if s.chance(0.3) else 1.0
        parts.append(s.tone(pitch_hz * s.glide(-0.02), s.rng.uniform(0.5, 2.5), loudness))
    return _mix(parts)


def _flying_insects(s: _Studio) -> Sound:
    """One insect or a swarm. Each is near, so its loudness swings widely."""
    wingbeat_hz, parts = s.between(120, 650), []
    count = s.rng.choice([1, 1, 1, 2, 9])
    for _ in range(count):
        own_hz = wingbeat_hz * s.rng.lognormal(0, 0.13)
        pitch_hz = own_hz * s.drift(s.between(0.7, 3), s.between(0.015, 0.07))
        loudness = s.drift(s.between(0.4, 2), s.rng.uniform(0.5, 1.1))
        parts.append(s.tone(pitch_hz, s.rng.uniform(0.9, 2), loudness))
    return _mix(parts)


def _chirping(s: _Studio) -> Sound:
    """Crickets, cicadas, frogs and birds."""
    parts = []
    for _ in range(s.rng.integers(1, 6)):
        pitch_hz = s.between(900, 6500) * s.drift(s.between(1, 12), s.between(0.002, 0.12))
        loudness = s.between(0.1, 1) * (1 + s.cycle(s.between(8, 70))) ** s.rng.integers(0, 3)
        if s.chance(0.6):
            loudness *= s.gate(s.between(0.08, 1.5), s.between(0.05, 0.6))
        parts.append(s.tone(pitch_hz, s.rng.uniform(1.5, 5), loudness))
    return _mix(parts)


def _voices(s: _Studio) -> Sound:
    """Talk, chant, howls and calls."""
    parts, syllable_s = [], s.between(0.15, 3)
    highest_hz = s.rng.choice([260, 900])
    for _ in range(s.rng.choice([1, 1, 2, 3, 5])):
        pitch_hz = s.between(85, highest_hz) * s.drift(0.3 / syllable_s, s.between(0.02, 0.15))
        pitch_hz *= s.drift(7, s.between(0.001, 0.008))
        loudness = s.gate(syllable_s, syllable_s / 2) * s.drift(0.5 / syllable_s, 0.5)
        parts.append(s.tone(pitch_hz, s.rng.uniform(1, 2.8), loudness))
    return _mix(parts)


def _noise(s: _Studio) -> Sound:
    """Hiss, rumble and gusts, plain or through resonances."""
    sound = s.noise(s.rng.integers(0, 14) * s.chance(0.6))
    return s.swell(sound, s.drift(s.between(0.2, 5), s.between(0.01, 0.8)))


def _orchestra(s: _Studio) -> Sound:
    """Long chords on strings, brass or voices: each note is several players, nearly in tune."""
    root_hz, scale = s.between(40, 160), _SCALES[s.rng.integers(len(_SCALES))]
    bar_s, parts = s.between(1, 10), []
    bar_phase, vibrato = s.rng.random(), s.between(0.001, 0.015)
    for voice in range(s.rng.integers(2, 7)):
        bars = (s.times_s / bar_s + bar_phase) * s.rng.choice([1, 1, 1, 2, 4])
        semitones = s.rng.choice(scale, int(bars[-1]) + 1) + 12 * min(voice, s.rng.integers(1, 4))
        pitch_hz = root_hz * 2 ** (semitones[bars.astype(int)] / 12)
        rolloff, loudness = s.rng.uniform(0.6, 1.8), s.between(0.3, 1) * s.drift(0.3, 0.25)
        for _ in range(s.rng.integers(2, 5)):
            played_hz = pitch_hz * (1 + s.rng.normal(0, 0.003) + vibrato * s.cycle(s.between(4, 7)))
            parts.append(s.tone(played_hz * s.drift(1.5, s.between(5e-4, 4e-3)), rolloff, loudness))
    return _mix(parts)


def _herd(s: _Studio) -> Sound:
    """Many animals or children calling at once, each for a second or so."""
    usual_hz, parts = s.between(110, 900), []
    for _ in range(s.rng.integers(2, 9)):
        quaver = s.cycle(s.between(6, 15))
        pitch_hz = usual_hz * s.rng.lognormal(0, 0.25) * s.drift(0.7, s.between(0.02, 0.12))
        loudness = s.gate(s.between(0.3, 1.3), s.between(0.5, 3)) * s.between(0.15, 1)
        pitch_hz *= 1 + s.between(0.003, 0.04) * quaver
        parts.append(s.tone(pitch_hz, s.rng.uniform(0.3, 1.6), loudness * (1 + 0.4 * quaver)))
    return s.with_noise(_mix(parts))


def _traffic(s: _Studio) -> Sound:
    """Unrelated engines, gears and electric drives going by, under tyre noise."""
    parts = [s.swell(s.noise(s.rng.integers(0, 4)), s.between(0.7, 4) * s.drift(0.15, 0.4))]
    for _ in range(s.rng.integers(2, 6)):
        speed = s.glide(s.rng.normal(0, 0.12)) * s.drift(2, s.between(3e-4, 2e-3))
        loudness = s.between(0.2, 1) * s.drift(0.2, 0.6)
        if s.chance(0.25):
            parts.append(s.tone(s.between(250, 2500) * speed, 2, 0.3 * loudness))
        else:
            parts.append(s.tone(s.between(12, 55) * speed, s.rng.uniform(0.8, 2), loudness, 2))
    return _mix(parts)


_RECIPES: dict[str, Callable[[_Studio], Sound]] = {
    "hum": _hum,
    "machines": _machines,
    "engine": _engine,
    "power-tool": _power_tool,
    "aircraft": _aircraft,
    "music": _music,
    "bells": _bells,
    "siren": _siren,
    "flying-insects": _flying_insects,
    "chirping": _chirping,
    "voices": _voices,
    "noise": _noise,
    "orchestra": _orchestra,
    "herd": _herd,
    "traffic": _traffic,
}
CONFUSERS = tuple(_RECIPES)
CROWDS = ("orchestra", "herd", "traffic")
"""The confusers that, like a multirotor, are several sources at once."""


def confuser(kind: str, rng: np.random.Generator, seconds: int, sample_rate_hz: int) -> Sound:
    """A random clip of one of CONFUSERS, at unit RMS."""
    return unit_rms(_RECIPES[kind](_Studio(rng, seconds, sample_rate_hz)))
