"""A drone that says who and where it is, by Remote ID or by DJI DroneID."""

import cmath
import math
import struct
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from ..errors import InputError
from ..identity import dji_record, frames, remote_id
from . import frame_waveforms as waveforms
from .emitter import Emitter, Pieces, Tape, new_seed, pieces, random_phases, ticks
from .flight import Flight
from .modulation import Samples
from .ocusync import DRONEID_CENTERS_HZ

_METRES_PER_DEGREE = 111_195.0
_FIX_S, _MAX_FIXES = 0.5, 120
_ADVERTISING_HZ = {37: 2402e6, 38: 2426e6, 39: 2480e6}
_GROUND_M = 400


@dataclass(frozen=True)
class Broadcaster:
    """A flight on the Earth, with x east and y north. Its pilot stands under its start."""

    flight: Flight
    origin_deg: tuple[float, float] = (47.0, 8.0)
    number: int = 1
    """Ends its serial number and its radio address."""

    @property
    def serial(self) -> str:
        """A DJI Air 2S's, which sends both broadcasts. DroneID leaves out the first five."""
        return f"1581F3YTSIM{self.number % 10**9:09}"

    @property
    def address(self) -> bytes:
        return bytes.fromhex("60601F") + (self.number % 2**24).to_bytes(3)

    @property
    def velocity_m_s(self) -> list[float]:
        flight = self.flight
        return list(np.subtract(flight.to_m, flight.from_m) / (flight.end_s - flight.start_s))

    def position(self, time_s: float) -> tuple[float, float, float]:
        """Latitude, longitude and height."""
        east_m, north_m, height_m = self.flight.position_m(time_s).tolist()
        latitude, longitude = self.origin_deg
        longitude += east_m / _METRES_PER_DEGREE / math.cos(math.radians(latitude))
        return latitude + north_m / _METRES_PER_DEGREE, (longitude + 180) % 360 - 180, height_m

    def messages(self, time_s: float) -> list[bytes]:
        """Remote ID's Basic ID, Location and System."""
        *place, height_m = self.position(time_s)
        east, north, up = self.velocity_m_s
        speed, angle = cmath.polar(complex(north, east))
        is_west, track = divmod(round(math.degrees(angle)) % 360, 180)
        location = struct.pack(
            "<4Bb2i3HB",
            *(0x12, 0x20 | is_west << 1, track, min(254, round(4 * speed))),
            max(-124, min(124, round(2 * up))),
            *(round(degrees * 1e7) for degrees in place),
            *(0, round(2 * (1000 + _GROUND_M + height_m)), round(2 * (1000 + height_m)), 0x4B),
        )
        pilot = (round(degrees * 1e7) for degrees in self.position(-math.inf)[:2])
        system = struct.pack("<2B2iH", 0x42, 1, *pilot, 1)
        parts = (b"\x02\x12" + self.serial.encode(), location, system)
        return [part.ljust(remote_id.MESSAGE_SIZE, b"\0") for part in parts]

    def beacon(self, time_s: float) -> bytes:
        """As a DJI Air 3 lays it out."""
        header = b"\x80\0\0\0" + b"\xff" * 6 + 2 * self.address + struct.pack("<10xHH", 160, 0x420)
        name = f"RID-{self.serial}".encode()
        pack = frames.REMOTE_ID_ELEMENT + b"\0\xf2\x19\x03" + b"".join(self.messages(time_s))
        return header + bytes([0, len(name)]) + name + bytes([221, len(pack)]) + pack

    def advertisements(self, time_s: float) -> list[bytes]:
        """One for each message."""
        start = b"\x42\x25" + self.address[::-1] + b"\x1e" + frames.BLUETOOTH_SERVICE + b"\0"
        return [start + message for message in self.messages(time_s)]

    def droneid_record(self, time_s: float) -> bytes:
        (latitude, longitude), pilot = (
            [round(degrees * dji_record.UNITS_PER_DEGREE) for degrees in self.position(s)[:2]]
            for s in (time_s, -math.inf)
        )
        height_m = self.position(time_s)[2]
        east, north, up = (round(100 * float(np.clip(v, -300, 300))) for v in self.velocity_m_s)
        heading = round(100 * math.degrees(math.atan2(east, north)))
        record = dji_record.FLIGHT_LAYOUT.pack(
            *(dji_record.FLIGHT, 2, 0, 0x1FF7, self.serial[5:].encode(), longitude, latitude),
            *(round(_GROUND_M + height_m), min(32767, round(10 * height_m))),
            *(north, east, up, heading, 0, *pilot, *pilot[::-1], 66),
        )
        return record.ljust(88, b"\0")


