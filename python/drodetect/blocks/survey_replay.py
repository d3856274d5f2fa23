"""Stands in for a source and the RF chain, when a recording kept features and no IQ."""

from heapq import merge
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..recordings.recording import origin_of
from ..recordings.scoring import survey_scorer
from ..recordings.survey_file import SurveyFile
from ..records import Health, Sighting, Window, replace
from .base import WORK_DONE, GuardedBlock


class SurveyReplay(GuardedBlock):
    """Records out of `scores`. Its stream, of empty bytes, only makes the scheduler call it."""

    def __init__(self, surveys: SurveyFile, model: str | Path = "", site: str | Path = "") -> None:
        scored = survey_scorer(surveys, model, site).records(surveys)
        self._records = merge(surveys.sightings(), scored, key=_time_of)
        self._origin = origin_of(surveys)
        super().__init__("survey_replay", outputs=[np.dtype(np.uint8)], port="scores", sensor="rf")

    def step(self, inputs: list[NDArray[Any]], outputs: list[NDArray[Any]]) -> int:
        if (record := next(self._records, None)) is None:
            self.finish_once()
            return WORK_DONE
        is_health = isinstance(record, Health)
        self.publish([record if is_health else replace(record, origin=self._origin)])
        return 1


def _time_of(record: Window | Sighting | Health) -> float:
    return record.end_s if isinstance(record, Window) else record.time_s
