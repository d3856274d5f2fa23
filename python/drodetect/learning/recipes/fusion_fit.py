"""Chooses fusion's weights and threshold: the fewest missed visits within a false-alarm budget."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...decision.alignment import Aligner, FusedTracker
from ...decision.events import EventRule
from ...decision.fusion_rule import FusionRule
from ...records import Event, Window
from ...rf.link import NO_LINK_SCORE
from ..evaluation.event_counts import Span, count_events

RF_WEIGHTS = (1.0, 0.5, 2.0, 4.0)
"""Beside an audio weight of 1: only the ratio moves what is detected."""
THRESHOLDS = np.arange(-8, 16.01, 0.125)
_BONUS_SHARES = (0, 1 / 3, 1 / 2, 2 / 3, 5 / 6, 1)
"""Of the bonus at which a silent radio would begin to add to the microphone."""
_LONG_ALARM_S = 60.0


class Trial:
    """A labelled recording's windows, aligned once so that many rules can be tried on them."""

    def __init__(self, windows: Iterable[Window], visits: Sequence[Span]) -> None:
        aligner = Aligner(FusionRule().hold_s)
        for window in windows:
            aligner.push(window)
        aligner.awaited.clear()
        steps = list(aligner.advance())
        self.visits = visits
        self._moments = [moment for _, moment in steps]
        self._margins = [moment.margins for moment in self._moments]
        self._least_possible = min(
            w.possible_threshold - w.threshold if w.possible_threshold is not None else 0.0
            for due, _ in steps
            for w in due
        )
        self.spans_s = np.array([(w.start_s, w.end_s) for due, _ in steps for w in due])

    def events(self, rule: FusionRule, event_rule: EventRule | None = None) -> list[Event]:
        """Those that `Fusion` gives. Quiet stretches, where the tracker is idle, are skipped."""
        event_rule = event_rule or EventRule()
        tracker, announced = FusedTracker(rule, event_rule), []
        # The tracker treats a brief recording differently, so it must see how this one begins.
        busy_until_s = self._moments[0].now_s
        least = min(0, event_rule.sustain_margin, self._least_possible)
        for moment, margins in zip(self._moments, self._margins, strict=True):
            if rule.margin(**margins) >= least:
                busy_until_s = moment.now_s + event_rule.flight_release_s + rule.hold_s
            if moment.now_s <= busy_until_s:
                announced += tracker.decide(moment)[1]
        return [event for event in announced + tracker.finish() if event.end_s is not None]


@dataclass(frozen=True)
class Outcome:
    visits: int
    missed: int
    false_alarms: int
    """One that stands for long counts again each minute: an alarm that never ends is not cheap."""
    drone_free_h: float

    @classmethod
    def of(cls, trials: Sequence[Trial], rule: FusionRule) -> "Outcome":
        counts = [count_events(t.events(rule), t.visits, t.spans_s) for t in trials]
        return cls(
            sum(count.visits for count in counts),
            sum(count.visits - len(count.delays_s) for count in counts),
            sum(c.false_alarms + int(c.false_alarm_s // _LONG_ALARM_S) for c in counts),
            sum(count.drone_free_s for count in counts) / 3600,
        )


def candidates() -> list[FusionRule]:
    """In order of preference: the default, then from cautious to bold."""
    grid = [
        FusionRule(rf_weight=weight, coincidence_bonus=round(-share * weight * NO_LINK_SCORE, 3))
        for share in _BONUS_SHARES
        for weight in RF_WEIGHTS
    ]
    return list(dict.fromkeys([FusionRule(), *grid]))


def fit_rule(
    trials: Sequence[Trial],
    false_alarms: int,
    rules: Sequence[FusionRule] | None = None,
    *,
    lowest_threshold: float = -math.inf,
) -> tuple[FusionRule, Outcome]:
    """Each rule gets the lowest threshold that keeps within `false_alarms`.

    The first whose misses are within one standard error of the fewest is chosen: a smaller gain
    is luck, and a bolder rule pays for it elsewhere in false alarms.
    """
    fits = [
        _fit_threshold(trials, rule, false_alarms, lowest_threshold)
        for rule in rules or candidates()
    ]
    attainable = max(false_alarms, min(outcome.false_alarms for _, outcome in fits))
    fits = [fit for fit in fits if fit[1].false_alarms <= attainable]
    fewest = min(outcome.missed for _, outcome in fits)
    return next(fit for fit in fits if fit[1].missed <= fewest + math.sqrt(fewest))


def _fit_threshold(
    trials: Sequence[Trial], rule: FusionRule, false_alarms: int, lowest: float
) -> tuple[FusionRule, Outcome]:
    # At the score of a sensor that senses nothing, the alarm would never end.
    silence = rule.rf_weight * NO_LINK_SCORE - EventRule().sustain_margin
    thresholds = THRESHOLDS[(lowest <= THRESHOLDS) & (silence < THRESHOLDS)].tolist()
    low, high = 0, len(thresholds) - 1
    while low < high:
        middle = (low + high) // 2
        outcome = Outcome.of(trials, replace(rule, threshold=thresholds[middle]))
        low, high = (low, middle) if outcome.false_alarms <= false_alarms else (middle + 1, high)
    fitted = replace(rule, threshold=thresholds[low])
    return fitted, Outcome.of(trials, fitted)
