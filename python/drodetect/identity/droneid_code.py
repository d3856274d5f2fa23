"""DroneID's channel code, which is LTE's (3GPP TS 36.211 and 36.212): soft bits to a record."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from ..drodetect_python import turbo_decode
from .checksums import dji_crc, lte_crc

SENT_BITS, BLOCK_BITS = 7200, 1408
INTERLEAVER = [(43 * i + 88 * i * i) % BLOCK_BITS for i in range(BLOCK_BITS)]
_STREAM_BITS, _BLANKS, _ROWS = BLOCK_BITS + 4, 28, 45
_ITERATIONS = 8


@cache
def scrambler() -> NDArray[np.uint8]:
    """The Gold sequence that the sent bits are XORed with."""
    x, y = [1] + [0] * 30, [0x12345678 >> bit & 1 for bit in range(31)]
    for n in range(1600 + SENT_BITS - 31):
        x.append(x[n + 3] ^ x[n])
        y.append(y[n + 3] ^ y[n + 2] ^ y[n + 1] ^ y[n])
    return np.array(x[1600:], np.uint8) ^ np.array(y[1600:], np.uint8)


@cache
def rate_matching() -> NDArray[np.intp]:
    """For each sent bit, its place in the encoder's output: data and both parities in turn."""
    columns = np.array([int(f"{column:05b}"[::-1], 2) for column in range(32)])
    order = (columns[:, None] + 32 * np.arange(_ROWS)).ravel()
    data, first, second = (
        3 * (positions - _BLANKS) + stream
        for stream, positions in enumerate((order, order, (order + 1) % len(order)))
    )
    ring = np.roll(np.concatenate([data, np.stack([first, second], axis=1).ravel()]), -2 * _ROWS)
    return np.resize(ring[ring >= 0], SENT_BITS)


def decode_record(soft: NDArray[np.floating]) -> bytes | None:
    """From the soft bits as sent, positive for 0, to the record from its type byte on.

    None unless both checksums are good.
    """
    plain = np.where(scrambler(), -soft, soft)
    combined = np.bincount(rate_matching(), plain, 3 * _STREAM_BITS)
    block = np.packbits(turbo_decode(combined.tolist(), INTERLEAVER, _ITERATIONS)).tobytes()
    end = 1 + block[0]
    if lte_crc(block[:-3]) != block[-3:] or dji_crc(block[:end]) != block[end : end + 2]:
        return None
    return block[1:end]
