"""When samples were taken, from when they arrive.

Drivers give no time stamps and lose samples in silence. But a sample can only arrive late, never
early, so the least of `arrival - count / rate` is the time of sample 0. That floor creeps with the
device's drift, jumps when samples are lost, and runs away when the rate is wrong.
"""

import math
from collections import deque
from itertools import pairwise
from typing import NamedTuple

_BLOCK_S = 0.75
_MAX_DRIFT = 500e-6
_STEADY_S = 0.015
RATE_TOLERANCE = 0.03


class _Arrival(NamedTuple):
    lateness_s: float
    arrived_s: float
    sample_count: int


class ArrivalClock:
    """Follows one opening of a device.

    `queue_s` is the most that the driver and the pipes can hold. A lasting delay of more than
    `loss_s` counts as lost samples.
    """

    def __init__(self, sample_rate_hz: float, *, queue_s: float, loss_s: float) -> None:
        self._sample_rate_hz = sample_rate_hz
        self._queue_s = queue_s
        self._loss_s = loss_s
        self._origin_s = math.inf
        self._skipped = 0
        self._block_end_s = math.inf
        self._promptest: _Arrival | None = None
        self._floors: deque[_Arrival] = deque(maxlen=4)
        self.trusted = False
        """Whether the floor has ever held level, and so is not merely that of a backlog."""

    def time_of(self, index: int) -> float:
        """When that sample would arrive with nothing queued before it."""
        return self._origin_s + (index + self._skipped) / self._sample_rate_hz

    def skip(self, lost_s: float) -> None:
        """Account for a loss of known length."""
        if lost_s:
            self._skipped += round(lost_s * self._sample_rate_hz)
            self._floors.clear()  # They were those of a backlog, and say nothing of the rate.

    def observe(self, count: int, arrived_s: float) -> float:
        """Note that `count` samples have arrived. Returns the seconds newly found to be lost."""
        count += self._skipped
        arrival = _Arrival(arrived_s - count / self._sample_rate_hz, arrived_s, count)
        before_s = self._origin_s = min(self._origin_s, arrival.lateness_s)
        if self._promptest is None:
            self._block_end_s = arrived_s + _BLOCK_S
        self._promptest = min(self._promptest or arrival, arrival)
        if arrived_s < self._block_end_s:
            return 0.0
        self._floors.append(self._promptest)
        self._promptest = None
        self._raise_origin(arrival.lateness_s)
        raised_s = self._origin_s - before_s
        return raised_s if raised_s > self._loss_s else 0.0

    def _raise_origin(self, lateness_s: float) -> None:
        floors_s = [floor.lateness_s for floor in self._floors][-2:]
        # A reader that neither gains nor loses ground has emptied the queue.
        steady = len(floors_s) == 2 and abs(floors_s[1] - floors_s[0]) < _STEADY_S
        self.trusted |= steady
        behind_s = min(floors_s) - self._origin_s
        if behind_s > 0:
            is_loss = steady and behind_s > self._loss_s
            self._origin_s += behind_s if is_loss else min(behind_s, _MAX_DRIFT * _BLOCK_S)
        self._origin_s = max(self._origin_s, min(floors_s[-1], lateness_s) - self._queue_s)

    @property
    def measured_rate_hz(self) -> float | None:
        """Over the last three seconds."""
        return _rate_hz(self._floors[0], self._floors[-1]) if len(self._floors) > 1 else None

    @property
    def rate_is_wrong(self) -> bool:
        """A lasting error. One loss, or one backlog, upsets no more than two steps alike."""
        errors = [_rate_hz(*step) / self._sample_rate_hz - 1 for step in pairwise(self._floors)]
        return len(errors) == 3 and (min(errors) > RATE_TOLERANCE or max(errors) < -RATE_TOLERANCE)


def _rate_hz(earlier: _Arrival, later: _Arrival) -> float:
    return (later.sample_count - earlier.sample_count) / max(
        later.arrived_s - earlier.arrived_s, 1e-6
    )


class AnchorChooser:
    """Chooses the few chunks that carry a time, and keeps time from running backwards.

    Time follows the sample count, discarded samples included, until that is out by more than
    `tolerance_s`. So a hopping link's timing grid holds from one tuning to the next.
    """

    def __init__(self, sample_rate_hz: float, tolerance_s: float) -> None:
        self._sample_rate_hz = sample_rate_hz
        self._tolerance_s = tolerance_s
        self.next_s = 0.0
        """The end of the latest chunk."""
        self._last_length_s = 0.0

    def place(self, true_s: float, length: int, *, gap_s: float | None = None) -> float | None:
        """The next chunk's anchor, if any. `gap_s` is what is known of a gap before it."""
        counted_s = self.next_s + (gap_s or 0.0)
        anchor_s = None if gap_s is None else counted_s
        if abs(true_s - counted_s) > self._tolerance_s:
            anchor_s = max(true_s, self.next_s - 0.9 * self._last_length_s)
        self._last_length_s = length / self._sample_rate_hz
        self.next_s = (counted_s if anchor_s is None else anchor_s) + self._last_length_s
        return anchor_s
