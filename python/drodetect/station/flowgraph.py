"""The one way through: sources, chains, fusion, the log, then the outputs."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Self

import pmt
from gnuradio import gr

from ..audio.arrays import MicrophoneArray
from ..blocks.fusion import PATIENCE_S, fusion
from ..blocks.messages import to_message
from ..blocks.sinks import ChunkTap, record_sink
from ..chunk import Chunk
from ..decision.drones import DroneRule
from ..decision.fusion import FusionRule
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
    array: MicrophoneArray | None = None
    sample_format: str = ""
    recorded_channels: int | None = None
    """The first so many, where the others only wait for an array."""
    about: Callable[[], object] = field(default=dict)
    """What a recording notes of the device."""

    # Each chain's libraries are loaded only where there is its sensor.
    @classmethod
    def of_sound(
        cls,
        source: Any,
        rate_hz: float,
        model: str | Path = "",
        channel: int | None = None,
        array: MicrophoneArray | None = None,
        false_alarms_a_day: float = 0,
    ) -> Self:
        from ..blocks.audio_chain import audio_chain

        (channels,), chosen = source.item.shape, -1 if channel is None else channel
        chain = partial(audio_chain, rate_hz, channels, model, chosen, array, false_alarms_a_day)
        return cls(source, chain, rate_hz, channels, channel, array)

    @classmethod
    def of_iq(
        cls,
        source: Any,
        rate_hz: float,
        tunings_hz: Iterable[float | None] = (),
        model: str | Path = "",
        site: str | Path = "",
    ) -> Self:
        """Given the source's one tuning, a model trained at another is refused."""
        from ..blocks.rf_chain import rf_chain

        tunings, sample_format = set(tunings_hz), "ci8" if source.item.shape else "cf32"
        center_hz = (len(tunings) == 1 and tunings.pop()) or 0.0
        chain = partial(rf_chain, rate_hz, sample_format, center_hz, model, site)
        return cls(source, chain, rate_hz, sample_format=sample_format)

    def tap(self, flowgraph: gr.top_block, receiver: Callable[[Chunk], object]) -> None:
        flowgraph.connect(self.source, ChunkTap(self.source.item, receiver))


Inputs = Mapping[str, Input]
"""By sensor."""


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
