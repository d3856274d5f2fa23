"""The pcap and pcapng formats, read as their bytes arrive from a file or a pipe."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from ..errors import InputError

_PCAP_UNITS_S = {0xA1B2C3D4: 1e-6, 0xA1B23C4D: 1e-9}
_SECTION, _BYTE_ORDER_MARK = b"\x0a\x0d\x0d\x0a", b"\x4d\x3c\x2b\x1a"
_INTERFACE, _OLD_PACKET, _SIMPLE_PACKET, _PACKET = 1, 2, 3, 6
_TIME_UNIT_OPTION, _TIME_OFFSET_OPTION = 9, 14
_MAX_BLOCK_BYTES = 16 << 20


class Packet(NamedTuple):
    link_type: int
    time_s: float
    data: bytes
    is_whole: bool = True


class _Interface(NamedTuple):
    link_type: int
    unit_s: float
    offset_s: int = 0


class PcapParser:
    """Takes either format, in either byte order. Its errors leave the naming to the caller."""

    def __init__(self) -> None:
        self._pending = b""
        self._order, self._magic = "", b""
        self._is_pcapng = False
        self._interfaces: list[_Interface] = []
        self._latest_s = 0.0
        self.link_types: set[int] = set()
        """Of every interface so far."""

    @property
    def is_between_packets(self) -> bool:
        return bool(self._order) and not self._pending

    def feed(self, data: bytes) -> Iterator[Packet]:
        """The packets that these bytes complete."""
        data, start = self._pending + data, 0
        try:
            if not self._order and len(data) >= 24:
                start = self._read_file_header(data)
            while self._order and len(data) - start >= (12 if self._is_pcapng else 16):
                if not self._is_pcapng and data.startswith(self._magic, start):
                    # A sniffer that starts again on the same pipe begins with a header again.
                    if len(data) - start < 24:
                        break
                    start += self._read_file_header(data[start : start + 24])
                    continue
                size = self._size_at(data, start)
                if start + size > len(data):
                    break
                block, start = data[start : start + size], start + size
                if packet := self._read_block(block) if self._is_pcapng else self._record(block):
                    yield packet
        except (struct.error, IndexError):
            raise InputError("the capture is damaged") from None
        self._pending = data[start:]

    def _read_file_header(self, data: bytes) -> int:
        if data.startswith(_SECTION):
            self._order, self._is_pcapng = "<", True
            return 0
        for order in "<>":
            magic, link_type = struct.unpack_from(f"{order}I16xI", data)
            if magic in _PCAP_UNITS_S:
                self._order, self._magic, self._interfaces = order, data[:4], []
                self._add(_Interface(link_type & 0xFFFF, _PCAP_UNITS_S[magic]))
                return 24
        raise InputError("not a pcap or pcapng capture")

    def _add(self, interface: _Interface) -> None:
        self._interfaces.append(interface)
        self.link_types.add(interface.link_type)

    def _size_at(self, data: bytes, start: int) -> int:
        if not self._is_pcapng:
            size = 16 + struct.unpack_from(f"{self._order}I", data, start + 8)[0]
        else:
            if data.startswith(_SECTION, start):
                self._order = "<" if data.startswith(_BYTE_ORDER_MARK, start + 8) else ">"
            size = struct.unpack_from(f"{self._order}I", data, start + 4)[0]
        if not 12 <= size <= _MAX_BLOCK_BYTES:
            raise InputError("the capture is damaged")
        return int(size)

    def _record(self, record: bytes) -> Packet:
        seconds, fraction, size, sent_size = struct.unpack_from(f"{self._order}4I", record)
        link_type, unit_s, _ = self._interfaces[0]
        return Packet(link_type, seconds + fraction * unit_s, record[16:], size >= sent_size)

    def _read_block(self, block: bytes) -> Packet | None:
        order = self._order
        (kind,) = struct.unpack_from(f"{order}I", block)
        if block[4:8] != block[-4:]:
            raise InputError("the capture is damaged")
        if block.startswith(_SECTION):
            self._interfaces = []
        elif kind == _INTERFACE:
            self._read_interface(block[8:-4])
        elif kind in (_PACKET, _OLD_PACKET):
            layout = f"{order}{'I' if kind == _PACKET else 'H2x'}4I"
            number, high, low, size, sent_size = struct.unpack_from(layout, block, 8)
            link_type, unit_s, offset_s = self._interfaces[number]
            self._latest_s = (high << 32 | low) * unit_s + offset_s
            return Packet(link_type, self._latest_s, block[28:-4][:size], size >= sent_size)
        elif kind == _SIMPLE_PACKET:  # It has no time of its own.
            (sent_size,) = struct.unpack_from(f"{order}I", block, 8)
            data = block[12:-4][:sent_size]
            return Packet(
                self._interfaces[0].link_type, self._latest_s, data, len(data) == sent_size
            )
        return None

    def _read_interface(self, body: bytes) -> None:
        (link_type,) = struct.unpack_from(f"{self._order}H", body)
        unit_s, offset_s, start = 1e-6, 0, 8
        while start + 4 <= len(body):
            code, size = struct.unpack_from(f"{self._order}HH", body, start)
            if code == _TIME_UNIT_OPTION:
                unit_s = (2.0 if body[start + 4] & 128 else 10.0) ** -(body[start + 4] & 127)
            elif code == _TIME_OFFSET_OPTION:
                (offset_s,) = struct.unpack_from(f"{self._order}q", body, start + 4)
            start += 4 + size + -size % 4
        self._add(_Interface(link_type, unit_s, offset_s))
