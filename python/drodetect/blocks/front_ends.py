"""The acoustic front ends as blocks: sound in, a vector of features for each window out."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pmt
from numpy.typing import NDArray

from ..audio.channels import ChannelWindower, channel_order
from ..audio.front_end import FeatureExtractor, FrontEnd, WindowFeatures
from ..audio.mel import MelFrontEnd
from ..audio.windows import WindowBatch
from ..chunk import Chunk
from ..decision.audio_scorer import feature_shape, front_end_of
from ..decision.model import load_model
from ..errors import InputError
from ..recordings.geometry import ArrayChoice, array_of
from .tags import time_value
from .window_stream import Vectors, WindowStream


def feature_length(model: str | Path) -> int:
    """Of the vectors that this acoustic model takes."""
    return math.prod(feature_shape(load_model(model or "default", sensor="audio")))


class _FrontEndBlock(WindowStream):
    _usual_model: ClassVar[str]

    def __init__(
        self,
        sample_rate: float,
        model: str | Path = "",
        channels: int = 1,
        channel: int = -1,
        array: ArrayChoice = None,
        frames: bool = False,
    ) -> None:
        front_end = front_end_of(loaded := load_model(model or self._usual_model, sensor="audio"))
        if (block := block_for(front_end)) is not type(self):
            raise InputError(f"{model}: this model's front end is the block {block.__name__}")
        order = channel_order(channels, None if channel < 0 else channel, array_of(array))
        windower = ChannelWindower(front_end, sample_rate, order)
        stage = _FeatureStage(front_end, windower, feature_shape(loaded), frames)
        super().__init__(block.__name__, channels, stage, stage.lengths)


class mfcc(_FrontEndBlock):
    """Sound in, a vector for each window out, at the settings of `model`: "mfcc-svm", "gru-anet",
    or a model file of the papers' recipes.

    `channels`, `channel` and `array` are as for `audio_chain`. With `frames`, a second output gives
    each frame's coefficients in turn, for a raster sink.
    """

    _usual_model = "mfcc-svm"


class rotor_lines(_FrontEndBlock):
    """As `mfcc`, for the default model and those made from it. `frames` gives the line spectrum."""

    _usual_model = "default"


def block_for(front_end: FrontEnd) -> type[mfcc | rotor_lines]:
    return mfcc if isinstance(front_end, MelFrontEnd) else rotor_lines


class _FeatureStage:
    def __init__(
        self, front_end: Any, windower: ChannelWindower, shape: tuple[int, ...], frames: bool
    ) -> None:
        self.windower, self._extractor = windower, FeatureExtractor(front_end)
        self.front_end = front_end
        self._frames_per_s = front_end.sample_rate_hz / front_end.frame_hop
        self._unpooled = None
        if isinstance(front_end, MelFrontEnd) and front_end.pooled:
            self._unpooled = replace(front_end, pooled=False)
        self.lengths = [math.prod(shape)]
        if frames:
            self.lengths.append(shape[0] // 2 if self._unpooled else shape[1])
        self._shown_s = -math.inf

    def push(self, chunk: Chunk) -> Iterator[Vectors]:
        return self._vectors(self.windower.push(chunk))

    def finish(self) -> Iterator[Vectors]:
        return self._vectors(self.windower.finish())

    def _vectors(self, batches: list[WindowBatch]) -> Iterator[Vectors]:
        for batch in batches:
            for index, window in enumerate(self._extractor.extract(batch)):
                vectors = [values.ravel() for values in window.values]
                rows = len(window.values[0])
                if short := self.lengths[0] - len(vectors[0]):
                    vectors = [np.pad(vector, (0, short)) for vector in vectors]
                yield Vectors(0, vectors, _window_tags(window, rows if short else None))
                if len(self.lengths) > 1:
                    yield Vectors(1, self._new_frames(window, batch.windows(index, index + 1)), {})

    def _new_frames(self, window: WindowFeatures, sound: WindowBatch) -> NDArray[np.float32]:
        """Of the main channel: those that no earlier window held."""
        frames = self._unpooled.features(sound.samples)[0] if self._unpooled else window.values[0]
        count = len(frames)
        if window.start_s < self._shown_s:
            count = round((window.end_s - self._shown_s) * self._frames_per_s)
        self._shown_s = window.end_s
        return frames.reshape(*frames.shape[:2], -1)[max(len(frames) - count, 0) :, :, 0]


def _window_tags(window: WindowFeatures, frames: int | None) -> dict[str, Any]:
    """For a window's first vector. `frames` is given where zeros fill the rest of a short one."""
    tags = {"rx_time": time_value(window.start_s), "end_s": pmt.from_double(window.end_s)}
    if len(window.channels) > 1:
        tags["channels"] = pmt.init_s32vector(len(window.channels), window.channels)
    if frames is not None:
        tags["frames"] = pmt.from_long(frames)
    if window.flat:
        tags["flat"] = pmt.PMT_T
    if window.origin != "live":
        tags["origin"] = pmt.intern(window.origin)
    return tags


def window_of(
    vectors: NDArray[np.float32], tags: Sequence[Any], start_s: float, end_s: float
) -> WindowFeatures:
    """The window that begins with the first vector. Its times are these unless it is tagged."""
    said = {pmt.symbol_to_string(tag.key): tag.value for tag in tags}
    if "end_s" in said:
        start_s, end_s = round(sum(pmt.to_python(said["rx_time"])), 6), pmt.to_double(said["end_s"])
    channels = tuple(pmt.s32vector_elements(said["channels"])) if "channels" in said else (0,)
    frames = pmt.to_long(said["frames"]) if "frames" in said else None
    origin: Any = pmt.symbol_to_string(said["origin"]) if "origin" in said else "live"
    values = list(vectors[: len(channels), :frames])
    return WindowFeatures(values, start_s, end_s, channels, "flat" in said, origin)
