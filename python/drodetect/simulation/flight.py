"""Where a drone is. Positions are x, y and height in metres."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

_VISIT_SHARE = (0.25, 0.7)
_FARTHEST_M = 90.0


@dataclass(frozen=True)
class Flight:
    """A straight pass at a steady speed. Before and after it, motors and radio are off."""

    start_s: float
    end_s: float
    from_m: tuple[float, float, float]
    to_m: tuple[float, float, float]

    @classmethod
    def draw(cls, seed: int, scene_s: float) -> "Flight":
        """A pass near the origin, with quiet before and after it however long the scene is."""
        rng = np.random.default_rng([seed, 8])
        start_s, end_s = (round(share * scene_s, 6) for share in _VISIT_SHARE)
        course = np.exp(2j * np.pi * rng.random())
        nearest_m = 1j * course * rng.choice([-1, 1]) * rng.uniform(10, 20)
        half_m = course * min(_FARTHEST_M, rng.uniform(5, 10) * (end_s - start_s) / 2)
        height_m = rng.uniform(6, 15)
        first, last = ((z.real, z.imag, height_m) for z in (nearest_m - half_m, nearest_m + half_m))
        return cls(start_s, end_s, first, last)

    def position_m(self, time_s: ArrayLike) -> NDArray[np.float64]:
        """[..., 3]"""
        progress = np.interp(np.asarray(time_s, float), [self.start_s, self.end_s], [0, 1])[
            ..., None
        ]
        return (1 - progress) * self.from_m + progress * self.to_m

    def distance_m(self, time_s: ArrayLike, place_m: ArrayLike) -> NDArray[np.float64]:
        return np.linalg.norm(self.position_m(time_s) - np.asarray(place_m), axis=-1)

    def nearest_m(self, place_m: ArrayLike) -> float:
        return float(self.distance_m(np.linspace(self.start_s, self.end_s, 1001), place_m).min())
