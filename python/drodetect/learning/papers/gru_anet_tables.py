"""The GRU-ANet protocol's results, beside the figures that the paper prints."""

from collections.abc import Mapping
from typing import Any

from ..evaluation.metrics import Confusion, Ranking
from ..table import Table, percent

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

Results = Mapping[str, Mapping[str, Any]]
"""One split's steps, by network."""


def tables(results: Mapping[tuple[str, str], Any], options: Mapping[str, Any]) -> list[Table]:
    splits: dict[str, dict[str, Any]] = {}
    for (split, network), result in results.items():
        splits.setdefault(split, {})[network] = result
    made = []
    for split, own in splits.items():
        made += [_networks(split, own, options), _ablation(split, own), _noise(split, own, options)]
    made.append(_cost(next(iter(splits.values()))))
    return [table for table in made if table.rows]


def _confusion(result: Mapping[str, Any], condition: str = "clean") -> Confusion:
    return Confusion.of(result["is_drone"], result[condition] >= 0)


def _f1s(counts: Confusion) -> list[str]:
    return [percent(f1) for f1 in (counts.f1, counts.weighted_f1, counts.even_f1)]


def _networks(split: str, results: Results, options: Mapping[str, Any]) -> Table:
    def rates(c: Confusion) -> list[str]:
        return [*map(percent, (c.accuracy, c.precision, c.recall)), *_f1s(c)]

    rows: list[list[Any]] = []
    for network, result in results.items():
        counts = _confusion(result)
        auc = Ranking(result["is_drone"], result["clean"]).figures()["roc_auc"]
        rows.append(
            [network, int(result["epochs"]), counts.fp, counts.fn, f"{auc:.4f}", *rates(counts)]
        )
        rows[-1].append(PAPER[network][0])
    always = counts.always_drone()
    rows.append(["always drone", "", always.fp, 0, "0.5000", *rates(always), ""])
    columns = ["Network", "Epochs", "FP", "FN", "ROC AUC", "Accuracy", "Precision", "Recall"]
    note = "Per cent. Windows in training, validation and test: {}, {} and {}".format(
        *result["sizes"]
    )
    note += f"; {always.tp} test windows hold a drone."
    note += " Even F1 is the drone class's, with both classes counted equally."
    if options["augment"]:
        note += " Trained with added noise, which the paper does not do."
    columns += ["Drone F1", "Weighted F1", "Even F1", "Paper's F1"]
    return Table(f"Networks: {split}", columns, rows, note)


def _ablation(split: str, results: Results) -> Table:
    rows = [
        [
            network,
            f"{percent(float(results[network]['validation_accuracy']))} ({accuracy})",
            f"{results[network]['validation_loss']:.3f} ({loss})",
            f"{percent(_confusion(results[network]).f1)} ({PAPER[network][0]})",
        ]
        for network, (accuracy, loss) in _PAPER_ABLATION.items()
        if results.keys() >= _PAPER_ABLATION.keys()
    ]
    columns = ["Network", "Validation accuracy", "Validation loss", "Test drone F1"]
    return Table(f"Without attention: {split}", columns, rows, "The paper's figures in brackets.")


def _noise(split: str, results: Results, options: Mapping[str, Any]) -> Table:
    rows: list[list[Any]] = []
    for network in filter(results.__contains__, NOISE_NETWORKS):
        for level_db, paper_f1 in zip(NOISE_LEVELS_DB, NOISE_NETWORKS[network], strict=True):
            counts = [_confusion(results[network], f"{noise} {level_db}") for noise in _NOISES]
            cells = [" / ".join(_f1s(c)) for c in counts]
            rows.append([network, level_db, *cells, paper_f1])
    origins = [
        f"{noise.title()} ({'recorded' if options[f'{noise}_noise'] else 'simulated'})"
        for noise in _NOISES[1:]
    ]
    columns = ["Network", "SNR, dB", "White", *origins, "Paper's F1"]
    return Table(f"Noise: {split}", columns, rows, "Drone F1 / weighted F1 / even F1, per cent.")


def _cost(results: Results) -> Table:
    rows = [
        [name, f"{r['parameters'] / 1e6:.2f}", millions, f"{r['inference_ms']:.2f}", paper_ms]
        for name, r in results.items()
        for _, millions, paper_ms in [PAPER[name]]
    ]
    columns = ["Network", "Parameters, M", "Paper's", "Inference, ms", "Paper's (Jetson Nano)"]
    return Table("Size and speed", columns, rows, "One window on one thread, by ONNX Runtime.")
