"""Window and event figures for a set of recordings, with intervals that resample groups."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .metrics import RATES, Confusion, Ranking, binomial_interval, poisson_interval, ratio
from .scoring import Scored

RESAMPLES = 500
_CURVE_POINTS = 200
_OF_DRONES_ALONE = {"recall", "visits_found", "median_delay_s"}
_OF_OTHERS_ALONE = {"specificity", "false_alarms_per_hour", "time_under_false_alarm"}


class Figures:
    """Every figure is a function of how many times each group is counted."""

    def __init__(self, scored: Sequence[Scored]) -> None:
        self._scored = scored
        names, self._group_of = np.unique([s.item.group for s in scored], return_inverse=True)
        self._groups = len(names)
        self._window_group = np.repeat(self._group_of, [len(s.margins) for s in scored])
        self._ranking = Ranking(
            np.concatenate([s.is_drone for s in scored]),
            np.concatenate([s.margins for s in scored]),
        )
        events = [s.event_counts for s in scored]
        self._totals = np.array(
            [
                [
                    *vars(Confusion.of(s.is_drone, s.margins >= 0)).values(),
                    *(e.drone_free_s, e.false_alarms, e.false_alarm_s, e.visits),
                ]
                for s, e in zip(scored, events, strict=True)
            ]
        )
        self._delays_s = np.concatenate([e.delays_s for e in events])
        self._delay_group = np.repeat(self._group_of, [len(e.delays_s) for e in events])

    def summary(self, seed: int) -> dict[str, Any]:
        """As JSON. An undefined figure is None; so is an interval that would mean nothing."""
        *cells, drone_free_s, false_alarms, _, visits = self._totals.sum(axis=0).tolist()
        counts = Confusion(*map(int, cells))
        drone_groups, other_groups = (
            len(set(self._group_of[self._totals[:, columns].any(axis=1)]))
            for columns in ([0, 2], [1, 3])
        )
        rng = np.random.default_rng(seed)
        draws = rng.multinomial(self._groups, np.full(self._groups, 1 / self._groups), RESAMPLES)
        resampled = [self._values(draw) for draw in draws]
        # Resamples cannot show what the recordings lack, such as any false alarm at all.
        exact = {}
        if drone_free_s:
            exact["false_alarms_per_hour"] = poisson_interval(false_alarms, drone_free_s / 3600)
        if visits:
            exact["visits_found"] = binomial_interval(len(self._delays_s), visits)
        figures = {}
        for name, value in self._values(np.ones(self._groups, int)).items():
            values = [v[name] for v in resampled if not math.isnan(v[name])]
            enough = (drone_groups > 1 or name in _OF_OTHERS_ALONE) and (
                other_groups > 1 or name in _OF_DRONES_ALONE
            )
            ends = np.percentile(values, [2.5, 97.5]).tolist() if enough and values else []
            ends = [*ends, *exact.get(name, ())]
            interval = [min(ends), max(ends)] if len(set(ends)) > 1 else None
            figures[name] = {"value": _defined(value), "interval": interval}
        return {
            "recordings": len(self._scored),
            "drone_groups": drone_groups,
            "other_groups": other_groups,
            "drone_free_hours": drone_free_s / 3600,
            "visits": int(visits),
            "false_alarms": int(false_alarms),
            "confusion": vars(counts),
            "figures": figures,
            "always_drone": {
                name: _defined(getattr(counts.always_drone(), name)) for name in RATES
            },
            "curves": self._curves(),
            "airframes": self._airframes(),
        }

    def _values(self, times_counted: NDArray[Any]) -> dict[str, float]:
        totals = times_counted[self._group_of] @ self._totals
        counts = Confusion(*totals[:4])
        drone_free_s, false_alarms, false_alarm_s, visits = totals[4:]
        delays_s = np.repeat(self._delays_s, times_counted[self._delay_group])
        return {
            **{name: getattr(counts, name) for name in RATES},
            **self._ranking.figures(times_counted[self._window_group]),
            "false_alarms_per_hour": ratio(3600 * false_alarms, drone_free_s),
            "time_under_false_alarm": ratio(false_alarm_s, drone_free_s),
            "visits_found": ratio(len(delays_s), visits),
            "median_delay_s": float(np.median(delays_s)) if len(delays_s) else math.nan,
        }

    def _curves(self) -> dict[str, list[float]]:
        """Thinned to points evenly spaced along the way."""
        if not (curves := self._ranking.curves()):
            return {}
        way = curves["recall"] + np.sqrt(curves["false_positive_rate"])
        kept = np.unique(np.searchsorted(way, np.linspace(0, way[-1], _CURVE_POINTS)))
        return {name: values[kept].round(6).tolist() for name, values in curves.items()}

    def _airframes(self) -> dict[str, dict[str, int]]:
        """For each true airframe, what its detected windows were called."""
        named: dict[str, Counter[str]] = {}
        for s in self._scored:
            for row in np.flatnonzero(s.is_drone & (s.margins >= 0)):
                if s.item.kind and s.airframes[row]:
                    named.setdefault(s.item.kind, Counter())[s.airframes[row]] += 1
        return {kind: dict(counts) for kind, counts in named.items()}


def _defined(value: float) -> float | None:
    return None if math.isnan(value) else value
