"""Where a block's exception goes.

Left to GNU Radio, an exception in a block kills one thread, and the flowgraph then hangs or ends
with status 0. Our blocks report here instead. `run` raises the fault; under any other runner, such
as a program that Companion generated, the process ends with a message and a non-zero status.
"""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from gnuradio import gr

from ..errors import BlockError, DrodetectError

_STOP_DEADLINE_S = 2.0
_listeners: list[Callable[[DrodetectError], None]] = []


def report_fault(block_name: str, error: BaseException) -> None:
    if isinstance(error, DrodetectError):
        fault = error
    else:
        fault = BlockError(f"block {block_name} failed: {type(error).__name__}: {error}")
        fault.__cause__ = error
    if _listeners:
        _listeners[-1](fault)
        return
    try:
        print(f"drodetect: {fault}", file=sys.stderr, flush=True)
    finally:
        os._exit(fault.exit_status)


@contextmanager
def faults_to(listener: Callable[[DrodetectError], None]) -> Iterator[None]:
    """Send faults to `listener`, which is called on the failing block's thread."""
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)


def run(flowgraph: gr.top_block) -> None:
    """Run a flowgraph to its end, and raise the first fault in a drodetect block."""
    faults: list[DrodetectError] = []
    over = threading.Event()

    def fail(fault: DrodetectError) -> None:
        faults.append(fault)
        over.set()

    def wait() -> None:
        # top_block.wait() would add a thread of its own, and poll it.
        gr.top_block_wait_unlocked(flowgraph._impl)
        over.set()

    waiter = threading.Thread(target=wait, daemon=True)
    with faults_to(fail):
        flowgraph.start()
        waiter.start()
        try:
            over.wait()
        finally:
            flowgraph.stop()
            waiter.join(_STOP_DEADLINE_S)
    if faults:
        raise faults[0]
