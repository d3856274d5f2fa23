"""Tables of results, as Markdown, HTML and CSV."""

import csv
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any

from ..files import replacing
from ..reports.export import csv_cell


def percent(rate: float) -> str:
    return "n/a" if math.isnan(rate) else f"{100 * rate:.2f}"


def duration(hours: float) -> str:
    if hours < 2 / 60:
        return f"{3600 * hours:.0f} s"
    return f"{hours:.1f} h" if hours >= 1 else f"{60 * hours:.1f} min"


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str | float]]
    note: str = ""

    def markdown(self) -> str:
        """Padded, so that it also reads well in a terminal."""
        cells = [[_cell(value) for value in row] for row in (self.columns, *self.rows)]
        widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
        cells.insert(1, ["-" * width for width in widths])
        lines = ["| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in cells]
        return "\n\n".join(filter(None, [f"## {self.title}", "\n".join(lines), self.note])) + "\n"

    def html(self) -> str:
        rows = [("th", self.columns), *(("td", row) for row in self.rows)]
        body = "".join(
            "<tr>" + "".join(f"<{tag}>{escape(str(cell))}</{tag}>" for cell in row) + "</tr>"
            for tag, row in rows
        )
        return f"<h2>{escape(self.title)}</h2><table>{body}</table><p>{escape(self.note)}</p>"


def write_rows(rows: Iterable[Mapping[str, Any]], path: Path) -> None:
    """As CSV, with the first row's keys for a header."""
    # Excel reads a CSV file as UTF-8 only if it begins with a byte-order mark.
    with replacing(path) as draft, draft.open("w", -1, "utf-8-sig", "replace", "") as file:
        writer = csv.writer(file)
        for number, row in enumerate(rows):
            if not number:
                writer.writerow(row)
            writer.writerow([csv_cell(v) if isinstance(v, str | bool) else v for v in row.values()])


def _cell(value: str | float) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value).replace("|", "\\|")
