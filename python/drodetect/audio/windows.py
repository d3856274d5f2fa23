"""Cuts a stream of sound into windows: the one rule, for detection, bearing and training."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, Protocol, TypeVar

import numpy as np
import soxr
from numpy.typing import NDArray

from ..chunk import Chunk, SampleClock, to_floats
from ..errors import InputError
from ..records import Origin

# Shorter holes are spliced over, so that a device that often drops samples is still heard.
LONGEST_SPLICE_S = 0.5

Frame = TypeVar("Frame")


class WindowSizes(Protocol):
    """With a `first_s` too, a run's first windows grow from that length, for an early alarm."""

    @property
    def sample_rate_hz(self) -> int: ...
    @property
    def window_s(self) -> float: ...
    @property
    def hop_s(self) -> float:
        """From the start of one window to the start of the next."""

    @property
    def shortest_s(self) -> float:
        """The least sound that gets a score."""


@dataclass(frozen=True)
class WindowBatch:
    """Consecutive windows of one length, from one unbroken run of sound."""

    tracks: NDArray[np.float32]
    """[channels, samples], from the first window's start to the last one's end."""
    channels: tuple[int, ...]
    spans_s: NDArray[np.float64]
    """[windows, 2]: start and end on the recording's clock."""
    run: int
    first: int
    """Samples of the run that came before `tracks`."""
    hop: int
    origin: Origin = "live"

    def __len__(self) -> int:
        return len(self.spans_s)

    @property
    def length(self) -> int:
        """Of each window, in samples."""
        return int(self.tracks.shape[1]) - (len(self) - 1) * self.hop

    @property
    def samples(self) -> NDArray[np.float32]:
        """The first channel."""
        return np.asarray(self.tracks[0])

    def windows(self, start: int, stop: int) -> "WindowBatch":
        tracks = self.tracks[:, start * self.hop : (stop - 1) * self.hop + self.length]
        first = self.first + start * self.hop
        return replace(self, tracks=tracks, spans_s=self.spans_s[start:stop], first=first)

    def only(self, channels: Sequence[int]) -> "WindowBatch":
        rows = [self.channels.index(channel) for channel in channels]
        return replace(self, tracks=_rows(self.tracks, rows), channels=tuple(channels))


