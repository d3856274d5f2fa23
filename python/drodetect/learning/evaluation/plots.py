"""The pictures of an evaluation and of a training run."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter

from ...files import replacing

_MOST_SOURCES = 10  # As many as there are colours.
_DASHES = ("-", "--", "-.", ":")  # For a thesis that is printed in grey.

Results = Sequence[Mapping[str, Any]]


def curves_picture(results: Results) -> Figure | None:
    """ROC and precision-recall curves of each detector; for one alone, also of each source."""
    drawn = [(result["name"], result["overall"]) for result in results]
    if len(results) == 1 and len(sources := results[0]["sources"]) > 1:
        drawn = [("all recordings", results[0]["overall"]), *sources.items()]
    drawn = [(name, summary) for name, summary in drawn if summary["curves"]]
    if not drawn:
        return None
    figure = Figure(figsize=(9, 4.6), layout="constrained")
    roc, trade = figure.subplots(1, 2)
    lines = {}
    for index, (name, summary) in enumerate(drawn[: max(_MOST_SOURCES, len(results))]):
        curves, value = summary["curves"], {k: f["value"] for k, f in summary["figures"].items()}
        colour, style = f"C{index}", _DASHES[index % len(_DASHES)]
        # Steps, since a slope between two thresholds would claim figures that none gives.
        false, recall, precision = curves.values()
        (lines[name],) = roc.step(false, recall, style, where="post", c=colour)
        trade.step(recall, [precision[1], *precision[1:]], style, where="pre", c=colour)
        roc.plot(1 - value["specificity"], value["recall"], "o", c=colour, clip_on=False)
        if value["precision"] is not None:
            trade.plot(value["recall"], value["precision"], "o", c=colour)
    lines["at the threshold"] = Line2D([], [], marker="o", ls="", c="grey")
    lines["always drone"] = trade.axhline(drawn[0][1]["always_drone"]["precision"], lw=1, c="grey")
    roc.set_xscale("symlog", linthresh=0.001, linscale=0.5)
    roc.set(title="ROC", xlabel="Drone-free windows detected", ylabel="Recall", xlim=(-5e-5, 1))
    roc.set_xticks([0, 0.001, 0.01, 0.1, 1], ["0", "0.1%", "1%", "10%", "100%"])
    trade.set(title="Precision and recall", xlabel="Recall", ylabel="Precision", xlim=(0, 1.02))
    trade.xaxis.set_major_formatter(PercentFormatter(1, 0))
    return _finished(figure, lines)


def distance_picture(results: Results) -> Figure | None:
    if not (results := [result for result in results if result.get("distance")]):
        return None
    figure = Figure(figsize=(9, 3.8), layout="constrained")
    axes, lines = figure.subplots(), {}
    for index, result in enumerate(results):
        middles_m = [(band["from_m"] + band["to_m"]) / 2 for band in result["distance"]]
        shares = [band["detected"] for band in result["distance"]]
        style = _DASHES[index % len(_DASHES)]
        (lines[result["name"]],) = axes.plot(middles_m, shares, f"o{style}", c=f"C{index}")
    axes.set(title="Detection against distance", xlabel="Distance (m)", ylabel="Windows detected")
    axes.set_xlim(0, max(result["distance"][-1]["to_m"] for result in results))
    return _finished(figure, lines)


def loss_picture(curve: Mapping[str, Sequence[float]]) -> Figure:
    """The series of a model's training curve whose names end in "loss"."""
    figure = Figure(figsize=(6, 3.8), layout="constrained")
    axes = figure.subplots()
    for name, values in curve.items():
        if name.endswith("loss"):
            axes.plot(range(1, len(values) + 1), values, ".-", label=name.replace("_", " "))
    axes.set(xlabel="Epoch", ylabel="Loss", ylim=(0, None))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.grid(alpha=0.3)
    axes.legend()
    return figure


def save_picture(figure: Figure, path: Path) -> None:
    """Publishers refuse the Type 3 fonts that matplotlib puts in a PDF unless told otherwise."""
    with replacing(path) as draft, warnings.catch_warnings(), rc_context({"pdf.fonttype": 42}):
        warnings.filterwarnings("ignore", "Glyph")
        figure.savefig(draft, dpi=110)


def _finished(figure: Figure, lines: Mapping[str, Line2D]) -> Figure:
    """With shares on the vertical axes, and a legend in which users' names stay text."""
    for axes in figure.axes:
        axes.set_ylim(-0.02, 1.02)
        axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
        axes.grid(alpha=0.3)
    names = [f" {name[:44]}" for name in lines]  # matplotlib hides a name that begins with _.
    legend = figure.legend(lines.values(), names, loc="outside lower center", ncols=3)
    for text in legend.get_texts():
        text.set_parse_math(False)
    return figure
