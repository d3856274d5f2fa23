"""A recognised link, and its score."""

import math
from dataclasses import dataclass

from ..records import SeenLink
from .survey import Dwell, Observation, Survey

# Log-odds. Under the event rule 4 alarms at once, and anything over 0 alarms when it lasts.
NO_LINK_SCORE = -6.0
SUSPECT_SCORE = -3.0
"""The most for a signal that lacks a part of a link's signature."""
DRONEID_CEILING, VIDEO_CEILING = 12.0, 9.0
CONTROL_CEILING = 3.9
"""A control link alone may be a toy car."""
_SLOPE = 4.0

DRONEID, ANALOG_VIDEO = "dji-droneid", "analog-video"
OCUSYNC_VIDEO, OCUSYNC_CONTROL = "ocusync-video", "ocusync-control"
HOPPING_FAMILIES = (OCUSYNC_CONTROL, "expresslrs", "frsky", "flysky", "spektrum", "futaba")
FAMILIES = (DRONEID, ANALOG_VIDEO, OCUSYNC_VIDEO, *HOPPING_FAMILIES)

_SAME_CHANNEL_HZ = 7.5e6
_GHOST_DB = 10.0


def graded(evidence: float, limit: float, ceiling: float) -> float:
    """A score from a detection statistic. It is 0 at `limit`, which drone-free air stays under.

    Below that it falls about as the log-odds do, and above it it nears `ceiling`.
    """
    score = _SLOPE * math.log(max(evidence / limit, 1e-9))
    return max(score, NO_LINK_SCORE) if score < 0 else ceiling * math.tanh(score / ceiling)


@dataclass(frozen=True)
class Link:
    """One transmitter. A hopping link has the frequency and width of its latest burst."""

    family: str
    tuning_hz: float
    """Where the receiver was when it saw the link; 0 when unknown."""
    sample_rate_hz: float
    offset_hz: float
    width_hz: float
    strength_dbfs: float
    score: float

    @classmethod
    def of(cls, family: str, survey: Survey, seen: Observation, score: float) -> "Link":
        shape = (seen.offset_hz, seen.width_hz, seen.strength_dbfs)
        return cls(family, survey.center_hz, survey.sample_rate_hz, *shape, score)

    @property
    def frequency_hz(self) -> float:
        return self.tuning_hz + self.offset_hz

    def is_at(self, family: str, frequency_hz: float) -> bool:
        """Whether this could be the same transmitter as one of that family at that frequency."""
        # A hopper is anywhere in its band.
        reach_hz = 100e6 if family in HOPPING_FAMILIES else _SAME_CHANNEL_HZ
        return family == self.family and abs(frequency_hz - self.frequency_hz) <= reach_hz

    def echoes(self, family: str, frequency_hz: float, strength_dbfs: float) -> bool:
        """Whether this is that transmitter, or the receiver's weak image or alias of it."""
        if self.is_at(family, frequency_hz):
            return True
        offset_hz = frequency_hz - self.tuning_hz
        if abs(offset_hz) > self.sample_rate_hz or self.strength_dbfs > strength_dbfs - _GHOST_DB:
            return False
        alias_hz = offset_hz - math.copysign(self.sample_rate_hz, offset_hz)
        ghosts_hz = (-offset_hz, alias_hz) if abs(offset_hz) > abs(alias_hz) / 2 else (-offset_hz,)
        return any(self.is_at(family, self.tuning_hz + ghost_hz) for ghost_hz in ghosts_hz)

    def is_in_view_of(self, dwell: Dwell) -> bool:
        distance_hz = abs(self.frequency_hz - dwell.center_hz)
        return dwell.center_hz == self.tuning_hz or distance_hz <= dwell.width_hz / 2

    def report(self, *, held: bool = False) -> SeenLink:
        return SeenLink(
            self.family,
            round(self.frequency_hz, -4) if self.tuning_hz else None,
            round(self.offset_hz, -4),
            round(self.width_hz, -4),
            round(self.strength_dbfs, 1),
            round(self.score, 2),
            held,
        )


def distinct(links: list[Link]) -> list[Link]:
    """One link for each transmitter: the surest, then the strongest."""
    kept: list[Link] = []
    for link in sorted(links, key=lambda link: (-link.score, -link.strength_dbfs)):
        if not any(link.echoes(k.family, k.frequency_hz, k.strength_dbfs) for k in kept):
            kept.append(link)
    return kept
