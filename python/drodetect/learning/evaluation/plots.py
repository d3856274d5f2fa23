"""An evaluation's pictures, as PNG; None where there is nothing to draw."""

import io
import warnings
from collections.abc import Mapping
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

_MOST_SOURCES = 10  # As many as there are colours.


def curves_picture(result: Mapping[str, Any]) -> bytes | None:
    """ROC and precision-recall curves of all recordings, and of each source with both classes."""
    if not result["overall"]["curves"]:
        return None
    drawn: list[Any] = [("all recordings", result["overall"], {"color": "black", "zorder": 3})]
    if len(result["sources"]) > 1:
        own = [
            (name, s, {"linewidth": 1.2}) for name, s in result["sources"].items() if s["curves"]
        ]
        drawn += own[:_MOST_SOURCES]
    figure = Figure(figsize=(10, 4.2), layout="constrained")
    roc, trade = figure.subplots(1, 2)
    lines = []
    for _, summary, style in drawn:
        curves, value = summary["curves"], {k: f["value"] for k, f in summary["figures"].items()}
        lines += roc.plot(curves["false_positive_rate"], curves["recall"], **style)
        colour = lines[-1].get_color()
        trade.plot(curves["recall"][1:], curves["precision"][1:], **{"color": colour, **style})
        roc.plot(1 - value["specificity"], value["recall"], "o", color=colour)
        if value["precision"] is not None:
            trade.plot(value["recall"], value["precision"], "o", color=colour)
    lines.append(trade.axhline(result["overall"]["always_drone"]["precision"], ls=":", c="grey"))
    roc.set_xscale("symlog", linthresh=0.01)
    roc.set(title="ROC (a dot is the model's threshold)", xlabel="False positives", ylabel="Recall")
    roc.set(xlim=(-0.0005, 1), xticks=[0, 0.01, 0.1, 1])
    trade.set(title="Precision and recall", xlabel="Recall", ylabel="Precision", xlim=(0, 1.02))
    for axes in (roc, trade):
        axes.set_ylim(-0.02, 1.02)
        axes.xaxis.set_major_formatter(PercentFormatter(1, 0))
        axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
        axes.grid(alpha=0.3)
    names = [name[:30] for name, _, _ in drawn] + ["always drone"]
    for text in figure.legend(lines, names, loc="outside right center").get_texts():
        text.set_parse_math(False)
    return _png(figure)


def distance_picture(result: Mapping[str, Any]) -> bytes | None:
    if not (bands := result.get("distance")):
        return None
    figure = Figure(figsize=(10, 3.4), layout="constrained")
    axes = figure.subplots()
    bars = axes.bar(
        [(band["from_m"] + band["to_m"]) / 2 for band in bands],
        [band["detected"] for band in bands],
        0.92 * (bands[0]["to_m"] - bands[0]["from_m"]),
    )
    axes.bar_label(bars, [f"n = {band['windows']}" for band in bands], padding=2)
    axes.set(title="Detection against distance", xlabel="Distance (m)", ylabel="Windows detected")
    axes.set(xlim=(0, bands[-1]["to_m"]), ylim=(0, 1.1))
    axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
    return _png(figure)


def _png(figure: Figure) -> bytes:
    png = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        figure.savefig(png, format="png", dpi=110)
    return png.getvalue()
