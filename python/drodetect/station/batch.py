"""Replays many recordings on all cores, and gives their records to the outputs in order."""

import os
import pickle
import signal
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ..alerts.outputs import Outputs
from ..errors import DrodetectError
from ..recordings.recording import Recording
from ..records import Record
from ..reports.replay_view import ReplayView
from ..store.run import Run
from .replay import DetectorOptions, replay


class Summary(NamedTuple):
    """What the outputs need to know of a recording. Only the process that replays it opens it."""

    run: Run
    duration_s: float
    assumption: str


Receiver = Callable[[Summary | Record], object]
Replay = Callable[[Receiver], None]
"""Gives a receiver a recording's summary, and then its records."""


def play(
    open_it: Callable[[], Recording],
    options: DetectorOptions,
    picture: Path | None,
    receiver: Receiver,
) -> None:
    """Replay one recording, and draw it if asked."""
    recording = open_it()
    notes, drawn = recording.notes, []
    start_utc = notes.start_utc.timestamp() if notes.start_utc else None
    run = Run(recording.name, start_utc=start_utc, replay=True, simulated=notes.simulated)
    receiver(Summary(run, recording.duration_s, recording.assumption))

    def receive(record: Record) -> None:
        if picture:
            drawn.append(record)
        receiver(record)

    replay(recording, options, receive)
    if picture:
        from ..reports.overview import save_overview

        save_overview(recording, drawn, picture)


def analyse(job: Replay, outputs: Outputs, view: ReplayView) -> None:
    """Replay one recording into the outputs and the terminal."""

    def receive(item: Summary | Record) -> None:
        if isinstance(item, Summary):
            outputs.begin(item.run)
            view.begin(item.run.recording, item.duration_s, item.assumption)
        else:
            for record in outputs.write(item):
                view.show(record)

    try:
        job(receive)
    finally:
        outputs.end()
    view.end()


@contextmanager
def in_parallel(
    jobs: Sequence[tuple[str, Replay]], workers: int | None = None
) -> Iterator[Iterable[Replay]]:
    """Takes each job after its recording's name. Gives them back, as workers have done them.

    Enter this before starting any thread: it forks, so that workers import nothing again.
    """
    workers = min(workers or len(os.sched_getaffinity(0)), len(jobs))
    if workers <= 1:
        yield [job for _, job in jobs]
        return
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    context, ignore = multiprocessing.get_context("fork"), (signal.SIGINT, signal.SIG_IGN)
    with (
        tempfile.TemporaryDirectory(prefix="drodetect-") as folder,
        ProcessPoolExecutor(workers, context, signal.signal, ignore) as pool,
    ):
        # Records wait in files, so that memory does not grow with a recording's length.
        spools = {Path(folder, str(index)): job for index, job in enumerate(jobs)}
        try:
            yield [
                partial(_read_spool, name, spool, pool.submit(_write_spool, spool, job))
                for spool, (name, job) in spools.items()
            ]
        finally:
            for worker in context.active_children():
                worker.kill()


def _write_spool(spool: Path, job: Replay) -> None:
    with spool.open("wb") as file:
        job(partial(pickle.dump, file=file))


def _read_spool(name: str, spool: Path, done: Future[None], receiver: Receiver) -> None:
    fault = done.exception()
    if isinstance(fault, BrokenExecutor):
        raise DrodetectError(f"{name}: a worker process died before it was analysed")
    with spool.open("rb") as file:
        while file.peek():
            receiver(pickle.load(file))
    spool.unlink()
    if fault:
        raise fault
