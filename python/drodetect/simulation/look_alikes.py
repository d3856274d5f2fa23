"""The band's other tenants: 802.15.4, microwave ovens and bare carriers."""

import numpy as np
from numpy.random import Generator

from .emitter import Emitter, Pieces, Tape, new_seed, pieces, random_phases, ticks
from .modulation import Samples, frequency_modulate

_ZIGBEE_CHIPS = np.array([2 * int(chip) - 1 for chip in "11011001110000110101001000101110"])


def _oqpsk(rng: Generator, length_s: float) -> Samples:
    """Half-sine O-QPSK at 2 Mchip/s and 16 MS/s, after the preamble of zeros."""
    symbols = rng.integers(16, size=int(length_s / 16e-6))
    symbols[:8] = 0
    chips = _ZIGBEE_CHIPS[(np.arange(32) - 4 * symbols[:, None]) % 32]
    chips[symbols >= 8, 1::2] *= -1
    i, q = (np.kron(chips.ravel()[k::2], np.sin(np.pi * np.arange(16) / 16)) for k in (0, 1))
    return (i + 1j * np.roll(q, 8)).astype(np.complex64)


def zigbee(rng: Generator, center_hz: float) -> Emitter:
    """Frames at random, or in the 10 ms slots of an industrial network; each is acknowledged."""
    lengths_s = np.array([352e-6, *rng.uniform(0.7e-3, 4.25e-3, 3)])
    share, slotted = rng.uniform(0.02, 0.5), rng.random() < 0.3

    def schedule(rng: Generator, second: int) -> Pieces:
        start_s = second + 10e-3 * np.flatnonzero(rng.random(100) < share)
        start_s += rng.uniform(0, 0 if slotted else 5e-3, len(start_s))
        kinds = rng.integers(1, 4, len(start_s))
        start_s = np.concatenate([start_s, start_s + lengths_s[kinds] + 192e-6])
        kinds = np.concatenate([kinds, 0 * kinds])
        phases = random_phases(rng, len(kinds))
        return pieces(start_s, lengths_s[kinds], center_hz, kinds * 4.3e-3, phases)

    def make_tape(rng: Generator) -> Tape:
        return Tape.of_bursts([_oqpsk(rng, length_s) for length_s in lengths_s], 4.3e-3, 16e6)

    return Emitter("802.15.4", 2e6, center_hz, make_tape, schedule, new_seed(rng))


def oven(rng: Generator, center_hz: float) -> Emitter:
    """A magnetron, pulled up in frequency and back in each half-cycle of the mains that it runs."""
    cycle_s, rate_hz, copies = 1 / rng.choice([50, 60]), 32e6, 3
    on_s, sweep_hz = rng.uniform(0.35, 0.48) * cycle_s, rng.uniform(3e6, 15e6)

    def pulse(rng: Generator) -> Samples:
        progress = np.linspace(0, 1, int(on_s * rate_hz), dtype=np.float32)
        drive = np.sqrt(np.abs(np.sin(np.float32(np.pi) * progress)))
        wander_hz = np.interp(progress, np.linspace(0, 1, 24), rng.normal(0, 0.2e6, 24))
        # It is noisy as it starts and stops.
        hiss_hz = 8e6 * (1 - drive) ** 4 * rng.standard_normal(len(drive), np.float32)
        return frequency_modulate(sweep_hz * (drive - 0.8) + wander_hz + hiss_hz, rate_hz)

    def schedule(rng: Generator, second: int) -> Pieces:
        start_s = ticks(second, cycle_s, 0.0)[1]
        start_s += 2e-3 * (1 + np.sin(start_s / 7))  # The mains' frequency wanders.
        tape_s = rng.integers(copies, size=len(start_s)) * on_s
        return pieces(start_s, on_s, center_hz, tape_s, random_phases(rng, len(start_s)))

    def make_tape(rng: Generator) -> Tape:
        return Tape.of_bursts([pulse(rng) for _ in range(copies)], on_s, rate_hz)

    return Emitter("oven", sweep_hz, center_hz, make_tape, schedule, new_seed(rng))


def carrier(rng: Generator, center_hz: float) -> Emitter:
    """A clock's harmonic or a motion sensor. Its SNR is stated in 100 kHz."""
    return Emitter(
        "carrier",
        100e3,
        center_hz,
        lambda _rng: Tape(np.ones(6000, np.complex64), 1e6),
        lambda _rng, second: pieces(second + np.arange(200) / 200, 1 / 200, center_hz, 0),
        new_seed(rng),
    )
