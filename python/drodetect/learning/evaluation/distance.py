"""Detection against the distance in a flight log."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from ...errors import InputError
from ...recordings.manifest import Item
from ...recordings.recording import open_recording
from ...recordings.table import Row, read_table
from .scoring import Scored

_LONGEST_STEP_S = 30.0  # Between two lines; a longer pause is not interpolated over.

Tracks = Mapping[Path, NDArray[np.float64]]
"""For each recording, [lines, 2]: its own seconds, and metres."""


def read_flight_log(path: Path, items: Sequence[Item]) -> Tracks:
    """Columns: distance_m, and utc or time_s; with time_s, recording if there are several."""
    rows = read_table(path, ("distance_m",))
    if not rows or not rows[0].cells.keys() & {"utc", "time_s"}:
        raise InputError(f"{path}: needs lines with distance_m, and time_s or utc")
    lines: dict[Path, list[tuple[float, float]]] = {}
    if "time_s" in rows[0].cells:
        flown = [item for item in items if item.label == "drone" or item.drone_spans]
        owners: dict[str, Path] = {}
        for row in rows:
            if (name := row.text("recording")) not in owners:
                owners[name] = _recording_of(row, flown)
            lines.setdefault(owners[name], []).append((row.number("time_s"), _distance_m(row)))
    else:
        flight = [(_utc(row), _distance_m(row)) for row in rows]
        for item in items:
            if start := open_recording(item.path).notes.start_utc:
                lines[item.path] = [(utc - start.timestamp(), metres) for utc, metres in flight]
        if not lines:
            raise InputError(f"{path}: gives utc, but no recording states its start; use time_s")
    return {recording: np.array(sorted(track)) for recording, track in lines.items()}


def _recording_of(row: Row, flown: Sequence[Item]) -> Path:
    name = row.text("recording").replace("\\", "/")
    matches = [i for i in flown if not name or i.path.absolute().as_posix().endswith(f"/{name}")]
    if len(matches) != 1:
        raise row.refusal(
            f"recording {name!r} fits {len(matches)} of the recordings with a drone; "
            "the column recording must name one file or folder"
        )
    return matches[0].path


def _distance_m(row: Row) -> float:
    if (distance_m := row.number("distance_m")) < 0:
        raise row.refusal("distance_m is negative")
    return distance_m


def _utc(row: Row) -> float:
    try:
        moment = datetime.fromisoformat(row.text("utc"))
    except ValueError as error:
        example = "2026-08-31T14:05:09Z"
        raise row.refusal(f"utc should be like {example}, not {row.text('utc')!r}") from error
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def detection_by_distance(scored: Sequence[Scored], tracks: Tracks) -> list[dict[str, Any]]:
    """The drone windows in each band of distance; empty if the log covers none."""
    distances_m, margins = np.empty(0), np.empty(0)
    for recording in scored:
        if (track := tracks.get(recording.item.path)) is not None:
            times_s, middles_s = track[:, 0], recording.spans_s.mean(axis=1)
            steps_s = np.diff(times_s, prepend=-np.inf, append=np.inf)
            logged = steps_s[np.searchsorted(times_s, middles_s)] <= _LONGEST_STEP_S
            rows = recording.is_drone & logged
            distances_m = np.append(distances_m, np.interp(middles_s[rows], times_s, track[:, 1]))
            margins = np.append(margins, recording.margins[rows])
    if not len(margins):
        return []
    edges_m = np.asarray(MaxNLocator(10).tick_values(0, max(distances_m.max(), 1)))
    bands = np.digitize(distances_m, edges_m[1:-1])
    return [
        {
            "from_m": float(edges_m[band]),
            "to_m": float(edges_m[band + 1]),
            "windows": int((bands == band).sum()),
            "detected": float((margins[bands == band] >= 0).mean()),
            "median_margin": float(np.median(margins[bands == band])),
        }
        for band in np.unique(bands)
    ]
