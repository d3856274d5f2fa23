"""The recipes mfcc-svm and psd-svm."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...audio.mel import MelFrontEnd, drodetect_front_end
from ...recordings.manifest import Item
from ..data.examples import Examples, psd_examples, sound_examples
from ..data.noise_profile import with_mask
from ..data.sensor_data import audio_of
from ..data.spectra import common_psd_front_end
from ..data.splits import binary_classes, require_units, round_robin_folds, units_of
from ..progress import track
from .psd_svm import fit_psd_svm
from .recipe import Trained, TrainingOptions, calibrated_info
from .svm import Svm

_PAPER_RATE_HZ = 44_100
_FOLDS = 4
MOST_WINDOWS_A_CLASS = 10_000
"""An SVM's cost grows with the square of its windows; beyond this they are sampled."""

Rows = NDArray[np.intp]
Fit = Callable[[Rows], tuple[Svm, Examples, Mapping[str, Any]]]
"""From training rows to an SVM, the features that it reads, and their front end."""


def common_front_end(items: Sequence[Item], kind: str = "mfcc") -> MelFrontEnd:
    """At the items' lowest rate, so that bandwidth cannot give a class away."""
    rate_hz = min(_PAPER_RATE_HZ, *(audio_of(item.path).sample_rate_hz for item in items))
    return drodetect_front_end(round(rate_hz), kind)


def train_mfcc_svm(items: Sequence[Item], options: TrainingOptions) -> Trained:
    plain = common_front_end(items, options.front_end)
    unmasked = sound_examples(items, plain)
    groups = unmasked.column("group")

    def fit(rows: Rows) -> tuple[Svm, Examples, Mapping[str, Any]]:
        front_end, examples = plain, unmasked
        if options.mask:
            front_end = with_mask(plain, unmasked.items_of(rows))
            examples = sound_examples(items, front_end)
        features, is_drone = examples.features[rows], examples.is_drone[rows]
        svm = Svm(features, is_drone, kernel="rbf", c=options.c, groups=groups[rows])
        return svm, examples, front_end.settings()

    return _cross_validated(unmasked, fit, options)


def train_psd_svm(items: Sequence[Item], options: TrainingOptions) -> Trained:
    front_end = common_psd_front_end(items, options.window_s)
    examples = psd_examples(items, front_end)

    def fit(rows: Rows) -> tuple[Svm, Examples, Mapping[str, Any]]:
        features, is_drone = examples.features[rows], examples.is_drone[rows]
        svm = fit_psd_svm(features, is_drone, kernel=options.kernel, c=options.c)
        return svm, examples, front_end

    return _cross_validated(examples, fit, options)


def _cross_validated(examples: Examples, fit: Fit, options: TrainingOptions) -> Trained:
    """Calibrate on each fold's unseen groups, then fit on all: none can be spared."""
    is_drone, units = examples.is_drone, units_of(examples.items, options)[examples.item_index]
    require_units(units, binary_classes(is_drone), 2, options.split_by)
    count = min(_FOLDS, *(len(np.unique(units[own])) for own in (is_drone, ~is_drone)))
    folds = round_robin_folds(units, is_drone, count, options.seed)

    rng, sampled = np.random.default_rng(options.seed), np.zeros(len(folds), bool)
    for own in (is_drone, ~is_drone):
        sampled[rng.permutation(np.flatnonzero(own))[:MOST_WINDOWS_A_CLASS]] = True
    if not sampled.all():
        options.say(f"Fitting on a random {sampled.sum()} of the {len(sampled)} windows.")

    unseen = np.empty(len(folds))
    for fold in track(range(count), "Cross-validating"):
        svm, read, _ = fit(np.flatnonzero(sampled & (folds != fold)))
        unseen[folds == fold] = svm.scores(read.features[folds == fold])
    svm, _, front_end = fit(np.flatnonzero(sampled))
    return Trained(svm.graph(), calibrated_info(options, front_end, unseen, is_drone))
