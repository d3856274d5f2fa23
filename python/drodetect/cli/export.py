"""drodetect export"""

import gc
import io
import sys
from contextlib import nullcontext
from pathlib import Path

import click

from ..reports.export import COLUMNS, write_csv, write_json_lines
from ..store.log_reader import LogReader
from .log_options import log_and_period, period, private_output
from .options import FILE


@click.command("export")
@log_and_period
@click.option("--what", type=click.Choice(list(COLUMNS)), default="events", show_default=True)
@click.option("--format", "form", type=click.Choice(["csv", "jsonl"]), help="[from --out, or csv]")
@click.option("--out", type=FILE, metavar="FILE", help="[standard output]")
def command(
    log: Path,
    since: float | None,
    until: float | None,
    what: str,
    form: str | None,
    out: Path | None,
) -> None:
    """Write a log's events, windows, sightings or other records as CSV or JSON Lines.

    LOG is the station's default one unless given.
    """
    suffix = out.suffix.lower() if out else ""
    is_json = form == "jsonl" if form else suffix in (".jsonl", ".json", ".ndjson")
    # Excel reads a CSV file as UTF-8 only if it begins with a byte-order mark.
    encoding = "utf-8" if is_json else "utf-8-sig"
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # Whatever the locale is.
    span_utc = period(since, until)
    with (
        LogReader(log) as reader,
        private_output(out, log, encoding) if out else nullcontext(sys.stdout) as stream,
    ):
        if what == "windows":
            from ..reports.window_export import write_windows_csv, write_windows_json

            gc.disable()  # Half a million rows, and no cycle among them.
            write_windows = write_windows_json if is_json else write_windows_csv
            write_windows(reader.window_columns(*span_utc), stream)
        elif is_json:
            write_json_lines(getattr(reader, what)(*span_utc), stream)
        else:
            write_csv(getattr(reader, what)(*span_utc), what, stream)
