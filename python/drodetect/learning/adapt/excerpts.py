"""What a model makes of a site's recordings, and of simulated sounds added to them."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...audio.front_end import FeatureExtractor, WindowFeatures
from ...audio.windows import WindowBatch
from ...decision.audio_scorer import AudioClassifier, front_end_of
from ...decision.events import EventRule, find_events
from ...decision.model import Model
from ...records import Window
from ...simulation.acoustics import Sound, amplitude
from ...simulation.confusers import CONFUSERS, confuser
from ...simulation.rotors import Airframe, Multirotor
from ..data.sensor_data import audio_of, sound_windows
from ..progress import track

SIMULATED_SNR_DB = (-10, 10)
_SNR_BAND_HZ = (150, 5000)
_SIMULATED_PER_S = 2.5
_MOST_SIMULATED = 1500
_PAUSE_S = 100.0  # Between recordings on the joint clock, so that no event spans two.


@dataclass(frozen=True)
class Excerpt:
    path: Path
    start_s: float = 0.0
    end_s: float = math.inf


@dataclass(frozen=True)
class ScoredWindows:
    """One row a window, in the order of a clock that runs through all the recordings."""

    spans_s: NDArray[np.float64]
    scores: NDArray[np.float64]
    embeddings: NDArray[np.float32]
    """No columns if the model offers none."""
    possible_margin: float | None = None
    """As in the model's file."""

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, rows: NDArray[np.bool_]) -> "ScoredWindows":
        columns = self.spans_s[rows], self.scores[rows], self.embeddings[rows]
        return ScoredWindows(*columns, self.possible_margin)

    @property
    def hours(self) -> float:
        starts_s, ends_s = self.spans_s.T
        return float(np.minimum(ends_s - starts_s, np.diff(ends_s, prepend=-np.inf)).sum() / 3600)

    def moment_s(self, share: float) -> float:
        """When this share of the windows has begun."""
        index = int(share * len(self))
        return float(self.spans_s[index, 0]) if index < len(self) else math.inf

    def between(self, start_s: float, end_s: float) -> "ScoredWindows":
        return self[(self.spans_s[:, 0] >= start_s) & (self.spans_s[:, 0] < end_s)]

    def apart_from(self, start_s: float, end_s: float) -> "ScoredWindows":
        """The windows that share no sound with `between` the same times."""
        longest_s = np.diff(self.spans_s).max(initial=0)
        return self[(self.spans_s[:, 1] <= start_s) | (self.spans_s[:, 0] >= end_s + longest_s)]

    def alarms(self, scores: NDArray[np.float64], threshold: float) -> int:
        """How many events these scores would raise."""
        near = scores >= threshold + min(EventRule().sustain_margin, self.possible_margin or 0)
        near[1:] |= near[:-1].copy()  # The first low window still ends a run.
        near[:1] = True
        rows = zip(self.spans_s[near].tolist(), scores[near].tolist(), strict=True)
        lower = None if self.possible_margin is None else threshold + self.possible_margin
        windows = (
            Window("audio", start_s, end_s, score, threshold, "", possible_threshold=lower)
            for (start_s, end_s), score in rows
        )
        return len(find_events(windows))


