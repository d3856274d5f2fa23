"""One run's records as rows of the log, held until they are committed."""

import json
import os
import sqlite3
import time
from collections import OrderedDict, defaultdict
from collections.abc import Mapping
from dataclasses import astuple
from typing import Any, Literal

from ..records import Event, Health, Record, Sighting, Status, Window, encode
from .ageing import note_age
from .listening import Trust, TrustedSpan, continued
from .run import Run

# While the disk is full, this many rows of each kind wait in memory; older ones are dropped.
_MAX_WAITING = 10_000
_SEAMLESS_S = 0.5
_ADD_WINDOW = """INSERT INTO windows
    VALUES (?, ?, ?, ?, ?, ?, ?, (SELECT key FROM models WHERE identity = ?), ?)"""
_ADD_PEAK = """INSERT INTO peaks (run, sensor, minute_utc, margin) VALUES (?1, ?2, ?3, ?4)
    ON CONFLICT DO UPDATE SET margin = max(margin, ?4)"""
_ADD_EVENT = """INSERT INTO events (run, id, number, start_s, alarm_s, end_s, start_utc, alarm_utc,
        end_utc, sensors, peak_probability, models, details)
    VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13)
    ON CONFLICT (id) DO UPDATE SET start_s = ?4, end_s = ?6, start_utc = ?7, alarm_utc = ?8,
        end_utc = ?9, sensors = ?10, peak_probability = ?11, models = ?12, details = ?13"""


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
        self._states: dict[str, Trust | Literal["down"]] = {}
        self._spans: dict[str, TrustedSpan] = {}
        self._possible_since_s: float | None = None
        self._stored_event: Event | None = None
        self._waiting: dict[str, OrderedDict[object, tuple[Any, ...]]] = defaultdict(OrderedDict)
        """For each statement, the values that follow the run's key."""

    @property
    def waiting_windows(self) -> int:
        return len(self._waiting.get(_ADD_WINDOW, ()))

    def add(self, record: Record) -> None:
        if isinstance(record, Window):
            self._add_window(record)
        elif isinstance(record, Event):
            self._add_event(record)
        elif isinstance(record, Health):
            self._add_health(record)
        elif isinstance(record, Sighting):
            times = record.time_s, self.run.utc(record.time_s)
            row = record.track, record.serial, *times, encode(record).decode()
            self._hold("INSERT INTO sightings VALUES (?, ?, ?, ?, ?, ?)", row)
        else:
            self._add_status(record)

    def store(self, connection: sqlite3.Connection) -> None:
        """Insert what is waiting. Call `forget` once the transaction is committed."""
        key = self._store_run(connection)
        note_age(connection, key, self.run.age_s)
        for sql, rows in self._waiting.items():
            connection.executemany(sql, ((key, *row) for row in rows.values()))

    def forget(self) -> None:
        self._waiting.clear()

    def _hold(self, sql: str, row: tuple[Any, ...], name: object = None) -> None:
        """A row that has a name replaces the last of that name."""
        rows = self._waiting[sql]
        rows[object() if name is None else name] = row
        if len(rows) > _MAX_WAITING:
            rows.popitem(last=False)

    def _add_health(self, health: Health) -> None:
        self._states[health.sensor], time_s = health.state, health.time_s
        self.last_s = max(self.last_s, time_s)
        row = health.sensor, health.state, _text(health.detail), time_s, self.run.utc(time_s)
        self._hold("INSERT INTO health VALUES (?, ?, ?, ?, ?, ?)", row)

    def _add_status(self, status: Status) -> None:
        self.last_s = max(self.last_s, status.time_s)
        self._hold("REPLACE INTO status VALUES (?, ?)", (encode(status).decode(),), "latest")
        if status.event and status.event != self._stored_event:
            self._add_event(status.event)
        if status.possible and self._possible_since_s is None:
            self._possible_since_s = status.time_s
        if self._possible_since_s is not None:
            span_s = self._possible_since_s, status.time_s
            row = *span_s, *map(self.run.utc, span_s)
            self._hold("REPLACE INTO possibles VALUES (?, ?, ?, ?, ?)", row, span_s[0])
        if not status.possible:
            self._possible_since_s = None

    def _add_window(self, window: Window) -> None:
        sensor, model, end_utc = window.sensor, _text(window.model), self.run.utc(window.end_s)
        numbers = window.start_s, window.end_s, end_utc, window.score, window.threshold
        self._hold("INSERT OR IGNORE INTO models (identity) VALUES (?2)", (model,), model)
        self._hold(_ADD_WINDOW, (sensor, *map(float, numbers), model, _json(window.details)))
        self._models[sensor] = window.model
        self.last_s = max(self.last_s, window.end_s)
        state = self._states.get(sensor, "ok")
        if state == "down":
            return  # A deaf sensor's scores are not listening.
        minute, margin = (sensor, int(end_utc // 60) * 60), float(window.margin)
        if margin >= self._waiting[_ADD_PEAK].get(minute, (margin,))[-1]:
            self._hold(_ADD_PEAK, (*minute, margin), minute)
        span = end_utc - (window.end_s - window.start_s), end_utc, state
        span = self._spans[sensor] = continued(self._spans.get(sensor), span, _SEAMLESS_S)
        row = sensor, *span
        self._hold("REPLACE INTO listening VALUES (?, ?, ?, ?, ?)", row, row[:2])

    def _add_event(self, event: Event) -> None:
        times_s = (event.start_s, event.alarm_s, event.end_s)
        self.last_s = max(self.last_s, event.alarm_s)
        self._stored_event = event
        row = (
            self.run.event_id(event.number),
            event.number,
            *times_s,
            *(None if time_s is None else self.run.utc(time_s) for time_s in times_s),
            json.dumps(event.sensors),
            float(event.peak_probability),
            json.dumps(self._models),
            _json(event.details),
        )
        self._hold(_ADD_EVENT, row, event.number)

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
