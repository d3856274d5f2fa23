"""Stands in for a source and the RF chain, when a recording kept features and no IQ."""

from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..recordings.recording import origin_of
from ..recordings.scoring import survey_scorer
from ..recordings.survey_file import SurveyFile
from ..records import Health, Window, replace
from .base import WORK_DONE, GuardedBlock


class SurveyReplay(GuardedBlock):
    """Windows out of `scores`. Its stream, a byte a survey, only makes the scheduler call it."""

    def __init__(self, surveys: SurveyFile, model: str | Path = "", site: str | Path = "") -> None:
        self._scorer = survey_scorer(surveys, model, site)
        self._surveys, self._origin = iter(surveys), origin_of(surveys)
        super().__init__("survey_replay", outputs=[np.dtype(np.uint8)], port="scores", sensor="rf")

    def step(self, inputs: list[NDArray[Any]], outputs: list[NDArray[Any]]) -> int:
        count = 0
        for survey in islice(self._surveys, len(outputs[0])):
            self._publish(self._scorer.push(survey))
            count += 1
        if count == 0:
            self.finish_once()
        return count or WORK_DONE

    def finish(self) -> None:
        self._publish(self._scorer.finish())

    def _publish(self, records: list[Window | Health]) -> None:
        origin = self._origin
        self.publish(replace(r, origin=origin) if isinstance(r, Window) else r for r in records)
