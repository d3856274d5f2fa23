"""What a recipe is given and what it gives back."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...decision.model import ModelInfo
from ..evaluation.metrics import Confusion, Ranking
from .calibration import calibrate
from .names import RECIPES


@dataclass(frozen=True)
class TrainingOptions:
    recipe: str = "default"
    seed: int = 0
    split_by: str = "group"
    false_positive_rate: float = 0.01
    """The most validation negatives that may pass the threshold."""
    max_epochs: int | None = None
    """None leaves it to the recipe."""
    first_stage: str = ""
    teacher: str = ""
    airframes: bool = False
    front_end: str = "mfcc"
    mask: bool = False
    kernel: str = "linear"
    c: float = 1.0
    window_s: float | None = None
    say: Callable[[str], None] = field(default=print, compare=False)


@dataclass(frozen=True)
class Trained:
    graph: bytes
    info: ModelInfo


def calibrated_info(
    options: TrainingOptions,
    front_end: Mapping[str, Any],
    raw_scores: NDArray[Any],
    is_drone: NDArray[np.bool_],
) -> ModelInfo:
    """Set a model's calibration and threshold from its scores on validation windows."""
    calibration = calibrate(raw_scores, is_drone, options.false_positive_rate)
    counts = Confusion.of(is_drone, calibration.log_odds(raw_scores) >= calibration.threshold)
    auc = Ranking(is_drone, raw_scores).figures()["roc_auc"]
    options.say(
        f"On the {len(is_drone)} validation windows, which set the threshold: "
        f"recall {counts.recall:.1%}, specificity {counts.specificity:.1%}, ROC AUC {auc:.3f}."
    )
    if counts.recall < 0.5:
        options.say(
            f"Warning: the model misses most drone windows of a {options.split_by} that it has not "
            "seen. Record more, or allow more with --false-positive-rate."
        )
    return ModelInfo(
        options.recipe,
        RECIPES[options.recipe].sensor,
        dict(front_end),
        **asdict(calibration),
        training={"validation": {**vars(counts), "roc_auc": auc}},
    )
