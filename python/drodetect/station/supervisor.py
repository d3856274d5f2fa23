"""Runs a live flowgraph until it is told to stop, and notices if it goes deaf from within."""

import ctypes
import sys
import threading
from collections.abc import Callable, Mapping

from gnuradio import gr

from .. import live_clock
from ..blocks.faults import faults_to
from ..blocks.live_source import LiveSource
from ..errors import BlockError, DrodetectError
from ..records import Record, Window
from .systemd import notify

_C_LIBRARY = ctypes.CDLL(None)
_TICK_S = 0.1
_DRAIN_S = 1.5
_UNSCORED_LIMIT_S = 20.0


class ScoreWatchdog:
    """A device's health says nothing of the chain behind it. Samples must turn into scores."""

    def __init__(self, sources: Mapping[str, LiveSource]) -> None:
        self._sources = sources
        self._scored_until_s = dict.fromkeys(sources, 0.0)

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
    flowgraph: gr.top_block,
    sources: Mapping[str, LiveSource],
    stop: threading.Event,
    tick: Callable[[], object],
) -> None:
    """Call `tick` often until `stop` is set, then drain the flowgraph. Raises a block's fault."""
    faults: list[DrodetectError] = []
    # A thread that wakes for a device's samples should not wait 5 ms for each busy one.
    sys.setswitchinterval(0.001)

    def fail(fault: DrodetectError) -> None:
        faults.append(fault)
        stop.set()

    waiter = threading.Thread(
        target=gr.top_block_wait_unlocked, args=[flowgraph._impl], daemon=True
    )
    with faults_to(fail):
        flowgraph.start()
        waiter.start()
        notify("READY=1")
        try:
            answered_s = 0.0
            while not stop.wait(_TICK_S):
                tick()
                if not all(source.reader.is_running for source in sources.values()):
                    raise BlockError("a live source has ended")
                if live_clock.now_s() > answered_s + 1:
                    answered_s = live_clock.now_s()
                    notify("WATCHDOG=1")
                    # Else each thread's heap stays as large as its busiest moment made it.
                    _C_LIBRARY.malloc_trim(0)
        except BlockError as error:
            faults.append(error)
        finally:
            notify("STOPPING=1")
            stop.set()
            for source in sources.values():
                source.end()
            waiter.join(_DRAIN_S)
            flowgraph.stop()
            waiter.join(_TICK_S)
    if faults:
        raise faults[0]
