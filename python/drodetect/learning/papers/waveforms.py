"""Windows of raw sound, and noise to add to them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...recordings.manifest import Item

Sound = NDArray[np.float32]


@dataclass(frozen=True)
class Waveform:
    """A front end whose features are the samples themselves; a short window is padded."""

    sample_rate_hz: int
    window_s: float
    shortest_s: float

    @property
    def hop_s(self) -> float:
        return self.window_s

    def settings(self) -> dict[str, Any]:
        return {"name": "waveform", **vars(self)}

    def features(self, samples: Sound) -> Sound:
        size = round(self.window_s * self.sample_rate_hz)
        return np.pad(samples, (0, -len(samples) % size)).reshape(-1, size)


def add_noise(windows: Sound, noise: Sound, ratio_db: float | NDArray[Any]) -> Sound:
    """Each window plus its row of noise, `ratio_db` weaker than it. Nothing is clipped."""
    power, noise_power = (np.einsum("ij,ij->i", sound, sound) for sound in (windows, noise))
    gains = np.sqrt(power / (noise_power + 1e-20)) * 10 ** (-ratio_db / 20)
    return windows + gains.astype(np.float32)[:, np.newaxis] * noise


def excerpts(sound: Sound, shape: tuple[int, ...], rng: np.random.Generator) -> Sound:
    """[windows, samples] from random places in a long sound."""
    starts = rng.integers(len(sound) - shape[1] + 1, size=shape[0])
    return np.stack([sound[start : start + shape[1]] for start in starts])


def in_batches(rows: NDArray[np.intp]) -> list[NDArray[np.intp]]:
    """Few enough rows at a time that their sound is small in memory."""
    return [rows[start : start + 64] for start in range(0, len(rows), 64)]


def small_cut(items: Sequence[Item], count: int) -> list[Item]:
    """About `count` items of each class and airframe, evenly spread over the list."""
    classes: dict[tuple[str, str], list[Item]] = {}
    for item in items:
        classes.setdefault((item.label, item.kind * (item.label != "other")), []).append(item)
    return [item for own in classes.values() for item in own[:: max(1, len(own) // count)]]
