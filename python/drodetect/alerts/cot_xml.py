"""A station's messages as Cursor-on-Target events."""

from datetime import datetime
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, tostring

from ..sensors import device_name
from ..store.run import iso_utc
from .messages import Message

DRONE_TYPE = "a-u-A-M-H-Q"  # Unknown affiliation, rotary-wing drone.
STATION_TYPE = "a-f-G-E-S"  # Friendly ground sensor.
DELETE_TYPE = "t-x-d-d"
STALE_AFTER_S = 60.0
_GONE_AFTER_S = 5.0
_UNKNOWN_M = 9_999_999.0


class Marker(NamedTuple):
    """A later one replaces an earlier one with the same uid."""

    uid: str
    type: str
    callsign: str
    remarks: str
    radius_m: float = _UNKNOWN_M


def cot_events(message: Message, radius_m: float) -> list[bytes]:
    """Two markers are kept up: the station's, and the alarm's, which has the station's position
    and `radius_m` around it.
    """
    kind, station = message["kind"], message["station"]
    events = []
    if kind in ("status", "sensor_down", "sensor_up"):
        events.append(_event(message, _station_marker(message)))
    if event := message.get("event"):
        remarks = message.get("text") or f"{station}: drone still present"
        uid = f"drodetect.{station}.{event['id']}"
        marker = Marker(uid, DRONE_TYPE, f"Drone near {station}", remarks, radius_m)
        events.append(_event(message, marker))
        if kind == "alarm_end":
            events.append(_deletion(message, marker))
    return [tostring(event, encoding="utf-8", xml_declaration=True) for event in events]


def _station_marker(message: Message) -> Marker:
    station = message["station"]
    is_down = message["kind"] == "sensor_down" or message["state"] in ("deaf", "partly_deaf")
    callsign = f"{station} (sensor down)" if is_down else station
    # A replay must not take over the real station's marker.
    uid = f"drodetect.{station}{'.replay' * message['replay']}"
    return Marker(uid, STATION_TYPE, callsign, message.get("text") or _status_text(message))


def _status_text(status: Message) -> str:
    sensors = (f"{device_name(name)} {s['state']}" for name, s in status["sensors"].items())
    return ", ".join([status["state"].replace("_", " "), *sensors])


def _printable(text: str) -> str:
    """XML cannot hold control characters, even escaped."""
    return "".join(character if character.isprintable() else " " for character in text)


def _event(message: Message, marker: Marker) -> Element:
    event = _bare_event(message, marker)
    detail = SubElement(event, "detail")
    SubElement(detail, "contact", callsign=_printable(marker.callsign))
    SubElement(detail, "remarks").text = _printable(marker.remarks)
    return event


def _deletion(message: Message, marker: Marker) -> Element:
    """ATAK would leave a stale marker on the map for minutes."""
    event = _bare_event(message, marker._replace(uid=f"{marker.uid}.delete", type=DELETE_TYPE))
    detail = SubElement(event, "detail")
    SubElement(detail, "link", uid=_printable(marker.uid), relation="none", type=marker.type)
    SubElement(detail, "__forcedelete")
    return event


def _bare_event(message: Message, marker: Marker) -> Element:
    # Receivers keep the newest by `time`, so it is when the message was made: an event's end is
    # known only some seconds after it, when a refresh with a later time has already gone out.
    made_utc = datetime.fromisoformat(message["sent"]).timestamp()
    is_gone = message["kind"] == "alarm_end" and marker.type != DELETE_TYPE
    event = Element(
        "event",
        version="2.0",
        uid=_printable(marker.uid),
        type=marker.type,
        how="m-c",
        time=message["sent"],
        start=message["sent"],
        stale=iso_utc(made_utc + (_GONE_AFTER_S if is_gone else STALE_AFTER_S)),
    )
    if message["replay"] or message["simulated"]:
        event.set("opex", "s")
    SubElement(
        event,
        "point",
        lat=f"{message['latitude_deg']:.7f}",
        lon=f"{message['longitude_deg']:.7f}",
        hae=f"{_UNKNOWN_M:.1f}",
        ce=f"{marker.radius_m:.1f}",
        le=f"{_UNKNOWN_M:.1f}",
    )
    return event
