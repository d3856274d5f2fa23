"""The one way through: sources, chains, fusion, the log, then the outputs."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import pmt
from gnuradio import gr

from ..audio.arrays import MicrophoneArray
from ..blocks.fusion import PATIENCE_S, fusion
from ..blocks.messages import to_message
from ..blocks.sinks import ChunkTap, record_sink
from ..chunk import Chunk
from ..decision.drones import DroneRule
from ..decision.fusion import FusionRule
from ..decision.model import load_model
from ..recordings.geometry import ArrayChoice, array_of
from ..records import Health, Record


@dataclass(frozen=True)
class Input:
    """A sensor's source, and how to make the chain that scores it."""

    source: Any
    chain: Callable[..., Any] | None
    """None for a source that has a `scores` port itself. Its stream is then thrown away."""
    sample_rate_hz: float = 0.0
    channels: int = 1
    channel: int | None = None
    sample_format: str = ""
    array: MicrophoneArray | None = None
    recorded_channels: int | None = None
    """The first so many, where the others only wait for an array."""
    about: Callable[[], object] = field(default=dict)
    """What a recording notes of the device."""

    def tap(self, flowgraph: gr.top_block, receiver: Callable[[Chunk], object]) -> None:
        flowgraph.connect(self.source, ChunkTap(self.source.item, receiver))


Inputs = Mapping[str, Input]
"""By sensor."""


@dataclass(frozen=True)
class DetectorOptions:
    """Choices that a replay and a live run share. An empty path means the default."""

    audio_model: str | Path = ""
    channel: int = -1
    array_m: ArrayChoice = None
    rf_model: str | Path = ""
    rf_site: str | Path = ""
    fusion_rule: FusionRule | None = None
    false_alarms_a_day: float = 0

    def check(self) -> None:
        """Refuse an unusable model now, rather than once for every recording."""
        for path, sensor in ((self.audio_model, "audio"), (self.rf_model, "rf")):
            if path:
                load_model(path, sensor=sensor)
        if self.false_alarms_a_day:
            load_model(self.audio_model or "default").threshold_for(self.false_alarms_a_day)
        if self.rf_site:
            from ..rf.site import load_site

            load_site(self.rf_site)

    def audio(self, source: Any, rate_hz: float, channels: int) -> Input:
        # Each chain's libraries are loaded only for a recording that has its sensor.
        from ..blocks.audio_chain import audio_chain

        array, channel = array_of(self.array_m), None if self.channel < 0 else self.channel
        settings = self.audio_model, self.channel, array, self.false_alarms_a_day
        chain = partial(audio_chain, rate_hz, channels, *settings)
        return Input(source, chain, rate_hz, channels, channel, array=array)

    def rf(
        self, source: Any, rate_hz: float, sample_format: str, tunings_hz: Iterable[Any] = ()
    ) -> Input:
        """Given the source's one tuning, a model trained at another is refused."""
        from ..blocks.rf_chain import rf_chain

        tunings = set(tunings_hz)
        center_hz = (len(tunings) == 1 and tunings.pop()) or 0.0
        chain = partial(rf_chain, rate_hz, sample_format, center_hz, self.rf_model, self.rf_site)
        return Input(source, chain, rate_hz, sample_format=sample_format)


class DetectorFlowgraph(gr.top_block):
    """Add the outputs, and give it to `drodetect.run`."""

    def __init__(
        self,
        inputs: Inputs,
        rule: FusionRule | None = None,
        drone_rule: DroneRule | None = None,
        *,
        live: bool,
    ) -> None:
        super().__init__("drodetect", catch_exceptions=False)
        self.inputs = inputs
        self.chains = {sensor: given.chain() for sensor, given in inputs.items() if given.chain}
        self.fusion = fusion(rule, None, PATIENCE_S if live else 0.0, drone_rule)
        self._decisions: Any = self.fusion
        for sensor, given in inputs.items():
            source, chain = given.source, self.chains.get(sensor)
            self.connect(source, chain or _null_sink(source))
            self.msg_connect(chain or source, "scores", self.fusion, "in")
            if _has_port(source.message_ports_out(), "health"):
                self.msg_connect(source, "health", self.fusion, "in")
            if _has_port(source.message_ports_in(), "scores"):  # They steer a scan.
                self.msg_connect(chain, "scores", source, "scores")

    def announce(self, health: Health) -> None:
        """Send word of something other than a sensor to the log and the outputs."""
        self.fusion._post(pmt.intern("in"), to_message(health))

    def add_log(self, log: Any) -> None:
        """Outputs added after this hear of a record only once it is stored."""
        self.add_output(log)
        self._decisions = log

    def add_output(self, output: Any) -> None:
        self.msg_connect(self._decisions, "records", output, "in")

    def add_receiver(self, receiver: Callable[[Record], object]) -> None:
        """It gets every record, on a thread of its own."""
        self.add_output(record_sink(receiver, with_status=True))

    def release(self) -> None:
        """Free the buffers after the last run."""
        for chain in self.chains.values():
            chain.release()


def _null_sink(source: Any) -> Any:
    from gnuradio import blocks  # Slow to import, and seldom needed.

    return blocks.null_sink(source.output_signature().sizeof_stream_item(0))


def _has_port(ports: Any, name: str) -> bool:
    return name in pmt.to_python(ports)
