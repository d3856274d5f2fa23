"""An evaluation's result as rows of text, for the terminal and the report alike."""

from collections.abc import Mapping
from typing import Any

from ..table import Table

_FIGURES = {  # Title, factor and decimals.
    "precision": ("Precision, %", 100, 1),
    "recall": ("Recall, %", 100, 1),
    "specificity": ("Specificity, %", 100, 1),
    "f1": ("F1, %", 100, 1),
    "balanced_accuracy": ("Balanced accuracy, %", 100, 1),
    "roc_auc": ("ROC AUC", 1, 3),
    "average_precision": ("Average precision", 1, 3),
    "recall_at_1_percent_fp": ("Recall at 1% false positives, %", 100, 1),
    "false_alarms_per_hour": ("False alarms per hour", 1, 1),
    "time_under_false_alarm": ("Time under false alarm, %", 100, 1),
    "visits_found": ("Visits found, %", 100, 1),
    "median_delay_s": ("Median delay to alarm, s", 1, 1),
}


def tables(result: Mapping[str, Any]) -> list[Table]:
    made = [_figures("All recordings", result["overall"])]
    if len(result["sources"]) > 1:
        made += [_figures(f"Source {name}", own) for name, own in result["sources"].items()]
    if airframes := result["overall"]["airframes"]:
        names = sorted({name for counts in airframes.values() for name in counts})
        rows = [
            [kind, *(counts.get(name, 0) for name in names)] for kind, counts in airframes.items()
        ]
        made.append(Table("Detected windows by airframe", ["True \\ named", *names], rows))
    if bands := result.get("distance"):
        rows = [
            [f"{b['from_m']:g} to {b['to_m']:g}", b["windows"], f"{100 * b['detected']:.1f}"]
            for b in bands
        ]
        made.append(Table("Detection by distance", ["Metres", "Windows", "Detected, %"], rows))
    return made


def _figures(title: str, summary: Mapping[str, Any]) -> Table:
    rows = []
    for name, (label, factor, decimals) in _FIGURES.items():
        figure = summary["figures"][name]
        values = (
            figure["value"],
            *(figure["interval"] or (None, None)),
            summary["always_drone"].get(name),
        )
        value, low, high, always = (
            "" if v is None else f"{factor * v:.{decimals}f}" for v in values
        )
        if value:
            rows.append([label, value, low and f"{low} to {high}", always])
    note = (
        "Windows: TP {tp}, FN {fn}, FP {fp}, TN {tn}. Visits: {visits}. "
        "False alarms: {false_alarms} in {drone_free_hours:.3g} drone-free hours. "
        "Groups: {drone_groups} with a drone, {other_groups} without."
    ).format(**summary, **summary["confusion"])
    return Table(title, ["Figure", "Model", "95% interval", "Always drone"], rows, note)
