"""One recording's sound or spectra, a piece at a time."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..audio.front_end import FrontEnd
from ..audio.mono import MonoConverter
from ..chunk import AudioStream
from ..errors import InputError
from ..recordings.recording import open_recording


def sample_blocks(path: Path, sensor: str) -> Iterator[NDArray[Any]]:
    """All that the recording holds of one sensor; nothing if it lacks it."""
    recording = open_recording(path)
    if stream := recording.audio if sensor == "audio" else recording.iq:
        yield from (chunk.samples for chunk in stream.chunks())


def audio_of(path: Path) -> AudioStream:
    if (audio := open_recording(path).audio) is None:
        raise InputError(f"{path}: holds no sound")
    return audio


def sound_stretches(
    path: Path, front_end: FrontEnd, *, with_tail: bool = False
) -> Iterator[tuple[float, NDArray[np.float32]]]:
    """Mono sound in stretches of whole windows, each with its start time.

    What is left at the end comes too if there was no whole window, or `with_tail`.
    """
    audio, rate_hz = audio_of(path), front_end.sample_rate_hz
    converter = MonoConverter(audio.sample_rate_hz, rate_hz, audio.channels)
    size, hop = round(front_end.window_s * rate_hz), round(front_end.hop_s * rate_hz)

    def pieces() -> Iterator[NDArray[np.float32]]:
        yield from (converter.push(chunk.samples) for chunk in audio.chunks())
        yield converter.push(np.empty((0, audio.channels), np.float32), last=True)

    pending, position = np.empty(0, np.float32), 0
    for piece in pieces():
        pending = np.concatenate([pending, piece])
        if (count := (len(pending) - size) // hop + 1) > 0:
            yield position / rate_hz, pending[: (count - 1) * hop + size]
            pending, position = pending[count * hop :], position + count * hop
    if (with_tail or not position) and len(pending) >= front_end.shortest_s * rate_hz:
        yield position / rate_hz, pending


def spectra(path: Path, front_end: Mapping[str, Any]) -> Iterator[Any]:
    raise NotImplementedError
