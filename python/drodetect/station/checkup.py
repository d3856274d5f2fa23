"""What `doctor` finds: the installation, and a few seconds of the real detector."""

import os
import threading
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from gnuradio import gr

from .. import __version__, live_clock
from ..devices.arrival import RATE_TOLERANCE
from ..devices.microphone import list_inputs
from ..devices.microphone_choice import SoundInput
from ..devices.process import DeviceError
from ..devices.reader import Readings
from ..recordings.writer import free_bytes
from ..records import Health, Record, Window
from ..sensors import SENSORS
from .flowgraph import Inputs
from .settings import Settings
from .station import live_flowgraph
from .supervisor import supervise

_OPENING_LIMIT_S = 20.0
_FEATURE_BYTES_PER_S = 100_000
_LEAST_IDLE = 0.15
# By words in a health's detail.
_ADVICE = {
    "absent": "Plug it in, or leave it out with {option} none.",
    "cannot open": "Close any program that is using it. Your user needs the group {group}.",
    "monitor mode": "Set the card up as docs/identity.md says.",
    "CAP_NET_RAW": "Grant it, or let tcpdump listen and write to a pipe.",
    "sniffer": "Start the sniffer, writing whole packets as pcap or pcapng.",
    "no packets": "Check the antenna and the channel.",
    "constant": "Unmute it, or unplug it and plug it in again.",
    "clipping": "Lower {gain_control}, or move away from what overloads it.",
    "wrong rate": "Give it a USB port of its own, or set a sample_rate_hz that it offers.",
    "lost samples": "Give it a USB port of its own, with a short cable, and close busy programs.",
    "not keeping up": "Close busy programs, use mains power, or lower the radio's sample_rate_hz.",
    "are dead": "Check the array's cables and firmware.",
    "are needed": "Set fewer channels, or load the ReSpeaker's six-channel firmware.",
    "": "Unplug it and plug it in again, and try another cable or port.",
}


class Finding(NamedTuple):
    verdict: str
    """One of "ok", "warning" and "failed"."""
    subject: str
    finding: str
    advice: str = ""


def _judged(fine: bool, subject: str, finding: str, advice: str) -> Finding:
    return Finding("ok", subject, finding) if fine else Finding("warning", subject, finding, advice)


def check_up(
    settings: Settings, inputs: Inputs, seconds: float, folder: Path, stop: threading.Event
) -> Iterator[Finding]:
    flowgraph = live_flowgraph(settings, inputs)
    yield Finding("ok", "install", f"drodetect {__version__} on GNU Radio {gr.version()}")
    for row in map(SENSORS.__getitem__, inputs):
        if row.driver and find_spec(row.driver) is None:
            advice = f"apt install {row.package}"
            yield Finding("failed", "install", f"{row.driver} is missing", advice)
    if any(SENSORS[sensor].samples == "sound" for sensor in inputs):
        with suppress(DeviceError):  # The microphone's own check reports it.
            yield check_inputs(list_inputs())
    trial = _TestRun(inputs, seconds, stop)
    flowgraph.add_receiver(trial.handle)
    supervise(flowgraph, inputs, stop, trial.tick)
    for sensor, given in inputs.items():
        yield from _check_sensor(sensor, trial, given.sample_rate_hz)
    if trial.idle is not None:
        finding = f"{trial.idle:.0%} of {os.cpu_count()} cores spare while detecting"
        yield _judged(trial.idle > _LEAST_IDLE, "processor", finding, _ADVICE["not keeping up"])
    yield _check_disk(folder, inputs)


def check_inputs(inputs: list[SoundInput], cards: Path = Path("/proc/asound/cards")) -> Finding:
    """PortAudio does not list a card that is busy, and another microphone would then be taken."""
    names = ", ".join(repr(entry.name) for entry in inputs) or "none"
    has_card = cards.exists() and b"respeaker" in cards.read_bytes().lower()
    if has_card and not any(entry.is_respeaker for entry in inputs):
        finding = f"a ReSpeaker is plugged in, but is not among {names}"
        advice = (
            "Close what is using it, or set its profile to Off in the desktop's sound settings."
        )
        return Finding("warning", "sound inputs", finding, advice)
    return Finding("ok", "sound inputs", names)


