"""A log's windows as CSV or JSON Lines. A day has half a million, so this works by columns."""

import json
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from functools import lru_cache
from itertools import repeat
from typing import Any, TextIO

import msgspec
from msgspec import Raw

from ..place import compass_bearing_deg
from ..records import probability_of
from ..store.log_reader import SOURCE_FIELDS, Row
from .export import COLUMNS, csv_line

Batch = tuple[Row, dict[str, Sequence[Any]]]
"""A run, and some of its windows as columns."""
_NO_COMMA = b"\xff"  # Never a part of UTF-8.
# These columns repeat a few values.
_bearing_deg, _quoted = lru_cache(1024)(compass_bearing_deg), lru_cache(json.dumps)


class _Link(msgspec.Struct, gc=False):
    family: str


class _Details(msgspec.Struct, gc=False):
    """What a table shows of a window's details."""

    azimuth_deg: float | None = None
    azimuth_confidence: float | None = None
    links: tuple[_Link, ...] = ()


def write_windows_csv(batches: Iterable[Batch], out: TextIO) -> None:
    out.write(csv_line(COLUMNS["windows"]))
    for run, windows in batches:
        details, source = _details(windows), tuple(run[name] for name in SOURCE_FIELDS)
        confidences = [d.azimuth_confidence for d in details]
        families = [tuple([link.family for link in d.links]) if d.links else () for d in details]
        columns = [
            _iso_times(windows["end_utc"], Raw),
            map(_cell, windows["sensor"]),
            *_numbers(windows),
            map(_directions, [d.azimuth_deg for d in details], repeat(run["heading_deg"])),
            map(_line_end, confidences, families, repeat(source), windows["model"]),
        ]
        cells: list[object] = [None] * (len(columns) * len(details))
        for index, column in enumerate(columns):
            cells[index :: len(columns)] = column
        # A JSON list of numbers and raw text is CSV, but for the comma after each line's end.
        out.write(msgspec.json.encode(cells)[1:-2].replace(_NO_COMMA + b",", b"").decode())


def write_windows_json(batches: Iterable[Batch], out: TextIO) -> None:
    for run, windows in batches:
        source = json.dumps({name: run[name] for name in SOURCE_FIELDS})[1:-1]
        azimuths = [d.azimuth_deg for d in _details(windows)]
        numbers = [*_numbers(windows), [*map(_bearing_deg, azimuths, repeat(run["heading_deg"]))]]
        rows = zip(
            *(map(_quoted, windows[name]) for name in ("sensor", "model")),
            (d and f"{msgspec.json.format(d, indent=0)[1:-1]}, " for d in windows["details"]),
            _iso_times(windows["end_utc"], str),
            *(msgspec.json.encode(column).decode()[1:-1].split(",") for column in numbers),
            strict=True,
        )
        out.writelines(
            f'{{"type": "window", "sensor": {sensor}, "start_s": {start}, "end_s": {end}, '
            f'"score": {score}, "threshold": {threshold}, "model": {model}, '
            f'"probability": {chance}, "detected": {detected}, {rest or ""}{source}, '
            f'"end_utc": "{utc}", "bearing_deg": {bearing}}}\n'
            for sensor, model, rest, utc, start, end, score, threshold, chance, detected, bearing
            in rows
        )  # fmt: skip


@lru_cache(1024)
def _cell(value: str | float) -> Raw:
    return Raw(csv_line([value]).removesuffix("\r\n"))


@lru_cache(1024)
def _directions(azimuth_deg: float | None, heading_deg: float | None) -> Raw:
    line = csv_line([compass_bearing_deg(azimuth_deg, heading_deg), azimuth_deg])
    return Raw(line.removesuffix("\r\n"))


@lru_cache(8192)
def _line_end(
    confidence: float | None, families: tuple[str, ...], source: tuple[object, ...], model: str
) -> Raw:
    return Raw(csv_line([confidence, list(families), *source, model]).encode() + _NO_COMMA)


def _details(windows: dict[str, Sequence[Any]]) -> list[_Details]:
    texts = ",".join([text or "{}" for text in windows["details"]])
    return msgspec.json.decode(f"[{texts}]", type=list[_Details])


def _numbers(windows: dict[str, Sequence[Any]]) -> list[Sequence[Any]]:
    """The columns from start_s to detected."""
    return [
        *(_as_repr(windows[name]) for name in ("start_s", "end_s", "score")),
        list(map(_cell, windows["threshold"])),
        _as_repr(list(map(probability_of, windows["score"]))),
        list(map(operator.ge, windows["score"], windows["threshold"])),
    ]


def _as_repr(values: Sequence[float]) -> Sequence[Any]:
    """msgspec writes a float as `repr` does, ten times sooner, but for those with an exponent."""
    sizes = values if min(values) > 0 else [*map(abs, filter(None, values)), 1.0]
    if min(sizes) >= 1e-4 and max(sizes) < 1e16:
        return values
    return [v if not v or 1e-4 <= abs(v) < 1e16 else Raw(repr(v)) for v in values]


def _iso_times(utc: Sequence[float], kind: Callable[[str], Any]) -> Iterator[Any]:
    """As `iso_utc` writes them. msgspec gives six decimals, or none on a whole second."""
    times = set(utc)  # A sensor's window and the fused one end together.
    listed = msgspec.json.encode(list(map(datetime.fromtimestamp, times, repeat(UTC)))).decode()
    texts = [kind(f"{text[:23]}Z") for text in listed[2:-1].replace('Z"', ".000").split(',"')]
    return map(dict(zip(times, texts, strict=True)).__getitem__, utc)
