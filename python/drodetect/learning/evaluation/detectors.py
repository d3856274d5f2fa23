"""What can be evaluated, each by the scorer that `detect` uses."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

from ...decision.fusion_rule import FusionRule
from ...decision.model import Model, load_model
from ...decision.rf_psd import PsdScorer
from ...decision.rf_scorer import IDENTITY
from ...errors import InputError
from ...recordings.scoring import score_recording
from ...records import FUSED, Window
from ...rf.site import load_site
from ..data.decoded import open_decoded
from ..data.spectra import spectra


@dataclass(frozen=True, eq=False)
class Detector:
    """One sensor's scorer."""

    name: str
    identity: str
    sensor: str
    training: Mapping[str, Any]
    windows: Callable[[Path], Iterator[Window]]


@dataclass(frozen=True, eq=False)
class FusedDetector:
    name: str
    parts: Sequence[Detector]
    rule: FusionRule
    sensor: str = FUSED

    @property
    def identity(self) -> str:
        return "+".join(part.identity for part in self.parts)


def choose_detectors(
    models: Sequence[str | Path], *, links: bool, fusion: str | Path | None, rf_site: str | Path
) -> tuple[list[Detector], list[FusedDetector]]:
    """With `links` or `fusion`, an RF model is part of the RF chain. Otherwise it stands alone."""
    sensor_of = {path: load_model(path).info.sensor for path in models}
    audio = [path for path, sensor in sensor_of.items() if sensor == "audio"]
    radio = [path for path, sensor in sensor_of.items() if sensor == "rf"]
    if rf_site and not (links or fusion):
        raise InputError("--rf-site needs --links or --fusion")
    if not audio and (fusion or not (radio or links)):
        audio = ["default"]
    detectors = list(map(model_detector, audio))
    if links or fusion:
        detectors += [link_detector(path, rf_site) for path in radio or [""]]
    else:
        detectors += map(model_detector, radio)
    # Two runs' files are often both model.onnx; their paths tell them apart.
    names = [detector.name for detector in detectors]
    for index, path in enumerate([*audio, *radio]):
        if names.count(names[index]) > 1:
            detectors[index] = replace(detectors[index], name=str(path))
    if not fusion:
        return detectors, []
    rule = FusionRule() if fusion == "default" else FusionRule.load(fusion)
    pairs = list(product(detectors[: len(audio)], detectors[len(audio) :]))
    names = [f"fusion of {a.name} and {b.name}" if len(pairs) > 1 else "fusion" for a, b in pairs]
    return detectors, [FusedDetector(*named, rule) for named in zip(names, pairs, strict=True)]


def model_detector(path: str | Path) -> Detector:
    """An audio model, or a PSD-SVM on its own."""
    model = load_model(path)
    sensor = model.info.sensor
    windows = partial(_chain, sensor, path, "") if sensor == "audio" else partial(_spectra, model)
    return Detector(Path(path).stem, model.identity, sensor, model.info.training, windows)


def link_detector(path: str | Path, site: str | Path = "") -> Detector:
    """The whole RF chain: link signatures, with a PSD-SVM and a site's emitters if given."""
    names, identities = ["links"], [IDENTITY]
    training: Mapping[str, Any] = {"fingerprints": []}
    if path:
        model = load_model(path, sensor="rf")
        training = model.info.training
        names.append(Path(path).stem)
        identities.append(model.identity)
    if site:
        identities.append(load_site(site).identity)
    windows = partial(_chain, "rf", path, site)
    return Detector("+".join(names), "+".join(identities), "rf", training, windows)


def _spectra(model: Model, recording: Path) -> Iterator[Window]:
    scorer = PsdScorer(model.path)
    return filter(None, map(scorer.score, spectra(recording, model.info.front_end)))


def _chain(sensor: str, model: Path | str, site: Path | str, path: Path) -> Iterator[Window]:
    return score_recording(open_decoded(path), sensor, model, site)
