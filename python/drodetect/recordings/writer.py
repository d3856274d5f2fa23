"""Writes a recording folder."""

import json
from pathlib import Path
from typing import Any, Self

import soundfile

from ..chunk import Chunk, SampleClock
from ..errors import InputError
from .folder import AUDIO_FILE, IQ_DATA_FILE, IQ_META_FILE, FolderNotes, write_notes
from .sigmf_file import GAP_KEY, TIME_KEY


class RecordingWriter:
    """16-bit audio and 8-bit SigMF on one clock. A sensor without a rate is left out."""

    def __init__(
        self,
        folder: Path,
        notes: FolderNotes,
        *,
        audio_rate_hz: float | None = None,
        audio_channels: int = 1,
        iq_rate_hz: float | None = None,
    ) -> None:
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise InputError(f"{folder}: already exists and is not an empty folder")
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.notes = folder, notes
        write_notes(folder, notes)
        self._audio = self._iq = None
        if audio_rate_hz:
            self._audio = soundfile.SoundFile(
                folder / AUDIO_FILE, "w", int(audio_rate_hz), audio_channels, "PCM_16", None, "RF64"
            )
        if iq_rate_hz:
            self._iq = (folder / IQ_DATA_FILE).open("wb")
            self._iq_rate_hz, self._iq_clock = iq_rate_hz, SampleClock(iq_rate_hz)
        self._captures: list[dict[str, Any]] = []
        self._center_hz: float | None = None

    def write_audio(self, chunk: Chunk) -> None:
        assert self._audio is not None
        self._audio.write(chunk.samples)

    def write_iq(self, chunk: Chunk) -> None:
        """Append ci8 samples."""
        assert self._iq is not None
        start_s = self._iq_clock.advance(chunk)
        self._center_hz = chunk.center_hz or self._center_hz
        if not self._captures or chunk.time_s is not None or chunk.center_hz or chunk.gap:
            capture = {"core:sample_start": self._iq.tell() // 2, TIME_KEY: start_s}
            if self._center_hz:
                capture["core:frequency"] = self._center_hz
            self._captures.append(capture | {GAP_KEY: chunk.gap})
        self._iq.write(chunk.samples.tobytes())

    def close(self) -> None:
        write_notes(self.folder, self.notes)
        if self._audio is not None:
            self._audio.close()
        if self._iq is not None:
            self._iq.close()
            fields = {
                "core:datatype": "ci8",
                "core:version": "1.2.0",
                "core:sample_rate": self._iq_rate_hz,
                "core:extensions": [{"name": "drodetect", "version": "1.0.0", "optional": True}],
            }
            metadata = {"global": fields, "captures": self._captures, "annotations": []}
            (self.folder / IQ_META_FILE).write_text(json.dumps(metadata, indent=1))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()
