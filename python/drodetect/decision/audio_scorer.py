"""Scores a stream of sound, window by window."""

from collections import deque
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..audio.bearing import BearingFinder
from ..audio.front_end import FrontEnd, build_front_end
from ..audio.mono import MonoConverter
from ..chunk import Chunk, SampleClock
from ..errors import InputError
from ..records import Health, Window
from .model import Model

# Shorter holes are spliced over, so that a device that often drops samples is still heard.
LONGEST_SPLICE_S = 0.5


def front_end_of(model: Model) -> FrontEnd:
    """The front end that an audio model was trained behind."""
    try:
        return build_front_end(model.info.front_end)
    except (InputError, TypeError, ValueError) as error:
        raise InputError(f"{model.path}: the model's front end is unusable ({error})") from error


class AudioScorer:
    """Gives the same windows however the sound is cut into chunks."""

    def __init__(
        self,
        model: Model,
        sample_rate_hz: float,
        channels: int = 1,
        *,
        channel: int | None = None,
        array_m: ArrayLike | None = None,
    ) -> None:
        self._model = model
        self._front_end = front_end_of(model)
        self._input_rate_hz = sample_rate_hz
        self._rate_hz = self._front_end.sample_rate_hz
        self._window = round(self._front_end.window_s * self._rate_hz)
        self._hop = round(self._front_end.hop_s * self._rate_hz)
        first_s = getattr(self._front_end, "first_s", self._front_end.window_s)
        self._early_lengths = range(round(first_s * self._rate_hz), self._window, self._hop)
        self._channels, self._channel = channels, channel
        self._finder = None if array_m is None else BearingFinder(array_m, sample_rate_hz, channels)
        self._clock = SampleClock(sample_rate_hz)
        self._scored = self._heard = False
        self._begin_stretch()

    def push(self, chunk: Chunk) -> list[Window]:
        """The windows that this chunk completes."""
        due_s = self._clock.now_s
        start_s = self._clock.advance(chunk)
        windows = self.finish() if abs(start_s - due_s) > LONGEST_SPLICE_S else []
        if chunk.time_s is not None or not self._anchors:
            self._anchors.append((self._input_frames / self._input_rate_hz, start_s))
        self._input_frames += len(chunk.samples)
        if self._finder:
            self._finder.push(chunk.samples)
        return windows + self._score_whole_windows(self._mono.push(chunk.samples))

    def finish(self) -> list[Window]:
        """The last windows of an unbroken stretch; one short window if it held no whole one."""
        nothing = np.empty((0, self._channels), np.float32)
        windows = self._score_whole_windows(self._mono.push(nothing, last=True))
        shortest = round(self._front_end.shortest_s * self._rate_hz)
        if self._position == self._early_count == 0 and len(self._pending) >= shortest:
            windows = self._score(self._pending, len(self._pending))
        self._begin_stretch()
        return windows

    def health(self) -> list[Health]:
        """Says so if all the sound so far was flat, since that looks like a quiet sky."""
        if self._scored and not self._heard:
            return [Health("audio", "down", "the sound is digital silence", self._clock.now_s)]
        return []

    def _begin_stretch(self) -> None:
        self._mono = MonoConverter(
            self._input_rate_hz, self._rate_hz, self._channels, self._channel
        )
        self._pending = np.empty(0, np.float32)
        if self._finder:
            self._finder.restart()
        self._position = self._early_count = 0
        self._input_frames = 0
        self._anchors: deque[tuple[float, float]] = deque()

    def _score_whole_windows(self, mono: NDArray[np.float32]) -> list[Window]:
        self._pending = np.concatenate([self._pending, mono])
        windows = []
        for length in self._early_lengths[self._early_count :]:
            if length <= len(self._pending):
                windows += self._score(self._pending[:length], length)
                self._early_count += 1
        count = (len(self._pending) - self._window) // self._hop + 1
        if count <= 0:
            return windows
        windows += self._score(
            self._pending[: (count - 1) * self._hop + self._window], self._window
        )
        self._pending = self._pending[count * self._hop :]
        self._position += count * self._hop
        while len(self._anchors) > 1 and self._anchors[1][0] <= self._position / self._rate_hz:
            self._anchors.popleft()
        return windows

    def _score(self, samples: NDArray[np.float32], length: int) -> list[Window]:
        self._scored = True
        self._heard = self._heard or bool(np.ptp(samples))
        outputs = self._model.outputs(self._front_end.features(samples))
        windows = []
        for index, score in enumerate(self._model.calibrate(outputs["score"]).tolist()):
            first = self._position + index * self._hop
            start_s = self._time_of(first)
            end_s = self._time_of(first + length - 1) + 1 / self._rate_hz
            details: dict[str, Any] = {}
            if "class_scores" in outputs and len(self._model.info.classes) > 2:
                details["airframe"] = self._airframe(outputs["class_scores"][index])
            if self._finder:
                found = self._finder.bearing(
                    first / self._rate_hz, (first + length) / self._rate_hz
                )
                details |= {
                    "azimuth_deg": found.azimuth_deg,
                    "azimuth_confidence": found.confidence,
                }
            threshold, identity = self._model.info.threshold, self._model.identity
            span_s = round(start_s, 6), round(end_s, 6)
            windows.append(Window("audio", *span_s, score, threshold, identity, **details))
        return windows

    def _time_of(self, sample: int) -> float:
        played_s = sample / self._rate_hz
        anchor_played_s, anchor_s = next(a for a in reversed(self._anchors) if a[0] <= played_s)
        return anchor_s + played_s - anchor_played_s

    def _airframe(self, class_scores: NDArray[np.float32]) -> str:
        named = zip(class_scores.tolist(), self._model.info.classes, strict=True)
        return max((score, name) for score, name in named if name != "other")[1]
