"""A picture of a recording: spectrograms, scores and events on one time axis."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from ..chunk import IqStream
from ..recordings.recording import Recording
from ..recordings.spectrograms import AUDIO_TOP_HZ, audio_spectrogram, rf_spectrograms
from ..records import FUSED, Event, Record, Sighting, Window
from ..sensors import SENSORS
from .charts import colour_of
from .lines import printable

_EVENT_COLOUR = "#d62728"


def save_overview(recording: Recording, records: Sequence[Record], path: Path) -> None:
    """Draw the picture, in the format that the file's suffix names."""
    duration_s = recording.duration_s
    panels = 1 + (recording.audio is not None) + (recording.iq is not None)
    figure = Figure(figsize=(11, 0.7 + 2.2 * panels), layout="constrained")
    axes = list(figure.subplots(panels, sharex=True, squeeze=False)[:, 0])
    title = printable(recording.name) + " (simulated)" * recording.notes.simulated
    figure.suptitle(title, parse_math=False)

    if recording.audio:
        image_db = audio_spectrogram(recording.audio, duration_s)
        _draw_image(axes[0], image_db, (0, duration_s, 0, AUDIO_TOP_HZ / 1e3), "magma")
        axes[0].set_ylabel("Audio (kHz)")
    if recording.iq:
        _draw_rf(axes[-2], recording.iq, duration_s)
    _draw_decisions(axes[-1], recording, records)
    axes[-1].set(xlim=(0, duration_s), xlabel="Time (s)")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        figure.savefig(path, dpi=110)


def _draw_image(
    axis: Any, image_db: NDArray[np.float32], extent: tuple[float, ...], colours: str
) -> None:
    seen_db = image_db[np.isfinite(image_db)]
    if seen_db.size:
        low_db, high_db = np.percentile(seen_db, [10, 99.7])
        scale = {"vmin": max(low_db, high_db - 70), "vmax": high_db, "cmap": colours}
        axis.imshow(image_db, origin="lower", aspect="auto", extent=extent, **scale)


def _draw_rf(axis: Any, iq: IqStream, duration_s: float) -> None:
    images = rf_spectrograms(iq, duration_s)
    if len(images) > 1:
        # A scan's bands lie far apart, so its tunings are stacked as strips.
        _draw_image(
            axis, np.vstack(list(images.values())), (0, duration_s, 0, len(images)), "viridis"
        )
        named = slice(None, None, 1 + len(images) // 10)
        labels = [f"{tuning_hz / 1e6:g}" for tuning_hz in images]
        axis.set_yticks((np.arange(len(images)) + 0.5)[named], labels[named])
        axis.set_ylabel("RF tuning (MHz)")
    elif images:
        ((tuning_hz, image_db),) = images.items()
        edges_mhz = [(tuning_hz + side * iq.sample_rate_hz / 2) / 1e6 for side in (-1, 1)]
        _draw_image(axis, image_db, (0, duration_s, *edges_mhz), "viridis")
        axis.set_ylabel("RF (MHz)" if tuning_hz else "RF offset (MHz)")


def _draw_decisions(axis: Any, recording: Recording, records: Sequence[Record]) -> None:
    for sensor in (*SENSORS, FUSED):
        windows = [r for r in records if isinstance(r, Window) and r.sensor == sensor]
        if windows:
            style = {"marker": "o", "markersize": 3 if len(windows) < 200 else 0, "clip_on": False}
            if sensor == FUSED:
                style = {"linestyle": "--", "linewidth": 1}
            ends_s, margins = zip(*((w.end_s, w.margin) for w in windows), strict=True)
            axis.plot(ends_s, margins, color=colour_of(sensor), label=sensor, **style)
    if sighted_s := [record.time_s for record in records if isinstance(record, Sighting)]:
        along_top = axis.get_xaxis_transform()
        axis.plot(sighted_s, [0.96] * len(sighted_s), "k|", transform=along_top, label="sighting")
    axis.axhline(0, color="grey", linewidth=0.8)
    for event in records:
        if isinstance(event, Event) and event.end_s is not None:
            axis.axvspan(event.start_s, event.end_s, color=_EVENT_COLOUR, alpha=0.12, label="event")
            axis.axvline(event.alarm_s, color=_EVENT_COLOUR, label="alarm")
    for span in recording.notes.labels or ():
        axis.axvspan(span.start_s, span.end_s, ymax=0.04, color="#2ca02c", label="labelled")
    axis.set_ylabel("Score above threshold\n(log-odds)")
    handles = {
        label: handle for handle, label in zip(*axis.get_legend_handles_labels(), strict=True)
    }
    axis.figure.legend(
        handles.values(), handles.keys(), loc="outside lower center", ncols=6, frameon=False
    )
