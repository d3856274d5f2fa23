"""Receivers' URLs, which may hold secrets and so are never shown whole."""

import os
import ssl
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from ..errors import InputError

KEY_PASSWORD_VARIABLE = "DRODETECT_KEY_PASSWORD"


@dataclass(frozen=True)
class Address:
    scheme: str
    host: str
    port: int
    username: str | None = field(repr=False)
    password: str | None = field(repr=False)
    target: str = field(repr=False)
    """The path and query."""

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{self.scheme}://{host}:{self.port}"


def _parse(what: str, default_ports: Mapping[str, int], url: str) -> Address:
    """`default_ports` names the schemes that are allowed."""
    forms = " or ".join(f"{scheme}://HOST:PORT" for scheme in default_ports)
    refusal = InputError(f"{what}: the address must look like {forms}")
    try:
        parts = urlsplit(url.strip())
        port, host = parts.port, (parts.hostname or "").encode("idna").decode()
    except ValueError:
        raise refusal from None  # The cause would quote the URL.
    if parts.scheme not in default_ports or not host or port == 0 or " " in host:
        raise refusal
    return Address(
        parts.scheme,
        host,
        port or default_ports[parts.scheme],
        parts.username and unquote(parts.username),
        parts.password and unquote(parts.password),
        parts.path + (f"?{parts.query}" if parts.query else ""),
    )


broker_address = partial(_parse, "MQTT", {"mqtt": 1883, "mqtts": 8883})
cot_address = partial(_parse, "Cursor-on-Target", {"udp": 6969, "tcp": 8087, "tls": 8089})
webhook_address = partial(_parse, "webhook", {"http": 80, "https": 443})


class _NamingContext(ssl.SSLContext):
    """Expects `server_name` in a certificate, whichever address a library connects to."""

    server_name: str | None = None

    def wrap_socket(self, *arguments: Any, **options: Any) -> ssl.SSLSocket:
        options["server_hostname"] = self.server_name or options["server_hostname"]
        return super().wrap_socket(*arguments, **options)


@dataclass(frozen=True)
class TlsFiles:
    """PEM files: whom to trust instead of the system's authorities, and our own certificate."""

    ca_file: str | Path | None = None
    cert_file: str | Path | None = None
    key_file: str | Path | None = None
    key_password: str | None = field(default=None, repr=False)
    server_name: str | None = None
    """The name in the server's certificate, where that is not the address's host."""

    def context(self, address: Address, *, wanted: bool) -> ssl.SSLContext | None:
        files = [str(file) for file in (self.ca_file, self.cert_file, self.key_file) if file]
        if not wanted:
            if files or self.server_name:
                raise InputError(f"{address}: certificates are given, but this address has no TLS")
            return None
        if self.key_file and not self.cert_file:
            raise InputError(f"{self.key_file}: a key needs its certificate, as cert_file")
        if bundle := next((file for file in files if file.endswith((".p12", ".jks"))), None):
            raise InputError(f"{bundle}: give the .pem and .key files that this was made from")
        context = _NamingContext(ssl.PROTOCOL_TLS_CLIENT)
        context.server_name = self.server_name
        try:
            if self.ca_file:
                context.load_verify_locations(self.ca_file)
            else:
                context.load_default_certs()
            if self.cert_file:
                # An empty password fails on an encrypted key, where None would prompt.
                password = self.key_password or os.environ.get(KEY_PASSWORD_VARIABLE, "")
                context.load_cert_chain(self.cert_file, self.key_file or None, password)
        except OSError as error:
            unreadable = "not PEM, or the key's key_password is missing or wrong"
            cause = unreadable if isinstance(error, ssl.SSLError) else error.strerror
            raise InputError(f"{', '.join(files)}: cannot load for TLS ({cause})") from error
        return context
