"""The one training loop of every network: Adam at 0.001, batches of 32, early stopping."""

import copy
import math
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.functional import cross_entropy
from torch.optim.swa_utils import AveragedModel, update_bn

from ...errors import DrodetectError, InputError
from ...files import replacing
from ..progress import track
from .calibration import balanced_weights
from .networks import COEFFICIENTS, FRAMES, Classifier
from .onnx_export import export_graph

BATCH_SIZE = 32
LEARNING_RATE = 1e-3
_STANDARDISING_WINDOWS = 2000
_NORMALISING_BATCHES = 30
_AVERAGE_DECAY = 0.995
_NEGLIGIBLE_LOSS = 1e-4
_CURVE = ("training_loss", "validation_loss", "validation_accuracy")


@dataclass(frozen=True)
class Part:
    """Some rows of a feature array, which may lie on disk, with their classes."""

    features: NDArray[np.float32]
    rows: NDArray[np.intp]
    classes: NDArray[np.int64]


@dataclass(frozen=True)
class FittedNetwork:
    classifier: Classifier
    """From the epoch of least validation loss."""
    curve: dict[str, list[float]]
    """Training loss, validation loss and validation accuracy, by name: one value an epoch."""
    converged: bool
    """It stopped early, and not at a limit on the epochs."""

    def scores(self, part: Part) -> NDArray[np.float32]:
        return np.asarray(_predict(self.classifier, part)[0])

    def graph(self, *, class_scores: bool) -> bytes:
        outputs = ("score", "class_scores" if class_scores else "logits")
        return export_graph(self.classifier, torch.zeros(1, FRAMES, COEFFICIENTS), outputs)


def fit_network(
    architecture: str,
    training: Part,
    validation: Part,
    *,
    windows_a_class: int,
    patience_epochs: int,
    max_epochs: int | None,
    seed: int,
    say: Callable[[str], None],
    augment: Callable[[NDArray[np.intp], np.random.Generator], NDArray[np.float32]] | None = None,
    checkpoint: Path | None = None,
) -> FittedNetwork:
    """An epoch draws `windows_a_class` of each class, and validation counts the classes equally.

    `augment` makes a batch's features from its rows. A run that is stopped goes on from its
    `checkpoint` to the same result. What is validated and kept is a running average of the
    weights: at this batch size the latest ones swing from step to step.
    """
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # Repeatable recurrent layers.
    torch.backends.cudnn.deterministic = True
    torch.manual_seed(seed)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    classifier = Classifier(architecture, int(training.classes.max()) + 1)
    _standardise(classifier, training, np.random.default_rng(seed))
    classifier.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = torch.optim.Adam(classifier.parameters(), LEARNING_RATE, fused=True)
    average, best = AveragedModel(classifier, avg_fn=_running_average), copy.deepcopy(classifier)
    candidate: Any = average.module
    state: list[Any] = [classifier, optimiser, average, best]
    curve = _resume(checkpoint, state) if checkpoint and checkpoint.exists() else []

    def inputs(batch: NDArray[np.intp]) -> torch.Tensor:
        rows = training.rows[batch]
        features = augment(rows, rng) if augment else training.features[rows]
        return torch.from_numpy(features).to(device)

    def step(batch: NDArray[np.intp]) -> float:
        classes = torch.from_numpy(training.classes[batch]).to(device)
        loss = cross_entropy(classifier(inputs(batch))[1], classes)
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(classifier.parameters(), 1.0)
        optimiser.step()
        average.update_parameters(classifier)
        return loss.item()

    while not _converged(curve, patience_epochs) and len(curve) < (max_epochs or math.inf):
        title = f"{architecture}, epoch {len(curve) + 1}"
        rng = np.random.default_rng([seed, len(curve) + 1])
        torch.manual_seed(rng.integers(2**32))
        batches = _epoch_batches(training.classes, windows_a_class, rng)
        training_loss = float(np.mean([step(batch) for batch in track(batches, title)]))
        # Batch statistics gathered under the latest weights do not fit the averaged ones.
        update_bn(map(inputs, batches[:_NORMALISING_BATCHES]), candidate)
        loss, accuracy = _validate(candidate, validation)
        if not math.isfinite(loss):
            raise DrodetectError(f"{title}: training diverged")
        say(f"{title}: validation loss {loss:.4f}, balanced accuracy {accuracy:.2%}")
        curve.append([training_loss, loss, accuracy])
        if _epochs_since_best(curve) == 0:
            best.load_state_dict(candidate.state_dict())
        if checkpoint:
            with replacing(checkpoint) as draft:
                torch.save([curve, [part.state_dict() for part in state]], draft)
    columns = dict(zip(_CURVE, np.round(curve, 6).T.tolist(), strict=True))
    return FittedNetwork(best.cpu().eval(), columns, _converged(curve, patience_epochs))


