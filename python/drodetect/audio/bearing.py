"""The direction of a sound, by steered response power with the phase transform (SRP-PHAT)."""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..chunk import Chunk
from .arrays import AUTO, MicrophoneArray
from .fft import SegmentSpectra
from .windows import FrameCache, WindowBatch, Windower, WindowSizes

SOUND_SPEED_M_S = 343.0
_BAND_HZ = (100.0, 7000.0)
_MOST_PAIRS = 28
_RIVAL_DEG = 60
_RIVALS = np.arange(_RIVAL_DEG, 361 - _RIVAL_DEG)
_STEPS = 32
# From four lags to the steps between the middle two, by the cubic through them.
_CUBIC = (
    np.vander(np.arange(_STEPS) / _STEPS, 4) @ np.linalg.inv(np.vander(range(-1, 3)))
).T.astype(np.float32)
_FLOOR_BINS = 32
_WEIGHT_OFF_LINES = 1.0  # Of all the other bins together, against 1 for each bin of a line.

_Segment = tuple[NDArray[np.complex64], NDArray[np.float32]]
"""Each pair's phase differences, and the log power of all the microphones together."""


class Azimuth(NamedTuple):
    azimuth_deg: float
    """From +x towards +y, 0 to 360."""
    azimuth_confidence: float
    """1 for a lone source on the horizon; 0 when some other direction fits as well."""


