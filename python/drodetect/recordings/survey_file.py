"""A radio's features without its IQ: JSON Lines, a survey a line."""

import json
from collections.abc import Iterator
from pathlib import Path

from ..chunk import Chunk
from ..errors import InputError
from ..rf.survey import PsdSettings, Survey, Surveyor
from .growing_files import GrowingFile

_LONGEST_LINE_BYTES = 1 << 20


class SurveyWriter:
    """Takes ci8 chunks, and keeps their link observations and the paper's PSD vectors."""

    def __init__(self, path: Path, sample_rate_hz: float) -> None:
        self._surveyor = Surveyor(sample_rate_hz, "ci8", psd=PsdSettings())
        self._file = GrowingFile(path)

    def write(self, chunk: Chunk) -> None:
        self.append(self._surveyor.push(chunk))

    def close(self) -> None:
        try:
            self.append(self._surveyor.finish())
        finally:
            self._file.close()

    def append(self, surveys: list[Survey]) -> None:
        lines = (json.dumps(survey.to_json(), separators=(",", ":")) + "\n" for survey in surveys)
        self._file.append("".join(lines).encode())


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
            whole_lines = file.read().rpartition(b"\n")[0]
        self.duration_s = self._parse(whole_lines.rpartition(b"\n")[2], "last line").end_s

    def __iter__(self) -> Iterator[Survey]:
        with self.path.open("rb") as file:
            lines = iter(lambda: file.readline(_LONGEST_LINE_BYTES), b"")
            for number, line in enumerate(lines, 1):
                if line.endswith(b"\n") or len(line) == _LONGEST_LINE_BYTES:
                    yield self._parse(line, f"line {number}")

    def _parse(self, line: bytes, place: str) -> Survey:
        try:
            return Survey.from_json(json.loads(line))
        except (InputError, ValueError, RecursionError) as error:
            raise InputError(f"{self.path}, {place}: {error}") from error
