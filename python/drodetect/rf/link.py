"""A recognised link, and how much each family weighs."""

from dataclasses import dataclass
from typing import Any

from .survey import Dwell

# Log-odds. They are weights chosen against the event rule, not fitted to data: 4 alarms at once,
# anything over 0 alarms when it lasts, and a suspect only earns a longer look.
DRONEID_SCORE = 9.0
VIDEO_SCORE = 7.0
CONTROL_SCORE = 3.0
"""A control link alone may be a toy car."""
GLIMPSE_SCORE = 1.0
SUSPECT_SCORE = -3.0

DRONEID, ANALOG_VIDEO = "dji-droneid", "analog-video"
OCUSYNC_VIDEO, OCUSYNC_CONTROL = "ocusync-video", "ocusync-control"
HOPPING_FAMILIES = (OCUSYNC_CONTROL, "expresslrs", "frsky", "flysky", "spektrum", "futaba")
FAMILIES = (DRONEID, ANALOG_VIDEO, OCUSYNC_VIDEO, *HOPPING_FAMILIES)

_SAME_CHANNEL_HZ = 7.5e6


@dataclass(frozen=True)
class Link:
    """One transmitter. A hopping link has the frequency and width of its latest burst."""

    family: str
    tuning_hz: float
    """Where the receiver was when it saw the link; 0 when unknown."""
    offset_hz: float
    width_hz: float
    strength_dbfs: float
    score: float

    @property
    def frequency_hz(self) -> float:
        return self.tuning_hz + self.offset_hz

    def is_at(self, family: str, frequency_hz: float) -> bool:
        """Whether this could be the same transmitter as one of that family at that frequency."""
        # A hopper is anywhere in its band.
        reach_hz = 100e6 if family in HOPPING_FAMILIES else _SAME_CHANNEL_HZ
        return family == self.family and abs(frequency_hz - self.frequency_hz) <= reach_hz

    def is_in_view_of(self, dwell: Dwell) -> bool:
        distance_hz = abs(self.frequency_hz - dwell.center_hz)
        return dwell.center_hz == self.tuning_hz or distance_hz <= dwell.width_hz / 2

    def to_json(self) -> dict[str, Any]:
        return {
            "family": self.family,
            "frequency_hz": round(self.frequency_hz, -4) if self.tuning_hz else None,
            "offset_hz": round(self.offset_hz, -4),
            "width_hz": round(self.width_hz, -4),
            "strength_dbfs": round(self.strength_dbfs, 1),
            "score": round(self.score, 2),
        }


def distinct(links: list[Link]) -> list[Link]:
    """One link for each transmitter: the surest, then the strongest."""
    kept: list[Link] = []
    for link in sorted(links, key=lambda link: (-link.score, -link.strength_dbfs)):
        if not any(link.is_at(other.family, other.frequency_hz) for other in kept):
            kept.append(link)
    return kept
