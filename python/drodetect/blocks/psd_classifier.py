"""The Drodetect paper's RF classifier, as a block."""

from pathlib import Path
from typing import Any

import numpy as np
import pmt
from numpy.typing import NDArray

from ..decision.rf_psd import PsdScorer
from ..errors import InputError
from ..records import Origin, replace
from ..rf.psd import Psd
from .base import GuardedBlock
from .tags import chunks_of

_END_TIME = pmt.intern("end_s")


class psd_classifier(GuardedBlock):
    """Vectors from `averaged_psd` in, one window for each out of `scores`.

    `model` is a linear or RBF `psd-svm`. Give the `sample_rate` and `center_hz` of the input to
    have a model that does not fit them refused. Vectors tagged with another tuning get no window.
    """

    def __init__(self, model: str | Path, sample_rate: float = 0.0, center_hz: float = 0.0) -> None:
        if not model:
            raise InputError(
                "psd_classifier: needs a model of your own site, "
                "from `drodetect train --recipe psd-svm`"
            )
        self._scorer = PsdScorer(model)
        self._scorer.check_input(sample_rate or self._scorer.sample_rate_hz, center_hz)
        self._center_hz = center_hz
        self._next_start_s = 0.0
        self._origin: Origin = "live"
        vector = np.dtype((np.float32, (self._scorer.settings.bins,)))
        super().__init__("psd_classifier", inputs=[vector], port="scores", sensor="rf")

    def step(self, inputs: list[NDArray[Any]], outputs: list[NDArray[Any]]) -> int:
        position = self.nitems_read(0)
        tags = self.get_tags_in_range(0, position, position + 1)
        chunk = next(iter(chunks_of(inputs[0][:1], tags, position)))
        self._center_hz = chunk.center_hz or self._center_hz
        self._origin = chunk.origin or self._origin
        start_s = self._next_start_s if chunk.time_s is None else chunk.time_s
        ends_s = [pmt.to_double(tag.value) for tag in tags if pmt.eq(tag.key, _END_TIME)]
        self._next_start_s = ends_s[0] if ends_s else start_s + self._scorer.settings.window_s
        psd = Psd(start_s, self._next_start_s, self._center_hz, inputs[0][0])
        if window := self._scorer.score(psd):
            self.publish([replace(window, origin=self._origin)])
        self.consume(0, 1)
        return 0
