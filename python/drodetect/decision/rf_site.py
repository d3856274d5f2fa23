"""Learns which links belong to a site, from recordings made there with no drone about."""

from collections.abc import Iterable
from dataclasses import dataclass
from statistics import median

from ..rf.link import DRONEID, Link, distinct
from ..rf.recognition import LinkRecogniser
from ..rf.site import Emitter, Site
from ..rf.survey import Dwell, Survey, dwells_of
from .rf_scorer import WINDOW_S

_PERMANENT_SHARE = 0.6
"""Of the time for which its frequency was watched. A visitor stays for less."""


@dataclass(frozen=True)
class SiteLesson:
    site: Site
    passing: tuple[Emitter, ...]
    """Links that came and went, or are DroneID. They were not learned, and will raise alarms."""
    observed_s: float


def learn_site(recordings: Iterable[Iterable[Survey]]) -> SiteLesson:
    """Each recording is its surveys, as from `Surveyor.survey(stream.chunks())`."""
    windows: list[tuple[list[Link], list[Dwell]]] = []
    for recording in recordings:
        recogniser = LinkRecogniser()
        for surveys in _windows(recording):
            links = [link for link in recogniser.recognise(surveys) if link.score >= 0]
            windows.append((links, dwells_of(surveys)))

    permanent: list[Emitter] = []
    passing: list[Emitter] = []
    for link in distinct([link for links, _ in windows for link in links]):
        watched_s = present_s = 0.0
        frequencies_hz = []
        for links, dwells in windows:
            seconds = sum(dwell.observed_s for dwell in dwells if link.is_in_view_of(dwell))
            same = [seen for seen in links if seen.is_at(link.family, link.frequency_hz)]
            frequencies_hz += [seen.frequency_hz for seen in same]
            watched_s += seconds
            present_s += seconds if same else 0.0
        stays = link.family != DRONEID and present_s >= _PERMANENT_SHARE * watched_s
        emitter = Emitter(link.family, round(median(frequencies_hz), -5), round(link.strength_dbfs))
        (permanent if stays else passing).append(emitter)
    observed_s = sum(dwell.observed_s for _, dwells in windows for dwell in dwells)
    return SiteLesson(Site(tuple(permanent)), tuple(passing), observed_s)


def _windows(recording: Iterable[Survey]) -> Iterable[list[Survey]]:
    surveys: list[Survey] = []
    for survey in recording:
        surveys.append(survey)
        if abs(survey.end_s - surveys[0].start_s) >= WINDOW_S:
            yield surveys
            surveys = []
    if surveys:
        yield surveys
