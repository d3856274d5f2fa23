"""One recording's windows and events, beside its truth."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...decision.events import find_events
from ...recordings.manifest import Item
from ...records import Event
from .detectors import Detector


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


def score(item: Item, detector: Detector) -> Scored:
    windows = list(detector.windows(item.path))
    spans_s = np.array([(window.start_s, window.end_s) for window in windows]).reshape(-1, 2)
    return Scored(
        item,
        spans_s,
        np.array([window.margin for window in windows]),
        item.has_drone(spans_s.mean(axis=1)),
        [window.airframe or "" for window in windows],
        find_events(windows),
    )
