"""Keeps what the sensors had around each event, for a person to check afterwards."""

import threading
from collections import deque

import numpy as np
from numpy.typing import NDArray

from ..audio.channels import main_channel
from ..chunk import Chunk, SampleClock, to_floats
from ..recordings.arrays import ArrayStream
from ..recordings.growing_files import to_pcm16
from ..records import Event, Record, Window
from ..rf.scanning import filter_hz
from .evidence_store import EvidenceStore

PRE_ROLL_S = 10.0
AFTER_ALARM_S = 30.0
IQ_EXCERPT_S = 0.1
_SHORTEST_EXCERPT_S = 0.02
_HISTORY_S = 60.0
_HOLE_S = 0.25
_COMPARED_S = 5.0
"""So much of an excerpt's end decides which channel is its main one."""


class _Collector:
    """Give it one sensor's chunks and the station's records, from any thread. It never waits for
    the disk.
    """

    def __init__(self, store: EvidenceStore, sensor: str, sample_rate_hz: float) -> None:
        self._store, self._sensor, self._rate_hz = store, sensor, sample_rate_hz
        self._clock = SampleClock(sample_rate_hz)
        self._lock = threading.Lock()
        self._event: Event | None = None
        """The one whose evidence is not yet complete."""


class SoundCollector(_Collector):
    """Remembers a minute. It saves an event's sound at the alarm, and again once there is more."""

    def __init__(
        self, store: EvidenceStore, sensor: str, sample_rate_hz: float, channel: int | None = None
    ) -> None:
        super().__init__(store, sensor, sample_rate_hz)
        self._channel = channel
        self._heard_on: int | None = None
        self._pieces: deque[tuple[float, NDArray[np.int16]]] = deque()

    def take(self, chunk: Chunk) -> None:
        with self._lock:
            start_s, pieces = self._clock.advance(chunk), self._pieces
            pieces.append((start_s, to_pcm16(chunk.samples)))
            while pieces[0][0] + len(pieces[0][1]) / self._rate_hz < start_s - _HISTORY_S:
                pieces.popleft()

    def handle(self, record: Record) -> None:
        with self._lock:
            is_complete = isinstance(record, Event)
            if isinstance(record, Window):
                if record.sensor == self._sensor and record.detected:
                    self._heard_on = record.channel
                if self._event:
                    is_complete = record.end_s > self._event.alarm_s + AFTER_ALARM_S
            if isinstance(record, Event) and record.end_s is None:
                self._event = record
                self._save(record)
            elif is_complete and self._event:
                self._save(self._event)
                self._event = None

    def _save(self, event: Event) -> None:
        """One channel, with silence where samples were lost."""
        span_s = event.start_s - PRE_ROLL_S, event.alarm_s + AFTER_ALARM_S
        kept: list[NDArray[np.int16]] = []
        first_s = due_s = 0.0
        for piece_s, frames in self._pieces:
            first, last = (max(0, round((t - piece_s) * self._rate_hz)) for t in span_s)
            if len(part := frames[first:last]) == 0:
                continue
            if not kept:
                first_s = piece_s + first / self._rate_hz
            elif piece_s - due_s > _HOLE_S:
                lost = round((piece_s - due_s) * self._rate_hz)
                kept.append(np.zeros((lost, frames.shape[1]), np.int16))
            kept.append(part)
            due_s = piece_s + len(frames) / self._rate_hz
        if not kept:
            return
        sound = np.concatenate(kept)
        channel = self._channel if self._heard_on is None else self._heard_on
        if channel is None:
            ending = sound[-round(_COMPARED_S * self._rate_hz) :]
            channel = main_channel(to_floats(ending), self._rate_hz)
        self._store.save_sound(event, ArrayStream(sound[:, [channel]], self._rate_hz), first_s)


class IqCollector(_Collector):
    """Saves an unbroken stretch of any tuning at the alarm, and then one with the link in view.

    A scan has moved on by the time that its samples raise an alarm, and all of a sweep is too much
    to hold. So the link is caught on the next visit, which may never come.
    """

    def __init__(self, store: EvidenceStore, sensor: str, sample_rate_hz: float) -> None:
        super().__init__(store, sensor, sample_rate_hz)
        self._center_hz: float | None = None
        self._link_hz: float | None = None
        self._has_excerpt = False
        self._pieces: list[NDArray[np.int8]] = []
        self._start_s = 0.0

    def take(self, chunk: Chunk) -> None:
        with self._lock:
            start_s = self._clock.advance(chunk)
            if chunk.gap:
                self._save(_SHORTEST_EXCERPT_S)
                self._pieces = []
            self._center_hz = chunk.center_hz or self._center_hz
            if self._event and (not self._has_excerpt or self._sees_link()):
                if not self._pieces:
                    self._start_s = start_s
                self._pieces.append(chunk.samples.copy())
                self._save(IQ_EXCERPT_S)

    def handle(self, record: Record) -> None:
        with self._lock:
            if isinstance(record, Event):
                self._event = record if record.end_s is None else None
                self._has_excerpt, self._link_hz, self._pieces = False, None, []
            elif isinstance(record, Window) and record.sensor == self._sensor and record.links:
                # Once a stretch is begun, it must not be broken off for another frequency.
                self._link_hz = self._link_hz if self._pieces else record.links[0].frequency_hz

    def _sees_link(self) -> bool:
        if not (self._link_hz and self._center_hz):
            return False
        return abs(self._link_hz - self._center_hz) <= filter_hz(self._rate_hz) / 2

    def _save(self, at_least_s: float) -> None:
        if not self._event or sum(map(len, self._pieces)) < at_least_s * self._rate_hz:
            return
        samples = np.concatenate(self._pieces)[: round(IQ_EXCERPT_S * self._rate_hz)]
        excerpt = ArrayStream(samples, self._rate_hz, self._center_hz, "ci8")
        self._store.save_iq(self._event, excerpt, self._start_s)
        if self._sees_link():
            self._event = None
        self._has_excerpt, self._pieces = True, []
