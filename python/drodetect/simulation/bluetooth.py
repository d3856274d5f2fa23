"""Bluetooth classic and Low Energy: hoppers on a timing grid, and so the nearest look-alikes."""

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from .emitter import Emitter, Pieces, Tape, new_seed, pieces, random_phases, ticks
from .modulation import Samples, fsk, packet_bits, phasor, pulse_shaped

SLOT_S = 625e-6
_RATE_HZ = 8e6
_COPIES = 2
_BAND_HZ = (2402e6, 2480e6)
_DATA_CHANNELS_HZ = 1e6 * np.array([*range(2404, 2426, 2), *range(2428, 2480, 2)])


class _Packets:
    """A tape with a few packets of each given length."""

    def __init__(self, lengths_s: list[float], bit_rate_hz: float, index: float, edr: bool) -> None:
        self._lengths_s = np.array(lengths_s)
        self._slot_s = max(lengths_s) + 5e-6
        self._bit_rate_hz, self._index, self._edr = bit_rate_hz, index, edr

    def tape(self, rng: Generator) -> Tape:
        packets = [self._modulate(rng, s) for s in self._lengths_s for _ in range(_COPIES)]
        return Tape.of_bursts(packets, self._slot_s, _RATE_HZ)

    def _modulate(self, rng: Generator, length_s: float) -> Samples:
        bits = packet_bits(rng, int(length_s * self._bit_rate_hz), preamble=8)
        packet = fsk(bits, self._bit_rate_hz, self._index * self._bit_rate_hz / 2, _RATE_HZ, 0.5)
        if self._edr and len(bits) > 200:  # The payload after the header is 8DPSK.
            payload = pulse_shaped(
                phasor(rng.integers(8, size=len(bits) - 131) / 8), 1e6, _RATE_HZ, 0.4
            )
            packet[-len(payload) :] = payload
        return packet

    def send(
        self, rng: Generator, start_s: np.ndarray, kind: ArrayLike, hz: ArrayLike, gain: float = 1
    ) -> Pieces:
        """`kind` counts along the lengths."""
        slots = _COPIES * np.asarray(kind) + rng.integers(_COPIES, size=start_s.shape)
        gains = gain * random_phases(rng, start_s.shape)
        return pieces(start_s, self._lengths_s[kind], hz, slots * self._slot_s, gains)


def classic(rng: Generator, load: float) -> Emitter:
    """A piconet: voice at fixed intervals, music in five-slot packets, or mixed data."""
    use = str(rng.choice(["voice", "music", "periodic", "data"]))
    lengths_s = [126e-6, 366e-6, rng.uniform(1.2e-3, 1.62e-3), rng.uniform(2e-3, 2.87e-3)]
    packets = _Packets(lengths_s, 1e6, 0.32, edr=rng.random() < 0.6)
    slots_of_kind = np.array([1, 1, 3, 5])
    channels = np.arange(79)
    if rng.random() < 0.6:  # Adaptive hopping avoids a Wi-Fi channel.
        channels = channels[np.abs(channels - rng.choice([10, 35, 60])) > 10]
    frame_slots = int(
        rng.choice([6, 12] if use == "voice" else [6, 8, 16, 32] if use == "periodic" else [6])
    )
    phase_s, reply_gain = rng.uniform(0, 1), 10 ** (rng.uniform(-12, 3) / 20)
    fixed_kind = {"voice": 1, "music": 3}.get(use, int(rng.integers(2, 4)))

    def schedule(rng: Generator, second: int) -> Pieces:
        start_s = ticks(second, frame_slots * SLOT_S, phase_s)[1]
        if use in ("music", "data"):
            start_s = start_s[rng.random(len(start_s)) < load]
        kinds = np.full(len(start_s), fixed_kind)
        if use == "data":
            kinds = rng.integers(4, size=len(start_s))
            start_s = start_s + SLOT_S * (rng.integers(6 - slots_of_kind[kinds]) // 2 * 2)
        hz = _BAND_HZ[0] + 1e6 * rng.choice(channels, (2, len(start_s)))
        reply_s = start_s + slots_of_kind[kinds] * SLOT_S
        reply_hz = hz[0 if len(channels) < 79 else 1]
        replies = packets.send(rng, reply_s, int(use == "voice"), reply_hz, reply_gain)
        return np.concatenate([packets.send(rng, start_s, kinds, hz[0]), replies])

    return Emitter("bluetooth", 1e6, _BAND_HZ, packets.tape, schedule, new_seed(rng), variant=use)


def ble_connection(rng: Generator) -> Emitter:
    """A packet and its reply 150 µs later, on a new channel at each connection event."""
    interval_s = 1.25e-3 * rng.choice([6, 6, 8, 9, 12, 16, 24, 36, 40, 80])
    bit_rate_hz = float(rng.choice([1e6, 1e6, 2e6]))
    lengths_s = np.array([80, rng.integers(120, 330), rng.integers(600, 2121)]) / bit_rate_hz
    packets = _Packets(list(lengths_s), bit_rate_hz, 0.5, edr=False)
    shares = rng.dirichlet([0.4, 0.4, 0.4])
    step, phase_s = int(rng.integers(5, 17)), rng.uniform(0, 10)
    reply_gain = 10 ** (rng.uniform(-12, 3) / 20)

    def schedule(rng: Generator, second: int) -> Pieces:
        numbers, start_s = ticks(second, interval_s, phase_s)
        hz = _DATA_CHANNELS_HZ[numbers * step % 37]
        kinds = rng.choice(3, len(numbers), p=shares)
        replies = packets.send(rng, start_s + lengths_s[kinds] + 150e-6, 0, hz, reply_gain)
        return np.concatenate([packets.send(rng, start_s, kinds, hz), replies])

    return Emitter("ble", bit_rate_hz, _BAND_HZ, packets.tape, schedule, new_seed(rng))


def ble_advertiser(rng: Generator) -> Emitter:
    """The same packet on three channels, at an interval with up to 10 ms added at random."""
    interval_s, phase_s = rng.choice([0.025, 0.035, 0.105, 0.185, 0.275, 1.005]), rng.random()
    length_s = rng.uniform(150e-6, 376e-6)
    offsets_s = np.arange(3) * (length_s + rng.uniform(200e-6, 900e-6))
    packets = _Packets([length_s], 1e6, 0.5, edr=False)

    def schedule(rng: Generator, second: int) -> Pieces:
        due_s = ticks(second, interval_s, phase_s)[1]
        start_s = (due_s + rng.uniform(0, 10e-3, len(due_s)))[:, None] + offsets_s
        return packets.send(rng, start_s, 0, [2402e6, 2426e6, 2480e6])

    return Emitter("ble-advertising", 1e6, _BAND_HZ, packets.tape, schedule, new_seed(rng))
