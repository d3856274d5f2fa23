"""One recording's windows and events, by the scorers and the event rule that `detect` uses."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...decision.audio_scorer import AudioScorer
from ...decision.events import find_events
from ...decision.model import Model
from ...decision.records import Event, Window
from ...recordings.manifest import Item
from ..examples import drone_present
from ..sensor_data import audio_of
from ..spectra import spectra


@dataclass(frozen=True)
class Scored:
    """The arrays have one row a window."""

    item: Item
    spans_s: NDArray[np.float64]
    """[windows, 2]: start and end."""
    margins: NDArray[np.float64]
    """Log-odds above the threshold."""
    is_drone: NDArray[np.bool_]
    airframes: list[str]
    events: list[Event]


def score(item: Item, model: Model) -> Scored:
    windows = list(_audio(item, model) if model.info.sensor == "audio" else _rf(item, model))
    spans_s = np.array([(window.start_s, window.end_s) for window in windows]).reshape(-1, 2)
    return Scored(
        item,
        spans_s,
        np.array([window.margin for window in windows]),
        drone_present(item, spans_s.mean(axis=1)),
        [window.details.get("airframe", "") for window in windows],
        find_events(windows),
    )


def _audio(item: Item, model: Model) -> Iterator[Window]:
    audio = audio_of(item.path)
    scorer = AudioScorer(model, audio.sample_rate_hz, audio.channels)
    for chunk in audio.chunks():
        yield from scorer.push(chunk)
    yield from scorer.finish()


def _rf(item: Item, model: Model) -> Iterator[Window]:
    for psd in spectra(item.path, model.info.front_end):
        value = float(model.scores(psd.density_db[np.newaxis])[0])
        yield Window("rf", psd.start_s, psd.end_s, value, model.info.threshold, model.identity)
