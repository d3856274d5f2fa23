"""The audio chain."""

from pathlib import Path

from gnuradio import gr
from numpy.typing import ArrayLike

from ..assets import DEFAULT_AUDIO_MODEL
from ..decision.audio_scorer import AudioScorer
from ..decision.model import load_model
from ..recordings.geometry import read_array
from .audio_classifier import AudioClassifier
from .chain import Chain
from .tags import audio_item


class audio_chain(Chain):
    """Frames of sound in, windows out of `scores`: channel choice, resampling, front end, model.

    `model` is a model file; empty for the shipped one. `channel` counts from 0; -1 picks a live
    microphone. `array_m` adds a bearing: "respeaker", a CSV file, or a row of x, y a microphone.
    """

    def __init__(
        self,
        sample_rate: float,
        channels: int = 1,
        model: str | Path = "",
        channel: int = -1,
        array_m: str | ArrayLike | None = None,
    ) -> None:
        if isinstance(array_m, str):
            array_m = read_array(array_m) if array_m else None
        scorer = AudioScorer(
            load_model(model or DEFAULT_AUDIO_MODEL, sensor="audio"),
            sample_rate,
            channels,
            channel=None if channel < 0 else channel,
            array_m=array_m,
        )
        frames = gr.io_signature(1, 1, audio_item(channels).itemsize)
        super().__init__("audio_chain", frames)
        self._classifier = AudioClassifier(scorer, channels)
        self.connect(self, self._classifier)
        self.expose(self._classifier, "scores")
