"""Sends Cursor-on-Target to TAK, over UDP, TCP or TLS."""

import socket
import ssl
from collections import deque
from pathlib import Path

from ..errors import InputError
from ..store.run import Run
from .address import TlsFiles, cot_address
from .cot_markers import CotMarkers
from .messages import Message
from .outbox import TIMEOUT_S, Outbox

DEFAULT_RADIUS_M = 200.0
_UNSURE_ALERTS = 10


class CotSender(Outbox):
    """The protocol has no receipts, so after a broken stream the latest alerts are sent again."""

    def __init__(
        self,
        url: str,
        *,
        run: Run,
        radius_m: float = DEFAULT_RADIUS_M,
        tls: TlsFiles | None = None,
        log_path: Path | None = None,
    ) -> None:
        self._address = address = cot_address(url)
        if run.place.latitude_deg is None:
            raise InputError(f"{address}: Cursor-on-Target needs the station's position")
        if not 0 < radius_m < 1e6:
            raise InputError(f"{address}: a radius of {radius_m} m is out of range")
        self._markers = CotMarkers(radius_m)
        self._pending: tuple[Message, list[bytes]] = {}, []
        self._context = (tls or TlsFiles()).context(address, wanted=address.scheme == "tls")
        self._stream: socket.socket | None = None
        self._unsure: deque[bytes] = deque(maxlen=_UNSURE_ALERTS)
        super().__init__(str(address), address.target, log_path)

    def _deliver(self, message: Message) -> None:
        # The markers take a message in once, and its events may need several attempts.
        if self._pending[0] is not message:
            self._pending = message, self._markers.events(message)
        if not (events := self._pending[1]):
            return
        if self._address.scheme == "udp":
            self._send_datagrams(events)
            return
        try:
            self._open_stream().sendall(b"".join(events))
        except OSError:
            self._disconnect()
            raise
        if "id" in message:
            self._unsure.append(b"".join(events))

    def _send_datagrams(self, events: list[bytes]) -> None:
        host, port = self._address.host, self._address.port
        family, kind, _, _, target = socket.getaddrinfo(host, port, type=socket.SOCK_DGRAM)[0]
        with socket.socket(family, kind) as sender:
            for event in events:
                sender.sendto(event, target)

    def _open_stream(self) -> socket.socket:
        if self._stream and _is_open(self._stream):
            return self._stream
        self._disconnect()
        stream = socket.create_connection((self._address.host, self._address.port), TIMEOUT_S)
        # Without this, writes to a vanished server succeed for a quarter of an hour.
        stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, round(3e3 * TIMEOUT_S))
        stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if self._context:
            stream = self._context.wrap_socket(stream, server_hostname=self._address.host)
        self._stream = stream
        stream.sendall(b"".join(self._unsure))
        return stream

    def _disconnect(self) -> None:
        stream, self._stream = self._stream, None
        if stream:
            _is_open(stream)  # Closing on unread data would reset the stream, and lose its tail.
            stream.close()


def _is_open(stream: socket.socket) -> bool:
    """Also discards the traffic that a TAK server sends to every client."""
    try:
        stream.setblocking(False)
        while stream.recv(65536):
            pass
    except (BlockingIOError, ssl.SSLWantReadError):
        stream.settimeout(TIMEOUT_S)
        return True
    except OSError:
        pass
    return False
