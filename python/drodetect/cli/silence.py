"""drodetect silence"""

from pathlib import Path

import click

from ..errors import InputError
from ..store.log_reader import LogReader
from ..store.run import iso_utc
from .log_options import duration_s, log_option


@click.command("silence")
@click.argument("duration", required=False)
@log_option
@click.option("--reason", default="", help="Kept in the log, and shown in reports.")
def command(duration: str | None, log: Path, reason: str) -> None:
    """Hold back a station's alerts for DURATION, such as 30m or 2h. Logging goes on.

    "off" ends a silence. With no DURATION, say whether there is one. --log is the station's log,
    if that is not the default one.
    """
    with LogReader(log) as reader:
        if duration is not None:
            length_s = 0.0 if duration == "off" else duration_s(duration)
            if length_s is None:
                raise InputError(f"{duration}: give a duration such as 30m or 2h, or off")
            reader.silence(length_s, reason)
        silence, runs = reader.current_silence(), reader.current_runs()
    click.echo(f"Silenced until {iso_utc(silence['end_utc'])}." if silence else "Alerts are on.")
    if not any(run["running"] for run in runs):
        click.echo(f"No station is writing to {log} at the moment.", err=True)
