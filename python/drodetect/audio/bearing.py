"""The direction of a sound, by steered response power with the phase transform (SRP-PHAT)."""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray

from ..chunk import Chunk
from ..errors import InputError
from .channels import channel_order
from .fft import rfft
from .windows import FrameCache, WindowBatch, Windower, WindowSizes

SOUND_SPEED_M_S = 343.0
_FRAME_S = 0.128
_BAND_HZ = (100.0, 7000.0)
_MOST_PAIRS = 28
_RIVAL_DEG = 60
_FLOOR_BINS = 32
_WEIGHT_OFF_LINES = 1.0  # Of all the other bins together, against 1 for each bin of a line.

_Frame = tuple[NDArray[np.complex64], NDArray[np.float32]]
"""Each pair's phase differences, and the log magnitude of all the microphones together."""


class Azimuth(NamedTuple):
    azimuth_deg: float
    """From +x towards +y, 0 to 360."""
    azimuth_confidence: float
    """1 for a lone source on the horizon; 0 when some other direction fits as well."""


def array_channels(microphones: int, channels: int) -> tuple[int, ...]:
    """The channel of each microphone of an array."""
    if microphones == channels:
        return tuple(range(channels))
    if len(raw := channel_order(channels)) == microphones:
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
    """Follows a stream of sound, and gives a bearing for each of a model's windows."""

    def __init__(
        self, positions_m: ArrayLike, sizes: WindowSizes, input_rate_hz: float, channels: int
    ) -> None:
        positions_m = np.asarray(positions_m, float)
        if positions_m.ndim != 2 or positions_m.shape[1] != 2 or not np.isfinite(positions_m).all():
            raise InputError("an array is one row of x, y in metres for each microphone")
        self._windower = Windower(sizes, input_rate_hz, array_channels(len(positions_m), channels))
        pairs = np.array(list(combinations(range(len(positions_m)), 2)), int).reshape(-1, 2)
        pairs = pairs[(positions_m[pairs[:, 0]] != positions_m[pairs[:, 1]]).any(axis=1)]
        if not len(pairs):
            raise InputError("a bearing needs microphones in two places or more")
        chosen = np.linspace(0, len(pairs) - 1, min(len(pairs), _MOST_PAIRS)).astype(int)
        self._first, self._second = pairs[chosen].T
        sample_rate_hz = sizes.sample_rate_hz
        self._frame = 2 ** round(np.log2(_FRAME_S * sample_rate_hz))
        self._hop = self._frame * 3 // 4
        self._taper = np.hanning(self._frame + 1)[:-1].astype(np.float32)
        frequencies_hz = np.fft.rfftfreq(self._frame, 1 / sample_rate_hz)
        self._bins = slice(
            *np.searchsorted(frequencies_hz, np.minimum(_BAND_HZ, input_rate_hz / 2))
        )
        self._prepare_steering(positions_m, frequencies_hz[self._bins])
        self._cache = FrameCache(self._transform, self._frame, self._hop)

    def _prepare_steering(
        self, positions_m: NDArray[np.float64], frequencies_hz: NDArray[np.float64]
    ) -> None:
        azimuths = np.radians(np.arange(360))
        baselines_m = positions_m[self._first] - positions_m[self._second]
        leads_s = baselines_m @ [np.cos(azimuths), np.sin(azimuths)] / SOUND_SPEED_M_S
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

    def push(self, chunk: Chunk) -> list[Azimuth]:
        """One for each window that this chunk completes."""
        return self._azimuths(self._windower.push(chunk))

    def finish(self) -> list[Azimuth]:
        return self._azimuths(self._windower.finish())

    def _azimuths(self, batches: list[WindowBatch]) -> list[Azimuth]:
        return [self._azimuth(frames) for batch in batches for frames in self._cache.frames(batch)]

    def _transform(self, tracks: NDArray[np.float32]) -> Iterator[_Frame]:
        frames = sliding_window_view(tracks, self._frame, axis=1)[:, :: self._hop].swapaxes(0, 1)
        spectra = rfft(frames * self._taper)[..., self._bins]
        magnitudes = np.abs(spectra) + np.float32(1e-15)
        spectra = spectra * (1 / magnitudes)
        crosses = spectra[:, self._first] * spectra[:, self._second].conj()
        return zip(crosses, np.log(magnitudes.sum(axis=1)), strict=True)

    def _azimuth(self, frames: list[_Frame]) -> Azimuth:
        if not frames:
            return Azimuth(0.0, 0.0)
        crosses, log_magnitudes = zip(*frames, strict=True)
        # The geometric mean keeps lines that last, and drops those of speech and birds.
        weights = _line_weights(np.exp(2 * np.mean(log_magnitudes, axis=0)))
        cross = np.ascontiguousarray(sum(crosses) * (weights / len(frames)))
        correlations = (cross.view(np.float32) @ self._to_lags).ravel()
        below, above = correlations[self._places], correlations[1:][self._places]
        response = (below + (above - below) * self._fractions).mean(axis=0).max(axis=0)
        best = int(response.argmax())
        rival = np.roll(response, -best)[_RIVAL_DEG : 1 - _RIVAL_DEG].max()
        confidence = (response[best] - rival) / (weights @ self._contrast)
        return Azimuth(float(best), round(min(float(confidence), 1.0), 3))
