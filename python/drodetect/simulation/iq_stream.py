"""A simulated receiver as a stream: at one tuning, or scanning a band plan."""

from collections.abc import Iterator
from dataclasses import dataclass

from ..chunk import Chunk
from ..rf.scanning import BandPlan, ScanSchedule, Step
from .receiver import Receiver

CHUNK_SAMPLES = 2**20
RETUNE_S = 0.03
"""Lost at each retune."""


@dataclass(frozen=True)
class SimulatedIq:
    """An IqStream. `tuning` is a centre in Hz or a band plan."""

    receiver: Receiver
    duration_s: float
    tuning: float | BandPlan
    retune_s: float = RETUNE_S
    simulated = True

    @property
    def sample_rate_hz(self) -> float:
        return self.receiver.sample_rate_hz

    @property
    def sample_format(self) -> str:
        return "ci8"

    @property
    def plan(self) -> BandPlan:
        if isinstance(self.tuning, BandPlan):
            return self.tuning
        return BandPlan(self.sample_rate_hz, (Step(self.tuning, self.duration_s),))

    def chunks(self, schedule: ScanSchedule | None = None) -> Iterator[Chunk]:
        """To scan with feedback, pass a schedule and tell it of suspects between chunks."""
        schedule = schedule or ScanSchedule(self.plan)
        rate_hz = self.sample_rate_hz
        first, total = 0, round(self.duration_s * rate_hz)
        while first < total:
            step = schedule.next_step()
            end = min(total, first + round(min(step.dwell_s, self.duration_s) * rate_hz))
            for start in range(first, end, CHUNK_SAMPLES):
                count = min(CHUNK_SAMPLES, end - start)
                samples = self.receiver.capture(start / rate_hz, count, step.center_hz)
                if start == first:
                    yield Chunk(samples, start / rate_hz, first > 0, step.center_hz)
                else:
                    yield Chunk(samples)
            first = end + round(self.retune_s * rate_hz)
