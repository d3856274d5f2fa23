"""Reads a log, which a station may be writing, and stores users' marks and silences in it."""

import json
import math
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from ..errors import InputError
from ..place import compass_bearing_deg
from ..records import Status, Window, decode, from_json, to_json
from .log_file import open_log

Row = dict[str, Any]

HEARTBEAT_LOST_S = 5.0
MAX_NOTE_CHARACTERS = 2000
LONGEST_SILENCE_S = 86_400.0
# A log may come from anyone, so it cannot offer any other file of this machine as evidence.
_PICTURES = {".png": "image/png", ".jpg": "image/jpeg"}
EVIDENCE_TYPES = {
    "audio": {".wav": "audio/wav", ".flac": "audio/flac", ".ogg": "audio/ogg"},
    "audio_picture": _PICTURES,
    "rf_picture": _PICTURES,
    "iq": dict.fromkeys((".sigmf", ".sigmf-data", ".sigmf-meta"), "application/octet-stream"),
}
_RUNNING = f"(NOT ended AND abs(:now - written_utc) < {HEARTBEAT_LOST_S})"
_EVENTS = f"""SELECT events.*, runs.id AS run_id, station, recording, replay, simulated,
    heading_deg, last_s, last_utc, {_RUNNING} AS running, NOT replay AND EXISTS (SELECT 1 FROM
        silences AS s WHERE alarm_utc BETWEEN s.start_utc AND s.end_utc) AS silenced
    FROM events JOIN runs ON run = runs.key"""
_WINDOWS = """SELECT sensor, start_s, end_s, score, threshold, identity AS model, details, end_utc
    FROM windows JOIN models ON windows.model = models.key
    WHERE run = :run AND end_utc >= :since AND end_utc < :until ORDER BY end_utc"""


@dataclass(frozen=True)
class EvidenceFile:
    path: Path
    media_type: str
    start_s: float | None
    size_bytes: int
    modified_utc: float


@dataclass(frozen=True)
class MarkedAlarm:
    """The sound of an event that a user has judged."""

    event_id: str
    is_drone: bool
    path: Path
    """The evidence's audio file, or else the recording (a file or a folder) that was replayed."""
    start_s: float
    end_s: float
    """The event's extent within `path`. It may run past the end of an excerpt."""
    sensors: tuple[str, ...]


