"""The recording folder that `record` and `simulate` write."""

from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

from ..formats import Format

FORMAT = Format("recording", 1, most_mb=100)
NOTES_FILE = "recording.json"
AUDIO_FILE = "audio.wav"
AUDIO_TIMES_FILE = "audio-times.json"
IQ_META_FILE = "rf.sigmf-meta"
IQ_DATA_FILE = "rf.sigmf-data"
SURVEYS_FILE = "rf-features.jsonl"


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


def write_notes(folder: Path, notes: FolderNotes) -> None:
    """Replace the folder's notes atomically."""
    FORMAT.write(folder / NOTES_FILE, notes)


def read_notes(folder: Path) -> FolderNotes:
    return FORMAT.read(folder / NOTES_FILE, FolderNotes)
