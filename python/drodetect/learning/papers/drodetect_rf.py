"""The Drodetect paper's RF experiment: an SVM on averaged spectra, trained on another day."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...errors import InputError
from ...recordings.manifest import Item
from ...rf.psd import Psd
from ...rf.scanning import MAX_SAMPLE_RATE_HZ, MIN_SAMPLE_RATE_HZ
from ..evaluation.metrics import Confusion
from ..recipes.psd_svm import fit_psd_svm
from ..recipes.svm import Svm
from ..table import Table, percent
from .rf_days import CAMPAIGNS, DayRecording, recorded_days, simulated_days
from .rf_interference import CONDITIONS, WIFI_LOAD, disturbed_spectra
from .study import Study

KERNELS = ("linear", "rbf")
FEATURE_NOISE_DB = (0.0, 0.5, 1.0, 2.0, 3.0, 5.0)
"""The paper's six levels. It does not name their unit; dB is our reading."""
REPEATS = 30
GAINS_DB = (-6.0, 0.0, 6.0)
_RATES = ("accuracy", "balanced_accuracy", "f1")


@dataclass(frozen=True)
class LabelledSpectra:
    """One row a window."""

    features: NDArray[np.float32]
    is_drone: NDArray[np.bool_]
    day: NDArray[np.str_]
    kind: NDArray[np.str_]
    group: NDArray[np.str_]

    @classmethod
    def of(cls, steps: Sequence[Mapping[str, NDArray[Any]]]) -> "LabelledSpectra":
        return cls(*(np.concatenate([step[name] for step in steps]) for name in cls.__match_args__))

    def where(self, chosen: NDArray[np.bool_]) -> "LabelledSpectra":
        return LabelledSpectra(*(column[chosen] for column in vars(self).values()))

    def without(self, day: str) -> "LabelledSpectra":
        return self.where(self.day != day)


Models = Mapping[tuple[str, str], Svm]
"""By training day and kernel."""


def run(study: Study) -> list[Table]:
    if study.data:
        return _experiments(study, "recorded", *recorded_days(study))
    return [
        replace(table, title=f"{table.title} ({name} simulated days)")
        for name, campaign in CAMPAIGNS.items()
        for table in _experiments(study, name, *simulated_days(study, campaign))
    ]


def _experiments(
    study: Study, name: str, recordings: Sequence[DayRecording], front_end: Mapping[str, Any]
) -> list[Table]:
    windows = LabelledSpectra.of(
        [
            study.step(f"{name}-spectra-{number}", partial(_spectra_step, recording, front_end))
            for number, recording in enumerate(recordings, 1)
        ]
    )
    models = {
        (day, kernel): _fit(windows, day, kernel)
        for day in sorted({recording.item.day for recording in recordings})
        for kernel in KERNELS
    }
    tables = [_cross_day(windows, models)]
    if len(set(windows.kind[windows.is_drone])) > 1:
        tables.append(_each_kind(windows, models))
    tables += [_feature_noise(windows, models, study), _gain(windows, models)]
    if disturbed := _disturbed(study, name, recordings, front_end, windows):
        tables.append(_iq_noise(disturbed, models))
    return tables


def _columns(item: Item, spectra: Sequence[Psd], bins: int) -> dict[str, NDArray[Any]]:
    spectra = [psd for psd in spectra if item.is_labelled((psd.start_s + psd.end_s) / 2)]
    return {
        "features": np.array([psd.density_db for psd in spectra], np.float32).reshape(-1, bins),
        "is_drone": item.has_drone([(psd.start_s + psd.end_s) / 2 for psd in spectra]),
        "day": np.full(len(spectra), item.day),
        "kind": np.full(len(spectra), item.kind or "drone"),
        "group": np.full(len(spectra), item.group),
    }


def _spectra_step(recording: DayRecording, front_end: Mapping[str, Any]) -> dict[str, NDArray[Any]]:
    return _columns(recording.item, list(recording.spectra()), front_end["bins"])


