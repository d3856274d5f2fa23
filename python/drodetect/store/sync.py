"""How a hub copies a station's log: it asks for what is new, and the station answers a piece.

Marks, notes and acknowledgements go both ways. A piece may overlap the one before it.
"""

import math
import time
from typing import Annotated, Literal

from msgspec import Meta, Struct

from ..place import Place, compass_bearing_deg
from ..records import FUSED, Event, Health, Sighting, decode, from_json
from .listening import Trust
from .log_reader import LogReader, Remark, Row, Utc

MAX_FILE_BYTES = 8_000_000
_ROWS_A_PIECE, _EVENTS_A_PIECE = 1000, 20
_LATE_S = 15.0
"""A row may be stored this long after the time that it bears."""
_FILES_SETTLE_S, _FILES_LATE_S = 2.0, 120.0
_RUN_FIELDS = ("id", "recording", "replay", "simulated", "start_utc", "last_utc")

Name = Annotated[str, Meta(min_length=1, max_length=80)]
Degrees = Annotated[float, Meta(ge=-360, le=360)]
Confidence = Annotated[float, Meta(ge=0, le=1)]
FileKind = Literal["audio", "audio_picture", "rf_picture"]


class EventCopy(Struct):
    event: Event
    start_utc: Utc
    alarm_utc: Utc
    end_utc: Utc | None
    silenced: bool = False
    models: dict[str, str] = {}
    mark: Literal["true", "false"] | None = None
    note: str = ""

    def __post_init__(self) -> None:
        event = self.event
        if not all(abs(n or 0) < 1e10 for n in (event.number, event.start_s, event.end_s)):
            raise ValueError("an event's number or time is out of range")
        if (event.end_s is None) != (self.end_utc is None):
            raise ValueError("an event has only half an end")


class RunCopy(Struct):
    """Some rows of one run. An event is named by its number."""

    id: Name
    recording: str
    replay: bool
    simulated: bool
    place: Place
    start_utc: Utc
    last_utc: Utc
    events: list[EventCopy] = []
    bearings: list[tuple[int, Utc, Degrees, Confidence]] = []
    sightings: list[tuple[Utc, Sighting]] = []
    health: list[tuple[Utc, Health]] = []
    listening: list[tuple[Name, Utc, Utc, Trust]] = []


class FileCopy(Struct):
    event_id: Name
    kind: FileKind
    start_s: float | None
    content: bytes


class Request(Struct):
    id: Name
    since_utc: Utc
    files_since_utc: Utc
    remarks: list[Remark]


class Reply(Struct):
    id: Name
    since_utc: Utc
    files_since_utc: Utc
    """With `since_utc`, what to ask for next."""
    has_more: bool
    runs: list[RunCopy]
    remarks: list[Remark]
    files: list[FileCopy]


def answer(log: LogReader, station: str, request: Request, *, with_sound: bool) -> Reply:
    """Of that station's live runs only."""
    for remark in request.remarks:
        if remark.station == station:
            log.add_remark(remark)
    now_utc = time.time()
    since_utc = min(request.since_utc, now_utc - _LATE_S)  # The clock may have been set back.
    until_utc = _end_of_piece(log, since_utc)
    has_more = until_utc < now_utc
    runs = {
        run["id"]: _copy(log, run, since_utc, until_utc)
        for run in log.runs(since_utc, until_utc)
        if run["station"] == station and not run["replay"]
    }
    for event in log.events(since_utc, until_utc):
        if copy := runs.get(event["run_id"]):
            _add_event(log, copy, event, since_utc, until_utc)
    files: list[FileCopy] = []
    files_since_utc = min(request.files_since_utc, now_utc)
    if not has_more:
        files, files_since_utc = _next_files(log, station, files_since_utc, with_sound)
    return Reply(
        request.id,
        until_utc if has_more else now_utc - _LATE_S,
        files_since_utc,
        has_more or bool(files),
        list(runs.values()),
        log.remarks(station, since_utc, until_utc),
        files,
    )


