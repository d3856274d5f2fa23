"""Model files: one ONNX graph with its metadata inside.

The graph takes `features` [windows, ...] and gives `score` [windows], uncalibrated and higher for a
drone. It may give more outputs, such as `class_scores` [windows, classes].
"""

import hashlib
import math
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from ..assets import SHIPPED_MODELS
from ..errors import InputError
from ..files import replace_file, require_content
from ..formats import Format

# For a program that loaded ONNX Runtime before this package could switch its reports off.
onnxruntime.disable_telemetry_events()

FORMAT = Format("model", 2)
METADATA_KEY = "drodetect"
MOST_MODEL_MB = 500


@dataclass(frozen=True)
class ModelInfo:
    """Everything about a model but its weights."""

    recipe: str
    sensor: str
    front_end: dict[str, Any]
    slope: float = 1.0
    intercept: float = 0.0
    """Calibration: log-odds = slope * score + intercept."""
    threshold: float = 0.0
    """In calibrated log-odds."""
    classes: list[str] = field(default_factory=list)
    """Names of the columns of `class_scores`; "other" is the drone-free one."""
    training: dict[str, Any] = field(default_factory=dict)
    """Data, seed and settings."""
    possible_margin: float | None = None
    """How far below the threshold a window still shows a possible drone; negative."""
    false_alarms: list[tuple[float, float]] = field(default_factory=list)
    """Rising thresholds, each with the alarms a day that it gave on unheard drone-free sound."""

    def __post_init__(self) -> None:
        if not math.isfinite(self.slope + self.intercept + self.threshold):
            raise ValueError("its calibration is not finite")


class Model:
    """A model file, ready to score on one thread."""

    def __init__(self, path: Path) -> None:
        self.path = path
        content = path.read_bytes()
        self.identity = f"{path.stem}@{hashlib.sha256(content).hexdigest()[:12]}"
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        try:
            self._session = onnxruntime.InferenceSession(
                content, options, providers=["CPUExecutionProvider"]
            )
        except Exception as error:  # ONNX Runtime's errors have no narrower common base.
            raise InputError(f"{path}: not an ONNX model, or a damaged one") from error
        text = self._session.get_modelmeta().custom_metadata_map.get(METADATA_KEY)
        if text is None:
            raise InputError(f"{path}: an ONNX file, but not a drodetect model")
        self.info = FORMAT.decode(text, ModelInfo, path)

    def outputs(self, features: NDArray[np.float32]) -> dict[str, NDArray[np.float32]]:
        """Every output of the graph, by name."""
        try:
            values = self._session.run(None, {"features": features})
        except Exception as error:
            raise InputError(
                f"{self.path}: the model does not take features of shape {features.shape[1:]}"
            ) from error
        return {o.name: v for o, v in zip(self._session.get_outputs(), values, strict=True)}

    def calibrate(self, raw_scores: NDArray[np.float32]) -> NDArray[np.float64]:
        return self.info.slope * raw_scores.reshape(-1).astype(np.float64) + self.info.intercept

    def threshold_for(self, false_alarms_a_day: float) -> float:
        """By the model's own measurements. 0 asks for its usual threshold."""
        if not false_alarms_a_day:
            return self.info.threshold
        rows = [row for row in self.info.false_alarms if row[1] > 0]
        if not rows:
            raise InputError(
                f"{self.path}: has no measured rates of false alarms to choose from; "
                "`drodetect adapt` sets a threshold for a rate at your site"
            )
        thresholds, rates = np.transpose(rows[::-1])
        rates = np.maximum.accumulate(rates)  # A count can dip where two alarms merge.
        if not rates[0] <= false_alarms_a_day <= rates[-1]:
            raise InputError(
                f"{false_alarms_a_day:g} false alarms a day: {self.path.name} was measured "
                f"from {rates[0]:g} to {rates[-1]:g}"
            )
        return float(np.interp(math.log(false_alarms_a_day), np.log(rates), thresholds))

    def scores(self, features: NDArray[np.float32]) -> NDArray[np.float64]:
        """Calibrated log-odds, one a window."""
        return self.calibrate(self.outputs(features)["score"])


def load_model(path: str | Path, *, sensor: str | None = None) -> Model:
    """Open a file or a shipped model, unless it is for another sensor. Each is parsed once."""
    path = Path(path)
    if not path.is_file():
        path = SHIPPED_MODELS.get(str(path), path)
    if not (path.exists() or path.suffix):
        raise InputError(f"{path}: no such file, and not one of {', '.join(SHIPPED_MODELS)}")
    require_content(path, MOST_MODEL_MB)
    status = path.stat()
    model = _load(path.absolute(), status.st_ino, status.st_mtime_ns, status.st_size)
    if sensor is not None and model.info.sensor != sensor:
        raise InputError(f"{path}: a model for {model.info.sensor}, given for {sensor}")
    return model


@lru_cache(maxsize=4)
def _load(path: Path, *_file_version: int) -> Model:
    return Model(path)


def save_model(graph: bytes, info: ModelInfo, path: Path) -> None:
    """Write a serialised ONNX graph with `info` inside. An existing file is replaced atomically."""
    import onnx  # Slow to import, and detecting does not need it.

    model = onnx.load_from_string(graph)
    onnx.helper.set_model_props(model, {METADATA_KEY: FORMAT.encode(info)})
    replace_file(path, model.SerializeToString())
