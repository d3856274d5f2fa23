"""The Drodetect paper's RF classifier: an SVM on averaged spectra."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...decision.model import save_model
from ...recordings.manifest import Item
from ..data.examples import psd_examples
from ..data.spectra import common_psd_front_end
from ..data.splits import units_of
from .recipe import Trained, TrainingOptions
from .svm import FOLDS, Fit, Svm, cross_validated

_DC_HALF_WIDTH_BINS = 2


def fit_psd_svm(
    density_db: NDArray[Any],
    is_drone: NDArray[np.bool_],
    *,
    kernel: str = "linear",
    c: float = 1.0,
    relative: bool = True,
) -> Svm:
    """Balanced class weights; blind to the middle bins, where a receiver has its DC spike.

    `relative` reads levels over the spectrum's own floor. The paper's SVM reads absolute levels,
    and so takes more gain for a drone.
    """
    bins = density_db.shape[1]
    columns = np.flatnonzero(np.abs(np.arange(bins) + 0.5 - bins / 2) > _DC_HALF_WIDTH_BINS)
    return Svm(density_db, is_drone, kernel=kernel, c=c, columns=columns, relative=relative)


def train(items: Sequence[Item], options: TrainingOptions) -> Trained:
    front_end = common_psd_front_end(items, options.window_s)
    examples = psd_examples(items, front_end)
    units = units_of(items, options)[examples.item_index]
    return _trained(examples.features, examples.is_drone, units, front_end, options)


def save_psd_svm(
    density_db: NDArray[Any],
    is_drone: NDArray[np.bool_],
    front_end: dict[str, Any],
    path: Path,
    *,
    kernel: str = "linear",
    training: dict[str, Any] | None = None,
) -> None:
    """Fit on [windows, bins] in time order, calibrate on stretches left out in turn, and save."""
    stretches = np.empty(len(is_drone), int)
    for own in (is_drone, ~is_drone):
        stretches[own] = np.linspace(0, FOLDS, own.sum(), endpoint=False)
    options = TrainingOptions("psd-svm", kernel=kernel, false_positive_rate=1, say=lambda _: None)
    trained = _trained(density_db, is_drone, stretches.astype(str), front_end, options)
    info = replace(trained.info, training=trained.info.training | (training or {}))
    save_model(trained.graph, info, path)


def _trained(
    density_db: NDArray[Any],
    is_drone: NDArray[np.bool_],
    units: NDArray[np.str_],
    front_end: Mapping[str, Any],
    options: TrainingOptions,
) -> Trained:
    def fit(rows: NDArray[np.intp]) -> Fit:
        svm = fit_psd_svm(density_db[rows], is_drone[rows], kernel=options.kernel, c=options.c)
        return svm, density_db, front_end

    return cross_validated(fit, is_drone, units, options)