class LogReader:
    """For one thread at a time. Periods are half open, in seconds since 1970."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser()
        self._connection = open_log(self.path, create=False)
        self._connection.row_factory = sqlite3.Row

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def query(self, sql: str, **values: object) -> Iterator[Row]:
        try:
            yield from map(dict, self._connection.execute(sql, {"now": time.time(), **values}))
        except sqlite3.Error as error:
            raise InputError(f"{self.path}: cannot use the log ({error})") from error

    def runs(self, since_utc: float = -math.inf, until_utc: float = math.inf) -> list[Row]:
        """In the order they were begun."""
        return list(
            self.query(
                f"""SELECT *, {_RUNNING} AS running FROM runs
                WHERE iif(replay, last_utc, max(last_utc, written_utc)) >= :since
                    AND min(start_utc, last_utc - last_s) < :until ORDER BY key""",
                since=since_utc,
                until=until_utc,
            )
        )

    def period(self) -> tuple[float, float] | None:
        """From the first record to the last."""
        (row,) = self.query(
            """SELECT min(first_utc) AS since, max(last_utc) AS until FROM (
                SELECT min(start_utc) AS first_utc, max(end_utc) AS last_utc FROM listening
                UNION ALL SELECT min(start_utc), max(coalesce(end_utc, alarm_utc)) FROM events
                UNION ALL SELECT min(time_utc), max(time_utc) FROM health
                UNION ALL SELECT NULL, max(written_utc) FROM runs WHERE NOT replay)"""
        )
        return None if row["since"] is None else (row["since"], row["until"])

    def current_run(self) -> Row | None:
        """The live run if there is one, or else the latest."""
        sql = f"""SELECT *, {_RUNNING} AS running FROM runs
            ORDER BY running AND NOT replay DESC, key DESC LIMIT 1"""
        return next(iter(list(self.query(sql))), None)

    def events(self, since_utc: float = -math.inf, until_utc: float = math.inf) -> Iterator[Row]:
        """Those that overlap the period, oldest first."""
        sql = f"""{_EVENTS} WHERE events.start_utc < :until
            AND coalesce(end_utc, last_utc) >= :since ORDER BY alarm_utc, events.id"""
        return map(_event, self.query(sql, since=since_utc, until=until_utc))

    def latest_events(self, count: int, *, skip: int = 0) -> list[Row]:
        sql = f"{_EVENTS} ORDER BY alarm_utc DESC, events.id DESC LIMIT :count OFFSET :skip"
        return [_event(row) for row in self.query(sql, count=count, skip=skip)]

    def event(self, event_id: str) -> Row:
        for row in list(self.query(f"{_EVENTS} WHERE events.id = :id", id=event_id)):
            return _event(row)
        raise InputError(f"{self.path.name}: no event {event_id}")

    def windows(self, since_utc: float = -math.inf, until_utc: float = math.inf) -> Iterator[Row]:
        """Run by run, and by time within a run."""
        for run in self.runs(since_utc, until_utc):
            source, heading_deg = _source(run), run["heading_deg"]
            for window, end_utc in self._run_windows(run["key"], since_utc, until_utc):
                bearing_deg = compass_bearing_deg(window.azimuth_deg, heading_deg)
                yield to_json(window) | source | {"end_utc": end_utc, "bearing_deg": bearing_deg}

    def window_columns(
        self, since_utc: float, until_utc: float
    ) -> Iterator[tuple[Row, dict[str, Sequence[Any]]]]:
        """Those of `windows` as they are stored, a thousand at a time, each with its run."""
        for run in self.runs(since_utc, until_utc):
            cursor = self._connection.cursor()
            cursor.row_factory = None
            try:
                cursor.execute(
                    _WINDOWS, {"run": run["key"], "since": since_utc, "until": until_utc}
                )
                while rows := cursor.fetchmany(1024):
                    names = (column[0] for column in cursor.description)
                    yield run | _source(run), dict(zip(names, zip(*rows, strict=True), strict=True))
            except sqlite3.Error as error:
                raise InputError(f"{self.path}: cannot use the log ({error})") from error

    def last_windows(
        self, run_key: int, last_utc: float, length_s: float
    ) -> Iterator[tuple[Window, float]]:
        """The end of a run: each window, with its end in UTC."""
        return self._run_windows(run_key, last_utc - length_s, last_utc + 1.0)

    def _run_windows(
        self, run_key: int, since_utc: float, until_utc: float
    ) -> Iterator[tuple[Window, float]]:
        for row in self.query(_WINDOWS, run=run_key, since=since_utc, until=until_utc):
            end_utc = row.pop("end_utc")
            details = json.loads(row.pop("details") or "{}")
            yield from_json({"type": "window", **row, **details}), end_utc

    def sightings(self, since_utc: float = -math.inf, until_utc: float = math.inf) -> Iterator[Row]:
        """Oldest first. A drone is known by its `run_id` and its `track`."""
        sql = """SELECT record, time_utc, id AS run_id, station, recording, replay, simulated
            FROM sightings JOIN runs ON run = key
            WHERE time_utc >= :since AND time_utc < :until ORDER BY time_utc"""
        for row in self.query(sql, since=since_utc, until=until_utc):
            yield json.loads(row.pop("record")) | row | _source(row)

    def possibles(self, since_utc: float = -math.inf, until_utc: float = math.inf) -> Iterator[Row]:
        """The spells in which there were signs of a drone too weak for an alarm."""
        sql = """SELECT start_s, end_s, p.start_utc, end_utc, station, recording, replay, simulated
            FROM possibles AS p JOIN runs ON run = key
            WHERE end_utc >= :since AND p.start_utc < :until ORDER BY p.start_utc"""
        for row in self.query(sql, since=since_utc, until=until_utc):
            yield {"type": "possible", **row, **_source(row)}

    def status(self, run_key: int) -> Status | None:
        """The run's latest."""
        rows = list(self.query("SELECT record FROM status WHERE run = :run", run=run_key))
        return decode(rows[0]["record"]) if rows else None

    def health(self, since_utc: float = -math.inf, until_utc: float = math.inf) -> Iterator[Row]:
        sql = """SELECT health.*, station, recording, replay, simulated FROM health
            JOIN runs ON run = key
            WHERE time_utc >= :since AND time_utc < :until ORDER BY time_utc"""
        for row in self.query(sql, since=since_utc, until=until_utc):
            del row["run"]
            yield {"type": "health", **row, **_source(row)}

    def evidence(self, event_id: str) -> dict[str, EvidenceFile]:
        """By kind: the files that still exist."""
        found = {}
        for row in self.query("SELECT * FROM evidence WHERE event = :id", id=event_id):
            path = (self.path.parent / row["path"]).resolve()
            media_type = EVIDENCE_TYPES.get(row["kind"], {}).get(path.suffix.lower())
            with suppress(OSError):
                if media_type and path.is_file():
                    status = path.stat()
                    found[row["kind"]] = EvidenceFile(
                        path, media_type, row["start_s"], status.st_size, status.st_mtime
                    )
        return found

    def mark(self, event_id: str, mark: str | None, note: str | None = None) -> None:
        """`mark` is "true", "false" or None. A note of None leaves the old one."""
        if len(note or "") > MAX_NOTE_CHARACTERS:
            raise InputError(f"a note holds at most {MAX_NOTE_CHARACTERS} characters")
        sql = "UPDATE events SET mark = :mark, note = coalesce(:note, note) WHERE id = :id"
        if not list(self.query(f"{sql} RETURNING id", id=event_id, mark=mark, note=note)):
            raise InputError(f"{self.path.name}: no event {event_id}")

    def marked_alarms(self) -> list[MarkedAlarm]:
        """Every marked event whose sound can still be had."""
        paths = {run["id"]: run["path"] for run in self.runs()}
        alarms = []
        for event in map(_event, list(self.query(f"{_EVENTS} WHERE mark IS NOT NULL"))):
            start_s, end_s = event["start_s"], event["end_s"] or event["alarm_s"]
            if audio := self.evidence(event["id"]).get("audio"):
                path, offset_s = audio.path, start_s if audio.start_s is None else audio.start_s
            elif (recording := paths[event["run_id"]]) and Path(recording).exists():
                path, offset_s = Path(recording), 0.0
            else:
                continue
            extent_s = (max(start_s - offset_s, 0.0), end_s - offset_s)
            is_drone = event["mark"] == "true"
            alarms.append(MarkedAlarm(event["id"], is_drone, path, *extent_s, (*event["sensors"],)))
        return alarms

    def silence(self, duration_s: float, reason: str = "") -> None:
        """Hold back alerts from now on for so long. 0 ends a silence."""
        if not 0 <= duration_s <= LONGEST_SILENCE_S:
            raise InputError(f"a silence lasts at most {LONGEST_SILENCE_S / 3600:.0f} hours")
        list(self.query("UPDATE silences SET end_utc = :now WHERE end_utc > :now"))
        if duration_s > 0:
            sql = "INSERT INTO silences VALUES (:now, :now + :duration, :reason)"
            list(self.query(sql, duration=duration_s, reason=reason))

    def current_silence(self) -> Row | None:
        sql = "SELECT * FROM silences WHERE start_utc <= :now AND :now < end_utc"
        return next(iter(list(self.query(sql))), None)


def _source(row: Row) -> Row:
    return {
        "station": row["station"],
        "recording": row["recording"],
        "replay": bool(row["replay"]),
        "simulated": bool(row["simulated"]),
    }


def _event(row: Row) -> Row:
    """An event that a crash left open is "interrupted", and ends at its run's last record."""
    details = json.loads(row.pop("details") or "{}")
    last_s, last_utc, running = row.pop("last_s"), row.pop("last_utc"), row.pop("running")
    state = "ended" if row["end_s"] is not None else "open" if running else "interrupted"
    if state == "interrupted":
        row |= {"end_s": last_s, "end_utc": last_utc}
    bearing_deg = compass_bearing_deg(details.get("azimuth_deg"), row.pop("heading_deg"))
    del row["run"]
    return {
        "type": "event",
        **details,
        **row,
        **_source(row),
        "state": state,
        "sensors": json.loads(row["sensors"]),
        "models": json.loads(row["models"]),
        "silenced": bool(row["silenced"]),
        "bearing_deg": bearing_deg,
    }
