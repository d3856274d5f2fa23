"""The direction of the sound, as a block."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ..audio.arrays import AUTO
from ..audio.bearing import Azimuth, BearingFinder
from ..audio.front_end import FrontEnd
from ..chunk import Chunk
from ..decision.audio_scorer import front_end_of
from ..decision.model import load_model
from ..recordings.geometry import ArrayChoice, array_of
from .window_stream import Vectors, WindowStream


class bearing(WindowStream):
    """An array's sound in; for each window of `model`, the azimuth in degrees and its confidence.

    `array` is as for `audio_chain`. With "auto", both are NaN while the sound is not an array's.
    """

    def __init__(
        self,
        sample_rate: float,
        model: str | Path = "default",
        channels: int = 4,
        array: ArrayChoice = "auto",
    ) -> None:
        front_end = front_end_of(load_model(model, sensor="audio"))
        finder = BearingFinder(array_of(array) or AUTO, front_end, sample_rate, channels)
        super().__init__(
            "bearing", channels, _BearingStage(finder, front_end), [len(Azimuth._fields)]
        )


class _BearingStage:
    def __init__(self, finder: BearingFinder, front_end: FrontEnd) -> None:
        self._finder, self.windower, self.front_end = finder, finder.windower, front_end

    def push(self, chunk: Chunk) -> Iterator[Vectors]:
        return _vectors(self._finder.push(chunk))

    def finish(self) -> Iterator[Vectors]:
        return _vectors(self._finder.finish())


def _vectors(azimuths: list[Azimuth | None]) -> Iterator[Vectors]:
    if azimuths:
        rows = [azimuth or (math.nan, math.nan) for azimuth in azimuths]
        yield Vectors(0, np.array(rows, np.float32), {})
