"""The Drodetect paper's acoustic experiments, and the front-end comparison it leaves open."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...audio.mel import MelFrontEnd
from ..data.examples import Examples, sound_examples
from ..data.noise_profile import with_mask
from ..data.splits import binary_classes, require_units, round_robin_folds
from ..evaluation.metrics import Confusion, Ranking
from ..recipes.mfcc_svm import common_front_end
from ..recipes.svm import Svm
from ..table import Table, percent
from .study import Study
from .waveforms import Sound, Waveform, add_noise, in_batches

PIPELINES = ("MFCC", "MFCC, mask", "log-mel", "PCEN")
NOISE_LEVELS_DB = (20, 10, 5, 0, -5)
_FOLDS, _DRAWS = 4, 3
_NOISE_SEED = 20261006
_QUICK_WINDOWS = 2
_RATES = ("precision", "recall", "specificity", "f1", "balanced_accuracy")
_RATE_COLUMNS = ["Precision", "Recall", "Specificity", "F1", "Balanced accuracy"]
_PAPER = {  # FP, FN and the rates, on its own recordings; specificity follows from its counts.
    "MFCC": [103, 126, "88.67", "86.48", "58.80", "87.56", "72.64"],
    "MFCC, mask": [115, 131, "87.45", "85.94", "54.00", "86.69", "69.97"],
    "always drone": [250, 0, "78.85", "100.00", "0.00", "88.17", "50.00"],
}

Rows = NDArray[np.intp]


def run(study: Study) -> list[Table]:
    items = study.items("audio")
    plain = common_front_end(items)
    waveform = Waveform(plain.sample_rate_hz, plain.window_s, shortest_s=plain.window_s)
    sound = sound_examples(items, waveform, cache=study.out / "cache")
    rows = np.arange(len(sound.is_drone))
    if study.quick:
        rows = rows[_window_numbers(sound) < _QUICK_WINDOWS]
    recordings, is_drone = sound.column("recording")[rows], sound.is_drone[rows]
    require_units(recordings, binary_classes(is_drone), _FOLDS, "recording")
    folds = round_robin_folds(recordings, is_drone, _FOLDS, study.seed)
    results = [
        study.step(
            f"fold-{fold + 1}",
            partial(_fold, sound, plain, rows[folds != fold], rows[folds == fold]),
        )
        for fold in range(_FOLDS)
    ]
    pooled = {name: np.concatenate([r[name] for r in results], axis=-1) for name in results[0]}
    return [_original(pooled, len(set(recordings))), _by_fold(results), _under_noise(pooled)]


def _window_numbers(sound: Examples) -> Rows:
    """Each window's place in its file."""
    return np.arange(len(sound.item_index)) - np.searchsorted(sound.item_index, sound.item_index)


def _fold(sound: Examples, plain: MelFrontEnd, training: Rows, test: Rows) -> dict[str, Any]:
    """Margins: "clean" is [pipelines, windows], and "noisy" [pipelines, levels, draws, windows]."""
    front_ends = (
        plain,
        with_mask(plain, sound.items_of(training)),
        replace(plain, kind="log-mel"),
        replace(plain, kind="pcen"),
    )
    is_drone, groups = sound.is_drone[training], sound.column("recording")[training]
    pipelines = []
    for front_end in front_ends:
        features = [front_end.window_features(sound.features[r]) for r in in_batches(training)]
        svm = Svm(np.vstack(features), is_drone, kernel="rbf", groups=groups)
        pipelines.append((front_end, svm))

    def margins(windows: Sound) -> NDArray[np.float64]:
        return np.array([svm.scores(end.window_features(windows)) for end, svm in pipelines])

    clean, noisy = [], []
    for rows in in_batches(test):
        windows = sound.features[rows]
        draws = [_white_noise(sound, rows, draw) for draw in range(_DRAWS)]
        clean.append(margins(windows))
        noisy.append(
            [[margins(add_noise(windows, n, db)) for n in draws] for db in NOISE_LEVELS_DB]
        )
    return {
        "is_drone": sound.is_drone[test],
        "clean": np.concatenate(clean, axis=-1),
        "noisy": np.moveaxis(np.concatenate(noisy, axis=-1), 2, 0),
    }


def _white_noise(sound: Examples, rows: Rows, draw: int) -> Sound:
    """Seeded by file, start sample and draw, so that no fold or order changes it."""
    size = sound.features.shape[1]
    seeds = [
        [_NOISE_SEED, int(sound.items[index].fingerprint, 16), number * size, draw]
        for index, number in zip(sound.item_index[rows], _window_numbers(sound)[rows], strict=True)
    ]
    return np.stack([np.random.default_rng(s).standard_normal(size, np.float32) for s in seeds])


def _cells(counts: Confusion) -> list[Any]:
    return [counts.fp, counts.fn, *(percent(getattr(counts, name)) for name in _RATES)]


def _original(pooled: dict[str, Any], recordings: int) -> Table:
    rows = []
    for name, margins in zip(PIPELINES, pooled["clean"], strict=True):
        counts = Confusion.of(pooled["is_drone"], margins > 0)
        auc = Ranking(pooled["is_drone"], margins).figures()["roc_auc"]
        rows.append([name, *_cells(counts), f"{auc:.3f}"])
    always = counts.always_drone()
    rows.append(["always drone", *_cells(always), "0.500"])
    rows += [[f"paper: {name}", *cells, ""] for name, cells in _PAPER.items()]
    note = (
        f"Per cent, from the four folds' pooled counts: {always.tp} windows with a drone and "
        f"{always.fp} without, in {recordings} recordings. The paper has 932 and 250, in 15."
    )
    return Table("Original sound", ["Pipeline", "FP", "FN", *_RATE_COLUMNS, "ROC AUC"], rows, note)


def _by_fold(results: list[dict[str, Any]]) -> Table:
    rows: list[list[Any]] = [
        [name, fold + 1, *_cells(Confusion.of(result["is_drone"], result["clean"][index] > 0))]
        for index, name in enumerate(PIPELINES)
        for fold, result in enumerate(results)
    ]
    return Table("Each fold", ["Pipeline", "Fold", "FP", "FN", *_RATE_COLUMNS], rows)


def _under_noise(pooled: dict[str, Any]) -> Table:
    rows: list[list[Any]] = []
    for name, levels in zip(PIPELINES, pooled["noisy"], strict=True):
        for level_db, draws in zip(NOISE_LEVELS_DB, levels, strict=True):
            counts = [Confusion.of(pooled["is_drone"], margins > 0) for margins in draws]
            mean = {
                key: np.mean([getattr(c, key) for c in counts]) for key in ("fp", "fn", *_RATES)
            }
            cells = {rate: percent(mean[rate]) for rate in _RATES}
            cells["f1"] += f" ± {percent(float(np.std([c.f1 for c in counts])))}"
            rows.append([name, level_db, f"{mean['fp']:.1f}", f"{mean['fn']:.1f}", *cells.values()])
    note = (
        "Means of three draws of white noise; F1 with its deviation over them. The level is the "
        "recorded sound's power over the added noise's."
    )
    return Table("Added noise", ["Pipeline", "Level, dB", "FP", "FN", *_RATE_COLUMNS], rows, note)