def _end_of_piece(log: LogReader, since_utc: float) -> float:
    def nth(table: str, column: str, count: int) -> float:
        sql = f"SELECT {column} AS utc FROM {table} WHERE utc > :since ORDER BY 1 LIMIT 1 OFFSET :n"
        rows = log.query(sql, since=since_utc, n=count)
        return rows[0]["utc"] if rows else math.inf

    until_utc = min(
        nth("events", "alarm_utc", _EVENTS_A_PIECE),
        nth("sightings", "time_utc", _ROWS_A_PIECE),
        nth("health", "time_utc", _ROWS_A_PIECE),
    )
    for event in list(log.events(since_utc, until_utc)):  # Each has bearings while it lasts.
        full_utc = max(event["alarm_utc"], since_utc) + _ROWS_A_PIECE
        if (event["end_utc"] or time.time()) > full_utc:
            until_utc = min(until_utc, full_utc)
    return until_utc


def _copy(log: LogReader, run: Row, since_utc: float, until_utc: float) -> RunCopy:
    def rows(table: str, first: str = "time_utc", last: str = "time_utc") -> list[Row]:
        sql = f"SELECT * FROM {table} WHERE +run = :run AND {last} >= :since AND {first} < :until"
        return log.query(sql, run=run["key"], since=since_utc, until=until_utc)

    return RunCopy(
        **{name: run[name] for name in _RUN_FIELDS},
        place=Place(run["latitude_deg"], run["longitude_deg"], run["heading_deg"]),
        sightings=[(row["time_utc"], decode(row["record"])) for row in rows("sightings")],
        health=[(row["time_utc"], from_json({"type": "health", **row})) for row in rows("health")],
        listening=[
            (row["sensor"], row["start_utc"], row["end_utc"], row["state"])
            for row in rows("listening", "start_utc", "end_utc")
            if row["sensor"] != FUSED
        ],
    )


def _add_event(log: LogReader, copy: RunCopy, row: Row, since_utc: float, until_utc: float) -> None:
    last_utc = min((row["end_utc"] or math.inf) + 0.001, until_utc)
    run = log.run(copy.id)
    if row["state"] != "ended":
        row = row | {"end_s": None, "end_utc": None}
    kept = {name: row[name] for name in EventCopy.__struct_fields__[1:]}
    copy.events.append(EventCopy(from_json(row), **kept))
    for window, end_utc in log.run_windows(run["key"], max(row["alarm_utc"], since_utc), last_utc):
        bearing_deg = compass_bearing_deg(window.azimuth_deg, copy.place.heading_deg)
        if bearing_deg is not None and window.detected and window.sensor != FUSED:
            middle_utc = end_utc - (window.end_s - window.start_s) / 2
            confidence = 1.0 if window.azimuth_confidence is None else window.azimuth_confidence
            copy.bearings.append((row["number"], middle_utc, bearing_deg, confidence))


def _next_files(
    log: LogReader, station: str, since_utc: float, with_sound: bool
) -> tuple[list[FileCopy], float]:
    """The oldest file written since then, and when that was. One at a time, since an alarm would
    have to wait for it on a slow link.
    """
    settled_utc = time.time() - _FILES_SETTLE_S
    found = [
        (file, event["id"], kind)
        for event in list(log.events(since_utc - _FILES_LATE_S))
        if event["station"] == station and not event["replay"]
        for kind, file in log.evidence(event["id"]).items()
        if (kind.endswith("_picture") or (kind == "audio" and with_sound))
        and since_utc < file.modified_utc <= settled_utc
        and file.size_bytes <= MAX_FILE_BYTES
    ]
    first_utc = min((file.modified_utc for file, _, _ in found), default=settled_utc)
    return [
        FileCopy(event_id, kind, file.start_s, file.path.read_bytes())  # type: ignore[arg-type]
        for file, event_id, kind in found
        if file.modified_utc == first_utc
    ], max(first_utc, since_utc)
