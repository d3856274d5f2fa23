"""A log's events as incidents. In a station's own log, each event is an incident by itself.

An incident has the id of its first event, and only its later events are in the table `incidents`.
"""

import json
import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Literal

import msgspec

from ..errors import InputError
from ..place import distance_m
from ..records import Drone, are_twin_serials, replace
from .log_reader import LogReader, Row

_LONGEST_TRACK = 1000
_MOST_COMPARED = 100
_TWINS_WITHIN_M = 300.0
"""Two stations may have last heard a drone 10 s apart."""
_MEMBERS = "events LEFT JOIN incidents ON event = events.id"
_INCIDENT = "coalesce(incident, events.id)"
_LISTS = ("sensors", "serials", "link_families")


class Search(msgspec.Struct):
    until_utc: float = math.inf
    skip: int = 0
    """Counted back from `until_utc`. Below zero it reaches later incidents."""
    mark: Literal["", "true", "false", "none"] = ""
    sensor: str = ""
    serial: str = ""
    """Any part of one."""


@dataclass(eq=False)
class KnownDrone:
    """One drone, with the run and the track by which each station knows it."""

    drone: Drone
    tracks: set[tuple[str, int]] = field(default_factory=set)
    serials: set[str | None] = field(default_factory=set)


def find_incidents(log: LogReader, search: Search, count: int) -> tuple[list[Row], int, int]:
    """Newest first, with how many newer ones match and how many match in all."""

    def some(condition: str) -> str:
        return f"id IN (SELECT {_INCIDENT} FROM {_MEMBERS} WHERE {condition})"

    filters = {
        some("mark = :mark"): search.mark in ("true", "false"),
        f"NOT {some('mark IS NOT NULL')}": search.mark == "none",
        some("instr(sensors, json_quote(:sensor))"): search.sensor,
        some("instr(upper(details ->> 'serials'), upper(:serial))"): search.serial,
    }
    where = " AND ".join(["id NOT IN (SELECT event FROM incidents)", *filter(filters.get, filters)])
    values = msgspec.structs.asdict(search)
    sql = f"SELECT id, alarm_utc FROM events WHERE {where} ORDER BY alarm_utc DESC, id DESC"
    found = log.query(sql, **values)
    newer = sum(row["alarm_utc"] >= search.until_utc for row in found) + search.skip
    newer = max(0, newer if newer < len(found) else len(found) - count)
    return [incident(log, row["id"]) for row in found[newer : newer + count]], newer, len(found)


def incident(log: LogReader, event_id: str) -> Row:
    """The incident of an event, in the shape of its first event, with all of them in `events`."""
    events = log.incident_events(log.event(event_id)["incident"])
    ends_utc = [event["end_utc"] for event in events]
    marks, states = ({event[key] for event in events} for key in ("mark", "state"))
    sql = "SELECT * FROM fixes WHERE incident = :id ORDER BY time_utc DESC LIMIT 1"
    acknowledged = log.acknowledgements(event["id"] for event in events)
    # A station that stopped part way does not make it interrupted if another saw it to its end.
    last = max(events, key=lambda event: event["end_utc"] or math.inf)
    return events[0] | {
        **{key: sorted({item for e in events for item in e.get(key, ())}) for key in _LISTS},
        "events": events,
        "stations": sorted({event["station"] for event in events}),
        "state": "open" if "open" in states else last["state"],
        "start_utc": min(event["start_utc"] for event in events),
        "end_utc": None if None in ends_utc else max(ends_utc),
        "peak_probability": max(event["peak_probability"] for event in events),
        "silenced": all(event["silenced"] for event in events),
        "mark": next((mark for mark in ("true", "false") if mark in marks), None),
        "note": " / ".join(dict.fromkeys(event["note"] for event in events if event["note"])),
        "acknowledged_utc": min(acknowledged.values(), default=None),
        "drones": [known.drone for known in drones_of(events)],
        "fix": next(iter(log.query(sql, id=events[0]["id"])), None),
    }


def review(
    log: LogReader, event_id: str, changes: Mapping[str, str], note_seen: str | None
) -> None:
    """Give every event of the incident a "mark" or a "note". A note that has changed since it was
    seen is kept, and that is an error.
    """
    with log.transaction():
        found = incident(log, event_id)
        if "note" in changes and note_seen not in (None, found["note"]):
            raise InputError(f'someone else has changed the note to "{found["note"]}"')
        for kind, value in changes.items():
            log.remark(kind, value, [(event["station"], event["id"]) for event in found["events"]])


def acknowledge(log: LogReader, subjects: Iterable[str], by: str) -> None:
    """A subject is an event's id, or <station>/<part> for something that is down."""
    with log.transaction():
        for subject in subjects:
            station, is_outage, _ = subject.partition("/")
            events = [] if is_outage else incident(log, subject)["events"]
            pairs = [(event["station"], event["id"]) for event in events] or [(station, subject)]
            log.remark("acknowledged", by, pairs)


