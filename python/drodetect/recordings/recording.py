"""From a path that a user gives to the streams in it."""

import logging
import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from ..chunk import AudioStream, IqStream
from ..errors import InputError
from ..files import require_content
from ..records import Origin
from .audio_file import AUDIO_SUFFIXES, NEEDS_CONVERSION_SUFFIXES, open_audio
from .folder import (
    AUDIO_FILE,
    AUDIO_TIMES_FILE,
    IQ_DATA_FILE,
    IQ_META_FILE,
    NOTES_FILE,
    SURVEYS_FILE,
    FolderNotes,
    TimedAudio,
    read_notes,
)
from .iq_file import open_iq
from .labels import label_file_of
from .raw_iq import RAW_SUFFIXES, sidecar_of
from .sigmf_file import SIGMF_SUFFIXES, data_file_of, described_wav
from .wav_layout import read_wav_layout

if TYPE_CHECKING:
    from .packet_file import PacketFile
    from .survey_file import SurveyFile

_SOUND_SUFFIXES = AUDIO_SUFFIXES | NEEDS_CONVERSION_SUFFIXES
_COMPRESSED_ARCHIVES = (".sigmf.gz", ".sigmf.xz", ".sigmf.zip")
_PACKET_SUFFIXES = (".pcap", ".pcapng", ".cap")
_RECORDING_ENDINGS = (
    *_PACKET_SUFFIXES,
    *_SOUND_SUFFIXES,
    *RAW_SUFFIXES,
    *SIGMF_SUFFIXES,
    *_COMPRESSED_ARCHIVES,
)
_MOST_NAMED = 5
_logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Recording:
    """One or both sensors' samples on one clock."""

    name: str
    audio: AudioStream | None = None
    iq: IqStream | None = None
    notes: FolderNotes = field(default_factory=FolderNotes)
    assumption: str = ""
    """What was inferred rather than stated. Tell the user."""
    surveys: "SurveyFile | None" = None
    """In place of `iq`, where only the radio's features were kept."""
    packets: "PacketFile | None" = None

    @property
    def duration_s(self) -> float:
        streams = (self.audio, self.iq, self.surveys, self.packets)
        return max(stream.duration_s for stream in streams if stream)


def open_recording(
    path: str | Path,
    rate_hz: float | None = None,
    sample_format: str | None = None,
    center_hz: float | None = None,
) -> Recording:
    """Open a file of sound, IQ or packets, or a recording folder. The arguments describe raw IQ."""
    name, path = str(path), Path(path)
    if (path / NOTES_FILE).is_file():
        return _open_folder(name, path)
    if path.name.lower().endswith(_COMPRESSED_ARCHIVES):
        raise InputError(f"{name}: a compressed SigMF archive; unpack it first")
    if path.suffix.lower() in _PACKET_SUFFIXES:
        from .packet_file import PacketFile

        packets = PacketFile(path)
        notes = FolderNotes(packets.start_utc)
        return Recording(name, notes=notes, assumption=packets.assumption, packets=packets)
    samples_path = described[0] if (described := described_wav(path)) else path
    if not _holds_iq(samples_path, raw_expected=bool(rate_hz or sample_format)):
        return Recording(name, audio=open_audio(samples_path))
    iq = open_iq(path, rate_hz, sample_format, center_hz)
    return Recording(name, iq=iq, notes=FolderNotes(iq.start_utc))


def _holds_iq(path: Path, *, raw_expected: bool) -> bool:
    require_content(path)
    suffix = path.suffix.lower()
    if suffix in SIGMF_SUFFIXES:
        return True
    if wav := read_wav_layout(path):
        return wav.holds_iq
    if suffix in _SOUND_SUFFIXES:
        return False
    if suffix in RAW_SUFFIXES or raw_expected:
        return True
    try:
        open_audio(path)
    except InputError as error:
        cause = "not a sound or SigMF file; for raw IQ, give --rate and --format"
        raise InputError(f"{path}: {cause}") from error
    return False


