"""Decides which of a run's records become alerts, and holds them back during a silence."""

from .. import live_clock
from ..records import FUSED, Event, Health, Record, SensorStatus, Sighting, Status, Window, replace
from ..sensors import SENSORS
from ..store.run import Run
from . import messages
from .outbox import Outbox

STATUS_EVERY_S = 5.0
_MOST_IDENTIFIED = 3


class Announcer:
    """Whatever is still true when a silence ends is announced then, and whatever was announced is
    also called off: silence or not, and by the next run if this one is killed.
    """

    def __init__(self, run: Run, outbox: Outbox) -> None:
        self._run, self._outbox = run, outbox
        self._announced: Event | None = None
        self._ended_number = 0
        self._announced_down: set[str] = set()
        self._down_before: set[str] = set()
        self._health_alerts = 0
        self._sighted_s: dict[int, float] = {}
        self._time_s = 0.0
        self._sent: object = None
        self._status_due_s = 0.0

    def push(self, record: Record) -> None:
        self._run.observe(record)
        if isinstance(record, Window):
            self._offer_bearing(record)
        if isinstance(record, Window | Sighting):
            return
        self._call_off_earlier_runs()
        silenced = self._outbox.backlog.is_silenced()
        if isinstance(record, Status):
            self._review(record, silenced)
        elif isinstance(record, Health):
            self._time_s = max(self._time_s, record.time_s)
            self._review_part(record.sensor, SensorStatus(record.state, record.detail), silenced)
        elif record.end_s is None:
            self._review_event(record, silenced)
        else:
            self._end(record)

    def finish(self) -> None:
        """A flowgraph that is stopped may lose its last messages, such as an event's end."""
        if event := self._announced:
            self._end(replace(event, end_s=max(event.alarm_s, self._time_s)))

    def _review(self, status: Status, silenced: bool) -> None:
        run, self._time_s = self._run, status.time_s
        if status.event:
            self._review_event(status.event, silenced)
        # A part such as the log says nothing while it is well.
        unheard = self._down_before - SENSORS.keys() if status.state != "starting" else ()
        for name, state in (dict.fromkeys(unheard, SensorStatus("ok")) | status.sensors).items():
            self._review_part(name, state, silenced)
        if not self._announced:
            status = replace(status, event=None)

        for drone in status.drones:
            if drone.sighting.time_s != self._sighted_s.get(drone.track):
                self._outbox.offer(messages.sighting_message(run, drone, status.event))
        self._sighted_s = {drone.track: drone.sighting.time_s for drone in status.drones}

        news = (replace(status, time_s=0.0), silenced)
        if not run.replay and (news != self._sent or live_clock.now_s() >= self._status_due_s):
            self._sent, self._status_due_s = news, live_clock.now_s() + STATUS_EVERY_S
            self._outbox.offer(messages.status_message(run, status, silenced=silenced))

    def _review_event(self, event: Event, silenced: bool) -> None:
        if silenced or event.number == self._ended_number:
            return
        if not self._announced:
            self._outbox.put(messages.event_alert(self._run, event))
        # Only the first few, since anyone can make up serial numbers.
        elif len(self._announced.serials) < min(len(event.serials), _MOST_IDENTIFIED):
            self._outbox.put(messages.identified_alert(self._run, event, self._time_s))
        self._announced = event

    def _end(self, event: Event) -> None:
        if self._announced:
            self._outbox.put(messages.event_alert(self._run, event))
        self._announced, self._ended_number = None, event.number

    def _review_part(self, name: str, state: SensorStatus, silenced: bool) -> None:
        if state.state == "down":
            if silenced or name in self._announced_down:
                return
            self._announced_down.add(name)
        elif state.state != "starting" and name in self._announced_down | self._down_before:
            self._announced_down.discard(name)
            self._down_before.discard(name)
        else:
            return
        self._health_alerts += 1
        alert = messages.sensor_alert(self._run, self._health_alerts, name, state, self._time_s)
        self._outbox.put(alert)

    def _offer_bearing(self, window: Window) -> None:
        if not (self._announced and window.detected and window.sensor != FUSED):
            return
        if message := messages.bearing_message(self._run, self._announced, window):
            self._outbox.offer(message)

    def _call_off_earlier_runs(self) -> None:
        for alert, end_s in self._outbox.backlog.take_left_standing():
            if alert["station"] != self._run.station:
                continue
            if alert["kind"] == "sensor_down":
                self._down_before.add(alert["sensor"])
            else:
                self._outbox.put(messages.interrupted_alert(alert, end_s))
