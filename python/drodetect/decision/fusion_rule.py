"""How two sensors' margins make one, and the file that keeps fitted weights."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ..formats import Format

FORMAT = Format("fusion", 1, tag="drodetect-fusion")
_LIMITS = {
    "audio_weight": (0.01, 100),
    "rf_weight": (0.01, 100),
    "coincidence_bonus": (-1000, 100),
    "threshold": (-100, 100),
    "hold_s": (0.1, 60),
}


@dataclass(frozen=True)
class FusionRule:
    """Takes the best of three explanations: it is heard, its link is seen, or both.

    So a quiet sensor cannot veto the other, and two weak signs count together.
    """

    audio_weight: float = 1.0
    rf_weight: float = 1.0
    coincidence_bonus: float = 4.0
    """Added to the sum of two weighted margins. At 4, two sensors detect at margins of -2."""
    threshold: float = 0.0
    """At 0, a sensor beside a quiet one detects exactly what it does alone."""
    hold_s: float = 2.0
    """A sensor's score stands until its next one, but no longer than this."""
    fitted: dict[str, Any] = field(default_factory=dict, compare=False, repr=False)
    """Tells a reader where the weights came from."""

    def __post_init__(self) -> None:
        for name, (low, high) in _LIMITS.items():
            if not low <= (value := getattr(self, name)) <= high:
                raise ValueError(f"{name} must be a number from {low} to {high}, not {value}")

    def margin(self, **margins: float) -> float:
        """Fuse margins, given by sensor: log-odds above its own threshold. The best two count."""
        weighted = [getattr(self, f"{name}_weight", 1.0) * own for name, own in margins.items()]
        best, *others = sorted(weighted, reverse=True)
        together = best + others[0] + self.coincidence_bonus if others else best
        return float(max(best, together) - self.threshold)

    def save(self, path: Path, fitted: Mapping[str, Any] | None = None) -> None:
        FORMAT.write(path, replace(self, fitted=dict(fitted or {})))

    @classmethod
    def load(cls, path: str | Path) -> "FusionRule":
        """Read what `save` wrote, or a copy edited by hand."""
        return FORMAT.read(Path(path), cls)
