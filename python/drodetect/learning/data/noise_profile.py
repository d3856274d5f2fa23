"""The noise spectrum behind the attenuation mask."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ...audio.mel import MelFrontEnd
from ...errors import InputError
from ...recordings.manifest import Item
from .cache import cached, default_cache
from .sensor_data import audio_of, sound_windows

_MOST_EXCERPTS = 150  # Of one file: beyond ten minutes they are spread out, to bound memory.


def with_mask(front_end: MelFrontEnd, training_items: Sequence[Item]) -> MelFrontEnd:
    """Switch the mask on. Its profile is the mean of each file's median drone-free spectrum."""
    medians: list[NDArray[np.float32]] = []
    for item in training_items:
        if item.label != "drone":
            key = ["noise profile", front_end.settings(), item.visits(), item.labelled_spans]
            median = partial(_median_power, front_end, item)
            medians += cached(default_cache(), item.path, key, median)
    if not medians:
        raise InputError("the mask needs more drone-free sound among the training recordings")
    return replace(front_end, noise_profile=np.mean(medians, axis=0, dtype=float).tolist())


def _median_power(front_end: MelFrontEnd, item: Item) -> list[NDArray[np.float32]]:
    """Over every second drone-free window: 2 s in each 4 s. Empty if there is none."""
    duration_s = audio_of(item.path).duration_s
    free_s = duration_s - sum(
        min(end, duration_s) - start for start, end in item.visits(duration_s)
    )
    stride = max(2, math.ceil(free_s / front_end.window_s / _MOST_EXCERPTS))
    powers, seen = [], 0
    for batch in sound_windows(item.path, front_end):
        for index, (start_s, end_s) in enumerate(batch.spans_s):
            times_s = np.linspace(start_s, end_s - 0.02, 5)
            if (item.is_labelled(times_s) & ~item.has_drone(times_s)).all():
                if seen % stride == 0:
                    powers.append(front_end.frame_power(batch.windows(index, index + 1).samples))
                seen += 1
    return [np.median(np.vstack(powers), axis=0)] if powers else []