class ExcerptScorer:
    """Runs a model over excerpts."""

    def __init__(self, model: Model, seed: int) -> None:
        self._model = model
        self._front_end, self._classifier = front_end_of(model), AudioClassifier(model)
        self._rate_hz, self._rng = self._front_end.sample_rate_hz, np.random.default_rng(seed)

    def score(self, excerpts: Sequence[Excerpt]) -> ScoredWindows:
        return join([scored for _, scored in self._batches(excerpts)])

    def score_with_visitors(
        self, excerpts: Sequence[Excerpt]
    ) -> tuple[ScoredWindows, ScoredWindows, ScoredWindows]:
        """The sound as it is, and some of its windows with a multirotor or a confuser added."""
        total_s = sum(audio_of(excerpt.path).duration_s for excerpt in excerpts)
        per_window = self._front_end.hop_s * min(_SIMULATED_PER_S, _MOST_SIMULATED / total_s)
        plain, drones, confusers = [], list[ScoredWindows](), list[ScoredWindows]()
        for batch, scored in self._batches(excerpts):
            plain.append(scored)
            for index in self._rng.choice(len(batch), self._rng.poisson(per_window * len(batch))):
                site, span_s = batch.windows(index, index + 1).samples, scored.spans_s[index]
                drones.append(self.score_sounds([self.with_drone(site)], span_s))
                confusers.append(self.score_sounds([self._with_confuser(site)], span_s))
        return join(plain), join(drones), join(confusers)

    def sounds(self, excerpts: Sequence[Excerpt]) -> list[Sound]:
        """Each window's samples."""
        batches = (batch for batch, _ in self._batches(excerpts))
        return [batch.windows(i, i + 1).samples for batch in batches for i in range(len(batch))]

    def score_sounds(
        self, sounds: Iterable[Sound], span_s: tuple[float, float] = (0, 0)
    ) -> ScoredWindows:
        """Each is one window."""
        values = (list(self._front_end.features(sound)) for sound in sounds)
        return join([self._score([WindowFeatures(own, *span_s)]) for own in values])

    def with_drone(self, site: Sound) -> Sound:
        rng = self._rng
        drone = Multirotor(Airframe.random(rng), self._rate_hz, int(rng.integers(2**32)))
        return self.mix(site, drone.read(len(site)))

    def mix(self, site: Sound, visitor: Sound, snr_db: tuple[int, int] = SIMULATED_SNR_DB) -> Sound:
        """As long as the shorter, at a random ratio within `snr_db`."""
        site, visitor = site[: len(visitor)], visitor[: len(site)]
        band = slice(*(hz * len(site) // self._rate_hz for hz in _SNR_BAND_HZ))
        site_level, level = np.linalg.norm(np.fft.rfft([site, visitor])[:, band], axis=1)
        gain = amplitude(self._rng.uniform(*snr_db)) * site_level / (level + 1e-9)
        return site + visitor * np.float32(gain)

    def _with_confuser(self, site: Sound) -> Sound:
        rng, seconds = self._rng, math.ceil(self._front_end.window_s)
        return self.mix(site, confuser(rng.choice(CONFUSERS), rng, seconds, self._rate_hz))

    def _batches(self, excerpts: Sequence[Excerpt]) -> Iterator[tuple[WindowBatch, ScoredWindows]]:
        clock_s = 0.0
        for excerpt in track(excerpts, "Listening"):
            origin_s, extractor = clock_s, FeatureExtractor(self._front_end)
            span_s = excerpt.start_s, excerpt.end_s
            for batch in sound_windows(excerpt.path, self._front_end, span_s=span_s):
                windows = extractor.extract(replace(batch, spans_s=batch.spans_s + origin_s))
                # Digital silence is a dead microphone, and no evidence of a quiet site.
                if not all(window.flat for window in windows):
                    yield batch, self._score(windows)
                    clock_s = windows[-1].end_s + _PAUSE_S

    def _score(self, windows: Sequence[WindowFeatures]) -> ScoredWindows:
        outputs = self._classifier.outputs(windows)
        return ScoredWindows(
            np.array([(window.start_s, window.end_s) for window in windows]),
            self._model.calibrate(outputs["score"]),
            outputs.get("embedding", np.empty((len(windows), 0), np.float32)),
            self._model.info.possible_margin,
        )


def join(parts: Sequence[ScoredWindows]) -> ScoredWindows:
    if not (parts := [part for part in parts if len(part)]):
        return ScoredWindows(np.empty((0, 2)), np.empty(0), np.empty((0, 0), np.float32))
    columns = zip(*((part.spans_s, part.scores, part.embeddings) for part in parts), strict=True)
    spans_s, scores, embeddings = map(np.concatenate, columns)
    return ScoredWindows(spans_s, scores, embeddings, parts[0].possible_margin)
