"""LTE, LTE-V2X and 5G: OFDM with the symbols of DJI's links, after 3GPP TS 36.211 and 38.211."""

import numpy as np
from numpy.random import Generator
from scipy import fft, signal

from .emitter import Emitter, Pieces, Tape, new_seed, pieces, random_phases, ticks
from .modulation import Samples, ofdm, qam, zadoff_chu

_V2X_S = 13 / 14 * 1e-3
_V2X_BLOCKS = (10, 10, 20, 20, 30, 50)
"""Of the packets on a tape. A 10 MHz channel has 50."""


def _lte_frame(rng: Generator, blocks: int, load: float) -> Tape:
    """Ten subframes: reference signals, control, synchronisation and partly filled blocks."""
    carriers, fft_size = 12 * blocks, 2048 if blocks > 50 else 1024
    used = np.repeat(np.repeat(rng.random((10, blocks // 5)) < load, 60, axis=1), 14, axis=0)
    used[::14] |= rng.random((10, carriers)) < 0.3
    cell = int(rng.integers(6))
    for symbol, shift in ((0, 0), (4, 3)):
        used[symbol::7, (cell + shift) % 6 :: 6] = True
    middle = carriers // 2
    used[[5, 6, 7, 8, 9, 10, 75, 76], middle - 36 : middle + 36] = True
    grid = np.insert(qam(rng, used.shape, 16) * used, middle, 0, axis=1)
    grid[[6, 76], middle - 31 : middle + 32] = zadoff_chu((25, 29, 34)[cell % 3], 63)
    prefixes = [length * fft_size // 2048 for length in [160, *[144] * 6] * 20]
    return Tape(ofdm(grid, fft_size, prefixes), 15e3 * fft_size, 0.55 * 15e3 * carriers)


def lte(rng: Generator, center_hz: float, width_mhz: int, tdd: bool) -> Emitter:
    """A base station; `snr_db` is that of a full subframe. TDD is silent while phones send."""
    blocks, load, phase_s = 5 * width_mhz, rng.uniform(0.05, 1), rng.uniform(0, 10e-3)
    patterns_ms = ([1, 11 / 14, 0, 1, 1], [1, 11 / 14, 0, 0, 1], [1, 3 / 14, 0, 1, 1])
    on_s = 1e-3 * np.array(patterns_ms[rng.integers(3)] if tdd else [1] * 5)

    def schedule(rng: Generator, second: int) -> Pieces:
        numbers, start_s = ticks(second, 1e-3, phase_s)
        ordinary = rng.choice([1, 2, 3, 4, 6, 7, 8, 9], len(numbers))
        subframes = np.where(numbers % 5 == 0, numbers % 10, ordinary)
        sent = pieces(start_s, on_s[numbers % 5], center_hz, subframes * 1e-3)
        return sent[sent["duration_s"] > 0]

    return Emitter(
        "lte",
        180e3 * blocks,
        center_hz,
        lambda rng: _lte_frame(rng, blocks, load),
        schedule,
        new_seed(rng),
        variant="tdd" if tdd else "fdd",
    )


def _carriers(grid: Samples, fft_size: int, spacing_hz: float) -> Tape:
    """Any even number of carriers, with a longer prefix each half millisecond."""
    long_prefix, per_half_ms = 144 + 16 * round(spacing_hz / 15e3), round(7 * spacing_hz / 15e3)
    lengths = np.where(np.arange(len(grid)) % per_half_ms, 144, long_prefix) * fft_size // 2048
    samples = ofdm(np.pad(grid, ((0, 0), (0, 1))), fft_size, lengths.tolist())
    return Tape(samples, spacing_hz * fft_size)


def _v2x_packet(rng: Generator, blocks: int) -> Samples:
    """SC-FDMA: two blocks of control beside the data, each with four reference symbols."""
    parts = []
    for size in (24, 12 * (blocks - 2)):
        part = fft.fft(qam(rng, (13, size)), norm="ortho")
        prime = next(n for n in range(size, 0, -1) if all(n % d for d in range(2, n)))
        for symbol in (2, 5, 8, 11):
            part[symbol] = np.resize(zadoff_chu(int(rng.integers(1, prime)), prime), size)
        parts.append(part)
    below = 120 * int(rng.integers((50 - blocks) // 10 + 1))
    grid = np.pad(np.hstack(parts), ((0, 0), (below, 600 - 12 * blocks - below)))
    return _carriers(grid, 1024, 15e3).samples


def v2x(rng: Generator, center_hz: float) -> Emitter:
    """Passing cars, each with ten packets a second on the 1 ms grid. `snr_db` is in 9 MHz."""
    share, phase_s = 0.01 * rng.integers(2, 16), rng.uniform(0, 1e-3)

    def schedule(rng: Generator, second: int) -> Pieces:
        start_s = ticks(second, 1e-3, phase_s)[1]
        start_s = start_s[rng.random(len(start_s)) < share]
        gains = random_phases(rng, len(start_s)) * 10 ** (rng.uniform(-20, 0, len(start_s)) / 20)
        tape_s = rng.integers(len(_V2X_BLOCKS), size=len(start_s)) * 1e-3
        return pieces(start_s, _V2X_S, center_hz, tape_s, gains)

    def make_tape(rng: Generator) -> Tape:
        return Tape.of_bursts([_v2x_packet(rng, n) for n in _V2X_BLOCKS], 1e-3, 15.36e6, 5.2e6)

    return Emitter("v2x", 9e6, center_hz, make_tape, schedule, new_seed(rng))


def _nr_slots(rng: Generator, blocks: int, load: float) -> Tape:
    """Ten slots, of which the first holds two synchronisation blocks."""
    carriers = 12 * blocks
    used = np.repeat(rng.random(10) < load, 14)[:, None] * np.ones(carriers, np.float32)
    used[::14] = 1  # Control.
    used[2::14] *= np.resize([np.sqrt(2), 0], carriers)
    used[11::14] = used[2::14]
    grid = qam(rng, used.shape, 16) * used
    sequence = signal.max_len_seq(7, state=[0, 1, 1, 0, 1, 1, 1], taps=[4])[0]
    low, cell = int(rng.integers(carriers - 239)), rng.integers(3)
    for symbol in (2, 8):
        block = grid[symbol : symbol + 4, low : low + 240]
        block[:] = qam(rng, block.shape)
        block[0] = np.pad(np.roll(1 - 2 * sequence, -43 * cell), (56, 57))
    return _carriers(grid, 2 ** int(np.ceil(np.log2(1.2 * carriers))), 30e3)


def new_radio(rng: Generator, center_hz: float, width_mhz: int) -> Emitter:
    """A 5G base station. Of five slots it has three and most of a fourth."""
    blocks, load = {10: 24, 20: 51, 40: 106}[width_mhz], rng.uniform(0.1, 1)
    on_s, phase_s = 0.5e-3 * np.array([1, 1, 1, 10 / 14, 0]), rng.uniform(0, 20e-3)

    def schedule(rng: Generator, second: int) -> Pieces:
        numbers, start_s = ticks(second, 0.5e-3, phase_s)
        slots = np.where(numbers % 40, rng.integers(1, 10, len(numbers)), 0)
        sent = pieces(start_s, on_s[numbers % 5], center_hz, slots * 0.5e-3)
        return sent[sent["duration_s"] > 0]

    return Emitter(
        "5g",
        360e3 * blocks,
        center_hz,
        lambda rng: _nr_slots(rng, blocks, load),
        schedule,
        new_seed(rng),
    )
