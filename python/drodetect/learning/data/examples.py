"""A data set's windows with their features and labels."""

import tempfile
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...audio.front_end import FrontEnd
from ...errors import InputError
from ...recordings.manifest import Item
from ..progress import on_all_cores
from .cache import cached, default_cache
from .sensor_data import sound_windows
from .spectra import spectra


@dataclass(frozen=True)
class Examples:
    """One row a window. `features` is mapped from disk, so it may be larger than memory."""

    items: Sequence[Item]
    features: NDArray[np.float32]
    item_index: NDArray[np.intp]
    is_drone: NDArray[np.bool_]

    def items_of(self, rows: NDArray[np.intp]) -> list[Item]:
        return [self.items[index] for index in np.unique(self.item_index[rows])]

    def column(self, name: str) -> NDArray[np.str_]:
        """A field of each window's item, such as "group"."""
        return np.array([str(getattr(item, name)) for item in self.items])[self.item_index]


def sound_examples(
    items: Sequence[Item],
    front_end: FrontEnd,
    *,
    with_tail: bool = False,
    cache: Path | None = None,
) -> Examples:
    """The windows that `detect` would score; `with_tail` adds each item's last, short one."""

    copies: dict[int, FrontEnd] = defaultdict(lambda: deepcopy(front_end))

    def windows(path: Path) -> Iterator[NDArray[Any]]:
        own = copies[threading.get_ident()]  # A front end may keep buffers between calls.
        for batch in sound_windows(path, own, with_tail=with_tail):
            yield _table(batch.spans_s.mean(axis=1), own.features(batch.samples))

    return _gather(items, [front_end.settings(), with_tail], windows, cache or default_cache())


def psd_examples(items: Sequence[Item], front_end: Mapping[str, Any]) -> Examples:
    """The spectra that `averaged_psd` gives, or that were recorded."""

    def windows(path: Path) -> Iterator[NDArray[Any]]:
        for psd in spectra(path, front_end):
            yield _table((psd.start_s + psd.end_s) / 2, psd.density_db[np.newaxis])

    return _gather(items, dict(front_end), windows, default_cache())


def _table(middles_s: ArrayLike, features: NDArray[np.float32]) -> NDArray[Any]:
    table = np.empty(len(features), [("middle_s", "f8"), ("features", "f4", features.shape[1:])])
    table["middle_s"], table["features"] = middles_s, features
    return table


def _gather(
    items: Sequence[Item],
    settings: Any,
    windows: Callable[[Path], Iterator[NDArray[Any]]],
    cache: Path,
) -> Examples:
    def tables(item: Item) -> Iterator[NDArray[Any]]:
        return cached(cache, item.path, settings, partial(windows, item.path))

    # Asking for its first table puts all of a recording's in the cache.
    on_all_cores(lambda item: next(tables(item), None) is None, items, "Computing features")
    item_index, is_drone = [], []
    with tempfile.TemporaryFile(dir=cache) as store:  # Not /tmp, which is often in memory.
        for index, item in enumerate(items):
            for table in tables(item):
                if len(table := table[item.is_labelled(table["middle_s"])]):
                    shape = table["features"].shape[1:]
                    store.write(table["features"].tobytes())
                    item_index.append(np.full(len(table), index))
                    is_drone.append(item.has_drone(table["middle_s"]))
        if not item_index:
            raise InputError(
                f"{items[0].path}: too short for one window, as are all the recordings"
            )
        store.flush()
        features = np.asarray(np.memmap(store, np.float32, "r")).reshape(-1, *shape)
    return Examples(items, features, np.concatenate(item_index), np.concatenate(is_drone))
