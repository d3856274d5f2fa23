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

    discarded: int
    """So many at its start, which may be all."""
    center_hz: float = math.nan
    """Set on the first block of a dwell."""


class DwellCutter:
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

    @property
    def wanted(self) -> float:
        """How many more samples would complete the dwell."""
        return self._stale_from(self.count) + self.step.dwell_s * self._rate_hz - self._kept

    def push(self, length: int, arrived_s: float) -> Kept:
        first, self.count = self.count, self.count + length
        self._clock.observe(self.count, arrived_s)
        if (stale := self._stale_from(first)) >= length:
            return Kept(length)
        center_hz = self.step.center_hz if self._kept == 0 else math.nan
        self._retuned = None
        self._kept += length - stale
        if self._kept >= self.step.dwell_s * self._rate_hz:
            previous, self.step, self._kept = self.step, self._schedule.next_step(), 0
            if self.step.center_hz != previous.center_hz:
                self._retuned = self._retune(self.step.center_hz), self.count
        return Kept(stale, center_hz)

    def _stale_from(self, index: int) -> int:
        """How many samples, from this one on, may be of the previous tuning."""
        if self._retuned is None:
            return 0
        retuned_s, count_then = self._retuned
        behind_s = self._queue_s - (index - count_then) / self._rate_hz
        if self._clock.trusted:
            behind_s = min(behind_s, retuned_s - self._clock.time_of(index))
        return max(0, math.ceil((behind_s + self._latency_s) * self._rate_hz))
