"""Packet captures: pcap and pcapng files."""

from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from ..errors import InputError
from ..files import require_content
from ..identity.link_layers import require_radio_links
from ..identity.pcap import Packet, PcapParser

_READ_BYTES = 1 << 20
_REORDERED_S = 1.0
_PACKET_S = 1e-3
_BELIEVABLE_UNIX_S = (1e9, 4e9)
"""A sniffer without a clock counts from 1970."""


class PacketFile:
    """Times count from the first packet. What comes before any damage is read."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        require_content(self.path)
        self.start_utc: datetime | None = None
        self._fault = ""
        self.duration_s, cut_count = 0.0, 0
        for packet in self.packets():
            self.duration_s = packet.time_s + _PACKET_S
            cut_count += not packet.is_whole
        if not self.duration_s:
            raise InputError(f"{path}: {self._fault or 'holds no packets'}")
        notes = [f"{self._fault} after {self.duration_s:.1f} s"] if self._fault else []
        if cut_count:
            notes.append(f"{cut_count} packets were cut short by the capture's snapshot length")
        self.assumption = "; ".join(notes)

    def packets(self) -> Iterator[Packet]:
        """Where the capture's clock steps back, as in joined files, time goes on from there."""
        zero_s, latest_s = None, 0.0
        for packet in self._stored_packets():
            if zero_s is None or packet.time_s - zero_s < latest_s - _REORDERED_S:
                if zero_s is None and _BELIEVABLE_UNIX_S[0] < packet.time_s < _BELIEVABLE_UNIX_S[1]:
                    self.start_utc = datetime.fromtimestamp(packet.time_s, UTC)
                zero_s = packet.time_s - latest_s
            if packet.time_s - zero_s > latest_s:
                latest_s = packet.time_s - zero_s
            packet.time_s = latest_s
            yield packet

    def _stored_packets(self) -> Iterator[Packet]:
        parser = PcapParser()
        try:
            with self.path.open("rb") as file:
                while data := file.read(_READ_BYTES):
                    yield from parser.feed(data)
            if not parser.is_between_packets:
                self._fault = "the capture is cut short"
        except OSError as error:
            raise InputError(f"{self.path}: {error.strerror}") from error
        except InputError as error:
            self._fault = str(error)
        try:
            require_radio_links(parser.link_types)
        except InputError as error:
            raise InputError(f"{self.path}: {error}") from None
