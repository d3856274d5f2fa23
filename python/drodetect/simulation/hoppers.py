"""The frequency-hopping links of hobby radio controls."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from .emitter import Emitter, Pieces, Tape, new_seed, pieces, random_phases, ticks
from .modulation import Samples, fsk, lora, packet_bits, signs

_RATE_HZ = 4e6
_PACKETS_ON_TAPE = 6
Modulator = Callable[[Generator, float], Samples]


@dataclass(frozen=True)
class Hopping:
    width_hz: float
    burst_s: float
    period_s: float
    modulate: Modulator
    hop_sequence_hz: Callable[[Generator], NDArray[np.float64]]
    packets_per_hop: int = 1
    offsets_s: tuple[float, ...] = (0.0,)
    """Of the packets in one period."""


def _fsk(bit_rate_hz: float, deviation_hz: float, bt: float = 0.5) -> Modulator:
    return lambda rng, burst_s: fsk(
        packet_bits(rng, int(burst_s * bit_rate_hz)), bit_rate_hz, deviation_hz, _RATE_HZ, bt
    )


def _spread(rng: Generator, burst_s: float) -> Samples:
    """DSMX: each byte is a rotation of one 64-chip code, or of its inverse."""
    code = signs(rng, 64)
    count = int(burst_s * 1e6)
    rotated = [
        rng.choice([-1, 1]) * np.roll(code, rng.integers(64)) for _ in range(count // 64 + 1)
    ]
    return fsk(np.concatenate(rotated)[:count], 1e6, 270e3, _RATE_HZ, 0.5)


def _expresslrs_hops(rng: Generator) -> NDArray[np.float64]:
    """Three shuffles of the 80 channels, each beginning on the sync channel."""
    others = np.delete(np.arange(80), 41)
    return 2400.4e6 + 1e6 * np.concatenate([[41, *rng.permutation(others)] for _ in range(3)])


def _stepped_hops(channels: int, first_hz: float) -> Callable[[Generator], NDArray[np.float64]]:
    return lambda rng: (
        first_hz + 1.5e6 * (np.arange(channels) * rng.choice([7, 11, 13, 17, 23]) % channels)
    )


def _flysky_hops(rng: Generator) -> NDArray[np.float64]:
    return 2400e6 + 0.5e6 * (1 + 10 * rng.permutation(16) + rng.integers(6, size=16))


def _dsmx_hops(rng: Generator) -> NDArray[np.float64]:
    return 2402e6 + 1e6 * rng.permutation(np.arange(rng.integers(3, 5), 76, 2))[:23]


def _dsm2_channels(rng: Generator) -> NDArray[np.float64]:
    return 2402e6 + 1e6 * rng.choice(np.arange(3, 76, 6), 2, replace=False)


def _lora(spreading: int, burst_s: float, period_s: float, packets_per_hop: int = 4) -> Hopping:
    def modulate(rng: Generator, burst_s: float) -> Samples:
        return lora(rng, spreading, 812.5e3, burst_s, _RATE_HZ)

    return Hopping(812.5e3, burst_s, period_s, modulate, _expresslrs_hops, packets_per_hop)


_frsky_hops = _stepped_hops(47, 2404e6)
PROTOCOLS = {
    "expresslrs": {
        "lora-500": _lora(5, 1.507e-3, 2e-3),
        "lora-250": _lora(6, 3.3e-3, 4e-3),
        "lora-150": _lora(7, 5.871e-3, 6.666e-3),
        "lora-50": _lora(9, 18.443e-3, 20e-3, packets_per_hop=2),
        "flrc-1000": Hopping(0.6e6, 0.389e-3, 1e-3, _fsk(650e3, 162.5e3, 1), _expresslrs_hops, 2),
        "gfsk-1000": Hopping(0.5e6, 0.69e-3, 1e-3, _fsk(300e3, 100e3, 1), _expresslrs_hops, 2),
        "dual-150": _lora(7, 5.08e-3, 6.666e-3),
        "dual-100": _lora(7, 7.92e-3, 10e-3),
    },
    "frsky": {
        "d16": Hopping(0.2e6, 4.3e-3, 9e-3, _fsk(70e3, 57e3), _frsky_hops),
        "d16-lbt": Hopping(0.22e6, 3.3e-3, 9e-3, _fsk(100e3, 57e3, 3), _frsky_hops),
    },
    "flysky": {
        "afhds2a": Hopping(0.7e6, 1.2e-3, 3.85e-3, _fsk(500e3, 186e3, 0.7), _flysky_hops),
        "afhds": Hopping(0.7e6, 0.75e-3, 1.51e-3, _fsk(500e3, 186e3, 0.7), _flysky_hops),
    },
    "spektrum": {
        "dsmx-11": Hopping(1e6, 1.35e-3, 11e-3, _spread, _dsmx_hops, 1, (0, 4.01e-3)),
        "dsmx-22": Hopping(1e6, 1.35e-3, 22e-3, _spread, _dsmx_hops, 1, (0, 4.01e-3)),
        "dsm2": Hopping(1e6, 1.35e-3, 22e-3, _spread, _dsm2_channels, 1, (0, 4.01e-3)),
    },
    "futaba": {
        "s-fhss": Hopping(
            0.2e6,
            1.3e-3,
            6.8e-3,
            _fsk(128e3, 38e3, 3),
            _stepped_hops(30, 2403.25e6),
            2,
            (0, 1.625e-3),
        )
    },
}


def hopper(family: str, rng: Generator, variant: str, center_hz: float | None) -> Emitter:
    protocol = PROTOCOLS[family][variant]
    hops_hz = protocol.hop_sequence_hz(rng)
    if center_hz and len(hops_hz) == 2:
        hops_hz[0] = center_hz
    phase_s = rng.uniform(0, 10)
    per_period = np.arange(len(protocol.offsets_s))

    def make_tape(rng: Generator) -> Tape:
        packets = [protocol.modulate(rng, protocol.burst_s) for _ in range(_PACKETS_ON_TAPE)]
        return Tape.of_bursts(packets, protocol.burst_s, _RATE_HZ)

    def schedule(rng: Generator, second: int) -> Pieces:
        numbers, period_start_s = ticks(second, protocol.period_s, phase_s)
        hops = (numbers[:, None] * len(per_period) + per_period) // protocol.packets_per_hop
        jitter_s = rng.normal(0, 3e-6, hops.shape)  # The transmitter's interrupt latency.
        return pieces(
            period_start_s[:, None] + protocol.offsets_s + np.abs(jitter_s),
            protocol.burst_s,
            hops_hz[hops % len(hops_hz)],
            rng.integers(_PACKETS_ON_TAPE, size=hops.shape) * protocol.burst_s,
            random_phases(rng, hops.shape),
        )

    return Emitter(family, protocol.width_hz, hops_hz, make_tape, schedule, new_seed(rng))
