"""The evidence folder: a subfolder an event, within limits of age and size."""

import os
import re
import shutil
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from queue import Empty, Full, Queue

from .. import live_clock
from ..recordings.arrays import ArrayStream
from ..recordings.growing_files import GrowingWav
from ..recordings.writer import SigmfWriter
from ..records import Event, Health
from .evidence_pictures import draw_iq, draw_sound
from .log import Log
from .run import Run

_EVENT_FOLDER = re.compile(r"\d{8}T\d{6}Z-([0-9a-f]+-\d+)")
_KIND_OF_FILE = {
    "audio.wav": "audio",
    "audio.png": "audio_picture",
    "rf.sigmf-meta": "iq",
    "rf.png": "rf_picture",
}
_PRUNE_EVERY_S, _RETRY_EVERY_S = 600.0, 5.0
_DAY_S = 86_400.0
_MOST_WAITING = 8
_EVENT_BYTES = 6_000_000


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
        self._folder, self._log, self._run, self._announce = folder, log, run, announce
        self._keep_audio = keep_audio
        self._max_age_s, self._max_bytes = max_age_days * _DAY_S, max_bytes
        self._jobs: Queue[Callable[[], object] | None] = Queue(_MOST_WAITING)
        self._prune_s = min(_PRUNE_EVERY_S, max(1.0, self._max_age_s / 10))
        self._prune_due_s = 0.0
        self._kept_bytes = 0
        """At most. It is counted anew at each pruning."""
        self._problem = ""
        self._latest: tuple[int, Path] | None = None
        self._thread = threading.Thread(target=self._work, name="evidence", daemon=True)
        self._thread.start()

    def save_sound(self, event: Event, sound: ArrayStream, start_s: float) -> None:
        write = partial(self._write_sound, sound, start_s - event.alarm_s)
        self._submit(partial(self._save, event, start_s, write))

    def save_iq(self, event: Event, iq: ArrayStream, start_s: float) -> None:
        self._submit(partial(self._save, event, start_s, partial(_write_iq, iq)))

    def close(self, timeout_s: float = 1.0) -> None:
        with suppress(Full):
            self._jobs.put_nowait(None)
        self._thread.join(timeout_s)

    def _submit(self, job: Callable[[], None]) -> None:
        try:
            self._jobs.put_nowait(job)
        except Full:
            self._report("the disk is too slow")

    def check(self) -> None:
        """Find out now, and not at the first alarm, whether the folder can be written to."""
        self._submit(self._probe)

    def _work(self) -> None:
        while True:
            if live_clock.now_s() >= self._prune_due_s or self._kept_bytes > self._max_bytes:
                self._prune_due_s = live_clock.now_s() + self._prune_s
                with suppress(OSError):  # Whatever is wrong, the next save reports it.
                    self._prune()
            wait_s = _RETRY_EVERY_S if self._problem else self._prune_due_s - live_clock.now_s()
            try:
                job = self._jobs.get(timeout=max(0.0, wait_s))
            except Empty:
                if not self._problem:
                    continue
                job = self._probe
            if job is None:
                return
            try:
                job()
                self._report("")
            except Exception as error:  # Evidence is never worth the detector's life.
                self._report(f"cannot save evidence: {getattr(error, 'strerror', '') or error}")

    def _probe(self) -> None:
        self._folder.mkdir(0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=self._folder) as file:
            os.posix_fallocate(file.fileno(), 0, _EVENT_BYTES)

    def _report(self, problem: str) -> None:
        if problem != self._problem:
            self._problem = problem
            now_s = live_clock.now_s()
            self._announce(Health("evidence", "down" if problem else "ok", problem, now_s))

    def _save(self, event: Event, start_s: float, write: Callable[[Path], None]) -> None:
        if self._latest is None or self._latest[0] != event.number:
            stamp = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime(self._run.utc(event.alarm_s)))
            name = f"{stamp}-{self._run.event_id(event.number)}"
            self._latest = event.number, self._folder / name
        folder = self._latest[1]
        folder.mkdir(0o700, parents=True, exist_ok=True)
        # Written aside, so that a failure leaves the earlier version as it was.
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder) as drafts:
            write(Path(drafts))
            for draft in sorted(Path(drafts).iterdir()):
                draft.chmod(0o600)
                path = draft.replace(folder / draft.name)
                self._kept_bytes += path.stat().st_size
                if kind := _KIND_OF_FILE.get(path.name):
                    self._log.add_evidence(self._run, event.number, kind, path, start_s=start_s)

    def _write_sound(self, sound: ArrayStream, from_alarm_s: float, folder: Path) -> None:
        if self._keep_audio:
            with closing(GrowingWav(folder / "audio.wav", round(sound.sample_rate_hz), 1)) as wav:
                for chunk in sound.chunks():
                    wav.append_frames(chunk.samples)
        draw_sound(sound, from_alarm_s, folder / "audio.png")

    def _prune(self) -> None:
        if self._folder.is_dir():
            ages = self._log.event_ages()
            age_of = ages.of if ages else lambda *_: 0.0
            self._kept_bytes = prune_evidence(
                self._folder, age_of, self._max_age_s, self._max_bytes
            )


def prune_evidence(
    folder: Path, age_of: Callable[[str, float], float], max_age_s: float, max_bytes: float
) -> int:
    """Delete the oldest events' folders, and nothing that we did not make. Returns the bytes left.

    `age_of` takes an event's id and when its folder was last written to.
    """
    named = filter(None, map(_EVENT_FOLDER.fullmatch, os.listdir(folder)))
    dated = [(name[1], (folder / name[0]).stat().st_mtime, folder / name[0]) for name in named]
    total_bytes = kept_bytes = 0
    for age_s, _, path in sorted((age_of(id_, utc), -utc, path) for id_, utc, path in dated):
        total_bytes += sum(file.stat().st_size for file in path.rglob("*"))
        if total_bytes > max_bytes or age_s > max_age_s:
            shutil.rmtree(path)
        else:
            kept_bytes = total_bytes
    return kept_bytes


def _write_iq(iq: ArrayStream, folder: Path) -> None:
    with closing(SigmfWriter(folder / "rf.sigmf-meta", iq.sample_rate_hz)) as writer:
        for chunk in iq.chunks():
            writer.write(chunk)
    draw_iq(iq, iq.center_hz or 0.0, folder / "rf.png")
