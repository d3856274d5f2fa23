"""Where live packets come from. Nothing here sends, or changes an interface."""

import os
import select
import socket
import stat
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from ..identity.link_layers import require_radio_links
from ..identity.pcap import Packet, PcapParser
from .process import DeviceError

WAIT_S = 0.1
STANDARD_INPUT = "-"
_ALL_PROTOCOLS = 3
_MONITOR_LINK_TYPES = {801: 105, 802: 119, 803: 127}
"""By Linux's hardware type."""
_SOL_PACKET, _PACKET_STATISTICS = 263, 6
_READ_BYTES, _QUEUE_BYTES = 1 << 18, 1 << 22
_BATCH_PACKETS = 1000

Batch = tuple[list[Packet], int]
"""The packets that have arrived, and how many the kernel had to drop."""


def is_interface(source: str) -> bool:
    """A path has a slash in it."""
    return source != STANDARD_INPUT and os.sep not in source


def read_batches(source: str) -> Iterator[Batch | None]:
    """Gives something at least every WAIT_S: None until the sniffer has started.

    Ends only by raising: DeviceError, InputError for what is no capture, or OSError.
    """
    return _read_interface(source) if is_interface(source) else _read_stream(source)


def _read_interface(name: str) -> Iterator[Batch]:
    try:
        # With no protocol it hears nothing, of any interface, until it is bound.
        listener = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, 0)
    except PermissionError:
        raise DeviceError(f"not allowed to listen on {name}: that needs CAP_NET_RAW") from None
    with closing(listener):
        try:
            index = socket.if_nametoindex(name)
        except OSError:
            raise DeviceError(f"absent: there is no interface {name}") from None
        listener.bind((name, 0))
        _monitor_link_type(name, listener.getsockname()[3])
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _QUEUE_BYTES)
        listener.bind((name, _ALL_PROTOCOLS))
        listener.setblocking(False)
        while True:
            # The socket tells once that the interface is down, as an error.
            packets = list(_waiting_packets(listener, name))
            if listener.getsockname()[0] != name or socket.if_nametoindex(name) != index:
                raise DeviceError(f"unplugged: {name} has gone")
            counts = listener.getsockopt(_SOL_PACKET, _PACKET_STATISTICS, 8)
            yield packets, memoryview(counts).cast("I")[1]
            if len(packets) < _BATCH_PACKETS:
                select.select([listener], [], [], WAIT_S)


def _waiting_packets(listener: socket.socket, name: str) -> Iterator[Packet]:
    for _ in range(_BATCH_PACKETS):
        try:
            data, (_, _, _, hardware_type, _) = listener.recvfrom(1 << 16)
        except BlockingIOError:
            return
        except OSError as error:
            raise DeviceError(f"{name} is down or unplugged ({error.strerror})") from None
        yield Packet(_monitor_link_type(name, hardware_type), 0.0, data)


def _monitor_link_type(name: str, hardware_type: int) -> int:
    if hardware_type not in _MONITOR_LINK_TYPES:
        raise DeviceError(f"{name} is not in monitor mode")
    return _MONITOR_LINK_TYPES[hardware_type]


def _read_stream(source: str) -> Iterator[Batch | None]:
    """A pipe, or a file that a sniffer is still writing. What that held before is not live."""
    try:
        descriptor = os.dup(0) if source == STANDARD_INPUT else os.open(source, os.O_NONBLOCK)
    except FileNotFoundError:
        raise DeviceError(f"absent: there is no {source}") from None
    with open(descriptor, "rb", buffering=0) as stream:
        opened, parser = os.fstat(descriptor), PcapParser()
        is_file = stat.S_ISREG(opened.st_mode)
        while is_file and (left := opened.st_size - stream.tell()) > 0:
            if not (old := stream.read(min(left, _READ_BYTES))):
                break
            list(parser.feed(old))
            yield None
        while True:
            is_ready = select.select([stream], [], [], WAIT_S)[0]
            data = stream.read(_READ_BYTES) if is_ready else None
            if data == b"" and not is_file:
                raise DeviceError(f"the sniffer has closed {source}")
            if not data and source != STANDARD_INPUT:
                now = Path(source).stat()
                if not os.path.samestat(now, opened) or (is_file and now.st_size < stream.tell()):
                    raise DeviceError(f"{source} was replaced")
            if data == b"":
                time.sleep(WAIT_S)
            packets = list(parser.feed(data or b""))
            require_radio_links(parser.link_types)
            yield (packets, 0) if parser.link_types else None
