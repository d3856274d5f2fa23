"""Writes a recording folder. It opens whole at every moment, whatever ends the writer."""

import shutil
from contextlib import ExitStack, closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, Self

import numpy as np

from ..chunk import Chunk, SampleClock
from ..errors import InputError
from ..records import Sighting, to_json
from ..rf.survey import Survey
from .folder import (
    AUDIO_FILE,
    AUDIO_TIMES_FILE,
    IQ_META_FILE,
    SIGHTINGS_FILE,
    SURVEYS_FILE,
    Anchor,
    FolderNotes,
    write_notes,
)
from .growing_files import GrowingFile, GrowingJson, GrowingWav
from .sigmf_file import GAP_KEY, TIME_KEY
from .survey_file import SIGHTING_FORMAT

_RESERVE_BYTES, _RESERVE_FRACTION = 500_000_000, 0.02


class SigmfWriter:
    """8-bit SigMF, with a capture for each retune, gap and time anchor."""

    def __init__(
        self,
        meta_path: Path,
        sample_rate_hz: float,
        zero_utc: datetime | None = None,
        hardware: str = "",
    ) -> None:
        self._zero_utc = zero_utc
        fields = {
            "core:datatype": "ci8",
            "core:version": "1.2.0",
            "core:sample_rate": sample_rate_hz,
            "core:recorder": "gr-drodetect",
            "core:extensions": [{"name": "drodetect", "version": "1.0.0", "optional": True}],
        }
        if hardware:
            fields["core:hw"] = hardware
        self._data = GrowingFile(meta_path.with_suffix(".sigmf-data"))
        self._meta = GrowingJson(meta_path, {"global": fields, "annotations": []}, "captures")
        self._clock = SampleClock(sample_rate_hz)
        self._center_hz: float | None = None

    def write(self, chunk: Chunk) -> None:
        start_s = self._clock.advance(chunk)
        self._center_hz = chunk.center_hz or self._center_hz
        # The capture goes first, so that no sample ever lies under the previous tuning.
        if not self._meta.length or chunk.time_s is not None or chunk.center_hz or chunk.gap:
            capture: dict[str, Any] = {"core:sample_start": self._data.size_bytes // 2}
            if self._center_hz:
                capture["core:frequency"] = self._center_hz
            if self._zero_utc and not self._meta.length:
                utc = (self._zero_utc + timedelta(seconds=start_s)).astimezone(UTC)
                capture["core:datetime"] = f"{utc:%Y-%m-%dT%H:%M:%S.%fZ}"
            self._meta.append_entry(capture | {TIME_KEY: start_s, GAP_KEY: chunk.gap})
        self._data.append(np.ascontiguousarray(chunk.samples).reshape(-1).view(np.uint8).data)

    def close(self) -> None:
        self._data.close()
        self._meta.close()


class RecordingWriter:
    """16-bit audio and 8-bit SigMF on one clock. A sensor without a rate is left out.

    With `features_only`, it takes the radio's surveys and sightings in place of IQ.
    """

    def __init__(
        self,
        folder: Path,
        notes: FolderNotes,
        *,
        audio_rate_hz: float | None = None,
        audio_channels: int = 1,
        iq_rate_hz: float | None = None,
        iq_hardware: str = "",
        features_only: bool = False,
    ) -> None:
        require_unused(folder)
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.notes, self._channels = folder, notes, audio_channels
        write_notes(folder, notes)
        self._files = ExitStack()
        if audio_rate_hz:
            self._audio = GrowingWav(folder / AUDIO_FILE, int(audio_rate_hz), audio_channels)
            self._audio_times = GrowingJson(folder / AUDIO_TIMES_FILE, {}, "anchors")
            self._audio_clock = SampleClock(audio_rate_hz)
            self._files.enter_context(closing(self._audio))
            self._files.enter_context(closing(self._audio_times))
        if features_only:
            self._surveys = GrowingFile(folder / SURVEYS_FILE)
            self._sightings = GrowingFile(folder / SIGHTINGS_FILE, mode=0o600)
            self._files.enter_context(closing(self._surveys))
            self._files.enter_context(closing(self._sightings))
        elif iq_rate_hz:
            self._iq = SigmfWriter(folder / IQ_META_FILE, iq_rate_hz, notes.start_utc, iq_hardware)
            self._files.enter_context(closing(self._iq))

    def write_audio(self, chunk: Chunk) -> None:
        start_s = self._audio_clock.advance(chunk)
        if chunk.time_s is not None or chunk.gap:
            self._audio_times.append_entry(vars(Anchor(self._audio.frames, start_s, chunk.gap)))
        if chunk.array_m and not self.notes.array_m and len(chunk.array_m) == self._channels:
            self.notes.place_array(chunk.array_m, range(self._channels))  # It came late.
            write_notes(self.folder, self.notes)
        self._audio.append_frames(chunk.samples[:, : self._channels])

    def write_iq(self, chunk: Chunk) -> None:
        """Append ci8 samples."""
        self._iq.write(chunk)

    def write_survey(self, survey: Survey) -> None:
        self._surveys.append_line(survey.to_json())

    def write_sighting(self, sighting: Sighting) -> None:
        self._sightings.append_line({"version": SIGHTING_FORMAT.version} | to_json(sighting))

    def close(self) -> None:
        with self._files:
            write_notes(self.folder, self.notes)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()


def require_unused(folder: Path) -> None:
    """Refuse a place where a new recording would overwrite something."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder}: already exists and is not an empty folder")


def free_bytes(path: Path, *, reserve: bool = False) -> float:
    """The free space where `path` is or will be; with `reserve`, less some for the log."""
    usage = shutil.disk_usage(next(p for p in (path, *path.absolute().parents) if p.exists()))
    return usage.free - reserve * min(_RESERVE_BYTES, _RESERVE_FRACTION * usage.total)
