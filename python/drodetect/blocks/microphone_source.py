"""A microphone that reports its health, and is reopened when it returns."""

from dataclasses import replace

from ..chunk import Chunk
from ..devices.microphone import Microphone
from .live_source import LiveSource
from .tags import audio_item


class microphone_source(LiveSource):
    """Frames from PyAudio, with their times, gaps and array as tags.

    `device` is a name or part of one; empty for a ReSpeaker, or else the default input. A
    six-channel ReSpeaker gives its raw microphones for up to 4 `channels`, and everything for 6.
    With `fill`, a device that has fewer channels will do, and the others are silent.
    """

    def __init__(
        self, device: str = "", sample_rate: float = 16_000, channels: int = 1, fill: bool = False
    ) -> None:
        self._microphone = microphone = Microphone(device, sample_rate, channels, fill)
        super().__init__("microphone_source", audio_item(channels), microphone, int(sample_rate))

    def next_chunk(self) -> Chunk | None:
        chunk = super().next_chunk()
        if chunk and chunk.time_s is not None:  # The first after each opening has a time.
            return replace(chunk, array_m=self._microphone.array_m)
        return chunk
