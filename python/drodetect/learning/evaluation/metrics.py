"""How well windows were classified. A drone is the positive class; an undefined figure is NaN."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import betaincinv, gammaincinv

RATES = ("accuracy", "precision", "recall", "specificity", "f1", "balanced_accuracy")


def ratio(part: float, whole: float) -> float:
    return float(part / whole) if whole else math.nan


def most_per_hour(count: int, hours: float) -> float:
    """The one-sided 95% upper bound on a Poisson rate."""
    return float(gammaincinv(count + 1, 0.95) / hours)


def poisson_interval(count: int, hours: float) -> tuple[float, float]:
    """The exact 95% interval of a rate. With nothing counted, all 5% lie above it."""
    if not count:
        return 0.0, most_per_hour(0, hours)
    return float(gammaincinv(count, 0.025) / hours), float(gammaincinv(count + 1, 0.975) / hours)


def binomial_interval(count: int, trials: int) -> tuple[float, float]:
    """Clopper and Pearson's 95% interval of a share."""
    low = betaincinv(count, trials - count + 1, 0.025) if count else 0.0
    high = betaincinv(count + 1, trials - count, 0.975) if count < trials else 1.0
    return float(low), float(high)


@dataclass(frozen=True)
class Confusion:
    """Counts of windows, and the rates that follow from them."""

    tp: float
    fp: float
    fn: float
    tn: float

    @classmethod
    def of(cls, is_drone: ArrayLike, detected: ArrayLike) -> "Confusion":
        cells = 2 * np.asarray(is_drone, int) + np.asarray(detected, int)
        tn, fp, fn, tp = np.bincount(cells, minlength=4).tolist()
        return cls(tp, fp, fn, tn)

    @property
    def accuracy(self) -> float:
        return ratio(self.tp + self.tn, self.tp + self.tn + self.fp + self.fn)

    @property
    def precision(self) -> float:
        return ratio(self.tp, self.tp + self.fp)

    @property
    def recall(self) -> float:
        return ratio(self.tp, self.tp + self.fn)

    @property
    def specificity(self) -> float:
        return ratio(self.tn, self.tn + self.fp)

    @property
    def f1(self) -> float:
        """Of the drone class."""
        return ratio(2 * self.tp, 2 * self.tp + self.fp + self.fn)

    @property
    def weighted_f1(self) -> float:
        """Of both classes, weighted by their sizes."""
        other_f1 = Confusion(self.tn, self.fn, self.fp, self.tp).f1
        drones, others = self.tp + self.fn, self.tn + self.fp
        return ratio(drones * self.f1 + others * other_f1, drones + others)

    @property
    def even_f1(self) -> float:
        """Of the drone class, were there as many windows without a drone as with one."""
        return 2 * self.recall / (2 + self.recall - self.specificity)

    @property
    def balanced_accuracy(self) -> float:
        return (self.recall + self.specificity) / 2

    def always_drone(self) -> "Confusion":
        """What answering "drone" to the same windows would give."""
        return Confusion(self.tp + self.fn, self.fp + self.tn, 0, 0)


class Ranking:
    """Windows sorted by score once, so that the curves of many resamples are cheap."""

    def __init__(self, is_drone: ArrayLike, scores: ArrayLike) -> None:
        self._order = np.argsort(np.negative(scores), kind="stable")
        self._is_drone = np.asarray(is_drone, bool)[self._order]
        self._last_of_ties = np.diff(np.asarray(scores)[self._order], append=-np.inf) != 0

    def curves(self, weights: NDArray[Any] | None = None) -> dict[str, NDArray[np.float64]]:
        """False-positive rate, recall and precision as the threshold falls; empty for one class."""
        counted = np.ones(len(self._order)) if weights is None else weights[self._order]
        hits = np.append(0.0, np.cumsum(counted * self._is_drone)[self._last_of_ties])
        false = np.append(0.0, np.cumsum(counted * ~self._is_drone)[self._last_of_ties])
        if not (hits[-1] and false[-1]):
            return {}
        passed = hits + false
        return {
            "false_positive_rate": false / false[-1],
            "recall": hits / hits[-1],
            "precision": np.divide(hits, passed, out=np.ones_like(hits), where=passed > 0),
        }

    def figures(self, weights: NDArray[Any] | None = None) -> dict[str, float]:
        """The figures that do not depend on the model's threshold."""
        names = ("roc_auc", "average_precision", "recall_at_1_percent_fp")
        if not (curves := self.curves(weights)):
            return dict.fromkeys(names, math.nan)
        false, recall, precision = curves.values()
        values = (
            np.diff(false) @ (recall[1:] + recall[:-1]) / 2,
            np.diff(recall) @ precision[1:],
            recall[false <= 0.01].max(),
        )
        return dict(zip(names, map(float, values), strict=True))
