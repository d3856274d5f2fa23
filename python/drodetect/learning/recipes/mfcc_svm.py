"""The Drodetect paper's acoustic classifier: an SVM on pooled MFCCs."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ...audio.mel import MelFrontEnd, drodetect_front_end
from ...recordings.manifest import Item
from ..data.examples import sound_examples
from ..data.noise_profile import with_mask
from ..data.sensor_data import audio_of
from ..data.splits import units_of
from .recipe import Trained, TrainingOptions
from .svm import Fit, Svm, cross_validated

_PAPER_RATE_HZ = 44_100


def common_front_end(items: Sequence[Item], kind: str = "mfcc") -> MelFrontEnd:
    """At the items' lowest rate, so that bandwidth cannot give a class away."""
    rate_hz = min(_PAPER_RATE_HZ, *(audio_of(item.path).sample_rate_hz for item in items))
    return drodetect_front_end(round(rate_hz), kind)


def train(items: Sequence[Item], options: TrainingOptions) -> Trained:
    plain = common_front_end(items, options.front_end)
    unmasked = sound_examples(items, plain)
    groups = unmasked.column("group")

    def fit(rows: NDArray[np.intp]) -> Fit:
        front_end, examples = plain, unmasked
        if options.mask:
            front_end = with_mask(plain, unmasked.items_of(rows))
            examples = sound_examples(items, front_end)
        features, is_drone = examples.features[rows], examples.is_drone[rows]
        svm = Svm(features, is_drone, kernel="rbf", c=options.c, groups=groups[rows])
        return svm, examples.features, front_end.settings()

    units = units_of(items, options)[unmasked.item_index]
    return cross_validated(fit, unmasked.is_drone, units, options)
