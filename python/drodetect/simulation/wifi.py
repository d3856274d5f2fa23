"""One Wi-Fi channel: beacons, and bursty or streamed OFDM traffic with its acknowledgements."""

import numpy as np
from numpy.random import Generator

from .emitter import Emitter, Pieces, Tape, new_seed, pieces, random_phases, ticks
from .frame_waveforms import BARKER, LONG_TRAINING, SHORT_TRAINING
from .modulation import Samples, ofdm, pulse_shaped, qam, signs

BEACON_INTERVAL_S = 102.4e-3
_PREAMBLE_S, _SYMBOL_S, _SIFS_S, _ACK_S = 20e-6, 4e-6, 16e-6, 8e-6
_DATA_S, _DSSS_S = 6e-3, 3e-3
"""The tape holds a preamble and data, then an 802.11b frame."""


def _preamble(rng: Generator, channels: int) -> Samples:
    """Short and long training and the signal field, repeated on each 20 MHz channel."""
    size = 128 * channels
    grid = np.zeros((3, channels, 64), np.complex64)
    grid[0, :, 8:57:4] = SHORT_TRAINING * (1 + 1j) * np.sqrt(13 / 6)
    grid[1, :, 6:59], grid[2, :, 6:59] = LONG_TRAINING, signs(rng, 53)
    grid[:, :, 32] = 0
    short, long, signal = ofdm(grid.reshape(3, -1)[:, 1:], size, 0).reshape(3, size)
    parts = [short[size // 2 :], short, short, long[size // 2 :], long, long]
    return np.concatenate([*parts, signal[-size // 4 :], signal]) * np.float32(np.sqrt(62 / 52))


def _tape(rng: Generator, channels: int, standard: str) -> Tape:
    rate_hz = 40e6 * channels
    if standard == "ax":  # Symbols of 12.8 µs.
        size, prefix, carriers = 512 * channels, 32 * channels, 256 * channels - 11
    else:
        size, prefix = 128 * channels, 32 * channels
        carriers = 53 if standard == "g" else {1: 57, 2: 117, 4: 245}[channels]
    count = round(_DATA_S * rate_hz)
    grid = qam(rng, (count // (size + prefix) + 1, carriers), int(rng.choice([4, 16, 64])))
    grid[:, carriers // 2 + np.array([-21, -7, 7, 21])] = np.outer(
        signs(rng, len(grid)), [1, 1, 1, -1]
    )
    parts = [np.concatenate([_preamble(rng, channels), ofdm(grid, size, prefix)])[:count]]
    if channels == 1:
        chips = np.outer(signs(rng, round(_DSSS_S * 1e6)), BARKER).ravel()
        parts.append(pulse_shaped(chips, 11e6, rate_hz, 0.9))
    return Tape(np.concatenate(parts), rate_hz, 10e6 * channels)


def wifi(rng: Generator, center_hz: float, load: float, width_mhz: int = 20) -> Emitter:
    """`load` is the mean share of the time that data fills."""
    channels = width_mhz // 20
    standard = str(rng.choice(["g", "n", "n", "ax"] if channels == 1 else ["n", "ax"]))
    data_symbol_s = 13.6e-6 if standard == "ax" else _SYMBOL_S
    station_gains = 10 ** (np.array([0, *rng.uniform(-18, 3, 4)]) / 20)
    beacon_phases_s = rng.uniform(0, BEACON_INTERVAL_S, (rng.integers(1, 4), 1))
    dsss_beacons = center_hz < 3e9 and channels == 1 and rng.random() < 0.8
    beacon_s = rng.uniform(1e-3, 2.9e-3) if dsss_beacons else rng.uniform(0.25e-3, 0.5e-3)
    longest_s = rng.uniform(1e-3, 4e-3)
    stream_period_s = rng.choice([0, 0, 1 / 30, 1 / 60, 20e-3])  # A call or a camera.

    def data_frames(rng: Generator) -> tuple[np.ndarray, np.ndarray]:
        """Starts within the second, and lengths of the data."""
        busy = min(0.85, load * rng.gamma(3, 1 / 3))
        count = int(busy / (0.25 * longest_s + 150e-6)) + 1
        data_s = np.ceil(longest_s * rng.random(count) ** 3 / data_symbol_s) * data_symbol_s
        exchange_s = data_s + 2 * _PREAMBLE_S + _SIFS_S + _ACK_S + 34e-6
        exchange_s += 9e-6 * rng.integers(16, size=count)
        if stream_period_s:
            groups = np.arange(count) * int(1 / stream_period_s) // count
            elapsed_s = np.cumsum(exchange_s) - exchange_s
            in_group_s = elapsed_s - elapsed_s[np.searchsorted(groups, groups)]
            fits = in_group_s + exchange_s < stream_period_s
            return (groups * stream_period_s + in_group_s)[fits], data_s[fits]
        pauses = rng.gamma(0.15, size=count + 1) + 1e-9
        pauses_s = pauses[:-1] / pauses.sum() * max(0.0, 1 - exchange_s.sum())
        start_s = np.cumsum(pauses_s + exchange_s) - exchange_s
        fits = start_s + exchange_s <= 1
        return start_s[fits], data_s[fits]

    def frames(rng: Generator, start_s: np.ndarray, data_s: np.ndarray, gain: np.ndarray) -> Pieces:
        """A preamble, then data from anywhere on the tape."""
        gain = gain * random_phases(rng, len(start_s))
        room = (_DATA_S - _PREAMBLE_S - data_s) // data_symbol_s
        tape_s = _PREAMBLE_S + np.floor(rng.random(len(start_s)) * room) * data_symbol_s
        preambles = pieces(start_s, _PREAMBLE_S, center_hz, 0, gain)
        data = pieces(start_s + _PREAMBLE_S, data_s, center_hz, tape_s, gain)
        return np.concatenate([preambles, data])

    def schedule(rng: Generator, second: int) -> Pieces:
        beacons_s = np.concatenate(
            [ticks(second, BEACON_INTERVAL_S, s)[1] for (s,) in beacon_phases_s]
        )
        beacons_s += rng.exponential(60e-6, len(beacons_s))
        start_s, data_s = data_frames(rng)
        start_s = start_s + second
        ack_s = start_s + _PREAMBLE_S + data_s + _SIFS_S
        collides = (start_s < beacons_s[:, None] + beacon_s) & (ack_s + 30e-6 > beacons_s[:, None])
        start_s, data_s, ack_s = (x[~collides.any(axis=0)] for x in (start_s, data_s, ack_s))
        client = station_gains[rng.integers(1, len(station_gains), size=len(start_s))]
        downlink = rng.random(len(start_s)) < 0.7
        if dsss_beacons:
            beacons = pieces(
                beacons_s, beacon_s, center_hz, _DATA_S, random_phases(rng, len(beacons_s))
            )
        else:
            beacons = frames(rng, beacons_s, np.array(beacon_s), np.ones(1))
        data = frames(rng, start_s, data_s, np.where(downlink, 1, client))
        acks = frames(rng, ack_s, np.array(_ACK_S), np.where(downlink, client, 1))
        return np.concatenate([beacons, data, acks])

    return Emitter(
        "wifi",
        {1: 17.2e6, 2: 36.6e6, 4: 76.6e6}[channels],
        center_hz,
        lambda rng: _tape(rng, channels, standard),
        schedule,
        new_seed(rng),
        variant=standard,
    )
