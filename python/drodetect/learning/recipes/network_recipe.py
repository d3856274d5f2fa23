"""The recipes gru-anet, gru, cnn, dnn, crnn, ds-cnn and lstm."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ...audio.mel import gru_anet_front_end
from ...errors import InputError
from ...recordings.manifest import Item
from ..data.examples import Examples, sound_examples
from ..data.splits import binary_classes, split_shares, units_of
from .recipe import Trained, TrainingOptions, calibrated_info
from .training_loop import Part, fit_network

_SHARES = (0.8, 0.2)
_PATIENCE_EPOCHS = 5


def train(items: Sequence[Item], options: TrainingOptions) -> Trained:
    front_end = gru_anet_front_end()
    examples = sound_examples(items, front_end, with_tail=True)
    names = _airframes(examples) if options.airframes else binary_classes(examples.is_drone)
    units = units_of(items, options)[examples.item_index]
    parts = split_shares(units, names, _SHARES, options.seed, options.split_by)
    classes = ["other", *np.unique(names[examples.is_drone]).tolist()]
    numbers = np.where(examples.is_drone, 1 + np.searchsorted(classes[1:], names), 0)
    training, validation = (Part(examples.features, rows, numbers[rows]) for rows in parts)
    options.say(f"{len(parts[0])} windows to train on, {len(parts[1])} to validate on.")
    fitted = fit_network(
        options.recipe,
        training,
        validation,
        seed=options.seed,
        windows_a_class=len(training.rows) // len(classes),
        patience_epochs=_PATIENCE_EPOCHS,
        max_epochs=options.max_epochs,
        say=options.say,
    )
    scores = fitted.scores(validation)
    info = calibrated_info(options, front_end.settings(), scores, validation.classes > 0)
    info = replace(
        info,
        classes=classes if options.airframes else [],
        training={**info.training, "curve": fitted.curve},
    )
    return Trained(fitted.graph(class_scores=options.airframes), info)


def _airframes(examples: Examples) -> NDArray[np.str_]:
    for item in examples.items_of(np.flatnonzero(examples.is_drone)):
        if item.kind in ("", "other"):
            raise InputError(f"{item.path}: --airframes needs this drone's airframe as its kind")
    names = np.where(examples.is_drone, examples.column("kind"), "other")
    if len(np.unique(names[examples.is_drone])) < 2:
        raise InputError("--airframes needs recordings of two airframes or more")
    return names
