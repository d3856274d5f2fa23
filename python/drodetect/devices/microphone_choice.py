"""Which sound input to use, and which of its channels."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ..audio.arrays import RESPEAKER, RESPEAKER_CHANNELS, XVF3800, MicrophoneArray
from ..errors import DrodetectError, InputError

RESPEAKER_RATE_HZ = 16_000
_VIRTUAL_CHANNELS = 32
_CARD_NUMBER = re.compile(r"\s*\(hw:\d+,\d+\)$")


class AbsentError(DrodetectError):
    """No such microphone is there now."""


class SoundInput(NamedTuple):
    """A sound input, as PortAudio lists it."""

    number: int
    name: str
    most_channels: int
    default_rate_hz: int
    is_default: bool

    @property
    def lasting_name(self) -> str:
        """The name without its card number, which changes when a device is plugged in again."""
        return _CARD_NUMBER.sub("", self.name)

    @property
    def is_respeaker(self) -> bool:
        return names_respeaker(self.name)

    @property
    def array(self) -> MicrophoneArray | None:
        """Of a ReSpeaker with its six-channel firmware."""
        if not self.is_respeaker or self.most_channels < RESPEAKER_CHANNELS:
            return None
        return XVF3800 if "xvf3800" in self.name.lower() else RESPEAKER

    @property
    def rate_hz(self) -> int:
        return RESPEAKER_RATE_HZ if self.is_respeaker else self.default_rate_hz

    @property
    def channels(self) -> int:
        """How many it really has. A sound server claims 32 or more, whatever is behind it."""
        if self.array:
            return RESPEAKER_CHANNELS
        virtual = self.name == self.lasting_name and self.most_channels >= _VIRTUAL_CHANNELS
        return 1 if virtual else self.most_channels

    def channels_to_open(self, wanted: int) -> int:
        available = RESPEAKER_CHANNELS if self.array else self.most_channels
        if wanted > available:
            raise DrodetectError(f"{self.name} has {available} channel(s), and {wanted} are needed")
        return max(wanted, self.channels)

    def channels_to_keep(self, wanted: int) -> list[int]:
        if self.array and wanted <= len(self.array.raw_of_six):
            return list(self.array.raw_of_six[:wanted])
        return list(range(wanted))

    def microphones(self, wanted: int) -> list[int]:
        """Which of the kept channels are plain microphones."""
        kept = self.channels_to_keep(wanted)
        return [n for n, c in enumerate(kept) if not self.array or c in self.array.raw_of_six]


def names_respeaker(text: str) -> bool:
    return "respeaker" in text.lower() or "xvf3800" in text.lower()


def choose_input(inputs: Sequence[SoundInput], name: str) -> SoundInput:
    """The input of that name, or part of it. With no name: a ReSpeaker, or else the default."""
    if name:
        lasting = _CARD_NUMBER.sub("", name).lower()
        matches = (
            [entry for entry in inputs if entry.name == name]
            or [entry for entry in inputs if entry.lasting_name.lower() == lasting]
            or [entry for entry in inputs if lasting in entry.name.lower()]
        )
    else:
        respeakers = [entry for entry in inputs if entry.is_respeaker]
        matches = (respeakers or [entry for entry in inputs if entry.is_default] or [*inputs])[:1]
    if len(matches) == 1:
        return matches[0]
    names = ", ".join(repr(entry.name) for entry in matches or inputs)
    if matches:
        raise InputError(f"{name!r} fits several microphones: {names}")
    if not inputs:
        raise AbsentError("absent: no microphone is plugged in, or another program holds it")
    raise AbsentError(f"absent: no microphone is called {name!r}; there is {names}")
