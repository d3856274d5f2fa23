"""What a model makes of a site's recordings, and of simulated sounds added to them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...decision.audio_scorer import front_end_of
from ...decision.events import EventRule, find_events
from ...decision.model import Model
from ...records import Window
from ...simulation.acoustics import Sound, amplitude
from ...simulation.confusers import CONFUSERS, confuser
from ...simulation.rotors import Airframe, Multirotor
from ..data.sensor_data import audio_of, sound_stretches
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
class Heard:
    """One row a window, in the order of a clock that runs through all the recordings."""

    spans_s: NDArray[np.float64]
    scores: NDArray[np.float64]
    embeddings: NDArray[np.float32]
    """No columns if the model offers none."""

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, rows: NDArray[np.bool_]) -> "Heard":
        return Heard(self.spans_s[rows], self.scores[rows], self.embeddings[rows])

    @property
    def hours(self) -> float:
        starts_s, ends_s = self.spans_s.T
        return float(np.minimum(ends_s - starts_s, np.diff(ends_s, prepend=-np.inf)).sum() / 3600)

    def moment_s(self, share: float) -> float:
        """When this share of the windows has begun."""
        index = int(share * len(self))
        return float(self.spans_s[index, 0]) if index < len(self) else math.inf

    def between(self, start_s: float, end_s: float) -> "Heard":
        return self[(self.spans_s[:, 0] >= start_s) & (self.spans_s[:, 0] < end_s)]

    def apart_from(self, start_s: float, end_s: float) -> "Heard":
        """The windows that share no sound with `between` the same times."""
        longest_s = np.diff(self.spans_s).max(initial=0)
        return self[(self.spans_s[:, 1] <= start_s) | (self.spans_s[:, 0] >= end_s + longest_s)]

    def alarms(self, scores: NDArray[np.float64], threshold: float) -> int:
        """How many events these scores would raise."""
        near = scores >= threshold + EventRule().sustain_margin
        near[1:] |= near[:-1].copy()  # The first low window still ends a run.
        near[:1] = True
        rows = zip(self.spans_s[near].tolist(), scores[near].tolist(), strict=True)
        return len(find_events(Window("audio", a, b, s, threshold, "") for (a, b), s in rows))


class Listener:
    """Runs a model over excerpts."""

    def __init__(self, model: Model, seed: int) -> None:
        self._model = model
        self._front_end = front_end_of(model)
        self._rng = np.random.default_rng(seed)

    def hear(self, excerpts: Sequence[Excerpt]) -> Heard:
        return _join([self._score(*stretch) for stretch in self._stretches(excerpts)])

    def hear_with_visitors(self, excerpts: Sequence[Excerpt]) -> tuple[Heard, Heard, Heard]:
        """The sound as it is, and some of its windows with a multirotor or a confuser added."""
        rng, front_end = self._rng, self._front_end
        total_s = sum(audio_of(excerpt.path).duration_s for excerpt in excerpts)
        per_window = front_end.hop_s * min(_SIMULATED_PER_S, _MOST_SIMULATED / total_s)
        rate_hz, plain, drones, confusers = front_end.sample_rate_hz, [], [], []
        seconds = math.ceil(front_end.window_s)
        for start_s, samples in self._stretches(excerpts):
            plain.append(heard := self._score(start_s, samples))
            for span_s in rng.choice(heard.spans_s, rng.poisson(per_window * len(heard))):
                window = samples[slice(*np.rint((span_s - start_s) * rate_hz).astype(int))]
                drone = Multirotor(Airframe.random(rng), rate_hz, int(rng.integers(2**32)))
                other = confuser(rng.choice(CONFUSERS), rng, seconds, rate_hz)
                drones.append(self._score(span_s[0], self._mix(window, drone.read(len(window)))))
                confusers.append(self._score(span_s[0], self._mix(window, other[: len(window)])))
        return _join(plain), _join(drones), _join(confusers)

    def _stretches(self, excerpts: Sequence[Excerpt]) -> Iterator[tuple[float, Sound]]:
        front_end, clock_s = self._front_end, 0.0
        rate_hz = front_end.sample_rate_hz
        for excerpt in track(excerpts, "Listening"):
            origin_s = clock_s
            for start_s, samples in sound_stretches(excerpt.path, front_end):
                if start_s >= excerpt.end_s:
                    break
                least = min(len(samples), front_end.window_s * rate_hz)
                first = max(round((excerpt.start_s - start_s) * rate_hz), 0)
                samples = samples[
                    first : round(min((excerpt.end_s - start_s) * rate_hz, len(samples)))
                ]
                # Digital silence is a dead microphone, and no evidence of a quiet site.
                if len(samples) >= least and np.ptp(samples):
                    yield origin_s + start_s + first / rate_hz, samples
                    clock_s = origin_s + start_s + (first + len(samples)) / rate_hz + _PAUSE_S

    def _score(self, start_s: float, samples: Sound) -> Heard:
        front_end = self._front_end
        outputs = self._model.outputs(front_end.features(samples))
        scores = self._model.calibrate(outputs["score"])
        starts_s = start_s + front_end.hop_s * np.arange(len(scores))
        length_s = min(front_end.window_s, len(samples) / front_end.sample_rate_hz)
        embeddings = outputs.get("embedding", np.empty((len(scores), 0), np.float32))
        return Heard(np.column_stack([starts_s, starts_s + length_s]), scores, embeddings)

    def _mix(self, site: Sound, visitor: Sound) -> Sound:
        band = slice(*(hz * len(site) // self._front_end.sample_rate_hz for hz in _SNR_BAND_HZ))
        site_level, level = np.linalg.norm(np.fft.rfft([site, visitor])[:, band], axis=1)
        gain = amplitude(self._rng.uniform(*SIMULATED_SNR_DB)) * site_level / (level + 1e-9)
        return site + visitor * np.float32(gain)


def _join(parts: Sequence[Heard]) -> Heard:
    if not parts:
        return Heard(np.empty((0, 2)), np.empty(0), np.empty((0, 0), np.float32))
    columns = zip(*((part.spans_s, part.scores, part.embeddings) for part in parts), strict=True)
    return Heard(*map(np.concatenate, columns))
