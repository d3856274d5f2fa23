"""A recording's events against its true visits."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...records import Event

Span = tuple[float, float]
LONGEST_OVERHANG_S = 30.0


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

    So is one that stands through a long drone-free stretch. A short one after a visit is only the
    windows' length and the labels' coarseness, and is no time under a false alarm. A visit is found
    if an alarm was raised from it, or was already standing when it began.
    """
    scored = _union(window_spans_s)
    visits = [visit for visit in visits if _overlap_s(visit, scored)]
    delays_s = []
    for start_s, end_s in visits:
        alarms_s = [e.alarm_s for e in events if _overlap_s(_span(e), [(start_s, end_s)])]
        if alarms_s:
            first_scored_s = next(max(start, start_s) for start, end in scored if end > start_s)
            delays_s.append(max(0.0, min(alarms_s) - first_scored_s))
    false_s = []
    for event in events:
        stretches_s = [_overlap_s(span, scored) for span in _between(_span(event), visits)]
        is_false = not _overlap_s((event.start_s, event.alarm_s), visits)
        raised_s = [stretches_s.pop(0)] if is_false else []
        if counted_s := raised_s + [own_s for own_s in stretches_s if own_s > LONGEST_OVERHANG_S]:
            false_s.append(sum(counted_s))
    return EventCounts(
        drone_free_s=sum(b - a for run in scored for a, b in _between(run, visits)),
        false_alarms=len(false_s),
        false_alarm_s=sum(false_s),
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


def _between(span: Span, visits: Sequence[Span]) -> list[Span]:
    """The drone-free parts of a span."""
    inside = [time_s for visit in visits if _overlap_s(span, [visit]) for time_s in visit]
    edges_s = [span[0], *inside, span[1]]
    return [(a, b) for a, b in zip(edges_s[::2], edges_s[1::2], strict=True) if a < b]