def _fit(windows: LabelledSpectra, day: str, kernel: str, *, relative: bool = False) -> Svm:
    rows = windows.day == day
    if len(set(windows.is_drone[rows])) < 2:
        raise InputError(f"day {day}: needs whole windows both with and without a drone")
    return fit_psd_svm(
        windows.features[rows], windows.is_drone[rows], kernel=kernel, relative=relative
    )


def _within_day(windows: LabelledSpectra, day: str, kernel: str) -> Confusion:
    today = windows.day == day
    scores = np.full(len(today), np.nan)
    for group in set(windows.group[today]):
        test = today & (windows.group == group)
        if len(set(windows.is_drone[today & ~test])) == 2:
            scores[test] = _fit(windows.where(~test), day, kernel).scores(windows.features[test])
    tested = ~np.isnan(scores)
    return Confusion.of(windows.is_drone[tested], scores[tested] >= 0)


def _cross_day(windows: LabelledSpectra, models: Models) -> Table:
    kinds = sorted(set(windows.kind[windows.is_drone]))
    rows: list[list[str | float]] = []
    for (day, kernel), model in models.items():
        test = windows.without(day)
        detected = model.scores(test.features) >= 0
        counts = Confusion.of(test.is_drone, detected)
        of_kinds = [test.is_drone & (test.kind == kind) for kind in kinds]
        rates = [getattr(counts, name) for name in _RATES] + [counts.always_drone().f1]
        rates += [Confusion.of(test.is_drone[its], detected[its]).recall for its in of_kinds]
        rates.append(_within_day(windows, day, kernel).balanced_accuracy)
        rows.append([day, kernel, counts.tp, counts.fn, counts.fp, counts.tn, *map(percent, rates)])
    columns = ["Trained on", "Kernel", "TP", "FN", "FP", "TN", "Accuracy", "Balanced accuracy"]
    columns += ["F1", "F1, always drone", *(f"Recall, {kind}" for kind in kinds), "Same day"]
    note = (
        "Percent. Each model is tested on every day but its own; the paper's linear SVM scores "
        "100. For comparison, the last column is the balanced accuracy within the training day, "
        "with each group of recordings left out in turn."
    )
    return Table("Cross-day classification", columns, rows, note)


def _each_kind(windows: LabelledSpectra, models: Models) -> Table:
    rows = []
    for kind in sorted(set(windows.kind[windows.is_drone])):
        chosen = windows.where(~windows.is_drone | (windows.kind == kind))
        row = [str(kind)]
        for day, kernel in models:
            rate, test = np.nan, chosen.without(day)
            if chosen.is_drone[chosen.day == day].any():
                detected = _fit(chosen, day, kernel).scores(test.features) >= 0
                rate = Confusion.of(test.is_drone, detected).balanced_accuracy
            row.append(percent(rate))
        rows.append(row)
    columns = ["Drone", *(f"{day}, {kernel}" for day, kernel in models)]
    note = "Cross-day balanced accuracy in percent, by training day and kernel."
    return Table("Trained and tested on one kind of drone", columns, rows, note)


def _feature_noise(windows: LabelledSpectra, models: Models, study: Study) -> Table:
    repeats = 3 if study.quick else REPEATS
    rows: list[list[str | float]] = []
    for (day, kernel), model in models.items():
        test = windows.without(day)
        rng = np.random.default_rng(study.seed)  # Both kernels meet the same noise.
        for sigma_db in FEATURE_NOISE_DB:
            rates = []
            for _ in range(repeats):
                noisy = test.features + rng.normal(0, sigma_db, test.features.shape)
                counts = Confusion.of(test.is_drone, model.scores(noisy) >= 0)
                rates.append([getattr(counts, name) for name in _RATES])
            cells = [f"{percent(r.mean())} ± {percent(r.std(ddof=1))}" for r in np.transpose(rates)]
            rows.append([day, kernel, sigma_db, *cells])
    columns = ["Trained on", "Kernel", "Deviation, dB", "Accuracy", "Balanced accuracy", "F1"]
    note = f"Percent: mean ± standard deviation of {repeats} draws, added to test features only."
    return Table("Gaussian noise on the features", columns, rows, note)


