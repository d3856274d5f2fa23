"""Which channels of a sound are listened to, window by window."""

from collections.abc import Sequence
from functools import cache
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from .fft import rfft
from .windows import FrameCache, WindowBatch, Windower, WindowSizes

RESPEAKER_CHANNELS = 6
RESPEAKER_RAW_CHANNELS = (1, 2, 3, 4)

_FRAME_S = 0.128
_BAND_HZ = (90.0, 7100.0)
_BLOCK_BANDS = 32
_NO_POWER = np.float32(1e-30)
_FAINT_DB = 20.0


def channel_order(channels: int, channel: int | None = None) -> tuple[int, ...]:
    """The channels that may be listened to, the likeliest microphone first.

    Of a ReSpeaker's six, 0 has steady sounds such as rotors suppressed, and 5 is playback.
    """
    if channel is None:
        return RESPEAKER_RAW_CHANNELS if channels == RESPEAKER_CHANNELS else tuple(range(channels))
    if not 0 <= channel < channels:
        raise InputError(f"there is no channel {channel}: the audio has 0 to {channels - 1}")
    return (channel,)


def band_levels(tracks: NDArray[np.float32], rate_hz: float) -> NDArray[np.float32]:
    """[frames, channels, blocks, bands] in dB. A band is about 16 Hz wide, and a block 500 Hz."""
    size = _frame_size(rate_hz)
    frames = tracks[:, : tracks.shape[1] // size * size].reshape(len(tracks), -1, size)
    low, high = (min(round(hz * size / rate_hz), size // 2) for hz in _BAND_HZ)
    blocks = (high - low) // (2 * _BLOCK_BANDS)
    spectra = rfft(frames * _taper(size))[..., low : low + 2 * _BLOCK_BANDS * blocks]
    power = np.square(np.abs(spectra))
    levels_db = 10 * np.log10(power[..., ::2] + power[..., 1::2] + _NO_POWER)
    return levels_db.reshape(*frames.shape[:2], blocks, _BLOCK_BANDS).swapaxes(0, 1)


def main_channel(levels_db: NDArray[np.float32]) -> int:
    """The first that is not far fainter than the loudest, from levels [channels, ...].

    Give it means of decibels, which a click or a burst of crackle hardly moves.
    """
    loudness_db = levels_db.reshape(len(levels_db), -1).mean(axis=1)
    return int(np.argmax(loudness_db >= loudness_db.max() - _FAINT_DB))


class ChannelWindower(Windower):
    """Its batches hold only the channels that are worth scoring."""

    def __init__(
        self,
        sizes: WindowSizes,
        input_rate_hz: float,
        channels: Sequence[int] = (0,),
        *,
        with_tail: bool = False,
    ) -> None:
        super().__init__(sizes, input_rate_hz, channels, with_tail=with_tail)
        rate_hz, size = sizes.sample_rate_hz, _frame_size(sizes.sample_rate_hz)
        self._levels = FrameCache(lambda tracks: band_levels(tracks, rate_hz), size, size)

    def select(self, batch: WindowBatch) -> list[WindowBatch]:
        if len(batch.channels) == 1:
            return [batch]
        batches, start = [], 0
        for rows, windows in groupby(map(_worth_scoring, self._levels.frames(batch))):
            stop = start + len(list(windows))
            batches.append(batch.windows(start, stop).only([batch.channels[row] for row in rows]))
            start = stop
        return batches


def _worth_scoring(frames: list[NDArray[np.float32]]) -> list[int]:
    return [main_channel(np.mean(frames, axis=0)) if frames else 0]


def _frame_size(rate_hz: float) -> int:
    return int(2 ** round(np.log2(_FRAME_S * rate_hz)))


@cache
def _taper(size: int) -> NDArray[np.float32]:
    return np.hanning(size + 1)[:-1].astype(np.float32)
