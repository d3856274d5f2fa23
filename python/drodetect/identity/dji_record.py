"""DJI's own record of a flight, as DroneID bursts and its older Wi-Fi drones send it."""

import math
import struct

from . import makers
from .claims import Claims, position, text

FLIGHT, PURPOSE = 0x10, 0x11
FLIGHT_LAYOUT = struct.Struct("<BBHH16s2i6hQ4iB")
"""From the type byte to the product code, in version 2."""
_FIRST_LAYOUT = struct.Struct("<BBHH16s2i")
"""What version 1 is known to share with it."""
UNITS_PER_DEGREE = math.radians(1e7)
_ENCRYPTION_MARKS = (b"INFP", b"CRYP")
_ENCRYPTED = {"maker": "DJI", "encrypted": True}
_IN_AIR, _HAS_POSITION, _HAS_ALTITUDE, _HAS_HEIGHT, _HAS_SPEED, _HAS_CLIMB, _HAS_HEADING = (
    1 << bit for bit in range(5, 12)
)
_STILL_M_S = 0.2


def read_record(record: bytes) -> Claims:
    """`record` starts at its type byte. An encrypted one is read no further."""
    if record[1:5] in _ENCRYPTION_MARKS:
        return dict(_ENCRYPTED)
    is_flight = record[:1] == bytes([FLIGHT]) and len(record) >= _FIRST_LAYOUT.size
    if not is_flight and not (record[:1] == bytes([PURPOSE]) and len(record) > 16):
        return {}
    serial = text(record[6:22] if is_flight else record[1:17])
    # Some models encrypt without a mark. Read as clear, they would give a place at random.
    if serial and not serial.isascii():
        return dict(_ENCRYPTED)
    claims = {"serial": serial} | makers.dji_model(serial or "")
    if is_flight:
        _, version, _, state, _, longitude, latitude = _FIRST_LAYOUT.unpack_from(record)
        claims |= _position(latitude, longitude) if state & _HAS_POSITION else position(0, 0)
        claims["airborne"] = bool(state & _IN_AIR)
        if version >= 2 and len(record) >= FLIGHT_LAYOUT.size:
            claims |= _flight(record, state, serial or "")
    return claims


def _flight(record: bytes, state: int, serial: str) -> Claims:
    values = FLIGHT_LAYOUT.unpack_from(record)
    altitude, height, north, east, up, heading = values[7:13]
    pilot_latitude, pilot_longitude, home_longitude, home_latitude, product = values[14:]
    speed_m_s = math.hypot(north, east) / 100
    is_moving = state & _HAS_SPEED and speed_m_s >= _STILL_M_S
    pilot = _position(pilot_latitude, pilot_longitude, "operator_")
    return {
        **makers.dji_model(serial, product),
        **pilot,
        **_position(home_latitude, home_longitude, "home_"),
        "operator_source": None if pilot["operator_latitude_deg"] is None else "live",
        "altitude_m": float(altitude) if state & _HAS_ALTITUDE else None,
        "height_m": height / 10 if state & _HAS_HEIGHT else None,
        "height_over": "take-off" if state & _HAS_HEIGHT else None,
        "speed_m_s": round(speed_m_s, 2) if state & _HAS_SPEED else None,
        "track_deg": round(math.degrees(math.atan2(east, north)), 1) % 360 if is_moving else None,
        "climb_m_s": up / 100 if state & _HAS_CLIMB else None,
        "heading_deg": heading % 36000 / 100 if state & _HAS_HEADING else None,
    }


def _position(latitude: int, longitude: int, prefix: str = "") -> Claims:
    return position(latitude / UNITS_PER_DEGREE, longitude / UNITS_PER_DEGREE, prefix)
