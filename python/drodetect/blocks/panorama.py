"""A scanning receiver's spectra, side by side on one frequency axis."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from .base import GuardedBlock
from .tags import chunks_of

_UNSEEN_DB = -200.0
_PASSBAND_SHARE = 0.8


class panorama(GuardedBlock):
    """For each vector of `averaged_psd`, the band from `low_hz` to `high_hz` as it was last seen.

    A point holds the highest of its bins, and -200 dB until the receiver has been there.
    """

    def __init__(
        self,
        sample_rate: float,
        bins: int = 256,
        low_hz: float = 2400e6,
        high_hz: float = 2500e6,
        points: int = 400,
    ) -> None:
        if not 0 < (high_hz - low_hz) / points >= sample_rate / bins:
            raise InputError("panorama: the band must rise, and no point be narrower than a bin")
        inputs, outputs = ([np.dtype((np.float32, (length,)))] for length in (bins, points))
        super().__init__("panorama", inputs, outputs)
        offsets_hz = (np.arange(bins) / bins - 0.5) * sample_rate
        usable = np.flatnonzero(np.abs(offsets_hz) <= _PASSBAND_SHARE * sample_rate / 2)
        self._from_low_hz = offsets_hz[usable] - low_hz
        # A neighbour stands in for the receiver's DC spike.
        self._usable = np.where(np.abs(usable - bins // 2) <= 1, bins // 2 + 2, usable)
        self._step_hz, self._center_hz = (high_hz - low_hz) / points, 0.0
        self._band_db = np.full(points, _UNSEEN_DB, np.float32)

    def step(self, inputs: list[NDArray[Any]], outputs: list[NDArray[Any]]) -> int:
        first, count, rows = self.nitems_read(0), min(map(len, inputs + outputs)), iter(outputs[0])
        tags = self.get_tags_in_range(0, first, first + count)
        for chunk in chunks_of(inputs[0][:count], tags, first):
            self._center_hz = chunk.center_hz or self._center_hz
            places = ((self._center_hz + self._from_low_hz) // self._step_hz).astype(int)
            inside = (places >= 0) & (places < len(self._band_db))
            for spectrum_db in chunk.samples[:, self._usable][:, inside]:
                self._band_db[places[inside]] = _UNSEEN_DB
                np.maximum.at(self._band_db, places[inside], spectrum_db)
                next(rows)[:] = self._band_db
        self.consume(0, count)
        return count
