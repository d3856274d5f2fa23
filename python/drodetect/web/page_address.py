"""Where a page listens, and the names that it answers to."""

import ipaddress
import os
import socket
from collections.abc import Sequence
from urllib.parse import urlsplit

from ..errors import InputError

DEFAULT_HOST, DEFAULT_PORT = "127.0.0.1", 8737
TOKEN_VARIABLE = "DRODETECT_PAGE_TOKEN"
_SHORTEST_TOKEN = 16


def _ip(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def _is_loopback(host: str) -> bool:
    ip = _ip(host)
    return ip.is_loopback if ip else host == "localhost"


class PageAddress:
    """Refuses to exist beyond loopback without a token. Port 0 means any free one."""

    def __init__(
        self,
        host: str = DEFAULT_HOST,
        port: int = DEFAULT_PORT,
        token: str | None = None,
        names: Sequence[str] = (),
    ) -> None:
        self.host, self.port = host, port
        self.token = token or os.environ.get(TOKEN_VARIABLE) or None
        if not (_ip(host) or host == "localhost"):
            raise InputError(f"page: {host!r} is not an IP address, such as 127.0.0.1 or 0.0.0.0")
        if not 0 <= port <= 65535:
            raise InputError(f"page: {port} is not a port number")
        if self.token is None and (names or not _is_loopback(host)):
            raise InputError(
                f"page: other machines could reach {', '.join(names) or host}, so it needs a "
                f"token; set {TOKEN_VARIABLE} to {_SHORTEST_TOKEN} or more random characters"
            )
        if self.token and len(self.token) < _SHORTEST_TOKEN:
            raise InputError(f"page: the token needs {_SHORTEST_TOKEN} characters or more")
        self._names = {name.lower() for name in names}
        if not _is_loopback(host):
            machine = socket.gethostname().lower()
            self._names |= {machine, f"{machine}.local"}

    def answers_to(self, host_header: str) -> bool:
        try:
            name = urlsplit(f"//{host_header}").hostname or ""
        except ValueError:
            return False
        # No other site can give itself an IP address as its name.
        is_our_number = _ip(name) is not None and not _is_loopback(self.host)
        return _is_loopback(name) or is_our_number or name in self._names
