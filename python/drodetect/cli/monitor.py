"""drodetect monitor"""

import getpass
import os
import re
import sys
from pathlib import Path
from typing import Any

import click

from .live_options import FEATURES_HELP, device_options, packets_option, settings_of
from .options import FILE, POSITIVE, json_option, model_options, say, sensitivity_option
from .stopping import stop_on_signals


@click.command("monitor")
@device_options
@packets_option
@json_option
@click.option("--log", metavar="FILE", help="The SQLite log [under ~/.local/state/drodetect].")
@model_options
@sensitivity_option
@click.option("--page", is_flag=True, help="Serve the live page on this machine.")
@click.option("--port", type=int, metavar="N", help="Serve it at this port.")
@click.option("--mqtt", metavar="URL", help="Publish alarms and health to this broker.")
@click.option("--record", "folder", type=FILE, metavar="FOLDER", help="Record while detecting.")
@click.option("--features", is_flag=True, help=f"{FEATURES_HELP} For --record.")
@click.option("--seconds", type=POSITIVE, metavar="N", help="Stop after this.")
@click.option("--systemd-unit", is_flag=True, help="Print a unit that runs this command, and exit.")
def command(
    config: Path | None,
    as_json: bool,
    page: bool,
    folder: Path | None,
    features: bool,
    seconds: float | None,
    systemd_unit: bool,
    **options: Any,
) -> None:
    """Watch with the microphone and the radio that are plugged in, until stopped.

    Alarms and each sensor's health are shown, logged and sent on. A sensor that is absent or fails
    is reported, and is reopened when it returns.
    """
    if features and not folder:
        raise click.UsageError("--features needs --record")
    if systemd_unit and folder:
        raise click.UsageError(
            "a service cannot --record: it would find the folder used on restart"
        )
    if systemd_unit and re.match(r"[^/]*//[^:]*:.*@", options["mqtt"] or ""):
        raise click.UsageError(
            "every user can read a unit: give the password under [mqtt] in a --config file"
        )
    stop = stop_on_signals()
    from ..station.settings import PageSettings
    from ..station.station import Station, find_inputs
    from ..station.systemd import unit_text

    settings = settings_of(config, options)
    if page and settings.page is None:
        settings = settings.model_copy(update={"page": PageSettings()})
    with Station(settings, find_inputs(settings), say, features_only=features) as station:
        if systemd_unit:
            arguments = sys.argv[sys.argv.index("monitor") + 1 :]
            arguments.remove("--systemd-unit")
            click.echo(unit_text(arguments, getpass.getuser(), os.getcwd()), nl=False)
            return
        station.open_outputs()
        if folder:
            station.record_to(folder)
        view = "json" if as_json else "panel" if sys.stdout.isatty() else "lines"
        station.watch(stop, view, seconds)