def unanswered(log: LogReader, since_utc: float, open_ids: Iterable[str]) -> list[Row]:
    """The incidents that call for a guard: those of the open events, and any since then that nobody
    has acknowledged or marked. Each has an `id`, a `station` and an `alarm_utc`.
    """
    sql = f"""SELECT {_INCIDENT} AS id, station, min(alarm_utc) AS alarm_utc
        FROM {_MEMBERS} JOIN runs ON run = key WHERE events.id IN (
            SELECT value FROM json_each(:open) UNION
            SELECT e.id FROM events AS e JOIN runs ON e.run = key
            WHERE e.alarm_utc > :since AND NOT replay AND e.mark IS NULL
            AND e.details ->> 'silenced' IS NULL
            AND NOT EXISTS (SELECT 1 FROM remarks WHERE subject = e.id AND kind = 'acknowledged')
            AND NOT EXISTS (SELECT 1 FROM silences AS s
                WHERE e.alarm_utc BETWEEN s.start_utc AND s.end_utc))
        GROUP BY 1 ORDER BY 3 DESC LIMIT 100"""
    return log.query(sql, since=since_utc, open=json.dumps(list(open_ids)))


def drones_of(events: Iterable[Row]) -> list[KnownDrone]:
    """Of one incident, whose stations may have heard the last of a drone far apart."""
    in_order = sorted(events, key=lambda event: event["end_utc"] or math.inf)
    by_run = ((e["run_id"], msgspec.convert(e.get("drones", ()), list[Drone])) for e in in_order)
    return distinct_drones(by_run, math.inf)


def distinct_drones(
    by_run: Iterable[tuple[str, Sequence[Drone]]], twins_within_m: float = _TWINS_WITHIN_M
) -> list[KnownDrone]:
    """Joins what stations say of one serial number, or of a DJI drone's two. It is harmless only
    if they all say so.
    """
    known: dict[object, KnownDrone] = {}
    for run_id, drones in by_run:
        claims: Counter[str | None] = Counter()  # Two drones may give one serial number.
        for drone in drones:
            serial = drone.sighting.serial
            claims[serial] += 1
            key = (serial, claims[serial]) if serial else (None, run_id, drone.track)
            if key not in known:
                latest = islice(reversed(known.values()), _MOST_COMPARED)
                twins = (k for k in latest if _is_twin(k, run_id, drone, twins_within_m))
                known[key] = next(twins, KnownDrone(drone))
            entry = known[key]
            entry.serials.add(serial)
            entry.tracks.add((run_id, drone.track))
            entry.drone = replace(
                drone,
                friendly=drone.friendly and entry.drone.friendly,
                distant=drone.distant and entry.drone.distant,
                borne_out_by=tuple(sorted({*drone.borne_out_by, *entry.drone.borne_out_by})),
            )
    return list(dict.fromkeys(known.values()))


def _is_twin(known: KnownDrone, run_id: str, drone: Drone, within_m: float) -> bool:
    """A station that hears both serial numbers has judged for itself."""
    pair = known.drone.sighting, drone.sighting
    return (
        len(known.serials) == 1
        and are_twin_serials(*(seen.serial for seen in pair))
        and all(run_id != other for other, _ in known.tracks)
        and distance_m(*((seen.latitude_deg, seen.longitude_deg) for seen in pair)) <= within_m
    )


def claimed_track(
    log: LogReader, known: KnownDrone, since_utc: float, until_utc: float
) -> list[Row]:
    """Where the drone said that it was, once a second at most."""
    sql = """SELECT record ->> 'latitude_deg' AS latitude_deg, min(time_utc) AS time_utc,
            record ->> 'longitude_deg' AS longitude_deg
        FROM sightings JOIN runs ON run = key WHERE time_utc BETWEEN :since AND :until
            AND id || '/' || track IN (SELECT value FROM json_each(:tracks))
            AND (record ->> 'latitude_deg') + (record ->> 'longitude_deg') IS NOT NULL
        GROUP BY CAST(time_utc AS INTEGER)"""
    tracks = json.dumps([f"{run_id}/{track}" for run_id, track in known.tracks])
    return _thinned(log.query(sql, since=since_utc, until=until_utc, tracks=tracks))


def crossed_track(log: LogReader, incident_id: str) -> list[Row]:
    """Where the stations' bearings crossed, once a second at most."""
    sql = "SELECT * FROM fixes WHERE incident = :id ORDER BY time_utc"
    return _thinned(log.query(sql, id=incident_id))


def _thinned(track: list[Row]) -> list[Row]:
    return track[:: -(1 + len(track) // _LONGEST_TRACK)][::-1]
