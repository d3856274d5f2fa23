"""Replays many recordings on all cores, and gives their records in order."""

import multiprocessing
import os
import pickle
import signal
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ..errors import DrodetectError
from ..recordings.folder import FolderNotes
from ..recordings.recording import Recording
from ..records import Record, decode, encode
from .flowgraph import DetectorOptions
from .replay import replay


class Summary(NamedTuple):
    """What the outputs need to know of a recording. Only the process that replays it opens it."""

    name: str
    duration_s: float
    notes: FolderNotes
    assumption: str


Opener = Callable[[str], Recording]
Receiver = Callable[[Summary | Record], object]
Replay = Callable[[Receiver], None]


@contextmanager
def replays(
    names: Sequence[str],
    pictures: Sequence[Path | None],
    open_one: Opener,
    options: DetectorOptions,
    jobs: int | None = None,
) -> Iterator[Iterable[Replay]]:
    """For each name in turn, a function that gives a receiver its summary and then its records.

    Enter this before starting any thread: it forks, so that workers import nothing again.
    """
    plays = [
        partial(_open_and_play, open_one, options, *job)
        for job in zip(names, pictures, strict=True)
    ]
    jobs = min(jobs or len(os.sched_getaffinity(0)), len(names))
    if jobs <= 1:
        yield plays
        return
    context = multiprocessing.get_context("fork")
    with (
        tempfile.TemporaryDirectory(prefix="drodetect-") as folder,
        ProcessPoolExecutor(jobs, context, signal.signal, (signal.SIGINT, signal.SIG_IGN)) as pool,
    ):
        # Records wait in files, so that memory does not grow with a recording's length.
        spools = [Path(folder, str(index)) for index in range(len(names))]
        futures = [pool.submit(_play_to_spool, *job) for job in zip(plays, spools, strict=True)]
        try:
            yield [partial(_read_spool, *job) for job in zip(names, futures, spools, strict=True)]
        finally:
            for worker in context.active_children():
                worker.kill()


def play(
    recording: Recording, options: DetectorOptions, picture: Path | None, receiver: Receiver
) -> None:
    """Replay one recording, and draw it if asked."""
    receiver(Summary(recording.name, recording.duration_s, recording.notes, recording.assumption))
    if not picture:
        replay(recording, options, receiver)
        return
    from ..reports.overview import save_overview

    drawn: list[Record] = []

    def receive(record: Record) -> None:
        drawn.append(record)
        receiver(record)

    replay(recording, options, receive)
    save_overview(recording, drawn, picture)


def _open_and_play(
    open_one: Opener, options: DetectorOptions, name: str, picture: Path | None, receiver: Receiver
) -> None:
    play(open_one(name), options, picture, receiver)


def _play_to_spool(job: Replay, spool: Path) -> None:
    with spool.open("wb") as file:
        job(lambda item: pickle.dump(item if isinstance(item, Summary) else encode(item), file))


def _read_spool(name: str, done: Future[None], spool: Path, receiver: Receiver) -> None:
    fault = done.exception()
    if isinstance(fault, BrokenProcessPool):
        raise DrodetectError(f"{name}: a worker process died before it was analysed")
    with spool.open("rb") as file:
        while file.peek():
            item = pickle.load(file)
            receiver(item if isinstance(item, Summary) else decode(item))
    spool.unlink()
    if fault:
        raise fault
