"""Band plans, and the order in which a scanning receiver visits them. No device is touched here."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

from ..errors import InputError
from ..units import hertz

HACKRF_FILTERS_MHZ = (1.75, 2.5, 3.5, 5, 5.5, 6, 7, 8, 9, 10, 12, 14, 15, 20, 24, 28)
HACKRF_MAX_RATE_HZ = 20e6
MIN_SAMPLE_RATE_HZ, MAX_SAMPLE_RATE_HZ = 8e6, 100e6
MIN_CENTER_HZ, MAX_CENTER_HZ = 1e6, 6e9
MAX_STEPS = 500

RETUNE_S = 0.03
"""About what a HackRF loses at each retune."""

_HOPPING_BAND_HZ, _HOPPING_DWELL_S = (2395e6, 2483.5e6), 0.22
"""A hopping link is in view for one hop in five, and it takes several hops to show its timing."""
_VIDEO_DWELL_S = 0.048
"""Two surveys, or twenty frames of O4."""
_RARE_BAND_HZ, _RARE_DWELL_S, _RARE_VISITS = (5140e6, 5630e6), 0.036, 0.7
_FAVOURED_HZ = (2400e6, 2412e6, 2427e6, 2437e6, 2447e6, 2462e6, 2476e6, 5745e6)
"""Wi-Fi channels 1, 6, 11 and 149 are centred. Bluetooth's advertising channels and DroneID's at
2.4 GHz are whole, and off the DC spike."""
_FAVOURED_FROM_STEPS = 5
_OWN_STAYS = {2400e6: (0.1, 1), 2437e6: (0.35, 2), 5745e6: (0.22, 1)}
"""Dwell and visits. Most Remote ID is on channel 6, at six beacons a second."""

_SUSPECT_DWELLS, _LONGEST_SUSPECT_DWELL_S = 5, 1.0
_SUSPECT_VISITS_PER_SWEEP = 2
"""Bounds a sweep, so that one suspect cannot hide the rest of the plan."""
_RETURN_AFTER_S, _RETURN_DWELL_S, _RETURN_FOR_S, _FORGET_S = 0.4, 0.2, 2.0, 10.0
_RETURN_S_PER_SWEPT_S = 2
_LONGEST_AWAY_S = 0.4
"""A suspect's stay while a drone is followed, whose position is wanted every 2 s."""
_GOLDEN_RATIO = (1 + math.sqrt(5)) / 2


def filter_hz(sample_rate_hz: float) -> float:
    """The width observed: a HackRF's widest filter within three quarters of the rate."""
    most_hz = 0.75 * sample_rate_hz
    fitting_hz = [mhz * 1e6 for mhz in HACKRF_FILTERS_MHZ if mhz * 1e6 <= most_hz]
    return max(fitting_hz, default=most_hz) if sample_rate_hz <= HACKRF_MAX_RATE_HZ else most_hz


@dataclass(frozen=True)
class Step:
    """One stay at one tuning. `dwell_s` counts the samples kept, not those lost to the retune."""

    center_hz: float
    dwell_s: float
    visits: float = 1
    """In each sweep."""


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
        return filter_hz(self.sample_rate_hz)


