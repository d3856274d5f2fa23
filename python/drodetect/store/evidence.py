"""Keeps what the sensors had around each event, for a person to check afterwards."""

import threading
from collections import deque
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..audio.channels import main_channel
from ..chunk import Chunk, SampleClock
from ..records import Event, Record, Window
from ..rf.scanning import filter_hz
from .evidence_store import EvidenceStore, Snippet

PRE_ROLL_S = 10.0
AFTER_ALARM_S = 30.0
IQ_EXCERPT_S = 0.1
_SHORTEST_EXCERPT_S = 0.02
_HISTORY_S = 60.0
_HOLE_S = 0.25


class SoundHistory:
    """The last minute of sound. It keeps the chunks' own samples, which must not change."""

    def __init__(self, sample_rate_hz: float, channel: int | None = None) -> None:
        self._rate_hz, self._channel = sample_rate_hz, channel
        self._clock = SampleClock(sample_rate_hz)
        self._pieces: deque[tuple[float, NDArray[np.float32]]] = deque()

    def push(self, chunk: Chunk) -> None:
        start_s = self._clock.advance(chunk)
        self._pieces.append((start_s, chunk.samples))
        while self._pieces[0][0] + len(self._pieces[0][1]) / self._rate_hz < start_s - _HISTORY_S:
            self._pieces.popleft()

    def excerpt(self, start_s: float, end_s: float, channel: int | None = None) -> Snippet | None:
        """What one channel has of that span, with silence where samples were lost."""
        kept: list[NDArray[np.float32]] = []
        first_s = due_s = 0.0
        for piece_s, frames in self._pieces:
            first, last = (max(0, round((t - piece_s) * self._rate_hz)) for t in (start_s, end_s))
            if len(part := frames[first:last]) == 0:
                continue
            if not kept:
                first_s = piece_s + first / self._rate_hz
            elif piece_s - due_s > _HOLE_S:
                lost = round((piece_s - due_s) * self._rate_hz)
                kept.append(np.zeros((lost, frames.shape[1]), np.float32))
            kept.append(part)
            due_s = piece_s + len(frames) / self._rate_hz
        if not kept:
            return None
        sound, channel = np.concatenate(kept), self._channel if channel is None else channel
        channel = main_channel(sound, self._rate_hz) if channel is None else channel
        return Snippet(sound[:, [channel]], self._rate_hz, first_s)


class IqExcerpts:
    """Waits for an unbroken stretch in which a frequency is in view.

    A scan has moved on by the time that its samples raise an alarm, and all of a sweep is too much
    to hold. So the excerpt is taken on the next visit.
    """

    def __init__(self, sample_rate_hz: float) -> None:
        self._rate_hz = sample_rate_hz
        self._clock = SampleClock(sample_rate_hz)
        self._center_hz: float | None = None
        self._wanted = False
        self._frequency_hz: float | None = None
        self._pieces: list[NDArray[np.int8]] = []
        self._start_s = 0.0

    def want(self, frequency_hz: float | None) -> None:
        """None is any frequency."""
        self._wanted, self._frequency_hz, self._pieces = True, frequency_hz, []

    def cancel(self) -> None:
        self._wanted, self._pieces = False, []

    def push(self, chunk: Chunk) -> Snippet | None:
        """The excerpt, once it is complete."""
        start_s = self._clock.advance(chunk)
        excerpt = self._take(_SHORTEST_EXCERPT_S) if chunk.gap else None
        self._center_hz = chunk.center_hz or self._center_hz
        if chunk.gap:
            self._pieces = []
        if self._wanted and self._is_in_view():
            if not self._pieces:
                self._start_s = start_s
            self._pieces.append(chunk.samples)
        return excerpt or self._take(IQ_EXCERPT_S)

    def _is_in_view(self) -> bool:
        if self._frequency_hz is None or self._center_hz is None:
            return True
        return abs(self._frequency_hz - self._center_hz) <= filter_hz(self._rate_hz) / 2

    def _take(self, at_least_s: float) -> Snippet | None:
        if sum(map(len, self._pieces)) < at_least_s * self._rate_hz:
            return None
        samples = np.concatenate(self._pieces)[: round(IQ_EXCERPT_S * self._rate_hz)]
        self.cancel()
        return Snippet(samples, self._rate_hz, self._start_s, self._center_hz)


@dataclass
class _OpenEvent:
    event: Event
    sound_is_complete: bool = False
    link_is_sought: bool = False
    has_excerpt: bool = False


class EvidenceCollector:
    """Give it both sensors' chunks and the station's records, from any thread. It never waits for
    the disk. The sound is saved at the alarm, and again once there is more.
    """

    def __init__(self, store: EvidenceStore) -> None:
        self._store = store
        self.sound: SoundHistory | None = None
        self.excerpts: IqExcerpts | None = None
        self._open: _OpenEvent | None = None
        self._link_hz: float | None = None
        self._heard_on: int | None = None
        self._lock = threading.Lock()

    def take_sound(self, chunk: Chunk) -> None:
        assert self.sound
        with self._lock:
            self.sound.push(chunk)

    def take_iq(self, chunk: Chunk) -> None:
        assert self.excerpts
        with self._lock:
            if (excerpt := self.excerpts.push(chunk)) and self._open:
                self._open.has_excerpt = True
                self._store.save_iq(self._open.event, excerpt)

    def handle(self, record: Record) -> None:
        with self._lock:
            if isinstance(record, Window):
                self._follow(record)
            elif isinstance(record, Event) and record.end_s is None:
                self._open = _OpenEvent(record)
                self._save_sound(record)
                if self.excerpts:
                    self.excerpts.want(None)
            elif isinstance(record, Event) and self._open:
                if not self._open.sound_is_complete:
                    self._save_sound(record)
                self._open = None
                if self.excerpts:
                    self.excerpts.cancel()

    def _follow(self, window: Window) -> None:
        if window.sensor == "audio" and window.detected:
            self._heard_on = window.channel
        if window.spans is not None:
            self._link_hz = window.links[0].frequency_hz if window.links else None
        if (kept := self._open) is None:
            return
        if not kept.sound_is_complete and window.end_s > kept.event.alarm_s + AFTER_ALARM_S:
            kept.sound_is_complete = True
            self._save_sound(kept.event)
        # The first excerpt is of any tuning, in case the link's is never visited again.
        if self.excerpts and self._link_hz and kept.has_excerpt and not kept.link_is_sought:
            kept.link_is_sought = True
            self.excerpts.want(self._link_hz)

    def _save_sound(self, event: Event) -> None:
        span_s = event.start_s - PRE_ROLL_S, event.alarm_s + AFTER_ALARM_S
        if self.sound and (sound := self.sound.excerpt(*span_s, self._heard_on)):
            self._store.save_sound(event, sound)