class Windower:
    """Gives the same windows however the sound is cut into chunks. None spans a long gap.

    A run too short for one window gives a short one. `with_tail` does that for every run's rest.
    """

    def __init__(
        self,
        sizes: WindowSizes,
        input_rate_hz: float,
        channels: Sequence[int] = (0,),
        *,
        with_tail: bool = False,
    ) -> None:
        if not 1000 <= input_rate_hz <= 1e6:
            raise InputError(f"{input_rate_hz:g} Hz is not a sample rate of sound")
        if not channels:
            raise InputError("sound must have one channel or more")
        self._input_rate_hz, self._rate_hz = input_rate_hz, sizes.sample_rate_hz
        self._channels, self._with_tail = tuple(channels), with_tail
        self._window, self._hop, self._shortest, self._first_length = (
            round(seconds * self._rate_hz)
            for seconds in (
                sizes.window_s,
                sizes.hop_s,
                sizes.shortest_s,
                getattr(sizes, "first_s", sizes.window_s),
            )
        )
        self._clock = SampleClock(input_rate_hz)
        self._run = 0
        self._origin: Origin = "live"
        self._begin_run()

    def cut(self, chunks: Iterable[Chunk]) -> Iterator[WindowBatch]:
        """Every window of a whole recording."""
        for chunk in chunks:
            yield from self.push(chunk)
        yield from self.finish()

    def push(self, chunk: Chunk) -> list[WindowBatch]:
        """The windows that this chunk completes."""
        due_s = self._clock.now_s
        start_s = self._clock.advance(chunk)
        batches = self.finish() if abs(start_s - due_s) > LONGEST_SPLICE_S else []
        self._origin = chunk.origin or self._origin
        if chunk.time_s is not None or not self._anchors:
            self._anchors.append((self._input_frames / self._input_rate_hz, start_s))
        self._input_frames += len(chunk.samples)
        if self.frames_wanted > 0:
            self._waiting.append(chunk.samples.copy())  # It may be the scheduler's buffer.
            return batches
        self._waiting.append(chunk.samples)
        return batches + self._take()

    @property
    def frames_wanted(self) -> int:
        """No window comes before this much more input."""
        due = (self._position + self._due) * self._input_rate_hz / self._rate_hz
        return int(due) - self._input_frames

    def finish(self) -> list[WindowBatch]:
        """The last windows of the run. More sound may follow, as a new run."""
        batches = self._take(last=True)
        none_yet = self._position == 0 and self._due == self._first_length
        if (none_yet or self._with_tail) and self._stop - self._start >= self._shortest:
            batches += self._batches(self._store[:, self._start : self._stop], 1)
        self._begin_run()
        return batches

    def select(self, batch: WindowBatch) -> list[WindowBatch]:
        """What is passed on of each batch."""
        return [batch]

    def _begin_run(self) -> None:
        self._run += 1
        self._resampler = None
        if self._input_rate_hz != self._rate_hz:
            rates_hz = self._input_rate_hz, self._rate_hz
            self._resampler = soxr.ResampleStream(*rates_hz, len(self._channels))
        self._waiting: list[NDArray[np.float32]] = []
        self._store = np.empty((len(self._channels), 0), np.float32)
        self._input_frames = self._position = self._start = self._stop = 0
        self._due = self._first_length
        self._anchors: deque[tuple[float, float]] = deque()

    def _take(self, *, last: bool = False) -> list[WindowBatch]:
        pending = self._append(self._tracks(last))
        batches: list[WindowBatch] = []
        while self._due < self._window and self._due <= pending.shape[1]:
            batches += self._batches(pending[:, : self._due], 1)
            self._due = min(self._due + self._hop, self._window)
        if count := max((pending.shape[1] - self._window) // self._hop + 1, 0):
            batches += self._batches(pending[:, : (count - 1) * self._hop + self._window], count)
        self._start += count * self._hop
        self._position += count * self._hop
        while len(self._anchors) > 1 and self._anchors[1][0] <= self._position / self._rate_hz:
            self._anchors.popleft()
        return batches

    def _tracks(self, last: bool) -> NDArray[np.float32]:
        """The waiting frames as [channels, samples], at the windows' rate."""
        waiting, self._waiting = self._waiting, []
        tracks = np.empty((len(self._channels), 0), np.float32)
        if waiting:
            frames = waiting[0] if len(waiting) == 1 else np.concatenate(waiting)
            tracks = _rows(to_floats(frames).T, self._channels)
        if self._resampler:
            tracks = self._resampler.resample_chunk(np.ascontiguousarray(tracks.T), last).T
        return tracks

    def _append(self, tracks: NDArray[np.float32]) -> NDArray[np.float32]:
        """All that is not yet done with. Earlier batches are views, so nothing is overwritten."""
        if self._stop + tracks.shape[1] > self._store.shape[1]:
            kept = self._store[:, self._start : self._stop]
            self._start, self._stop = 0, kept.shape[1]
            self._store = np.empty((len(kept), 2 * self._stop + tracks.shape[1]), np.float32)
            self._store[:, : self._stop] = kept
        self._store[:, self._stop : self._stop + tracks.shape[1]] = tracks
        self._stop += tracks.shape[1]
        return self._store[:, self._start : self._stop]

    def _batches(self, tracks: NDArray[np.float32], count: int) -> list[WindowBatch]:
        length = tracks.shape[1] - (count - 1) * self._hop
        spans_s = [
            (round(self._time_of(first), 6), round(self._time_of(first + length - 1, 1), 6))
            for first in range(self._position, self._position + count * self._hop, self._hop)
        ]
        place = self._run, self._position, self._hop, self._origin
        return self.select(WindowBatch(tracks, self._channels, np.array(spans_s), *place))

    def _time_of(self, sample: int, later: int = 0) -> float:
        """By the anchor that holds at `sample`."""
        played_s = sample / self._rate_hz
        anchor_played_s, anchor_s = next(a for a in reversed(self._anchors) if a[0] <= played_s)
        return anchor_s + played_s - anchor_played_s + later / self._rate_hz


class FrameCache(Generic[Frame]):
    """Transforms each frame once, however many windows it lies in.

    `transform` takes tracks [channels, samples], and gives a result for each whole frame of `size`
    that starts at 0, `hop`, 2 `hop` and so on.
    """

    def __init__(
        self, transform: Callable[[NDArray[np.float32]], Iterable[Frame]], size: int, hop: int
    ) -> None:
        self._transform, self._size, self._hop = transform, size, hop
        self._run = self._first = 0
        self._frames: list[Frame] = []

    def frames(self, batch: WindowBatch) -> list[list[Frame]]:
        """The frames that lie within each window. Batches must come in their order."""
        firsts = range(batch.first, batch.first + len(batch) * batch.hop, batch.hop)
        starts = [-(-first // self._hop) for first in firsts]
        stops = [(first + batch.length - self._size) // self._hop + 1 for first in firsts]
        kept = self._frames[starts[0] - self._first :] if batch.run == self._run else []
        if (new := starts[0] + len(kept)) < stops[-1]:
            kept.extend(self._transform(batch.tracks[:, new * self._hop - batch.first :]))
        self._run, self._first, self._frames = batch.run, starts[0], kept
        return [
            kept[a - starts[0] : max(a, b) - starts[0]] for a, b in zip(starts, stops, strict=True)
        ]


def _rows(tracks: NDArray[Any], rows: Sequence[int]) -> NDArray[Any]:
    """A view, where the rows are consecutive."""
    in_order = list(rows) == list(range(rows[0], rows[0] + len(rows)))
    return tracks[rows[0] : rows[0] + len(rows)] if in_order else tracks[list(rows)]
