"""What a device process tells its parent, and the child's end of their socket."""

import ctypes
import json
import math
import os
import signal
import socket
import struct
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from enum import IntEnum
from typing import Any, NamedTuple, NoReturn

_PR_SET_PDEATHSIG = 1
HEADER = struct.Struct("<BIqdd?")


class Kind(IntEnum):
    OPENED = 1
    """JSON that describes the device."""
    SAMPLES = 2
    """Raw samples. An empty frame shows that the device is alive while samples are discarded."""
    FAILED = 3
    """A sentence for the user."""


class Header(NamedTuple):
    kind: int
    size_bytes: int
    sample_count: int = 0
    """Samples received from the driver, discarded ones too, up to the end of this frame."""
    arrived_s: float = 0.0
    """When the last of them arrived, on `live_clock.system_s`."""
    center_hz: float = math.nan
    """NaN unless this frame begins a tuning."""
    overflowed: bool = False


class Parent:
    """The parent process, as its child sees it."""

    def __init__(self, descriptor: int) -> None:
        self._socket = socket.socket(fileno=descriptor)
        self._sending = threading.Lock()

    def send_json(self, content: object) -> None:
        self._send(Kind.OPENED, json.dumps(content).encode())

    def send_samples(
        self,
        samples: bytes | memoryview,
        count: int,
        arrived_s: float,
        *,
        center_hz: float = math.nan,
        overflowed: bool = False,
    ) -> None:
        self._send(Kind.SAMPLES, samples, count, arrived_s, center_hz, overflowed)

    def fail(self, problem: object) -> NoReturn:
        """Give up at once: a driver's destructor may hang."""
        self._send(Kind.FAILED, " ".join(str(problem).split()).encode())
        os._exit(1)

    def messages(self) -> Iterator[Any]:
        """What the parent sends, until it asks the child to stop."""
        return map(json.loads, self._socket.makefile("rb"))

    def _send(self, kind: Kind, payload: bytes | memoryview, *fields: Any) -> None:
        header = HEADER.pack(*Header(kind, len(payload), *fields))
        with self._sending, suppress(OSError):  # The parent has hung up, and `messages` will end.
            self._socket.sendall(header)
            self._socket.sendall(payload)


def serve(job: Callable[[Parent, dict[str, Any]], None]) -> NoReturn:
    """The main function of a device process."""
    descriptor, parent_id, request = sys.argv[1:]
    # The kernel does the killing, as a hung driver may hold the interpreter's lock.
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != int(parent_id):
        os._exit(0)
    parent = Parent(int(descriptor))
    try:
        job(parent, json.loads(request))
    except Exception as error:
        parent.fail(error)
    os._exit(0)
