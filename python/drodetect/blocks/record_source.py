"""Stands in for a source and its chain, where a recording needs no work at a sample rate."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..records import Record
from .base import WORK_DONE, GuardedBlock

_RECORDS_A_CALL = 16


class RecordSource(GuardedBlock):
    """Records out of `scores`. Its stream, of empty bytes, only makes the scheduler call it."""

    def __init__(self, name: str, sensor: str, records: Iterator[Record]) -> None:
        super().__init__(name, outputs=[np.dtype(np.uint8)], port="scores", sensor=sensor)
        self._records = records

    def step(self, inputs: list[NDArray[Any]], outputs: list[NDArray[Any]]) -> int:
        if records := list(islice(self._records, _RECORDS_A_CALL)):
            self.publish(records)
            return 1
        self.finish_once()
        return WORK_DONE
