"""From a device's frames to one live channel at a model's rate."""

from collections.abc import Sequence

import numpy as np
import soxr
from numpy.typing import NDArray

from ..errors import InputError

RESPEAKER_CHANNELS = 6
RESPEAKER_RAW_CHANNELS = (1, 2, 3, 4)
_BLOCK_S = 0.125
_DEAD_POWER_RATIO = 100.0


def microphone_channels(channels: int) -> tuple[int, ...]:
    """The channels that hold raw microphones.

    Of a ReSpeaker's six, 0 has steady sounds such as rotors suppressed, and 5 is playback.
    """
    return RESPEAKER_RAW_CHANNELS if channels == RESPEAKER_CHANNELS else tuple(range(channels))


class MonoConverter:
    """Follows one channel, and moves to the loudest if that one is 20 dB quieter than it.

    The result does not depend on how the frames are cut. Samples that are not finite become 0.
    """

    def __init__(
        self, input_rate_hz: float, output_rate_hz: float, channels: int, channel: int | None = None
    ) -> None:
        if channel is not None and not 0 <= channel < channels:
            raise InputError(f"there is no channel {channel}: the audio has 0 to {channels - 1}")
        self._candidates: Sequence[int] = (
            microphone_channels(channels) if channel is None else (channel,)
        )
        self._current = 0
        self._block_frames = max(1, round(_BLOCK_S * input_rate_hz))
        self._pending = np.empty((len(self._candidates), 0), np.float32)
        self._resampler = None
        if input_rate_hz != output_rate_hz:
            self._resampler = soxr.ResampleStream(input_rate_hz, output_rate_hz, 1)

    def push(self, frames: NDArray[np.float32], *, last: bool = False) -> NDArray[np.float32]:
        """Mono samples for frames [n, channels]. Some are held back until `last`.

        Mono frames at the output's rate come back as a view.
        """
        tracks = frames.T if frames.shape[1] == 1 else frames.T[list(self._candidates)]
        # One BLAS pass, where isfinite would make an array.
        if not np.isfinite(np.vdot(tracks, tracks)):
            tracks = np.nan_to_num(tracks, nan=0, posinf=0, neginf=0)
        mono = tracks[0] if len(tracks) == 1 else self._follow(tracks, last)
        return self._resampler.resample_chunk(mono, last) if self._resampler else mono

    def _follow(self, tracks: NDArray[np.float32], last: bool) -> NDArray[np.float32]:
        tracks = np.concatenate([self._pending, tracks], axis=1)
        whole = tracks.shape[1] // self._block_frames * self._block_frames
        blocks = tracks[:, :whole].reshape(len(tracks), -1, self._block_frames)
        pieces = [np.empty(0, np.float32)]
        for index, powers in enumerate(blocks.var(axis=2).T):
            if powers.max() > _DEAD_POWER_RATIO * powers[self._current]:
                self._current = int(powers.argmax())
            pieces.append(blocks[self._current, index])
        self._pending = tracks[:, whole:]
        if last:
            pieces.append(self._pending[self._current])
        return np.concatenate(pieces)
