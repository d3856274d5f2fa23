"""The recording folder that `record` and `simulate` write."""

import json
from dataclasses import asdict, dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

from ..atomic import replace_file
from ..errors import InputError

FORMAT_VERSION = 1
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
    fields = {"format_version": FORMAT_VERSION, **asdict(notes)}
    fields["start_utc"] = notes.start_utc and notes.start_utc.isoformat()
    replace_file(folder / NOTES_FILE, (json.dumps(fields, indent=1) + "\n").encode())


def read_notes(folder: Path) -> FolderNotes:
    path = folder / NOTES_FILE
    try:
        fields = json.loads(path.read_bytes())
        if (version := fields.pop("format_version")) > FORMAT_VERSION:
            raise InputError(f"{path}: recording format {version} needs a newer drodetect")
        if fields.get("start_utc"):
            fields["start_utc"] = datetime.fromisoformat(fields["start_utc"])
        if fields.get("labels"):
            fields["labels"] = [Label(**label) for label in fields["labels"]]
        return FolderNotes(**fields)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path}: damaged ({error})") from error
