"""Takes Wi-Fi frames and Bluetooth advertisements out of the headers that capture tools add."""

import struct
import zlib
from collections.abc import Callable, Iterator

from ..errors import InputError
from .checksums import bluetooth_crc
from .claims import Frame
from .frames import ACTION, BEACON, BLUETOOTH_SERVICE, PROBE_RESPONSE
from .pcap import Packet

RADIOTAP = 127
_BROADCASTS = (BEACON, PROBE_RESPONSE, ACTION)
_FCS_RESIDUE = 0x2144DF1C
_RADIOTAP_FIELDS = ((8, 8), (1, 1), (1, 1), (4, 2), (2, 2), (1, 1))
"""Size and alignment of the time, flags, rate, channel, hop set and signal."""
_HAS_FCS, _BAD_FCS = 0x10, 0x40
_ADVERTISING = bytes.fromhex("D6BE898E")
_MAX_FRAGMENTED = 64


class LinkLayers:
    """Reads the packets of one capture. A bad checksum or a malformed header gives nothing."""

    def __init__(self) -> None:
        self._keeps_fcs: set[int] = set()
        self._fragments: dict[bytes, bytes] = {}

    def frames(self, packet: Packet) -> list[Frame]:
        """They carry the packet's time."""
        read = LINK_TYPES.get(packet.link_type)
        try:
            return list(read(self, packet)) if read else []
        except (struct.error, IndexError):
            return []

    def _wifi(
        self,
        packet: Packet,
        start: int,
        has_fcs: bool | None = None,
        frequency_mhz: int = 0,
        signal_dbm: int | None = None,
    ) -> Iterator[Frame]:
        """Where the header does not say, one good checksum shows that the tool keeps them."""
        if packet.data[start] not in _BROADCASTS:
            return
        data = packet.data[start:]
        if zlib.crc32(data) == _FCS_RESIDUE:
            data = data[:-4]
            self._keeps_fcs.add(packet.link_type)
        elif has_fcs or (has_fcs is None and packet.link_type in self._keeps_fcs):
            return
        yield Frame("wifi", data, packet.time_s, frequency_mhz * 1e6 or None, signal_dbm)

    def _bare_wifi(self, packet: Packet) -> Iterator[Frame]:
        return self._wifi(packet, 0)

    def _radiotap(self, packet: Packet) -> Iterator[Frame]:
        data = packet.data
        size, present = struct.unpack_from("<HI", data, 2)
        if data[size] not in _BROADCASTS:
            return
        start, fields = 8, {}
        while data[start - 1] & 128:  # Another word of presence bits follows.
            start += 4
        for bit, (field_size, alignment) in enumerate(_RADIOTAP_FIELDS):
            if present >> bit & 1:
                start += -start % alignment
                fields[bit], start = data[start : start + field_size], start + field_size
        flags = fields.get(1, b"\0")[0]
        if not flags & _BAD_FCS:
            frequency_mhz = int.from_bytes(fields.get(3, b"")[:2], "little")
            signal_dbm = int.from_bytes(fields[5], signed=True) if 5 in fields else None
            yield from self._wifi(packet, size, bool(flags & _HAS_FCS), frequency_mhz, signal_dbm)

    def _prism(self, packet: Packet) -> Iterator[Frame]:
        """Also AVS. Each gives its size in its second word, in a byte order of the host's."""
        size = min(struct.unpack_from(f"{order}I", packet.data, 4)[0] for order in "<>")
        return self._wifi(packet, size)

    def _ppi(self, packet: Packet) -> Iterator[Frame]:
        is_aligned, size, link_type = struct.unpack_from("<xBHI", packet.data)
        if link_type == RADIOTAP:
            yield from self._radiotap(Packet(RADIOTAP, packet.time_s, packet.data[size:]))
        if link_type != 105:
            return
        start = 8
        while start < size:
            kind, field_size = struct.unpack_from("<HH", packet.data, start)
            if kind == 2:  # The fields common to 802.11.
                flags, mhz, signal_dbm = struct.unpack_from("<H2xH4xb", packet.data, start + 12)
                if not flags & 4:
                    yield from self._wifi(packet, size, bool(flags & 1), mhz, signal_dbm)
                return
            start += 4 + field_size + (-field_size % 4 if is_aligned & 1 else 0)
        yield from self._wifi(packet, size)

    def _bluetooth(
        self,
        packet: Packet,
        start: int = 0,
        is_checked: bool = False,
        frequency_hz: float | None = None,
        signal_dbm: int | None = None,
    ) -> Iterator[Frame]:
        """On the coded PHY, a byte lies between the access address and the PDU."""
        data = packet.data[start:]
        if not data.startswith(_ADVERTISING) or BLUETOOTH_SERVICE not in data:
            return
        for is_coded in (False, True):
            rest = data[4 + is_coded :]
            pdu, crc = rest[: 2 + rest[1]], rest[2 + rest[1] :]
            # Some sniffers check the CRC themselves, and write zeros in its place.
            if crc[:3] == bluetooth_crc(pdu) or (is_checked and crc == bytes(3)):
                frame = Frame("bluetooth", pdu, packet.time_s, frequency_hz, signal_dbm)
                yield frame._replace(link="bluetooth-long-range") if is_coded else frame
                return

    def _bluetooth_with_header(self, packet: Packet) -> Iterator[Frame]:
        channel, signal_dbm, flags = struct.unpack_from("<Bb6xH", packet.data)
        is_checked, is_good = flags & 0x400, flags & 0x800
        if is_good or not is_checked:
            signal_dbm = signal_dbm if flags & 2 else None
            frequency_hz = 2402e6 + 2e6 * channel
            yield from self._bluetooth(packet, 10, bool(is_checked), frequency_hz, signal_dbm)

    def _nordic(self, packet: Packet) -> Iterator[Frame]:
        flags, channel, weakness_db = packet.data[8:11].ljust(3, b"\0")
        data_mhz = 2404 + 2 * channel + 2 * (channel > 10)
        frequency_hz = 1e6 * {37: 2402, 38: 2426, 39: 2480}.get(channel, data_mhz)
        if flags & 1:
            yield from self._bluetooth(packet, 17, True, frequency_hz, -weakness_db)

    def _hci(self, packet: Packet) -> Iterator[Frame]:
        """A host's view of its adapter's advertising reports. The adapter has checked them."""
        start, event_mark = {187: (1, 4), 201: (5, 4), 254: (4, 3)}[packet.link_type]
        event = packet.data[start:]
        if packet.data[start - 1] != event_mark or event[0] != 0x3E or event[2] not in (2, 13):
            return
        is_extended, reports = event[2] == 13, event[4:]
        for _ in range(event[3]):
            if is_extended:
                kind, address, phy, signal_dbm, size = struct.unpack_from("<Hx6sB3xb9xB", reports)
                data, reports = reports[24 : 24 + size], reports[24 + size :]
            else:
                kind, phy, (address, size) = 0, 1, struct.unpack_from("<2x6sB", reports)
                data, signal_dbm = struct.unpack_from(f"{size}sb", reports, 9)
                reports = reports[10 + size :]
            data = self._fragments.pop(address, b"") + data
            if kind >> 5 & 3 == 1:  # More follows.
                if len(self._fragments) >= _MAX_FRAGMENTED:
                    del self._fragments[next(iter(self._fragments))]
                self._fragments[address] = data[:1650]
            elif BLUETOOTH_SERVICE in data:
                pdu = b"\x02\0" + address + data
                signal_dbm = None if signal_dbm == 127 else signal_dbm
                frame = Frame("bluetooth", pdu, packet.time_s, None, signal_dbm)
                yield frame._replace(link="bluetooth-long-range") if phy == 3 else frame


LINK_TYPES: dict[int, Callable[[LinkLayers, Packet], Iterator[Frame]]] = {
    105: LinkLayers._bare_wifi,
    119: LinkLayers._prism,
    RADIOTAP: LinkLayers._radiotap,
    163: LinkLayers._prism,
    187: LinkLayers._hci,
    192: LinkLayers._ppi,
    201: LinkLayers._hci,
    251: LinkLayers._bluetooth,
    254: LinkLayers._hci,
    256: LinkLayers._bluetooth_with_header,
    272: LinkLayers._nordic,
}
"""By their numbers at tcpdump.org."""


def require_radio_links(link_types: set[int]) -> None:
    """Refuses a capture in which no drone could ever show."""
    if link_types and link_types.isdisjoint(LINK_TYPES):
        raise InputError(
            f"link type {min(link_types)} is neither 802.11 nor Bluetooth LE; "
            "capture Wi-Fi in monitor mode"
        )
