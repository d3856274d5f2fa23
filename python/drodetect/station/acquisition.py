"""Recording from live sensors, with or without the detector."""

import math
import threading
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from gnuradio import gr
from rich.console import Console
from rich.live import Live
from rich.text import Text

from .. import __version__, live_clock
from ..blocks.record_sink import record_sink
from ..errors import DrodetectError, InputError
from ..recordings.folder import FolderNotes
from ..recordings.writer import RecordingWriter
from ..records import Health, Record
from ..reports.lines import clock, text_line
from .keys import HELP, MarkKeys
from .recorder import Recorder
from .sensors import Sensors
from .settings import Settings
from .supervisor import supervise

_OPENING_LIMIT_S = 10.0
_IN_FLIGHT_S = 0.3


def start_recorder(
    folder: Path,
    settings: Settings,
    sensors: Sensors,
    announce: Callable[[Health], object],
    features_only: bool,
    note: str = "",
) -> Recorder:
    """A recorder on the sources' own clock. Connect it with `Sensors.tap`."""
    zero_s, end_s = next(iter(sensors.sources.values())).reader.span_s
    about: dict[str, Any] = {"recorder": f"gr-drodetect {__version__}", "note": note}
    rates_hz = {sensor: s.reader.device.sample_rate_hz for sensor, s in sensors.sources.items()}
    if sensors.microphone:
        about["microphone"] = sensors.microphone.readings.description or settings.microphone.name
    if sensors.radio:
        about["radio"] = sensors.radio.reader.device.request()
    notes = FolderNotes(
        start_utc=datetime.fromtimestamp(live_clock.utc_of(zero_s), UTC),
        array_m=None if sensors.array_m is None else sensors.array_m.tolist(),
        about=about,
    )
    writer = RecordingWriter(
        folder,
        notes,
        audio_rate_hz=sensors.audio_rate_hz,
        audio_channels=sensors.channels,
        iq_rate_hz=sensors.iq_rate_hz,
        iq_hardware=sensors.radio.reader.device.opened({}) if sensors.radio else "",
        features_only=features_only,
    )
    return Recorder(writer, rates_hz, lambda: min(live_clock.now_s(), end_s) - zero_s, announce)


def open_together(
    sensors: Sensors, required: set[str], stop: threading.Event, say: Callable[[str], object]
) -> Sensors:
    """Open the devices, and wait until each streams or has failed. Returns those that stream."""
    sources = sensors.sources
    for source in sources.values():
        source.reader.span_s = (math.inf, math.inf)
        source.reader.start()
    deadline_s = live_clock.now_s() + _OPENING_LIMIT_S
    while live_clock.now_s() < deadline_s and not stop.wait(0.05):
        readings = [source.readings for source in sources.values()]
        # A device's first samples arrive in a rush. Once its rate is known, so are their times.
        if all(v.measured_rate_hz or v.has_failed for v in readings):
            break
    if stop.is_set():
        raise DrodetectError("nothing recorded: stopped before the devices were ready")
    for sensor, source in sources.items():
        if source.readings.received_s:
            say(f"{sensor}: {source.readings.description}")
            continue
        source.reader.stop()
        problem = source.readings.health.detail if source.readings.health else "no samples"
        if sensor in required:
            raise InputError(f"nothing recorded: {sensor} is down: {problem}")
        say(f"{sensor} is left out: {problem}")
        if sensor == "audio":
            sensors = replace(sensors, microphone=None, audio_rate_hz=0.0, array_m=None)
        else:
            sensors = replace(sensors, radio=None, iq_rate_hz=0.0)
    if not sensors.sources:
        raise InputError("nothing recorded: there is neither a microphone nor a radio")
    return sensors


def record(
    folder: Path,
    settings: Settings,
    sensors: Sensors,
    stop: threading.Event,
    say: Callable[[str], object],
    *,
    seconds: float | None = None,
    features_only: bool = False,
    label: str | None = None,
    note: str = "",
) -> None:
    """Record sensors that `open_together` returned, from one moment, which is the folder's 0 s."""
    zero_s = live_clock.now_s() + _IN_FLIGHT_S
    end_s = zero_s + seconds if seconds else math.inf
    for source in sensors.sources.values():
        source.reader.span_s = (zero_s, end_s)

    troubled = False

    def report(health: Record) -> None:
        nonlocal troubled
        if isinstance(health, Health) and (troubled or health.state != "ok"):
            troubled = True
            say(f"{clock(live_clock.now_s() - zero_s)}  {text_line(health)}")
        recorder.handle(health)

    recorder = start_recorder(folder, settings, sensors, report, features_only, note)
    if label:
        recorder.mark(up=label == "drone")
    flowgraph = gr.top_block("record", catch_exceptions=False)
    sensors.tap(flowgraph, [recorder])
    for source in sensors.sources.values():
        flowgraph.msg_connect(source, "health", record_sink(report), "in")
        if health := source.readings.health:
            report(health)

    def tick() -> None:
        for mark in keys.poll():
            say(f"{clock(live_clock.now_s() - zero_s)}  {mark}")
        progress.update(_status(live_clock.now_s() - zero_s, recorder.drone_is_up, sensors))
        if recorder.problem or all(s.reader.is_complete for s in sensors.sources.values()):
            stop.set()

    progress = Live(console=Console(stderr=True), transient=True, refresh_per_second=2)
    with closing(recorder), MarkKeys(recorder) as keys, progress:
        say(f"Recording to {folder}. {f'{HELP} Ctrl-C stops.' * keys.is_terminal}".strip())
        supervise(flowgraph, sensors.sources, stop, tick)
    if recorder.problem:
        raise DrodetectError(f"{folder}: {recorder.problem}; what came before is saved")
    lost = "".join(
        f", {source.readings.lost_s:.2f} s of {sensor} lost"
        for sensor, source in sensors.sources.items()
        if source.readings.lost_s
    )
    say(f"Saved {clock(min(end_s, live_clock.now_s()) - zero_s)} in {folder}{lost}")


def _status(elapsed_s: float, drone_is_up: bool, sensors: Sensors) -> Text:
    line = Text(f"{clock(elapsed_s)[:-3]}  ")
    line.append(*(" DRONE UP ", "bold reverse") if drone_is_up else ("drone down", "dim"))
    for sensor, source in sensors.sources.items():
        levels = source.readings.levels
        line.append(f"  {sensor} {f'{max(levels.rms_dbfs):.0f} dBFS' if levels else 'down'}")
    return line
