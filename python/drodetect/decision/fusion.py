"""Decides on all the sensors together: events, tracks and status."""

import math
from collections import deque
from collections.abc import Callable

from .. import live_clock
from ..records import (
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
from .alignment import Aligner, FusedTracker, Moment
from .drones import IDENTIFY_S, DroneRule, DroneTracker
from .events import EventRule
from .fusion_rule import FusionRule
from .status import SETTLE_S, StatusTracker

STATUS_EVERY_S = 1.0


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
        self._states = StatusTracker(self._clock(), SETTLE_S if patience_s else 0.0)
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