def _converged(curve: list[list[float]], patience_epochs: int) -> bool:
    """Where the classes separate, the loss would go on falling towards zero."""
    perfect = any(loss < _NEGLIGIBLE_LOSS for _, loss, _ in curve)
    return perfect or _epochs_since_best(curve) >= patience_epochs


def _epochs_since_best(curve: list[list[float]]) -> int:
    return len(curve) - 1 - int(np.argmin([loss for _, loss, _ in curve])) if curve else 0


def _resume(checkpoint: Path, state: list[Any]) -> list[list[float]]:
    try:
        curve, saved = torch.load(checkpoint, map_location="cpu", weights_only=True)
        for part, own in zip(state, saved, strict=True):
            part.load_state_dict(own)
    except Exception as error:  # torch's errors have no narrower common base.
        raise InputError(f"{checkpoint}: damaged; delete it to train this network anew") from error
    return list(curve)


def _standardise(classifier: Classifier, training: Part, rng: np.random.Generator) -> None:
    rows = np.sort(rng.permutation(training.rows)[:_STANDARDISING_WINDOWS])
    frames = torch.from_numpy(training.features[rows]).flatten(0, 1)
    classifier.mean.copy_(frames.mean(dim=0))
    classifier.deviation.copy_(frames.std(dim=0).clamp(min=1e-3))


def _running_average(average: torch.Tensor, latest: torch.Tensor, count: Any) -> torch.Tensor:
    # A short memory at first, or the random start would linger.
    return torch.lerp(latest, average, min(_AVERAGE_DECAY, (1 + int(count)) / (10 + int(count))))


def _epoch_batches(
    classes: NDArray[np.int64], windows_a_class: int, rng: np.random.Generator
) -> list[NDArray[np.intp]]:
    """No window comes twice until its class has run out."""
    members = (rng.permutation(np.flatnonzero(classes == own)) for own in np.unique(classes))
    order = rng.permutation(np.concatenate([np.resize(own, windows_a_class) for own in members]))
    return np.array_split(order, math.ceil(len(order) / BATCH_SIZE))


def _predict(classifier: Classifier, part: Part) -> tuple[torch.Tensor, torch.Tensor]:
    classifier.eval()
    device = classifier.mean.device
    with torch.inference_mode():
        outputs = [
            classifier(torch.from_numpy(part.features[rows]).to(device))
            for rows in np.array_split(part.rows, math.ceil(len(part.rows) / BATCH_SIZE))
        ]
    scores, logits = zip(*outputs, strict=True)
    return torch.cat(scores).cpu(), torch.cat(logits).cpu()


def _validate(classifier: Classifier, part: Part) -> tuple[float, float]:
    logits = _predict(classifier, part)[1]
    losses = cross_entropy(logits, torch.from_numpy(part.classes), reduction="none").numpy()
    right = logits.argmax(dim=1).numpy() == part.classes
    weights = balanced_weights(part.classes)
    return float(np.mean(weights * losses)), float(np.mean(weights * right))
