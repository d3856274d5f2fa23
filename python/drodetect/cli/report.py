"""drodetect report"""

import time
from pathlib import Path

import click

from ..errors import InputError
from ..store.log_reader import LogReader
from .log_options import log_and_period, period, private_output
from .options import FILE


@click.command("report")
@log_and_period
@click.option("--out", type=FILE, default="report.html", show_default=True)
@click.option(
    "--audio/--no-audio", default=True, help="Include the sound and the pilots, which are personal."
)
def command(log: Path, since: float | None, until: float | None, out: Path, audio: bool) -> None:
    """Write one HTML file: the events, their evidence, and when each sensor was listening.

    LOG is the station's default one unless given. The period is the whole log, or from --since
    until now.
    """
    from ..reports.report import write_report

    with LogReader(log) as reader:
        logged = reader.period()
        if logged is None:
            raise InputError(f"{log}: the log holds nothing yet")
        if until is None:
            # Time since the station stopped is time unwatched, and belongs in "the last week".
            until = logged[1] + 0.001 if since is None else max(logged[1] + 0.001, time.time())
        if since is None:
            since = logged[0]
            if since >= until:
                raise InputError(f"{log}: the log begins after --until")
        with private_output(out, log) as stream:
            write_report(reader, *period(since, until), stream, with_audio=audio)
    click.echo(out)
