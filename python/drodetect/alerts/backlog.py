"""Alerts that wait for a receiver, in order. A copy in the log carries them over a restart."""

import json
import sqlite3
import threading
import time
from collections import deque
from contextlib import suppress
from pathlib import Path

from ..store.log_file import open_log
from .messages import Message

MAX_ALERTS = 10_000


class Backlog:
    """When it is full the oldest alert makes way, and is counted in `dropped`."""

    def __init__(self, receiver: str, log_path: Path | None) -> None:
        self.dropped = 0
        self._receiver = receiver
        self._alerts: deque[Message] = deque()
        self._lock = threading.Lock()
        self._log = open_log(log_path, create=True) if log_path else None
        if self._log:
            self._log.execute("PRAGMA busy_timeout = 200")
            sql = "SELECT alert FROM outbox WHERE receiver = ? ORDER BY rowid"
            self._alerts.extend(json.loads(text) for (text,) in self._log.execute(sql, (receiver,)))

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
            self._copy("REPLACE INTO outbox VALUES (?, ?, ?, ?)", alert["id"], time.time(), text)

    def remove(self, alert: Message) -> None:
        with self._lock:
            if self._alerts and self._alerts[0] is alert:
                self._pop()

    def close(self) -> None:
        with self._lock:
            if self._log:
                self._log.close()
            self._log = None

    def _pop(self) -> None:
        self._copy("DELETE FROM outbox WHERE receiver = ? AND id = ?", self._alerts.popleft()["id"])

    def _copy(self, sql: str, *values: object) -> None:
        # The log's writer reports a full disk; the alert still goes out from memory.
        if self._log:
            with suppress(sqlite3.Error):
                self._log.execute(sql, (self._receiver, *values))
