"""drodetect simulate"""

from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

import click

from .log_options import read_utc
from .options import Hertz

_LINKS = (
    "ocusync-video, ocusync-control, droneid, analog-video, expresslrs, frsky, flysky, spektrum, "
    "futaba, or none for a radio-silent drone"
)


@click.command("simulate", context_settings={"show_default": True})
@click.option("--out", required=True, type=Path, metavar="FOLDER", help="A new or empty folder.")
@click.option("--seconds", type=float, default=20.0, metavar="N", help="IQ takes 2 bytes a sample.")
@click.option("--seed", type=click.IntRange(0), default=0, metavar="N", help="Draws the visit.")
@click.option("--site", type=click.IntRange(0), metavar="N", help="Draws the place [the seed].")
@click.option("--drone/--no-drone", default=True, help="Whether anything flies.")
@click.option("--link", default="ocusync-video", metavar="NAME", help=f"{_LINKS}.")
@click.option(
    "--broadcast",
    "broadcasts",
    multiple=True,
    type=click.Choice(["remote-id", "remote-id-dsss", "remote-id-bluetooth", "droneid"]),
    help="How the drone says who it is; may be repeated. remote-id needs a rate of 20M.",
)
@click.option("--inaudible", is_flag=True, help="The drone makes no sound.")
@click.option("--snr", "snr_db", default=22.0, metavar="DB", help="Of the link, when nearest.")
@click.option(
    "--traffic",
    type=click.Choice(["none", "light", "busy", "saturated"]),
    default="busy",
    help="Wi-Fi, Bluetooth and the rest.",
)
@click.option("--wind", "wind_m_s", default=2.0, metavar="M/S", help="Mean wind speed.")
@click.option("--plan", default="paper", metavar="PLAN", help="default, 2.4, 5.8, paper, or MHz.")
@click.option("--rate", "iq_rate_hz", type=Hertz(), help="Of the IQ, 8M to 100M [the plan's].")
@click.option(
    "--array", default="respeaker", metavar="respeaker|xvf3800|FILE.csv", help="Microphones."
)
@click.option("--date", callback=read_utc, metavar="TIME", help="Its start, such as 2026-05-01.")
@click.option("--only", type=click.Choice(["audio", "rf"]), help="Write one sensor.")
def command(
    out: Path,
    link: str,
    inaudible: bool,
    array: str,
    date: float | None,
    only: str | None,
    **settings: Any,
) -> None:
    """Write a simulated recording folder: sound, IQ, labels and a flight log.

    A multirotor flies past in the middle of the scene, with its radio link among Wi-Fi and
    Bluetooth. The same options give the same samples.
    """
    from rich.console import Console
    from rich.progress import Progress

    from ..recordings.geometry import read_array
    from ..simulation.scene import Scene
    from ..simulation.scene_folder import size_bytes, write_scene

    family = None if link == "none" else link
    scene = Scene(
        link=family, audible=not inaudible, array_m=read_array(array).positions_m, **settings
    )
    audio, rf = only != "rf", only != "audio"
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Simulating", total=size_bytes(scene, audio=audio, rf=rf))
        start = None if date is None else datetime.fromtimestamp(date, UTC)
        advance = partial(bar.advance, task)
        write_scene(scene, out, audio=audio, rf=rf, start_utc=start, progress=advance)
    visits = [f"a drone from {start_s:g} to {end_s:g} s" for start_s, end_s in scene.visits]
    click.echo(f"{out}: {scene.seconds:g} s, simulated, with {visits[0] if visits else 'no drone'}")
