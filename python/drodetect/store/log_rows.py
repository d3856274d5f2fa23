"""One run's records as rows of the log, held until they are committed."""

import json
import math
import os
import sqlite3
import time
from collections import deque
from collections.abc import Mapping
from dataclasses import astuple
from typing import Any

from ..records import Event, Health, Record, Sighting, Status, Window, encode
from .ageing import note_age
from .run import Run

# While the disk is full, this many rows of each kind wait in memory; older ones are dropped.
_MAX_WAITING = 10_000
_SEAMLESS_S = 0.5


def _json(value: Mapping[str, Any]) -> str | None:
    return json.dumps(value, separators=(",", ":"), default=float) if value else None


def _text(value: str) -> str:
    """File names may hold bytes that are not text."""
    return value.encode(errors="replace").decode()


class RunRows:
    """Also sums up the windows as they pass, so that no reader has to scan a month of them."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.ended = False
        self.last_s = 0.0
        self._path = _text(os.path.abspath(run.recording)) if run.replay else None
        self._models: dict[str, str] = {}
        self._states: dict[str, str] = {}
        self._latest_span: dict[str, tuple[float, float, str]] = {}
        self._windows: deque[tuple[Window, float]] = deque(maxlen=_MAX_WAITING)
        self._health: deque[tuple[Any, ...]] = deque(maxlen=_MAX_WAITING)
        self._events: dict[int, tuple[Any, ...]] = {}
        self._sightings: deque[tuple[Any, ...]] = deque(maxlen=_MAX_WAITING)
        self._possibles: dict[float, float] = {}
        self._possible_since_s: float | None = None
        self._status: Status | None = None
        self._stored_event: Event | None = None
        self._spans: dict[tuple[str, float], tuple[float, str]] = {}
        self._peaks: dict[tuple[str, int], float] = {}

    @property
    def waiting_windows(self) -> int:
        return len(self._windows)

    def add(self, record: Record) -> None:
        if isinstance(record, Window):
            self._add_window(record)
        elif isinstance(record, Event):
            self._add_event(record)
        elif isinstance(record, Health):
            self._add_health(record)
        elif isinstance(record, Sighting):
            times = record.time_s, self.run.utc(record.time_s)
            self._sightings.append((record.track, record.serial, *times, encode(record).decode()))
        else:
            self._add_status(record)

    def _add_status(self, status: Status) -> None:
        self._status, self.last_s = status, max(self.last_s, status.time_s)
        if status.event and status.event != self._stored_event:
            self._add_event(status.event)
        if status.possible and self._possible_since_s is None:
            self._possible_since_s = status.time_s
        if self._possible_since_s is not None:
            self._possibles[self._possible_since_s] = status.time_s
        if not status.possible:
            self._possible_since_s = None

    def _add_window(self, window: Window) -> None:
        end_utc = self.run.utc(window.end_s)
        self._windows.append((window, end_utc))
        self._models[window.sensor] = window.model
        self.last_s = max(self.last_s, window.end_s)
        state = self._states.get(window.sensor, "ok")
        if state == "down":
            return  # A deaf sensor's scores are not listening.
        minute = (window.sensor, int(end_utc // 60) * 60)
        self._peaks[minute] = max(window.margin, self._peaks.get(minute, -math.inf))
        start_utc = end_utc - (window.end_s - window.start_s)
        if latest := self._latest_span.get(window.sensor):
            span_start_utc, span_end_utc, span_state = latest
            if start_utc - _SEAMLESS_S <= span_end_utc <= end_utc:
                start_utc = span_start_utc if state == span_state else span_end_utc
        self._latest_span[window.sensor] = (start_utc, end_utc, state)
        self._spans[window.sensor, start_utc] = (end_utc, state)

    def _add_event(self, event: Event) -> None:
        times_s = (event.start_s, event.alarm_s, event.end_s)
        self.last_s = max(self.last_s, event.alarm_s)
        self._stored_event = event
        self._events[event.number] = (
            self.run.event_id(event.number),
            event.number,
            *times_s,
            *(None if time_s is None else self.run.utc(time_s) for time_s in times_s),
            json.dumps(event.sensors),
            float(event.peak_probability),
            json.dumps(self._models),
            _json(event.details),
        )

    def _add_health(self, health: Health) -> None:
        self._states[health.sensor] = health.state
        self.last_s = max(self.last_s, health.time_s)
        time_utc = self.run.utc(health.time_s)
        self._health.append(
            (health.sensor, health.state, _text(health.detail), health.time_s, time_utc)
        )

    def store(self, connection: sqlite3.Connection) -> None:
        """Insert what is waiting. Call `forget` once the transaction is committed."""
        key = self._store_run(connection)
        note_age(connection, key, self.run.age_s)
        models = {(_text(window.model),) for window, _ in self._windows}
        connection.executemany("INSERT OR IGNORE INTO models (identity) VALUES (?)", models)
        connection.executemany(
            """INSERT INTO windows VALUES
            (?, ?, ?, ?, ?, ?, ?, (SELECT key FROM models WHERE identity = ?), ?)""",
            (
                (key, w.sensor, float(w.start_s), float(w.end_s), float(end_utc), float(w.score),
                 float(w.threshold), _text(w.model), _json(w.details))
                for w, end_utc in self._windows
            ),
        )  # fmt: skip
        connection.executemany(
            """INSERT INTO events (run, id, number, start_s, alarm_s, end_s, start_utc, alarm_utc,
                end_utc, sensors, peak_probability, models, details)
            VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13)
            ON CONFLICT (id) DO UPDATE SET start_s = ?4, end_s = ?6, start_utc = ?7, alarm_utc = ?8,
                end_utc = ?9, sensors = ?10, peak_probability = ?11, models = ?12, details = ?13""",
            ((key, *row) for row in self._events.values()),
        )
        connection.executemany(
            "INSERT INTO sightings VALUES (?, ?, ?, ?, ?, ?)", ((key, *r) for r in self._sightings)
        )
        connection.executemany(
            "REPLACE INTO possibles VALUES (?, ?, ?, ?, ?)",
            ((key, *span, *map(self.run.utc, span)) for span in self._possibles.items()),
        )
        if self._status:
            connection.execute(
                "REPLACE INTO status VALUES (?, ?)", (key, encode(self._status).decode())
            )
        connection.executemany(
            "INSERT INTO health VALUES (?, ?, ?, ?, ?, ?)", ((key, *row) for row in self._health)
        )
        connection.executemany(
            "REPLACE INTO listening VALUES (?, ?, ?, ?, ?)",
            ((key, *begun, *rest) for begun, rest in self._spans.items()),
        )
        connection.executemany(
            """INSERT INTO peaks (run, sensor, minute_utc, margin) VALUES (?1, ?2, ?3, ?4)
            ON CONFLICT DO UPDATE SET margin = max(margin, ?4)""",
            ((key, *minute, float(margin)) for minute, margin in self._peaks.items()),
        )

    def forget(self) -> None:
        for waiting in (self._windows, self._health, self._events, self._spans, self._peaks):
            waiting.clear()
        self._sightings.clear()
        self._possibles.clear()
        self._status = None

    def _store_run(self, connection: sqlite3.Connection) -> int:
        run = self.run
        connection.execute(
            """INSERT INTO runs
            VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14)
            ON CONFLICT (id) DO UPDATE SET replay = ?8, simulated = ?9, written_utc = ?13,
                ended = ?14, last_s = max(last_s, ?11),
                last_utc = iif(last_s > ?11, last_utc, ?12)""",
            (run.id, _text(run.recording), self._path, _text(run.station), *astuple(run.place),
             run.replay, run.simulated, run.start_utc, self.last_s, run.utc(self.last_s),
             time.time(), self.ended),
        )  # fmt: skip
        return int(connection.execute("SELECT key FROM runs WHERE id = ?", (run.id,)).fetchone()[0])
