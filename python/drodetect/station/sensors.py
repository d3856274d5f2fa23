"""From settings, and what is plugged in, to a station's live sources."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ..blocks.chunk_tap import ChunkTap
from ..blocks.hackrf_source import hackrf_source
from ..blocks.live_source import LiveSource
from ..blocks.microphone_source import microphone_source
from ..blocks.tags import audio_item, iq_item
from ..chunk import Chunk
from ..decision.fusion import FusionRule
from ..devices.microphone import list_inputs
from ..devices.microphone_choice import RESPEAKER_RATE_HZ, AbsentError, Input, choose_input
from ..devices.process import DeviceError
from ..errors import InputError
from ..recordings.geometry import read_array
from ..records import Record
from ..rf.scanning import band_plan
from .flowgraph import DetectorFlowgraph, DetectorOptions
from .settings import NONE, MicrophoneSettings, RadioSettings, Settings


class Listener(Protocol):
    """Wants the samples and the decisions, and never keeps its caller waiting."""

    def hear(self, chunk: Chunk) -> None: ...
    def see(self, chunk: Chunk) -> None: ...
    def handle(self, record: Record) -> None: ...


@dataclass(frozen=True)
class Sensors:
    """A source that is None was left out. A rate is then 0."""

    microphone: Any = None
    audio_rate_hz: float = 0.0
    channels: int = 1
    array_m: NDArray[np.float64] | None = None
    radio: Any = None
    iq_rate_hz: float = 0.0

    @property
    def sources(self) -> dict[str, LiveSource]:
        both = {"audio": self.microphone, "rf": self.radio}
        return {sensor: source for sensor, source in both.items() if source}

    def tap(self, flowgraph: Any, listeners: Sequence[Listener]) -> None:
        """Give the listeners each source's chunks."""
        if self.microphone and listeners:
            hearers = [listener.hear for listener in listeners]
            flowgraph.connect(self.microphone, ChunkTap(audio_item(self.channels), hearers))
        if self.radio and listeners:
            viewers = [listener.see for listener in listeners]
            flowgraph.connect(self.radio, ChunkTap(iq_item("ci8"), viewers))


def detector_flowgraph(settings: Settings, sensors: Sensors) -> DetectorFlowgraph:
    """The sources, their chains and fusion, with no outputs yet."""
    microphone, radio = settings.microphone, settings.radio
    options = DetectorOptions(
        audio_model=microphone.model,
        channel=-1 if microphone.channel is None else microphone.channel,
        array_m=sensors.array_m,
        rf_model=radio.model,
        rf_site=radio.site,
        fusion_rule=FusionRule.load(settings.fusion.rule) if settings.fusion.rule else None,
    )
    flowgraph = DetectorFlowgraph(options, live=True)
    if sensors.microphone:
        flowgraph.add_audio(sensors.microphone, sensors.audio_rate_hz, sensors.channels)
    if sensors.radio:
        tunings_hz = [step.center_hz for step in band_plan(radio.plan, sensors.iq_rate_hz).steps]
        chain = flowgraph.add_rf(sensors.radio, sensors.iq_rate_hz, "ci8", tunings_hz)
        flowgraph.msg_connect(chain, "scores", sensors.radio, "scores")
    for source in sensors.sources.values():
        flowgraph.add_health(source)
    return flowgraph


def find_sensors(settings: Settings) -> Sensors:
    """A device that is absent now is still listened for. No device is opened yet."""
    if settings.microphone.name == NONE and settings.radio.device == NONE:
        raise InputError("both the microphone and the radio are left out")
    return Sensors(**_radio(settings.radio), **_microphone(settings.microphone))


def _radio(settings: RadioSettings) -> dict[str, Any]:
    if settings.device == NONE:
        return {}
    source = hackrf_source(
        settings.device,
        settings.sample_rate_hz or 0,
        settings.plan,
        "ci8",
        settings.amp,
        settings.lna_gain_db,
        settings.vga_gain_db,
        settings.bandwidth_hz or 0,
    )
    return {"radio": source, "iq_rate_hz": source.reader.device.sample_rate_hz}


def _microphone(settings: MicrophoneSettings) -> dict[str, Any]:
    if settings.name == NONE:
        return {}
    found = _plugged_in(settings.name)
    array = settings.array or ("respeaker" if found and found.is_array else NONE)
    array_m = None if array == NONE else read_array(array)
    # An absent device's layout is not known. One channel at 16 kHz can be had from any.
    channels = found.channels if found else 1
    if array_m is not None:
        channels = max(channels, len(array_m))
    if settings.channels:
        channels = settings.channels
        if not settings.array and array_m is not None and channels < len(array_m):
            array_m = None
    rate_hz = settings.sample_rate_hz or (found.rate_hz if found else RESPEAKER_RATE_HZ)
    name = settings.name or (found.lasting_name if found and found.is_respeaker else "")
    return {
        "microphone": microphone_source(name, rate_hz, channels),
        "audio_rate_hz": rate_hz,
        "channels": channels,
        "array_m": array_m,
    }


def _plugged_in(name: str) -> Input | None:
    try:
        return choose_input(list_inputs(), name)
    except (AbsentError, DeviceError):
        return None
