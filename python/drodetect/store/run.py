"""One run of the detector: what it watched, where, and how its clock relates to UTC."""

import os
import time
from dataclasses import dataclass
from datetime import UTC, datetime

from .. import live_clock
from ..errors import InputError

_SMALLEST_STEP_S = 0.05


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


def check_station_name(name: str) -> str:
    """It is one level of an MQTT topic."""
    if not (0 < len(name) <= 64 and name.isprintable()) or set(name) & set("/+#"):
        raise InputError(f"station name {name!r}: use 1 to 64 characters, and none of / + #")
    return name


def compass_bearing_deg(azimuth_deg: float | None, heading_deg: float | None) -> float | None:
    """Azimuth turns anticlockwise seen from above, and the compass clockwise."""
    if azimuth_deg is None or heading_deg is None:
        return None
    return round(heading_deg - azimuth_deg, 1) % 360.0


def iso_utc(utc: float) -> str:
    """Seconds since 1970 as ISO 8601, to the millisecond."""
    text = datetime.fromtimestamp(utc, UTC).isoformat(timespec="milliseconds")
    return text.replace("+00:00", "Z")


class Run:
    """The log and the other outputs share one, so that they agree on times and ids.

    `replay` is False only when the samples arrive as they happen. `start_utc` is the time, in
    seconds since 1970, of second 0 on the recording's clock: by default now for a replay, and the
    live clock's zero otherwise.
    """

    def __init__(
        self,
        recording: str = "live",
        *,
        start_utc: float | None = None,
        replay: bool = False,
        simulated: bool = False,
        station: str = "station",
        place: Place | None = None,
    ) -> None:
        self.id = os.urandom(6).hex()
        self.recording, self.station, self.place = recording, station, place or Place()
        self.replay, self.simulated = replay, simulated
        self._zero_utc = live_clock.utc_of(0.0)
        self._step_s = 0.0
        if start_utc is None:
            start_utc = time.time() if replay else self._zero_utc
        self.start_utc = start_utc

    @property
    def clock_step_s(self) -> float:
        """How far the wall clock has been set since a live run began."""
        step_s = live_clock.utc_of(0.0) - self._zero_utc
        if not self.replay and abs(step_s - self._step_s) > _SMALLEST_STEP_S:
            self._step_s = step_s
        return self._step_s

    def utc(self, time_s: float) -> float:
        """A time on the recording's clock, by the wall clock as it is now set."""
        return self.start_utc + time_s + self.clock_step_s

    def event_id(self, number: int) -> str:
        return f"{self.id}-{number}"
