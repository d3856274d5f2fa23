"""From surveys to RF windows: the links that were seen or still stand, and a site's PSD-SVM."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ..chunk import IqStream
from ..records import Health, WatchedBand, Window
from ..rf.link import NO_LINK_SCORE
from ..rf.recognition import WINDOW_S, LinkHold, LinkRecogniser
from ..rf.scanning import MIN_SAMPLE_RATE_HZ
from ..rf.site import RadioSite, load_site
from ..rf.survey import Dwell, PsdSettings, Survey, Surveyor, dwells_of

if TYPE_CHECKING:
    from .rf_psd import PsdScorer

IDENTITY = "link-signatures@2"
ANALYSIS_SENSOR = "rf-analysis"
"""The chain's health has its own name, so that it never overwrites the receiver's."""
_OUTAGE_S = 3.0
_SATURATED_SHARE = 0.2
_RECOVERY_WINDOWS = 5


class RfScorer:
    """Gives a window about every second. `model` is a PSD-SVM, and `site` a file from `adapt`."""

    def __init__(self, model: str | Path = "", site: str | Path = "") -> None:
        self._psd_scorer: PsdScorer | None = None
        self._site = load_site(site) if site else RadioSite(())
        identities = [IDENTITY, *([self._site.identity] if site else [])]
        if model:
            from . import rf_psd  # ONNX Runtime is slow to load, and link signatures need none.

            self._psd_scorer = rf_psd.PsdScorer(model)
            identities.append(self._psd_scorer.model.identity)
        self._identity = "+".join(identities)
        self._recogniser = LinkRecogniser()
        self._hold = LinkHold()
        self._surveys: list[Survey] = []
        self._psd_window: Window | None = None
        self._end_s = 0.0
        self._saturated_windows_left = 0
        self._problem = ""

    @property
    def psd_settings(self) -> PsdSettings | None:
        """The spectra that the surveys must carry."""
        return self._psd_scorer.settings if self._psd_scorer else None

    def check_input(self, sample_rate_hz: float, center_hz: float | None = None) -> None:
        """Refuse what the model, if there is one, was not trained on."""
        if self._psd_scorer:
            self._psd_scorer.check_input(sample_rate_hz, center_hz)

    def push(self, survey: Survey) -> list[Window | Health]:
        """The window that this survey completes, if any, and any change of health."""
        records: list[Window | Health] = []
        if self._surveys and abs(survey.start_s - self._surveys[-1].end_s) > WINDOW_S:
            records += self.finish()
        if abs(survey.start_s - self._end_s) > _OUTAGE_S:
            self._hold, self._psd_window = LinkHold(), None  # What stood before may be long gone.
        self._end_s = survey.end_s
        self._surveys.append(survey)
        if survey.psd and self._psd_scorer:
            self.check_input(survey.sample_rate_hz)
            self._psd_window = self._psd_scorer.score(survey.psd) or self._psd_window
        if survey.end_s - self._surveys[0].start_s >= WINDOW_S:
            records += self.finish()
        return records

    def finish(self) -> list[Window | Health]:
        """The window of whatever has been pushed since the last one."""
        surveys, self._surveys = self._surveys, []
        # A break just after a full survey leaves one of no length.
        if not surveys or surveys[-1].end_s <= surveys[0].start_s:
            return []
        return [*self._health(surveys), self._window(surveys)]

    def records(self, surveys: Iterable[Survey]) -> Iterator[Window | Health]:
        """Of a whole recording."""
        for survey in surveys:
            yield from self.push(survey)
        yield from self.finish()

    def score(self, surveys: Iterable[Survey]) -> Iterator[Window]:
        """Its windows alone."""
        return (record for record in self.records(surveys) if isinstance(record, Window))

    def _window(self, surveys: Sequence[Survey]) -> Window:
        start_s, end_s = surveys[0].start_s, surveys[-1].end_s
        found = self._recogniser.recognise(surveys)
        foreign = [link for link in found if not self._site.owns(link)]
        seen = [link for link in foreign if link.score >= 0]
        dwells = dwells_of(surveys)
        held, gone = self._hold.update(seen, dwells, end_s)
        doubtful = [link for link in foreign if link.score < 0]
        own = [link for link in found if link.score >= 0 and self._site.owns(link)]

        # Odds add, so that neither detector can veto the other. Suspects count once, however many.
        scores = [link.score for link in (*seen, *held, *doubtful[:1])] or [NO_LINK_SCORE]
        psd = self._psd_window
        if psd and start_s < psd.end_s + (psd.end_s - psd.start_s):
            scores.append(psd.margin)
        else:
            psd = None
        return Window(
            "rf",
            start_s,
            end_s,
            float(np.logaddexp.reduce(scores)),
            0.0,
            self._identity,
            links=tuple(link.report(held=link in held) for link in (*seen, *held)),
            spans=tuple(map(_watched, dwells)),
            suspect_hz=tuple(
                round(link.frequency_hz, -4)
                for link in (*gone, *doubtful, *[*seen, *held][:1])
                if link.tuning_hz
            ),
            site_links=tuple(link.report() for link in own),
            skipped=sum(survey.skipped for survey in surveys),
            psd_score=psd.score if psd else None,
        )

    def _health(self, surveys: Sequence[Survey]) -> list[Health]:
        self._saturated_windows_left -= 1
        if sum(survey.skipped > 0 for survey in surveys) > _SATURATED_SHARE * len(surveys):
            self._saturated_windows_left = _RECOVERY_WINDOWS
        problem = ""
        if self._saturated_windows_left > 0:
            problem = "the band is saturated: some bursts are not examined"
        elif surveys[-1].sample_rate_hz < MIN_SAMPLE_RATE_HZ:
            problem = "below 8 MS/s, DroneID and video links may be missed"
        elif self._psd_scorer and not all(self._psd_scorer.knows(s.center_hz) for s in surveys):
            problem = (
                f"{self._psd_scorer.model.path.name} is not used: it scores only a receiver that "
                f"stays on {self._psd_scorer.center_hz / 1e6:g} MHz"
            )
        if problem == self._problem:
            return []
        self._problem = problem
        return [
            Health(ANALYSIS_SENSOR, "degraded" if problem else "ok", problem, surveys[-1].end_s)
        ]


def score_iq(stream: IqStream, model: str | Path = "", site: str | Path = "") -> Iterator[Window]:
    """The windows that `rf_chain` gives for a recording, without a flowgraph."""
    scorer = RfScorer(model, site)
    scorer.check_input(stream.sample_rate_hz)
    surveyor = Surveyor(stream.sample_rate_hz, stream.sample_format, psd=scorer.psd_settings)
    return scorer.score(surveyor.survey(stream.chunks()))


def _watched(dwell: Dwell) -> WatchedBand:
    center_hz, width_hz, observed_s = dwell
    if not center_hz:
        return WatchedBand(None, None, round(observed_s, 6))
    return WatchedBand(center_hz - width_hz / 2, center_hz + width_hz / 2, round(observed_s, 6))
