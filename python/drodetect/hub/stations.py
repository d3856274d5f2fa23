"""Who is alive."""

import time
from dataclasses import dataclass
from typing import Any

from ..alerts.announcer import STATUS_EVERY_S
from .incident import Sighting, position_of
from .wire import Status

LOST_AFTER_S = 3 * STATUS_EVERY_S
_BEARING_SHOWN_S = 7.0


@dataclass
class Station:
    status: Status | None = None
    heard_s: float = -LOST_AFTER_S
    """When its status last arrived, on the monotonic clock."""
    offline: bool = False

    def take(self, status: Status, *, retained: bool) -> None:
        # The broker keeps a dead station's last word, so that counts only if it is recent.
        age_s = abs(time.time() - status.time.timestamp()) if retained else 0.0
        self.status, self.heard_s = status, time.monotonic() - age_s
        self.offline &= retained

    @property
    def state(self) -> str:
        """Its own, or else "offline" (by its will or its goodbye) or "lost" (gone quiet)."""
        if self.offline:
            return "offline"
        is_fresh = time.monotonic() - self.heard_s < LOST_AFTER_S
        return self.status.state if self.status and is_fresh else "lost"

    @property
    def open_event_id(self) -> str | None:
        event = self.status.event if self.status and self.state == "drone" else None
        return event.id if event else None

    def describe(self, alarm: Sighting | None) -> dict[str, Any]:
        state, status = "drone" if alarm else self.state, self.status
        alive = None if state in ("lost", "offline") else status
        position = position_of(status) if status else None
        bearing_deg = None
        if alarm and alarm.bearing:
            age_s = alarm.last_utc - alarm.bearing.time.timestamp()
            bearing_deg = alarm.bearing.bearing_deg if age_s < _BEARING_SHOWN_S else None
        return {
            "state": state,
            "simulated": bool(status and status.simulated),
            "silenced": bool(alive and alive.silenced),
            "sensors": alive.sensors if alive else {},
            "last_heard_utc": status.time.timestamp() if status and not alive else None,
            "latitude_deg": position[0] if position else None,
            "longitude_deg": position[1] if position else None,
            "bearing_deg": bearing_deg,
        }


def site_state(states: set[str]) -> str:
    """A site is clear only if none of its stations is missing or deaf."""
    if "drone" in states:
        return "drone"
    if not states & {"clear", "partly_deaf", "silenced"}:
        return "starting" if states <= {"starting"} else "deaf"
    if states - {"clear", "silenced", "starting"}:
        return "partly_deaf"
    return "silenced" if "silenced" in states else "clear"
