"""The top of the page: each station's state, and one station's last minute. It comes from a
flowgraph, from a log, or from a hub.
"""

import math
import threading
import time
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Protocol

from msgspec import Struct

from ..alerts.outbox import Outbox
from ..place import Place, compass_bearing_deg
from ..records import Event, Record, SeenLink, Status, Window, replace
from ..store.log_reader import HEARTBEAT_LOST_S, LogReader, Row
from ..store.run import Run
from .columns import Column

SHOWN_S = 60.0
_RECENT_S = 4.0
_LINK_SHOWN_S = 15.0
_MOST_WINDOWS = _MOST_COLUMNS = 2000
_STARTING = Status(0.0, "starting", {}, None)


class Direction(Struct):
    bearing_deg: float | None
    """By the compass, if the station has a heading."""
    azimuth_deg: float | None
    confidence: float | None


class StationState(Struct, kw_only=True):
    name: str
    run_id: str = ""
    state: str = "starting"
    """That of its status, or else why it has none: "stopped", "finished", "lost", and so on."""
    status: Status | None = None
    place: Place = Place()
    recording: str = ""
    replay: bool = False
    simulated: bool = False
    silenced: bool = False
    heard_utc: float = 0.0
    zero_utc: float = 0.0
    """Second 0 on the recording's clock."""
    direction: Direction | None = None
    problem: str = ""
    down_since_utc: dict[str, float] = {}
    """For each part that is down. The station as a whole is ""."""

    def missing(self, state: str, since_utc: float | None = None) -> "StationState":
        is_expected = state in ("starting", "finished", "stopped")
        down = {} if is_expected else {"": since_utc or self.heard_utc}
        return replace(self, state=state, status=None, silenced=False, down_since_utc=down)


class LastMinute(Struct):
    last_s: float
    scores: dict[str, list[tuple[float, float]]]
    links: list[SeenLink]
    columns: Sequence[Column] = ()
    column_count: int = 0


class Outage(Struct):
    problem: str
    since_utc: float


class Snapshot(Struct):
    stations: list[StationState]
    last_minute: LastMinute | None = None
    receivers: list[Row] = []
    # The rest is a hub's.
    broker: str = ""
    outages: dict[str, Outage] = {}
    dropped: int = 0
    last_dropped: str = ""


class Feed(Protocol):
    def snapshot(self, after_column: int) -> Snapshot: ...


def down_parts(status: Status) -> list[str]:
    parts = [name for name, part in status.sensors.items() if part.state == "down"]
    return parts or [""] * (status.state == "deaf")


def down_since(parts: Iterable[str], before: Mapping[str, float]) -> dict[str, float]:
    """Since when each has been down: as `before` says, or else since now."""
    return {part: before.get(part, time.time()) for part in parts}


