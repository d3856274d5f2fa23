"""The default model's front end: spectral lines on a logarithmic frequency axis.

Lines carry over from one microphone and place to another, and timbre mostly does not, so the two
are separated. No plane depends on a DC offset, and only the envelope may depend on gain.
"""

from dataclasses import asdict, dataclass
from functools import lru_cache
from typing import Any, ClassVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ..errors import InputError
from .fft import FilterBlock, filter_blocks, rfft

Floats = NDArray[np.float32]

SAMPLE_RATE_HZ = 16_000
FRAME = 2048
FRAME_HOP = 1000
BIN_HZ = SAMPLE_RATE_HZ / FRAME
BINS = FRAME // 2 + 1
LOWEST_HZ = 70.0
BANDS_PER_OCTAVE = 48
BANDS = 320
PLANES = ("lines", "low comb", "high comb", "envelope")
ENVELOPE_SCALE = 0.25  # Times the natural log of power.

_TAPER = np.hanning(FRAME + 1)[:-1].astype(np.float32)
_BANDS_PER_BLOCK = 32
_ENVELOPE_KNOT_BANDS = 16
_COMB_BANDS = 208  # Up to 1.4 kHz.
# Each comb's harmonics, and the one at whose band it is drawn. Drawing the high comb at the second
# harmonic lets it show the low fundamentals of helicopters and engines.
_COMBS = ((range(1, 6), 1), (range(5, 17), 2))
_FLOOR = 1e-7  # Of a frame's mean power: hides what a resampler or codec leaves in an empty band.


def frame_count(seconds: float) -> int:
    return (round(seconds * SAMPLE_RATE_HZ) - FRAME) // FRAME_HOP + 1


def spectra(samples: Floats) -> NDArray[np.complexfloating]:
    """[..., frames, BINS] for samples [..., n]."""
    frames = sliding_window_view(samples, FRAME, axis=-1)[..., ::FRAME_HOP, :]
    return rfft(frames * _TAPER)


@lru_cache(maxsize=64)
def _band_filters(shift_bands: int) -> list[FilterBlock]:
    """Triangular, and at least a bin wide."""
    centres = LOWEST_HZ / BIN_HZ * 2 ** ((np.arange(BANDS) - shift_bands) / BANDS_PER_OCTAVE)
    widths = np.maximum(centres * (2 ** (1 / BANDS_PER_OCTAVE) - 1), 1)
    centres = np.minimum(centres, 2 * (BINS - 40) - centres)  # A shift past the top is mirrored.
    weights = np.maximum(1 - np.abs(np.arange(BINS)[:, None] - centres) / widths, 0)
    return filter_blocks((weights / weights.sum(axis=0)).astype(np.float32), _BANDS_PER_BLOCK)


def band_power(power: Floats, shift_bands: int = 0) -> Floats:
    """[frames, BANDS] from [frames, BINS]. Training raises the pitch by `shift_bands`."""
    return np.hstack([power[:, bins] @ weights for bins, _, weights in _band_filters(shift_bands)])


@lru_cache(maxsize=1)
def _plane_matrices() -> tuple[Floats, Floats, Floats]:
    bands = np.arange(BANDS)
    knots = np.linspace(0, BANDS - 1, BANDS // _ENVELOPE_KNOT_BANDS + 1)
    spread = np.exp(-0.5 * ((bands[:, None] - knots) / (0.7 * _ENVELOPE_KNOT_BANDS)) ** 2)
    to_knots, from_knots = spread / spread.sum(axis=0), spread.T / spread.sum(axis=1)

    def at(multiple: float) -> NDArray[np.float64]:
        places = bands[:_COMB_BANDS] + BANDS_PER_OCTAVE * np.log2(multiple)
        return np.maximum(1 - np.abs(bands[:, None] - places), 0)

    combs = [
        sum(at(k / home) - (at((k - 0.5) / home) + at((k + 0.5) / home)) / 2 for k in harmonics)
        / np.sqrt(len(harmonics))
        for harmonics, home in _COMBS
    ]
    return (
        to_knots.astype(np.float32),
        from_knots.astype(np.float32),
        np.hstack(combs).astype(np.float32),
    )


def planes(bands: Floats, keep_level: bool = False) -> Floats:
    """[frames, BANDS, PLANES] from band power; each frame stands alone.

    A comb plane says how far the harmonics of a band stand above the gaps between them. It adds up
    lines that are too faint to see one by one.
    """
    to_knots, from_knots, combs = _plane_matrices()
    levels = np.log(bands + (_FLOOR * bands.mean(axis=1, keepdims=True) + np.float32(1e-30)))
    level = levels.mean(axis=1, keepdims=True)
    levels -= level
    envelope = levels @ to_knots @ from_knots
    lines = levels - envelope
    result = np.zeros((len(bands), BANDS, len(PLANES)), np.float32)
    result[..., 0] = lines
    combed = np.clip(lines, -1.5, 2.5) @ combs
    result[:, :_COMB_BANDS, 1] = combed[:, :_COMB_BANDS]
    result[:, :_COMB_BANDS, 2] = combed[:, _COMB_BANDS:]
    result[..., 3] = ENVELOPE_SCALE * (envelope + level if keep_level else envelope)
    return result


@dataclass(frozen=True)
class RotorLineFrontEnd:
    """Features [windows, frames, BANDS, PLANES]; a short recording has fewer frames."""

    window_s: float = 3.0
    hop_s: float = 0.5
    shortest_s: float = 0.5
    first_s: float = 2.0
    """A stream's first windows grow from this length, so that its first alarm is not late."""
    keep_level: bool = False
    """Leave each frame's level in the envelope, for a network that follows swells and lulls."""
    frame_size: ClassVar[int] = FRAME
    frame_hop: ClassVar[int] = FRAME_HOP

    def __post_init__(self) -> None:
        whole_frames = self.hop_s > 0 and self.hop_s * SAMPLE_RATE_HZ % FRAME_HOP == 0
        if not (whole_frames and 0.5 <= self.shortest_s <= self.first_s <= self.window_s <= 60):
            raise InputError(f"impossible settings for the rotor-line front end: {asdict(self)}")

    @property
    def sample_rate_hz(self) -> int:
        return SAMPLE_RATE_HZ

    def settings(self) -> dict[str, Any]:
        return {"name": "rotor-lines", **asdict(self)}

    def frames(self, samples: Floats) -> Floats:
        spectrum = spectra(samples)
        power = (spectrum.real**2 + spectrum.imag**2).astype(np.float32)
        return planes(band_power(power), self.keep_level)

    def features(self, samples: Floats) -> Floats:
        window, hop = round(self.window_s * SAMPLE_RATE_HZ), round(self.hop_s * SAMPLE_RATE_HZ)
        if len(samples) < round(self.shortest_s * SAMPLE_RATE_HZ):
            return np.zeros((0, frame_count(self.window_s), BANDS, len(PLANES)), np.float32)
        window = min(window, len(samples))
        count = (len(samples) - window) // hop + 1
        frames = self.frames(samples[: window + (count - 1) * hop])
        starts = np.arange(count)[:, None] * (hop // FRAME_HOP)
        return frames[starts + np.arange(frame_count(window / SAMPLE_RATE_HZ))]
