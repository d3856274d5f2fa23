"""The recording folder that `record` and `simulate` write: its notes, and its sound's times."""

import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, cast

from ..audio.arrays import MicrophoneArray
from ..chunk import AudioStream, Chunk
from ..errors import InputError
from ..formats import Format
from .geometry import array_of

FORMAT = Format("recording", 1, most_mb=100)
_TIMES_FORMAT = Format("sound times", 1, most_mb=100)
NOTES_FILE = "recording.json"
AUDIO_FILE = "audio.wav"
AUDIO_TIMES_FILE = "audio-times.json"
IQ_META_FILE = "rf.sigmf-meta"
IQ_DATA_FILE = "rf.sigmf-data"
SURVEYS_FILE = "rf-features.jsonl"
SIGHTINGS_FILE = "rf-sightings.jsonl"


@dataclass(frozen=True)
class Label:
    """A span of the recording's clock, and what was there."""

    start_s: float
    end_s: float
    label: str = "drone"


@dataclass
class FolderNotes:
    """What a folder says of itself."""

    start_utc: datetime | None = None
    simulated: bool = False
    labels: list[Label] | None = None
    """None if nobody labelled it. Otherwise, time outside every span is drone-free."""
    array_m: list[list[float]] | None = None
    """x and y of each microphone."""
    about: dict[str, Any] = field(default_factory=dict)
    array_channels: list[int] | None = None
    """The channel of each microphone. None: in order, or 1 to 4 of six."""

    def place_array(self, positions_m: Iterable[Sequence[float]], channels: Iterable[int]) -> None:
        self.array_m, self.array_channels = [list(row) for row in positions_m], list(channels)

    @property
    def array(self) -> MicrophoneArray | None:
        if not self.array_m:
            return None
        channels = tuple(self.array_channels) if self.array_channels else None
        return replace(cast(MicrophoneArray, array_of(self.array_m)), channels=channels)


def write_notes(folder: Path, notes: FolderNotes) -> None:
    """Replace the folder's notes atomically."""
    FORMAT.write(folder / NOTES_FILE, notes)


def read_notes(folder: Path) -> FolderNotes:
    """People edit these by hand, to add labels."""
    notes = FORMAT.read(path := folder / NOTES_FILE, FolderNotes)
    for span in notes.labels or ():
        if not -math.inf < span.start_s <= span.end_s:
            raise InputError(f"{path}: a label from {span.start_s} to {span.end_s} s is no span")
    if any(len(row) != 2 or not math.isfinite(sum(row)) for row in notes.array_m or ()):
        raise InputError(f"{path}: array_m must hold an x and a y for each microphone")
    if start := notes.start_utc:
        notes.start_utc = start.replace(tzinfo=start.tzinfo or UTC).astimezone(UTC)
    return notes


@dataclass(frozen=True)
class Anchor:
    """When a frame of sound was heard, and whether frames were lost before it."""

    frame: int
    time_s: float
    gap: bool


@dataclass(frozen=True)
class _SoundTimes:
    anchors: list[Anchor]

    def __post_init__(self) -> None:
        frames = [0, *(anchor.frame for anchor in self.anchors)]
        if frames != sorted(frames) or not math.isfinite(sum(a.time_s for a in self.anchors)):
            raise ValueError("its anchors are out of order, or have no time")


class TimedAudio:
    """An AudioStream with the times and gaps that a WAV file cannot hold."""

    def __init__(self, audio: AudioStream, anchors_path: Path) -> None:
        self._audio, self.path = audio, anchors_path
        self.sample_rate_hz, self.channels = audio.sample_rate_hz, audio.channels
        frames = round(audio.duration_s * audio.sample_rate_hz)
        anchors = _TIMES_FORMAT.read(anchors_path, _SoundTimes).anchors
        self._anchors = [anchor for anchor in anchors if anchor.frame < frames]
        last = self._anchors[-1] if self._anchors else Anchor(0, 0.0, False)
        self.duration_s = last.time_s + (frames - last.frame) / self.sample_rate_hz

    def chunks(self) -> Iterator[Chunk]:
        anchors, position = deque(self._anchors), 0
        for chunk in self._audio.chunks():
            while anchors and (cut := anchors[0].frame - position) < len(chunk.samples):
                if cut:
                    yield replace(chunk, samples=chunk.samples[:cut])
                anchor = anchors.popleft()
                position, chunk = (
                    anchor.frame,
                    Chunk(chunk.samples[cut:], anchor.time_s, anchor.gap),
                )
            yield chunk
            position += len(chunk.samples)
