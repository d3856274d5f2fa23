"""From a window's surveys to the links in it."""

from collections.abc import Sequence

from .hopping import HopperFinder
from .link import ANALOG_VIDEO, DRONEID, DRONEID_SCORE, VIDEO_SCORE, Link, distinct
from .ocusync import find_ocusync
from .survey import Survey

# Waveforms that prove their family by themselves.
_SELF_EVIDENT = {"droneid": (DRONEID, DRONEID_SCORE), "analog-video": (ANALOG_VIDEO, VIDEO_SCORE)}


class LinkRecogniser:
    """Takes one window's surveys at a time, in order."""

    def __init__(self) -> None:
        self._hoppers = HopperFinder()

    def recognise(self, surveys: Sequence[Survey]) -> list[Link]:
        """The links, surest first. Those with a negative score are only suspected."""
        links = find_ocusync(surveys) + self._hoppers.find(surveys)
        for survey in surveys:
            for seen in survey.observations:
                if seen.kind in _SELF_EVIDENT:
                    family, score = _SELF_EVIDENT[seen.kind]
                    links.append(Link.of(family, survey, seen, score))
        return distinct(links)
