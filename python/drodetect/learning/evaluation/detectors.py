"""What can be evaluated, each by the scorer that `detect` uses."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from ...decision.model import Model, load_model
from ...decision.rf_psd import PsdScorer
from ...decision.rf_scorer import IDENTITY
from ...recordings.recording import open_recording
from ...recordings.scoring import score_recording
from ...records import Window
from ..data.spectra import spectra


@dataclass(frozen=True)
class Detector:
    identity: str
    sensor: str
    training: Mapping[str, Any]
    windows: Callable[[Path], Iterator[Window]]


def model_detector(path: Path) -> Detector:
    """An audio model, or a PSD-SVM on its own."""
    model = load_model(path)
    windows = (
        partial(_windows, "audio", path)
        if model.info.sensor == "audio"
        else partial(_spectra, model)
    )
    return Detector(model.identity, model.info.sensor, model.info.training, windows)


def link_detector(path: Path | None) -> Detector:
    """The whole RF chain: link signatures, with a PSD-SVM if one is given."""
    if path is None:
        return Detector(IDENTITY, "rf", {"fingerprints": []}, partial(_windows, "rf", ""))
    model = load_model(path, sensor="rf")
    return Detector(
        f"{IDENTITY}+{model.identity}", "rf", model.info.training, partial(_windows, "rf", path)
    )


def _spectra(model: Model, recording: Path) -> Iterator[Window]:
    scorer = PsdScorer(model.path)
    return filter(None, map(scorer.score, spectra(recording, model.info.front_end)))


def _windows(sensor: str, model: Path | str, path: Path) -> Iterator[Window]:
    return score_recording(open_recording(path), sensor, model)
