"""drodetect demo"""

import shutil
import signal
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

import click

from .options import FOLDER, SEED, Number


@click.command("demo")
@click.option(
    "--out",
    type=FOLDER,
    default="drodetect-demo",
    show_default=True,
    help="Folder for the picture, the log and the site's model.",
)
@click.option("--seed", type=SEED, default=0, help="Another seed is another scene.")
@click.option("--seconds", type=Number(10, 3600), default=40, show_default=True)
@click.option("--serve", is_flag=True, help="Play it over and over on the live page instead.")
@click.option("--port", type=click.IntRange(0, 65535), default=8737, help="For --serve.")
def command(out: Path, seed: int, seconds: float, serve: bool, port: int) -> None:
    """Simulate a drone flying past a microphone array and a HackRF, and detect it."""
    from ..alerts.outputs import Outputs
    from ..reports.lines import clock
    from ..reports.replay_view import ReplayView
    from ..simulation.scene import Scene
    from ..station.batch import analyse, play
    from ..station.demo import play_on_page, train_site_model
    from ..station.replay import DetectorOptions
    from ..store.log import Log

    scene = Scene(seed, seconds, broadcasts=("droneid", "remote-id-dsss"))
    ((start_s, end_s),) = scene.visits
    out.mkdir(parents=True, exist_ok=True)
    model, log, picture = out / "site-psd-svm.onnx", out / "demo.sqlite", out / "demo.png"
    # The last demonstration's visit would otherwise be in the log twice.
    for ending in ("", "-wal", "-shm"):
        Path(f"{log}{ending}").unlink(missing_ok=True)
    shutil.rmtree(out / "demo-evidence", ignore_errors=True)
    click.echo("Everything here is SIMULATED: no microphone or radio is used.")
    click.echo(
        f"A multirotor passes from {clock(start_s)} to {clock(end_s)}, "
        "its video link among Wi-Fi and Bluetooth. It broadcasts who and where it is.\n"
    )
    if serve:
        # Also when started in the background, where a shell has SIGINT ignored.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.default_int_handler)
        with suppress(KeyboardInterrupt):
            play_on_page(scene, log, port, lambda url: click.echo(f"Watch at {url}"))
        return
    click.echo("Training a PSD-SVM on other visits to the simulated site...")
    train_site_model(scene, model)
    job = partial(
        play, partial(scene.recording, "Fly-by"), DetectorOptions(rf_model=model), picture
    )
    view = ReplayView(1, as_json=False, show_windows=False)
    with closing(Outputs(Log(log))) as outputs, closing(view):
        analyse(job, outputs, view)
    click.echo(f"\nPicture: {picture}\nLog: {log} (drodetect serve {log} shows it)")