NAMED_PLANS = {
    "default": ("2400-2483.5,5150-5250,5358-5625,5645-5945", 20e6),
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
        centers_hz += _centers_hz(*_parse_range(part, text), filter_hz(rate_hz))
        if len(centers_hz) > MAX_STEPS:
            raise InputError(f"band plan {text!r}: more than {MAX_STEPS} steps")
    return BandPlan(rate_hz, tuple(map(_step, dict.fromkeys(centers_hz))))


def _parse_range(part: str, plan: str) -> tuple[float, float]:
    try:
        ends_hz = [hertz(end, 1e6) for end in part.split("-", 1)]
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
    favoured_hz = _FAVOURED_HZ if high_hz - low_hz >= _FAVOURED_FROM_STEPS * width_hz else ()
    fixed_hz = [hz for hz in favoured_hz if low_hz <= hz <= high_hz]
    # Between two neighbours, and up to the views that would lie just outside, steps are even.
    centers_hz = []
    for below_hz, above_hz in pairwise([low_hz - width_hz / 2, *fixed_hz, high_hz + width_hz / 2]):
        count = math.ceil((above_hz - below_hz) / width_hz)
        step_hz = min(width_hz, 0.5e6 * math.ceil((above_hz - below_hz) / count / 0.5e6))
        centers_hz += [*(below_hz + step_hz * n for n in range(1, count)), above_hz]
    return centers_hz[:-1]


def _step(center_hz: float) -> Step:
    if center_hz in _OWN_STAYS:
        return Step(center_hz, *_OWN_STAYS[center_hz])
    if _HOPPING_BAND_HZ[0] <= center_hz <= _HOPPING_BAND_HZ[1]:
        return Step(center_hz, _HOPPING_DWELL_S)
    if _RARE_BAND_HZ[0] <= center_hz <= _RARE_BAND_HZ[1]:
        return Step(center_hz, _RARE_DWELL_S, _RARE_VISITS)
    return Step(center_hz, _VIDEO_DWELL_S)


class ScanSchedule:
    """Sweeps a plan without end, and goes back to what is suspect and to drones that it has heard.

    One thread may tell it of those while another takes its steps.
    """

    def __init__(self, plan: BandPlan) -> None:
        self.plan = plan
        # Neighbours are visited far apart, so a link that both can see is found sooner.
        self._due = {s: n / _GOLDEN_RATIO % 1 / s.visits for n, s in enumerate(plan.steps)}
        """When each step is next due, counted in sweeps."""
        self._suspects: list[Step] = []
        self._revisited: dict[Step, float] = {}
        """When each was, within the last sweep."""
        self._now_s = 0.0
        self._heard_s: dict[float, float] = {}
        self._spare_s = _RETURN_FOR_S
        """What going back to drones may still take. It is earned by sweeping."""

    def suspect(self, frequencies_hz: Iterable[float]) -> None:
        """Take an RF window's `suspect_hz`, most urgent first. It replaces the last one."""
        self._suspects = list(filter(None, map(self._step_for, frequencies_hz)))

    def heard(self, frequency_hz: float) -> None:
        """A drone has just broadcast here. The scan soon returns, and stays until it hears more."""
        if step := self._step_for(frequency_hz):
            self._heard_s = self._heard_s | {step.center_hz: self._now_s}

    def next_step(self) -> Step:
        """Where to listen now. A fixed plan's only step lasts for ever."""
        if self.plan.is_fixed:
            return Step(self.plan.steps[0].center_hz, math.inf)
        overdue = [
            (heard_s, center_hz)
            for center_hz, heard_s in self._heard_s.items()
            if _RETURN_AFTER_S <= self._now_s - heard_s < _FORGET_S
        ]
        if overdue and self._spare_s > 0:
            step = Step(max(overdue)[1], _RETURN_DWELL_S)
            self._spare_s -= step.dwell_s + RETUNE_S
        else:
            step = self._sweep()
            earned_s = _RETURN_S_PER_SWEPT_S * (step.dwell_s + RETUNE_S)
            self._spare_s = min(self._spare_s + earned_s, _RETURN_FOR_S)
        self._now_s += step.dwell_s + RETUNE_S
        return step

    def _sweep(self) -> Step:
        step = min(self._due, key=self._due.__getitem__)
        now = self._due[step]
        self._revisited = {s: at for s, at in self._revisited.items() if at > now - 1}
        waiting = [suspect for suspect in self._suspects if suspect not in self._revisited]
        if waiting and len(self._revisited) < _SUSPECT_VISITS_PER_SWEEP:
            self._revisited[step := waiting[0]] = now
            is_following = any(self._now_s - s < _FORGET_S for s in self._heard_s.values())
            longest_s = _LONGEST_AWAY_S if is_following else _LONGEST_SUSPECT_DWELL_S
            return Step(step.center_hz, min(_SUSPECT_DWELLS * step.dwell_s, longest_s))
        self._due[step] += 1 / step.visits
        return step

    def _step_for(self, frequency_hz: float) -> Step | None:
        step = min(self.plan.steps, key=lambda step: abs(step.center_hz - frequency_hz))
        return step if abs(step.center_hz - frequency_hz) <= self.plan.sample_rate_hz / 2 else None
