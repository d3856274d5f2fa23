"""A device and its process, as the parent sees them."""

import json
import os
import select
import socket
import struct
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ..errors import DrodetectError
from .wire import HEADER, Header, Kind

STALL_S = 2.5
_GRACE_S = 0.5
_CHILD_ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",
    # GNU Radio reads this as it loads. Its own 32 kB cost 20,000 thread switches a second.
    "GR_CONF_DEFAULT_BUFFER_SIZE": str(1 << 20),
}


class DeviceError(DrodetectError):
    """A device cannot be read now. It may come back."""


class Device(Protocol):
    """What differs between a microphone and a radio."""

    sensor: str
    module: str
    sample_rate_hz: float
    full_scale: float
    queue_s: float
    """The most that the driver can hold back."""
    jitter_s: float
    """A timing error that the driver's own unevenness can explain."""
    overflow_s: float
    """What one overflow mark on the driver's standard error stands for."""

    def request(self) -> dict[str, Any]:
        """What the child process is to open."""

    def opened(self, facts: dict[str, Any]) -> str:
        """Take note of what the child found, and describe it."""

    def decode(self, payload: NDArray[np.uint8]) -> tuple[NDArray[Any], NDArray[Any]]:
        """The samples, and the columns of them whose levels tell of the sensor's health."""


class DeviceProcess:
    """Runs `devices/<module>.py`. The child dies with the thread that made it."""

    def __init__(self, module: str, request: Mapping[str, Any]) -> None:
        self._socket, theirs = socket.socketpair()
        self._socket.setsockopt(
            socket.SOL_SOCKET, socket.SO_RCVTIMEO, struct.pack("ll", round(STALL_S), 0)
        )
        theirs.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 1 << 20)  # A frame in one go.
        self._overflows = 0
        self._last_words = ""
        # A generated flowgraph may have found this package by a path of its own.
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
        environment |= _CHILD_ENVIRONMENT
        arguments = [str(theirs.fileno()), str(os.getpid()), json.dumps(request)]
        with theirs:
            self._child = subprocess.Popen(
                [sys.executable, "-P", "-m", f"{__package__}.{module}", *arguments],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                pass_fds=[theirs.fileno()],
                env=environment,
                process_group=0,  # Ctrl-C is for the parent to act on.
            )
        assert self._child.stderr is not None
        self._chatter = self._child.stderr
        self._poll = select.poll()
        self._poll.register(self._socket, select.POLLIN)
        self._poll.register(self._chatter, select.POLLIN)

    def receive(self, timeout_s: float) -> tuple[Header, NDArray[np.uint8]] | None:
        """The next frame, if one is ready in time. Raises DeviceError once the child has failed."""
        ready = dict(self._poll.poll(timeout_s * 1000))
        if self._chatter.fileno() in ready:
            self._read_chatter()
        if self._socket.fileno() not in ready:
            return None
        header = Header(*HEADER.unpack(self._read(HEADER.size).tobytes()))
        payload = self._read(header.size_bytes)
        if header.kind == Kind.FAILED:
            raise DeviceError(payload.tobytes().decode())
        return header, payload

    def take_overflows(self) -> int:
        """How many buffers the driver said it lost since the last call."""
        count, self._overflows = self._overflows, 0
        return count

    def tell(self, message: object) -> None:
        """Send a hint. It is dropped if the child is not listening."""
        with suppress(OSError):
            self._socket.send(json.dumps(message).encode() + b"\n", socket.MSG_DONTWAIT)

    def close(self) -> None:
        """Let the child release its device, and kill it if that takes long."""
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        try:
            self._child.wait(_GRACE_S)
        except subprocess.TimeoutExpired:
            self._child.kill()
            with suppress(subprocess.TimeoutExpired):  # A process stuck in the kernel lingers.
                self._child.wait(_GRACE_S)
        self._socket.close()
        self._chatter.close()

    def _read(self, size_bytes: int) -> NDArray[np.uint8]:
        content = np.empty(size_bytes, np.uint8)
        filled = 0
        while filled < size_bytes:
            try:
                received = self._socket.recv_into(content[filled:].data, 0, socket.MSG_WAITALL)
            except BlockingIOError:
                raise DeviceError("stalled: the driver has hung") from None
            except ConnectionError:
                received = 0
            if not received:
                raise DeviceError(f"the driver crashed ({self._last_words or 'without a word'})")
            filled += received
        return content

    def _read_chatter(self) -> None:
        text = os.read(self._chatter.fileno(), 65536).decode(errors="replace")
        if not text:
            self._poll.unregister(self._chatter)
        elif not text.strip("O"):
            self._overflows += len(text)  # gr-osmosdr's only report of a lost buffer.
        elif text.strip():
            self._last_words = text.strip().splitlines()[-1][:200]
