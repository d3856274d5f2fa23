"""Reads a log, which a station may be writing, and stores users' remarks and silences in it."""

import json
import math
import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct
from msgspec.structs import asdict

from ..errors import InputError
from ..place import compass_bearing_deg
from ..records import Status, Window, decode, from_json, to_json
from .log_file import open_log

Row = dict[str, Any]
Utc = Annotated[float, Meta(ge=0, le=3e10)]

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
CURRENT_SILENCE = "SELECT * FROM silences WHERE start_utc <= :now AND :now < end_utc"
SOURCE_FIELDS = ("station", "recording", "replay", "simulated")
_SOURCE = ", ".join(SOURCE_FIELDS)
_RUNS = f"SELECT runs.*, {_RUNNING} AS running FROM runs"
_EVENTS = f"""SELECT events.*, runs.id AS run_id, {_SOURCE},
    coalesce((SELECT incident FROM incidents WHERE event = events.id), events.id) AS incident,
    heading_deg, last_s, last_utc, {_RUNNING} AS running, NOT replay AND EXISTS (SELECT 1 FROM
        silences AS s WHERE alarm_utc BETWEEN s.start_utc AND s.end_utc) AS silenced
    FROM events JOIN runs ON run = runs.key"""
_WINDOWS = """SELECT sensor, start_s, end_s, score, threshold, identity AS model, details, end_utc
    FROM windows JOIN models ON windows.model = models.key
    WHERE run = :run AND end_utc >= :since AND end_utc < :until ORDER BY end_utc"""


class Remark(Struct, frozen=True):
    """What a user said of an event or of an outage. The latest of each kind stands."""

    subject: str
    """An event's id, or <station>/<part>."""
    kind: Literal["mark", "note", "acknowledged"]
    time_utc: Utc
    station: str
    value: str
    """The mark or the note, or the address of the browser that acknowledged."""

    def __post_init__(self) -> None:
        if len(self.value) > MAX_NOTE_CHARACTERS:
            raise InputError(f"a note holds at most {MAX_NOTE_CHARACTERS} characters")
        if self.kind == "mark" and self.value not in ("true", "false", ""):
            raise InputError("a mark is true, false or none")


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


