"""A simulated receiver as a stream: at one tuning, or scanning a band plan."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..chunk import Chunk
from ..rf.scanning import RETUNE_S, BandPlan, ScanSchedule, Step
from .receiver import Receiver

CHUNK_SAMPLES = 2**20
_LOSS_S = (0.1e-3, 1e-3)


@dataclass(frozen=True)
class SimulatedIq:
    """An IqStream. `tuning` is a centre in Hz or a band plan."""

    receiver: Receiver
    duration_s: float
    tuning: float | BandPlan
    losses_per_s: float = 0.0
    """How often 0.1 to 1 ms of samples go missing without a word, as on a busy USB bus."""
    simulated = True
    sample_format = "ci8"

    @property
    def sample_rate_hz(self) -> float:
        return self.receiver.sample_rate_hz

    def chunks(self, schedule: ScanSchedule | None = None) -> Iterator[Chunk]:
        """To scan with feedback, pass a schedule and tell it of suspects between chunks."""
        rate_hz, plan = self.sample_rate_hz, self.tuning
        if not isinstance(plan, BandPlan):
            plan = BandPlan(rate_hz, (Step(plan, self.duration_s),))
        schedule = schedule or ScanSchedule(plan)
        losses = self._losses()
        next_loss, length = next(losses)
        first, total, lost = 0, round(self.duration_s * rate_hz), 0
        step = schedule.next_step()
        while first < total:
            end = min(total, first + round(min(step.dwell_s, self.duration_s) * rate_hz))
            start = first
            while start < end:
                while next_loss <= start:
                    lost += length
                    next_loss, length = next(losses)
                count = int(min(CHUNK_SAMPLES, end - start, next_loss - start))
                samples = self.receiver.capture((start + lost) / rate_hz, count, step.center_hz)
                if start == first:
                    yield Chunk(samples, start / rate_hz, first > 0, step.center_hz)
                else:
                    yield Chunk(samples)
                start += count
            previous, step = step, schedule.next_step()
            first = end + round(RETUNE_S * rate_hz) * (step.center_hz != previous.center_hz)

    def _losses(self) -> Iterator[tuple[float, int]]:
        """Where in the stream each loss falls, and how many samples it takes."""
        rng, place = np.random.default_rng([self.receiver.seed, 8]), 0
        while self.losses_per_s:
            place += round(rng.exponential(self.sample_rate_hz / self.losses_per_s))
            yield place, round(rng.uniform(*_LOSS_S) * self.sample_rate_hz)
        yield math.inf, 0
