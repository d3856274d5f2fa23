"""From a window's surveys to the links in it, and those that still stand from before."""

from collections.abc import Sequence
from dataclasses import dataclass

from .hopping import HopperFinder
from .link import (
    ANALOG_VIDEO,
    DRONEID,
    DRONEID_CEILING,
    HOPPING_FAMILIES,
    NO_LINK_SCORE,
    VIDEO_CEILING,
    Link,
    distinct,
    graded,
)
from .ocusync import OcuSyncFinder
from .survey import Dwell, Survey

WINDOW_S = 1.0
MAX_HOLD_S = 60.0
"""Longer than a sweep of the largest band plan."""
# How long its frequency must be watched in vain before a link is gone.
_VIDEO_ABSENCE_S = 0.05
_ABSENCE_S = {DRONEID: 1.4, **dict.fromkeys(HOPPING_FAMILIES, 0.3)}
# Waveforms that prove their family by themselves: the least significance that their finder
# reports, the limit and the ceiling.
_SELF_EVIDENT = {
    "droneid": (DRONEID, 18, 6, DRONEID_CEILING),
    "analog-video": (ANALOG_VIDEO, 21, 14, VIDEO_CEILING),
}


class LinkRecogniser:
    """Takes one window's surveys at a time, in order."""

    def __init__(self) -> None:
        self._hoppers = HopperFinder()
        self._ocusync = OcuSyncFinder()

    def recognise(self, surveys: Sequence[Survey]) -> list[Link]:
        """The links, surest first. Those with a negative score are only suspected."""
        links = self._ocusync.find(surveys) + self._hoppers.find(surveys)
        for survey in surveys:
            for seen in survey.observations:
                if seen.kind in _SELF_EVIDENT:
                    family, least, limit, ceiling = _SELF_EVIDENT[seen.kind]
                    score = graded(max(seen.significance, least), limit, ceiling)
                    links.append(Link.of(family, survey, seen, score))
        return distinct([link for link in links if link.score > NO_LINK_SCORE])


@dataclass
class _Held:
    link: Link
    seen_s: float
    watched_s: float = 0.0

    @property
    def is_gone(self) -> bool:
        return self.watched_s >= _ABSENCE_S.get(self.link.family, _VIDEO_ABSENCE_S)


class LinkHold:
    """Keeps each link until its frequency has been revisited without it."""

    def __init__(self) -> None:
        self._held: list[_Held] = []

    def update(
        self, seen: Sequence[Link], dwells: Sequence[Dwell], now_s: float
    ) -> tuple[list[Link], list[Link]]:
        """Take a window's links. Returns the earlier ones that stand, and those that have gone."""
        unseen = [
            held
            for held in self._held
            if 0 <= now_s - held.seen_s <= MAX_HOLD_S
            and not any(link.is_at(held.link.family, held.link.frequency_hz) for link in seen)
        ]
        for held in unseen:
            held.watched_s += sum(d.observed_s for d in dwells if held.link.is_in_view_of(d))
        standing = [held for held in unseen if not held.is_gone]
        self._held = standing + [_Held(link, now_s) for link in seen]
        return [held.link for held in standing], [held.link for held in unseen if held.is_gone]
