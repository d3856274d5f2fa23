"""A table of results."""

import math
from collections.abc import Sequence
from dataclasses import dataclass


def percent(rate: float) -> str:
    return "n/a" if math.isnan(rate) else f"{100 * rate:.2f}"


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


def _cell(value: str | float) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value).replace("|", "\\|")
