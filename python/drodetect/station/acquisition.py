"""Recording from live sensors, with or without the detector."""

import math
import threading
from collections.abc import Callable
from contextlib import closing
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from gnuradio import gr
from rich.console import Console
from rich.live import Live
from rich.text import Text

from .. import __version__, live_clock
from ..blocks.link_scorer import SurveySink
from ..blocks.rf_chain import rf_chain
from ..blocks.sinks import record_sink
from ..errors import DrodetectError, InputError
from ..recordings.folder import FolderNotes
from ..recordings.writer import RecordingWriter
from ..records import Health, Record
from ..reports.lines import clock, text_line
from ..rf.survey import PsdSettings
from ..sensors import SENSORS, device_name
from .flowgraph import Input, Inputs
from .keys import HELP, MarkKeys
from .recorder import Recorder
from .supervisor import supervise

_OPENING_LIMIT_S = 10.0
_IN_FLIGHT_S = 0.3


def start_recorder(
    folder: Path,
    flowgraph: gr.top_block,
    inputs: Inputs,
    announce: Callable[[Health], object],
    features_only: bool,
    note: str = "",
) -> Recorder:
    """A recorder on the sources' own clock, connected to them."""
    zero_s, end_s = next(iter(inputs.values())).source.reader.span_s
    giving = {SENSORS[sensor].samples: given for sensor, given in inputs.items()}
    audio, iq = giving.get("sound"), giving.get("iq")
    about: dict[str, Any] = {"recorder": f"gr-drodetect {__version__}", "note": note}
    notes = FolderNotes(
        start_utc=datetime.fromtimestamp(live_clock.utc_of(zero_s), UTC),
        about=about | {device_name(sensor): given.about() for sensor, given in inputs.items()},
    )
    if audio and audio.array and audio.array.positions_m:
        notes.place_array(audio.array.positions_m, audio.array.channels_in(audio.channels))
    writer = RecordingWriter(
        folder,
        notes,
        audio_rate_hz=audio.sample_rate_hz if audio else None,
        audio_channels=audio.recorded_channels or audio.channels if audio else 1,
        iq_rate_hz=iq.sample_rate_hz if iq else None,
        iq_hardware=iq.source.reader.device.opened({}) if iq else "",
        features_only=bool(iq and features_only),
    )
    recorder = Recorder(writer, lambda: min(live_clock.now_s(), end_s) - zero_s, announce)
    for sensor, given in inputs.items():
        if given is iq and features_only:
            _record_features(flowgraph, sensor, given, recorder)
        elif given is audio or given is iq:
            write = writer.write_audio if given is audio else writer.write_iq
            given.tap(flowgraph, recorder.stream(sensor, given.sample_rate_hz, write))
    return recorder


def _record_features(flowgraph: gr.top_block, sensor: str, iq: Input, recorder: Recorder) -> None:
    # A detector's own chain serves, unless its model asked for other spectra.
    chain = getattr(flowgraph, "chains", {}).get(sensor)
    if not (chain and chain.psd_settings == PsdSettings()):
        chain = rf_chain(iq.sample_rate_hz, iq.sample_format, keep_psd=True)
        flowgraph.connect(iq.source, chain)
    take = partial(recorder.take_features, sensor)
    flowgraph.msg_connect(chain, "surveys", SurveySink(take), "in")
    flowgraph.msg_connect(chain, "scores", record_sink(take), "in")


def open_together(
    inputs: Inputs, required: set[str], stop: threading.Event, say: Callable[[str], object]
) -> Inputs:
    """Open the devices, and wait until each streams or has failed. Returns those that stream."""
    sources = {sensor: given.source for sensor, given in inputs.items()}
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
        inputs = {other: given for other, given in inputs.items() if other != sensor}
    if not inputs:
        raise InputError("nothing recorded: there is neither a microphone nor a radio")
    return inputs


def record(
    folder: Path,
    inputs: Inputs,
    stop: threading.Event,
    say: Callable[[str], object],
    *,
    seconds: float | None = None,
    features_only: bool = False,
    label: str | None = None,
    note: str = "",
) -> None:
    """Record inputs that `open_together` returned, from one moment, which is the folder's 0 s."""
    sources = {sensor: given.source for sensor, given in inputs.items()}
    zero_s = live_clock.now_s() + _IN_FLIGHT_S
    end_s = zero_s + seconds if seconds else math.inf
    for source in sources.values():
        source.reader.span_s = (zero_s, end_s)

    troubled = False

    def report(health: Record) -> None:
        nonlocal troubled
        if isinstance(health, Health) and (troubled or health.state != "ok"):
            troubled = True
            say(f"{clock(live_clock.now_s() - zero_s)}  {text_line(health)}")
        recorder.handle(health)

    flowgraph = gr.top_block("record", catch_exceptions=False)
    recorder = start_recorder(folder, flowgraph, inputs, report, features_only, note)
    if label:
        recorder.mark(up=label == "drone")
    for source in sources.values():
        flowgraph.msg_connect(source, "health", record_sink(report), "in")
        if health := source.readings.health:
            report(health)

    def tick() -> None:
        for mark in keys.poll():
            say(f"{clock(live_clock.now_s() - zero_s)}  {mark}")
        progress.update(_status(live_clock.now_s() - zero_s, recorder.drone_is_up, inputs))
        if recorder.problem or all(s.reader.is_complete for s in sources.values()):
            stop.set()

    progress = Live(console=Console(stderr=True), transient=True, refresh_per_second=2)
    with closing(recorder), MarkKeys(recorder) as keys, progress:
        say(f"Recording to {folder}. {f'{HELP} Ctrl-C stops.' * keys.is_terminal}".strip())
        supervise(flowgraph, inputs, stop, tick)
    if recorder.problem:
        raise DrodetectError(f"{folder}: {recorder.problem}; what came before is saved")
    lost = "".join(
        f", {source.readings.lost_s:.2f} s of {sensor} lost"
        for sensor, source in sources.items()
        if source.readings.lost_s
    )
    say(f"Saved {clock(min(end_s, live_clock.now_s()) - zero_s)} in {folder}{lost}")


def _status(elapsed_s: float, drone_is_up: bool, inputs: Inputs) -> Text:
    line = Text(f"{clock(elapsed_s)[:-3]}  ")
    line.append(*(" DRONE UP ", "bold reverse") if drone_is_up else ("drone down", "dim"))
    for sensor, given in inputs.items():
        levels = given.source.readings.levels
        line.append(f"  {sensor} {f'{max(levels.rms_dbfs):.0f} dBFS' if levels else 'down'}")
    return line
