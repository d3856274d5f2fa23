"""An evaluation as files: JSON, CSV, pictures, and one HTML page that needs nothing beside it."""

import base64
import json
from collections.abc import Sequence
from html import escape
from pathlib import Path

from ...files import replace_file, require_writable
from ..table import write_rows
from .figures import RESAMPLES
from .results import Evaluation

_TABLES = ("figures", "recordings", "windows")
_PICTURES = ("curves", "distance")
_PICTURE_FORMATS = ("png", "svg", "pdf")
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; max-width: 66em; margin: 2em auto; padding: 0 1em }
img { max-width: 100% }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .15em .7em; border-bottom: 1px solid #ddd; text-align: right }
th:first-child, td:first-child { text-align: left; padding-left: 0 }
td { white-space: nowrap }
.warning { background: #fff3cd; padding: .5em 1em; overflow-wrap: anywhere }
"""


def require_room_for_report(folder: Path, inputs: Sequence[str | Path | None]) -> None:
    """Make the folder, and refuse it before the work begins if a file of ours there is an input."""
    folder.mkdir(parents=True, exist_ok=True)
    names = [f"{name}.{suffix}" for name in _PICTURES for suffix in _PICTURE_FORMATS]
    for name in ("report.html", "result.json", *(f"{name}.csv" for name in _TABLES), *names):
        require_writable(folder / name, inputs)


def write_report(evaluation: Evaluation, folder: Path) -> Path:
    """Returns the page's path."""
    from . import plots  # matplotlib is slow to import.

    results = evaluation.results
    content = json.dumps(results if len(results) > 1 else results[0], indent=1)
    replace_file(folder / "result.json", f"{content}\n".encode())
    for name in _TABLES:
        write_rows(getattr(evaluation, name)(), folder / f"{name}.csv")
    title = escape(f"Evaluation of {', '.join(result['name'] for result in results)}")
    parts = [f"<h1>{title}</h1>"]
    parts += [f'<p class="warning">{escape(text)}</p>' for text in results[0]["warnings"]]
    for name in _PICTURES:
        figure = getattr(plots, f"{name}_picture")(results)
        for path in (folder / f"{name}.{suffix}" for suffix in _PICTURE_FORMATS):
            path.unlink(missing_ok=True)  # An earlier evaluation's must not pass for this one's.
            if figure:
                plots.save_picture(figure, path)
        if figure:
            picture = base64.b64encode((folder / f"{name}.png").read_bytes()).decode()
            parts.append(f'<img alt="{name}" src="data:image/png;base64,{picture}">')
    parts += [table.html() for table in evaluation.tables()]
    parts.append(
        f"<p>An interval holds the middle 95% of {RESAMPLES} resamples of whole groups. For false "
        "alarms and visits it is no narrower than the exact Poisson or binomial one.</p>"
    )
    parts += [f"<p>{escape(r['name'])} is <code>{escape(r['model'])}</code>.</p>" for r in results]
    head = f'<meta charset="utf-8"><title>{title}</title><style>{_STYLE}</style>'
    text = "\n".join(['<!doctype html><html lang="en">', head, *parts, "</html>\n"])
    replace_file(page := folder / "report.html", text.encode("utf-8", "replace"))
    return page
