"""The JSON messages that a station sends. docs/alerts.md describes their fields."""

import time
from dataclasses import asdict
from datetime import datetime
from typing import Any

import msgspec

from ..place import compass_bearing_deg
from ..records import Drone, Event, SensorStatus, Status, Window, to_json
from ..reports.lines import drone_text, printable
from ..sensors import device_name
from ..store.run import Run, iso_utc

FORMAT_VERSION = 1
_NAMED_DRONES = 3
Message = dict[str, Any]


def _message(run: Run, kind: str, utc: float, **fields: object) -> Message:
    return {
        "format": FORMAT_VERSION,
        "kind": kind,
        "station": run.station,
        "run": run.id,
        "time": iso_utc(utc),
        "sent": iso_utc(time.time()),
        "replay": run.replay,
        "simulated": run.simulated,
        "recording": printable(run.recording),
        **asdict(run.place),
        **fields,
    }


def _alert(run: Run, kind: str, id_: str, time_s: float, text: str, **fields: object) -> Message:
    label = "[simulated] " if run.simulated else "[replay] " if run.replay else ""
    text = f"{label}{run.station}: {text}"
    return _message(run, kind, run.utc(time_s), id=id_, text=text, **fields)


def event_fields(run: Run, event: Event) -> Message:
    return {
        **to_json(event),
        "id": run.event_id(event.number),
        "start": iso_utc(run.utc(event.start_s)),
        "alarm": iso_utc(run.utc(event.alarm_s)),
        "end": None if event.end_s is None else iso_utc(run.utc(event.end_s)),
        "bearing_deg": compass_bearing_deg(event.azimuth_deg, run.place.heading_deg),
    }


def event_alert(run: Run, event: Event) -> Message:
    fields = event_fields(run, event)
    if event.end_s is not None:
        text = f"drone gone after {event.end_s - event.start_s:.0f} s"
        return _alert(run, "alarm_end", f"{fields['id']}-end", event.end_s, text, event=fields)
    text = "drone detected"
    if event.sensors:
        text += " by " + " and ".join(map(device_name, event.sensors))
    if fields["bearing_deg"] is not None:
        text += f", bearing {round(fields['bearing_deg']) % 360:03d}°"
    if event.drones:
        text += f": {_drones_text(event)}"
    return _alert(run, "alarm", f"{fields['id']}-alarm", event.alarm_s, text, event=fields)


def interrupted_alert(alarm: Message, end_s: float | None) -> Message:
    """The end of an alarm that an earlier run sent, and did not live to call off."""
    event = alarm["event"]
    end_s = event["alarm_s"] if end_s is None else end_s
    end = iso_utc(datetime.fromisoformat(event["alarm"]).timestamp() + end_s - event["alarm_s"])
    source = alarm["text"].partition(": drone detected")[0]
    return alarm | {
        "kind": "alarm_end",
        "id": f"{event['id']}-end",
        "time": end,
        "sent": iso_utc(time.time()),
        "text": f"{source}: the alarm is over because the station stopped; it has started again",
        "event": event | {"end": end, "end_s": end_s, "interrupted": True},
    }


def identified_alert(run: Run, event: Event, time_s: float) -> Message:
    """A serial number has been read since the alarm went out."""
    id_ = f"{run.event_id(event.number)}-identified-{len(event.serials)}"
    text = f"drone identified: {_drones_text(event)}"
    return _alert(run, "identified", id_, time_s, text, event=event_fields(run, event))


def _drones_text(event: Event) -> str:
    text = "; ".join(map(drone_text, event.drones[:_NAMED_DRONES]))
    return printable(text + "; and more" * (len(event.drones) > _NAMED_DRONES))


def sighting_message(run: Run, drone: Drone, event: Event | None) -> Message:
    """`event_id` is that of the alarm that the drone is a part of, if any."""
    is_part = event and any(drone.track == known.track for known in event.drones)
    event_id = run.event_id(event.number) if event and is_part else None
    utc = run.utc(drone.sighting.time_s)
    return _message(run, "sighting", utc, drone=msgspec.to_builtins(drone), event_id=event_id)


def sensor_alert(run: Run, number: int, sensor: str, state: SensorStatus, time_s: float) -> Message:
    is_down = state.state == "down"
    text = f"{device_name(sensor)} is {'down' if is_down else 'back'}"
    if state.detail:
        text += f" ({state.detail})"
    kind = "sensor_down" if is_down else "sensor_up"
    id_ = f"{run.id}-health-{number}"
    return _alert(
        run, kind, id_, time_s, text, sensor=sensor, state=state.state, detail=state.detail
    )


def bearing_message(run: Run, event: Event, window: Window) -> Message | None:
    bearing_deg = compass_bearing_deg(window.azimuth_deg, run.place.heading_deg)
    if bearing_deg is None:
        return None
    return _message(
        run,
        "bearing",
        run.utc((window.start_s + window.end_s) / 2),
        event_id=run.event_id(event.number),
        bearing_deg=bearing_deg,
        confidence=1.0 if window.azimuth_confidence is None else window.azimuth_confidence,
    )


def status_message(run: Run, status: Status, *, silenced: bool) -> Message:
    """A status of "drone" whose event is left out is that of a drone during a silence."""
    fields = to_json(status)
    return _message(
        run,
        "status",
        time.time(),
        state="silenced" if status.state == "drone" and not status.event else status.state,
        silenced=silenced,
        possible=status.possible,
        drones=fields.get("drones", []),
        sensors=fields["sensors"],
        event=status.event and event_fields(run, status.event),
    )