class LiveFeed:
    """Kept in memory, so that an alarm reaches the page even when the disk is full."""

    def __init__(self, run: Run, outboxes: Sequence[Outbox] = ()) -> None:
        self.ended = False
        self._run, self._outboxes = run, outboxes
        self._status, self._status_s = _STARTING, time.monotonic()
        self._has_status = False
        self._down_since_utc: dict[str, float] = {}
        self._windows: deque[Window] = deque(maxlen=_MOST_WINDOWS)
        self._columns: deque[tuple[int, Column]] = deque(maxlen=_MOST_COLUMNS)
        self._column_count = 0
        self._lock = threading.Lock()

    def push(self, record: Record) -> None:
        self._run.observe(record)
        with self._lock:
            self._has_status |= isinstance(record, Status)
            if isinstance(record, Event) and not self._has_status:  # From a user's own block.
                is_open = record.end_s is None
                self._status = Status(record.alarm_s, "drone", {}, record) if is_open else _STARTING
            if isinstance(record, Status):
                self._status, self._status_s = record, time.monotonic()
                self._down_since_utc = down_since(down_parts(record), self._down_since_utc)
            elif isinstance(record, Window):
                self._windows.append(record)
                while self._windows[0].end_s < record.end_s - SHOWN_S:
                    self._windows.popleft()

    def add_columns(self, columns: Iterable[Column]) -> None:
        with self._lock:
            for column in columns:
                self._column_count += 1
                self._columns.append((self._column_count, column))

    def snapshot(self, after_column: int) -> Snapshot:
        run = self._run
        with self._lock:
            age_s = time.monotonic() - self._status_s
            station = StationState(
                name=run.station,
                run_id=run.id,
                state=self._status.state,
                status=self._status,
                place=run.place,
                recording=run.recording,
                replay=run.replay,
                simulated=run.simulated,
                heard_utc=time.time() - age_s,
                zero_utc=run.utc(0.0),
                down_since_utc=self._down_since_utc,
            )
            minute = _last_minute(station, self._windows)
            minute.columns = [column for number, column in self._columns if number > after_column]
            minute.column_count = self._column_count
        is_open = station.state == "drone"
        if self.ended:
            station = station.missing("finished" if run.replay else "stopped")
        elif age_s > HEARTBEAT_LOST_S and not run.replay and (self._has_status or not is_open):
            station = station.missing("deaf")  # Fusion has stalled.
        receivers = [
            {n: getattr(box, n) for n in ("name", "problem", "waiting", "lost", "has_delivered")}
            for box in self._outboxes
        ]
        return Snapshot([station], minute, receivers)


class LogFeed:
    """Rebuilds the same from a log. It has no spectra."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def snapshot(self, _after_column: int) -> Snapshot:
        with LogReader(self._path) as log:
            stations = logged_stations(log)
            if len(stations) != 1 or log.is_hub():
                return Snapshot(stations)
            (station,) = stations
            run = log.run(station.run_id)
            windows = log.run_windows(run["key"], run["last_utc"] - SHOWN_S, math.inf)
            return Snapshot(stations, _last_minute(station, (window for window, _ in windows)))


def logged_stations(log: LogReader) -> list[StationState]:
    stations = []
    for run in log.current_runs():
        status = log.status(run["key"]) or _STARTING
        sql = "SELECT max(end_utc) AS utc FROM listening WHERE run = :run AND sensor = :part"
        station = StationState(
            name=run["station"],
            run_id=run["id"],
            state=status.state,
            status=status,
            place=Place(run["latitude_deg"], run["longitude_deg"], run["heading_deg"]),
            recording=run["recording"],
            replay=run["replay"],
            simulated=run["simulated"],
            heard_utc=run["written_utc"],
            zero_utc=run["last_utc"] - run["last_s"],
            down_since_utc={
                part: row["utc"] or run["start_utc"]
                for part in down_parts(status)
                for row in log.query(sql, run=run["key"], part=part)
            },
        )
        if run["ended"]:
            station = station.missing("finished" if run["replay"] else "stopped")
        stations.append(station if run["running"] or run["ended"] else station.missing("lost"))
    return stations


def _last_minute(station: StationState, windows: Iterable[Window]) -> LastMinute:
    """Also gives the station its direction."""
    windows = list(windows)
    minute = LastMinute(max((window.end_s for window in windows), default=0.0), {}, [])
    sensors = station.status.sensors if station.status else {}
    links: dict[str, SeenLink] = {}
    for window in windows:
        minute.scores.setdefault(window.sensor, []).append((window.end_s, round(window.margin, 2)))
        if window.sensor not in sensors or sensors[window.sensor].state == "down":
            continue
        age_s = minute.last_s - window.end_s
        if age_s <= _RECENT_S and window.detected and window.azimuth_deg is not None:
            bearing_deg = compass_bearing_deg(window.azimuth_deg, station.place.heading_deg)
            station.direction = Direction(
                bearing_deg, window.azimuth_deg, window.azimuth_confidence
            )
        if age_s <= _LINK_SHOWN_S:
            links |= {link.family: link for link in window.links or ()}
    minute.links = list(links.values())
    return minute
