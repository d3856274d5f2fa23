"""Detection against the distance in a flight log."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...errors import InputError
from ...recordings.manifest import Item
from ...recordings.recording import open_recording
from ...recordings.table import CsvTable, Row
from .scoring import Scored

_LONGEST_STEP_S = 30.0  # Between two lines; a longer pause is not interpolated over.
_NO_VALUE = {"", "-", "na", "n/a", "#n/a", "nan", "null", "none"}


class FlightLog:
    """Columns: distance_m, and utc or time_s; with time_s, recording if there are several.

    A line that lacks its time or distance, as when the drone had no fix, is passed over.
    """

    def __init__(self, path: Path, items: Sequence[Item]) -> None:
        table = CsvTable(path, ("distance_m",))
        if not (clock := next((name for name in ("time_s", "utc") if name in table.columns), "")):
            raise InputError(f"{path}: needs lines with distance_m, and time_s or utc")
        flown = [item for item in items if item.visits()]
        owners: dict[str, Path] = {}
        lines: dict[Path, array[float]] = defaultdict(lambda: array("d"))
        for row in table:
            if row.text(clock).lower() in _NO_VALUE or row.text("distance_m").lower() in _NO_VALUE:
                continue
            if (name := row.text("recording")) not in owners:
                owners[name] = _recording_of(row, flown) if clock == "time_s" else path
            time_s = row.number(clock) if clock == "time_s" else _utc(row)
            if (distance_m := row.number("distance_m")) < 0:
                raise row.refusal("distance_m is negative")
            lines[owners[name]].extend((time_s, distance_m))
        if not lines:
            raise InputError(f"{path}: has no line with both {clock} and distance_m")
        tracks = {owner: _in_time_order(values) for owner, values in lines.items()}
        # For each recording: the log's time at its start, then the log's times and distances.
        self._tracks = {owner: (0.0, *track) for owner, track in tracks.items()}
        if clock == "utc":
            starts = {item.path: open_recording(item.path).notes.start_utc for item in flown}
            self._tracks = {
                own: (start.timestamp(), *tracks[path]) for own, start in starts.items() if start
            }
            if not self._tracks:
                raise InputError(
                    f"{path}: gives utc, but no recording states its start; use time_s"
                )

    def distances_m(self, scored: Scored) -> NDArray[np.float64]:
        """At each window's middle; NaN without a drone, or where the log is silent."""
        if scored.item.path not in self._tracks:
            return np.full(len(scored.margins), np.nan)
        start_s, times_s, distances_m = self._tracks[scored.item.path]
        middles_s = start_s + scored.spans_s.mean(axis=1)
        before = np.searchsorted(times_s, middles_s, "right") - 1
        after = np.searchsorted(times_s, middles_s)
        steps_s = times_s.take(after, mode="clip") - times_s[before]
        logged = (before >= 0) & (after < len(times_s)) & (steps_s <= _LONGEST_STEP_S)
        return np.where(
            logged & scored.is_drone, np.interp(middles_s, times_s, distances_m), np.nan
        )


def band_edges_m(scored: Iterable[Scored], log: FlightLog) -> NDArray[np.float64]:
    """Up to ten round bands, which hold every window that the log covers."""
    from matplotlib.ticker import MaxNLocator  # Slow to import.

    farthest_m = max(np.nanmax(log.distances_m(own), initial=1) for own in scored)
    return np.array(MaxNLocator(10, steps=[1, 2, 5, 10]).tick_values(0, float(farthest_m)))


def detection_by_distance(
    scored: Sequence[Scored], log: FlightLog, edges_m: NDArray[np.float64]
) -> list[dict[str, Any]]:
    """The drone windows in each band of distance; empty if the log covers none."""
    distances_m = np.concatenate([log.distances_m(own) for own in scored])
    margins = np.concatenate([own.margins for own in scored])[~np.isnan(distances_m)]
    distances_m = distances_m[~np.isnan(distances_m)]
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


def _in_time_order(lines: "array[float]") -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    times_s, distances_m = np.frombuffer(lines).reshape(-1, 2).T
    order = np.argsort(times_s, kind="stable")
    return times_s[order], distances_m[order]


def _recording_of(row: Row, flown: Sequence[Item]) -> Path:
    name = row.text("recording").replace("\\", "/")
    matches = [i for i in flown if not name or i.path.absolute().as_posix().endswith(f"/{name}")]
    if len(matches) != 1:
        raise row.refusal(
            f"recording {name!r} fits {len(matches)} of the recordings with a drone; "
            "the column recording must name one file or folder"
        )
    return matches[0].path


def _utc(row: Row) -> float:
    try:
        moment = datetime.fromisoformat(row.text("utc"))
    except ValueError as error:
        example = "2026-08-31T14:05:09Z"
        raise row.refusal(f"utc should be like {example}, not {row.text('utc')!r}") from error
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
