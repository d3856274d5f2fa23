"""Files that are whole after every append, so that a killed recorder leaves nothing to repair."""

import json
import os
import struct
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

_RIFF_LIMIT_BYTES = 0xFFFFFFFF
_WAV_HEADER = struct.Struct("<4sI4s 4sIQQQI 4sIHHIIHH 4sI")


def to_pcm16(frames: NDArray[np.float32]) -> NDArray[np.int16]:
    return np.rint(frames * 32768).clip(-32768, 32767).astype("<i2")


class GrowingFile:
    """Unbuffered. An append happens whole or, on a full disk, not at all. `tail` stays last."""

    def __init__(self, path: Path, head: bytes = b"", tail: bytes = b"", mode: int = 0o666) -> None:
        self._descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
        self._tail = tail
        self.size_bytes = 0
        """Without the tail."""
        self.append(head)

    def append(self, content: bytes | memoryview) -> None:
        try:
            self.write_at(self.size_bytes, bytes(content) + self._tail if self._tail else content)
        except OSError:
            os.ftruncate(self._descriptor, self.size_bytes + len(self._tail))
            self.write_at(self.size_bytes, self._tail)
            raise
        self.size_bytes += len(content)

    def append_line(self, fields: dict[str, Any]) -> None:
        """Of JSON Lines."""
        self.append(json.dumps(fields, separators=(",", ":")).encode() + b"\n")

    def write_at(self, offset: int, content: bytes | memoryview) -> None:
        done = 0
        while done < len(content):
            done += os.pwrite(self._descriptor, content[done:], offset + done)

    def close(self) -> None:
        os.close(self._descriptor)


class GrowingWav(GrowingFile):
    """16-bit WAV that becomes RF64 as it passes 4 GB. Its owner's alone, as it may hold speech."""

    def __init__(self, path: Path, sample_rate_hz: int, channels: int) -> None:
        self._sample_rate_hz, self._channels = sample_rate_hz, channels
        super().__init__(path, self._header(0), mode=0o600)

    @property
    def frames(self) -> int:
        return (self.size_bytes - _WAV_HEADER.size) // (2 * self._channels)

    def append_frames(self, frames: NDArray[np.float32]) -> None:
        self.append(to_pcm16(frames).tobytes())
        self.write_at(0, self._header(self.frames))

    def _header(self, frames: int) -> bytes:
        frame_bytes = 2 * self._channels
        data_bytes = frames * frame_bytes
        riff_bytes = _WAV_HEADER.size - 8 + data_bytes
        large = riff_bytes >= _RIFF_LIMIT_BYTES
        return _WAV_HEADER.pack(
            *(b"RF64" if large else b"RIFF", min(riff_bytes, _RIFF_LIMIT_BYTES), b"WAVE"),
            *(b"ds64" if large else b"JUNK", 28, riff_bytes, data_bytes, frames, 0),
            *(b"fmt ", 16, 1, self._channels, self._sample_rate_hz),
            *(self._sample_rate_hz * frame_bytes, frame_bytes, 16),
            *(b"data", _RIFF_LIMIT_BYTES if large else data_bytes),
        )


class GrowingJson(GrowingFile):
    """A JSON object of `fields`, and then a list under `list_name` that grows."""

    def __init__(self, path: Path, fields: dict[str, Any], list_name: str) -> None:
        opening = json.dumps({**fields, list_name: []}).removesuffix("]}")
        super().__init__(path, opening.encode(), b"\n]}\n")
        self.length = 0

    def append_entry(self, entry: dict[str, Any]) -> None:
        self.append(b"," * (self.length > 0) + b"\n" + json.dumps(entry).encode())
        self.length += 1
