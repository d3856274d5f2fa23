"""Replays many recordings on all cores, and gives their records in order."""

import json
import multiprocessing
import os
import signal
import tempfile
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from ..errors import DrodetectError
from ..recordings.recording import Recording
from ..records import Record, from_json, to_json
from .flowgraph import DetectorOptions
from .replay import replay

Opener = Callable[[str], Recording]
Receiver = Callable[[Record], object]
Replay = Callable[[Recording, Receiver], None]


@contextmanager
def replays(
    names: Sequence[str], open_one: Opener, options: DetectorOptions, jobs: int | None = None
) -> Iterator[Iterator[Replay]]:
    """For each name in turn, a function that gives that recording's records to a receiver.

    Enter this before starting any thread: it forks, so that workers import nothing again.
    """
    jobs = min(jobs or len(os.sched_getaffinity(0)), len(names))
    if jobs <= 1:
        yield (lambda recording, receiver: replay(recording, options, receiver) for _ in names)
        return
    context = multiprocessing.get_context("fork")
    with (
        tempfile.TemporaryDirectory(prefix="drodetect-") as folder,
        ProcessPoolExecutor(jobs, context, signal.signal, (signal.SIGINT, signal.SIG_IGN)) as pool,
    ):
        # Records wait in files, so that memory does not grow with a recording's length.
        spools = [Path(folder, str(index)) for index in range(len(names))]
        futures = deque(
            pool.submit(_replay_to_spool, name, open_one, options, spool)
            for name, spool in zip(names, spools, strict=True)
        )
        try:
            yield (partial(_read_spool, futures.popleft(), spool) for spool in spools)
        finally:
            for worker in context.active_children():
                worker.kill()


def _replay_to_spool(name: str, open_one: Opener, options: DetectorOptions, spool: Path) -> None:
    with spool.open("w") as lines:
        replay(
            open_one(name), options, lambda record: print(json.dumps(to_json(record)), file=lines)
        )


def _read_spool(done: Future[None], spool: Path, recording: Recording, receiver: Receiver) -> None:
    fault = done.exception()
    if isinstance(fault, BrokenProcessPool):
        raise DrodetectError(f"{recording.name}: a worker process died before it was analysed")
    with spool.open() as lines:
        for line in lines:
            receiver(from_json(json.loads(line)))
    spool.unlink()
    if fault:
        raise fault
