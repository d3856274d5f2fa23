"""Markers as Cursor-on-Target XML."""

from datetime import datetime
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, tostring

from ..store.run import iso_utc
from .messages import Message

DELETE_TYPE = "t-x-d-d"
STALE_AFTER_S = 60.0
_GONE_AFTER_S = 5.0
_UNKNOWN_M = 9_999_999.0
_YELLOW_ARGB = "-256"

Position = tuple[float, float]
"""Latitude and longitude, in degrees."""


class Marker(NamedTuple):
    """A later one replaces an earlier one with the same uid. None is unknown."""

    uid: str
    type: str
    position: Position
    callsign: str
    remarks: str = ""
    is_claim: bool = False
    """Its position was broadcast by a drone, and is not from the station's settings."""
    radius_m: float | None = None
    altitude_m: float | None = None
    course_deg: float | None = None
    speed_m_s: float | None = None
    path: tuple[Position, ...] = ()


def marker_xml(message: Message, marker: Marker) -> bytes:
    """`message` gives its time, and says whether it is an exercise."""
    lasts_s = _GONE_AFTER_S if message["kind"] == "alarm_end" else STALE_AFTER_S
    event = _event(message, marker, lasts_s)
    detail = SubElement(event, "detail")
    SubElement(detail, "contact", callsign=_printable(marker.callsign))
    SubElement(detail, "remarks").text = _printable(marker.remarks)
    if marker.course_deg is not None and marker.speed_m_s is not None:
        SubElement(
            detail, "track", course=f"{marker.course_deg:.1f}", speed=f"{marker.speed_m_s:.1f}"
        )
    for latitude_deg, longitude_deg in marker.path:
        SubElement(detail, "link", point=f"{latitude_deg:.5f},{longitude_deg:.5f}")
    if marker.path:
        SubElement(detail, "strokeColor", value=_YELLOW_ARGB)
    return bytes(tostring(event, encoding="utf-8", xml_declaration=True))


def deletion_xml(message: Message, marker: Marker) -> bytes:
    """ATAK would leave a stale marker on the map for minutes."""
    order = marker._replace(uid=f"{marker.uid}.delete", type=DELETE_TYPE)
    event = _event(message, order, STALE_AFTER_S)
    detail = SubElement(event, "detail")
    SubElement(detail, "link", uid=_printable(marker.uid), relation="none", type=marker.type)
    SubElement(detail, "__forcedelete")
    return bytes(tostring(event, encoding="utf-8", xml_declaration=True))


def _event(message: Message, marker: Marker, lasts_s: float) -> Element:
    # Receivers keep the newest by `time`, so it is when the message was made: an event's end is
    # known only some seconds after it, when a refresh with a later time has already gone out.
    made_utc = datetime.fromisoformat(message["sent"]).timestamp()
    event = Element(
        "event",
        version="2.0",
        uid=_printable(marker.uid),
        type=marker.type,
        how="m-r" if marker.is_claim else "m-c",  # Relayed, or configured.
        time=message["sent"],
        start=message["sent"],
        stale=iso_utc(made_utc + lasts_s),
    )
    if message["replay"] or message["simulated"]:
        event.set("opex", "s")
    latitude, longitude = (f"{degrees:.7f}" for degrees in marker.position)
    hae, ce, le = map(_metres, (marker.altitude_m, marker.radius_m, None))
    SubElement(event, "point", lat=latitude, lon=longitude, hae=hae, ce=ce, le=le)
    return event


def _metres(value_m: float | None) -> str:
    return f"{_UNKNOWN_M if value_m is None else value_m:.1f}"


def _printable(text: str) -> str:
    """XML cannot hold control characters, even escaped."""
    return "".join(character if character.isprintable() else " " for character in text)
