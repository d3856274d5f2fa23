"""Decides which of a run's records become alerts, and holds them back during a silence."""

import threading
import time
from pathlib import Path

from ..decision.status import Watch
from ..errors import InputError
from ..records import Event, Health, Record, Window
from ..store.log_reader import LogReader
from ..store.run import Run
from .messages import bearing_message, event_alert, sensor_alert, status_message
from .outbox import Outbox

STATUS_EVERY_S = 5.0
_TICK_S = 0.5


class Announcer:
    """Whatever is still true when a silence ends is announced then, and whatever was announced
    is also called off, silence or not. Silences are read from the log.
    """

    def __init__(self, run: Run, outbox: Outbox, log_path: Path | None = None) -> None:
        self._run, self._outbox = run, outbox
        self._log = LogReader(log_path) if log_path and not run.replay else None
        self._watch = Watch(time.monotonic(), replay=run.replay)
        self._announced: Event | None = None
        self._announced_down: set[str] = set()
        self._health_alerts = 0
        self._latest = (0.0, time.monotonic())
        self._status: object = None
        self._status_due_s = 0.0
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._ticker = threading.Thread(target=self._tick, name="announcer", daemon=True)
        if not run.replay:
            self._ticker.start()

    def push(self, record: Record) -> None:
        with self._lock:
            self._watch.push(record, time.monotonic())
            if isinstance(record, Window):
                self._latest = (record.end_s, time.monotonic())
                self._offer_bearing(record)
                return
            if isinstance(record, Health):
                self._latest = (record.time_s, time.monotonic())
            elif isinstance(record, Event) and record.end_s is not None and self._announced:
                self._announced = None
                self._outbox.put(event_alert(self._run, record))
            self._review()

    def close(self) -> None:
        self._closing.set()
        if self._ticker.is_alive():
            self._ticker.join()
        if self._log:
            self._log.close()

    def _tick(self) -> None:
        while not self._closing.wait(_TICK_S):
            with self._lock:
                self._review()

    def _offer_bearing(self, window: Window) -> None:
        if not (self._announced and window.sensor == "audio" and window.detected):
            return
        if message := bearing_message(self._run, self._announced, window):
            self._outbox.offer(message)

    def _is_silenced(self) -> bool:
        try:
            return self._log is not None and self._log.current_silence() is not None
        except InputError:
            return False  # An unreadable log must not swallow an alarm.

    def _review(self) -> None:
        run, watch, now_s = self._run, self._watch, time.monotonic()
        silenced = self._is_silenced()
        if watch.event and not self._announced and not silenced:
            self._announced = watch.event
            self._outbox.put(event_alert(run, watch.event))

        sensors = watch.sensors(now_s)
        for name, sensor in sensors.items():
            is_down = sensor.state == "down"
            if is_down == (name in self._announced_down) or (is_down and silenced):
                continue
            self._announced_down ^= {name}
            self._health_alerts += 1
            time_s = self._latest[0] + now_s - self._latest[1]
            self._outbox.put(sensor_alert(run, self._health_alerts, name, sensor, time_s))

        state = "silenced" if watch.event and not self._announced else watch.state(now_s)
        status = (state, sensors, self._announced, silenced)
        if not run.replay and (status != self._status or now_s >= self._status_due_s):
            self._status, self._status_due_s = status, now_s + STATUS_EVERY_S
            self._outbox.offer(status_message(run, *status[:3], silenced=silenced))
