"""Band plans, and the order in which a scanning receiver visits them. No device is touched here."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from ..errors import InputError

USABLE_FRACTION = 0.75
"""The share of the sample rate that a HackRF's baseband filter passes."""
MIN_SAMPLE_RATE_HZ, MAX_SAMPLE_RATE_HZ = 8e6, 100e6
MIN_CENTER_HZ, MAX_CENTER_HZ = 1e6, 6e9
MAX_STEPS = 500

HOPPING_BAND_HZ = (2400e6, 2483.5e6)
HOPPING_DWELL_S = 0.35
"""A hopping link is in view for one hop in five, and it takes several hops to show a grid."""
VIDEO_DWELL_S = 0.06
"""Video is on most of the time: two looks at it, or a dozen OcuSync frames."""
SUSPECT_DWELL_S = 1.0
SUSPECT_VISITS_PER_SWEEP = 2
"""Bounds a sweep, so that one suspect cannot hide the rest of the plan."""


@dataclass(frozen=True)
class Step:
    """One stay at one tuning. `dwell_s` counts the samples kept, not those lost to the retune."""

    center_hz: float
    dwell_s: float


@dataclass(frozen=True)
class BandPlan:
    """The tunings of one sweep. A plan with a single step never retunes."""

    sample_rate_hz: float
    steps: tuple[Step, ...]

    @property
    def is_fixed(self) -> bool:
        return len(self.steps) == 1

    @property
    def bandwidth_hz(self) -> float:
        """The baseband filter to set, and the width that one step observes."""
        return USABLE_FRACTION * self.sample_rate_hz


NAMED_PLANS = {
    "default": ("2400-2483.5,5645-5945", 20e6),
    "2.4": ("2400-2483.5", 20e6),
    "5.8": ("5645-5945", 20e6),
    "paper": ("2450", 10e6),
}


def band_plan(text: str = "default", sample_rate_hz: float | None = None) -> BandPlan:
    """A plan by name, or from ranges and single tunings in MHz: "2400-2483.5, 5800"."""
    ranges, usual_rate_hz = NAMED_PLANS.get(text.strip().lower(), (text, 20e6))
    rate_hz = sample_rate_hz or usual_rate_hz
    if not MIN_SAMPLE_RATE_HZ <= rate_hz <= MAX_SAMPLE_RATE_HZ:
        raise InputError(f"band plan {text!r}: {rate_hz / 1e6:g} MS/s is outside 8 to 100 MS/s")
    centers_hz: list[float] = []
    for part in ranges.split(","):
        centers_hz += _centers_hz(*_parse_range(part, text), USABLE_FRACTION * rate_hz)
        if len(centers_hz) > MAX_STEPS:
            raise InputError(f"band plan {text!r}: more than {MAX_STEPS} steps")
    return BandPlan(rate_hz, tuple(Step(hz, _dwell_s(hz)) for hz in dict.fromkeys(centers_hz)))


def _parse_range(part: str, plan: str) -> tuple[float, float]:
    try:
        ends_hz = [float(end) * 1e6 for end in part.split("-", 1)]
    except ValueError:
        raise InputError(
            f"band plan {plan!r}: expected {', '.join(NAMED_PLANS)}, "
            "or MHz such as '2400-2483.5,5800'"
        ) from None
    if not MIN_CENTER_HZ <= ends_hz[0] <= ends_hz[-1] <= MAX_CENTER_HZ:
        raise InputError(f"band plan {plan!r}: {part.strip()} must rise, within 1 to 6000 MHz")
    return ends_hz[0], ends_hz[-1]


def _centers_hz(low_hz: float, high_hz: float, width_hz: float) -> list[float]:
    if high_hz - low_hz <= width_hz:
        return [(low_hz + high_hz) / 2]
    # Counted down from the top, the default steps each hold one 2.4 GHz DroneID channel whole.
    count = math.ceil((high_hz - low_hz) / width_hz)
    return [high_hz - (index + 0.5) * width_hz for index in reversed(range(count))]


def _dwell_s(center_hz: float) -> float:
    low_hz, high_hz = HOPPING_BAND_HZ
    return HOPPING_DWELL_S if low_hz - 5e6 <= center_hz <= high_hz else VIDEO_DWELL_S


class ScanSchedule:
    """Sweeps a plan without end, and goes back for a longer look where something is suspect."""

    def __init__(self, plan: BandPlan) -> None:
        self.plan = plan
        self._position = 0
        self._suspects: list[float] = []
        self._revisited: dict[float, int] = {}
        """The position at which each was, within the last sweep's length."""

    def suspect(self, frequencies_hz: Iterable[float]) -> None:
        """Take an RF window's `suspect_hz`, most urgent first. It replaces the last one."""
        nearest = [self._center_for(frequency_hz) for frequency_hz in frequencies_hz]
        self._suspects = [center_hz for center_hz in nearest if center_hz is not None]

    def next_step(self) -> Step:
        """Where to listen now. A fixed plan's only step lasts for ever."""
        if self.plan.is_fixed:
            return Step(self.plan.steps[0].center_hz, math.inf)
        waiting = [center_hz for center_hz in self._suspects if center_hz not in self._revisited]
        if waiting and len(self._revisited) < SUSPECT_VISITS_PER_SWEEP:
            self._revisited[waiting[0]] = self._position
            return Step(waiting[0], SUSPECT_DWELL_S)
        step = self.plan.steps[self._position % len(self.plan.steps)]
        self._position += 1
        oldest = self._position - len(self.plan.steps)
        self._revisited = {hz: at for hz, at in self._revisited.items() if at > oldest}
        return step

    def _center_for(self, frequency_hz: float) -> float | None:
        center_hz = min(self.plan.steps, key=lambda s: abs(s.center_hz - frequency_hz)).center_hz
        return center_hz if abs(center_hz - frequency_hz) <= self.plan.sample_rate_hz / 2 else None
