"""Going through many recordings: under a progress bar, and on all cores."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from typing import TypeVar

import rich.console
import rich.progress

T = TypeVar("T")
Result = TypeVar("Result")
_worker = threading.local()


def track(steps: Sequence[T], description: str) -> Iterable[T]:
    """Yield `steps` under a bar that vanishes at the end; only a terminal gets one."""
    console = rich.console.Console(stderr=True)
    if not console.is_terminal:
        return steps
    return rich.progress.track(steps, description, console=console, transient=True)


def on_all_cores(work: Callable[[T], Result], steps: Sequence[T], description: str) -> list[Result]:
    """In threads, since decoders, transforms and models all release the interpreter's lock."""
    over = threading.Event()
    cores = len(os.sched_getaffinity(0))
    with ThreadPoolExecutor(cores, initializer=lambda: setattr(_worker, "over", over)) as pool:
        try:
            futures = [pool.submit(work, step) for step in steps]
            return [future.result() for future in track(futures, description)]
        finally:
            over.set()
            pool.shutdown(cancel_futures=True)


def interruptible(pieces: Iterable[T]) -> Iterator[T]:
    """Lets Ctrl-C, or a failure in another thread, stop `on_all_cores` within a long recording."""
    for piece in pieces:
        if hasattr(_worker, "over") and _worker.over.is_set():
            raise CancelledError
        yield piece
