"""Composite NTSC or PAL video over FM: an FPV transmitter, or a site's own camera."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from .emitter import Emitter, Pieces, Tape, new_seed, pieces, ticks
from .modulation import frequency_modulate, phasor

CHANNELS_HZ = 1e6 * np.concatenate(
    [5658 + 37 * np.arange(8), 5740 + 20 * np.arange(8), 5725 + 20 * np.arange(8), [5665, 5925]]
)
_RATE_HZ = 24e6
_PIECES_PER_FRAME = 16
_SYNC_IRE = -40.0


@dataclass(frozen=True)
class Standard:
    lines: int
    line_rate_hz: float
    colour_hz: float
    blank_lines: int
    sync_half_lines: int
    """Of broad pulses in each field, and of equalising pulses on either side of them."""


STANDARDS = {
    "ntsc": Standard(525, 4.5e6 / 286, 315e6 / 88, 20, 6),
    "pal": Standard(625, 15625.0, 4433618.75, 25, 5),
}


def _picture(rng: Generator, rows: int, columns: int) -> NDArray[np.float64]:
    """Luminance from 0 to 1: a bright sky over ground, with detail at every scale."""
    frequency = np.hypot(np.fft.fftfreq(rows)[:, None], np.fft.rfftfreq(columns))
    detail = np.fft.irfft2(np.fft.rfft2(rng.normal(size=(rows, columns))) / (frequency + 0.004))
    horizon = rows * rng.uniform(0.1, 0.6) + rng.uniform(-0.3, 0.3) * np.arange(columns)
    sky = np.arange(rows)[:, None] < horizon
    return np.clip(rng.uniform(0.25, 0.45) + 0.4 * sky + 0.2 * detail / detail.std(), 0, 1)


def _composite_ire(rng: Generator, standard: Standard) -> NDArray[np.float32]:
    """One interlaced frame."""
    index = np.arange(round(standard.lines / standard.line_rate_hz * _RATE_HZ))
    position = index * (standard.line_rate_hz / _RATE_HZ)
    line_us = 1e6 / standard.line_rate_hz
    in_line_us = (position - np.floor(position)).astype(np.float32) * np.float32(line_us)
    half_line = (2 * position).astype(np.int32) % standard.lines
    picture = _picture(rng, 320, 256).astype(np.float32)
    luminance = picture[half_line // 2, (in_line_us * np.float32(255 / line_us)).astype(np.int32)]
    colour = phasor(index * (standard.colour_hz / _RATE_HZ))
    visible = (in_line_us > 9.9) & (in_line_us < line_us - 1.5)
    visible &= half_line >= 2 * standard.blank_lines
    ire = visible * (5 + 95 * luminance + rng.uniform(2, 12) * (luminance - 0.6) * colour.imag)
    ire += 20 * colour.real * ((in_line_us > 5.4) & (in_line_us < 7.8))
    ire[in_line_us < 4.7] = _SYNC_IRE
    vertical = half_line < 3 * standard.sync_half_lines
    broad = half_line[vertical] // standard.sync_half_lines == 1
    pulse_us = np.where(broad, line_us / 2 - 4.7, 2.3)
    ire[vertical] = _SYNC_IRE * (in_line_us[vertical] % (line_us / 2) < pulse_us)
    return np.convolve(ire, np.array([0.25, 0.5, 0.25], np.float32), "same")


def video(rng: Generator, variant: str, center_hz: float | None) -> Emitter:
    standard = STANDARDS[variant]
    carrier_hz = center_hz or float(rng.choice(CHANNELS_HZ))
    swing_hz = rng.uniform(4.5e6, 7.5e6)  # From sync tip to white; 5.3 MHz in a real capture.
    hz_per_ire = rng.choice([-1, 1]) * swing_hz / (100 - _SYNC_IRE)
    piece_s = standard.lines / standard.line_rate_hz / _PIECES_PER_FRAME
    phase_s = rng.uniform(0, _PIECES_PER_FRAME * piece_s)

    def make_tape(rng: Generator) -> Tape:
        ire = _composite_ire(rng, standard)
        return Tape(frequency_modulate(hz_per_ire * (ire - ire.mean()), _RATE_HZ), _RATE_HZ)

    def schedule(_rng: Generator, second: int) -> Pieces:
        numbers, start_s = ticks(second, piece_s, phase_s)
        frames, parts = np.divmod(numbers, _PIECES_PER_FRAME)
        # No two frames of a real camera leave the carrier at the same phase.
        return pieces(start_s, piece_s, carrier_hz, parts * piece_s, phasor(0.618 * frames**2))

    return Emitter("analog-video", 1.13 * swing_hz, carrier_hz, make_tape, schedule, new_seed(rng))
