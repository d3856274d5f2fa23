"""An acoustic model as a block."""

import math
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import pmt
from numpy.typing import NDArray

from ..audio.bearing import Azimuth
from ..audio.front_end import WindowFeatures
from ..decision.audio_scorer import AudioClassifier, feature_shape, front_end_of
from ..decision.model import load_model
from ..errors import InputError
from .base import GuardedBlock
from .front_ends import window_of
from .window_stream import FRONT_END, front_end_tag


class classifier(GuardedBlock):
    """Vectors from `mfcc` or `rotor_lines` in, a window for each out of `scores`.

    `model` is "default", "mfcc-svm", "gru-anet" or a model file. With `bearing`, a second input
    takes that block's output. Vectors without tags are taken to follow each other from time 0.
    `false_alarms_a_day` moves the threshold, for a model that has measured rates; 0 leaves it.
    """

    def __init__(
        self, model: str | Path = "default", bearing: bool = False, false_alarms_a_day: float = 0
    ) -> None:
        loaded = load_model(model or "default", sensor="audio")
        self._model, self._front_end = model, front_end_of(loaded)
        self._classifier = AudioClassifier(loaded, false_alarms_a_day)
        self.follow = self._classifier.follow
        self._shape = feature_shape(loaded)
        lengths = [math.prod(self._shape), len(Azimuth._fields)][: 1 + bearing]
        inputs = [np.dtype((np.float32, (length,))) for length in lengths]
        super().__init__("classifier", inputs, port="scores", sensor="audio")
        self._next_start_s, self._needed = 0.0, 1

    def forecast(self, noutput_items: int, ninputs: int) -> list[int]:
        return [self._needed, 1][:ninputs]

    def step(self, inputs: list[NDArray[Any]], outputs: list[NDArray[Any]]) -> int:
        vectors, first = inputs[0].reshape(-1, *self._shape), self.nitems_read(0)
        if first == 0:
            self._check_front_ends(len(inputs))
        tags = defaultdict(list)
        for tag in self.get_tags_in_range(0, first, first + len(vectors)):
            tags[tag.offset - first].append(tag)
        windows: list[WindowFeatures] = []
        used, self._needed = 0, 1
        while used < len(vectors) and len(windows) < len(inputs[-1]):
            span_s = self._next_start_s, self._next_start_s + self._front_end.window_s
            window = window_of(vectors[used:], tags[used], *span_s)
            if len(window.values) < len(window.channels):
                self._needed = len(window.channels)
                break
            windows.append(window)
            used += len(window.values)
            self._next_start_s = window.start_s + self._front_end.hop_s
        azimuths = []
        if len(inputs) > 1:
            azimuths = [_azimuth(*row) for row in inputs[1][: len(windows)].tolist()]
        self.publish(self._classifier.classify(windows, azimuths))
        for port, count in enumerate([used, len(windows)][: len(inputs)]):
            self.consume(port, count)
        return 0

    def finish(self) -> None:
        self.publish(self._classifier.health())

    def _check_front_ends(self, ports: int) -> None:
        for port in range(ports):
            for tag in self.get_tags_in_range(port, 0, 1, FRONT_END):
                if not pmt.eq(tag.value, front_end_tag(self._front_end)):
                    raise InputError(
                        f"{self._model}: the classifier's {('features', 'bearings')[port]} are "
                        "made for another model; give each block the same one"
                    )


def _azimuth(azimuth_deg: float, confidence: float) -> Azimuth | None:
    return None if math.isnan(azimuth_deg) else Azimuth(azimuth_deg, round(confidence, 3))
