"""An evaluation as files: JSON, pictures, and one HTML page that needs nothing beside it."""

import base64
import json
from collections.abc import Mapping
from html import escape
from pathlib import Path
from typing import Any

from ..table import Table
from .figures import RESAMPLES
from .plots import curves_picture, distance_picture
from .tables import tables

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; max-width: 60em; margin: 2em auto; padding: 0 1em }
img { max-width: 100% }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .15em 1em; border-bottom: 1px solid #ddd; text-align: right }
th:first-child, td:first-child { text-align: left; padding-left: 0 }
.warning { background: #fff3cd; padding: .5em 1em; overflow-wrap: anywhere }
"""


def write_report(result: Mapping[str, Any], folder: Path) -> Path:
    """Write result.json, the pictures and report.html, and return the last."""
    (folder / "result.json").write_text(json.dumps(result, indent=1) + "\n")
    title = escape(f"Evaluation of {result['model']}")
    parts = [f"<h1>{title}</h1>"]
    parts += [f'<p class="warning">{escape(text)}</p>' for text in result["warnings"]]
    for name, picture in (("curves", curves_picture), ("distance", distance_picture)):
        path = folder / f"{name}.png"
        path.unlink(missing_ok=True)  # An earlier evaluation's must not pass for this one's.
        if png := picture(result):
            path.write_bytes(png)
            source = f"data:image/png;base64,{base64.b64encode(png).decode()}"
            parts.append(f'<img alt="{name}" src="{source}">')
    parts += map(_html, tables(result))
    parts.append(
        f"<p>Intervals hold the middle 95% of {RESAMPLES} resamples of whole groups. They cannot "
        "show what the recordings lack: with no false alarm in them, that interval is 0 to 0.</p>"
    )
    head = f'<meta charset="utf-8"><title>{title}</title><style>{_STYLE}</style>'
    page = folder / "report.html"
    text = "\n".join(['<!doctype html><html lang="en">', head, *parts, "</html>\n"])
    page.write_text(text, "utf-8", "replace")
    return page


def _html(table: Table) -> str:
    rows = [("th", table.columns), *(("td", row) for row in table.rows)]
    body = "".join(
        "<tr>" + "".join(f"<{tag}>{escape(str(cell))}</{tag}>" for cell in row) + "</tr>"
        for tag, row in rows
    )
    return f"<h2>{escape(table.title)}</h2><table>{body}</table><p>{escape(table.note)}</p>"