class LogReader(AbstractContextManager["LogReader"]):
    """For one thread at a time. Periods are half open, in seconds since 1970."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser()
        self._connection = open_log(self.path, create=False)
        self._connection.row_factory = sqlite3.Row

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def query(self, sql: str, **values: object) -> list[Row]:
        """The statement may also use `:now`."""
        return list(self._stream(sql, **values))

    def _stream(self, sql: str, **values: object) -> Iterator[Row]:
        with self._cursor(sql, values) as cursor:
            flags = {"replay", "simulated"} & {column[0] for column in cursor.description or ()}
            for row in map(dict, cursor):
                yield row | {flag: bool(row[flag]) for flag in flags} if flags else row

    @contextmanager
    def _cursor(self, sql: str, values: Mapping[str, object]) -> Iterator[sqlite3.Cursor]:
        try:
            yield self._connection.execute(sql, {"now": time.time(), **values})
        except sqlite3.Error as error:
            raise InputError(f"{self.path}: cannot use the log ({error})") from error

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing, with other writers kept out. One may lie within another."""
        if self._connection.in_transaction:
            yield
            return
        self.query("BEGIN IMMEDIATE")
        try:
            yield
            self.query("COMMIT")
        finally:
            self._connection.rollback()

    def is_hub(self) -> bool:
        return bool(self.query("SELECT 1 FROM stations LIMIT 1"))

    def runs(self, since_utc: float = -math.inf, until_utc: float = math.inf) -> list[Row]:
        """In the order they were begun."""
        sql = f"""{_RUNS} WHERE iif(replay, last_utc, max(last_utc, written_utc)) >= :since
            AND min(start_utc, last_utc - last_s) < :until ORDER BY key"""
        return self.query(sql, since=since_utc, until=until_utc)

    def run(self, run_id: str) -> Row:
        return self.query(f"{_RUNS} WHERE id = :id", id=run_id)[0]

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

    def current_runs(self) -> list[Row]:
        """Each station's, in a hub's log. Or else the live ones, or else the latest that was live,
        or else the latest replay.
        """
        if self.is_hub():
            return self.query(f"{_RUNS} JOIN stations ON run = key WHERE NOT retired")
        newest = "SELECT max(key) FROM runs WHERE NOT replay GROUP BY station"
        live = self.query(f"{_RUNS} WHERE key IN ({newest}) AND running")
        return live or self.query(f"{_RUNS} ORDER BY replay, key DESC LIMIT 1")

    def events(self, since_utc: float = -math.inf, until_utc: float = math.inf) -> Iterator[Row]:
        """Those that overlap the period, oldest first."""
        sql = f"""{_EVENTS} WHERE events.start_utc < :until
            AND coalesce(end_utc, last_utc) >= :since ORDER BY alarm_utc, events.id"""
        return map(_event, self._stream(sql, since=since_utc, until=until_utc))

    def incident_events(self, incident_id: str) -> list[Row]:
        sql = f"""{_EVENTS} WHERE events.id IN
            (SELECT :id UNION SELECT event FROM incidents WHERE incident = :id)
            ORDER BY events.id != :id, alarm_utc"""
        return [_event(row) for row in self.query(sql, id=incident_id)]

    def incident_ids(self, event_ids: Iterable[str]) -> dict[str, str]:
        """By event, for those that the log has."""
        sql = """SELECT id, coalesce(incident, id) AS incident FROM events
            LEFT JOIN incidents ON event = id WHERE id IN (SELECT value FROM json_each(:ids))"""
        return {row["id"]: row["incident"] for row in self.query(sql, ids=json.dumps([*event_ids]))}

    def fixes(self, since_utc: float = -math.inf, until_utc: float = math.inf) -> Iterator[Row]:
        """Where bearings crossed, incident by incident. Only a hub's log has any."""
        sql = """SELECT 'fix' AS type, * FROM fixes
            WHERE time_utc >= :since AND time_utc < :until ORDER BY incident, time_utc"""
        return self._stream(sql, since=since_utc, until=until_utc)

    def event(self, event_id: str) -> Row:
        for row in self.query(f"{_EVENTS} WHERE events.id = :id", id=event_id):
            return _event(row)
        raise InputError(f"{self.path.name}: no event {event_id}")

    def windows(self, since_utc: float = -math.inf, until_utc: float = math.inf) -> Iterator[Row]:
        """Run by run, and by time within a run."""
        for run in self.runs(since_utc, until_utc):
            source, heading_deg = {name: run[name] for name in SOURCE_FIELDS}, run["heading_deg"]
            for window, end_utc in self.run_windows(run["key"], since_utc, until_utc):
                bearing_deg = compass_bearing_deg(window.azimuth_deg, heading_deg)
                yield to_json(window) | source | {"end_utc": end_utc, "bearing_deg": bearing_deg}

    def window_columns(
        self, since_utc: float, until_utc: float
    ) -> Iterator[tuple[Row, dict[str, Sequence[Any]]]]:
        """Those of `windows` as they are stored, a few hundred at a time, each with its run."""
        for run in self.runs(since_utc, until_utc):
            values = {"run": run["key"], "since": since_utc, "until": until_utc}
            with self._cursor(_WINDOWS, values) as cursor:
                cursor.row_factory, names = None, [column[0] for column in cursor.description]
                while rows := cursor.fetchmany(256):
                    yield run, dict(zip(names, zip(*rows, strict=True), strict=True))

    def run_windows(
        self, run_key: int, since_utc: float, until_utc: float
    ) -> Iterator[tuple[Window, float]]:
        """Each with its end in UTC."""
        for row in self._stream(_WINDOWS, run=run_key, since=since_utc, until=until_utc):
            end_utc = row.pop("end_utc")
            details = json.loads(row.pop("details") or "{}")
            yield from_json({"type": "window", **row, **details}), end_utc

    def sightings(self, since_utc: float = -math.inf, until_utc: float = math.inf) -> Iterator[Row]:
        """Oldest first. A drone is known by its `run_id` and its `track`."""
        sql = f"""SELECT record, time_utc, id AS run_id, {_SOURCE}
            FROM sightings JOIN runs ON run = key
            WHERE time_utc >= :since AND time_utc < :until ORDER BY time_utc"""
        for row in self._stream(sql, since=since_utc, until=until_utc):
            yield json.loads(row.pop("record")) | row

    def possibles(self, since_utc: float = -math.inf, until_utc: float = math.inf) -> Iterator[Row]:
        """The spells in which there were signs of a drone too weak for an alarm."""
        sql = f"""SELECT 'possible' AS type, start_s, end_s, p.start_utc, end_utc, {_SOURCE}
            FROM possibles AS p JOIN runs ON run = key
            WHERE end_utc >= :since AND p.start_utc < :until ORDER BY p.start_utc"""
        return self._stream(sql, since=since_utc, until=until_utc)

    def status(self, run_key: int) -> Status | None:
        """The run's latest."""
        rows = self.query("SELECT record FROM status WHERE run = :run", run=run_key)
        return decode(rows[0]["record"]) if rows else None

    def health(self, since_utc: float = -math.inf, until_utc: float = math.inf) -> Iterator[Row]:
        sql = f"""SELECT 'health' AS type, sensor, state, detail, time_s, time_utc, {_SOURCE}
            FROM health JOIN runs ON run = key
            WHERE time_utc >= :since AND time_utc < :until ORDER BY time_utc"""
        return self._stream(sql, since=since_utc, until=until_utc)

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

    def missing_evidence(self, event: Row, found: Mapping[str, EvidenceFile]) -> str:
        """Why an event lacks some of the usual evidence, in a sentence, or "" if it has it all."""
        listed = self.query("SELECT kind FROM evidence WHERE event = :id", id=event["id"])
        if len(listed) > len(found):
            return (
                "Evidence was saved, but has been deleted by the limits of age and size, or moved."
            )
        if found and ("audio" in found or "audio_picture" not in found):
            return ""
        if event["replay"] and not found:
            return "A replay saves no evidence: the recording is its evidence."
        if self.is_hub() and found:
            return "The sound stays at the station, unless its settings have share_sound."
        if self.is_hub():
            return "The station has sent no evidence. Its own page may have some."
        if found:
            return "The station's settings keep no sound."
        if event["state"] == "open":
            return "No evidence has been saved yet."
        return "No evidence was saved: it was switched off, or could not be written."

    def mark(self, event_id: str, mark: str | None, note: str | None = None) -> None:
        """`mark` is "true", "false" or None. A note of None leaves the old one."""
        subjects = [(self.event(event_id)["station"], event_id)]
        with self.transaction():
            self.remark("mark", mark or "", subjects)
            if note is not None:
                self.remark("note", note, subjects)

    def remark(self, kind: Any, value: str, subjects: Iterable[tuple[str, str]]) -> None:
        """Say it now of each subject, which is given after its station."""
        sql = "SELECT max(time_utc) AS utc FROM remarks WHERE subject = :subject AND kind = :kind"
        for station, subject in subjects:
            (before,) = self.query(sql, subject=subject, kind=kind)
            time_utc = max(time.time(), (before["utc"] or 0.0) + 0.001)  # Clocks may disagree.
            self.add_remark(Remark(subject, kind, time_utc, station, value))

    def add_remark(self, remark: Remark) -> None:
        """Remarks may repeat, or come in any order."""
        sql = "INSERT OR IGNORE INTO remarks VALUES (:subject, :kind, :time_utc, :station, :value)"
        with self.transaction():
            self.query(sql, **asdict(remark))
            if remark.kind != "acknowledged":
                value = "nullif(value, '')" if remark.kind == "mark" else "value"
                sql = f"""UPDATE events SET {remark.kind} = (SELECT {value} FROM remarks
                    WHERE subject = id AND kind = :kind ORDER BY time_utc DESC)
                    WHERE id = :subject"""
                self.query(sql, **asdict(remark))

    def remarks(self, station: str, since_utc: float, until_utc: float = math.inf) -> list[Remark]:
        sql = """SELECT * FROM remarks
            WHERE station = :station AND time_utc >= :since AND time_utc < :until"""
        rows = self.query(sql, station=station, since=since_utc, until=until_utc)
        return [Remark(**row) for row in rows]

    def acknowledgements(self, subjects: Iterable[str]) -> dict[str, float]:
        """When each was last acknowledged, if it ever was."""
        sql = """SELECT subject, max(time_utc) AS utc FROM remarks WHERE kind = 'acknowledged'
            AND subject IN (SELECT value FROM json_each(:subjects)) GROUP BY subject"""
        rows = self.query(sql, subjects=json.dumps([*subjects]))
        return {row["subject"]: row["utc"] for row in rows}

    def marked_alarms(self) -> list[MarkedAlarm]:
        """Every marked event whose sound can still be had."""
        paths = {run["id"]: run["path"] for run in self.runs()}
        alarms = []
        for event in map(_event, self.query(f"{_EVENTS} WHERE mark IS NOT NULL")):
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
        # At one stroke, or an alarm could slip out between a silence and its extension.
        with self.transaction():
            now_utc = time.time()
            self.query("UPDATE silences SET end_utc = :now WHERE end_utc > :now", now=now_utc)
            if duration_s > 0:
                sql = "INSERT INTO silences VALUES (:now, :now + :duration, :reason)"
                self.query(sql, now=now_utc, duration=duration_s, reason=reason)

    def current_silence(self) -> Row | None:
        return next(iter(self.query(CURRENT_SILENCE)), None)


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
        "state": state,
        "sensors": json.loads(row["sensors"]),
        "models": json.loads(row["models"]),
        "silenced": bool(row["silenced"] or details.get("silenced")),
        "bearing_deg": bearing_deg,
    }
