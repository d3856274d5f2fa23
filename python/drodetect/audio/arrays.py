"""Microphone arrays: where each microphone is, and which channel carries it."""

from dataclasses import dataclass

from ..errors import InputError

RESPEAKER_CHANNELS = 6
"""Four are raw microphones. The others are playback, or have steady sounds such as rotors cut."""


@dataclass(frozen=True)
class MicrophoneArray:
    positions_m: tuple[tuple[float, ...], ...]
    """x and y of each microphone."""
    channels: tuple[int, ...] | None = None
    """None: a channel for each microphone in order, or else `raw_of_six`."""
    raw_of_six: tuple[int, ...] = (1, 2, 3, 4)

    @property
    def least_channels(self) -> int:
        return max(self.channels) + 1 if self.channels else len(self.positions_m)

    def channels_in(self, count: int) -> tuple[int, ...]:
        """The channel of each microphone, in sound of `count` channels."""
        microphones = len(self.positions_m)
        if self.channels:
            if count < self.least_channels:
                raise InputError(
                    f"the array uses channel {max(self.channels)}, "
                    f"but the audio has 0 to {count - 1}"
                )
            return self.channels
        if count == microphones:
            return tuple(range(count))
        if (count, microphones) == (RESPEAKER_CHANNELS, len(self.raw_of_six)):
            return self.raw_of_six
        raise InputError(
            f"the array has {microphones} microphones, but the audio has {count} "
            f"channel{'s' * (count != 1)}"
        )


RESPEAKER = MicrophoneArray(((-0.032, 0.0), (0.0, -0.032), (0.032, 0.0), (0.0, 0.032)))
XVF3800 = MicrophoneArray(
    ((0.033, -0.033), (0.033, 0.033), (-0.033, 0.033), (-0.033, -0.033)), raw_of_six=(2, 3, 4, 5)
)
ARRAYS = {"respeaker": RESPEAKER, "xvf3800": XVF3800}
AUTO = MicrophoneArray(())
"""Whichever array the samples say that they come from, if any."""
