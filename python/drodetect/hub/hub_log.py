"""Writes a hub's log: copies of the stations' rows, and the incidents and positions they make."""

import cmath
import json
import math
import sqlite3
import time
from collections import defaultdict
from functools import cache
from pathlib import Path

from ..errors import InputError
from ..files import replacing
from ..records import Event, Status, encode
from ..store.ageing import EventAges, advance_ages, note_age
from ..store.evidence_store import prune_evidence
from ..store.log_file import open_log
from ..store.log_limits import trim_step
from ..store.log_reader import LogReader
from ..store.sync import EventCopy, FileCopy, Reply, RunCopy
from .grouping import RESTART_S, Bearings, StationEvent, group, position

MAX_AGE_DAYS, MAX_EVIDENCE_AGE_DAYS, MAX_BYTES = 90, 30, 2_000_000_000
_LEAST_CONFIDENCE = 0.2
_COMPARED_S = 120
_END_IS_LOST_S = 30.0
_FILE_NAMES = {"audio": "audio.wav", "audio_picture": "audio.png", "rf_picture": "rf.png"}


class HubLog(LogReader):
    """Call the methods within a `transaction`, and `regroup` last. A row may come any number of
    times, in any order.
    """

    def __init__(self, path: Path) -> None:
        open_log(path, create=True).close()
        super().__init__(path)
        if not self.is_hub() and any(not run["replay"] for run in self.runs()):
            self.close()
            raise InputError(f"{path}: this is a station's log, and a hub needs one of its own")
        self._execute = self._connection.execute
        self._evidence = self.path.with_name(f"{self.path.stem}-evidence")
        self._changed_utc: dict[str, float] = {}
        """For each event that has changed, the time of its earliest new bearing."""

    def add_run(self, station: str, copy: RunCopy) -> int:
        """Returns the run's key."""
        place = copy.place
        is_new = not self._execute("SELECT 1 FROM runs WHERE id = ?", (copy.id,)).fetchall()
        found = self._execute(
            """INSERT INTO runs (id, recording, station, latitude_deg, longitude_deg, heading_deg,
                replay, simulated, start_utc, last_utc, last_s, written_utc, ended)
            VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?10 - ?9, min(?10, ?11), ?7)
            ON CONFLICT (id) DO UPDATE SET start_utc = min(start_utc, ?9),
                replay = replay OR ?7, simulated = simulated OR ?8,
                last_utc = max(last_utc, ?10), last_s = max(last_utc, ?10) - min(start_utc, ?9),
                written_utc = max(written_utc, min(?10, ?11)) WHERE station = ?3 RETURNING key""",
            (copy.id, copy.recording, station, place.latitude_deg, place.longitude_deg,
             place.heading_deg, copy.replay, copy.simulated, copy.start_utc, copy.last_utc,
             time.time()),
        ).fetchall()  # fmt: skip
        if not found:
            raise ValueError("that run is another station's")
        key: int = found[0]["key"]
        if is_new:  # By our own count, since its clock may be years out.
            note_age(self._connection, key, 0.0)
        if not copy.replay:
            self._execute(
                "INSERT OR IGNORE INTO stations (name, run, files_since_utc) VALUES (?, ?, ?)",
                (station, key, time.time() - 86_400),
            )
        for event in copy.events:
            self._add_event(key, copy.id, event)
        for number, utc, bearing_deg, confidence in copy.bearings:
            row = (f"{copy.id}-{number}", round(round(utc, 3), 1), bearing_deg, confidence)
            if self._execute("INSERT OR IGNORE INTO bearings VALUES (?, ?, ?, ?)", row).rowcount:
                self._note_change(row[0], row[1])
        self._connection.executemany(
            """INSERT INTO sightings SELECT ?1, ?2, ?3, ?4, ?5, ?6 WHERE NOT EXISTS
            (SELECT 1 FROM sightings WHERE run = ?1 AND time_s = ?4 AND track IS ?2)""",
            [(key, s.track, s.serial, s.time_s, t, encode(s).decode()) for t, s in copy.sightings],
        )
        self._connection.executemany(
            """INSERT INTO health SELECT ?1, ?2, ?3, ?4, ?5, ?6 WHERE NOT EXISTS (SELECT 1
            FROM health WHERE (run, sensor, state) = (?1, ?2, ?3) AND abs(time_utc - ?6) < 2)""",
            [(key, h.sensor, h.state, h.detail, t - copy.start_utc, t) for t, h in copy.health],
        )
        self._connection.executemany(
            "REPLACE INTO listening VALUES (?, ?, ?, ?, ?)", [(key, *r) for r in copy.listening]
        )
        return key

    def add_status(self, station: str, copy: RunCopy, status: Status) -> None:
        """For one that has just been sent."""
        if status.state != "drone":
            # The end of such an event was lost on the way. The station's log may yet give it.
            self._execute(
                """UPDATE events SET end_utc = alarm_utc, end_s = alarm_s WHERE end_s IS NULL
                AND run = (SELECT key FROM runs WHERE id = ?) AND alarm_utc < ?
                AND NOT EXISTS (SELECT 1 FROM stations WHERE name = ? AND since_utc > 0)""",
                (copy.id, copy.last_utc - _END_IS_LOST_S, station),
            )
        key = self.add_run(station, copy)
        self._execute("REPLACE INTO status VALUES (?, ?)", (key, encode(status).decode()))
        self._execute("UPDATE stations SET run = ?, retired = 0 WHERE name = ?", (key, station))

    def add_borne_out(self, copy: RunCopy, since_utc: float) -> None:
        """The hub's own event, for weak signs that another station bears out. It is stored as
        ended each time, so that a hub that is killed does not leave it open.
        """
        run = self.run(copy.id)
        start_s, end_s = since_utc - run["start_utc"], copy.last_utc - run["start_utc"]
        event = Event(int(since_utc), start_s, start_s, end_s, (), 0.0)
        self._add_event(run["key"], copy.id, EventCopy(event, since_utc, since_utc, copy.last_utc))

    def add_reply(self, station: str, reply: Reply, asked_utc: float) -> None:
        for copy in reply.runs:
            self.add_run(station, copy)
        for remark in reply.remarks:
            if remark.station == station:
                self.add_remark(remark)
                self._note_change(remark.subject)
        for file in reply.files:
            self._add_file(station, file)
        self._execute(
            """UPDATE stations SET since_utc = ?, files_since_utc = ?, remarks_since_utc = ?
            WHERE name = ?""",
            (reply.since_utc, reply.files_since_utc, asked_utc, station),
        )

    def retired(self) -> set[str]:
        return {row["name"] for row in self.query("SELECT name FROM stations WHERE retired")}

    def retire(self, station: str) -> None:
        self._execute("UPDATE stations SET retired = 1 WHERE name = ?", (station,))

    def beat(self, stations: list[str]) -> None:
        """Vouch for these stations, as a station does for itself in its own log."""
        self._execute(
            """UPDATE runs SET written_utc = ? WHERE key IN
            (SELECT run FROM stations WHERE name IN (SELECT value FROM json_each(?)))""",
            (time.time(), json.dumps(stations)),
        )

    def trim(self) -> bool:
        """Outside a transaction. True if there is more to do."""
        log = self._connection
        advance_ages(log)
        if trim_step(log, MAX_AGE_DAYS, MAX_BYTES, MAX_EVIDENCE_AGE_DAYS):
            return True
        if self._evidence.exists():
            prune_evidence(
                self._evidence, EventAges(log).of, MAX_EVIDENCE_AGE_DAYS * 86_400, MAX_BYTES
            )
        return False

    def regroup(self) -> None:
        """Work out afresh the incidents around each event that has changed."""
        while self._changed_utc:
            event_id = next(iter(self._changed_utc))
            events = self._events_around(event_id)
            compared = cache(lambda id_: self._bearings(id_, -math.inf, _COMPARED_S))
            for members in group(events, compared):
                self._file(members)
            for id_ in (event_id, *(event.id for event in events)):
                self._changed_utc.pop(id_, None)

    def _note_change(self, event_id: str, bearing_utc: float = math.inf) -> None:
        self._changed_utc[event_id] = min(bearing_utc, self._changed_utc.get(event_id, math.inf))

    def _add_event(self, run_key: int, run_id: str, copy: EventCopy) -> None:
        """Word of an open event that comes late does not undo its end."""
        event, event_id = copy.event, f"{run_id}-{copy.event.number}"
        details = event.details | ({"silenced": True} if copy.silenced else {})
        self._execute(
            """INSERT INTO events (id, run, number, start_s, alarm_s, end_s, start_utc, alarm_utc,
                end_utc, sensors, peak_probability, models, details, mark, note)
            VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15)
            ON CONFLICT (id) DO UPDATE SET start_s = ?4, end_s = ?6, start_utc = ?7, end_utc = ?9,
                sensors = ?10, peak_probability = ?11, models = iif(?12 = '{}', models, ?12),
                details = json_patch(details, ?13)
            WHERE run = ?2 AND (end_s IS NULL OR ?6 IS NOT NULL)""",
            (event_id, run_key, event.number, event.start_s, event.alarm_s, event.end_s,
             copy.start_utc, copy.alarm_utc, copy.end_utc, json.dumps(event.sensors),
             event.peak_probability, json.dumps(copy.models), json.dumps(details), copy.mark,
             copy.note),
        )  # fmt: skip
        self._note_change(event_id)

    def _add_file(self, station: str, file: FileCopy) -> None:
        sql = """SELECT events.rowid, alarm_utc FROM events JOIN runs ON run = key
            WHERE events.id = ? AND station = ?"""
        for row in self._execute(sql, (file.event_id, station)).fetchall():
            # Named as a station's folders are, but with no text that came from the broker.
            stamp = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime(row["alarm_utc"]))
            path = self._evidence / f"{stamp}-0-{row['rowid']}" / _FILE_NAMES[file.kind]
            path.parent.mkdir(0o700, parents=True, exist_ok=True)
            with replacing(path, private=True) as draft:
                draft.write_bytes(file.content)
            self._execute(
                "REPLACE INTO evidence VALUES (?, ?, ?, ?)",
                (file.event_id, file.kind, str(path.relative_to(self.path.parent)), file.start_s),
            )

    def _events_around(self, event_id: str) -> list[StationEvent]:
        """All that a chain of events, each close in time to the next, could join it to."""
        select = """SELECT events.id, station, run, events.start_utc, replay, simulated,
            max(events.start_utc, coalesce(end_utc, last_utc)) AS last_utc, latitude_deg,
            longitude_deg, details ->> 'serials' AS serials,
            details ->> '$.drones[0].sighting.latitude_deg' AS claimed_latitude_deg,
            details ->> '$.drones[0].sighting.longitude_deg' AS claimed_longitude_deg,
            EXISTS (SELECT 1 FROM bearings WHERE event = events.id) AS has_bearings
            FROM events JOIN runs ON run = key"""
        rows = self._execute(f"{select} WHERE events.id = ?", (event_id,)).fetchall()
        known = 0
        while len(rows) > known:
            known = len(rows)
            rows = self._execute(
                f"""{select} WHERE alarm_utc BETWEEN ?1 - 86400 AND ?2 + 600
                AND coalesce(end_utc, last_utc) >= ?1 AND events.start_utc <= ?2
                ORDER BY alarm_utc, events.id""",
                (
                    min(row["start_utc"] for row in rows) - RESTART_S,
                    max(row["last_utc"] for row in rows) + RESTART_S,
                ),
            ).fetchall()
        return [_station_event(row) for row in rows]

    def _bearings(self, event_id: str, since_utc: float, length_s: float = math.inf) -> Bearings:
        heard: defaultdict[int, list[complex]] = defaultdict(list)
        sql = """SELECT time_utc, bearing_deg, confidence FROM bearings
            WHERE event = ? AND time_utc >= ? AND confidence >= ? ORDER BY time_utc"""
        for utc, bearing_deg, sure in self._execute(sql, (event_id, since_utc, _LEAST_CONFIDENCE)):
            if len(heard) >= length_s:
                break
            heard[int(utc)].append(cmath.rect(sure, math.radians(bearing_deg)))
        return {second: sum(bearings) / len(bearings) for second, bearings in heard.items()}

    def _file(self, events: list[StationEvent]) -> None:
        """Store one incident, and those of its positions that may have changed."""
        first, *later = ids = [event.id for event in events]
        since_utc = min(self._changed_utc.get(id_, math.inf) for id_ in ids)
        sql = "SELECT event FROM incidents WHERE incident = ?1 OR event = ?1"
        if {row["event"] for row in self._execute(sql, (first,))} != set(later):
            since_utc = 0.0
            self._execute("DELETE FROM incidents WHERE incident = ?1 OR event = ?1", (first,))
            many = self._connection.executemany
            many("REPLACE INTO incidents VALUES (?, ?)", [(id_, first) for id_ in later])
            many("DELETE FROM fixes WHERE incident = ?", [(id_,) for id_ in later])
        if later:
            self._share_remarks(events)
        if since_utc == math.inf:
            return
        since_utc = math.floor(since_utc)
        self._execute("DELETE FROM fixes WHERE incident = ? AND time_utc >= ?", (first, since_utc))
        heard = defaultdict(list)
        for event in events:
            for second, bearing in self._bearings(event.id, since_utc).items():
                if event.position_deg:
                    heard[second].append((event.position_deg, bearing))
        sql = """SELECT CAST(time_utc AS INTEGER), avg(time_utc) FROM bearings
            WHERE event IN (SELECT value FROM json_each(?)) AND time_utc >= ? GROUP BY 1"""
        for second, time_utc in self._execute(sql, (json.dumps(ids), since_utc)).fetchall():
            if found := position(heard[second]):
                *place_deg, fix = found
                ellipse = (fix.major_m, fix.minor_m, fix.major_bearing_deg)
                row = (first, time_utc, *place_deg, *ellipse, fix.bearings)
                self._execute("INSERT INTO fixes VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)

    def _share_remarks(self, events: list[StationEvent]) -> None:
        """The events that have no mark or acknowledgement take their incident's."""
        sql = """SELECT subject, value FROM remarks WHERE kind = ?
            AND subject IN (SELECT value FROM json_each(?)) ORDER BY time_utc"""
        for kind in ("mark", "acknowledged"):
            rows = self._execute(sql, (kind, json.dumps([event.id for event in events]))).fetchall()
            if made := {row["subject"] for row in rows}:
                lacking = [(event.station, event.id) for event in events if event.id not in made]
                self.remark(kind, rows[-1]["value"], lacking)


def _station_event(row: sqlite3.Row) -> StationEvent:
    fields = dict(row)
    position_deg = fields.pop("latitude_deg"), fields.pop("longitude_deg")
    fields["claimed_deg"] = fields.pop("claimed_latitude_deg"), fields.pop("claimed_longitude_deg")
    fields["serials"] = frozenset(json.loads(row["serials"] or "[]"))
    return StationEvent(**fields, position_deg=None if None in position_deg else position_deg)