def _line_weights(power: NDArray[np.float32]) -> NDArray[np.float32]:
    """Near 1 on a line that stands well above its surroundings, and small elsewhere."""
    centres = np.arange(_FLOOR_BINS // 2, len(power) - _FLOOR_BINS // 2 + 1, _FLOOR_BINS // 2)
    blocks = np.sort(power[centres[:, None] + np.arange(-_FLOOR_BINS // 2, _FLOOR_BINS // 2)])
    floor = np.interp(np.arange(len(power)), centres, blocks[:, _FLOOR_BINS // 3])
    share = np.maximum(1 - 1.5 * floor / (power + 1e-30), 0)
    return (share * share * share + _WEIGHT_OFF_LINES / len(power)).astype(np.float32)


class BearingFinder:
    """Follows a stream of sound, and gives a bearing for each of a model's windows.

    With the array AUTO, it follows the chunks' `array_m`, and gives None while there is no array.
    """

    def __init__(
        self, array: MicrophoneArray, sizes: WindowSizes, input_rate_hz: float, channels: int
    ) -> None:
        self._follows = array == AUTO
        self._rates_hz = sizes.sample_rate_hz, input_rate_hz
        used = range(channels) if self._follows else array.channels_in(channels)
        self.windower = Windower(sizes, input_rate_hz, used)
        self._steer(array.positions_m)

    def push(self, chunk: Chunk) -> list[Azimuth | None]:
        """One for each window that this chunk completes."""
        if self._follows and chunk.array_m not in (None, self._positions_m):
            self._steer(chunk.array_m or ())
        return self._azimuths(self.windower.push(chunk))

    def finish(self) -> list[Azimuth | None]:
        return self._azimuths(self.windower.finish())

    def _steer(self, positions_m: tuple[tuple[float, ...], ...]) -> None:
        self._positions_m = positions_m
        self._beams = _Beamformer(np.array(positions_m), *self._rates_hz) if positions_m else None

    def _azimuths(self, batches: list[WindowBatch]) -> list[Azimuth | None]:
        if self._beams is None:
            return [None] * sum(map(len, batches))
        return [azimuth for batch in batches for azimuth in self._beams.azimuths(batch)]


class _Beamformer:
    def __init__(
        self, positions_m: NDArray[np.float64], sample_rate_hz: float, input_rate_hz: float
    ) -> None:
        self._microphones = len(positions_m)
        pairs = np.array(list(combinations(range(len(positions_m)), 2)), int).reshape(-1, 2)
        pairs = pairs[(positions_m[pairs[:, 0]] != positions_m[pairs[:, 1]]).any(axis=1)]
        chosen = np.linspace(0, len(pairs) - 1, min(len(pairs), _MOST_PAIRS)).astype(int)
        self._first, self._second = pairs[chosen].T
        self._spectra = spectra = SegmentSpectra(sample_rate_hz, 5)
        frequencies_hz = np.fft.rfftfreq(spectra.size, 1 / sample_rate_hz)
        self._bins = slice(
            *np.searchsorted(frequencies_hz, np.minimum(_BAND_HZ, input_rate_hz / 2))
        )
        self._prepare_steering(positions_m, frequencies_hz[self._bins])
        self._cache = FrameCache(self._transform, spectra.segment, spectra.segment)

    def _prepare_steering(
        self, positions_m: NDArray[np.float64], frequencies_hz: NDArray[np.float64]
    ) -> None:
        azimuths = np.radians(np.arange(360))
        baselines_m = positions_m[self._first] - positions_m[self._second]
        leads_s = baselines_m @ [np.cos(azimuths), np.sin(azimuths)] / SOUND_SPEED_M_S
        longest_s = np.abs(leads_s).max()
        step_s = min(longest_s / 10, 0.12 / frequencies_hz[-1])
        lags_s = np.arange(-longest_s - 2 * step_s, longest_s + 4 * step_s, step_s)
        phases = 2 * np.pi * frequencies_hz[:, None] * lags_s
        # Rows alternate as a complex spectrum's real and imaginary parts do.
        rows = np.stack([np.cos(phases), np.sin(phases)], axis=1)
        self._to_lags = rows.reshape(-1, len(lags_s)).astype(np.float32)
        # A flat array sees only the cosine of the elevation. Searching it keeps the azimuth
        # unbiased, and a wide array needs finer steps.
        cosines = np.linspace(0.2, 1, 7 + round(3000 * longest_s))
        places = (leads_s[:, None] * cosines[:, None] - lags_s[1]) / step_s
        places += len(lags_s) * np.arange(len(places))[:, None, None]
        self._places = np.rint(places * _STEPS).astype(int)
        self._neighbours = np.arange(len(places) * len(lags_s) - 3)[:, None] + np.arange(4)
        # For each frequency: what a lone source loses when steered _RIVAL_DEG off, on average.
        misses_s = (leads_s - np.roll(leads_s, _RIVAL_DEG, axis=1))[:, :180:15].ravel()
        self._contrast = 1 - np.cos(2 * np.pi * frequencies_hz[:, None] * misses_s).mean(axis=1)

    def azimuths(self, batch: WindowBatch) -> list[Azimuth]:
        return [self._azimuth(segments) for segments in self._cache.frames(batch)]

    def _transform(self, tracks: NDArray[np.float32]) -> Iterator[_Segment]:
        for spectra in self._spectra(tracks[: self._microphones]):
            magnitudes = np.abs(spectra := spectra[..., self._bins]) + np.float32(1e-15)
            log_power = np.log(magnitudes.sum(axis=1)).sum(axis=0) * (2 / len(spectra))
            spectra = spectra * (len(spectra) ** -0.5 / magnitudes)
            yield (spectra[:, self._first] * spectra.conj()[:, self._second]).sum(axis=0), log_power

    def _azimuth(self, segments: list[_Segment]) -> Azimuth:
        if not segments:
            return Azimuth(0.0, 0.0)
        crosses, log_powers = (sum(part[1:], part[0]) for part in zip(*segments, strict=True))
        # The geometric mean keeps lines that last, and drops those of speech and birds.
        weights = _line_weights(np.exp(log_powers / len(segments)))
        cross = np.ascontiguousarray(crosses * (weights / len(segments)))
        correlations = (cross.view(np.float32) @ self._to_lags).ravel()
        # Lags are interpolated once, on a grid so fine that directions need only look them up.
        fine = correlations[self._neighbours] @ _CUBIC
        response = fine.take(self._places).sum(axis=0).max(axis=0) / len(self._first)
        best = int(response.argmax())
        rival = response.take(best + _RIVALS, mode="wrap").max()
        confidence = (response[best] - rival) / (weights @ self._contrast)
        return Azimuth(float(best), round(min(float(confidence), 1.0), 3))
