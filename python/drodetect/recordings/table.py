"""CSV tables, as spreadsheets save them."""

import csv
import math
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

from ..errors import InputError
from ..files import require_content

MOST_TABLE_MB = 200
_MOST_TITLE_ROWS = 20
# 1.250 and 1,250 are each one and a quarter in some countries, and over a thousand in others.
_AMBIGUOUS = re.compile(r"[-+]?[1-9]\d{0,2}(?P<mark>[.,])\d{3}")
_NUMBER = re.compile(
    r"[-+]?(\d*|[1-9]\d{0,2}(?P<gap>[.,'\s])\d{3}((?P=gap)\d{3})*)((?!(?P=gap))(?P<mark>[.,])\d+)?"
)


class CsvTable:
    """The rows under the first line that names all the required columns, read one at a time."""

    def __init__(self, path: str | Path, required_columns: Collection[str]) -> None:
        self.path = path = Path(path)
        require_content(path, MOST_TABLE_MB)
        self._delimiter, self._header_line, self.columns = self._header(required_columns)

    def __iter__(self) -> Iterator["Row"]:
        """Empty rows are left out, and so is the header where it is repeated."""
        header, width = [""], len(self.columns)
        for line, cells in self._lines(self._delimiter):
            if line == self._header_line:
                header = cells
            if line <= self._header_line or not any(cells):
                continue
            row = Row(self, line, dict(zip(self.columns, cells, strict=False)))
            if any(cells[width:]):
                raise row.refusal("has more cells than the header; quote a cell that holds a comma")
            if cells != header:
                yield row

    @cached_property
    def decimal_marks(self) -> set[str]:
        """Those that the table's unambiguous numbers use."""
        cells = (cell for _, cells in self._lines(self._delimiter) for cell in cells)
        numbers = (_NUMBER.fullmatch(cell) for cell in cells if not _AMBIGUOUS.fullmatch(cell))
        marks = {number["mark"] for number in numbers if number and number["mark"]}
        # A spreadsheet that puts commas between its cells writes decimal points.
        return marks or ({"."} if self._delimiter == "," else set())

    def _header(self, required: Collection[str]) -> tuple[str, int, list[str]]:
        for delimiter in ",;\t":
            for line, cells in islice(self._lines(delimiter), _MOST_TITLE_ROWS + 1):
                if set(required) <= set(columns := list(map(_column_name, cells))):
                    if twice := [name for name in required if columns.count(name) > 1]:
                        raise InputError(f"{self.path}: has two columns called {twice[0]}")
                    return delimiter, line, columns
        raise InputError(f"{self.path}: needs a header line with the columns {', '.join(required)}")

    def _lines(self, delimiter: str) -> Iterator[tuple[int, list[str]]]:
        try:
            with self.path.open(encoding="utf-8-sig", newline="") as file:
                lines = csv.reader(file, delimiter=delimiter, skipinitialspace=True)
                for cells in lines:
                    yield lines.line_num, list(map(str.strip, cells))
        except UnicodeDecodeError as error:
            raise InputError(f"{self.path}: not UTF-8 text; save it as CSV UTF-8") from error
        except csv.Error as error:
            raise InputError(f"{self.path}: not a CSV table ({error})") from error


@dataclass(slots=True)
class Row:
    """One line of a table. Column names are lower case, and cells are stripped."""

    table: CsvTable
    line: int
    cells: Mapping[str, str]

    def text(self, column: str) -> str:
        """The cell, or "" where the row or the table lacks it."""
        return self.cells.get(column, "")

    def number(self, column: str) -> float:
        """The cell as a finite number, with a decimal point or a decimal comma."""
        text = self.text(column).replace("\N{MINUS SIGN}", "-")
        if (found := _AMBIGUOUS.fullmatch(text)) and self.table.decimal_marks != {found["mark"]}:
            raise self.refusal(
                f"{column} {text!r} is ambiguous; save the table with one decimal mark and no "
                "thousands separator"
            )
        if not math.isfinite(value := _number(text)):
            raise self.refusal(f"{column} should be a number, not {text!r}")
        return value

    def refusal(self, cause: str) -> InputError:
        return InputError(f"{self.table.path}, line {self.line}: {cause}")


def _column_name(cell: str) -> str:
    """So that "Distance (m)" is distance_m."""
    return re.sub(r"\W+", "_", cell.lower()).strip("_")


def _number(text: str) -> float:
    """NaN if the text is none."""
    try:
        return float(text.replace(",", "."))
    except ValueError:
        if not ((found := _NUMBER.fullmatch(text)) and found["gap"]):
            return math.nan
        return float(text.replace(found["gap"], "").replace(",", "."))
