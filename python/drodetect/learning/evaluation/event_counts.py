"""A recording's events against its true visits."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...records import Event

Span = tuple[float, float]


@dataclass(frozen=True)
class EventCounts:
    drone_free_s: float
    """Only time that was scored counts."""
    false_alarms: int
    false_alarm_s: float
    visits: int
    delays_s: list[float]
    """One for each visit that raised an alarm."""


def count_events(
    events: Sequence[Event], visits: Sequence[Span], window_spans_s: NDArray[np.float64]
) -> EventCounts:
    """An alarm is false if none of the time that raised it had a drone.

    A visit is found if an alarm was raised from it, or was already standing when it began.
    """
    scored = _union(window_spans_s)
    visits = [visit for visit in visits if _overlap_s(visit, scored)]
    delays_s = []
    for start_s, end_s in visits:
        alarms_s = [e.alarm_s for e in events if _overlap_s(_span(e), [(start_s, end_s)])]
        if alarms_s:
            first_scored_s = next(max(start, start_s) for start, end in scored if end > start_s)
            delays_s.append(max(0.0, min(alarms_s) - first_scored_s))
    return EventCounts(
        drone_free_s=_drone_free_s(scored, visits),
        false_alarms=sum(not _overlap_s((e.start_s, e.alarm_s), visits) for e in events),
        false_alarm_s=_drone_free_s(map(_span, events), visits),
        visits=len(visits),
        delays_s=delays_s,
    )


def _span(event: Event) -> Span:
    return event.start_s, event.end_s or event.alarm_s


def _union(spans_s: NDArray[np.float64]) -> list[Span]:
    """Of windows in the order of their ends."""
    runs = np.split(spans_s, 1 + np.flatnonzero(spans_s[1:, 0] > spans_s[:-1, 1] + 1e-3))
    return [(float(run[:, 0].min()), float(run[-1, 1])) for run in runs if len(run)]


def _overlap_s(span: Span, others: Iterable[Span]) -> float:
    return sum(max(0.0, min(span[1], end_s) - max(span[0], start_s)) for start_s, end_s in others)


def _drone_free_s(spans: Iterable[Span], visits: Sequence[Span]) -> float:
    return sum(span[1] - span[0] - _overlap_s(span, visits) for span in spans)
