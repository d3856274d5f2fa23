"""DJI's and Autel's links: video, control and DroneID. All are OFDM, at 15 kHz but for O4."""

import math

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from .emitter import Emitter, Pieces, Tape, new_seed, pieces, random_phases, ticks
from .modulation import Samples, ofdm, qam, zadoff_chu

SPACING_HZ = 15e3
DRONEID_CENTERS_HZ = np.array([2414.5, 2429.5, 2444.5, 5756.5, 5776.5, 5796.5, 5816.5]) * 1e6
O4_CARRIERS = {"o4-10mhz": 301, "o4-20mhz": 567, "o4-40mhz": 1201, "o4-60mhz": 1801}
_PACKETS_ON_TAPE = 8
_O4_FRAME_S = 2.4985e-3
_AUTEL_STEP_S, _AUTEL_STEP_HZ, _AUTEL_LOWEST_HZ = 40e-3, 8.85e6, 5733.1e6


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
    fft_size = max(256, 2 ** math.ceil(math.log2(1.5 * carriers)))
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


def _o4(kind: str, rng: Generator, carriers: int, symbols: int, centers_hz: ArrayLike) -> Emitter:
    """One burst a frame. It begins with up to three symbols that have no prefix."""
    choices_hz, phase_s = np.atleast_1d(centers_hz), rng.uniform(0, _O4_FRAME_S)
    bare, fft_size = int(rng.integers(1, 4)), 2 ** math.ceil(math.log2(1.1 * carriers))
    prefixes = [0] * bare + [72 * fft_size // 1024] * (symbols - bare)
    burst_s = (symbols * fft_size + sum(prefixes)) / (fft_size * 30e3)

    def make_tape(rng: Generator) -> Tape:
        grids = qam(rng, (_PACKETS_ON_TAPE, symbols, carriers), 16)
        bursts = [ofdm(grid, fft_size, prefixes) for grid in grids]
        return Tape.of_bursts(bursts, burst_s, fft_size * 30e3, 0.58 * carriers * 30e3)

    def schedule(rng: Generator, second: int) -> Pieces:
        start_s = ticks(second, _O4_FRAME_S, phase_s)[1]
        tape_s = rng.integers(_PACKETS_ON_TAPE, size=len(start_s)) * burst_s
        hz = rng.choice(choices_hz, len(start_s))
        return pieces(start_s, burst_s, hz, tape_s, random_phases(rng, len(start_s)))

    return Emitter(kind, carriers * 30e3, choices_hz, make_tape, schedule, new_seed(rng))


def _irregular_video(rng: Generator, variant: str, center_hz: float | None) -> Emitter:
    """Bursts of many lengths. The DJI FPV drone stays on its channel, and Autel steps over ten."""
    centers_hz = np.array([center_hz or rng.choice([5745.5e6, 5770.5e6])])
    carriers, (fewest, most), share = int(rng.choice([601, 1201])), (2, 49), 0.7
    if variant == "autel":
        steps = rng.permutation(10)
        lowest_hz = center_hz - _AUTEL_STEP_HZ * steps[0] if center_hz else _AUTEL_LOWEST_HZ
        centers_hz = lowest_hz + _AUTEL_STEP_HZ * steps
        carriers, (fewest, most), share = 667, (7, 34), 0.45

    def schedule(rng: Generator, second: int) -> Pieces:
        burst_s = (rng.integers(fewest, most + 1, 800) * 1096 + 8) / (1024 * SPACING_HZ)
        taken_s = burst_s * (1 + (1 / share - 1) * rng.uniform(0.5, 1.5, len(burst_s)))
        fits = np.cumsum(taken_s) <= 1
        start_s = second + (np.cumsum(taken_s) - taken_s)[fits]
        hz = centers_hz[(start_s // _AUTEL_STEP_S).astype(int) % len(centers_hz)]
        tape_s = rng.integers(_PACKETS_ON_TAPE, size=len(start_s)) * _duration_s(most)
        return pieces(start_s, burst_s[fits], hz, tape_s, random_phases(rng, len(start_s)))

    return Emitter(
        "ocusync-video",
        carriers * SPACING_HZ,
        centers_hz,
        lambda rng: _tape(rng, most, carriers, {0: 211}, 16),
        schedule,
        new_seed(rng),
    )


def video(rng: Generator, variant: str, center_hz: float | None) -> Emitter:
    """In flight it fills 66 to 77% of a 5 ms frame; "sparse" leaves gaps of 4 and 6 ms."""
    if variant in ("fpv", "autel"):
        return _irregular_video(rng, variant, center_hz)
    carriers = 1201 if variant == "20mhz" else 601
    if center_hz is None:
        center_hz = round(rng.uniform(*rng.choice([(2411, 2472), (5736, 5839)]))) * 1e6 + 0.5e6
    if variant in O4_CARRIERS:
        return _o4("ocusync-video", rng, O4_CARRIERS[variant], int(rng.integers(13, 18)), center_hz)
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
        center_hz,
        lambda rng: _tape(rng, symbols, carriers, roots, points),
        schedule,
        new_seed(rng),
    )


def control(rng: Generator, variant: str, center_hz: float | None) -> Emitter:
    """Half-millisecond hops, 2 to 6 ms apart in a pattern that repeats after 20 to 60 ms."""
    carriers = {"3mhz": 193, "o3": 147, "autel": 91}.get(variant, 73)
    low_hz, high_hz = (5728e6, 5847e6) if (center_hz or 0) > 5e9 else (2403.5e6, 2480e6)
    if variant == "o4":
        centers_hz = np.r_[
            center_hz or rng.uniform(low_hz, high_hz), rng.uniform(low_hz, high_hz, 3)
        ]
        return _o4("ocusync-control", rng, 2 * int(rng.integers(73, 112)) + 1, 12, centers_hz)
    hops_hz = rng.permutation(np.arange(low_hz, high_hz, 3e6 if carriers > 100 else 2e6))
    steps_s = rng.choice([2e-3, 4e-3, 6e-3], rng.integers(6, 12))
    symbols = 7
    if variant == "o3":
        steps_s = np.array([4e-3, 6e-3] * 2)
    elif variant == "autel":
        steps_s, symbols = np.array([25e-3]), 18
    pattern_s = float(np.clip(steps_s.sum(), 20e-3, None))
    offsets_s = np.cumsum(steps_s) - steps_s + rng.uniform(0, 2e-3)
    roots = {0: int(rng.integers(1, 73))}

    def schedule(rng: Generator, second: int) -> Pieces:
        numbers, start_s = ticks(second, pattern_s, 0.0)
        hops = numbers[:, None] * len(offsets_s) + np.arange(len(offsets_s))
        sent = _packets(rng, start_s[:, None] + offsets_s, symbols, hops_hz[hops % len(hops_hz)])
        if variant != "autel":
            return sent
        short = sent.copy()  # Each slot has a long packet and a short one.
        short["start_s"] += 3e-3
        short["duration_s"] = _duration_s(4)
        return np.concatenate([sent, short])

    return Emitter(
        "ocusync-control",
        carriers * SPACING_HZ,
        (low_hz, high_hz),
        lambda rng: _tape(rng, symbols, carriers, roots),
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
        centers_hz,
        lambda rng: _tape(rng, symbols, 601, {symbols - 6: 600, symbols - 4: 147}),
        schedule,
        new_seed(rng),
    )
