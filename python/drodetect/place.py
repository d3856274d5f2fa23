"""Places on the ground, and the distances and bearings between them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from .errors import InputError

_EQUATOR_M, _ECCENTRICITY_SQUARED = 6_378_137.0, 6.69438e-3  # WGS 84.


@dataclass(frozen=True)
class Place:
    """Where a station stands."""

    latitude_deg: float | None = None
    longitude_deg: float | None = None
    heading_deg: float | None = None
    """Compass direction of the array's +x axis, clockwise from true north."""

    def __post_init__(self) -> None:
        if (self.latitude_deg is None) != (self.longitude_deg is None):
            raise InputError("a position needs both latitude_deg and longitude_deg")
        for name, limit_deg in (("latitude_deg", 90), ("longitude_deg", 180), ("heading_deg", 360)):
            if not abs(getattr(self, name) or 0.0) <= limit_deg:
                raise InputError(f"{name} must be between -{limit_deg} and {limit_deg}")


class Plane:
    """The ground near a point, as flat. Good to a metre over a few kilometres."""

    def __init__(self, latitude_deg: float, longitude_deg: float) -> None:
        self._origin_deg = (latitude_deg, longitude_deg)
        latitude = math.radians(latitude_deg)
        bulge = 1 - _ECCENTRICITY_SQUARED * math.sin(latitude) ** 2
        degree_m = math.radians(_EQUATOR_M)
        self._east_m_per_deg = degree_m * math.cos(latitude) / math.sqrt(bulge)
        self._north_m_per_deg = degree_m * (1 - _ECCENTRICITY_SQUARED) / bulge**1.5

    def metres(self, latitude_deg: float, longitude_deg: float) -> tuple[float, float]:
        east_deg = (longitude_deg - self._origin_deg[1] + 180) % 360 - 180
        north_deg = latitude_deg - self._origin_deg[0]
        return east_deg * self._east_m_per_deg, north_deg * self._north_m_per_deg

    def degrees(self, east_m: float, north_m: float) -> tuple[float, float]:
        longitude_deg = self._origin_deg[1] + east_m / self._east_m_per_deg
        latitude_deg = self._origin_deg[0] + north_m / self._north_m_per_deg
        return latitude_deg, (longitude_deg + 180) % 360 - 180


def distance_m(one_deg: Sequence[float | None], other_deg: Sequence[float | None]) -> float:
    """Between two latitudes and longitudes. It is infinite if either is not known."""
    known = [degrees for degrees in (*one_deg, *other_deg) if degrees is not None]
    return math.hypot(*Plane(*known[:2]).metres(*known[2:])) if len(known) == 4 else math.inf


def compass_bearing_deg(azimuth_deg: float | None, heading_deg: float | None) -> float | None:
    """Azimuth turns anticlockwise seen from above, and the compass clockwise."""
    if azimuth_deg is None or heading_deg is None:
        return None
    return round(heading_deg - azimuth_deg, 1) % 360.0
