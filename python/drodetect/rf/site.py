"""A site's permanent emitters, such as an analog camera: learned, stored and left unalarmed."""

import hashlib
import math
from collections.abc import Iterable
from dataclasses import astuple, dataclass
from pathlib import Path
from statistics import median

from ..formats import Format
from .link import DRONEID, FAMILIES, Link, distinct
from .recognition import WINDOW_S, LinkRecogniser
from .survey import Dwell, Survey, dwells_of

FORMAT = Format("site", 1, "version", "drodetect-rf-site", allows_other_fields=True)
_PERMANENT_SHARE = 0.6
"""Of the time for which its frequency was watched. A visitor stays for less."""


@dataclass(frozen=True)
class SiteEmitter:
    """`frequency_hz` is an offset from the tuning if the recording did not name its tuning."""

    family: str
    frequency_hz: float
    strength_dbfs: float

    def __post_init__(self) -> None:
        if self.family not in FAMILIES:
            raise ValueError(f"family {self.family!r} is not one of {', '.join(FAMILIES)}")
        if not math.isfinite(self.frequency_hz + self.strength_dbfs):
            raise ValueError("frequency_hz and strength_dbfs must be numbers")


@dataclass(frozen=True)
class RadioSite:
    emitters: tuple[SiteEmitter, ...]

    def owns(self, link: Link) -> bool:
        """DroneID comes from nothing but a drone, so no site owns it."""
        return link.family != DRONEID and any(
            link.echoes(*astuple(emitter)) for emitter in self.emitters
        )

    @property
    def identity(self) -> str:
        return f"site@{hashlib.sha256(repr(self.emitters).encode()).hexdigest()[:12]}"

    def save(self, path: str | Path) -> None:
        FORMAT.write(Path(path), self)


def load_site(path: str | Path) -> RadioSite:
    """Read what `RadioSite.save` wrote, or a copy edited by hand."""
    return FORMAT.read(Path(path), RadioSite)


@dataclass(frozen=True)
class LearnedSite:
    site: RadioSite
    passing: tuple[SiteEmitter, ...]
    """Links that came and went, or are DroneID. They were not learned, and will raise alarms."""
    observed_s: float


def learn_site(recordings: Iterable[Iterable[Survey]]) -> LearnedSite:
    """Each recording is its surveys, as from `Surveyor.survey(stream.chunks())`."""
    windows: list[tuple[list[Link], list[Dwell]]] = []
    for recording in recordings:
        recogniser = LinkRecogniser()
        for surveys in _windows(recording):
            links = [link for link in recogniser.recognise(surveys) if link.score >= 0]
            windows.append((links, dwells_of(surveys)))

    permanent: list[SiteEmitter] = []
    passing: list[SiteEmitter] = []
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
        emitter = SiteEmitter(
            link.family, round(median(frequencies_hz), -5), round(link.strength_dbfs)
        )
        (permanent if stays else passing).append(emitter)
    observed_s = sum(dwell.observed_s for _, dwells in windows for dwell in dwells)
    return LearnedSite(RadioSite(tuple(permanent)), tuple(passing), observed_s)


def _windows(recording: Iterable[Survey]) -> Iterable[list[Survey]]:
    surveys: list[Survey] = []
    for survey in recording:
        surveys.append(survey)
        if abs(survey.end_s - surveys[0].start_s) >= WINDOW_S:
            yield surveys
            surveys = []
    if surveys:
        yield surveys
