"""One recording's samples, a piece at a time."""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...audio.channels import ChannelWindower, channel_order
from ...audio.windows import WindowBatch, WindowSizes
from ...chunk import AudioStream, Chunk, SampleClock
from ...errors import InputError
from ...recordings.folder import read_notes
from .decoded import open_decoded


def sample_blocks(path: Path, sensor: str) -> Iterator[NDArray[Any]]:
    """All that the recording holds of one sensor; nothing if it lacks it."""
    recording = open_decoded(path)
    if stream := recording.audio if sensor == "audio" else recording.iq:
        yield from (chunk.samples for chunk in stream.chunks())
    elif sensor == "rf" and recording.surveys:
        yield from (np.array(survey.to_values()) for survey in recording.surveys)


def audio_of(path: Path) -> AudioStream:
    if (audio := open_decoded(path).audio) is None:
        raise InputError(f"{path}: holds no sound")
    return audio


def sound_windows(
    path: Path,
    sizes: WindowSizes,
    *,
    with_tail: bool = False,
    span_s: tuple[float, float] = (-math.inf, math.inf),
) -> Iterator[WindowBatch]:
    """The windows that `detect` scores, in the whole recording or in a span of it."""
    audio = audio_of(path)
    array = read_notes(path).array if path.is_dir() else None
    channels = channel_order(audio.channels, array=array)
    windower = ChannelWindower(sizes, audio.sample_rate_hz, channels, with_tail=with_tail)
    return windower.cut(_within(audio, *span_s))


def _within(audio: AudioStream, start_s: float, end_s: float) -> Iterator[Chunk]:
    clock, rate_hz = SampleClock(audio.sample_rate_hz), audio.sample_rate_hz
    for chunk in audio.chunks():
        if (time_s := clock.advance(chunk)) >= end_s:
            return
        first, last = np.clip([start_s - time_s, end_s - time_s], 0, 1e9) * rate_hz
        if len(samples := chunk.samples[round(first) : round(last)]):
            yield replace(chunk, samples=samples, time_s=max(time_s, start_s))
