"""drodetect reproduce"""

import hashlib
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from ..learning.recipes.names import NETWORKS, require_torch
from .options import FILE, FOLDER, SEED, data_options, refuse_options, say

_PROTOCOLS = ("gru-anet", "drodetect-audio", "drodetect-rf")
_NOISE_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
# More of these may be added to a finished run without changing the steps that it holds.
_EXTENDING_OPTIONS = ("networks", "splits", "repeats", "augment", "max_epochs", "models")


@click.command()
@click.argument("protocol", type=click.Choice(_PROTOCOLS))
@click.argument("data", required=False, type=FILE)
@click.option(
    "--out",
    required=True,
    type=FOLDER,
    help="Folder for the tables. Run the same command again to resume.",
)
@data_options
@click.option("--seed", type=SEED, default=42, show_default=True)
@click.option("--quick", is_flag=True, help="Run a small cut, to see that the protocol works.")
@click.option(
    "--network",
    "networks",
    multiple=True,
    type=click.Choice(NETWORKS),
    help="gru-anet: only these networks.",
)
@click.option(
    "--split",
    "splits",
    multiple=True,
    type=click.Choice(("random", "clip", "airframe")),
    help="gru-anet: only these splits.",
)
@click.option(
    "--max-epochs",
    type=click.IntRange(1),
    help="gru-anet: stop here if training has not stopped early.",
)
@click.option(
    "--repeats",
    type=click.IntRange(1),
    default=1,
    help="gru-anet: split and train this many times, counting up from --seed.",
)
@click.option(
    "--model",
    "models",
    multiple=True,
    type=FILE,
    help="gru-anet: test this model too. It must not have trained on DATA.",
)
@click.option("--augment", is_flag=True, help="gru-anet: train with added noise, unlike the paper.")
@click.option("--street-noise", multiple=True, type=_NOISE_FILE, help="gru-anet: else simulated.")
@click.option("--wind-noise", multiple=True, type=_NOISE_FILE, help="gru-anet: else simulated.")
def command(
    protocol: str,
    data: Path | None,
    out: Path,
    only: tuple[str, ...],
    without: tuple[str, ...],
    same_recording: str | None,
    seed: int,
    quick: bool,
    **options: Any,
) -> None:
    """Run a paper's experiments on DATA, a manifest or a folder, and write the tables.

    Without DATA, drodetect-rf simulates two easy days and two hard ones.
    """
    from ..learning.papers.study import Study
    from ..recordings.manifest import read_data_set

    if protocol == "gru-anet":
        require_torch(protocol)
    else:
        refuse_options(set(options), protocol)
        options = {}
    if data is None and protocol != "drodetect-rf":
        raise click.UsageError(f"{protocol} needs DATA: a manifest or a folder of recordings")
    items = read_data_set(data, only, without, same_recording) if data else []
    study = Study(out, data, items, seed, quick, options, say)
    listing = [
        (i.path.name, i.label, i.drone_spans, i.recording, i.group, i.kind, i.day) for i in items
    ]
    study.begin(
        {
            "protocol": protocol,
            "recordings": hashlib.sha256(repr(listing).encode()).hexdigest()[:16],
            "seed": seed,
            "quick": quick,
            **{
                name: [path.name for path in value] if isinstance(value, tuple) else value
                for name, value in options.items()
                if name not in _EXTENDING_OPTIONS
            },
        }
    )
    module = import_module(f"..learning.papers.{protocol.replace('-', '_')}", __package__)
    click.echo(study.write(module.run(study)), nl=False)
