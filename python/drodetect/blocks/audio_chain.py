"""The audio chain."""

from pathlib import Path

from gnuradio import gr

from ..decision.audio_scorer import front_end_of
from ..decision.model import load_model
from ..recordings.geometry import ArrayChoice, array_of
from .bearing import bearing
from .chain import Chain
from .classifier import classifier
from .front_ends import block_for
from .tags import audio_item
from .window_stream import WindowStream


class audio_chain(Chain):
    """Sound in, windows out of `scores`: the model's front end, `bearing` and `classifier`.

    `model` is "default", "mfcc-svm", "gru-anet" or a model file. `channel` counts from 0; with -1,
    every microphone is listened to. `array_m` adds a bearing: "respeaker", "xvf3800", a CSV file, a
    row of x, y for each microphone, or "auto" for whichever array the source names in its tags.
    `false_alarms_a_day` is as for `classifier`.
    """

    def __init__(
        self,
        sample_rate: float,
        channels: int = 1,
        model: str | Path = "",
        channel: int = -1,
        array_m: ArrayChoice = None,
        false_alarms_a_day: float = 0,
    ) -> None:
        model, array = model or "default", array_of(array_m)
        front_end = block_for(front_end_of(load_model(model, sensor="audio")))
        self._stages: list[WindowStream] = [front_end(sample_rate, model, channels, channel, array)]
        self._stages += [bearing(sample_rate, model, channels, array)] if array else []
        self._classifier = classifier(model, bool(array), false_alarms_a_day)
        self.follow = self._classifier.follow
        super().__init__("audio_chain", gr.io_signature(1, 1, audio_item(channels).itemsize))
        for port, stage in enumerate(self._stages):
            self.connect(self, stage, (self._classifier, port))
        self.expose(self._classifier, "scores")
