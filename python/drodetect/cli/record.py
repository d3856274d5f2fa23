"""drodetect record"""

from pathlib import Path
from typing import Any

import click

from .live_options import FEATURES_HELP, device_options, settings_of
from .options import FILE, POSITIVE, say
from .stopping import stop_on_signals


@click.command("record")
@click.argument("folder", type=FILE)
@device_options
@click.option("--seconds", type=POSITIVE, metavar="N", help="[until Ctrl-C]")
@click.option("--features", is_flag=True, help=FEATURES_HELP)
@click.option("--label", type=click.Choice(["drone", "other"]), help="What is there at the start.")
@click.option("--note", default="", metavar="TEXT", help="Kept with the recording.")
def command(
    folder: Path,
    config: Path | None,
    seconds: float | None,
    features: bool,
    label: str | None,
    note: str,
    **options: Any,
) -> None:
    """Record the microphone and the radio on one clock, into a new FOLDER.

    Press u when a drone goes up and d when it is down; `train` reads those labels. IQ takes 144 GB
    an hour at 20 MS/s, and --features less than 1 GB.
    """
    stop = stop_on_signals()
    from ..recordings.writer import require_unused
    from ..sensors import SENSORS
    from ..station.acquisition import open_together, record
    from ..station.station import find_inputs

    require_unused(folder)
    settings = settings_of(config, options | {"packets": "none"})
    # A sensor that was asked for by any setting must be there. Otherwise, take what is plugged in.
    required = {sensor for sensor in SENSORS if settings.of(sensor).model_fields_set}
    inputs = open_together(find_inputs(settings), required, stop, say)
    record(
        folder, inputs, stop, say, seconds=seconds, features_only=features, label=label, note=note
    )
