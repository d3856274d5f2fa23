"""DJI's links: OcuSync video and control, and DroneID. All are OFDM with carriers 15 kHz apart."""

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from .emitter import Emitter, Pieces, Tape, new_seed, pieces, random_phases, ticks
from .modulation import Samples, ofdm, qam, zadoff_chu

SPACING_HZ = 15e3
DRONEID_CENTERS_HZ = np.array([2414.5, 2429.5, 2444.5, 5756.5, 5776.5, 5796.5, 5816.5]) * 1e6
_PACKETS_ON_TAPE = 8


def _duration_s(symbols: int) -> float:
    return (symbols * (1024 + 72) + 16) / (1024 * SPACING_HZ)


def _packet(grid: Samples, fft_size: int) -> Samples:
    """The first and last prefixes last 5.2 µs, the others 4.7 µs."""
    prefixes = [80, *[72] * (len(grid) - 2), 80]
    return ofdm(grid, fft_size, [length * fft_size // 1024 for length in prefixes])


def _tape(
    rng: Generator, symbols: int, carriers: int, roots: dict[int, int], points: int = 4
) -> Tape:
    """`roots` gives the Zadoff-Chu root of each reference symbol."""
    fft_size = {73: 256, 193: 512, 601: 1024, 1201: 2048}[carriers]
    packets = []
    for _ in range(_PACKETS_ON_TAPE):
        grid = qam(rng, (symbols, carriers), points)
        for symbol, root in roots.items():
            grid[symbol] = zadoff_chu(root, carriers)
        packets.append(_packet(grid, fft_size))
    cutoff_hz = 0.58 * carriers * SPACING_HZ
    return Tape.of_bursts(packets, _duration_s(symbols), fft_size * SPACING_HZ, cutoff_hz)


def _packets(rng: Generator, start_s: np.ndarray, symbols: int, center_hz: ArrayLike) -> Pieces:
    duration_s = _duration_s(symbols)
    tape_s = rng.integers(_PACKETS_ON_TAPE, size=start_s.shape) * duration_s
    return pieces(start_s, duration_s, center_hz, tape_s, random_phases(rng, start_s.shape))


def video(rng: Generator, variant: str, center_hz: float | None) -> Emitter:
    """In flight it fills 66 to 77% of a 5 ms frame; "sparse" leaves gaps of 4 and 6 ms."""
    carriers = 1201 if variant == "20mhz" else 601
    if center_hz is None:
        center_hz = round(rng.uniform(*rng.choice([(2411, 2472), (5736, 5839)]))) * 1e6 + 0.5e6
    symbols = int(rng.integers(16, 18)) if variant.endswith("mhz") else 15
    step_s = _duration_s(symbols) + rng.uniform(0, 30e-6)
    frame_s, offsets_s = 5e-3, np.arange(3) * step_s
    if variant == "sparse":
        frame_s, offsets_s = 10e-3 + 2 * step_s, np.array([0, 4e-3 + step_s])
    elif variant == "idle":
        frame_s, offsets_s, symbols = rng.choice([2e-3, 2.5e-3]), np.zeros(1), 7
    phase_s = rng.uniform(0, frame_s)
    roots = {symbol: int(rng.integers(1, 600)) for symbol in (0, symbols // 2, symbols - 1)}
    points = int(rng.choice([4, 16, 64]))

    def schedule(rng: Generator, second: int) -> Pieces:
        start_s = ticks(second, frame_s, phase_s)[1][:, None] + offsets_s
        return _packets(rng, start_s, symbols, center_hz)

    return Emitter(
        "ocusync-video",
        carriers * SPACING_HZ,
        (center_hz, center_hz),
        lambda rng: _tape(rng, symbols, carriers, roots, points),
        schedule,
        new_seed(rng),
    )


def control(rng: Generator, variant: str, center_hz: float | None) -> Emitter:
    """Half-millisecond hops, 2 to 6 ms apart in a pattern that repeats after 20 to 60 ms."""
    carriers = 193 if variant == "3mhz" else 73
    low_hz, high_hz = (5728e6, 5847e6) if (center_hz or 0) > 5e9 else (2403.5e6, 2480e6)
    hops_hz = rng.permutation(np.arange(low_hz, high_hz, 3e6 if variant == "3mhz" else 2e6))
    steps_s = rng.choice([2e-3, 4e-3, 6e-3], rng.integers(6, 12))
    pattern_s = float(np.clip(steps_s.sum(), 20e-3, None))
    offsets_s = np.cumsum(steps_s) - steps_s + rng.uniform(0, 2e-3)
    roots = {0: int(rng.integers(1, 73))}

    def schedule(rng: Generator, second: int) -> Pieces:
        numbers, start_s = ticks(second, pattern_s, 0.0)
        hops = numbers[:, None] * len(offsets_s) + np.arange(len(offsets_s))
        return _packets(rng, start_s[:, None] + offsets_s, 7, hops_hz[hops % len(hops_hz)])

    return Emitter(
        "ocusync-control",
        carriers * SPACING_HZ,
        (low_hz, high_hz),
        lambda rng: _tape(rng, 7, carriers, roots),
        schedule,
        new_seed(rng),
    )


def droneid(rng: Generator, variant: str, center_hz: float | None) -> Emitter:
    """One burst in 640 ms. With no centre given it cycles through its channels."""
    centers_hz = DRONEID_CENTERS_HZ if center_hz is None else np.array([center_hz])
    symbols = 8 if variant == "8-symbol" else 9
    phase_s = rng.uniform(0, 0.64 * len(centers_hz))

    def schedule(rng: Generator, second: int) -> Pieces:
        numbers, start_s = ticks(second, 0.64, phase_s)
        return _packets(rng, start_s, symbols, centers_hz[numbers % len(centers_hz)])

    return Emitter(
        "droneid",
        601 * SPACING_HZ,
        (centers_hz.min(), centers_hz.max()),
        lambda rng: _tape(rng, symbols, 601, {symbols - 6: 600, symbols - 4: 147}),
        schedule,
        new_seed(rng),
    )
