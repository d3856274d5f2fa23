"""The RF chain's decoders: Remote ID and DJI DroneID."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import pmt

from .. import live_clock
from ..drodetect_python import frame_finder
from ..identity.claims import Frame
from ..identity.dji_record import read_record
from ..identity.droneid import decode_burst
from ..identity.frames import MARKERS
from ..identity.senders import Senders
from ..records import Sighting
from ..rf.survey import native_arguments
from .base import MessageBlock

_BURSTS_PER_S, _BURSTS_AT_ONCE = 30.0, 200.0
"""Bounds the work. A drone sends fewer than two a second."""


def remote_id_demodulator(
    sample_rate: float, sample_format: str = "cf32", center_hz: float = 0.0
) -> Any:
    """IQ in; out of `frames`, the Wi-Fi and Bluetooth frames that may be a drone's.

    `center_hz` is the tuning until an `rx_freq` tag names it; 0 for unknown.
    """
    tuning = native_arguments(sample_rate, sample_format, center_hz, None)[:3]
    return frame_finder(*tuning, [list(marker) for marker in MARKERS])


class _Decoder(MessageBlock):
    """PDUs at `in` give sightings at `sightings`, and word of a flood."""

    def __init__(self, name: str) -> None:
        super().__init__(name, port="sightings", ticks=True)
        self.senders = Senders("rf")
        self._clock_offset_s = -math.inf

    def decode(self, vector: Any, **keys: Any) -> Iterable[Sighting]:
        raise NotImplementedError

    def receive(self, message: Any) -> None:
        keys = pmt.to_python(pmt.car(message))
        self.publish(self.decode(pmt.cdr(message), **keys))
        self._clock_offset_s = keys["time_s"] - live_clock.now_s()
        self.tick()

    def tick(self) -> None:
        # A flood also ends when nothing more arrives.
        if math.isfinite(self._clock_offset_s):
            self.publish(self.senders.health_changes(live_clock.now_s() + self._clock_offset_s))


class remote_id_decoder(_Decoder):
    """Frames at `in`, from `remote_id_demodulator`, give sightings at `sightings`."""

    def __init__(self) -> None:
        super().__init__("remote_id_decoder")

    def decode(self, vector: Any, **keys: Any) -> Iterable[Sighting]:
        origin = keys.pop("origin")
        frame = Frame.from_demodulator(bytes(pmt.u8vector_elements(vector)), **keys)
        return self.senders.read(frame, origin)


class droneid_decoder(_Decoder):
    """Bursts at `in`, from `link_finder`, give sightings at `sightings`."""

    def __init__(self) -> None:
        super().__init__("droneid_decoder")
        self._spent_until_s = -math.inf

    def decode(self, vector: Any, **keys: Any) -> Iterable[Sighting]:
        time_s = max(0.0, keys["time_s"])
        if self._spent_until_s - time_s > _BURSTS_AT_ONCE / _BURSTS_PER_S:
            self.senders.refuse(time_s)
            return []
        self._spent_until_s = max(self._spent_until_s, time_s) + 1 / _BURSTS_PER_S
        samples, sense = np.array(pmt.c32vector_elements(vector), np.complex64), 1
        if keys["mirrored"]:
            samples, sense = samples.conj(), -1
        burst = decode_burst(samples, keys["sample_rate_hz"], sense * keys["offset_hz"])
        if not (burst and (claims := read_record(burst.record))):
            return []
        frequency_hz = keys["center_hz"] + sense * burst.offset_hz
        claims |= {
            "protocol": "dji-droneid",
            "transport": "ocusync",
            "frequency_hz": round(frequency_hz, -3) if keys["center_hz"] else None,
            "strength_db": round(keys["strength_dbfs"], 1),
        }
        return self.senders.join(claims, time_s, keys["origin"])
