"""Remote ID messages (ASTM F3411, ASD-STAN 4709-002), laid out as in Open Drone ID."""

import struct
import uuid
from collections.abc import Callable

from . import makers
from .claims import Claims, position, text

MESSAGE_SIZE = 25
PACK, MAX_PACKED = 15, 9
_AIRCRAFT_TYPES = (
    *(None, "aeroplane", "helicopter or multirotor", "gyroplane", "hybrid lift", "ornithopter"),
    *("glider", "kite", "free balloon", "captive balloon", "airship", "parachute", "rocket"),
    *("tethered", "ground obstacle", "other"),
)
_ACCURACIES_M = dict(enumerate((18520, 7408, 3704, 1852, 926, 555.6, 185.2, 92.6, 30, 10, 3, 1), 1))
_SIGNED = {1: "aircraft ID", 2: "operator ID", 3: "message set", 4: "network", 5: "specific method"}


def read_messages(data: bytes) -> Claims:
    """One message or a pack, of any version. Empty if it is cut short or says nothing."""
    if len(data) >= 3 and data[0] >> 4 == PACK:
        # Senders pad their packs, so the count decides, not the length.
        size, count, data = data[1], data[2], data[3:]
        if size != MESSAGE_SIZE or count > MAX_PACKED:
            return {}
    else:
        count = 1
    if len(data) < count * MESSAGE_SIZE:
        return {}
    messages = [data[i * MESSAGE_SIZE : (i + 1) * MESSAGE_SIZE] for i in range(count)]
    claims: Claims = {}
    # In this order, a serial number overrides a Basic ID of no stated kind.
    for message in sorted(messages, key=lambda message: message[1]):
        if read := _READERS.get(message[0] >> 4):
            claims |= read(message)
    return claims


def _basic_id(message: bytes) -> Claims:
    kind, aircraft_type, identifier = message[1] >> 4, message[1] & 15, message[2:22]
    claims = {"aircraft_type": _AIRCRAFT_TYPES[aircraft_type]}
    # Real senders give their serial number as being of no kind.
    if kind <= 1 and (serial := text(identifier)):
        return claims | {"serial": serial} | makers.by_serial(serial)
    if kind == 2:
        claims["registration"] = text(identifier)
    elif kind == 3 and any(identifier):
        claims["session_id"] = str(uuid.UUID(bytes=identifier[:16]))
    elif kind == 4 and any(identifier):
        claims["session_id"] = identifier.hex()
    return claims


def _location(message: bytes) -> Claims:
    flags, track, speed, climb, latitude, longitude, pressure, altitude, height, accuracy = (
        struct.unpack_from("<xBBBbiiHHHB", message)
    )
    status = flags >> 4
    track_deg = track + 180 * (flags >> 1 & 1)
    speed_m_s = 63.75 + 0.75 * speed if flags & 1 else 0.25 * speed
    return position(latitude / 1e7, longitude / 1e7) | {
        "airborne": {1: False, 2: True}.get(status),
        "emergency": status == 3,
        "track_deg": float(track_deg % 360) if track_deg <= 360 else None,
        "speed_m_s": speed_m_s if speed_m_s < 255 else None,
        "climb_m_s": climb / 2 if abs(climb) <= 124 else None,
        "altitude_m": _metres(altitude),
        "pressure_altitude_m": _metres(pressure),
        "height_m": _metres(height),
        "height_over": ("ground" if flags & 4 else "take-off") if height else None,
        "accuracy_m": _ACCURACIES_M.get(accuracy & 15),
    }


def _metres(raw: int) -> float | None:
    return raw / 2 - 1000 if raw else None


def _authentication(message: bytes) -> Claims:
    kind = message[1] >> 4
    return {"authentication": _SIGNED.get(kind, "private") if kind else None}


def _self_id(message: bytes) -> Claims:
    return {"description": text(message[2:])}


def _system(message: bytes) -> Claims:
    flags, latitude, longitude = struct.unpack_from("<xBii", message)
    claims = position(latitude / 1e7, longitude / 1e7, "operator_")
    source = {0: "take-off", 1: "live", 2: "fixed"}.get(flags & 3)
    eu_class = message[17] & 15 if flags >> 2 & 7 == 1 else 0
    return claims | {
        "operator_source": None if claims["operator_latitude_deg"] is None else source,
        "eu_class": f"C{eu_class - 1}" if 1 <= eu_class <= 7 else None,
    }


def _operator_id(message: bytes) -> Claims:
    return {"operator_id": text(message[2:22])}


_READERS: dict[int, Callable[[bytes], Claims]] = dict(
    enumerate((_basic_id, _location, _authentication, _self_id, _system, _operator_id))
)


def read_french_beacon(data: bytes) -> Claims:
    """France's own format: records of type, length and big-endian value."""
    values = {}
    while len(data) >= 2 and len(data) >= 2 + data[1]:
        values[data[0]], data = data[2 : 2 + data[1]], data[2 + data[1] :]
    numbers = {
        kind: int.from_bytes(value, signed=kind < 10)
        for kind, value in values.items()
        if 0 < len(value) <= 4
    }
    serial = text(values.get(3, b"")[:30]) or text(values.get(2, b"")[:30])
    if not serial:
        return {}
    claims = {"serial": serial} | makers.by_serial(serial)
    for prefix, kind in (("", 4), ("home_", 8)):
        if kind in numbers and kind + 1 in numbers:
            claims |= position(numbers[kind] / 1e5, numbers[kind + 1] / 1e5, prefix)
    names = {6: "altitude_m", 7: "height_m", 10: "speed_m_s", 11: "track_deg"}
    return claims | {name: float(numbers[kind]) for kind, name in names.items() if kind in numbers}
