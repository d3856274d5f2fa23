"""Which channels of a sound are listened to, window by window."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from ..chunk import to_floats
from ..errors import InputError
from .arrays import AUTO, RESPEAKER_CHANNELS, MicrophoneArray
from .fft import SegmentSpectra
from .windows import FrameCache, WindowBatch, Windower, WindowSizes

_BAND_HZ = (90.0, 7100.0)
_BLOCK_BANDS = 32
_NO_POWER = np.float32(1e-30)
_DB_PER_NEPER = 4.343
_SILENT_DB = -290.0
_FAINT_DB = 20.0
# How far a channel may differ from one that is scored, and be left out. The microphones of one
# small array stay within these over 3 s; the limits widen for shorter windows, as chance does.
_SETTLED_SEGMENTS = 6
_LINES, _LINES_DB, _TIMBRE_DB, _GAIN_DB = 4, 2.7, 2.0, 6.0


def channel_order(
    channels: int, channel: int | None = None, array: MicrophoneArray | None = None
) -> tuple[int, ...]:
    """The channels that may be listened to, the likeliest microphone first."""
    if channel is not None:
        if not 0 <= channel < channels:
            raise InputError(f"there is no channel {channel}: the audio has 0 to {channels - 1}")
        return (channel,)
    if array and array != AUTO:
        return array.channels_in(channels)
    # Channels 2 to 4 are raw microphones on either ReSpeaker.
    return (2, 3, 4, 5, 1, 0) if channels == RESPEAKER_CHANNELS else tuple(range(channels))


class BandLevels:
    """Gives [channels, blocks, bands] in dB for each half second. A band is about 16 Hz wide."""

    def __init__(self, rate_hz: float) -> None:
        self.spectra = spectra = SegmentSpectra(rate_hz, 4)
        low, high = (round(min(hz / rate_hz, 0.5) * spectra.size) for hz in _BAND_HZ)
        self._bins = slice(low, high - (high - low) % (2 * _BLOCK_BANDS))

    def __call__(self, tracks: NDArray[np.float32]) -> Iterator[NDArray[np.float32]]:
        for spectra in self.spectra(tracks):
            power = np.square(np.abs(spectra[..., self._bins]))
            levels = np.log(power[..., ::2] + power[..., 1::2] + _NO_POWER).sum(axis=0)
            yield (levels * (_DB_PER_NEPER / len(spectra))).reshape(len(tracks), -1, _BLOCK_BANDS)


def main_channel(frames: NDArray[np.float32], rate_hz: float) -> int:
    """The one to show or to play, of frames [n, channels]."""
    order = channel_order(frames.shape[1])
    if len(order) == 1:
        return 0
    levels_db = BandLevels(rate_hz)(to_floats(frames.T[list(order)]))
    return order[worth_scoring(list(levels_db), len(order))[0]]


def worth_scoring(segments_db: Sequence[NDArray[np.float32]], channels: int) -> list[int]:
    """The main channel, then each that holds something which those before it lack.

    The main one is the first that is not far fainter than the loudest. Scoring a second that hears
    the same would cost time and false alarms, and find no drone.
    """
    if not segments_db:
        return list(range(channels))
    # A mean of decibels, which a click or a burst of crackle hardly moves.
    levels_db = np.add.reduce(segments_db) / len(segments_db)
    timbre_db = levels_db.sum(axis=2) / _BLOCK_BANDS
    lines_db = (levels_db - timbre_db[..., None]).reshape(channels, -1)
    loudness_db = timbre_db.sum(axis=1) / timbre_db.shape[1]
    leeway = max(1.0, _SETTLED_SEGMENTS / len(segments_db)) ** 0.5
    chosen = [int((loudness_db >= loudness_db.max() - _FAINT_DB).argmax())]
    unheard = loudness_db > _SILENT_DB
    while True:
        latest = chosen[-1]
        own_lines_db = lines_db - np.maximum(lines_db[latest], 0)
        own_lines_db.partition(-_LINES)
        colour_db = timbre_db - timbre_db[latest]
        unheard &= (
            (own_lines_db[:, -_LINES:].sum(axis=1) > _LINES * _LINES_DB * leeway)
            | (colour_db.max(axis=1) - colour_db.min(axis=1) > _TIMBRE_DB * leeway)
            | (np.abs(loudness_db - loudness_db[latest]) > _GAIN_DB)
        )
        if not unheard.any():
            return chosen
        chosen.append(int(unheard.argmax()))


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
        levels = BandLevels(sizes.sample_rate_hz)
        self._levels = FrameCache(levels, levels.spectra.segment, levels.spectra.segment)

    def select(self, batch: WindowBatch) -> list[WindowBatch]:
        if len(batch.channels) == 1:
            return [batch]
        batches, start = [], 0
        choices = (worth_scoring(each, len(batch.channels)) for each in self._levels.frames(batch))
        for rows, windows in groupby(choices):
            stop = start + len(list(windows))
            batches.append(batch.windows(start, stop).only([batch.channels[row] for row in rows]))
            start = stop
        return batches
