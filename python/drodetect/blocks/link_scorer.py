"""The RF chain's second half: surveys in, windows out."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pmt

from ..decision.rf_scorer import RfScorer
from ..rf.survey import Survey
from .base import MessageBlock


def survey_from_message(message: Any) -> Survey:
    return Survey.from_values(pmt.f64vector_elements(pmt.cdr(message)))


class SurveySink(MessageBlock):
    """Calls `receiver` with each survey that arrives at `in`."""

    def __init__(self, receiver: Callable[[Survey], object]) -> None:
        super().__init__("survey_sink")
        self._receiver = receiver

    def receive(self, message: Any) -> None:
        self._receiver(survey_from_message(message))


class link_scorer(MessageBlock):
    """Surveys at `in`, from `link_finder` or from storage, give windows at `scores`.

    `model` is a PSD-SVM, for the spectra that the surveys carry. `site` is a file from `adapt`.
    """

    def __init__(self, model: str | Path = "", site: str | Path = "") -> None:
        self.scorer = RfScorer(model, site)
        super().__init__("link_scorer", port="scores", sensor="rf")

    def receive(self, message: Any) -> None:
        self.publish(self.scorer.push(survey_from_message(message)))

    def finish(self) -> None:
        self.publish(self.scorer.finish())
