"""The pcap and pcapng formats, read as their bytes arrive from a file or a pipe."""

import struct
from collections.abc import Generator, Iterator
from typing import NamedTuple

import msgspec

from ..errors import InputError

_PCAP_UNITS_S = {0xA1B2C3D4: 1e-6, 0xA1B23C4D: 1e-9}
_SECTION, _BYTE_ORDER_MARK = b"\x0a\x0d\x0d\x0a", b"\x4d\x3c\x2b\x1a"
_INTERFACE, _OLD_PACKET, _SIMPLE_PACKET, _PACKET = 1, 2, 3, 6
_TIME_UNIT_OPTION, _TIME_OFFSET_OPTION = 9, 14
_MAX_BLOCK_BYTES = 16 << 20
_DAMAGED = "the capture is damaged"


class Packet(msgspec.Struct, gc=False):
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
        self._magic, self._order = b"", ""
        self._interfaces: list[_Interface] = []
        self._latest_s = 0.0
        self.link_types: set[int] = set()
        """Of every interface so far."""

    @property
    def is_between_packets(self) -> bool:
        return bool(self._magic) and not self._pending

    def feed(self, data: bytes) -> Iterator[Packet]:
        """The packets that these bytes complete."""
        data, start, read_to = self._pending + data, -1, 0
        try:
            # A sniffer that starts again on the same pipe begins with a header again.
            while read_to > start:
                start = read_to
                is_pcapng = self._magic == _SECTION
                if self._magic and not data.startswith(self._magic, start):
                    read_to = yield from (self._blocks if is_pcapng else self._records)(data, start)
                elif len(data) - start >= 24:
                    read_to = self._read_header(data, start)
        except (struct.error, IndexError):
            raise InputError(_DAMAGED) from None
        self._pending = data[start:]

    def _read_header(self, data: bytes, start: int) -> int:
        """Returns where it ends, or its start if it is not all there."""
        self._magic, self._interfaces = data[start : start + 4], []
        if self._magic == _SECTION:
            self._order = "<" if data.startswith(_BYTE_ORDER_MARK, start + 8) else ">"
            (size,) = struct.unpack_from(f"{self._order}I", data, start + 4)
            if not 24 <= size <= _MAX_BLOCK_BYTES:
                raise InputError(_DAMAGED)
            return start + size if start + size <= len(data) else start
        for self._order in "<>":
            magic, link_type = struct.unpack_from(f"{self._order}I16xI", data, start)
            if magic in _PCAP_UNITS_S:
                self._add(_Interface(link_type & 0xFFFF, _PCAP_UNITS_S[magic]))
                return start + 24
        raise InputError("not a pcap or pcapng capture")

    def _add(self, interface: _Interface) -> None:
        self._interfaces.append(interface)
        self.link_types.add(interface.link_type)

    def _records(self, data: bytes, start: int) -> Generator[Packet, None, int]:
        """Of pcap, up to the next header or the first that is not all there. Returns that place."""
        unpack, length = struct.Struct(f"{self._order}4I").unpack_from, len(data)
        link_type, unit_s, _ = self._interfaces[0]
        (magic,) = struct.unpack(f"{self._order}I", self._magic)
        while start + 16 <= length:
            seconds, fraction, size, sent_size = unpack(data, start)
            if seconds == magic:
                break
            if size > _MAX_BLOCK_BYTES:
                raise InputError(_DAMAGED)
            if (end := start + 16 + size) > length:
                break
            time_s = seconds + fraction * unit_s
            yield Packet(link_type, time_s, data[start + 16 : end], size >= sent_size)
            start = end
        return start

    def _blocks(self, data: bytes, start: int) -> Generator[Packet, None, int]:
        """The same for pcapng."""
        order, length = self._order, len(data)
        unpack = struct.Struct(f"{order}2I").unpack_from
        packet_layouts = {
            _PACKET: struct.Struct(f"{order}8x5I"),
            _OLD_PACKET: struct.Struct(f"{order}8xH2x4I"),
        }
        while start + 12 <= length and not data.startswith(_SECTION, start):
            kind, block_size = unpack(data, start)
            if not 12 <= block_size <= _MAX_BLOCK_BYTES:
                raise InputError(_DAMAGED)
            if (end := start + block_size) > length:
                break
            if unpack(data, end - 8)[1] != block_size:
                raise InputError(_DAMAGED)
            if layout := packet_layouts.get(kind):
                number, high, low, size, sent_size = layout.unpack_from(data, start)
                link_type, unit_s, offset_s = self._interfaces[number]
                self._latest_s = (high << 32 | low) * unit_s + offset_s
                kept = data[start + 28 : min(start + 28 + size, end - 4)]
                yield Packet(link_type, self._latest_s, kept, size >= sent_size)
            elif kind == _SIMPLE_PACKET:  # It has no time of its own.
                sent_size = unpack(data, start + 4)[1]
                kept, link_type = data[start + 12 : end - 4][:sent_size], self._interfaces[0][0]
                yield Packet(link_type, self._latest_s, kept, len(kept) == sent_size)
            elif kind == _INTERFACE:
                self._read_interface(data[start + 8 : end - 4])
            start = end
        return start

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