class _TestRun:
    """Lets the detector run until each sensor has listened for `seconds`, or has failed."""

    def __init__(self, inputs: Inputs, seconds: float, stop: threading.Event) -> None:
        self._sources = {sensor: given.source for sensor, given in inputs.items()}
        self._seconds, self._stop = seconds, stop
        self._deadline_s = live_clock.now_s() + seconds + _OPENING_LIMIT_S
        self._first_s: dict[str, float] = {}
        self._first_ticks: tuple[int, int] | None = None
        self.idle: float | None = None
        self.readings = dict.fromkeys(self._sources, Readings())
        self.troubles: dict[str, Health] = {}
        self.models: dict[str, str] = {}

    def handle(self, record: Record) -> None:
        if isinstance(record, Window):
            self.models[record.sensor] = record.model

    def tick(self) -> None:
        now_s, waiting = live_clock.now_s(), False
        for sensor, source in self._sources.items():
            readings = self.readings[sensor] = source.readings
            if readings.health and (readings.health.state == "degraded" or readings.has_failed):
                self.troubles.setdefault(sensor, readings.health)
            if readings.received_s or readings.has_failed:
                self._first_s.setdefault(sensor, now_s)
            due_s = self._first_s.get(sensor, now_s) + self._seconds
            waiting |= now_s < due_s and not readings.has_failed
        if len(self._first_s) == len(self._sources):
            idle, total = _processor_ticks()
            self._first_ticks = self._first_ticks or (idle, total)
            if total > self._first_ticks[1]:
                self.idle = (idle - self._first_ticks[0]) / (total - self._first_ticks[1])
        if not waiting or now_s > self._deadline_s:
            self._stop.set()


def _processor_ticks() -> tuple[int, int]:
    """Idle and total time since boot. Work at low priority gives way, so it counts as idle."""
    ticks = [int(word) for word in Path("/proc/stat").read_text().split()[1:9]]
    return ticks[1] + ticks[3] + ticks[4], sum(ticks)


def _check_sensor(sensor: str, trial: _TestRun, rate_hz: float) -> Iterator[Finding]:
    row, readings = SENSORS[sensor], trial.readings[sensor]
    name = row.device
    health = readings.health or Health(sensor, "down", "no answer")
    if health.state != "down":
        health = trial.troubles.get(sensor, health)
    advice = next(text for key, text in _ADVICE.items() if key in health.detail).format(**vars(row))
    if health.state == "down":
        yield Finding("failed", name, health.detail, advice)
        return
    yield Finding("ok", name, readings.description)
    if health.state == "degraded":
        yield Finding("warning", name, health.detail, advice)
    if measured_hz := readings.measured_rate_hz:
        fine = abs(measured_hz / rate_hz - 1) < RATE_TOLERANCE
        finding = f"{measured_hz:,.0f} samples a second measured, of {rate_hz:,.0f}"
        yield _judged(fine, f"{name} rate", finding, _ADVICE["wrong rate"])
    if levels := readings.levels:
        (low_dbfs, high_dbfs), loudest_dbfs = row.useful_dbfs, max(levels.rms_dbfs)
        shown = levels.rms_dbfs if row.samples == "sound" else [loudest_dbfs]
        finding = f"{', '.join(f'{dbfs:.0f}' for dbfs in shown)} dBFS"
        finding += f"; {levels.clipped_fraction:.2%} clipped"
        advice = f"{'Raise' if loudest_dbfs < low_dbfs else 'Lower'} {row.gain_control}."
        yield _judged(low_dbfs <= loudest_dbfs <= high_dbfs, f"{name} level", finding, advice)
    finding = f"{readings.lost_s:.2f} s"
    yield _judged(not readings.lost_s, f"{name} losses", finding, _ADVICE["lost samples"])
    finding = f"from {trial.models[sensor]}" if sensor in trial.models else "none came"
    advice = "Listen for longer with --seconds."
    yield _judged(sensor in trial.models, f"{name} scores", finding, advice)


def _check_disk(folder: Path, inputs: Inputs) -> Finding:
    room_bytes = max(0.0, free_bytes(folder, reserve=True))
    bytes_per_s = {SENSORS[s].samples: 2 * i.channels * i.sample_rate_hz for s, i in inputs.items()}
    sound_bytes_per_s, iq_bytes_per_s = bytes_per_s.get("sound", 0), bytes_per_s.get("iq", 0)
    hours = room_bytes / max(1, sound_bytes_per_s + iq_bytes_per_s) / 3600
    finding = f"{room_bytes / 1e9:.1f} GB at {folder.absolute()}: {hours:,.1f} h of recording"
    advice = "Free some space."
    if iq_bytes_per_s:
        feature_hours = room_bytes / (sound_bytes_per_s + _FEATURE_BYTES_PER_S) / 3600
        finding += f", or about {feature_hours:,.0f} h with --features"
        advice = "Free some space, or record with --features."
    return _judged(hours >= 0.5, "disk", finding, advice)