class _Kind(NamedTuple):
    modulate: Callable[[Broadcaster, float], list[Samples]]
    """The bursts that tell of one moment. They are sent in turn."""
    rate_hz: float
    width_hz: float
    period_s: float
    centers_hz: tuple[float, ...]
    """Used in turn."""


def _bluetooth(sender: Broadcaster, time_s: float) -> list[Samples]:
    pdus = sender.advertisements(time_s)
    return [waveforms.bluetooth(pdu, channel) for pdu in pdus for channel in _ADVERTISING_HZ]


BROADCASTS = {
    "remote-id": _Kind(
        lambda sender, s: [waveforms.wifi_ofdm(sender.beacon(s), 1 + round(10 * s) % 127)],
        *(waveforms.WIFI_RATE_HZ, 16.6e6, 0.16384, (2437e6,)),
    ),
    "remote-id-dsss": _Kind(
        lambda sender, s: [waveforms.wifi_dsss(sender.beacon(s))],
        *(waveforms.WIFI_RATE_HZ, 16.6e6, 0.2048, (2437e6,)),
    ),
    "remote-id-bluetooth": _Kind(
        _bluetooth, waveforms.BLUETOOTH_RATE_HZ, 1e6, 0.035, tuple(_ADVERTISING_HZ.values())
    ),
    "droneid": _Kind(
        lambda sender, s: [waveforms.dji_droneid(sender.droneid_record(s))],
        *(waveforms.DRONEID_RATE_HZ, 9e6, 0.64, tuple(DRONEID_CENTERS_HZ)),
    ),
}


def make_broadcast(
    name: str,
    sender: Broadcaster,
    seed: int,
    *,
    snr_db: float = 20.0,
    center_hz: float | None = None,
) -> Emitter:
    """On the air during the sender's flight, with fading. Bluetooth keeps to its own channels.

    Its position is renewed twice a second, or 120 times in a flight of over a minute.
    """
    if name not in BROADCASTS:
        raise InputError(f"broadcast {name!r}: expected one of {', '.join(BROADCASTS)}")
    kind, flight = BROADCASTS[name], sender.flight
    rng = np.random.default_rng([seed, *name.encode()])
    centers_hz = np.array([center_hz] if center_hz and kind.width_hz > 1e6 else kind.centers_hz)
    fixes = min(_MAX_FIXES, math.ceil((flight.end_s - flight.start_s) / _FIX_S))
    fixes_s = np.linspace(flight.start_s, flight.end_s, fixes, endpoint=False)
    example = kind.modulate(sender, flight.start_s)
    duration_s = len(example[0]) / kind.rate_hz
    slot_s, phase_s = duration_s + 10e-6, rng.uniform(0, kind.period_s * len(centers_hz))

    def make_tape(_rng: Generator) -> Tape:
        bursts = [burst for fix_s in fixes_s.tolist() for burst in kind.modulate(sender, fix_s)]
        return Tape.of_bursts(bursts, slot_s, kind.rate_hz)

    def schedule(rng: Generator, second: int) -> Pieces:
        numbers, start_s = ticks(second, kind.period_s, phase_s)
        fix = np.maximum(np.searchsorted(fixes_s, start_s, "right") - 1, 0)
        tape_s = (fix * len(example) + numbers % len(example)) * slot_s
        hz = centers_hz[numbers % len(centers_hz)]
        return pieces(start_s, duration_s, hz, tape_s, random_phases(rng, len(start_s)))

    return Emitter(
        *(name, kind.width_hz, centers_hz, make_tape, schedule),
        seed=new_seed(rng),
        snr_db=snr_db,
        error_ppm=rng.uniform(-20, 20),
        rice_db=rng.uniform(6, 15),
        doppler_hz=rng.uniform(2, 30),
        span_s=(flight.start_s, flight.end_s),
    )
