"""A connection to an MQTT broker that keeps coming back, for stations and for the hub."""

import os
import socket
import sys
import threading
from collections.abc import Callable
from typing import Any

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from ..errors import DrodetectError, InputError
from .address import TlsFiles, broker_address
from .outbox import TIMEOUT_S, cause_of

TOPIC_ROOT = "drodetect"
PASSWORD_VARIABLE = "DRODETECT_MQTT_PASSWORD"
_KEEPALIVE_S = 10


class Broker:
    """`on_connect` runs on the network thread at every connection."""

    def __init__(
        self,
        url: str,
        client_id: str,
        on_connect: Callable[[], None],
        *,
        username: str | None = None,
        password: str | None = None,
        tls: TlsFiles | None = None,
        keep_session: bool = False,
    ) -> None:
        self.address = address = broker_address(url)
        self.problem: str | None = "not connected yet"
        self._on_connect = on_connect
        self._tried = threading.Event()
        self._stopper: threading.Thread | None = None
        self.client = client = Client(
            CallbackAPIVersion.VERSION2, client_id, clean_session=not keep_session
        )
        if username := username or address.username:
            password = password or address.password or os.environ.get(PASSWORD_VARIABLE)
            client.username_pw_set(username, password)
        elif password or address.password:
            raise InputError(f"{address}: a password is given, but no user name")
        if context := (tls or TlsFiles()).context(address, wanted=address.scheme == "mqtts"):
            client.tls_set_context(context)
        client.reconnect_delay_set(1, 2)
        client.on_socket_open = self._opened
        client.on_connect = self._answered
        client.on_connect_fail = self._failed
        client.on_disconnect = self._disconnected

    def start(self) -> None:
        if self._stopper:
            self._stopper.join()
        self.problem = "not connected yet"
        self._tried.clear()
        self.client.connect_async(self.address.host, self.address.port, _KEEPALIVE_S)
        self.client.loop_start()

    def require_connection(self) -> None:
        """Wait for the first attempt, and raise unless there is a connection now."""
        self._tried.wait(TIMEOUT_S)
        if self.problem:
            cause = self.problem if self._tried.is_set() else "no answer"
            raise DrodetectError(f"{self.address}: cannot reach the MQTT broker ({cause})")

    def stop(self) -> None:
        self.client.disconnect()
        # Joining the network thread can take as long as a connection attempt.
        self._stopper = threading.Thread(target=self.client.loop_stop, daemon=True)
        self._stopper.start()
        self._stopper.join(0.0 if self.problem else 0.5)

    @staticmethod
    def _opened(_client: Client, _data: Any, connection: Any) -> None:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def _answered(self, _client: Client, _data: Any, _flags: Any, reason: Any, _: Any) -> None:
        self.problem = f"the broker says: {reason}" if reason.is_failure else None
        if not self.problem:
            self._on_connect()
        self._tried.set()

    def _failed(self, *_: Any) -> None:
        # paho calls this while it handles the error.
        self.problem = cause_of(sys.exception() or "cannot connect")
        self._tried.set()

    def _disconnected(self, *_: Any) -> None:
        if not (self.problem and self._tried.is_set()):
            self.problem = "the connection was closed"
        self._tried.set()
