"""Where a block's exception goes.

Left to GNU Radio, an exception in a block kills one thread, and the flowgraph then hangs or ends
with status 0. Our blocks report here instead. `run` raises the fault; under any other runner, such
as a program that Companion generated, the process ends with a message and a non-zero status.
"""

import os
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack

from gnuradio import gr

from ..errors import BlockError, DrodetectError

_TICK_S = 0.1
_DRAIN_S = 1.5
_STOP_DEADLINE_S = 2.0
blocks_in_use: dict[object, bool] = {}
"""Our blocks, and whether each has stopped. A flowgraph holds only the C++ half of a Python block,
and crashes if it starts when the other half has been collected."""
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


def run(
    flowgraph: gr.top_block,
    *,
    until: Callable[[], bool] | None = None,
    drain: Callable[[], object] | None = None,
) -> None:
    """Run a flowgraph to its end, and raise the first fault in a drodetect block.

    `until` is asked ten times a second whether to stop. `drain` then ends the sources, so that
    what is on its way is still handled.
    """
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

    def stop() -> None:
        if drain:
            drain()
            waiter.join(_DRAIN_S)
        flowgraph.stop()
        waiter.join(_TICK_S if drain else _STOP_DEADLINE_S)
        # From now on they live as long as the flowgraph does.
        stopped = [block for block, has_stopped in list(blocks_in_use.items()) if has_stopped]
        vars(flowgraph).setdefault("_stopped_blocks", set()).update(stopped)
        for block in stopped:
            blocks_in_use.pop(block, None)

    with ExitStack() as stack:
        _listeners.append(fail)
        stack.callback(_listeners.remove, fail)
        flowgraph.start()
        waiter.start()
        stack.callback(stop)
        is_over = False
        while not is_over:
            is_over = over.wait(_TICK_S)
            is_over |= not faults and until is not None and until()
    if faults:
        raise faults[0]
