"""A station's messages as Cursor-on-Target events."""

from datetime import datetime
from xml.etree.ElementTree import Element, SubElement, tostring

from ..sensors import device_name
from ..store.run import iso_utc
from .messages import Message

DRONE_TYPE = "a-u-A-M-H-Q"  # Unknown affiliation, rotary-wing drone.
STATION_TYPE = "a-f-G-E-S"  # Friendly ground sensor.
STALE_AFTER_S = 60.0
_GONE_AFTER_S = 5.0
_UNKNOWN_M = 9_999_999.0


def cot_events(message: Message, radius_m: float) -> list[bytes]:
    """Two markers are kept up: the station's, and the drone's, which has the station's position
    and `radius_m` around it. A later event replaces an earlier one with the same uid.
    """
    kind, station = message["kind"], message["station"]
    if kind == "bearing":
        return []
    events = []
    if kind not in ("alarm", "alarm_end"):
        remarks = message.get("text") or _status_text(message)
        is_down = kind == "sensor_down" or message["state"] in ("deaf", "partly_deaf")
        callsign = f"{station} (sensor down)" if is_down else station
        # A replay must not take over the real station's marker.
        uid = f"{station}.replay" if message["replay"] else station
        events.append(_event(message, uid, STATION_TYPE, callsign, remarks, _UNKNOWN_M))
    if event := message.get("event"):
        remarks = message.get("text") or f"{station}: drone still present"
        uid, callsign = f"{station}.{event['id']}", f"Drone near {station}"
        events.append(_event(message, uid, DRONE_TYPE, callsign, remarks, radius_m))
    return events


def _status_text(status: Message) -> str:
    sensors = (f"{device_name(name)} {s['state']}" for name, s in status["sensors"].items())
    return ", ".join([status["state"].replace("_", " "), *sensors])


def _printable(text: str) -> str:
    """XML cannot hold control characters, even escaped."""
    return "".join(character if character.isprintable() else " " for character in text)


def _event(
    message: Message, uid: str, type_: str, callsign: str, remarks: str, radius_m: float
) -> bytes:
    # Receivers keep the newest by `time`, so it is when the message was made: an event's end is
    # known only some seconds after it, when a refresh with a later time has already gone out.
    made_utc = datetime.fromisoformat(message["sent"]).timestamp()
    lasts_s = _GONE_AFTER_S if message["kind"] == "alarm_end" else STALE_AFTER_S
    event = Element(
        "event",
        version="2.0",
        uid=_printable(f"drodetect.{uid}"),
        type=type_,
        how="m-c",
        time=message["sent"],
        start=message["sent"],
        stale=iso_utc(made_utc + lasts_s),
    )
    if message["replay"] or message["simulated"]:
        event.set("opex", "s")
    SubElement(
        event,
        "point",
        lat=f"{message['latitude_deg']:.7f}",
        lon=f"{message['longitude_deg']:.7f}",
        hae=f"{_UNKNOWN_M:.1f}",
        ce=f"{radius_m:.1f}",
        le=f"{_UNKNOWN_M:.1f}",
    )
    detail = SubElement(event, "detail")
    SubElement(detail, "contact", callsign=_printable(callsign))
    SubElement(detail, "remarks").text = _printable(remarks)
    return bytes(tostring(event, encoding="utf-8", xml_declaration=True))
