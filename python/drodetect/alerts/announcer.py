"""Decides which of a run's records become alerts, and holds them back during a silence."""

from pathlib import Path

from .. import live_clock
from ..errors import InputError
from ..records import FUSED, Event, Record, Status, Window, replace
from ..store.log_reader import LogReader
from ..store.run import Run
from .messages import (
    bearing_message,
    event_alert,
    identified_alert,
    sensor_alert,
    sighting_message,
    status_message,
)
from .outbox import Outbox

STATUS_EVERY_S = 5.0
_MOST_IDENTIFIED = 3


class Announcer:
    """Whatever is still true when a silence ends is announced then, and whatever was announced
    is also called off, silence or not. Silences are read from the log.
    """

    def __init__(self, run: Run, outbox: Outbox, log_path: Path | None = None) -> None:
        self._run, self._outbox, self._log_path = run, outbox, log_path
        self._announced: Event | None = None
        self._announced_down: set[str] = set()
        self._health_alerts = 0
        self._sighted_s: dict[int, float] = {}
        self._sent: object = None
        self._status_due_s = 0.0

    def push(self, record: Record) -> None:
        if isinstance(record, Status):
            self._review(record)
        elif not self._announced:
            return
        elif isinstance(record, Event) and record.end_s is not None:
            self._announced = None
            self._outbox.put(event_alert(self._run, record))
        elif isinstance(record, Window) and record.detected and record.sensor != FUSED:
            self._offer_bearing(self._announced, record)

    def _offer_bearing(self, event: Event, window: Window) -> None:
        if message := bearing_message(self._run, event, window):
            self._outbox.offer(message)

    def _has_new_serial(self, event: Event) -> bool:
        """Only the first few count, since anyone can make up serial numbers."""
        known = len(self._announced.serials) if self._announced else 0
        return known < min(len(event.serials), _MOST_IDENTIFIED)

    def _is_silenced(self) -> bool:
        if self._log_path is None:
            return False
        try:
            with LogReader(self._log_path) as log:
                return log.current_silence() is not None
        except InputError:
            return False  # An unreadable log must not swallow an alarm.

    def _review(self, status: Status) -> None:
        run, silenced = self._run, self._is_silenced()
        if status.event and not self._announced and not silenced:
            self._announced = status.event
            self._outbox.put(event_alert(run, status.event))
        elif status.event and not silenced and self._has_new_serial(status.event):
            self._announced = status.event
            self._outbox.put(identified_alert(run, status.event, status.time_s))

        for drone in status.drones:
            if drone.sighting.time_s != self._sighted_s.get(drone.track):
                self._outbox.offer(sighting_message(run, drone, self._announced and status.event))
        self._sighted_s = {drone.track: drone.sighting.time_s for drone in status.drones}

        for name, sensor in status.sensors.items():
            is_down = sensor.state == "down"
            if is_down == (name in self._announced_down) or (is_down and silenced):
                continue
            self._announced_down ^= {name}
            self._health_alerts += 1
            self._outbox.put(sensor_alert(run, self._health_alerts, name, sensor, status.time_s))

        if not self._announced:
            status = replace(status, event=None)
        news = (replace(status, time_s=0.0), silenced)
        if not run.replay and (news != self._sent or live_clock.now_s() >= self._status_due_s):
            self._sent, self._status_due_s = news, live_clock.now_s() + STATUS_EVERY_S
            self._outbox.offer(status_message(run, status, silenced=silenced))
