"""The direction of a sound, by steered response power with the phase transform (SRP-PHAT)."""

from collections import deque
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray

from ..errors import InputError
from .fft import rfft
from .mono import microphone_channels

SOUND_SPEED_M_PER_S = 343.0
_FRAME_S = 0.128
_BAND_HZ = (100.0, 7000.0)
_MOST_PAIRS = 28
_RIVAL_DEG = 60
_FLOOR_BINS = 32
_WEIGHT_OFF_LINES = 1.0  # Of all the other bins together, against 1 for each bin of a line.


@dataclass(frozen=True)
class Bearing:
    azimuth_deg: float
    """From +x towards +y, 0 to 360."""
    confidence: float
    """1 for a lone source on the horizon; 0 when some other direction fits as well."""


def array_channels(microphones: int, channels: int) -> tuple[int, ...]:
    """The channel of each microphone of an array."""
    if microphones == channels:
        return tuple(range(channels))
    if len(raw := microphone_channels(channels)) == microphones:
        return raw
    raise InputError(
        f"the array has {microphones} microphones, but the audio has {channels} "
        f"channel{'s' * (channels != 1)}"
    )


def _line_weights(power: NDArray[np.float32]) -> NDArray[np.float32]:
    """Near 1 on a line that stands well above its surroundings, and small elsewhere."""
    blocks = np.sort(sliding_window_view(power, _FLOOR_BINS)[:: _FLOOR_BINS // 2])
    centres = (1 + np.arange(len(blocks))) * _FLOOR_BINS // 2
    floor = np.interp(np.arange(len(power)), centres, blocks[:, _FLOOR_BINS // 3])
    share = np.maximum(1 - 1.5 * floor / (power + 1e-30), 0)
    return (share**3 + _WEIGHT_OFF_LINES / len(power)).astype(np.float32)


class BearingFinder:
    """Follows a stream of frames, and gives the bearing over any recent stretch of it."""

    def __init__(self, positions_m: ArrayLike, sample_rate_hz: float, channels: int) -> None:
        positions_m = np.asarray(positions_m, float)
        if positions_m.ndim != 2 or positions_m.shape[1] != 2 or not np.isfinite(positions_m).all():
            raise InputError("an array is one row of x, y in metres for each microphone")
        self._channels = list(array_channels(len(positions_m), channels))
        pairs = np.array(list(combinations(range(len(positions_m)), 2)), int).reshape(-1, 2)
        pairs = pairs[(positions_m[pairs[:, 0]] != positions_m[pairs[:, 1]]).any(axis=1)]
        if not len(pairs):
            raise InputError("a bearing needs microphones in two places or more")
        chosen = np.linspace(0, len(pairs) - 1, min(len(pairs), _MOST_PAIRS)).astype(int)
        self._first, self._second = pairs[chosen].T
        self._sample_rate_hz = sample_rate_hz
        self._frame = 2 ** round(np.log2(_FRAME_S * sample_rate_hz))
        self._hop = self._frame * 3 // 4
        self._taper = np.hanning(self._frame + 1)[:-1].astype(np.float32)
        frequencies_hz = np.fft.rfftfreq(self._frame, 1 / sample_rate_hz)
        self._bins = slice(*np.searchsorted(frequencies_hz, _BAND_HZ))
        self._prepare_steering(positions_m, frequencies_hz[self._bins])
        self.restart()

    def _prepare_steering(
        self, positions_m: NDArray[np.float64], frequencies_hz: NDArray[np.float64]
    ) -> None:
        azimuths = np.radians(np.arange(360))
        baselines_m = positions_m[self._first] - positions_m[self._second]
        leads_s = baselines_m @ [np.cos(azimuths), np.sin(azimuths)] / SOUND_SPEED_M_PER_S
        longest_s = np.abs(leads_s).max()
        step_s = min(longest_s / 40, 0.12 / frequencies_hz[-1])
        lags_s = np.arange(-longest_s - step_s, longest_s + 2 * step_s, step_s)
        phases = 2 * np.pi * frequencies_hz[:, None] * lags_s
        # Rows alternate as a complex spectrum's real and imaginary parts do.
        rows = np.stack([np.cos(phases), np.sin(phases)], axis=1)
        self._to_lags = rows.reshape(-1, len(lags_s)).astype(np.float32)
        # A flat array sees only the cosine of the elevation. Searching it keeps the azimuth
        # unbiased, and a wide array needs finer steps.
        cosines = np.linspace(0.2, 1, 7 + round(3000 * longest_s))
        places = (leads_s[:, None] * cosines[:, None] - lags_s[0]) / step_s
        self._fractions = (places % 1).astype(np.float32)
        self._places = places.astype(int) + len(lags_s) * np.arange(len(places))[:, None, None]
        # For each frequency: what a lone source loses when steered _RIVAL_DEG off, on average.
        misses_s = (leads_s - np.roll(leads_s, _RIVAL_DEG, axis=1))[:, :180:15].ravel()
        self._contrast = 1 - np.cos(2 * np.pi * frequencies_hz[:, None] * misses_s).mean(axis=1)

    def restart(self) -> None:
        """Forget the sound so far, and count time from 0 again."""
        self._pending = np.empty((len(self._channels), 0), np.float32)
        self._frames_seen = 0
        self._recent: deque[tuple[float, NDArray[np.complex64], NDArray[np.float32]]] = deque()

    def push(self, frames: NDArray[np.float32]) -> None:
        """Take frames [n, channels]."""
        tracks = np.concatenate([self._pending, frames.T[self._channels]], axis=1)
        count = max((tracks.shape[1] - self._frame) // self._hop + 1, 0)
        self._pending = tracks[:, count * self._hop :]
        for start in range(0, count * self._hop, self._hop):
            piece = tracks[:, start : start + self._frame]
            piece = np.where(np.isfinite(piece), piece, 0) * self._taper
            spectrum = rfft(piece)[:, self._bins].astype(np.complex64)
            magnitude = np.abs(spectrum) + np.float32(1e-15)
            spectrum *= 1 / magnitude
            cross = spectrum[self._first] * spectrum[self._second].conj()
            end_s = (self._frames_seen * self._hop + self._frame) / self._sample_rate_hz
            self._recent.append((end_s, cross, np.log(magnitude.sum(axis=0))))
            self._frames_seen += 1

    def bearing(self, start_s: float, end_s: float) -> Bearing:
        """Over that stretch, in seconds of pushed sound. Anything before it is then forgotten."""
        while self._recent and self._recent[0][0] < start_s + _FRAME_S:
            self._recent.popleft()
        frames = [frame for frame in self._recent if frame[0] <= end_s]
        if not frames:
            return Bearing(0.0, 0.0)
        _, crosses, log_magnitudes = zip(*frames, strict=True)
        # The geometric mean keeps lines that last, and drops those of speech and birds.
        weights = _line_weights(np.exp(2 * np.mean(log_magnitudes, axis=0)))
        cross = np.ascontiguousarray(sum(crosses) * (weights / len(frames)))
        correlations = (cross.view(np.float32) @ self._to_lags).ravel()
        below, above = correlations[self._places], correlations[1:][self._places]
        response = (below + (above - below) * self._fractions).mean(axis=0).max(axis=0)
        best = int(response.argmax())
        rival = np.roll(response, -best)[_RIVAL_DEG : 1 - _RIVAL_DEG].max()
        confidence = (response[best] - rival) / (weights @ self._contrast)
        return Bearing(float(best), round(min(float(confidence), 1.0), 3))
