"""Sources that are live, a recording or a simulated scene, as one parameter says."""

import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import soxr
from gnuradio import blocks, gr
from numpy.typing import NDArray

from ..chunk import AudioStream, Chunk, to_floats
from ..devices.radio import DEFAULT_DEVICE
from ..errors import InputError
from ..recordings.recording import Recording, open_recording, origin_of
from ..simulation.scene import Scene
from .base import FiniteSource
from .hackrf_source import hackrf_source
from .iq_file_source import iq_file_source
from .microphone_source import microphone_source
from .tags import audio_item, iq_item

LIVE, SCENE = "live", "scene"
SCENE_SITE = 0
"""Every scene is at the one site that the model "psd-svm-scene" knows."""
_PACING_STEP_S = 0.05


class _Input(gr.hier_block2):
    def __init__(self, name: str, source: Any, *, live: bool, pace_hz: float) -> None:
        item_bytes = source.output_signature().sizeof_stream_item(0)
        super().__init__(name, gr.io_signature(0, 0, 0), gr.io_signature(1, 1, item_bytes))
        self.message_port_register_hier_out("health")
        self.source, path = source, [source]
        if live:
            self.msg_connect(source, "health", self, "health")
        elif pace_hz:
            throttle = blocks.throttle(item_bytes, pace_hz)
            throttle.set_max_noutput_items(round(_PACING_STEP_S * pace_hz))
            throttle.set_min_output_buffer(0, round(4 * _PACING_STEP_S * pace_hz))
            path.append(throttle)
        self.connect(*path, self)


class audio_input(_Input):
    """Sound from `source`: "live", "scene", or the path of a recording.

    Any rate is converted, and channels that the source lacks are silent. Of an array, the raw
    microphones come out. With `real_time`, a recording or a scene plays no faster than it happened.
    """

    def __init__(
        self,
        source: str | Path = LIVE,
        sample_rate: float = 16_000,
        channels: int = 4,
        device: str = "",
        seed: int = 0,
        seconds: float = 30.0,
        real_time: bool = False,
    ) -> None:
        block: Any
        if source == LIVE:
            block = microphone_source(device, sample_rate, channels, fill=True)
        else:
            recording = _recording(source, seed, seconds)
            if audio := recording.audio:
                chunks = _fitted(audio, recording, sample_rate, channels)
                item, origin = audio_item(channels), origin_of(audio)
                block = FiniteSource("audio_input", item, chunks, origin, buffer_items=1 << 17)
            else:
                block = _nothing(recording, "sound", audio_item(channels))
        super().__init__("audio_input", block, live=source == LIVE, pace_hz=real_time * sample_rate)


class radio_input(_Input):
    """IQ from `source`, as for `audio_input`. A recording at another rate is refused.

    `device`, `plan` and the port `scores` are as for `hackrf_source`. A scene follows `plan` too.
    """

    def __init__(
        self,
        source: str | Path = LIVE,
        sample_rate: float = 20e6,
        plan: str = "default",
        sample_format: str = "ci8",
        device: str = DEFAULT_DEVICE,
        seed: int = 0,
        seconds: float = 30.0,
        real_time: bool = False,
    ) -> None:
        block: Any
        if source == LIVE:
            block = hackrf_source(device, sample_rate, plan, sample_format)
        else:
            recording = _recording(source, seed, seconds, plan=plan, iq_rate_hz=sample_rate)
            if recording.iq is None:
                block = _nothing(recording, "IQ", iq_item(sample_format))
            elif abs(recording.iq.sample_rate_hz / sample_rate - 1) > 1e-4:
                raise InputError(
                    f"{source}: holds IQ at {recording.iq.sample_rate_hz / 1e6:g} MS/s, "
                    f"but the flowgraph is set to {sample_rate / 1e6:g}"
                )
            else:
                block = iq_file_source(recording.iq, sample_format=sample_format)
        super().__init__("radio_input", block, live=source == LIVE, pace_hz=real_time * sample_rate)
        self.message_port_register_hier_in("scores")
        if source == LIVE:
            self.msg_connect(self, "scores", block, "scores")


def _recording(source: str | Path, seed: int, seconds: float, **radio: Any) -> Recording:
    if source == SCENE:
        return Scene(seed, seconds, SCENE_SITE, **radio).recording()
    if not Path(source).exists():
        raise InputError(f"{source}: neither a recording, nor {LIVE} or {SCENE}")
    return open_recording(source)


def _nothing(recording: Recording, kind: str, item: np.dtype[Any]) -> FiniteSource:
    print(f"drodetect: {recording.name}: holds no {kind}, so that chain is idle", file=sys.stderr)
    return FiniteSource("no_input", item, (), buffer_items=1 << 12)


def _fitted(
    audio: AudioStream, recording: Recording, rate_hz: float, channels: int
) -> Iterator[Chunk]:
    """Refuses at once what would lose a microphone."""
    array = recording.notes.array
    kept = list(array.channels_in(audio.channels) if array else range(audio.channels))
    if len(kept) > channels:
        raise InputError(
            f"{recording.name}: holds {len(kept)} channels, but the flowgraph is set to {channels}"
        )

    def filled(frames: NDArray[np.float32]) -> NDArray[np.float32]:
        return np.pad(frames, ((0, 0), (0, channels - len(kept))))

    def chunks() -> Iterator[Chunk]:
        resampler = soxr.ResampleStream(audio.sample_rate_hz, rate_hz, len(kept))
        array_m, due = array.positions_m if array else None, 0.0
        for chunk in audio.chunks():
            frames = to_floats(np.ascontiguousarray(chunk.samples[:, kept]))
            # The resampler holds some sound back, which then comes out ahead of this chunk's.
            time_s = None if chunk.time_s is None else chunk.time_s - due / rate_hz
            due += len(frames) * rate_hz / audio.sample_rate_hz
            if rate_hz != audio.sample_rate_hz:
                frames = resampler.resample_chunk(frames)
            due -= len(frames)
            yield replace(chunk, samples=filled(frames), time_s=time_s, array_m=array_m)
        yield Chunk(filled(resampler.resample_chunk(np.empty((0, len(kept)), np.float32), True)))

    return chunks()
