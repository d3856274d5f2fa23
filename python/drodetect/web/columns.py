"""Columns of the live spectrogram and waterfall, from a small share of the samples."""

import base64
from dataclasses import dataclass

import numpy as np

from ..chunk import Chunk, SampleClock

COLUMN_S = 0.125
_BINS = 256
_AUDIO_TOP_HZ = 4000.0
_IQ_FRAMES = 64
_FLOOR_DB, _STEPS_PER_DB = -150.0, 1.5


@dataclass(frozen=True)
class Column:
    sensor: str
    is_iq: bool
    time_s: float
    low_hz: float
    high_hz: float
    levels: str
    """Base64 of one byte a bin, lowest frequency first, in steps of 2/3 dB from -150 dBFS."""


class ColumnMaker:
    """Takes one short excerpt each `COLUMN_S`, and passes over the samples in between."""

    def __init__(self, sensor: str, sample_rate_hz: float, *, is_iq: bool) -> None:
        self._sensor, self._sample_rate_hz, self._is_iq = sensor, sample_rate_hz, is_iq
        self._fft_size = _BINS if is_iq else round(_BINS * sample_rate_hz / _AUDIO_TOP_HZ)
        self._excerpt_size = self._fft_size * (_IQ_FRAMES if is_iq else 1)
        taper = np.hanning(self._fft_size)
        self._taper = (taper / taper.sum()).astype(np.float32)
        self._clock = SampleClock(sample_rate_hz)
        self._center_hz = 0.0
        self._due_s = 0.0
        self._pieces: list[np.ndarray] = []
        self._missing = self._excerpt_size

    def push(self, chunk: Chunk) -> list[Column]:
        start_s = self._clock.advance(chunk)
        if chunk.center_hz not in (None, self._center_hz):
            # Every step of a scan gets a column, made only of its own samples.
            self._center_hz = float(chunk.center_hz or 0.0)
            self._restart(start_s)
        elif self._due_s > start_s + 2 * COLUMN_S:
            self._restart(start_s)
        columns, position = [], 0
        while self._due_s < self._clock.now_s and position < len(chunk.samples):
            position = max(position, int((self._due_s - start_s) * self._sample_rate_hz))
            piece = chunk.samples[position : position + self._missing].copy()
            self._pieces.append(piece)
            self._missing -= len(piece)
            position += len(piece)
            if self._missing == 0:
                time_s = start_s + (position - self._excerpt_size) / self._sample_rate_hz
                columns.append(self._column(np.concatenate(self._pieces), time_s))
                self._restart(time_s + COLUMN_S)
        return columns

    def _restart(self, due_s: float) -> None:
        self._pieces, self._missing, self._due_s = [], self._excerpt_size, due_s

    def _column(self, excerpt: np.ndarray, time_s: float) -> Column:
        if not self._is_iq:
            frames = excerpt.reshape(self._fft_size, -1).T
            power = (np.abs(np.fft.rfft(frames * self._taper)[:, :_BINS]) ** 2).mean(axis=0)
            span_hz = (0.0, len(power) * self._sample_rate_hz / self._fft_size)
        else:
            if excerpt.dtype == np.int8:
                excerpt = (excerpt.astype(np.float32) / 128).view(np.complex64)
            frames = excerpt.reshape(-1, _BINS) - excerpt.mean()
            power = np.fft.fftshift((np.abs(np.fft.fft(frames * self._taper)) ** 2).mean(axis=0))
            half_hz = self._sample_rate_hz / 2
            span_hz = (self._center_hz - half_hz, self._center_hz + half_hz)
        steps = (10 * np.log10(np.nan_to_num(power) + 1e-20) - _FLOOR_DB) * _STEPS_PER_DB
        levels = base64.b64encode(steps.clip(0, 255).astype(np.uint8).tobytes()).decode()
        return Column(self._sensor, self._is_iq, round(time_s, 3), *span_hz, levels)
