"""A log's windows as CSV or JSON Lines. A day has half a million, so this works by columns."""

import json
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from functools import lru_cache, partial
from itertools import repeat
from typing import Any, TextIO

import msgspec

from ..place import compass_bearing_deg
from ..records import probability_of
from ..store.log_reader import Row
from .export import COLUMNS, SOURCE_FIELDS, csv_line

Batch = tuple[Row, dict[str, Sequence[Any]]]
"""A run, and some of its windows as columns."""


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
        details = _details(windows)
        numbers = _numbers(run, windows, details)
        numbers.append(_as_repr([d.azimuth_deg for d in details]))
        numbers.append(_as_repr([d.azimuth_confidence for d in details]))
        # Rows of numbers in JSON are rows of CSV, but for their brackets.
        table = msgspec.json.encode(list(zip(*numbers, strict=True))).decode()
        families = [tuple([link.family for link in d.links]) if d.links else () for d in details]
        line_end = partial(_line_end, tuple(run[name] for name in SOURCE_FIELDS))
        rows = zip(
            _iso_times(windows["end_utc"]),
            _few(windows["sensor"], lambda sensor: csv_line([sensor]).removesuffix("\r\n")),
            table[2:-2].replace("null", "").split("],["),
            map(line_end, families, windows["model"]),
            strict=True,
        )
        out.write("".join(map(",".join, rows)))


def write_windows_json(batches: Iterable[Batch], out: TextIO) -> None:
    for run, windows in batches:
        source = json.dumps({name: run[name] for name in SOURCE_FIELDS})[1:-1]
        numbers = _numbers(run, windows, _details(windows))
        rows = zip(
            *(_few(windows[name], json.dumps) for name in ("sensor", "model")),
            (d and f"{msgspec.json.format(d, indent=0)[1:-1]}, " for d in windows["details"]),
            _iso_times(windows["end_utc"]),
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


@lru_cache(maxsize=1024)
def _line_end(source: tuple[object, ...], families: tuple[str, ...], model: str) -> str:
    return csv_line([list(families), *source, model])


def _details(windows: dict[str, Sequence[Any]]) -> list[_Details]:
    texts = ",".join([text or "{}" for text in windows["details"]])
    return msgspec.json.decode(f"[{texts}]", type=list[_Details])


def _numbers(
    run: Row, windows: dict[str, Sequence[Any]], details: list[_Details]
) -> list[Sequence[Any]]:
    """The columns from start_s to bearing_deg."""
    scores, bearing = windows["score"], partial(compass_bearing_deg, heading_deg=run["heading_deg"])
    return [
        *(_as_repr(windows[name]) for name in ("start_s", "end_s", "score", "threshold")),
        _as_repr(list(map(probability_of, scores))),
        list(map(operator.ge, scores, windows["threshold"])),
        list(_few([d.azimuth_deg for d in details], bearing)),
    ]


def _as_repr(values: Sequence[float | None]) -> Sequence[Any]:
    """msgspec writes a float as `repr` does, ten times sooner, but for those with an exponent."""
    sizes = list(map(abs, filter(None, values)))
    if not sizes or (min(sizes) >= 1e-4 and max(sizes) < 1e16):
        return values
    return [v if not v or 1e-4 <= abs(v) < 1e16 else msgspec.Raw(repr(v)) for v in values]


def _iso_times(utc: Sequence[float]) -> list[str]:
    """As `iso_utc` writes them. msgspec gives six decimals, or none on a whole second."""
    texts = msgspec.json.encode(list(map(datetime.fromtimestamp, utc, repeat(UTC)))).decode()
    return [f"{text[:23]}Z" for text in texts[2:-1].replace('Z"', ".000").split(',"')]


def _few(values: Sequence[Any], convert: Callable[[Any], Any]) -> Iterator[Any]:
    """For a column that repeats a few values."""
    return map({value: convert(value) for value in set(values)}.__getitem__, values)
