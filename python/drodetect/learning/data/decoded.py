"""Keeps compressed sound as it is first decoded, since decoding costs more than all the rest."""

import os
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np

from ...chunk import AudioStream, Chunk
from ...recordings.recording import Recording, open_recording
from .cache import default_cache

_COMPRESSED_SUFFIXES = {".flac", ".mp3", ".oga", ".ogg", ".opus"}
_DISK_SHARE = 0.25


class _Store:
    """Samples in one file that has no name, so that it is gone however the process ends."""

    def __init__(self, file: IO[bytes], room_bytes: float) -> None:
        self._file, self._room_bytes = file.fileno(), room_bytes
        self._used_bytes, self._lock = 0, threading.Lock()
        self._places: dict[Path, list[tuple[Chunk, int, int]]] = {}

    def chunks(self, path: Path, audio: AudioStream) -> Iterator[Chunk]:
        if path not in self._places:
            yield from self._decode(path, audio)
            return
        for chunk, offset, frames in self._places[path]:
            samples = np.empty((frames, audio.channels), np.float32)
            os.preadv(self._file, [samples.data], offset)
            yield replace(chunk, samples=samples)

    def _decode(self, path: Path, audio: AudioStream) -> Iterator[Chunk]:
        places, whole = [], True
        for chunk in audio.chunks():
            content = chunk.samples.tobytes()
            with self._lock:
                offset = self._used_bytes
                self._used_bytes += len(content)
            fits = offset + len(content) <= self._room_bytes
            whole = whole and fits and os.pwrite(self._file, content, offset) == len(content)
            places.append((replace(chunk, samples=np.empty(0)), offset, len(chunk.samples)))
            yield chunk
        if whole:
            self._places[path] = places


@dataclass
class _StoredAudio:
    sample_rate_hz: float
    channels: int
    duration_s: float
    read: Callable[[], Iterator[Chunk]]

    def chunks(self) -> Iterator[Chunk]:
        return self.read()


_stores: list[_Store] = []


@contextmanager
def decoding_once() -> Iterator[None]:
    """Holds for `open_decoded` within this block, and for what fits a quarter of the free disk."""
    folder = default_cache()  # Not /tmp, which is often in memory.
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=folder) as file:
        _stores.append(store := _Store(file, _DISK_SHARE * shutil.disk_usage(folder).free))
        try:
            yield
        finally:
            _stores.remove(store)


def open_decoded(path: Path) -> Recording:
    recording = open_recording(path)
    if not (_stores and (audio := recording.audio) and path.suffix.lower() in _COMPRESSED_SUFFIXES):
        return recording
    layout = audio.sample_rate_hz, audio.channels, audio.duration_s
    return replace(recording, audio=_StoredAudio(*layout, partial(_stores[-1].chunks, path, audio)))
