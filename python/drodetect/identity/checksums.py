"""Cyclic redundancy checks that the standard library lacks."""

from functools import cache


@cache
def _table(polynomial: int) -> list[int]:
    values = list(range(256))
    for _ in range(8):
        values = [value >> 1 ^ (polynomial if value & 1 else 0) for value in values]
    return values


def _reflected_crc(data: bytes, polynomial: int, crc: int) -> int:
    table = _table(polynomial)
    for byte in data:
        crc = crc >> 8 ^ table[(crc ^ byte) & 255]
    return crc


_REVERSED_BITS = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


def bluetooth_crc(pdu: bytes) -> bytes:
    """What follows an advertising PDU."""
    return _reflected_crc(pdu, 0xDA6000, 0xAAAAAA).to_bytes(3, "little")


def dji_crc(record: bytes) -> bytes:
    """What follows a DroneID record."""
    return _reflected_crc(record, 0x8408, 0x3692).to_bytes(2, "little")


def lte_crc(block: bytes) -> bytes:
    """CRC-24A, of polynomial 0x864CFB. Its bits go high first, so they are mirrored twice."""
    crc = _reflected_crc(block.translate(_REVERSED_BITS), 0xDF3261, 0)
    return crc.to_bytes(3, "little").translate(_REVERSED_BITS)


def plcp_crc(header: bytes) -> bytes:
    """What follows an 802.11b header."""
    return (_reflected_crc(header, 0x8408, 0xFFFF) ^ 0xFFFF).to_bytes(2, "little")
