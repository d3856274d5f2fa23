"""A log's records as CSV or JSON Lines."""

import csv
import io
import json
from collections.abc import Iterable
from typing import TextIO

import msgspec

from ..records import FUSED, Drone, Sighting
from ..store.log_reader import SOURCE_FIELDS, Row
from ..store.run import iso_utc
from .lines import drone_text

_BEARING = ("bearing_deg", "azimuth_deg", "azimuth_confidence")
_SIGHTING = tuple(name for name in Sighting.__struct_fields__ if name not in ("track", "origin"))
# New columns go last, so that a spreadsheet finds the old ones in their places.
COLUMNS = {
    "events": (
        "id", "start_utc", "alarm_utc", "end_utc", "start_s", "alarm_s", "end_s", "state",
        "sensors", "peak_probability", *_BEARING, "airframe", "link_families", "silenced", "mark",
        "note", *SOURCE_FIELDS, "models", "serials", "drones", "incident",
    ),
    "windows": (
        "end_utc", "sensor", "start_s", "end_s", "score", "threshold", "probability", "detected",
        *_BEARING, "links", *SOURCE_FIELDS, "model",
    ),
    "health": ("time_utc", "time_s", "sensor", "state", "detail", *SOURCE_FIELDS),
    "sightings": ("time_utc", "run_id", "track", *_SIGHTING, *SOURCE_FIELDS),
    "fixes": (
        "incident", "time_utc", "latitude_deg", "longitude_deg", "major_m", "minor_m",
        "major_bearing_deg", "bearings",
    ),
    "possibles": ("start_utc", "end_utc", "start_s", "end_s", *SOURCE_FIELDS),
}  # fmt: skip
_TIMES = ("start_utc", "alarm_utc", "end_utc", "time_utc")
_PLAIN = {int, float, type(None)}
_FORMULA_STARTS = ("=", "+", "-", "@")


def _with_iso_times(row: Row) -> Row:
    for name in _TIMES:
        if row.get(name) is not None:
            row[name] = iso_utc(row[name])
    return row


def write_json_lines(rows: Iterable[Row], out: TextIO) -> None:
    out.writelines(f"{json.dumps(_with_iso_times(row))}\n" for row in rows)


def write_csv(rows: Iterable[Row], what: str, out: TextIO) -> None:
    out.write(csv_line(COLUMNS[what]))
    for row in map(_with_iso_times, rows):
        row["drones"] = list(map(drone_text, msgspec.convert(row.get("drones", []), list[Drone])))
        out.write(csv_line(map(row.get, COLUMNS[what])))


def csv_line(values: Iterable[object]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(v if type(v) in _PLAIN else csv_cell(v) for v in values)
    return line.getvalue()


def csv_cell(value: object) -> str:
    """Text, a list or a truth value, in a form that is safe in a spreadsheet."""
    if isinstance(value, str):
        # A spreadsheet would run this as a formula; the apostrophe keeps it text.
        return f"'{value}" if value.lstrip().startswith(_FORMULA_STARTS) else value
    if isinstance(value, dict):
        return csv_cell([model for sensor, model in value.items() if sensor != FUSED])
    if isinstance(value, list):
        return csv_cell("; ".join(map(str, value)))
    return "true" if value else "false"
