"""The GRU-ANet protocol's results, beside the figures that the paper prints."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..evaluation.metrics import Confusion
from ..table import Table

PAPER = {  # F1 in per cent, millions of parameters, milliseconds on a Jetson Nano
    "gru-anet": ("99.63", "0.82", "8.2"),
    "gru": ("98.41", "", ""),
    "cnn": ("97.19", "1.25", "5.6"),
    "dnn": ("97.85", "0.60", "4.1"),
    "crnn": ("98.53", "2.10", "12.3"),
    "ds-cnn": ("99.06", "1.80", "9.7"),
    "lstm": ("98.88", "1.05", "7.5"),
}
NOISE_LEVELS_DB = (10, 5, 0)
NOISE_NETWORKS = {  # The paper's F1 at each level; it does not say for which noise.
    "gru-anet": ("99.10", "98.35", "97.83"),
    "ds-cnn": ("98.20", "97.05", "95.56"),
    "lstm": ("97.65", "95.88", "93.68"),
}
_PAPER_ABLATION = {"gru": ("98.33", "0.045"), "gru-anet": ("99.58", "0.021")}
_NOISES = ("white", "street", "wind")
_RATES = ("accuracy", "precision", "recall", "specificity", "f1", "weighted_f1", "even_f1")


@dataclass(frozen=True)
class Result:
    """One detector on one split at one seed. A model from elsewhere has no curve."""

    split: str
    detector: str
    seed: int
    windows: tuple[int, int, int]
    """In training, validation and test."""
    counts: dict[str, Confusion]
    """For "clean", and for each noise and level, such as "wind 5"."""
    roc_auc: float
    converged: bool = True
    parameters: int = 0
    inference_ms: float = 0.0
    curve: dict[str, list[float]] = field(default_factory=dict)

    @property
    def epochs(self) -> int:
        return len(self.curve.get("validation_loss", ()))

    def at_best_epoch(self, name: str) -> float:
        losses = self.curve["validation_loss"]
        return self.curve[name][losses.index(min(losses))]


Runs = Mapping[str, Sequence[Result]]
"""One split's results, by detector: one for each seed."""


def tables(results: Iterable[Result], options: Mapping[str, Any]) -> list[Table]:
    places = {network: place for place, network in enumerate(PAPER)}
    splits: dict[str, dict[str, list[Result]]] = {}
    for result in sorted(
        results,
        key=lambda r: (r.split != "random", r.split, places.get(r.detector, len(PAPER)), r.seed),
    ):
        splits.setdefault(result.split, {}).setdefault(result.detector, []).append(result)
    own = splits.get("random", {})  # The paper's figures belong beside its own split alone.
    made = [*(_networks(*split) for split in splits.items()), _ablation(own), _noise(own, options)]
    made.append(_cost({name: own for runs in splits.values() for name, own in runs.items()}))
    return [table for table in made if table.rows]


def _mean(values: Sequence[float], digits: int = 2) -> str:
    """With the standard deviation, where there are several seeds."""
    deviation = f" ± {np.std(values, ddof=1):.{digits}f}" if len(values) > 1 else ""
    return f"{np.mean(values):.{digits}f}{deviation}"


def _percent(counts: Iterable[Confusion], rate: str) -> str:
    return _mean([100 * getattr(own, rate) for own in counts])


def _networks(split: str, runs: Runs) -> Table:
    rows: list[list[Any]] = []
    for detector, own in runs.items():
        counts = [result.counts["clean"] for result in own]
        epochs = (f"{r.epochs or ''}{'' if r.converged else ' (capped)'}" for r in own)
        rows.append(
            [
                detector,
                ", ".join(filter(None, epochs)),
                ", ".join(f"{c.fp:g}" for c in counts),
                ", ".join(f"{c.fn:g}" for c in counts),
                _mean([result.roc_auc for result in own], 4),
                *(_percent(counts, rate) for rate in _RATES),
                PAPER.get(detector, [""])[0] if split == "random" else "",
            ]
        )
    always = counts[0].always_drone()
    rates = (_percent([always], rate) for rate in _RATES)
    rows.append(["always drone", "", f"{always.fp:g}", "0", "0.5000", *rates, ""])
    columns = ["Network", "Epochs", "FP", "FN", "ROC AUC", "Accuracy", "Precision", "Recall"]
    columns += ["Specificity", "Drone F1", "Weighted F1", "Even F1", "Paper's F1"]
    note = (
        "Per cent: the mean ± standard deviation of the seeds, whose epochs and errors are listed. "
        "A run that is not marked as capped stopped early. Even F1 is the drone class's, with both "
        "classes counted equally. At seed {}, training, validation and test have {}, {} and {} "
        "windows, and {:g} of the test's hold a drone."
    ).format(own[0].seed, *own[0].windows, always.tp)
    return Table(f"Networks: {split}", columns, rows, note)


def _ablation(runs: Runs) -> Table:
    """On the seeds that both have."""
    seeds = set.intersection(*({r.seed for r in runs.get(name, ())} for name in _PAPER_ABLATION))
    rows = []
    for network, (accuracy, loss) in _PAPER_ABLATION.items() if seeds else ():
        own = [result for result in runs[network] if result.seed in seeds]
        accuracies = [100 * result.at_best_epoch("validation_accuracy") for result in own]
        losses = [result.at_best_epoch("validation_loss") for result in own]
        rows.append(
            [
                network,
                f"{_mean(accuracies)} ({accuracy})",
                f"{_mean(losses, 3)} ({loss})",
                f"{_percent((r.counts['clean'] for r in own), 'even_f1')} ({PAPER[network][0]})",
            ]
        )
    columns = ["Network", "Validation accuracy", "Validation loss", "Test even F1"]
    note = "Both classes count equally. The paper's figures are in brackets."
    return Table("Without attention: random", columns, rows, note)


def _noise(runs: Runs, options: Mapping[str, Any]) -> Table:
    rows: list[list[Any]] = []
    for detector, own in runs.items():
        paper_f1s = NOISE_NETWORKS.get(detector, [""] * len(NOISE_LEVELS_DB))
        for level_db, paper_f1 in zip(NOISE_LEVELS_DB, paper_f1s, strict=True):
            if len(own[0].counts) > 1:
                counts = [[r.counts[f"{noise} {level_db}"] for r in own] for noise in _NOISES]
                cells = [f"{_percent(c, 'even_f1')} / {_percent(c, 'f1')}" for c in counts]
                rows.append([detector, level_db, *cells, paper_f1])
    origins = [
        f"{noise.title()} ({'recorded' if options[f'{noise}_noise'] else 'simulated'})"
        for noise in _NOISES[1:]
    ]
    columns = ["Network", "SNR, dB", "White", *origins, "Paper's F1"]
    return Table("Noise: random", columns, rows, "Even F1 / drone F1, per cent.")


def _cost(runs: Runs) -> Table:
    rows = [
        [name, f"{r.parameters / 1e6:.2f}", millions, f"{r.inference_ms:.2f}", paper_ms]
        for name, (_, millions, paper_ms) in PAPER.items()
        for r in runs.get(name, ())[:1]
    ]
    columns = ["Network", "Parameters, M", "Paper's", "Inference, ms", "Paper's (Jetson Nano)"]
    return Table("Size and speed", columns, rows, "One window on one thread, by ONNX Runtime.")
