"""An evaluation's results as tables: of text for people, and of rows for programs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..table import Table, duration
from .distance import FlightLog
from .metrics import Confusion
from .scoring import Scored

_FIGURES = {  # Title, factor and decimals.
    "precision": ("Precision, %", 100, 1),
    "recall": ("Recall, %", 100, 1),
    "specificity": ("Specificity, %", 100, 1),
    "f1": ("F1, %", 100, 1),
    "balanced_accuracy": ("Balanced accuracy, %", 100, 1),
    "roc_auc": ("ROC AUC", 1, 3),
    "average_precision": ("Average precision", 1, 3),
    "recall_at_1_percent_fp": ("Recall at 1% false positives, %", 100, 1),
    "false_alarms_per_hour": ("False alarms per hour", 1, 2),
    "time_under_false_alarm": ("Time under false alarm, %", 100, 2),
    "visits_found": ("Visits found, %", 100, 1),
    "median_delay_s": ("Median delay to alarm, s", 1, 1),
}

Row = dict[str, Any]


@dataclass(frozen=True, repr=False)
class Evaluation:
    """Prints as the command does. The methods give the rows of the CSV files of the same names."""

    results: list[dict[str, Any]]
    """For each detector, what `--json` prints."""
    scored: list[list[Scored]]
    flight_log: FlightLog | None = None

    def __repr__(self) -> str:
        return "\n".join(table.markdown() for table in self.tables())

    def tables(self) -> list[Table]:
        made = [_figures("All recordings", {r["name"]: r["overall"] for r in self.results})]
        if len(sources := sorted({name for r in self.results for name in r["sources"]})) > 1:
            for name in sources:
                own = {r["name"]: r["sources"][name] for r in self.results if name in r["sources"]}
                made.append(_figures(f"Source {name}", own))
        made += [_airframes(result) for result in self.results if result["overall"]["airframes"]]
        flown = any(result.get("distance") for result in self.results)
        return [*made, _distances(self.results)] if flown else made

    def figures(self) -> Iterator[Row]:
        """Each figure with its interval. The source is empty for all recordings together."""
        for result in self.results:
            for source, summary in (("", result["overall"]), *result["sources"].items()):
                for name, figure in summary["figures"].items():
                    low, high = figure["interval"] or (None, None)
                    own = {"figure": name, "value": figure["value"], "low": low, "high": high}
                    yield {"model": result["name"], "source": source, **own}

    def recordings(self) -> Iterator[Row]:
        for about, scored in self._each_recording():
            counts = scored.event_counts
            yield about | {
                "windows": len(scored.margins),
                **vars(Confusion.of(scored.is_drone, scored.margins >= 0)),
                "peak_score": round(float(np.max(scored.margins + scored.thresholds)), 6),
                "events": len(scored.events),
                "visits": counts.visits,
                "visits_found": len(counts.delays_s),
                "delay_s": round(float(np.median(counts.delays_s)), 6) if counts.delays_s else None,
                "drone_free_s": round(counts.drone_free_s, 6),
                "false_alarms": counts.false_alarms,
                "false_alarm_s": round(counts.false_alarm_s, 6),
            }

    def windows(self) -> Iterator[Row]:
        for about, scored in self._each_recording():
            columns = {
                "start_s": scored.spans_s[:, 0].round(6),
                "end_s": scored.spans_s[:, 1].round(6),
                "is_drone": scored.is_drone,
                "score": (scored.margins + scored.thresholds).round(6),
                "threshold": np.broadcast_to(scored.thresholds, scored.margins.shape),
                "detected": scored.margins >= 0,
                "airframe": np.array(scored.airframes),
            }
            if self.flight_log:
                distances_m = self.flight_log.distances_m(scored).round(3)
                columns["distance_m"] = np.where(np.isnan(distances_m), np.array(None), distances_m)
            for values in zip(*(column.tolist() for column in columns.values()), strict=True):
                yield about | dict(zip(columns, values, strict=True))

    def _each_recording(self) -> Iterator[tuple[Row, Scored]]:
        for result, recordings in zip(self.results, self.scored, strict=True):
            for scored in recordings:
                item = scored.item
                about = {"source": item.source, "group": item.group, "kind": item.kind}
                yield {"model": result["name"], "path": str(item.path), **about}, scored


def _figures(title: str, summaries: Mapping[str, Mapping[str, Any]]) -> Table:
    """A column for each detector. Always answering "drone" is measured on the first's windows."""
    first, rows = next(iter(summaries.values())), []
    for name, (label, factor, decimals) in _FIGURES.items():
        figures = [summary["figures"][name] for summary in summaries.values()]
        if any(figure["value"] is not None for figure in figures):
            figures.append({"value": first["always_drone"].get(name), "interval": None})
            rows.append([label, *(_cell(factor, decimals, **figure) for figure in figures)])
    counts = ("{tp}, {fn}, {fp}, {tn}".format_map(s["confusion"]) for s in summaries.values())
    rows.append(["Windows: TP, FN, FP, TN", *counts, ""])
    if first["drone_free_hours"]:
        own = summaries.values()
        alarms = (f"{s['false_alarms']} in {duration(s['drone_free_hours'])}" for s in own)
        rows.append(["False alarms in drone-free time", *alarms, ""])
    note = (
        "Recordings: {recordings}. Visits: {visits}. Groups: {drone_groups} with a drone, "
        "{other_groups} without. In brackets: 95% intervals."
    ).format_map(first)
    return Table(title, ["Figure", *summaries, "Always drone"], rows, note)


def _cell(factor: int, decimals: int, value: float | None, interval: Sequence[float] | None) -> str:
    if value is None:
        return ""
    numbers = [factor * number for number in (value, *(interval or ()))]
    texts = [f"{number:.{decimals if number <= 100 else 0}f}" for number in numbers]
    return "{} ({} to {})".format(*texts) if interval else texts[0]


def _airframes(result: Mapping[str, Any]) -> Table:
    airframes = result["overall"]["airframes"]
    names = sorted({name for counts in airframes.values() for name in counts})
    rows = [[kind, *(counts.get(name, 0) for name in names)] for kind, counts in airframes.items()]
    return Table(f"Windows by airframe: {result['name']}", ["True \\ named", *names], rows)


def _distances(results: Sequence[Mapping[str, Any]]) -> Table:
    columns = [
        {(b["from_m"], b["to_m"]): f"{b['detected']:.1%} of {b['windows']}" for b in r["distance"]}
        for r in results
    ]
    rows = [
        [f"{band[0]:g} to {band[1]:g}", *(column.get(band, "") for column in columns)]
        for band in sorted(set().union(*columns))
    ]
    return Table("Windows detected, by distance", ["Metres", *(r["name"] for r in results)], rows)
