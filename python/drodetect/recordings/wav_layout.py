"""Where a WAV file's samples really are, which its header may not say.

A recorder that lost power leaves a size of 0, or an old one. libsndfile believes such a size, and
would silently read a part of the recording.
"""

import struct
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

_FLOAT_ENCODING = 3
_EXTENSIBLE_ENCODING = 0xFFFE
_SIZE_IS_IN_DS64 = 0xFFFFFFFF
_MOST_CHUNKS = 256
# The fastest sound cards reach this. Only radios write more.
HIGHEST_AUDIO_RATE_HZ = 384_000


@dataclass(frozen=True)
class WavLayout:
    channels: int
    sample_rate_hz: int
    bits: int
    is_float: bool
    data_offset: int
    data_bytes: int
    unfinished: bool
    """The samples run on past the size in the header."""
    from_radio: bool
    """It has the `auxi` chunk that SDR programs write."""
    center_hz: int
    """The tuning in that chunk, or 0."""

    @property
    def holds_iq(self) -> bool:
        return self.channels == 2 and (
            self.from_radio or self.sample_rate_hz > HIGHEST_AUDIO_RATE_HZ
        )


def read_wav_layout(path: Path) -> WavLayout | None:
    """None unless this is a WAV or RF64 file with a format and a data chunk."""
    file_bytes = path.stat().st_size
    with path.open("rb") as file:
        header = file.read(12)
        if header[:4] not in (b"RIFF", b"RF64") or header[8:] != b"WAVE":
            return None
        heads: dict[bytes, bytes] = {}
        for _ in range(_MOST_CHUNKS):
            name, size = _read_chunk_header(file)
            offset = file.tell()
            if name in (b"data", b""):
                break
            heads[name] = file.read(min(size, 40))
            file.seek(offset + size + size % 2)
        if name != b"data" or len(heads.get(b"fmt ", b"")) < 16:
            return None
        if size == _SIZE_IS_IN_DS64 and len(heads.get(b"ds64", b"")) >= 16:
            size = struct.unpack_from("<Q", heads[b"ds64"], 8)[0]
        unfinished = not _ends_properly(file, offset + size, file_bytes)

    encoding, channels, rate_hz, _, _, bits = struct.unpack_from("<HHIIHH", heads[b"fmt "])
    if encoding == _EXTENSIBLE_ENCODING:
        encoding = int.from_bytes(heads[b"fmt "][24:26], "little")
    data_bytes = file_bytes - offset if unfinished else size
    is_float = encoding == _FLOAT_ENCODING
    # The tuning follows two times of 16 bytes. SDR Console's chunk is UTF-16 XML instead.
    auxi = heads.get(b"auxi", b"")
    is_xml = auxi.startswith((b"<", b"\xff\xfe"))
    radio = b"auxi" in heads, 0 if is_xml else int.from_bytes(auxi[32:36], "little")
    return WavLayout(channels, rate_hz, bits, is_float, offset, data_bytes, unfinished, *radio)


def _read_chunk_header(file: BinaryIO) -> tuple[bytes, int]:
    header = file.read(8)
    return struct.unpack("<4sI", header) if len(header) == 8 else (b"", 0)


def _ends_properly(file: BinaryIO, data_end: int, file_bytes: int) -> bool:
    """Whether the end of the file, an ID3 tag or another chunk follows the stated samples."""
    if data_end > file_bytes:
        return False
    for start in (data_end, data_end + data_end % 2):
        file.seek(start)
        name, size = _read_chunk_header(file)
        is_chunk = all(32 <= byte < 127 for byte in name) and start + 8 + size <= file_bytes
        if not name or is_chunk or name[:3] in (b"ID3", b"TAG"):
            return True
    return False
