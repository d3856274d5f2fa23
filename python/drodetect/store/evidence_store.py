"""The evidence folder: a subfolder an event, within limits of age and size."""

import errno
import os
import re
import shutil
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from queue import Empty, Full, Queue
from typing import Any

from numpy.typing import NDArray

from .. import live_clock
from ..chunk import Chunk
from ..recordings.growing_files import GrowingWav
from ..recordings.writer import SigmfWriter
from ..records import Event, Health
from .evidence_pictures import draw_iq, draw_sound
from .log import Log
from .run import Run

_EVENT_FOLDER = re.compile(r"\d{8}T\d{6}Z-[0-9a-f]+-\d+")
_KIND_OF_FILE = {
    "audio.wav": "audio",
    "audio.png": "audio_picture",
    "rf.sigmf-meta": "iq",
    "rf.png": "rf_picture",
}
_PRUNE_EVERY_S = 600.0
_DAY_S = 86_400.0
_MOST_WAITING = 8


@dataclass(frozen=True)
class Excerpt:
    """Samples in memory, as an AudioStream of one channel or an IqStream of ci8."""

    samples: NDArray[Any]
    sample_rate_hz: float
    start_s: float
    center_hz: float | None = None
    channels = 1
    sample_format = "ci8"

    @property
    def duration_s(self) -> float:
        return len(self.samples) / self.sample_rate_hz

    def chunks(self) -> Iterator[Chunk]:
        yield Chunk(self.samples, center_hz=self.center_hz)


class EvidenceStore:
    """Writes on a thread of its own. Trouble goes to `announce`, as the health of "evidence"."""

    def __init__(
        self,
        folder: Path,
        log: Log,
        run: Run,
        announce: Callable[[Health], object],
        *,
        keep_audio: bool = True,
        max_age_days: float = 30.0,
        max_bytes: float = 2e9,
    ) -> None:
        try:
            folder.mkdir(0o700, parents=True, exist_ok=True)
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):  # Those may pass.
                raise
        self._folder, self._log, self._run, self._announce = folder, log, run, announce
        self._keep_audio, self._max_age_days, self._max_bytes = keep_audio, max_age_days, max_bytes
        self._jobs: Queue[Callable[[], None] | None] = Queue(_MOST_WAITING)
        self._problem = ""
        self._latest: tuple[int, Path] | None = None
        self._thread = threading.Thread(target=self._work, name="evidence", daemon=True)
        self._thread.start()

    def save_sound(self, event: Event, excerpt: Excerpt) -> None:
        self._submit(partial(self._save, event, excerpt, self._write_sound))

    def save_iq(self, event: Event, excerpt: Excerpt) -> None:
        self._submit(partial(self._save, event, excerpt, _write_iq))

    def close(self, timeout_s: float = 1.0) -> None:
        with suppress(Full):
            self._jobs.put_nowait(None)
        self._thread.join(timeout_s)

    def _submit(self, job: Callable[[], None]) -> None:
        try:
            self._jobs.put_nowait(job)
        except Full:
            self._report("the disk is too slow")

    def _work(self) -> None:
        while True:
            with suppress(OSError):  # Whatever is wrong, the next save reports it.
                self._prune()
            try:
                job = self._jobs.get(timeout=_PRUNE_EVERY_S)
            except Empty:
                continue
            if job is None:
                return
            try:
                job()
                self._report("")
            except Exception as error:  # Evidence is never worth the detector's life.
                self._report(f"cannot save evidence: {getattr(error, 'strerror', '') or error}")

    def _report(self, problem: str) -> None:
        if problem != self._problem:
            self._problem = problem
            now_s = live_clock.now_s()
            self._announce(Health("evidence", "down" if problem else "ok", problem, now_s))

    def _save(
        self, event: Event, excerpt: Excerpt, write: Callable[[Path, Excerpt, float], None]
    ) -> None:
        if self._latest is None or self._latest[0] != event.number:
            stamp = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime(self._run.utc(event.alarm_s)))
            self._latest = (
                event.number,
                self._folder / f"{stamp}-{self._run.event_id(event.number)}",
            )
        folder = self._latest[1]
        folder.mkdir(0o700, parents=True, exist_ok=True)
        # Written aside, so that a failure leaves the earlier version as it was.
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder) as drafts:
            write(Path(drafts), excerpt, event.alarm_s)
            for draft in sorted(Path(drafts).iterdir()):
                draft.chmod(0o600)
                path = draft.replace(folder / draft.name)
                if kind := _KIND_OF_FILE.get(path.name):
                    self._log.add_evidence(
                        self._run, event.number, kind, path, start_s=excerpt.start_s
                    )

    def _write_sound(self, folder: Path, excerpt: Excerpt, alarm_s: float) -> None:
        if self._keep_audio:
            with closing(GrowingWav(folder / "audio.wav", round(excerpt.sample_rate_hz), 1)) as wav:
                wav.append_frames(excerpt.samples)
        draw_sound(excerpt, excerpt.start_s - alarm_s, folder / "audio.png")

    def _prune(self) -> None:
        """Delete the oldest events' folders, and nothing that we did not make."""
        # A clock that jumps ahead must not make all of it look old.
        now_utc = time.time() - max(self._run.clock_step_s - _DAY_S, 0.0)
        oldest_utc = now_utc - self._max_age_days * _DAY_S
        names = sorted(filter(_EVENT_FOLDER.fullmatch, os.listdir(self._folder)), reverse=True)
        folders = [self._folder / name for name in names]
        if self._latest and self._latest[1] in folders:  # Newest, even if the clock was set back.
            folders.insert(0, folders.pop(folders.index(self._latest[1])))
        total_bytes = 0
        for folder in folders:
            total_bytes += sum(path.stat().st_size for path in folder.rglob("*"))
            if total_bytes > self._max_bytes or folder.stat().st_mtime < oldest_utc:
                shutil.rmtree(folder)


def _write_iq(folder: Path, excerpt: Excerpt, _alarm_s: float) -> None:
    with closing(SigmfWriter(folder / "rf.sigmf-meta", excerpt.sample_rate_hz)) as writer:
        writer.write(next(excerpt.chunks()))
    draw_iq(excerpt, excerpt.center_hz or 0.0, folder / "rf.png")
