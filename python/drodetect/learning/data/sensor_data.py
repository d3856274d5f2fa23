"""One recording's samples, a piece at a time."""

import math
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...audio.front_end import FrontEnd
from ...audio.mono import MonoConverter
from ...chunk import AudioStream, Chunk, SampleClock
from ...decision.audio_scorer import LONGEST_SPLICE_S
from ...errors import InputError
from ...recordings.recording import open_recording


def sample_blocks(path: Path, sensor: str) -> Iterator[NDArray[Any]]:
    """All that the recording holds of one sensor; nothing if it lacks it."""
    recording = open_recording(path)
    if stream := recording.audio if sensor == "audio" else recording.iq:
        yield from (chunk.samples for chunk in stream.chunks())
    elif sensor == "rf" and recording.surveys:
        yield from (np.array(survey.to_values()) for survey in recording.surveys)


def audio_of(path: Path) -> AudioStream:
    if (audio := open_recording(path).audio) is None:
        raise InputError(f"{path}: holds no sound")
    return audio


def sound_stretches(
    path: Path, front_end: FrontEnd, *, with_tail: bool = False
) -> Iterator[tuple[float, NDArray[np.float32]]]:
    """Mono sound in stretches of whole windows, each with its start on the recording's clock.

    What is left before a gap or the end comes too if no whole window did, or `with_tail`.
    """
    audio, rate_hz = audio_of(path), front_end.sample_rate_hz
    size, hop = round(front_end.window_s * rate_hz), round(front_end.hop_s * rate_hz)
    for start_s, chunks in groupby(_with_run_starts(audio), itemgetter(0)):
        pending, position = np.empty(0, np.float32), 0
        for piece in _mono(audio, (chunk for _, chunk in chunks), rate_hz):
            pending = np.concatenate([pending, piece]) if len(pending) else piece
            if (count := (len(pending) - size) // hop + 1) > 0:
                yield start_s + position / rate_hz, pending[: (count - 1) * hop + size]
                pending, position = pending[count * hop :], position + count * hop
        if (with_tail or not position) and len(pending) >= front_end.shortest_s * rate_hz:
            yield start_s + position / rate_hz, pending


def _with_run_starts(audio: AudioStream) -> Iterator[tuple[float, Chunk]]:
    """Each chunk, after the time at which its unbroken run began."""
    clock, start_s, counted_s = SampleClock(audio.sample_rate_hz), 0.0, -math.inf
    for chunk in audio.chunks():
        if abs((time_s := clock.advance(chunk)) - counted_s) > LONGEST_SPLICE_S:
            start_s = counted_s = time_s
        counted_s += len(chunk.samples) / audio.sample_rate_hz
        yield start_s, chunk


def _mono(
    audio: AudioStream, chunks: Iterator[Chunk], rate_hz: int
) -> Iterator[NDArray[np.float32]]:
    converter = MonoConverter(audio.sample_rate_hz, rate_hz, audio.channels)
    yield from (converter.push(chunk.samples) for chunk in chunks)
    yield converter.push(np.empty((0, audio.channels), np.float32), last=True)
