"""How two sensors' margins make one, and the file that keeps fitted weights."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..files import replace_file

FORMAT = "drodetect-fusion"
FORMAT_VERSION = 1
_MAX_FILE_BYTES = 100_000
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
    """Two weighted margins that add up to minus this are enough."""
    threshold: float = 0.0
    """At 0, a sensor beside a quiet one detects exactly what it does alone."""
    hold_s: float = 2.0
    """A sensor's score stands until its next one, but no longer than this."""

    def __post_init__(self) -> None:
        for name, (low, high) in _LIMITS.items():
            value = getattr(self, name)
            if (
                isinstance(value, bool)
                or not isinstance(value, int | float)
                or not low <= value <= high
            ):
                raise InputError(f"{name} must be a number from {low} to {high}, not {value!r:.40}")

    def margin(self, **margins: float) -> float:
        """Fuse margins, given by sensor: log-odds above its own threshold. The best two count."""
        weighted = [getattr(self, f"{name}_weight", 1.0) * own for name, own in margins.items()]
        best, *others = sorted(weighted, reverse=True)
        together = best + others[0] + self.coincidence_bonus if others else best
        return float(max(best, together) - self.threshold)

    def save(self, path: Path, fitted: Mapping[str, Any] | None = None) -> None:
        """`fitted` tells a reader where the weights came from. The file is replaced atomically."""
        fields = {"format": FORMAT, "format_version": FORMAT_VERSION, **asdict(self)}
        replace_file(
            path, (json.dumps(fields | {"fitted": fitted or {}}, indent=2) + "\n").encode()
        )

    @classmethod
    def load(cls, path: str | Path) -> "FusionRule":
        """Read what `save` wrote, or a copy edited by hand."""
        path = Path(path)
        if not path.is_file():
            raise InputError(f"{path}: no such fusion file")
        try:
            if path.stat().st_size > _MAX_FILE_BYTES:
                raise ValueError("too large")
            fields = json.loads(path.read_bytes())
            if not isinstance(fields, dict) or fields.pop("format", None) != FORMAT:
                raise ValueError("another format")
            if (version := fields.pop("format_version", FORMAT_VERSION)) > FORMAT_VERSION:
                raise InputError(f"fusion format {version} needs a newer drodetect")
            fields.pop("fitted", None)
            if unknown := sorted(fields.keys() - _LIMITS.keys()):
                raise InputError(f"{unknown[0]!r} is not one of {', '.join(_LIMITS)}")
            return cls(**fields)
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
        except (ValueError, TypeError, RecursionError) as error:
            raise InputError(
                f"{path}: not a file from `train --recipe fusion` ({error})"
            ) from error
