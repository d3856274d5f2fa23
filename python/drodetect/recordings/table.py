"""CSV tables, as spreadsheets save them."""

import csv
import io
import math
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from ..errors import InputError
from ..files import require_content

MOST_TABLE_BYTES = 200_000_000
_MOST_TITLE_ROWS = 20


@dataclass(frozen=True)
class Row:
    """One line of a table. Column names are lower case, and cells are stripped."""

    path: Path
    line: int
    cells: Mapping[str, str]

    def text(self, column: str) -> str:
        """The cell, or "" where the row or the table lacks it."""
        return self.cells.get(column, "")

    def number(self, column: str) -> float:
        """The cell as a finite number, with a decimal point or a decimal comma."""
        text = self.text(column)
        if re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", text):
            raise self.refusal(
                f"{column} {text!r} is ambiguous; use a decimal point, and no commas"
            )
        try:
            value = float(text.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise self.refusal(f"{column} should be a number, not {text!r}")
        return value

    def refusal(self, cause: str) -> InputError:
        return InputError(f"{self.path}, line {self.line}: {cause}")


def read_table(path: str | Path, required_columns: Collection[str]) -> list[Row]:
    """The rows under the first line that names all the required columns, less empty ones."""
    path = Path(path)
    if require_content(path) > MOST_TABLE_BYTES:
        raise InputError(f"{path}: larger than a table may be ({MOST_TABLE_BYTES // 10**6} MB)")
    try:
        text = path.read_text("utf-8-sig")
        for delimiter in ",;\t":
            rows = _rows_under_header(path, text, delimiter, set(required_columns))
            if rows is not None:
                return rows
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text; save it as CSV UTF-8") from error
    except csv.Error as error:
        raise InputError(f"{path}: not a CSV table ({error})") from error
    raise InputError(f"{path}: needs a header line with the columns {', '.join(required_columns)}")


def _rows_under_header(path: Path, text: str, delimiter: str, names: set[str]) -> list[Row] | None:
    lines = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    for cells in lines:
        header = [cell.strip().lower() for cell in cells]
        if names <= set(header):
            break
        if lines.line_num > _MOST_TITLE_ROWS:
            return None
    else:
        return None
    if repeated := sorted(name for name in names if header.count(name) > 1):
        raise InputError(f"{path}: has two columns called {repeated[0]}")
    rows = []
    for cells in lines:
        cells = [cell.strip() for cell in cells]
        row = Row(path, lines.line_num, dict(zip(header, cells, strict=False)))
        if any(cells[len(header) :]):
            raise row.refusal("has more cells than the header; quote a cell that holds a comma")
        if any(cells) and [cell.lower() for cell in cells] != header:
            rows.append(row)
    return rows
