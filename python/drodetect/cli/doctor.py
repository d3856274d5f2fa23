"""drodetect doctor"""

import json
from pathlib import Path
from typing import Any

import click

from .live_options import device_options, packets_option, settings_of
from .options import FILE, Number, json_option
from .stopping import stop_on_signals

_COLOURS = {"ok": "green", "warning": "yellow", "failed": "red"}


@click.command("doctor")
@device_options
@packets_option
@click.option("--seconds", type=Number(1), default=5.0, metavar="N", help="Listen for this long.")
@click.option("--folder", type=FILE, default=".", metavar="FOLDER", help="Where you will record.")
@json_option
@click.pass_context
def command(
    context: click.Context,
    config: Path | None,
    seconds: float,
    folder: Path,
    as_json: bool,
    **options: Any,
) -> None:
    """Run the detector on the devices for a few seconds, and say what needs attention.

    The exit status is 1 if a check failed, and 0 if there were at most warnings.
    """
    stop = stop_on_signals()
    from ..reports.lines import printable
    from ..station.checkup import check_up
    from ..station.station import find_inputs

    settings = settings_of(config, options)
    failed = False
    for result in check_up(settings, find_inputs(settings), seconds, folder, stop):
        failed |= result.verdict == "failed"
        if as_json:
            click.echo(json.dumps({"type": "check", **result._asdict()}))
            continue
        verdict = click.style(f"{result.verdict:<8}", _COLOURS[result.verdict])
        click.echo(f"{verdict}{result.subject:<19}{printable(result.finding)}")
        if result.advice:
            click.echo(f"{'':<27}{click.style(result.advice, bold=True)}")
    context.exit(int(failed))
