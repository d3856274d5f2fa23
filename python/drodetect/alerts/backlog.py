"""What a receiver has yet to be told. A copy in the log carries it over a restart."""

import json
import sqlite3
import threading
import time
from collections import deque
from contextlib import suppress
from pathlib import Path

from ..errors import InputError
from ..store.log_file import HeldLog
from ..store.log_reader import CURRENT_SILENCE
from .messages import Message

MAX_ALERTS = 10_000
_BUSY_TIMEOUT_S = 0.2
_WAITING = "SELECT alert FROM outbox WHERE receiver = ? ORDER BY rowid"
_STANDING = """SELECT alert, (SELECT coalesce(end_s, last_s) FROM events JOIN runs ON run = key
    WHERE events.id = subject) FROM standing WHERE receiver = ? ORDER BY rowid"""


class Backlog:
    """The alerts that wait, in order, and those that stand until another calls them off.

    When it is full the oldest alert makes way, and is counted in `dropped`. While the log cannot be
    written, which its writer reports, alerts go out from memory and the copy catches up later.
    """

    def __init__(self, receiver: str, log_path: Path | None) -> None:
        self.dropped = 0
        self._receiver, self._log = receiver, log_path and HeldLog(log_path, _BUSY_TIMEOUT_S)
        self._alerts: deque[Message] = deque()
        self._unwritten: deque[tuple[str, tuple[object, ...]]] = deque(maxlen=4 * MAX_ALERTS)
        self._is_loaded = False
        self._left_standing: list[tuple[Message, float | None]] = []
        self._lock = threading.Lock()
        self._copy()

    def __len__(self) -> int:
        return len(self._alerts)

    def first(self) -> Message | None:
        with self._lock:
            return self._alerts[0] if self._alerts else None

    def append(self, alert: Message) -> None:
        with self._lock:
            if len(self._alerts) >= MAX_ALERTS:
                self.dropped += 1
                self._pop()
            self._alerts.append(alert)
            text = json.dumps(alert, default=float)
            self._write("REPLACE INTO outbox VALUES (?, ?, ?, ?)", alert["id"], time.time(), text)
            if alert.get("kind") in ("alarm", "sensor_down"):
                self._write("REPLACE INTO standing VALUES (?, ?, ?)", _subject(alert), text)
            elif alert.get("kind") in ("alarm_end", "sensor_up"):
                self._write(
                    "DELETE FROM standing WHERE receiver = ? AND subject = ?", _subject(alert)
                )
            self._copy()

    def remove(self, alert: Message) -> None:
        with self._lock:
            if self._alerts and self._alerts[0] is alert:
                self._pop()
                self._copy()

    def take_left_standing(self) -> list[tuple[Message, float | None]]:
        """The alarms and failures that earlier runs never called off, once the log can be read.
        Each comes with its event's end, if the log has the event.
        """
        with self._lock:
            self._copy()
            alerts, self._left_standing = self._left_standing, []
            return alerts

    def is_silenced(self) -> bool:
        """An unreadable log must not swallow an alarm."""
        with self._lock, suppress(sqlite3.Error, InputError):
            if self._log:
                now = {"now": time.time()}
                return bool(self._log.connection().execute(CURRENT_SILENCE, now).fetchall())
        return False

    def close(self) -> None:
        with self._lock:
            if self._log:
                self._log.close()

    def _pop(self) -> None:
        self._write(
            "DELETE FROM outbox WHERE receiver = ? AND id = ?", self._alerts.popleft()["id"]
        )

    def _write(self, sql: str, *values: object) -> None:
        if self._log:
            self._unwritten.append((sql, (self._receiver, *values)))

    def _copy(self) -> None:
        if not self._log or (self._is_loaded and not self._unwritten):
            return
        with suppress(sqlite3.Error, InputError), self._log.connection() as log:
            if not self._is_loaded:
                waiting, standing = (
                    log.execute(sql, [self._receiver]).fetchall() for sql in (_WAITING, _STANDING)
                )
                self._alerts.extendleft(json.loads(text) for (text,) in reversed(waiting))
                self._left_standing = [(json.loads(text), end_s) for text, end_s in standing]
                self._is_loaded = True
            log.execute("BEGIN IMMEDIATE")
            for sql, values in self._unwritten:
                log.execute(sql, values)
            log.commit()
            self._unwritten.clear()


def _subject(alert: Message) -> str:
    return (
        str(alert["event"]["id"]) if "event" in alert else f"{alert['station']}/{alert['sensor']}"
    )
