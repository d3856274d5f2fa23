"""Runs a live flowgraph until it is told to stop, and notices if it goes deaf from within."""

import ctypes
import sys
import threading
from collections.abc import Callable

from gnuradio import gr

from .. import live_clock
from ..blocks.faults import run
from ..errors import BlockError
from ..records import Record, Window
from .flowgraph import Inputs
from .systemd import notify

_C_LIBRARY = ctypes.CDLL(None)
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_UNSCORED_LIMIT_S = 20.0


class ScoreWatchdog:
    """A device's health says nothing of the chain behind it. Samples must turn into scores."""

    def __init__(self, inputs: Inputs) -> None:
        self._sources = {sensor: given.source for sensor, given in inputs.items()}
        self._scored_until_s = dict.fromkeys(inputs, 0.0)

    def handle(self, record: Record) -> None:
        if isinstance(record, Window) and record.sensor in self._sources:
            self._scored_until_s[record.sensor] = self._sources[record.sensor].readings.received_s

    def check(self) -> None:
        for sensor, source in self._sources.items():
            readings = source.readings
            if readings.health is None or readings.health.state == "down":
                self._scored_until_s[sensor] = readings.received_s
            if readings.received_s - self._scored_until_s[sensor] > _UNSCORED_LIMIT_S:
                raise BlockError(f"{sensor} samples arrive, but are no longer being scored")


def supervise(
    flowgraph: gr.top_block, inputs: Inputs, stop: threading.Event, tick: Callable[[], object]
) -> None:
    """Call `tick` often until `stop` is set, then drain the flowgraph. Raises a block's fault."""
    # A thread that wakes for a device's samples should not wait 5 ms for each busy one.
    sys.setswitchinterval(0.001)
    # Left to adapt, these rise with the largest array, and each thread's heap then keeps as much.
    _C_LIBRARY.mallopt(_M_MMAP_THRESHOLD, 2 << 20)
    _C_LIBRARY.mallopt(_M_TRIM_THRESHOLD, 8 << 20)
    answered_s: float | None = None

    def is_stopped() -> bool:
        nonlocal answered_s
        tick()
        if not all(given.source.reader.is_running for given in inputs.values()):
            raise BlockError("a live source has ended")
        if answered_s is None or live_clock.now_s() > answered_s + 1:
            notify("READY=1" if answered_s is None else "WATCHDOG=1")
            answered_s = live_clock.now_s()
            # Else each thread's heap stays as large as its busiest moment made it.
            _C_LIBRARY.malloc_trim(0)
        return stop.is_set()

    def drain() -> None:
        notify("STOPPING=1")
        stop.set()
        for given in inputs.values():
            given.source.end()

    run(flowgraph, until=is_stopped, drain=drain)
