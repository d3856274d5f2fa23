"""Cuts a receiver's stream into dwells, and discards whatever may be of the previous tuning.

The driver tags nothing, and queues samples. After a retune, samples are kept only from the one
that the arrival clock shows to have been taken later.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

from ..rf.scanning import ScanSchedule
from .arrival import ArrivalClock


class Kept(NamedTuple):
    """What becomes of a block of samples."""

    keep: bool
    center_hz: float = math.nan
    """Set on the first block of a dwell."""
    ends_dwell: bool = False


class Dwells:
    """`retune(center_hz)` returns the time at which it was done.

    `latency_s` bounds how old a sample is when it arrives with nothing queued before it, and
    includes the synthesiser's settling. `queue_s` bounds all that can be queued.
    """

    def __init__(
        self,
        schedule: ScanSchedule,
        retune: Callable[[float], float],
        *,
        latency_s: float,
        queue_s: float,
    ) -> None:
        self._schedule = schedule
        self._retune = retune
        self._latency_s = latency_s
        self._queue_s = queue_s
        self._rate_hz = schedule.plan.sample_rate_hz
        self._clock = ArrivalClock(self._rate_hz, queue_s=queue_s, loss_s=latency_s / 3)
        self.step = schedule.next_step()
        """The receiver is to start at this tuning."""
        self.count = 0
        self._kept = 0
        self._retuned: tuple[float, int] | None = None

    def push(self, length: int, arrived_s: float) -> Kept:
        first, self.count = self.count, self.count + length
        self._clock.observe(self.count, arrived_s)
        if self._retuned and not self._is_fresh(first, *self._retuned):
            return Kept(False)
        center_hz = self.step.center_hz if self._kept == 0 else math.nan
        self._retuned = None
        self._kept += length
        if self._kept < self.step.dwell_s * self._rate_hz:
            return Kept(True, center_hz)
        previous, self.step, self._kept = self.step, self._schedule.next_step(), 0
        if self.step.center_hz != previous.center_hz:
            self._retuned = self._retune(self.step.center_hz), self.count
        return Kept(True, center_hz, ends_dwell=True)

    def _is_fresh(self, index: int, retuned_s: float, count_then: int) -> bool:
        if index - count_then >= (self._queue_s + self._latency_s) * self._rate_hz:
            return True
        return self._clock.trusted and self._clock.time_of(index) > retuned_s + self._latency_s
