"""An event's spectrograms. Pillow draws them: matplotlib would cost a station 40 MB for weeks."""

import math
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from ..chunk import AudioStream, IqStream
from ..recordings.spectrograms import AUDIO_TOP_HZ, audio_spectrogram, rf_spectrograms

_WIDTH, _HEIGHT = 900, 300
_LEFT, _TOP, _RIGHT, _BOTTOM = 56, 26, 18, 44
_PAPER, _INK = "#11151c", "#d7dde6"
_RAMP = ((0, 0, 8), (70, 16, 110), (170, 50, 110), (245, 125, 60), (252, 250, 180))
_LEAST_RANGE_DB = 25.0


def draw_sound(audio: AudioStream, start_s: float, path: Path) -> None:
    """`start_s` is the time of the first sample, counted from the alarm."""
    image_db = audio_spectrogram(audio, audio.duration_s)
    span_s = start_s, start_s + audio.duration_s
    _draw(image_db, span_s, "seconds from the alarm", (0, AUDIO_TOP_HZ / 1e3), "kHz", path)


def draw_iq(iq: IqStream, center_hz: float, path: Path) -> None:
    (image_db,) = rf_spectrograms(iq, iq.duration_s).values()
    span_mhz = (center_hz - iq.sample_rate_hz / 2) / 1e6, (center_hz + iq.sample_rate_hz / 2) / 1e6
    _draw(image_db, (0, iq.duration_s * 1e3), "milliseconds", span_mhz, "MHz", path)


def _draw(
    image_db: NDArray[np.float32],
    x_span: tuple[float, float],
    x_name: str,
    y_span: tuple[float, float],
    y_name: str,
    path: Path,
) -> None:
    picture = Image.new("RGB", (_LEFT + _WIDTH + _RIGHT, _TOP + _HEIGHT + _BOTTOM), _PAPER)
    picture.paste(
        _coloured(image_db).resize((_WIDTH, _HEIGHT), Image.Resampling.BOX), (_LEFT, _TOP)
    )
    pen, font = ImageDraw.Draw(picture), ImageFont.load_default(13)
    floor = _TOP + _HEIGHT
    for value, fraction in _ticks(*x_span):
        x = _LEFT + fraction * _WIDTH
        pen.line((x, floor, x, floor + 4), _INK)
        pen.text((x, floor + 7), f"{value:g}", _INK, font, "mt")
    for value, fraction in _ticks(*y_span):
        y = floor - fraction * _HEIGHT
        pen.line((_LEFT - 4, y, _LEFT, y), _INK)
        pen.text((_LEFT - 7, y), f"{value:g}", _INK, font, "rm")
    pen.text((_LEFT + _WIDTH / 2, floor + 24), x_name, _INK, font, "mt")
    pen.text((_LEFT - 7, 4), y_name, _INK, font, "rt")
    picture.save(path, compress_level=3)


def _coloured(image_db: NDArray[np.float32]) -> Image.Image:
    known_db = image_db[np.isfinite(image_db) & (image_db > -190)]
    low_db, high_db = np.percentile(known_db, [5, 99.9]) if known_db.size else (0.0, 0.0)
    level = np.nan_to_num((image_db[::-1] - low_db) / max(high_db - low_db, _LEAST_RANGE_DB))
    image = Image.fromarray((np.clip(level, 0, 1) * 255).astype(np.uint8))
    stops = np.linspace(0, 255, len(_RAMP))
    palette = [np.interp(range(256), stops, channel) for channel in np.transpose(_RAMP)]
    image.putpalette(np.transpose(palette).astype(np.uint8).tobytes())
    return image.convert("RGB")


def _ticks(low: float, high: float) -> list[tuple[float, float]]:
    """Round values, each with how far along the axis it lies."""
    decade = 10.0 ** math.floor(math.log10((high - low) / 8))
    step = next(decade * n for n in (1, 2, 5, 10) if (high - low) / (decade * n) <= 10)
    counts = range(math.ceil(low / step), math.floor(high / step) + 1)
    return [(count * step, (count * step - low) / (high - low)) for count in counts]
