"""From a model's raw scores on validation windows to log-odds and a threshold."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

_LEAST_SLOPE = 0.05  # A deviation of the scores; a negative slope would turn the detector round.


@dataclass(frozen=True)
class Calibration:
    """The fields of the same names in a model file."""

    slope: float
    intercept: float
    threshold: float

    def log_odds(self, raw_scores: NDArray[Any]) -> NDArray[np.float64]:
        return self.slope * raw_scores.astype(np.float64) + self.intercept


def balanced_weights(labels: NDArray[Any], groups: NDArray[Any] | None = None) -> NDArray[Any]:
    """Weights of mean 1 under which the classes, and each class's groups, count equally."""
    weights = np.empty(len(labels))
    for label in np.unique(labels):
        members = labels == label
        within = np.zeros(members.sum()) if groups is None else groups[members]
        _, group_of, sizes = np.unique(within, return_inverse=True, return_counts=True)
        weights[members] = 1 / (len(sizes) * sizes[group_of])
    return weights / weights.mean()


def calibrate(
    raw_scores: NDArray[Any], is_drone: NDArray[np.bool_], false_positive_rate: float = 1.0
) -> Calibration:
    """Platt's method, for equally likely classes.

    The threshold is even odds, raised until at most `false_positive_rate` of these negatives pass.
    """
    centre, spread = float(raw_scores.mean()), float(raw_scores.std()) or 1.0
    standard = (raw_scores.astype(np.float64) - centre) / spread
    # Platt's soft targets keep the slope finite when the classes separate.
    drones, others = is_drone.sum(), (~is_drone).sum()
    target = np.where(is_drone, (drones + 1) / (drones + 2), 1 / (others + 2))
    weights = balanced_weights(is_drone)
    terms = np.stack([standard, np.ones_like(standard)])

    def loss_and_gradient(line: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        log_odds = line @ terms
        losses = np.logaddexp(0, log_odds) - target * log_odds
        errors = weights * (expit(log_odds) - target)
        return float(np.mean(weights * losses)), terms @ errors / len(errors)

    gain, offset = minimize(loss_and_gradient, [0.0, 0.0], jac=True, tol=1e-8).x.tolist()
    slope = max(gain, _LEAST_SLOPE) / spread
    intercept = offset - slope * centre
    negatives = np.sort(slope * raw_scores[~is_drone].astype(np.float64) + intercept)[::-1]
    allowed = int(false_positive_rate * others)
    # The step clears single-precision differences between the trainer and the model file.
    threshold = float(negatives[allowed]) + 1e-3 if allowed < others else 0.0
    return Calibration(slope, intercept, max(threshold, 0.0))
