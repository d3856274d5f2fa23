"""Scores a stream of sound, window by window."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import groupby, zip_longest
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..audio.arrays import MicrophoneArray
from ..audio.bearing import Azimuth, BearingFinder
from ..audio.channels import ChannelWindower, channel_order
from ..audio.front_end import FeatureExtractor, FrontEnd, WindowFeatures, build_front_end
from ..audio.windows import WindowBatch
from ..chunk import Chunk
from ..errors import InputError
from ..records import Health, Window
from .model import Model
from .quietened import SiteModelFollower


def front_end_of(model: Model) -> FrontEnd:
    """The front end that an audio model was trained behind."""
    try:
        return build_front_end(model.info.front_end)
    except (InputError, TypeError, ValueError) as error:
        raise InputError(f"{model.path}: the model's front end is unusable ({error})") from error


@lru_cache(maxsize=4)
def feature_shape(model: Model) -> tuple[int, ...]:
    """Of a whole window's features."""
    front_end = front_end_of(model)
    silence = np.zeros(round(front_end.window_s * front_end.sample_rate_hz), np.float32)
    return front_end.features(silence).shape[1:]


class AudioClassifier:
    """From windows' features to their records. Of several channels, the highest score counts."""

    def __init__(self, model: Model, false_alarms_a_day: float = 0) -> None:
        self._model, self._threshold = model, model.threshold_for(false_alarms_a_day)
        margin = model.info.possible_margin
        self._possible_threshold = None if margin is None else self._threshold + margin
        self._follower: SiteModelFollower | None = None
        self._heard = False
        self._end_s: float | None = None

    def follow(self, site_model: Path) -> Path:
        """Score by that file of quietened sounds whenever it exists. Returns our own model's."""
        self._follower = SiteModelFollower(self._model, site_model)
        return self._model.path

    def outputs(self, windows: Sequence[WindowFeatures]) -> dict[str, NDArray[Any]]:
        """The model's outputs, and the `channel` that they are of. The windows have one length."""
        outputs = self._model.outputs(np.array([row for w in windows for row in w.values]))
        outputs["channel"] = np.array([channel for w in windows for channel in w.channels])
        scores, rows, first = self._model.calibrate(outputs["score"]).tolist(), [], 0
        for window in windows:
            rows.append(max(range(first, first + len(window.values)), key=scores.__getitem__))
            first += len(window.values)
        return {name: values[rows] for name, values in outputs.items()}

    def classify(
        self, windows: Sequence[WindowFeatures], azimuths: Sequence[Azimuth | None] = ()
    ) -> list[Window]:
        self._model = self._follower.current() if self._follower else self._model
        model, records, directions = self._model, [], iter(azimuths)
        for _, alike in groupby(windows, lambda window: window.values[0].shape):
            outputs = self.outputs(batch := list(alike))
            scores = model.calibrate(outputs["score"]).tolist()
            rows = zip_longest(batch, scores, outputs["channel"].tolist(), self._airframes(outputs))
            for window, score, channel, airframe in rows:
                self._heard, self._end_s = self._heard or not window.flat, window.end_s
                azimuth = next(directions, None)
                record = Window(
                    "audio",
                    window.start_s,
                    window.end_s,
                    score,
                    self._threshold,
                    model.identity,
                    possible_threshold=self._possible_threshold,
                    airframe=airframe,
                    channel=channel if len(window.channels) > 1 else None,
                    origin=window.origin,
                    **(azimuth._asdict() if azimuth else {}),
                )
                records.append(record)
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
        array: MicrophoneArray | None = None,
        false_alarms_a_day: float = 0,
    ) -> None:
        front_end = front_end_of(model)
        self._windower = ChannelWindower(
            front_end, sample_rate_hz, channel_order(channels, channel, array)
        )
        self._extractor = FeatureExtractor(front_end)
        self.classifier = AudioClassifier(model, false_alarms_a_day)
        self._finder = None
        if array:
            self._finder = BearingFinder(array, front_end, sample_rate_hz, channels)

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

    def _score(self, batches: list[WindowBatch], azimuths: list[Azimuth | None]) -> list[Window]:
        windows = [window for batch in batches for window in self._extractor.extract(batch)]
        return self.classifier.classify(windows, azimuths)
