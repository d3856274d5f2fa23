"""Joins each sender's broadcasts into sightings, and bounds a flood of made-up senders."""

import math
from collections import OrderedDict
from dataclasses import dataclass, field

from ..records import Health, Origin, Sighting
from .claims import Claims, Frame
from .frames import read_frame

MAX_SENDERS = 200
FORGET_S = 60.0
MOTION_S = 2.0
"""How long a position is repeated in the sightings that other messages cause."""
_MOTION = (
    *("latitude_deg", "longitude_deg", "accuracy_m", "height_m", "height_over", "altitude_m"),
    *("pressure_altitude_m", "speed_m_s", "track_deg", "heading_deg", "climb_m_s"),
)
_SIGHTINGS_PER_S, _SENDER_SIGHTINGS_PER_S = 200.0, 50.0
_MAX_WAITING = 8192
_PROOF_S, _DISPLACE_S, _FLOOD_HOLD_S = 0.5, 3.0, 10.0
_FLOOD = "a flood of broadcasts, probably made up: some are left out"

_Key = tuple[str | None, str | None]
"""Radio address and serial number. Either may be unknown."""


@dataclass
class _Sender:
    heard_s: float
    claims: Claims = field(default_factory=dict)
    placed_s: float = -math.inf
    allowance: float = math.inf
    """The sightings that it may give at once."""


class Senders:
    """Gives a sighting for each broadcast, with all that its sender has lately said.

    When the table is full, a newcomer must be heard twice, and takes the place of a silent sender.
    So a flood neither pushes out a real drone nor, unless it too repeats, keeps one out.
    """

    def __init__(self, sensor: str) -> None:
        self._sensor = sensor
        self._senders: OrderedDict[_Key, _Sender] = OrderedDict()
        """The longest silent first."""
        self._serial_at: dict[str | None, str | None] = {}
        self._waiting: OrderedDict[_Key, float] = OrderedDict()
        self._refused_s = -math.inf
        self._is_flooded = False

    def read(self, frame: Frame, origin: Origin = "live") -> list[Sighting]:
        """Nothing for other people's frames, and no trace of them is kept."""
        if not (claims := read_frame(frame)):
            return []
        claims |= {"frequency_hz": frame.frequency_hz, "strength_db": frame.strength_db}
        return self.join(claims, frame.time_s, origin)

    def join(self, claims: Claims, time_s: float, origin: Origin = "live") -> list[Sighting]:
        """One sighting, or none if this sender has had its share."""
        sender = self._find(claims.get("sender"), claims.get("serial"), time_s)
        if sender is None:
            self.refuse(time_s)
            return []
        if "latitude_deg" in claims:
            sender.placed_s = time_s
        elif abs(time_s - sender.placed_s) > MOTION_S:
            sender.claims |= dict.fromkeys(_MOTION)
        # A drone with Remote ID may also send plain beacons.
        if claims["protocol"] == "wifi" and sender.claims.get("protocol", "wifi") != "wifi":
            claims = {}
        sender.claims |= claims
        rate = min(_SENDER_SIGHTINGS_PER_S, _SIGHTINGS_PER_S / len(self._senders))
        earned = rate * abs(time_s - sender.heard_s)
        sender.allowance, sender.heard_s = min(2 * rate, sender.allowance + earned), time_s
        if sender.allowance < 1 or not claims:
            return []
        sender.allowance -= 1
        return [Sighting(self._sensor, round(time_s, 6), **sender.claims, origin=origin)]

    def refuse(self, time_s: float) -> None:
        """Note that a broadcast was left out, because there are too many."""
        self._refused_s = time_s

    def health_changes(self, now_s: float) -> list[Health]:
        """Reports the start and the end of a flood, once each, apart from the device's health."""
        was_flooded, self._is_flooded = self._is_flooded, now_s < self._refused_s + _FLOOD_HOLD_S
        if was_flooded == self._is_flooded:
            return []
        part = f"{self._sensor}-identity"
        return [
            Health(part, "ok", "", now_s)
            if was_flooded
            else Health(part, "degraded", _FLOOD, now_s)
        ]

    def _find(self, address: str | None, serial: str | None, time_s: float) -> _Sender | None:
        while self._senders and self._longest_silence_s(time_s) > FORGET_S:
            self._forget_one()
        if address is None and serial is None:
            # Nothing ties such broadcasts together, but they share one allowance.
            self._senders.get((None, None), _Sender(time_s)).claims.clear()
        key = (address, serial or self._serial_at.get(address))
        sender = self._senders.pop(key, None)
        if sender is None and address:
            sender = self._senders.pop((address, None), None)
        if sender is None and not self._make_room(key, time_s):
            return None
        if address:
            self._serial_at[address] = key[1]
        return self._senders.setdefault(key, sender or _Sender(time_s))

    def _make_room(self, key: _Key, time_s: float) -> bool:
        if len(self._senders) < MAX_SENDERS:
            return True
        waited_s = time_s - self._waiting.setdefault(key, time_s)
        if len(self._waiting) > _MAX_WAITING:
            self._waiting.popitem(last=False)
        if waited_s < _PROOF_S or self._longest_silence_s(time_s) < _DISPLACE_S:
            return False
        self._forget_one()
        return True

    def _longest_silence_s(self, now_s: float) -> float:
        return abs(now_s - next(iter(self._senders.values())).heard_s)

    def _forget_one(self) -> None:
        (address, serial), _ = self._senders.popitem(last=False)
        if self._serial_at.get(address) == serial:
            self._serial_at.pop(address, None)
