"""drodetect detect"""

from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import click

from ..errors import DrodetectError, InputError
from ..files import require_writable
from .options import FILE, Hertz, json_option, model_options, sensitivity_option

_PICTURE_SUFFIXES = (".png", ".svg", ".pdf", ".jpg")


@click.command("detect")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@json_option
@click.option("--windows/--no-windows", default=None, help="List every window [for one recording].")
@click.option("--log", type=FILE, metavar="FILE", help="Add everything to this SQLite log.")
@click.option("--plot", type=FILE, metavar="FILE.png", help="Draw it; several are numbered.")
@click.option("--mqtt", metavar="URL", help="Publish to this broker, marked as a replay.")
@model_options
@sensitivity_option
@click.option("--fusion", metavar="FILE", help="Fusion weights, from train.")
@click.option(
    "--array", metavar="respeaker|xvf3800|FILE.csv", help="Microphone positions, for a bearing."
)
@click.option("--channel", type=click.IntRange(0), metavar="N", help="Audio channel, from 0.")
@click.option("--rate", type=Hertz(), help="Sample rate of raw IQ, such as 20M or 20e6.")
@click.option("--format", "raw_format", metavar="ci8|cu8|ci16|cf32", help="Samples of raw IQ.")
@click.option("--center", type=Hertz(), help="Tuning, such as 2450M, where IQ does not state it.")
@click.option("--jobs", type=click.IntRange(1), metavar="N", help="Recordings at once [all cores].")
@click.pass_context
def command(
    context: click.Context,
    paths: tuple[str, ...],
    as_json: bool,
    windows: bool | None,
    log: Path | None,
    plot: Path | None,
    mqtt: str | None,
    rate: float | None,
    raw_format: str | None,
    center: float | None,
    jobs: int | None,
    **choices: Any,
) -> None:
    """Look for drones in files of sound, IQ or packets, recording folders, or folders of those.

    The exit status is 0 when all was analysed, drone or not, and 2 when an input was refused; the
    others are still analysed.
    """
    from ..alerts.outputs import Outputs
    from ..recordings.recording import find_recordings, open_recording
    from ..reports.replay_view import ReplayView
    from ..station.batch import analyse, in_parallel, play
    from ..station.replay import DetectorOptions
    from ..store.log import Log

    options, publisher = DetectorOptions.read(**choices), None
    options.check()
    if mqtt:
        from ..alerts.mqtt import MqttPublisher

        publisher = MqttPublisher(mqtt)
    names: list[str] = []
    failures: list[DrodetectError] = []
    for path in paths:
        try:
            names += find_recordings(path)
        except InputError as error:
            failures.append(error)
    plays = [
        (name, partial(play, partial(open_recording, name, rate, raw_format, center), options, to))
        for name, to in zip(names, _picture_paths(plot, len(names)), strict=True)
    ]
    show_windows = len(names) <= 1 if windows is None else windows
    with (
        in_parallel(plays, jobs) as replays,
        closing(Outputs(Log(log) if log else None, publisher)) as outputs,
        closing(ReplayView(len(names), as_json=as_json, show_windows=show_windows)) as view,
    ):
        for failure in failures:
            view.remark(failure)
        for replay in replays:
            try:
                analyse(replay, outputs, view)
            except DrodetectError as error:
                failures.append(error)
                view.remark(error)
    # A fault of ours outranks a refused input.
    context.exit(min((failure.exit_status for failure in failures), default=0))


def _picture_paths(plot: Path | None, count: int) -> list[Path | None]:
    if plot is None:
        return [None] * count
    if plot.suffix.lower() not in _PICTURE_SUFFIXES:
        raise InputError(f"{plot}: --plot takes a picture's name, ending in .png, .svg or .pdf")
    require_writable(plot)
    return [plot] if count == 1 else [plot.with_stem(f"{plot.stem}-{n + 1}") for n in range(count)]
