"""What the banner says of one station or of many, and what is waiting to be acknowledged."""

import time
from contextlib import suppress
from pathlib import Path

from msgspec.structs import asdict

from ..errors import InputError
from ..sensors import SENSORS, device_name
from ..store.incidents import distinct_drones, unanswered
from ..store.log_reader import LogReader, Row
from .feed import Snapshot, StationState

RINGS_FOR_S = 12 * 3600
_LOGGED_WITHIN_S = 3.0
_LISTENING = {"clear", "possible", "fault", "partly_deaf"}


def shown_state(station: StationState) -> str:
    """A station's status says nothing of its log or its clock, but a guard must know."""
    if station.state != "clear":
        return station.state
    if station.status and station.status.possible:
        return "possible"
    return "fault" if station.down_since_utc or station.problem else "clear"


def overall_state(states: list[str]) -> str:
    """It is clear only if every station is."""
    if len(states) < 2 or {*states} in ({"clear"}, {"starting"}):
        return states[0] if states else "empty"
    if "drone" in states:
        return "drone"
    if not _LISTENING.intersection(states):
        return "deaf"
    if {*states} - {"clear", "possible", "fault", "starting"}:
        return "partly_deaf"
    return next(state for state in ("possible", "fault", "starting") if state in states)


def page_state(snapshot: Snapshot, log_path: Path) -> Row:
    stations = snapshot.stations
    state = overall_state([shown_state(station) for station in stations])
    if "broker" in snapshot.outages:
        state = "no_broker"
    elif snapshot.outages and state == "clear":
        state = "fault"
    live = [(station.run_id, station.status) for station in stations if station.status]
    parts = {*SENSORS, *(part for _, status in live for part in status.sensors)}
    from_log: Row = {"alarms": _alarms(snapshot, None, silenced=False), "silence": None}
    # A live alarm is shown whatever has become of the log.
    with suppress(InputError), LogReader(log_path) as log:
        silence = log.current_silence()
        alarms = _alarms(snapshot, log, silenced=bool(silence))
        from_log = {"alarms": alarms, "silence": silence, "is_hub": log.is_hub()}
    return {
        **asdict(snapshot),
        "state": state,
        "now_utc": time.time(),
        "stations": [asdict(station) | {"state": shown_state(station)} for station in stations],
        "drones": [known.drone for known in distinct_drones((id_, s.drones) for id_, s in live)],
        "sensors": list(SENSORS),
        "names": {part: device_name(part) for part in parts},
        **from_log,
        "is_hub": bool(snapshot.broker or from_log.get("is_hub")),
    }


def _alarms(snapshot: Snapshot, log: LogReader | None, *, silenced: bool) -> list[Row]:
    """Drones, with no `part`, and then parts that are down."""
    now_utc = time.time()
    stations = [
        station
        for station in snapshot.stations
        if not (silenced or station.silenced) and (station.simulated or not station.replay)
    ]
    open_events = {
        f"{s.run_id}-{s.status.event.number}": (s.name, s.zero_utc + s.status.event.alarm_s)
        for s in stations
        if s.status and s.status.event
    }
    logged = unanswered(log, now_utc - RINGS_FOR_S, open_events) if log else []
    alarms: list[tuple[str, str, str | None, float]]
    alarms = [(row["id"], row["station"], None, row["alarm_utc"]) for row in logged]
    in_log = log.incident_ids(open_events) if log else {}
    # A hub is given a moment to find whether a new event is part of an acknowledged incident.
    alarms += [
        (id_, name, None, alarm_utc)
        for id_, (name, alarm_utc) in open_events.items()
        if id_ not in in_log and not (log and abs(now_utc - alarm_utc) < _LOGGED_WITHIN_S)
    ]
    alarms += [
        (f"/{part}", "", part, outage.since_utc) for part, outage in snapshot.outages.items()
    ]
    if "broker" not in snapshot.outages:
        downs = ((s.name, *down) for s in stations for down in s.down_since_utc.items())
        alarms += [(f"{name}/{part}", name, part, since_utc) for name, part, since_utc in downs]
    acknowledged = log.acknowledgements(alarm[0] for alarm in alarms) if log else {}
    found = []
    for subject, name, part, since_utc in alarms:
        answered_utc = acknowledged.get(subject)
        if part is not None and (answered_utc or 0.0) < since_utc:
            answered_utc = None  # That was an earlier outage.
        found.append(
            {"subject": subject, "station": name, "part": part, "since_utc": since_utc}
            | {"acknowledged_utc": answered_utc}
        )
    return found
