"""Records live sensors. A slow or full disk costs the recording, and never the detector."""

import threading
from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from functools import partial
from queue import Empty, SimpleQueue

from ..chunk import Chunk, SampleClock
from ..recordings.folder import Label, write_notes
from ..recordings.writer import RecordingWriter, free_bytes
from ..records import Health, Record, Sighting, to_json
from ..rf.survey import Survey

_PART = "recording"
_MOST_WAITING_BYTES = 40_000_000
_NOTES_EVERY_S = 0.5
_MOST_HEALTH_NOTES = 1000


class _Stream:
    """One sensor's chunks on their way to the disk. Each sensor has its own room to wait in."""

    def __init__(self, sensor: str, sample_rate_hz: float, write: Callable[[Chunk], None]) -> None:
        self.sensor, self.clock, self._write = sensor, SampleClock(sample_rate_hz), write
        self._center_hz: float | None = None
        self._admitted_bytes = self._written_bytes = 0
        self._has_dropped = False

    def admit(self, chunk: Chunk, start_s: float) -> Chunk | None:
        """A copy, if there is room. The one after a dropped chunk says where it belongs."""
        self._center_hz = chunk.center_hz or self._center_hz
        if self._has_dropped:
            chunk = Chunk(chunk.samples, start_s, True, self._center_hz)
        self._has_dropped = self._admitted_bytes - self._written_bytes > _MOST_WAITING_BYTES
        if self._has_dropped:
            return None
        self._admitted_bytes += chunk.samples.nbytes
        return replace(chunk, samples=chunk.samples.copy())

    def write(self, chunk: Chunk) -> None:
        self._write(chunk)
        self._written_bytes += chunk.samples.nbytes


class Recorder:
    """Any thread may call it. `now_s` reads the recording's clock. Trouble goes to `announce`."""

    def __init__(
        self,
        writer: RecordingWriter,
        now_s: Callable[[], float],
        announce: Callable[[Health], object],
    ) -> None:
        self._writer, self._now_s, self._announce = writer, now_s, announce
        self._jobs: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._notes_lock = threading.Lock()
        self._notes_are_stale = self._fell_behind = False
        self.drone_is_up = False
        self.problem = ""
        """Why the recording has stopped, if it has."""
        self._thread = threading.Thread(target=self._work, name="recorder", daemon=True)
        self._thread.start()

    def stream(
        self, sensor: str, sample_rate_hz: float, write: Callable[[Chunk], None]
    ) -> Callable[[Chunk], None]:
        """What to call with that sensor's chunks."""
        return partial(self._take, _Stream(sensor, sample_rate_hz, write))

    def take_features(self, sensor: str, found: Survey | Record) -> None:
        """Keep the surveys and sightings of a chain whose samples are not kept."""
        if isinstance(found, Survey):
            self._note_start(sensor, found.start_s)
            self._submit(partial(self._writer.write_survey, found))
        elif isinstance(found, Sighting):
            self._submit(partial(self._writer.write_sighting, found))

    def handle(self, record: Record) -> None:
        """Note a change of health."""
        if isinstance(record, Health):
            with self._notes_lock:
                history = self._writer.notes.about.setdefault("health", [])
                if len(history) < _MOST_HEALTH_NOTES:
                    history.append(to_json(record) | {"time_s": max(0.0, self._now_s())})
                    self._notes_are_stale = True

    def mark(self, *, up: bool) -> None:
        """The drone is up, or down, from now. Time outside the marks then counts as drone-free."""
        with self._notes_lock:
            notes = self._writer.notes
            self._extend_label()
            notes.labels = notes.labels or []
            if up and not self.drone_is_up:
                notes.labels.append(Label(now_s := max(0.0, self._now_s()), now_s + 0.001))
            self.drone_is_up, self._notes_are_stale = up, True

    def close(self, timeout_s: float = 1.0) -> None:
        self._jobs.put(None)
        self._thread.join(timeout_s)

    def _note_start(self, sensor: str, start_s: float) -> None:
        with self._notes_lock:
            if (key := f"{sensor}_start_s") not in self._writer.notes.about:
                self._writer.notes.about[key], self._notes_are_stale = start_s, True

    def _take(self, stream: _Stream, chunk: Chunk) -> None:
        start_s = stream.clock.advance(chunk)
        self._note_start(stream.sensor, start_s)
        if self.problem:
            return
        if admitted := stream.admit(chunk, start_s):
            self._submit(partial(stream.write, admitted))
        elif not self._fell_behind:
            self._fell_behind = True
            detail = "the disk or the processor is too slow, so the recording has gaps"
            self._announce(Health(_PART, "degraded", detail, self._now_s()))

    def _submit(self, job: Callable[[], None]) -> None:
        """Have the recorder's thread write something, in its turn."""
        if not self.problem:
            self._jobs.put(job)

    def _work(self) -> None:
        try:
            with self._writer:
                self._write_until_closed()
        except Exception as error:  # A recording is never worth the detector's life.
            cause = getattr(error, "strerror", None) or error
            self.problem = f"stopped after {self._now_s():.1f} s: {cause}"
            self._jobs = SimpleQueue()
            self._announce(Health(_PART, "down", self.problem, self._now_s()))

    def _write_until_closed(self) -> None:
        notes_due_s, is_open = 0.0, True
        while is_open:
            with suppress(Empty):
                if job := self._jobs.get(timeout=_NOTES_EVERY_S):
                    job()
                is_open = job is not None
            with self._notes_lock:
                self._extend_label()
            if is_open and self._now_s() >= notes_due_s:
                notes_due_s = self._now_s() + _NOTES_EVERY_S
                self._keep_up_notes()

    def _keep_up_notes(self) -> None:
        stale, self._notes_are_stale = self._notes_are_stale or self.drone_is_up, False
        if stale:
            with self._notes_lock:
                notes = deepcopy(self._writer.notes)
            write_notes(self._writer.folder, notes)
        if free_bytes(self._writer.folder, reserve=True) <= 0:
            raise OSError("the disk is full")

    def _extend_label(self) -> None:
        """An open label is kept up to date, so that it survives a kill."""
        if self.drone_is_up and (labels := self._writer.notes.labels):
            labels[-1] = replace(labels[-1], end_s=max(labels[-1].end_s, self._now_s()))
