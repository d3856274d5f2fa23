"""A recording folder's sound, with the times and gaps that a WAV file cannot hold."""

import json
import math
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ..chunk import AudioStream, Chunk
from ..errors import InputError


class Anchor(NamedTuple):
    frame: int
    time_s: float
    gap: bool


class TimedAudio:
    """An AudioStream whose chunks carry the anchors that the live source gave."""

    def __init__(self, audio: AudioStream, anchors_path: Path) -> None:
        self._audio = audio
        self.sample_rate_hz, self.channels = audio.sample_rate_hz, audio.channels
        frames = round(audio.duration_s * audio.sample_rate_hz)
        self._anchors = [anchor for anchor in _read(anchors_path) if anchor.frame < frames]
        last = self._anchors[-1] if self._anchors else Anchor(0, 0.0, False)
        self.duration_s = last.time_s + (frames - last.frame) / self.sample_rate_hz

    def chunks(self) -> Iterator[Chunk]:
        anchors, position = deque(self._anchors), 0
        for chunk in self._audio.chunks():
            while anchors and (cut := anchors[0].frame - position) < len(chunk.samples):
                if cut:
                    yield replace(chunk, samples=chunk.samples[:cut])
                position, time_s, gap = anchors.popleft()
                chunk = Chunk(chunk.samples[cut:], time_s, gap)
            yield chunk
            position += len(chunk.samples)


def _read(path: Path) -> list[Anchor]:
    try:
        anchors = [
            Anchor(int(entry["frame"]), float(entry["time_s"]), bool(entry["gap"]))
            for entry in json.loads(path.read_bytes())["anchors"]
        ]
    except (ValueError, KeyError, TypeError, OverflowError) as error:
        raise InputError(f"{path}: damaged ({error})") from error
    frames = [0, *(anchor.frame for anchor in anchors)]
    if frames != sorted(frames) or not all(math.isfinite(anchor.time_s) for anchor in anchors):
        raise InputError(f"{path}: damaged (its anchors are out of order, or have no time)")
    return anchors
