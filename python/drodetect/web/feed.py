"""The top of a station's page: its state and its last minute, live or from a log."""

import threading
import time
from collections import deque
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from ..alerts.outbox import Outbox
from ..place import compass_bearing_deg
from ..records import Record, Status, Window, to_json
from ..sensors import device_name
from ..store.log_reader import HEARTBEAT_LOST_S, LogReader
from ..store.run import Run
from .columns import Column

SHOWN_S = 60.0
_RECENT_S = 4.0
_LINK_SHOWN_S = 15.0
_MOST_WINDOWS = _MOST_COLUMNS = 2000

_STARTING = Status(0.0, "starting", {}, None)

State = dict[str, Any]


class LiveFeed:
    """Kept in memory, so that an alarm reaches the page even when the disk is full."""

    def __init__(self, run: Run, outboxes: Sequence[Outbox] = ()) -> None:
        self.ended = False
        self._run, self._outboxes = run, outboxes
        self._status, self._status_s = _STARTING, time.monotonic()
        self._windows: deque[Window] = deque(maxlen=_MOST_WINDOWS)
        self._columns: deque[tuple[int, Column]] = deque(maxlen=_MOST_COLUMNS)
        self._column_count = 0
        self._lock = threading.Lock()

    def push(self, record: Record) -> None:
        with self._lock:
            if isinstance(record, Status):
                self._status, self._status_s = record, time.monotonic()
            elif isinstance(record, Window):
                self._windows.append(record)
                while self._windows[0].end_s < record.end_s - SHOWN_S:
                    self._windows.popleft()

    def add_column(self, column: Column) -> None:
        with self._lock:
            self._column_count += 1
            self._columns.append((self._column_count, column))

    def state(self, after_column: int) -> State:
        run = self._run
        with self._lock:
            state = _describe(self._status, self._windows, run.place.heading_deg)
            columns = [column for number, column in self._columns if number > after_column]
            state |= {"columns": columns, "column_count": self._column_count}
        if self.ended:
            state["state"] = "finished" if run.replay else "stopped"
        elif not run.replay and time.monotonic() - self._status_s > HEARTBEAT_LOST_S:
            state["state"] = "deaf"  # Fusion has stalled.
        receivers = [
            {"name": box.name, "problem": box.problem, "waiting": box.waiting, "lost": box.lost}
            | {"has_delivered": box.has_delivered}
            for box in self._outboxes
        ]
        named = {n: getattr(run, n) for n in ("id", "station", "recording", "replay", "simulated")}
        return state | {"run": named | {"start_utc": run.utc(0.0)}, "receivers": receivers}


class LogFeed:
    """Rebuilds the same from a log. It has no spectra."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def state(self, _after_column: int) -> State:
        with LogReader(self._path) as log:
            run = log.current_run()
            if run is None:
                return {"state": "empty"}
            run["start_utc"] = run["last_utc"] - run["last_s"]
            status = log.status(run["key"]) or _STARTING
            windows = [w for w, _ in log.last_windows(run["key"], run["last_utc"], SHOWN_S)]
        state = _describe(status, windows, run["heading_deg"])
        if run["ended"]:
            state["state"] = "finished" if run["replay"] else "stopped"
        elif not run["running"]:
            state["state"] = "lost"
        del run["path"]
        return state | {"run": run}


def _describe(status: Status, windows: Iterable[Window], heading_deg: float | None) -> State:
    windows = list(windows)
    last_s = max((window.end_s for window in windows), default=0.0)
    sensors = status.sensors
    scores: dict[str, list[tuple[float, float]]] = {}
    links: dict[str, State] = {}
    bearing = None
    for window in windows:
        scores.setdefault(window.sensor, []).append((window.end_s, round(window.margin, 2)))
        if window.sensor not in sensors or sensors[window.sensor].state == "down":
            continue
        age_s = last_s - window.end_s
        if age_s <= _RECENT_S and window.detected and window.azimuth_deg is not None:
            bearing = {
                "azimuth_deg": window.azimuth_deg,
                "bearing_deg": compass_bearing_deg(window.azimuth_deg, heading_deg),
                "confidence": window.azimuth_confidence,
            }
        if age_s <= _LINK_SHOWN_S:
            links |= {link["family"]: link for link in window.details.get("links", ())}
    return {
        **to_json(status),
        "names": {name: device_name(name) for name in sensors},
        "last_s": last_s,
        "scores": scores,
        "bearing": bearing,
        "has_heading": heading_deg is not None,
        "links": list(links.values()),
    }