def _gain(windows: LabelledSpectra, models: Models) -> Table:
    shapes = {key: _fit(windows, *key, relative=True) for key in models}
    rows: list[list[str | float]] = [
        [
            reads,
            gain_db,
            *_on_other_days(replace(windows, features=windows.features + gain_db), own),
        ]
        for reads, own in (("levels", models), ("heights", shapes))
        for gain_db in GAINS_DB
    ]
    columns = ["SVM reads", "Gain, dB", *(f"{day}, {kernel}" for day, kernel in models)]
    note = (
        "Recall / specificity in percent, by training day and kernel. The paper's SVM reads "
        "levels. That of `train --recipe psd-svm` reads their height over the lowest bin."
    )
    return Table("Gain added to the test day", columns, rows, note)


def _on_other_days(windows: LabelledSpectra, models: Models) -> list[str]:
    """Each model's recall and specificity."""
    cells = []
    for (day, _), model in models.items():
        test = windows.without(day)
        scores = model.scores(test.features) if len(test.features) else np.empty(0)
        counts = Confusion.of(test.is_drone, scores >= 0)
        cells.append(f"{percent(counts.recall)} / {percent(counts.specificity)}")
    return cells


def _disturbed(
    study: Study,
    name: str,
    recordings: Sequence[DayRecording],
    front_end: Mapping[str, Any],
    windows: LabelledSpectra,
) -> list[LabelledSpectra]:
    """The windows under each of CONDITIONS; nothing if there is no IQ to add to."""
    if not MIN_SAMPLE_RATE_HZ <= front_end["sample_rate_hz"] <= MAX_SAMPLE_RATE_HZ:
        study.say("Nothing is added to the IQ: interference is simulated at 8 to 100 MS/s only.")
        return []

    def compute(recording: DayRecording, seed: int) -> dict[str, NDArray[Any]]:
        if (iq := recording.open_iq()) is None:
            study.say(f"{recording.item.path}: holds spectra but no IQ, so nothing is added to it")
            return {}
        quiet = windows.features[(windows.day == recording.item.day) & ~windows.is_drone]
        found = disturbed_spectra(iq, front_end, _noise_floor_db(quiet), seed)
        tables = [_columns(recording.item, spectra, front_end["bins"]) for spectra in found]
        return {name: np.stack([table[name] for table in tables]) for name in tables[0]}

    steps = [
        step
        for number, recording in enumerate(recordings, 1)
        if (
            step := study.step(
                f"{name}-disturbed-{number}", partial(compute, recording, study.seed + number)
            )
        )
    ]
    return [
        LabelledSpectra.of(
            [{name: column[index] for name, column in step.items()} for step in steps]
        )
        for index in range(len(CONDITIONS) if steps else 0)
    ]


def _noise_floor_db(quiet_db: NDArray[np.float32]) -> float:
    """Near the lowest level that the middle half of the view ever shows."""
    quarter = quiet_db.shape[1] // 4
    return float(np.percentile(quiet_db[:, quarter:-quarter].min(axis=0), 10))


def _iq_noise(disturbed: Sequence[LabelledSpectra], models: Models) -> Table:
    rows = [
        [kind if kind == "nothing" else f"{kind} at {level_db:g} dB", *_on_other_days(own, models)]
        for (kind, level_db), own in zip(CONDITIONS, disturbed, strict=True)
    ]
    is_drone = disturbed[0].is_drone
    note = (
        f"Recall / specificity in percent, by training day and kernel, on every third window "
        f"({is_drone.sum()} with a drone and {(~is_drone).sum()} without, over all days). Levels "
        f"are densities over the test day's noise floor. The Wi-Fi is simulated, fills the view, "
        f"and sends about {WIFI_LOAD:.0%} of the time."
    )
    columns = ["Added", *(f"{day}, {kernel}" for day, kernel in models)]
    return Table("Noise and Wi-Fi added to the IQ", columns, rows, note)
