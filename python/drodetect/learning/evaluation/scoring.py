"""One recording's windows and events, beside its truth."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from ...decision.events import find_events
from ...decision.fusion import Fusion
from ...recordings.manifest import Item
from ...records import FUSED, ChainState, Event, Window
from ..progress import interruptible
from .detectors import Detector, FusedDetector
from .event_counts import EventCounts, count_events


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
    thresholds: NDArray[np.float64] | float = 0.0

    @classmethod
    def of(cls, item: Item, windows: Sequence[Window], events: list[Event]) -> "Scored":
        spans_s = _spans_s(windows)
        return cls(
            item,
            spans_s,
            np.array([window.margin for window in windows]),
            item.has_drone(spans_s.mean(axis=1)),
            [window.airframe or "" for window in windows],
            events,
            np.array([window.threshold for window in windows]),
        )

    @cached_property
    def event_counts(self) -> EventCounts:
        return count_events(self.events, self.item.visits(), self.spans_s)


def score_by_all(
    item: Item, detectors: Iterable[Detector], fused: Iterable[FusedDetector] = ()
) -> dict[Detector | FusedDetector, Scored]:
    """Each detector runs once, however many fusions it is part of."""
    windows = {detector: _labelled_windows(item, detector) for detector in detectors}
    scored: dict[Detector | FusedDetector, Scored] = {
        detector: Scored.of(item, own, find_events(own)) for detector, own in windows.items()
    }
    for detector in fused:
        fusion = Fusion(detector.rule)
        for part in detector.parts:
            fusion.push(ChainState(part.sensor, running=True))
        records = [r for part in detector.parts for w in windows[part] for r in fusion.push(w)]
        records += fusion.finish()
        scored[detector] = Scored.of(
            item,
            [r for r in records if isinstance(r, Window) and r.sensor == FUSED],
            [r for r in records if isinstance(r, Event) and r.end_s is not None],
        )
    return scored


def _labelled_windows(item: Item, detector: Detector) -> list[Window]:
    windows = list(interruptible(detector.windows(item.path)))
    return list(compress(windows, item.is_labelled(_spans_s(windows).mean(axis=1))))


def _spans_s(windows: Sequence[Window]) -> NDArray[np.float64]:
    return np.array([(window.start_s, window.end_s) for window in windows]).reshape(-1, 2)
