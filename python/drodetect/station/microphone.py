"""A station's microphone, from its settings and what is plugged in."""

from dataclasses import replace
from typing import Annotated

from pydantic import Field

from ..audio.arrays import ARRAYS, AUTO, MicrophoneArray
from ..blocks.microphone_source import microphone_source
from ..devices.microphone import list_inputs
from ..devices.microphone_choice import RESPEAKER_RATE_HZ, AbsentError, SoundInput, choose_input
from ..devices.process import DeviceError
from ..errors import InputError
from ..recordings.geometry import read_array
from .flowgraph import Input
from .settings import NONE, FileName, Hertz, Positive, Section

_ARRAY_MICROPHONES = 4


class Settings(Section):
    name: str = ""
    sample_rate_hz: Hertz | None = None
    channels: Annotated[int, Field(gt=0)] | None = None
    channel: Annotated[int, Field(ge=0)] | None = None
    array: FileName = ""
    model: FileName = ""
    false_alarms_a_day: Positive | None = None


def find(settings: Settings) -> Input | None:
    if settings.name == NONE:
        return None
    try:
        found = choose_input(list_inputs(), settings.name)
    except (AbsentError, DeviceError):
        found = None
    array, recorded = _array_and_channels(settings, found)
    # A running flowgraph cannot gain channels, so it has room for an array that may yet come.
    channels = max(recorded, _ARRAY_MICROPHONES) if array == AUTO else recorded
    rate_hz = settings.sample_rate_hz or (found.rate_hz if found else RESPEAKER_RATE_HZ)
    name = settings.name or (found.lasting_name if found and found.is_respeaker else "")
    source = microphone_source(name, rate_hz, channels, fill=array == AUTO)
    given = Input.of_sound(
        source, rate_hz, settings.model, settings.channel, array, settings.false_alarms_a_day or 0
    )
    return replace(
        given,
        recorded_channels=recorded,
        about=lambda: source.readings.description or settings.name,
    )


def _array_and_channels(
    settings: Settings, found: SoundInput | None
) -> tuple[MicrophoneArray | None, int]:
    own, channels = found.array if found else None, found.channels if found else 1
    if settings.array == NONE:  # Of a ReSpeaker, the raw microphones alone.
        return None, settings.channels or (_ARRAY_MICROPHONES if own else channels)
    if settings.array:
        array = read_array(settings.array)
        if found and own and array in ARRAYS.values() and array != own:
            raise InputError(f"{found.name}: is not the array {settings.array}; leave that unset")
        return array, settings.channels or max(channels, array.least_channels)
    if settings.channels:
        if not found and settings.channels == _ARRAY_MICROPHONES:
            return AUTO, settings.channels
        return own if settings.channels >= _ARRAY_MICROPHONES else None, settings.channels
    if not found:
        return AUTO, _ARRAY_MICROPHONES
    return own if settings.name or found.is_respeaker else AUTO, channels
