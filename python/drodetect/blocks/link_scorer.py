"""The RF chain's second half: surveys in, windows out."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import pmt

from ..decision.rf_scorer import RfScorer
from ..records import Record, Window, replace
from ..rf.survey import Survey
from .base import MessageBlock
from .tags import ORIGIN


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
    The sightings of `decoders` further blocks may come in too. They pass through, so that fusion
    has them all before it hears that the chain has ended.
    """

    def __init__(self, model: str | Path = "", site: str | Path = "", decoders: int = 0) -> None:
        self.scorer = RfScorer(model, site)
        self._decoders = decoders
        self._latest: Any = None
        super().__init__("link_scorer", port="scores", sensor="rf")

    def receive(self, message: Any) -> None:
        if pmt.is_f64vector(pmt.cdr(message)):
            self._latest = message
            self._publish_scores(self.scorer.push(survey_from_message(message)))
        else:
            super().receive(message)

    def handle(self, record: Record) -> None:
        self.publish([record])

    def expects_more(self) -> bool:
        return self.ended_producers <= self._decoders

    def finish(self) -> None:
        self._publish_scores(self.scorer.finish())

    def _publish_scores(self, records: Iterable[Record]) -> None:
        for record in records:
            if isinstance(record, Window):
                origin = pmt.dict_ref(pmt.car(self._latest), ORIGIN, pmt.intern("live"))
                record = replace(record, origin=pmt.symbol_to_string(origin))
            self.publish([record])
