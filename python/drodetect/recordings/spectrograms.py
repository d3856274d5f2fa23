"""A whole recording's spectrogram at the size of a picture, in constant memory."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import soxr
from numpy.typing import NDArray

from ..audio.channels import main_channel
from ..chunk import AudioStream, Chunk, IqStream, to_floats
from ..rf.psd import PsdAverager

_MOST_COLUMNS = 900
_AUDIO_RATE_HZ = 16_000
AUDIO_TOP_HZ = _AUDIO_RATE_HZ / 2
# Short enough to fit inside one dwell of a scan.
_LONGEST_RF_WINDOW_S = 0.01


def audio_spectrogram(audio: AudioStream, duration_s: float) -> NDArray[np.float64]:
    """[frequency, time] in dB, from 0 to AUDIO_TOP_HZ. NaN where nothing was recorded."""
    resampler = soxr.ResampleStream(audio.sample_rate_hz, _AUDIO_RATE_HZ, 1)

    def mono(chunk: Chunk) -> Chunk:
        samples = chunk.samples[:, main_channel(chunk.samples, audio.sample_rate_hz)]
        return replace(chunk, samples=resampler.resample_chunk(to_floats(samples.copy())))

    size = 1024
    window_s = min(1.0, max(size / _AUDIO_RATE_HZ, duration_s / _MOST_COLUMNS))
    averager = PsdAverager(
        _AUDIO_RATE_HZ, fft_size=size, hop=size // 2, bins=size, window_s=window_s
    )
    images = _by_tuning(averager, map(mono, audio.chunks()), duration_s, window_s)
    return images.get(0.0, np.full((size, 1), np.nan))[size // 2 :]


def rf_spectrograms(iq: IqStream, duration_s: float) -> dict[float, NDArray[np.float64]]:
    """[frequency, time] in dB for each tuning in Hz, which is 0 if unknown."""
    size = 256
    window_s = max(size / iq.sample_rate_hz, min(_LONGEST_RF_WINDOW_S, duration_s / _MOST_COLUMNS))
    averager = PsdAverager(
        iq.sample_rate_hz,
        fft_size=size,
        hop=size,
        bins=size,
        window_s=window_s,
        sample_format=iq.sample_format,
    )
    return _by_tuning(averager, iq.chunks(), duration_s, window_s)


def _by_tuning(
    averager: PsdAverager, chunks: Iterable[Chunk], duration_s: float, window_s: float
) -> dict[float, NDArray[np.float64]]:
    columns = max(1, min(_MOST_COLUMNS, int(duration_s / window_s)))
    sums: dict[float, tuple[NDArray[np.float64], NDArray[np.float64]]] = {}
    for chunk in chunks:
        for psd in averager.push(chunk):
            tuning_hz = psd.center_hz or 0.0
            if tuning_hz not in sums:
                sums[tuning_hz] = np.zeros((columns, len(psd.density_db))), np.zeros(columns)
            power, count = sums[tuning_hz]
            column = min(columns - 1, int((psd.start_s + psd.end_s) / 2 / duration_s * columns))
            power[column] += 10 ** (psd.density_db / 10)
            count[column] += 1
    with np.errstate(invalid="ignore"):
        return {hz: 10 * np.log10(power.T / count) for hz, (power, count) in sorted(sums.items())}
