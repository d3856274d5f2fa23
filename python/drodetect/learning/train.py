"""From labelled recordings to a model file, by any recipe."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from ..decision.fusion_rule import FusionRule
from ..decision.model import ModelInfo, load_model, save_model
from ..files import require_same_kind, require_writable
from ..recordings.manifest import Item, read_data_set
from .data.decoded import decoding_once
from .data.duplicates import distinct, group_fingerprint
from .data.splits import split_shares, units_of
from .recipes.names import RECIPES, require_torch
from .recipes.recipe import Trained, TrainingOptions
from .table import write_rows


def train(
    data: Path,
    *,
    recipe: str,
    out: Path,
    only: Sequence[str] = (),
    without: Sequence[str] = (),
    same_recording: str | None = None,
    test_share: float = 0.0,
    say: Callable[[str], None] = print,
    **settings: Any,
) -> None:
    """The keywords are the command's options. Write the model, and beside it any loss curve."""
    require_writable(out, [data])
    if recipe == "fusion":  # It writes a rule for `detect --fusion`, not a model.
        from .recipes.fusion_recipe import train_fusion

        require_same_kind(out, FusionRule.load, "a fusion rule")
        train_fusion(read_data_set(data, only, without, same_recording), out, say=say, **settings)
        return
    require_same_kind(out, load_model, "a model")
    curve_table, curve_picture = (out.with_name(f"{out.stem}-loss.{end}") for end in ("csv", "svg"))
    require_writable(curve_table, [data])
    items = read_data_set(data, only, without, same_recording)
    with decoding_once():
        info = train_model(items, TrainingOptions(recipe, say=say, **settings), out, test_share)
    if curve := info.training.get("curve"):
        _write_curve(curve, curve_table, curve_picture)
        say(f"The loss curve is in {curve_table} and {curve_picture}.")


def train_model(
    items: Sequence[Item], options: TrainingOptions, out: Path, test_share: float = 0.0
) -> ModelInfo:
    recipe = RECIPES[options.recipe]
    if recipe.needs_torch:
        require_torch(f"the recipe {options.recipe}")
    items = distinct(items, recipe.sensor, options.say)
    test = _test_items(items, options, test_share) if test_share else set()
    used = [item for item in items if item not in test]

    trained: Trained = import_module(f".recipes.{recipe.module}", __package__).train(used, options)
    heeded = {name: getattr(options, name) for name in sorted({"seed", *recipe.options})}
    own = trained.info.training  # It has fingerprints if it builds on an earlier model.
    training = {
        "options": heeded,
        "sources": sorted({item.source for item in used}),
        **own,
        "fingerprints": sorted({*own.get("fingerprints", ()), *(i.fingerprint for i in used)}),
        "group_fingerprints": sorted(
            {*own.get("group_fingerprints", ()), *map(group_fingerprint, used)}
        ),
    }
    save_model(trained.graph, info := replace(trained.info, training=training), out)
    if test:
        options.say(
            f"Kept {len(test)} recordings out; `drodetect evaluate --unseen` tests on them."
        )
    return info


def _write_curve(curve: Mapping[str, Sequence[float]], table: Path, picture: Path) -> None:
    from .evaluation.plots import loss_picture, save_picture  # matplotlib is slow to import.

    epochs = enumerate(zip(*curve.values(), strict=True), 1)
    write_rows(({"epoch": n, **dict(zip(curve, row, strict=True))} for n, row in epochs), table)
    save_picture(loss_picture(curve), picture)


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
