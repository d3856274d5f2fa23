"""Scores a stream of sound, window by window."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, zip_longest

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..audio.bearing import Azimuth, BearingFinder
from ..audio.channels import ChannelWindower, channel_order
from ..audio.front_end import FeatureExtractor, FrontEnd, WindowFeatures, build_front_end
from ..audio.windows import WindowBatch
from ..chunk import Chunk
from ..errors import InputError
from ..records import Health, Window
from .model import Model


def front_end_of(model: Model) -> FrontEnd:
    """The front end that an audio model was trained behind."""
    try:
        return build_front_end(model.info.front_end)
    except (InputError, TypeError, ValueError) as error:
        raise InputError(f"{model.path}: the model's front end is unusable ({error})") from error


class AudioClassifier:
    """From windows' features to their records. Of several channels, the highest score counts."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._heard = False
        self._end_s: float | None = None

    def outputs(self, windows: Sequence[WindowFeatures]) -> dict[str, NDArray[np.float32]]:
        """The model's outputs, a row for each window. The windows must have one length."""
        outputs = self._model.outputs(np.array([row for w in windows for row in w.values]))
        scores, rows, first = self._model.calibrate(outputs["score"]).tolist(), [], 0
        for window in windows:
            rows.append(max(range(first, first + len(window.values)), key=scores.__getitem__))
            first += len(window.values)
        return {name: values[rows] for name, values in outputs.items()}

    def classify(
        self, windows: Sequence[WindowFeatures], azimuths: Sequence[Azimuth] = ()
    ) -> list[Window]:
        model, threshold = self._model, self._model.info.threshold
        scores: list[float] = []
        airframes: list[str] = []
        for _, alike in groupby(windows, lambda window: window.values[0].shape):
            outputs = self.outputs(list(alike))
            scores += model.calibrate(outputs["score"]).tolist()
            airframes += self._airframes(outputs)
        records = []
        for window, score, airframe, azimuth in zip_longest(windows, scores, airframes, azimuths):
            self._heard, self._end_s = self._heard or not window.flat, window.end_s
            found = {"airframe": airframe, **(azimuth._asdict() if azimuth else {})}
            span_s = window.start_s, window.end_s
            records.append(Window("audio", *span_s, score, threshold, model.identity, **found))
        return records

    def health(self) -> list[Health]:
        """Says so if all the sound so far was flat, since that looks like a quiet sky."""
        if self._end_s is None or self._heard:
            return []
        return [Health("audio", "down", "the sound is digital silence", self._end_s)]

    def _airframes(self, outputs: dict[str, NDArray[np.float32]]) -> list[str]:
        classes = self._model.info.classes
        if "class_scores" not in outputs or len(classes) <= 2:
            return []
        scores = np.where(np.array(classes) == "other", -np.inf, outputs["class_scores"])
        return [classes[column] for column in scores.argmax(axis=1)]


class AudioScorer:
    """The audio chain's stages without a flowgraph."""

    def __init__(
        self,
        model: Model,
        sample_rate_hz: float,
        channels: int = 1,
        *,
        channel: int | None = None,
        array_m: ArrayLike | None = None,
    ) -> None:
        front_end = front_end_of(model)
        self._windower = ChannelWindower(
            front_end, sample_rate_hz, channel_order(channels, channel)
        )
        self._extractor = FeatureExtractor(front_end)
        self.classifier = AudioClassifier(model)
        self._finder = None
        if array_m is not None:
            self._finder = BearingFinder(array_m, front_end, sample_rate_hz, channels)

    def score(self, chunks: Iterable[Chunk]) -> Iterator[Window]:
        """Every window of a whole recording."""
        for chunk in chunks:
            yield from self.push(chunk)
        yield from self.finish()

    def push(self, chunk: Chunk) -> list[Window]:
        """The windows that this chunk completes."""
        azimuths = self._finder.push(chunk) if self._finder else []
        return self._score(self._windower.push(chunk), azimuths)

    def finish(self) -> list[Window]:
        return self._score(self._windower.finish(), self._finder.finish() if self._finder else [])

    def _score(self, batches: list[WindowBatch], azimuths: list[Azimuth]) -> list[Window]:
        windows = [window for batch in batches for window in self._extractor.extract(batch)]
        return self.classifier.classify(windows, azimuths)
