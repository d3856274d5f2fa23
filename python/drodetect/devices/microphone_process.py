"""The child process that reads a microphone through PyAudio."""

import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pyaudio

from ..live_clock import system_s
from .microphone_choice import SoundInput, choose_input, names_respeaker
from .wire import Parent, serve

_CHUNK_S = 0.05


def _inputs(audio: pyaudio.PyAudio) -> list[SoundInput]:
    try:
        default = audio.get_default_input_device_info()["index"]
    except OSError:
        default = None
    devices = map(audio.get_device_info_by_index, range(audio.get_device_count()))
    return [
        SoundInput(
            number=info["index"],
            name=info["name"],
            most_channels=info["maxInputChannels"],
            default_rate_hz=round(info["defaultSampleRate"]),
            is_default=info["index"] == default,
        )
        for info in devices
        if info["maxInputChannels"] > 0
    ]


def _resampler(from_hz: int, to_hz: int, channels: int) -> Callable[[bytes], bytes]:
    if from_hz == to_hz:
        return bytes
    import numpy as np  # Most devices do without these, and memory is scarce on a station.
    import soxr

    stream = soxr.ResampleStream(from_hz, to_hz, channels, dtype="int16")
    return lambda raw: stream.resample_chunk(
        np.frombuffer(raw, np.int16).reshape(-1, channels)
    ).tobytes()


def _lists_respeaker(request: dict[str, Any]) -> bool:
    """By the kernel's list of cards, since PortAudio never renews its own."""
    cards = Path(request.get("sound_cards", ""))
    return cards.is_file() and names_respeaker(cards.read_text(errors="replace"))


def _read(parent: Parent, request: dict[str, Any]) -> None:
    had_respeaker = _lists_respeaker(request)
    audio = pyaudio.PyAudio()
    inputs = _inputs(audio)
    if request.get("list"):
        parent.send_json([entry._asdict() for entry in inputs])
        return
    chosen = choose_input(inputs, request["name"])
    channels = chosen.channels_to_open(request["channels"])
    device_rate_hz = request["sample_rate_hz"]
    try:
        audio.is_format_supported(device_rate_hz, chosen.number, channels, pyaudio.paInt16)
    except ValueError:
        device_rate_hz = chosen.default_rate_hz
    resample = _resampler(device_rate_hz, request["sample_rate_hz"], channels)
    count = 0

    def forward(raw: bytes, _frames: int, _times: object, status: int) -> tuple[None, int]:
        nonlocal count
        arrived_s, samples = system_s(), resample(raw)
        count += len(samples) // (2 * channels)
        overflowed = bool(status & pyaudio.paInputOverflow)
        parent.send_samples(samples, count, arrived_s, overflowed=overflowed)
        return None, pyaudio.paContinue

    try:
        stream = audio.open(
            device_rate_hz,
            channels,
            pyaudio.paInt16,
            input=True,
            input_device_index=chosen.number,
            frames_per_buffer=round(device_rate_hz * _CHUNK_S),
            stream_callback=forward,
            start=False,
        )
    except OSError as error:
        parent.fail(f"cannot open {chosen.name}: unplugged or in use ({error.strerror})")
    parent.send_json({"input": chosen._asdict(), "channels": channels, "rate_hz": device_rate_hz})
    stream.start_stream()
    dismissed = threading.Thread(target=lambda: list(parent.messages()), daemon=True)
    dismissed.start()
    while dismissed.is_alive():
        dismissed.join(0.2)
        if not stream.is_active():  # The only sign: callbacks stop, with no status.
            parent.fail(f"unplugged: {chosen.name} has stopped")
        if not (request["name"] or had_respeaker) and _lists_respeaker(request):
            parent.fail("changing to the ReSpeaker that was plugged in")


if __name__ == "__main__":
    serve(_read)
