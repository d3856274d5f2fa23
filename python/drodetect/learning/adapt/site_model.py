"""From a site's sound to its model, its threshold, and a fair account of both."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...decision.model import Model, save_model
from ...errors import InputError
from ..evaluation.metrics import most_per_hour, ratio
from .correction import Correction, corrected_graph, fit_correction
from .excerpts import Excerpt, ExcerptScorer, ScoredWindows

LEAST_SITE_S = 10
_FITTED_SHARE = 0.75
_FOLDS = 3
_THRESHOLD_STEP = 0.1
_MOST_LOWERING = 2.0
_LONGEST_ALARM_S = 30
"""Time above the threshold counts as one more false alarm for each stretch of this length."""


@dataclass(frozen=True)
class Performance:
    """On the sound that was kept aside. A share is of windows, and NaN if there were none."""

    threshold: float
    false_alarms: int
    false_positive_share: float
    simulated_recall: float
    confuser_share: float
    marked_false_share: float
    flight_recall: float


@dataclass(frozen=True)
class Adaptation:
    before: Performance
    after: Performance
    corrected: bool
    """False if only the threshold was set."""
    fitted_hours: float
    kept_hours: float
    supported_per_hour: float
    """The 95% upper bound on false alarms that the fitted sound gives at the new threshold."""
    needed_hours: float
    """The least sound, with no alarm in it, that could support the rate that was asked for."""


@dataclass(frozen=True)
class _Sounds:
    site: ScoredWindows
    simulated: ScoredWindows
    confusers: ScoredWindows
    marked_false: ScoredWindows
    flights: ScoredWindows

    def split(self, start: float, end: float) -> "tuple[_Sounds, _Sounds]":
        """What lies outside and inside these shares of each kind of sound."""
        clocks = (self.site, self.site, self.site, self.marked_false, self.flights)
        cuts = [
            (scored, clock.moment_s(start), clock.moment_s(end))
            for scored, clock in zip(vars(self).values(), clocks, strict=True)
        ]
        return (
            _Sounds(*(scored.apart_from(*cut_s) for scored, *cut_s in cuts)),
            _Sounds(*(scored.between(*cut_s) for scored, *cut_s in cuts)),
        )

    def fit(self, threshold: float) -> Correction:
        return fit_correction(
            [self.site, self.marked_false], self.flights, self.simulated, self.confusers, threshold
        )

    def performance(self, threshold: float, correction: Correction | None = None) -> Performance:
        scores = [correction.scores(h) if correction else h.scores for h in vars(self).values()]
        shares = (ratio((s >= threshold).sum(), len(s)) for s in scores)
        return Performance(threshold, self.site.alarms(scores[0], threshold), *shares)


def adapt(
    model: Model,
    site: Sequence[Excerpt],
    out: Path,
    *,
    flights: Sequence[Excerpt] = (),
    marked_false: Sequence[Excerpt] = (),
    per_hour: float = 1.0,
    seed: int = 0,
) -> Adaptation:
    """Write the site's model. The last quarter of each kind of sound only judges it."""
    scorer = ExcerptScorer(model, seed)
    scored, simulated, confusers = scorer.score_with_visitors(site)
    if scored.hours * 3600 < LEAST_SITE_S:
        raise InputError(
            f"{site[0].path}: {scored.hours * 3600:.0f} s of sound that is not digital silence; "
            f"adapting needs {LEAST_SITE_S} s at the very least, and hours to be sure of a rate"
        )
    sounds = _Sounds(
        scored, simulated, confusers, scorer.score(marked_false), scorer.score(flights)
    )
    fitted, kept = sounds.split(_FITTED_SHARE, 1)
    usual = model.info.threshold

    # A correction flatters the sound that it was fitted to, so each part is scored by the others'.
    folds = [fitted.split(*shares) for shares in pairwise(np.linspace(0, 1, _FOLDS + 1))]
    fair_scores = np.concatenate([rest.fit(usual).scores(part.site) for rest, part in folds])
    threshold = choose_threshold(fitted.site, fair_scores, usual, per_hour)
    correction = fitted.fit(usual)

    hours = fitted.site.hours
    supported = most_per_hour(_false_alarms(fitted.site, fair_scores, threshold), hours)
    record = {"from": model.identity, "hours": round(hours, 3), "false_alarms_per_hour": per_hour}
    training = {**model.info.training, "site": record}
    # The model's own table of false alarms was measured elsewhere, and without the correction.
    info = replace(model.info, threshold=threshold, false_alarms=[], training=training)
    save_model(corrected_graph(model, [correction]), info, out)
    return Adaptation(
        before=kept.performance(usual),
        after=kept.performance(threshold, correction),
        corrected=bool(len(correction.centres)),
        fitted_hours=hours,
        kept_hours=kept.site.hours,
        supported_per_hour=supported,
        needed_hours=most_per_hour(0, 1) / per_hour / _FITTED_SHARE,
    )


def choose_threshold(
    site: ScoredWindows, scores: NDArray[np.float64], usual: float, per_hour: float
) -> float:
    """The lowest that keeps to the rate.

    Going above the usual threshold takes only a count over the rate. Going below it takes 95%
    confidence, since a short quiet recording says little about the rest of the day.
    """
    hours = site.hours
    highest = max(math.ceil((scores.max() - usual) / _THRESHOLD_STEP) + 1, 0)
    for step in range(highest, -round(_MOST_LOWERING / _THRESHOLD_STEP), -1):
        count = _false_alarms(site, scores, usual + (step - 1) * _THRESHOLD_STEP)
        if (count / hours if step > 0 else most_per_hour(count, hours)) > per_hour:
            return usual + step * _THRESHOLD_STEP
    return usual - _MOST_LOWERING


def _false_alarms(site: ScoredWindows, scores: NDArray[np.float64], threshold: float) -> int:
    """False alarms. One that never ends must not pass for a rare one."""
    above_s = np.mean(scores >= threshold) * site.hours * 3600
    return max(site.alarms(scores, threshold), int(above_s / _LONGEST_ALARM_S))
