"""A microphone that reports its health, and is reopened when it returns."""

from ..devices.microphone import Microphone
from .live_source import LiveSource
from .tags import audio_item


class microphone_source(LiveSource):
    """Frames from PyAudio, with their times and gaps as tags.

    `device` is a name or part of one; empty for a ReSpeaker, or else the default input. A
    six-channel ReSpeaker gives its raw microphones for up to 4 `channels`, and everything for 6.
    """

    def __init__(self, device: str = "", sample_rate: float = 16_000, channels: int = 1) -> None:
        microphone = Microphone(device, sample_rate, channels)
        super().__init__("microphone_source", audio_item(channels), microphone, int(sample_rate))
