"""A station's microphone, from its settings and what is plugged in."""

from dataclasses import replace
from typing import Annotated

from pydantic import Field

from ..blocks.microphone_source import microphone_source
from ..devices.microphone import list_inputs
from ..devices.microphone_choice import RESPEAKER_RATE_HZ, AbsentError, choose_input
from ..devices.process import DeviceError
from ..recordings.geometry import read_array
from .flowgraph import DetectorOptions, Input
from .settings import NONE, FileName, Positive, Section


class Settings(Section):
    name: str = ""
    sample_rate_hz: Positive | None = None
    channels: Annotated[int, Field(gt=0)] | None = None
    channel: Annotated[int, Field(ge=0)] | None = None
    array: FileName = ""
    model: FileName = ""


def find(settings: Settings) -> Input | None:
    if settings.name == NONE:
        return None
    try:
        found = choose_input(list_inputs(), settings.name)
    except (AbsentError, DeviceError):
        found = None
    array = settings.array or ("respeaker" if found and found.is_array else NONE)
    array_m = None if array == NONE else read_array(array)
    # An absent device's layout is not known. One channel at 16 kHz can be had from any.
    channels = found.channels if found else 1
    if array_m is not None:
        channels = max(channels, len(array_m))
    if settings.channels:
        channels = settings.channels
        if not settings.array and array_m is not None and channels < len(array_m):
            array_m = None
    rate_hz = settings.sample_rate_hz or (found.rate_hz if found else RESPEAKER_RATE_HZ)
    name = settings.name or (found.lasting_name if found and found.is_respeaker else "")
    source = microphone_source(name, rate_hz, channels)
    channel = -1 if settings.channel is None else settings.channel
    given = DetectorOptions(settings.model, channel, array_m).audio(source, rate_hz, channels)
    return replace(given, about=lambda: source.readings.description or settings.name)