def _open_folder(name: str, folder: Path) -> Recording:
    notes = read_notes(folder)
    # A sensor that never came up leaves its file empty, and the other's is still worth reading.
    present = [folder / file for file in (AUDIO_FILE, IQ_DATA_FILE, SURVEYS_FILE)]
    present = [path for path in present if path.exists()]
    empty = [path.name for path in present if not _sample_bytes(path)]
    filled = {path.name for path in present} - set(empty)
    audio: AudioStream | None = open_audio(folder / AUDIO_FILE) if AUDIO_FILE in filled else None
    if audio and (folder / AUDIO_TIMES_FILE).exists():
        audio = TimedAudio(audio, folder / AUDIO_TIMES_FILE)
    iq = surveys = None
    if any(folder.glob("rf.sigmf-*")) and IQ_DATA_FILE not in empty:
        iq = open_iq(folder / IQ_META_FILE)
    elif SURVEYS_FILE in filled:
        from .survey_file import SurveyFile  # Sound alone does not wait for the radio's libraries.

        surveys = SurveyFile(folder / SURVEYS_FILE)
    if not (audio or iq or surveys):
        raise InputError(f"{name}: has no samples in {AUDIO_FILE} or {IQ_DATA_FILE}")
    assumption = "; ".join(f"{file} holds nothing" for file in empty)
    return Recording(name, audio, iq, notes, assumption, surveys)


def _sample_bytes(path: Path) -> int:
    return wav.data_bytes if (wav := read_wav_layout(path)) else path.stat().st_size


def is_recording_name(path: str | Path) -> bool:
    return str(path).lower().endswith(_RECORDING_ENDINGS)


def origin_of(stream: object) -> Origin:
    """Whether a stream is a scene's, or a file's whose folder says that it was simulated."""
    if path := getattr(stream, "path", None):
        simulated = (path.parent / NOTES_FILE).is_file() and read_notes(path.parent).simulated
    else:
        simulated = getattr(stream, "simulated", False)
    return "simulated" if simulated else "replay"


def find_recordings(path: str | Path) -> list[str]:
    """The path itself if it is one recording; otherwise the recordings below it, in name order.

    Any other files there are named in a warning, since one may be a recording that we cannot tell.
    """
    if not os.path.isdir(path):
        return [str(path)]
    found: list[str] = []
    skipped: list[str] = []
    for entry in _entries_below(str(path), set()):
        is_recording = is_recording_name(entry) or os.path.isdir(entry)
        (found if is_recording else skipped).append(entry)
    others = _name_some([os.path.relpath(entry, path) for entry in skipped])
    if not found:
        cause = "holds no sound files, IQ files or recording folders"
        raise InputError(f"{path}: {cause}{f', only {others}' if skipped else ''}")
    if skipped:
        _logger.warning("drodetect: %r: skipped, as not recordings: %s", str(path), others)
    return found


def _name_some(names: list[str]) -> str:
    """The first by name, and the rest by their suffixes."""
    rest = Counter(Path(name).suffix.lower() for name in names[_MOST_NAMED:])
    counts = [f"{count} more {suffix!r}" for suffix, count in rest.most_common()]
    return ", ".join([*map(repr, names[:_MOST_NAMED]), *counts])


def _entries_below(folder: str, visited: set[str]) -> Iterator[str]:
    """Recording folders and files, but for those that belong to another file."""
    if (real := os.path.realpath(folder)) in visited:
        return
    visited.add(real)
    try:
        names = sorted(name for name in os.listdir(folder) if not name.startswith("."))
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}") from error
    if NOTES_FILE in names:
        yield folder
        return
    files = [Path(folder, name) for name in names]
    parts = {data_file_of(file) for file in files if file.suffix.lower() == ".sigmf-meta"}
    parts |= set(filter(None, (sidecar_of(file) or label_file_of(file) for file in files)))
    for file in files:
        path = os.path.join(folder, file.name)  # Keeps the folder as it was typed.
        if file.is_dir():
            yield from _entries_below(path, visited)
        elif file not in parts:
            yield path
