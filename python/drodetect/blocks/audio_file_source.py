"""Plays a sound file into a flowgraph."""

from pathlib import Path

from ..chunk import AudioStream
from ..errors import InputError
from ..recordings.audio_file import open_audio
from ..recordings.recording import origin_of
from .base import FiniteSource
from .tags import audio_item

_BUFFER_FRAMES = 1 << 18


class audio_file_source(FiniteSource):
    """Frames of a sound file, or of any AudioStream, as fast as they are taken.

    A flowgraph fixes its rate and channels beforehand. Given those, it refuses a file that differs.
    """

    def __init__(
        self, audio: str | Path | AudioStream, sample_rate: float = 0, channels: int = 0
    ) -> None:
        self.stream = stream = open_audio(audio) if isinstance(audio, str | Path) else audio
        if sample_rate not in (0, stream.sample_rate_hz) or channels not in (0, stream.channels):
            raise InputError(
                f"{audio}: holds {stream.channels} channel(s) at {stream.sample_rate_hz:g} Hz, "
                f"but the flowgraph is set to {channels} at {sample_rate:g} Hz"
            )
        item, origin = audio_item(stream.channels), origin_of(stream)
        super().__init__(
            "audio_file_source", item, stream.chunks(), origin, buffer_items=_BUFFER_FRAMES
        )
