"""From labelled recordings to a model file, by any recipe."""

from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import numpy as np

from ..decision.model import save_model
from ..files import require_writable
from ..recordings.manifest import Item
from .data.duplicates import distinct, group_fingerprint
from .data.splits import split_shares, units_of
from .recipes.names import RECIPES, require_torch
from .recipes.recipe import Trained, TrainingOptions


def train(
    items: Sequence[Item], options: TrainingOptions, out: Path, *, test_share: float = 0.0
) -> list[Item]:
    """Write the model, and return the items that were held out of it for a test."""
    recipe = RECIPES[options.recipe]
    if recipe.needs_torch:
        require_torch(f"the recipe {options.recipe}")
    require_writable(out, [item.path for item in items])
    items = distinct(items, recipe.sensor, options.say)
    test = _test_items(items, options, test_share) if test_share else set()
    used = [item for item in items if item not in test]

    trained: Trained = import_module(f".recipes.{recipe.module}", __package__).train(used, options)
    heeded = {name: getattr(options, name) for name in sorted({"seed", *recipe.options})}
    training = {
        "options": heeded,
        "sources": sorted({item.source for item in used}),
        **trained.info.training,
        "fingerprints": sorted(item.fingerprint for item in used),
        "group_fingerprints": sorted({group_fingerprint(item) for item in used}),
    }
    save_model(trained.graph, replace(trained.info, training=training), out)
    return [item for item in items if item in test]


def _test_items(items: Sequence[Item], options: TrainingOptions, share: float) -> set[Item]:
    """Whole units, with about `share` of each class's items."""
    units = units_of(items, replace(options, say=lambda _: None))  # The recipe will warn.
    memberships = [
        (index, name)
        for index, item in enumerate(items)
        for name in (
            [item.label] if item.label else ["other", "drone"][: 1 + bool(item.drone_spans)]
        )
    ]
    indices, classes = (np.array(column) for column in zip(*memberships, strict=True))
    # Three parts, so that training and validation are both left with every class.
    shares = (0.8 * (1 - share), 0.2 * (1 - share), share)
    rows = split_shares(units[indices], classes, shares, options.seed, options.split_by)[2]
    return {items[index] for index in indices[rows]}
