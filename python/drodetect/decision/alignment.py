"""Lines the sensors' windows up in time, and makes one fused window of each moment."""

import math
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from ..records import FUSED, Event, Window, replace
from .events import EventRule, EventTracker
from .fusion_rule import FusionRule

_SAME_TIME_S = 1e-6


@dataclass(frozen=True)
class Moment:
    """Each sensor's standing window at one time."""

    now_s: float
    windows: Mapping[str, Window]
    arrived_s: Mapping[str, float]
    """When each began to count: its end, unless it came after that time was decided."""

    @property
    def margins(self) -> dict[str, float]:
        return {sensor: window.margin for sensor, window in self.windows.items()}


class Aligner:
    """Puts windows in time order, however the sensors' windows interleave."""

    def __init__(self, hold_s: float) -> None:
        self._hold_s = hold_s
        self._queues: dict[str, deque[Window]] = {}
        self._moment = Moment(-math.inf, {}, {})
        self.awaited: set[str] = set()

    @property
    def sensor_count(self) -> int:
        return len(self._queues)

    def wait_for(self, sensor: str, is_awaited: bool = True) -> None:
        """Decide nothing ahead of this sensor, or go on without it until its next window."""
        self._queues.setdefault(sensor, deque())
        (self.awaited.add if is_awaited else self.awaited.discard)(sensor)

    def push(self, window: Window) -> None:
        self.wait_for(window.sensor)
        self._queues[window.sensor].append(window)

    def advance(self) -> Iterator[tuple[list[Window], Moment]]:
        """For each time that can now be decided: the windows that end then, and all that stand."""
        queues = [self._queues[sensor] for sensor in sorted(self._queues)]
        while any(queues) and all(self._queues[sensor] for sensor in self.awaited):
            end_s = min(queue[0].end_s for queue in queues if queue)
            due = [q.popleft() for q in queues if q and q[0].end_s <= end_s + _SAME_TIME_S]
            before = self._moment
            now_s = max(before.now_s, end_s)
            oldest_s = now_s - self._hold_s + _SAME_TIME_S
            windows = {s: w for s, w in before.windows.items() if w.end_s > oldest_s}
            arrived_s = {sensor: before.arrived_s[sensor] for sensor in windows}
            for window in due:
                windows[window.sensor], arrived_s[window.sensor] = window, now_s
            self._moment = Moment(now_s, windows, arrived_s)
            yield due, self._moment


def _fuse(moment: Moment, rule: FusionRule) -> tuple[Window, float]:
    """The fused window, and when the evidence for it was last renewed."""
    margins = moment.margins
    margin = rule.margin(**margins)
    alone = {sensor: rule.margin(**{sensor: own}) for sensor, own in margins.items()}
    windows = sorted(moment.windows.values(), key=lambda window: -alone[window.sensor])
    if witnesses := [window for window in windows if alone[window.sensor] >= 0]:
        evidence_s = max(moment.arrived_s[window.sensor] for window in witnesses)
    elif margin >= 0:
        witnesses = windows[:2]
        evidence_s = min(moment.arrived_s[window.sensor] for window in witnesses)
    else:
        witnesses, evidence_s = [w for w in windows[:1] if w.is_possible], moment.now_s
    details = {
        name: value
        for window in witnesses
        for name, value in window.optional_fields().items()
        if name not in ("spans", "possible_threshold")
    }
    details["origin"] = max(window.origin for window in windows)
    details["sensors"] = tuple(sorted(window.sensor for window in witnesses))
    model = "+".join(sorted(window.model for window in windows))
    start_s, threshold = windows[0].start_s, windows[0].threshold
    details["possible_threshold"] = windows[0].possible_threshold
    fused = Window(FUSED, start_s, moment.now_s, margin + threshold, threshold, model, **details)
    return fused, evidence_s


class FusedTracker(EventTracker):
    """Makes events of moments.

    A window that merely still stands is not new evidence. So for the event rule a detection ends
    when its witnesses do, and another sensor's ticks cannot confirm it.
    """

    def __init__(self, rule: FusionRule, event_rule: EventRule | None = None) -> None:
        super().__init__(event_rule)
        self._fusion_rule = rule
        self._witnessed_s = -math.inf

    def decide(self, moment: Moment) -> tuple[Window, list[Event]]:
        """The fused window, and the announcements that it causes."""
        fused, evidence_s = _fuse(moment, self._fusion_rule)
        if not fused.detected:
            return fused, self.push(fused)
        self._witnessed_s = max(self._witnessed_s, evidence_s)
        return fused, self.push(replace(fused, end_s=self._witnessed_s))
