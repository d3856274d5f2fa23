"""Aligns the sensors' windows in time, and decides on them together."""

import math
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from .. import live_clock
from ..records import (
    FUSED,
    MOST_DRONES,
    ChainState,
    Event,
    Health,
    Record,
    Sighting,
    Status,
    Window,
    replace,
)
from .drones import IDENTIFY_S, DroneRule, DroneTracker
from .events import EventRule, EventTracker
from .fusion_rule import FusionRule
from .status import StatusTracker

STATUS_EVERY_S = 1.0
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


class Fusion:
    """From the chains' records to those with fused windows, events and status among them.

    Windows and events come in the same order, however the sensors' windows interleave. With a
    `patience_s`, the run is live: call `tick` often, and time passes on `clock` too.
    """

    def __init__(
        self,
        rule: FusionRule | None = None,
        event_rule: EventRule | None = None,
        patience_s: float = 0.0,
        drone_rule: DroneRule | None = None,
        clock: Callable[[], float] = live_clock.now_s,
    ) -> None:
        rule = rule or FusionRule()
        self._patience_s, self._clock = patience_s, clock if patience_s else lambda: 0.0
        self._tracker = FusedTracker(rule, event_rule)
        self._aligner = Aligner(rule.hold_s)
        self._states = StatusTracker(self._clock())
        self._drones = DroneTracker(drone_rule)
        self._early: deque[Sighting] = deque()
        """In a replay, the sightings whose time has not been decided yet."""
        self._counted: dict[str, Window] = {}
        """Each sensor's standing window, less what a friendly drone accounts for."""
        self._heard_s: dict[str, float] = {}
        self._down_s: dict[str, float] = {}
        self._latest = (0.0, self._clock())
        """The newest time on the recording's clock, and the live clock's when it was told."""
        self._status: Status | None = None
        self._status_due_s = 0.0

    def push(self, record: Record | ChainState) -> list[Record]:
        """The records that are now decided."""
        now_s = self._clock()
        if isinstance(record, Window):
            # A chain gives its last window before an outage only when the samples come again.
            was_cut_off = record.end_s <= self._down_s.get(record.sensor, -math.inf)
            if was_cut_off and 0 < self._patience_s < self._time_s - record.end_s:
                return [record]
            self._heard_s[record.sensor] = now_s
            self._aligner.push(record)
            return self._advance()
        if isinstance(record, Sighting):
            self._early.append(record)
            return self._sight_until(math.inf) if self._patience_s else []
        if isinstance(record, ChainState):
            self._heard_s[record.sensor] = now_s
            self._states.push(record, now_s)
            self._aligner.wait_for(record.sensor, record.running)
            return self._advance()
        if isinstance(record, Health):
            self._states.push(record, now_s)
            self._latest = max(self._latest, (record.time_s, now_s))
            if record.state == "down":
                self._down_s[record.sensor] = record.time_s
                self._aligner.awaited.discard(record.sensor)
        return [record, *self._advance(), *self._changed_status()]

    def tick(self) -> list[Record]:
        """What the passing of time decides."""
        records = self._advance()
        if not self._states.is_listening(self._clock()):
            records += self._tracker.pass_time(self._time_s, is_deaf=True)
        return records + self._changed_status()

    def finish(self) -> list[Record]:
        """Decide what is left, and end any open event."""
        self._aligner.awaited.clear()
        records = self._advance() + self._sight_until(math.inf)
        if alarms := self._alarms(self._time_s, waited_s=IDENTIFY_S):
            records += alarms + self._changed_status()
        for event in self._tracker.finish():
            records += [event, *self._changed_status(event if event.end_s is None else None)]
        return records

    @property
    def _time_s(self) -> float:
        return self._latest[0] + self._clock() - self._latest[1]

    def _advance(self) -> list[Record]:
        now_s = self._clock()
        self._aligner.awaited -= {
            sensor
            for sensor, heard_s in self._heard_s.items()
            if now_s - heard_s > self._patience_s
        }
        records: list[Record] = []
        for due, moment in self._aligner.advance():
            records += self._sight_until(moment.now_s) + due
            for window in due:
                self._states.push(window, now_s)
                self._counted[window.sensor] = self._drones.unaccounted(window)
            self._latest = max(self._latest, (moment.now_s, now_s))
            records += self._alarms(moment.now_s)
            if self._aligner.sensor_count == 1:
                records += self._tracker.push(self._counted[due[0].sensor])
            else:
                counted = {sensor: self._counted[sensor] for sensor in moment.windows}
                fused, events = self._tracker.decide(
                    Moment(moment.now_s, counted, moment.arrived_s)
                )
                records += [fused, *events]
            records += self._changed_status()
        return records

    def _sight_until(self, time_s: float) -> list[Record]:
        records: list[Record] = []
        while self._early and self._early[0].time_s <= time_s:
            sighting = self._drones.push(self._early.popleft())
            self._latest = max(self._latest, (sighting.time_s, self._clock()))
            records.append(sighting)
            # Otherwise the next window's status is soon enough, however many senders there are.
            if not self._tracker.open and (alarms := self._alarms(sighting.time_s)):
                records += alarms + self._changed_status()
        return records

    def _alarms(self, time_s: float, waited_s: float = 0.0) -> list[Record]:
        """Let the drones that have been heard from since the last call bear on the event."""
        records: list[Record] = []
        for drone in self._drones.take_alarming(time_s, waited_s):
            records += self._tracker.sight(drone)
        return records

    def _changed_status(self, late_event: Event | None = None) -> list[Record]:
        before, event = self._status, late_event or self._tracker.open
        status = self._states.status(self._time_s, event, self._clock())
        drones = sorted(self._drones.present(self._time_s), key=lambda d: d.friendly or d.distant)
        status = replace(
            status, possible=self._tracker.is_possible, drones=(*drones[:MOST_DRONES],)
        )
        is_due = self._clock() >= self._status_due_s
        if before and replace(status, time_s=before.time_s) == before and not is_due:
            return []
        self._status, self._status_due_s = status, self._clock() + STATUS_EVERY_S
        return [status]
