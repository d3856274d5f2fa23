"""A radio's features without its IQ: JSON Lines of surveys, and beside them of sightings."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from ..errors import InputError
from ..formats import Format
from ..records import Sighting
from ..rf.survey import PsdSettings, Survey
from .folder import SIGHTINGS_FILE

SIGHTING_FORMAT = Format("sighting", 1, "version")
_LONGEST_LINE_BYTES = 1 << 20
_Line = TypeVar("_Line")


class SurveyFile:
    """Can be iterated over again and again, in constant memory. A torn last line is left out."""

    psd_settings = PsdSettings()

    def __init__(self, path: Path) -> None:
        self.path = path
        if (first := next(iter(self), None)) is None:
            raise InputError(f"{path}: holds no surveys")
        self.sample_rate_hz, self.center_hz = first.sample_rate_hz, first.center_hz or None
        with path.open("rb") as file:
            file.seek(max(0, path.stat().st_size - 2 * _LONGEST_LINE_BYTES))
            last = file.read().rpartition(b"\n")[0].rpartition(b"\n")[2]
        self.duration_s = _parse(last, Survey.from_json, f"{path}, last line").end_s

    def __iter__(self) -> Iterator[Survey]:
        return _read_lines(self.path, Survey.from_json)

    def sightings(self) -> Iterator[Sighting]:
        """In the order of their decoding. Release 0.1.0 kept none."""
        if (path := self.path.with_name(SIGHTINGS_FILE)).exists():
            yield from _read_lines(path, _sighting_of)


def _sighting_of(fields: Any) -> Sighting:
    sighting = msgspec.convert(fields, Sighting)
    SIGHTING_FORMAT.check(fields.get("version"), "a sighting")
    return sighting


def _read_lines(path: Path, read: Callable[[Any], _Line]) -> Iterator[_Line]:
    with path.open("rb") as file:
        for number, line in enumerate(iter(lambda: file.readline(_LONGEST_LINE_BYTES), b""), 1):
            if line.endswith(b"\n") or len(line) == _LONGEST_LINE_BYTES:
                yield _parse(line, read, f"{path}, line {number}")


def _parse(line: bytes, read: Callable[[Any], _Line], place: str) -> _Line:
    try:
        return read(json.loads(line))
    except (InputError, ValueError, RecursionError) as error:
        raise InputError(f"{place}: {error}") from error
