"""The one training loop of every network: Adam at 0.001, batches of 32, early stopping."""

import copy
import math
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.functional import cross_entropy
from torch.optim.swa_utils import AveragedModel, update_bn

from ...errors import DrodetectError
from ..progress import track
from .networks import COEFFICIENTS, FRAMES, Classifier
from .onnx_export import export_graph

BATCH_SIZE = 32
LEARNING_RATE = 1e-3
PATIENCE_EPOCHS = 5
_STANDARDISING_WINDOWS = 2000
_NORMALISING_BATCHES = 30
_AVERAGE_DECAY = 0.995


@dataclass(frozen=True)
class Part:
    """Some rows of a feature array, which may lie on disk, with their classes."""

    features: NDArray[np.float32]
    rows: NDArray[np.intp]
    classes: NDArray[np.int64]
    weights: NDArray[np.float64] | None = None
    """How much each row counts; equally if None."""


@dataclass(frozen=True)
class FittedNetwork:
    classifier: Classifier
    validation_loss: float
    validation_accuracy: float
    epochs: int
    """How many were run; the classifier is from the best of them."""

    def scores(self, part: Part) -> NDArray[np.float32]:
        return np.asarray(_predict(self.classifier, part)[0])

    def graph(self, *, class_scores: bool) -> bytes:
        outputs = ("score", "class_scores" if class_scores else "logits")
        return export_graph(self.classifier, torch.zeros(1, FRAMES, COEFFICIENTS), outputs)


def fit_network(
    architecture: str,
    class_count: int,
    training: Part,
    validation: Part,
    *,
    seed: int,
    max_epochs: int,
    say: Callable[[str], None],
    augment: Callable[[NDArray[np.intp]], NDArray[np.float32]] | None = None,
) -> FittedNetwork:
    """Keeps the epoch of least validation loss. `augment` makes a batch's features from its rows.

    What is validated and kept is a running average of the weights: at this batch size the latest
    ones swing from step to step.
    """
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # Repeatable recurrent layers.
    torch.backends.cudnn.deterministic = True
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    classifier = _standardised(Classifier(architecture, class_count), training, rng)
    classifier.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = torch.optim.Adam(classifier.parameters(), LEARNING_RATE, fused=True)
    average = AveragedModel(classifier, avg_fn=_running_average)
    best: tuple[float, float, int, Classifier] | None = None

    def inputs(batch: NDArray[np.intp]) -> torch.Tensor:
        rows = training.rows[batch]
        return torch.from_numpy(augment(rows) if augment else training.features[rows]).to(device)

    for epoch in range(1, max_epochs + 1):
        batches = _epoch_batches(training, rng)
        for batch in track(batches, f"{architecture}, epoch {epoch}"):
            logits = classifier(inputs(batch))[1]
            optimiser.zero_grad()
            cross_entropy(logits, torch.from_numpy(training.classes[batch]).to(device)).backward()
            torch.nn.utils.clip_grad_norm_(classifier.parameters(), 1.0)
            optimiser.step()
            average.update_parameters(classifier)
        candidate: Any = average.module
        # Batch statistics gathered under the latest weights do not fit the averaged ones.
        update_bn(map(inputs, batches[:_NORMALISING_BATCHES]), candidate)
        loss, accuracy = _validate(candidate, validation)
        say(f"{architecture}, epoch {epoch}: validation loss {loss:.4f}, accuracy {accuracy:.2%}")
        if math.isfinite(loss) and (best is None or loss < best[0]):
            best = loss, accuracy, epoch, copy.deepcopy(candidate)
        elif best is None or epoch - best[2] >= PATIENCE_EPOCHS:
            break
    if best is None:
        raise DrodetectError(f"{architecture}: training diverged")
    return FittedNetwork(best[3].cpu().eval(), best[0], best[1], epoch)


def _standardised(classifier: Classifier, training: Part, rng: np.random.Generator) -> Classifier:
    rows = np.sort(rng.permutation(training.rows)[:_STANDARDISING_WINDOWS])
    frames = torch.from_numpy(training.features[rows]).flatten(0, 1)
    classifier.mean.copy_(frames.mean(dim=0))
    classifier.deviation.copy_(frames.std(dim=0).clamp(min=1e-3))
    return classifier


def _running_average(average: torch.Tensor, latest: torch.Tensor, count: Any) -> torch.Tensor:
    # A short memory at first, or the random start would linger.
    return torch.lerp(latest, average, min(_AVERAGE_DECAY, (1 + int(count)) / (10 + int(count))))


def _epoch_batches(part: Part, rng: np.random.Generator) -> list[NDArray[np.intp]]:
    count = len(part.rows)
    if part.weights is None:
        order = rng.permutation(count)
    else:
        order = rng.choice(count, count, p=part.weights / part.weights.sum())
    return np.array_split(order, math.ceil(count / BATCH_SIZE))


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
    loss, accuracy = (float(np.average(v, weights=part.weights)) for v in (losses, right))
    return loss, accuracy
