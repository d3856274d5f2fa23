"""A microphone, as the parent process sees it."""

import json
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import live_clock
from ..errors import InputError
from .microphone_choice import SoundInput
from .process import DeviceError, DeviceProcess

RATES_HZ = (8_000, 192_000)
MAX_CHANNELS = 32
SOUND_CARDS = "/proc/asound/cards"
_LISTING_LIMIT_S = 4.0


class Microphone:
    """Gives `channels` channels at `sample_rate_hz`, whatever rate the device itself offers.

    With `fill`, a device that has fewer will do, and the other channels are silent.
    """

    sensor = "audio"
    module = "microphone_process"
    full_scale = 1.0
    queue_s = 3.0
    jitter_s = 0.06
    overflow_s = 0.0

    def __init__(
        self, name: str = "", sample_rate_hz: float = 16_000, channels: int = 1, fill: bool = False
    ) -> None:
        if not RATES_HZ[0] <= sample_rate_hz <= RATES_HZ[1] or sample_rate_hz % 1:
            raise InputError(
                f"microphone rate {sample_rate_hz:g} Hz: must be a whole number "
                f"from {RATES_HZ[0]} to {RATES_HZ[1]}"
            )
        if not 1 <= channels <= MAX_CHANNELS:
            raise InputError(f"{channels} microphone channels: must be 1 to {MAX_CHANNELS}")
        self.name = name
        self.sample_rate_hz = sample_rate_hz
        self.channels = channels
        self.array_m: tuple[tuple[float, ...], ...] = ()
        """Where the microphones are, if the channels are those of an array."""
        self._opened_channels = self._least_channels = 1 if fill else channels
        self._kept = self._microphones = list(range(channels))

    def request(self) -> dict[str, Any]:
        rate_hz = round(self.sample_rate_hz)
        wanted = {"name": self.name, "sample_rate_hz": rate_hz, "channels": self._least_channels}
        return wanted | {"sound_cards": SOUND_CARDS}

    def opened(self, facts: dict[str, Any]) -> str:
        found = SoundInput(**facts["input"])
        # From now on only this device will do: a laptop's own microphone must not stand in for it.
        # The default input is left open to a ReSpeaker, though, as that is never a step down.
        if not self.name and not found.is_default:
            self.name = found.lasting_name
        self._opened_channels = facts["channels"]
        count = min(self.channels, self._opened_channels)
        self._kept, self._microphones = found.channels_to_keep(count), found.microphones(count)
        whole_array = found.array and tuple(self._kept) == found.array.raw_of_six
        self.array_m = found.array.positions_m if found.array and whole_array else ()
        description = f"{found.name}, {facts['rate_hz']} Hz, "
        if found.array:
            used = [str(self._kept[position]) for position in self._microphones]
            return description + f"raw channels {', '.join(used)} of 6"
        if found.is_respeaker:
            firmware = "two-channel" if found.channels == 2 else "one-channel"
            return description + f"{firmware} firmware (processed sound, no bearing)"
        return description + f"{count} channel(s)"

    def decode(self, payload: NDArray[np.uint8]) -> tuple[NDArray[Any], NDArray[Any]]:
        frames = payload.view(np.int16).reshape(-1, self._opened_channels)
        samples = np.zeros((len(frames), self.channels), np.float32)
        samples[:, : len(self._kept)] = frames[:, self._kept] * np.float32(1 / 32768)
        return samples, samples[:, self._microphones]


def list_inputs() -> list[SoundInput]:
    """The sound inputs that are there now. Listing can hang too, so a child process does it."""
    process = DeviceProcess(Microphone.module, {"list": True})
    deadline_s = live_clock.now_s() + _LISTING_LIMIT_S
    try:
        while live_clock.now_s() < deadline_s:
            if frame := process.receive(0.1):
                return [SoundInput(**entry) for entry in json.loads(frame[1].tobytes())]
        raise DeviceError("the sound system does not answer")
    finally:
        process.close()
