"""Records live sensors. A slow or full disk costs the recording, and never the detector."""

import shutil
import threading
from collections import deque
from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal

from ..chunk import Chunk, SampleClock
from ..recordings.folder import Label, write_notes
from ..recordings.writer import RecordingWriter
from ..records import Health, Record, to_json
from ..rf.survey import Survey

_MOST_WAITING_BYTES = 40_000_000
_NOTES_EVERY_S = 0.5
_MOST_HEALTH_NOTES = 1000
_RESERVE_BYTES, _RESERVE_FRACTION = 500_000_000, 0.02


class _Stream:
    """One sensor's chunks. After a dropped one, the next says where it belongs."""

    def __init__(self, sample_rate_hz: float) -> None:
        self._clock = SampleClock(sample_rate_hz)
        self._center_hz: float | None = None
        self.dropped = False

    def follow(self, chunk: Chunk) -> tuple[Chunk, float]:
        start_s = self._clock.advance(chunk)
        self._center_hz = chunk.center_hz or self._center_hz
        dropped, self.dropped = self.dropped, False
        return Chunk(chunk.samples, start_s, True, self._center_hz) if dropped else chunk, start_s


class Recorder:
    """Any thread may call it. `now_s` reads the recording's clock. Trouble goes to `announce`."""

    def __init__(
        self,
        writer: RecordingWriter,
        now_s: Callable[[], float],
        announce: Callable[[Health], object],
    ) -> None:
        self._writer, self._now_s, self._announce = writer, now_s, announce
        self._jobs: deque[tuple[Callable[[], None], int]] = deque()
        self._waiting_bytes = 0
        self._changed = threading.Condition()
        self._closing = self._notes_are_stale = False
        self.drone_is_up = False
        self.fell_behind = False
        self.problem = ""
        """Why the recording has stopped, if it has."""
        self._thread = threading.Thread(target=self._work, name="recorder", daemon=True)
        self._thread.start()

    def stream(
        self, sensor: str, sample_rate_hz: float, write: Callable[[Chunk], None]
    ) -> Callable[[Chunk], None]:
        """What to call with that sensor's chunks."""
        return partial(self._take, sensor, _Stream(sample_rate_hz), write)

    def take_survey(self, survey: Survey) -> None:
        self._note_start("rf", survey.start_s)
        self._submit(partial(self._writer.write_survey, survey))

    def handle(self, record: Record) -> None:
        """Note a change of health."""
        if isinstance(record, Health):
            with self._changed:
                history = self._writer.notes.about.setdefault("health", [])
                if len(history) < _MOST_HEALTH_NOTES:
                    history.append(to_json(record) | {"time_s": max(0.0, self._now_s())})
                    self._notes_are_stale = True

    def mark(self, *, up: bool) -> None:
        """The drone is up, or down, from now. Time outside the marks then counts as drone-free."""
        with self._changed:
            notes = self._writer.notes
            self._extend_label()
            notes.labels = notes.labels or []
            if up and not self.drone_is_up:
                notes.labels.append(Label(now_s := max(0.0, self._now_s()), now_s + 0.001))
            self.drone_is_up, self._notes_are_stale = up, True

    def close(self, timeout_s: float = 1.0) -> None:
        with self._changed:
            self._closing = True
            self._changed.notify()
        self._thread.join(timeout_s)

    def _note_start(self, sensor: str, start_s: float) -> None:
        with self._changed:
            if (key := f"{sensor}_start_s") not in self._writer.notes.about:
                self._writer.notes.about[key], self._notes_are_stale = start_s, True

    def _take(
        self, sensor: str, stream: _Stream, write: Callable[[Chunk], None], chunk: Chunk
    ) -> None:
        chunk, start_s = stream.follow(chunk)
        self._note_start(sensor, start_s)
        with self._changed:
            # The sound is a trickle beside the IQ, and is not given up for it.
            if self._waiting_bytes > _MOST_WAITING_BYTES * (1.2 if sensor == "audio" else 1):
                stream.dropped = True
                if not self.fell_behind:
                    self.fell_behind = True
                    self._say(
                        "degraded",
                        "the disk or the processor is too slow, so the recording has gaps",
                    )
            else:
                self._submit(partial(write, chunk), chunk.samples.nbytes)

    def _submit(self, job: Callable[[], None], size_bytes: int = 0) -> None:
        """Have the recorder's thread write something, in its turn."""
        with self._changed:
            if not self.problem:
                self._jobs.append((job, size_bytes))
                self._waiting_bytes += size_bytes
                self._changed.notify()

    def _work(self) -> None:
        try:
            with self._writer:
                self._write_until_closed()
        except Exception as error:  # A recording is never worth the detector's life.
            cause = getattr(error, "strerror", None) or error
            with self._changed:
                self.problem = f"stopped after {self._now_s():.1f} s: {cause}"
                self._jobs.clear()
                self._waiting_bytes = 0
            self._say("down", self.problem)

    def _write_until_closed(self) -> None:
        notes_due_s = 0.0
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._jobs or self._closing, _NOTES_EVERY_S)
                self._extend_label()
                if self._closing and not self._jobs:
                    return
                job, size_bytes = self._jobs.popleft() if self._jobs else (None, 0)
                self._waiting_bytes -= size_bytes
            if job:
                job()
            if self._now_s() >= notes_due_s:
                notes_due_s = self._now_s() + _NOTES_EVERY_S
                self._keep_up_notes()

    def _keep_up_notes(self) -> None:
        stale, self._notes_are_stale = self._notes_are_stale or self.drone_is_up, False
        if stale:
            with self._changed:
                notes = deepcopy(self._writer.notes)
            write_notes(self._writer.folder, notes)
        if free_bytes(self._writer.folder, reserve=True) <= 0:
            raise OSError("the disk is full")

    def _extend_label(self) -> None:
        """An open label is kept up to date, so that it survives a kill."""
        if self.drone_is_up and (labels := self._writer.notes.labels):
            labels[-1] = replace(labels[-1], end_s=max(labels[-1].end_s, self._now_s()))

    def _say(self, state: Literal["degraded", "down"], detail: str) -> None:
        self._announce(Health("recording", state, detail, self._now_s()))


def free_bytes(path: Path, *, reserve: bool = False) -> float:
    """The free space where `path` is or will be; with `reserve`, less some for the log."""
    usage = shutil.disk_usage(next(p for p in (path, *path.absolute().parents) if p.exists()))
    return usage.free - reserve * min(_RESERVE_BYTES, _RESERVE_FRACTION * usage.total)
