"""Splits of windows that keep each recording, group, day or source whole."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ...errors import InputError
from ...recordings.manifest import Item
from ..recipes.recipe import TrainingOptions


def units_of(items: Sequence[Item], options: TrainingOptions) -> NDArray[np.str_]:
    """What each item must stay with. Refuses or announces a split that would leak."""
    split_by = options.split_by
    for item in items:
        if not getattr(item, split_by):
            raise InputError(f"{item.path}: has no {split_by}; give the manifest such a column")
    for finer in ("recording", "group"):
        unit_of: dict[str, str] = {}
        for item in items:
            name, unit = getattr(item, finer), getattr(item, split_by)
            if unit_of.setdefault(name, unit) == unit:
                continue
            leak = f"splitting by {split_by} would leak: {finer} {name} lies in both "
            leak += f"{unit_of[name]} and {unit}"
            if finer == "recording":
                raise InputError(leak)
            options.say(f"Warning: {leak}. The figures will be optimistic for a new group.")
            break
    return np.array([getattr(item, split_by) for item in items])


def require_units(
    units: NDArray[np.str_], classes: NDArray[np.str_], least: int, split_by: str
) -> None:
    """Both of drone and other, and every class in at least `least` units."""
    if "other" not in classes or (classes == "other").all():
        missing = "without" if "other" not in classes else "with"
        raise InputError(f"there are no windows {missing} a drone; training needs both")
    for name in np.unique(classes):
        if len(own := np.unique(units[classes == name])) < least:
            advice = (
                "record more" if split_by == "recording" else "record more, or split by recording"
            )
            raise InputError(
                f"class {name} has too few {split_by}s to split: {len(own)} ({', '.join(own)}), "
                f"where {least} are needed; {advice}"
            )


def split_shares(
    units: NDArray[np.str_],
    classes: NDArray[np.str_],
    shares: Sequence[float],
    seed: int,
    split_by: str = "group",
) -> list[NDArray[np.intp]]:
    """The rows of each part. Each gets every class, as near its share as whole units allow."""
    require_units(units, classes, len(shares), split_by)
    unit_of, class_of = (np.unique(names, return_inverse=True)[1] for names in (units, classes))
    sizes = np.zeros((unit_of.max() + 1, class_of.max() + 1))
    np.add.at(sizes, (unit_of, class_of), 1)
    sizes /= sizes.sum(axis=0)
    rng, wanted = np.random.default_rng(seed), np.array(shares)[:, np.newaxis]
    for _ in range(20):  # Units of several classes can defeat one order, but seldom all.
        held, part_of = np.zeros((len(shares), sizes.shape[1])), np.empty(len(sizes), int)
        left = (sizes > 0).sum(axis=0)
        order = rng.permutation(len(sizes))
        # A unit larger than the smallest part goes first, while there is room for it.
        for unit in sorted(order, key=lambda unit: -max(sizes[unit].max(), min(shares))):
            own = sizes[unit] > 0
            lacking = (held == 0) & own & (left <= (held == 0).sum(axis=0))
            part = np.argmax((wanted - held)[:, own].mean(axis=1) + 9 * lacking.sum(axis=1))
            held[part] += sizes[unit]
            part_of[unit] = part
            left -= own
        if held.all():
            return [np.flatnonzero(part_of[unit_of] == part) for part in range(len(shares))]
    raise InputError(f"no split by {split_by} gives every part every class; record more")


def round_robin_folds(
    units: NDArray[np.str_], is_drone: NDArray[np.bool_], count: int, seed: int
) -> NDArray[np.intp]:
    """Each window's fold: the units of each class are shuffled, then dealt out in turn.

    Units of both classes are dealt between the others, so that every fold gets both classes.
    """
    names, unit_of = np.unique(units, return_inverse=True)
    share = np.bincount(unit_of, is_drone) / np.bincount(unit_of)
    rng = np.random.default_rng(seed)
    strata = (share == 0, (share > 0) & (share < 1), share == 1)
    order = np.concatenate([rng.permutation(np.flatnonzero(stratum)) for stratum in strata])
    fold_of = np.empty(len(names), np.intp)
    fold_of[order] = np.arange(len(names)) % count
    return fold_of[unit_of]


def binary_classes(is_drone: NDArray[np.bool_]) -> NDArray[np.str_]:
    return np.where(is_drone, "drone", "other")
