"""Real frames as waveforms of mean power one: 802.11, Bluetooth advertising and DJI DroneID."""

import struct
import zlib

import numpy as np
from numpy.typing import NDArray

from ..identity import droneid, droneid_code
from ..identity.checksums import bluetooth_crc, dji_crc, lte_crc, plcp_crc
from .modulation import Samples, fsk, ofdm, phasor, pulse_shaped

WIFI_RATE_HZ, BLUETOOTH_RATE_HZ = 40e6, 8e6
DRONEID_RATE_HZ = droneid.RATE_HZ
BARKER = np.array([1, -1, 1, 1, -1, 1, 1, 1, -1, -1, -1])
SHORT_TRAINING = np.array([1, -1, 1, -1, -1, 1, 0, -1, -1, 1, 1, 1, 1])
LONG_TRAINING = np.array(
    [1 if sign == "+" else -1 for sign in "++--++-+-++++++--++-+-++++++--++-+-+-----++--+-+-++++"]
)
_PILOTS = 26 + np.array([-21, -7, 7, 21])
_DATA_CARRIERS = np.setdiff1d(np.arange(53), [*_PILOTS, 26])

Bits = NDArray[np.uint8]


def _bits(data: bytes) -> Bits:
    return np.unpackbits(np.frombuffer(data, np.uint8), bitorder="little")


def _with_fcs(frame: bytes) -> bytes:
    return frame + zlib.crc32(frame).to_bytes(4, "little")


def _scrambled(bits: Bits, seed: int) -> Bits:
    """Each bit XORed with the results four and seven before it. `seed` has the latest in bit 0."""
    sent = [seed >> delay & 1 for delay in range(6, -1, -1)]
    for bit in bits.tolist():
        sent.append(bit ^ sent[-4] ^ sent[-7])
    return np.array(sent[7:], np.uint8)


def _ofdm_mask(count: int, seed: int) -> Bits:
    return np.resize(_scrambled(np.zeros(127, np.uint8), seed), count)


def wifi_ofdm(frame: bytes, seed: int = 93) -> Samples:
    """802.11a/g at 6 Mb/s. `seed`, from 1 to 127, starts the scrambler."""
    sent = _with_fcs(frame)
    header = 0b1011 | len(sent) << 5
    signal = _bits((header | header.bit_count() % 2 << 17).to_bytes(3, "little"))
    payload = _bits(bytes(2) + sent)
    data = np.pad(payload, (0, 6 + -(len(payload) + 6) % 24))
    data ^= _ofdm_mask(len(data), seed)
    data[len(payload) : len(payload) + 6] = 0
    bits = np.concatenate([signal, data])
    generators = ([1, 0, 1, 1, 0, 1, 1], [1, 1, 1, 1, 0, 0, 1])
    coded = np.stack([np.convolve(bits, taps)[: len(bits)] % 2 for taps in generators], axis=1)

    grid = np.zeros((2 + len(bits) // 24, 53), np.complex64)
    grid[0, 2::4], grid[1] = SHORT_TRAINING * (1 + 1j) * np.sqrt(13 / 6), LONG_TRAINING
    place = np.arange(48)
    grid[2:, _DATA_CARRIERS[3 * (place % 16) + place // 16]] = 2 * coded.reshape(-1, 48) - 1
    grid[2:, _PILOTS] = np.outer(1 - 2.0 * _ofdm_mask(len(grid) - 2, 127), [1, 1, 1, -1])
    short, long = ofdm(grid[:2], 128, 0).reshape(2, 128)
    training = [short[64:], short, short, long[64:], long, long]
    return np.concatenate([*training, ofdm(grid[2:], 128, 32)])


def wifi_dsss(frame: bytes, megabits: int = 1, short_preamble: bool = False) -> Samples:
    """802.11b at 1 or 2 Mb/s. The standard allows a short preamble only before 2 Mb/s."""
    sent = _with_fcs(frame)
    header = struct.pack("<BBH", 10 * megabits, 0, 8 * len(sent) // megabits)
    preamble = bytes(7) + b"\xcf\x05" if short_preamble else b"\xff" * 16 + b"\xa0\xf3"
    plain = _bits(preamble + header + plcp_crc(header) + sent)
    bits = _scrambled(plain, 0b1101100 if short_preamble else 0b0011011).astype(int)
    parts = np.split(bits, 8 * np.array([len(preamble), len(preamble) + 6]))
    quarter_turns = [
        2 * part if size == 1 else np.array([0, 1, 3, 2])[2 * part[::2] + part[1::2]]
        for part, size in zip(parts, (1, 1 + short_preamble, megabits), strict=True)
    ]
    # Two more symbols, for the amplifier to fade in.
    symbols = phasor(np.cumsum(np.concatenate([*quarter_turns, [0, 0]])) / 4)
    return pulse_shaped(np.outer(symbols, BARKER).ravel(), 11e6, WIFI_RATE_HZ, 0.9)


def bluetooth_bits(pdu: bytes, channel: int) -> Bits:
    """An advertisement on the 1M PHY, from its preamble to its CRC."""
    bits, state = _bits(pdu + bluetooth_crc(pdu)), 0x40 | channel
    for index in range(len(bits)):
        bits[index] ^= state & 1
        state = state >> 1 ^ (0x44 if state & 1 else 0)
    return np.concatenate([_bits(bytes.fromhex("AAD6BE898E")), bits])


def bluetooth(pdu: bytes, channel: int) -> Samples:
    """With a few microseconds of carrier at each end, as a real radio settles."""
    signs = np.pad(2.0 * bluetooth_bits(pdu, channel) - 1, 3)
    return fsk(signs, 1e6, 250e3, BLUETOOTH_RATE_HZ, 0.5)


def _turbo_parity(bits: Bits) -> tuple[list[int], list[int]]:
    """One encoder's parity, and its tail of inputs and parities."""
    state, parity, tail = 0, [], []
    for bit in bits.tolist():
        fed = (bit ^ state >> 1 ^ state >> 2) & 1
        parity.append((fed ^ state ^ state >> 2) & 1)
        state = (state << 1 | fed) & 7
    for _ in range(3):
        tail += [(state >> 1 ^ state >> 2) & 1, (state ^ state >> 2) & 1]
        state = state << 1 & 7
    return parity, tail


def dji_droneid(record: bytes, symbols: int = 9) -> Samples:
    """A burst that carries a record, given from its type byte on."""
    framed = bytes([len(record)]) + record
    block = (framed + dji_crc(framed)).ljust(droneid_code.BLOCK_BITS // 8 - 3, b"\0")
    bits = np.unpackbits(np.frombuffer(block + lte_crc(block), np.uint8))
    (first, tail), (second, last) = map(_turbo_parity, (bits, bits[droneid_code.INTERLEAVER]))
    coded = np.concatenate([np.stack([bits, first, second], axis=1).ravel(), tail, last])
    mask = droneid_code.scrambler()
    signs = 1 - 2.0 * np.concatenate([mask[:1200], coded[droneid_code.rate_matching()] ^ mask])
    points = (signs[::2] + 1j * signs[1::2]).reshape(7, 600) / np.sqrt(2)
    grid = np.zeros((9, 601), np.complex64)
    grid[[0, *np.add(droneid.DATA_SYMBOLS, 1)]] = np.insert(points, 300, 0, axis=1)
    for index, root in droneid.REFERENCE_ROOTS.items():
        grid[1 + index] = droneid.reference(root)
    return ofdm(grid[-symbols:], droneid.FFT_SIZE, [80, *[droneid.PREFIX] * (symbols - 2), 80])
