"""One drone, as several stations saw it."""

import cmath
import math
from dataclasses import asdict, dataclass
from typing import Any

from ..place import Plane
from .locate import cross
from .wire import Bearing, Envelope, EventFields

SAME_DRONE_M = 1000.0
SAME_DRONE_S = 15.0
_BEARING_SIGMA_DEG = 4.0
_LEAST_CONFIDENCE = 0.2
_TRACK_SECONDS = 300
_MOST_BEARINGS = 12

Position = tuple[float, float]
"""Latitude and longitude."""


def position_of(message: Envelope) -> Position | None:
    latitude_deg, longitude_deg = message.latitude_deg, message.longitude_deg
    return None if latitude_deg is None or longitude_deg is None else (latitude_deg, longitude_deg)


@dataclass
class Sighting:
    """One station's event."""

    source: Envelope
    event: EventFields
    last_utc: float
    """When it was last known to go on."""
    is_open: bool = True
    announced_s: float = -math.inf
    """When its alarm arrived, on the monotonic clock."""
    bearing: Bearing | None = None

    def __post_init__(self) -> None:
        self.start_utc = self.event.start.timestamp()

    def is_near(self, other: "Sighting") -> bool:
        """By the stations' clocks, as news may come late. With no position, any place is near."""
        if max(self.start_utc - other.last_utc, other.start_utc - self.last_utc) > SAME_DRONE_S:
            return False
        ours, theirs = self.source, other.source
        if (ours.replay, ours.simulated) != (theirs.replay, theirs.simulated):
            return False
        if ours.replay and ours.station == theirs.station:
            return False  # Two recordings, which only seem to share a time.
        here, there = position_of(ours), position_of(theirs)
        return not (here and there) or math.hypot(*Plane(*here).metres(*there)) <= SAME_DRONE_M


class Incident:
    """Bearings are pooled by the second in which they were heard, on the stations' clocks."""

    def __init__(self, number: int) -> None:
        self.number = number
        self.sightings: list[Sighting] = []
        self._bearings: dict[int, dict[str, list[Bearing]]] = {}
        self._fixes: dict[int, dict[str, float]] = {}
        self._unsolved: set[int] = set()

    @property
    def is_open(self) -> bool:
        return any(sighting.is_open for sighting in self.sightings)

    def absorb(self, other: "Incident") -> None:
        self.sightings += other.sightings
        for second, by_station in other._bearings.items():
            self._bearings.setdefault(second, {}).update(by_station)
            self._unsolved.add(second)

    def add_bearing(self, bearing: Bearing) -> None:
        if position_of(bearing) is None or bearing.confidence < _LEAST_CONFIDENCE:
            return
        second = math.floor(bearing.time.timestamp())
        heard = self._bearings.setdefault(second, {}).setdefault(bearing.station, [])
        heard[:] = [*heard[-7:], bearing]
        self._unsolved.add(second)
        if len(self._bearings) > _TRACK_SECONDS:
            oldest = min(self._bearings)
            del self._bearings[oldest]
            self._fixes.pop(oldest, None)
            self._unsolved.discard(oldest)

    def track(self) -> list[dict[str, float]]:
        """A position for each second in which bearings crossed, oldest first."""
        for second in self._unsolved:
            self._fixes.pop(second, None)
            if fix := _solve(list(self._bearings[second].values())):
                self._fixes[second] = fix
        self._unsolved.clear()
        return [self._fixes[second] for second in sorted(self._fixes)]

    def summary(self) -> dict[str, Any]:
        sightings, track = self.sightings, self.track()
        return {
            "number": self.number,
            "open": self.is_open,
            "interrupted": not self.is_open and any(s.event.end is None for s in sightings),
            "replay": sightings[0].source.replay,
            "simulated": sightings[0].source.simulated,
            "start_utc": min(s.start_utc for s in sightings),
            "last_utc": max(s.last_utc for s in sightings),
            "stations": sorted({s.source.station for s in sightings}),
            "sensors": sorted({name for s in sightings for name in s.event.sensors}),
            "link_families": sorted({name for s in sightings for name in s.event.link_families}),
            "fix": track[-1] if track else None,
        }


def _solve(stations: list[list[Bearing]]) -> dict[str, float] | None:
    if len(stations) < 2:
        return None
    stations = sorted(stations, key=lambda heard: -heard[-1].confidence)[:_MOST_BEARINGS]
    positions = [position for heard in stations if (position := position_of(heard[0]))]
    plane = Plane(*positions[0])
    # Overlapping windows share their errors, so a second one does not narrow the estimate.
    means = [
        sum(cmath.rect(b.confidence, math.radians(b.bearing_deg)) for b in heard) / len(heard)
        for heard in stations
    ]
    fix = cross(
        [plane.metres(*position) for position in positions],
        [math.degrees(cmath.phase(mean)) for mean in means],
        [_BEARING_SIGMA_DEG / math.sqrt(max(abs(mean), 0.01)) for mean in means],
    )
    if fix is None:
        return None
    fields = asdict(fix)
    latitude_deg, longitude_deg = plane.degrees(fields.pop("east_m"), fields.pop("north_m"))
    times_utc = [bearing.time.timestamp() for heard in stations for bearing in heard]
    where = {"latitude_deg": latitude_deg, "longitude_deg": longitude_deg}
    return fields | where | {"time_utc": sum(times_utc) / len(times_utc)}
