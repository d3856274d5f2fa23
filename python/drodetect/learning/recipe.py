"""What a recipe is given and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass, field

from ..decision.model import ModelInfo


@dataclass(frozen=True)
class TrainingOptions:
    recipe: str = "default"
    seed: int = 0
    split_by: str = "group"
    false_positive_rate: float = 0.01
    """The most validation negatives that may pass the threshold."""
    max_epochs: int | None = None
    """None leaves it to the recipe."""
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
