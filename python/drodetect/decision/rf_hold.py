"""What a scanning receiver has not looked at again still stands."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..rf.link import DRONEID, HOPPING_FAMILIES, Link
from ..rf.survey import Dwell

MAX_HOLD_S = 60.0
"""Longer than a sweep of the largest band plan."""

# How long its frequency must be watched in vain before a link is gone.
_VIDEO_ABSENCE_S = 0.05
_HOPPER_ABSENCE_S = 0.3
_DRONEID_ABSENCE_S = 1.4


@dataclass
class _Held:
    link: Link
    seen_s: float
    watched_s: float = 0.0

    @property
    def is_gone(self) -> bool:
        if self.link.family == DRONEID:
            return self.watched_s >= _DRONEID_ABSENCE_S
        hops = self.link.family in HOPPING_FAMILIES
        return self.watched_s >= (_HOPPER_ABSENCE_S if hops else _VIDEO_ABSENCE_S)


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
