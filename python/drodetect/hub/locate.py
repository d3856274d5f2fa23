"""Where compass bearings cross, and how well that is known. Metres, east and north."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

MAX_RANGE_M = 2000.0
_SMALLEST_CROSSING_DEG = 10.0
_NEAREST_M = 10.0
_SLACK_DEG = 12.0
_OUTLIER_SIGMAS = 4.0
_CHI_SQUARE_95 = 5.991  # Two degrees of freedom.


@dataclass(frozen=True)
class Fix:
    """A position, with the half axes of the ellipse that should hold it 95% of the time."""

    east_m: float
    north_m: float
    major_m: float
    minor_m: float
    major_bearing_deg: float
    bearings: int


def cross(stations_m: ArrayLike, bearings_deg: ArrayLike, sigmas_deg: ArrayLike) -> Fix | None:
    """None unless two or more bearings cross at a useful angle, ahead of their stations.

    Bearings that more of the others contradict are left out. If pairs merely disagree, it is None.
    """
    stations = np.asarray(stations_m, dtype=float).reshape(-1, 2)
    angles, sigmas = np.radians(bearings_deg), np.radians(sigmas_deg)
    agreeing = _consensus(stations, angles, sigmas)
    if agreeing is None:
        return None
    stations, angles, sigmas = stations[agreeing], angles[agreeing], sigmas[agreeing]
    sideways = np.column_stack([np.cos(angles), -np.sin(angles)])
    # A bearing misses by more metres the farther it has to reach, so weigh and solve in turn.
    ranges_m = np.ones(len(stations))
    for _ in range(4):
        rows = sideways / (sigmas * ranges_m)[:, None]
        information = rows.T @ rows
        point = np.linalg.solve(information, rows.T @ (rows * stations).sum(axis=1))
        ranges_m = np.maximum(np.hypot(*(point - stations).T), _NEAREST_M)
    return _fix(point, information, np.minimum(_misfits(point, stations, angles, sigmas), 10.0))


def can_meet(baseline_m: tuple[float, float], first_deg: float, second_deg: float) -> bool:
    """Whether two bearings, give or take their errors, could be of one point. `baseline_m` leads
    from the first station to the second.
    """
    if math.hypot(*baseline_m) < _NEAREST_M:
        return True
    along_deg = math.degrees(math.atan2(*baseline_m))
    first, second = ((deg - along_deg + 180) % 360 - 180 for deg in (first_deg, second_deg))
    if abs(first) < _SLACK_DEG or abs(second) > 180 - _SLACK_DEG:
        return True  # One of them points at the other station.
    # They must point to one side of the baseline, and the second must lean towards the first.
    return math.copysign(1, first) * second + _SLACK_DEG >= abs(first) - _SLACK_DEG


def _misfits(
    points: np.ndarray, stations: np.ndarray, angles: np.ndarray, sigmas: np.ndarray
) -> np.ndarray:
    """[..., stations]: by how many sigmas each bearing misses each point."""
    offsets = (points[..., None, :] - stations) @ np.array([1j, 1])
    misfits = np.abs(np.angle(offsets * np.exp(-1j * angles))) / sigmas
    return np.where(np.abs(offsets) > MAX_RANGE_M, np.inf, misfits)


def _consensus(stations: np.ndarray, angles: np.ndarray, sigmas: np.ndarray) -> np.ndarray | None:
    """Which bearings agree on the best of the points where two of them cross."""
    first, second = np.triu_indices(len(stations), 1)
    sines = np.sin(angles[first] - angles[second])
    wide = np.abs(sines) >= math.sin(math.radians(_SMALLEST_CROSSING_DEG))
    first, second, sines = first[wide], second[wide], sines[wide]
    east_m, north_m = (stations[second] - stations[first]).T
    reach_m = (east_m * np.cos(angles[second]) - north_m * np.sin(angles[second])) / sines
    ahead = np.column_stack([np.sin(angles), np.cos(angles)])
    misfits = _misfits(stations[first] + reach_m[:, None] * ahead[first], stations, angles, sigmas)
    agrees, pairs = misfits <= _OUTLIER_SIGMAS, np.arange(len(first))
    votes = agrees.sum(axis=1) * (agrees[pairs, first] & agrees[pairs, second])
    most = votes.max(initial=0)
    if most < 2 or (most == 2 and np.count_nonzero(votes == 2) > 1):
        return None
    costs = (np.minimum(misfits, _OUTLIER_SIGMAS) ** 2).sum(axis=1)
    return np.asarray(agrees[np.where(votes == most, costs, np.inf).argmin()])


def _fix(point: np.ndarray, information: np.ndarray, misfits: np.ndarray) -> Fix:
    spare = len(misfits) - 2
    disagreement = max(1.0, float(misfits @ misfits) / spare) if spare else 1.0
    variances, axes = np.linalg.eigh(np.linalg.inv(information) * disagreement)
    minor_m, major_m = np.sqrt(_CHI_SQUARE_95 * variances).tolist()
    major_bearing_deg = math.degrees(math.atan2(*axes[:, 1])) % 180
    return Fix(float(point[0]), float(point[1]), major_m, minor_m, major_bearing_deg, len(misfits))
