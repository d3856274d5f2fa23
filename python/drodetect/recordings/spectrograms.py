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


def audio_spectrogram(audio: AudioStream, duration_s: float) -> NDArray[np.float32]:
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
    return images.get(0.0, np.full((size, 1), np.nan, np.float32))[size // 2 :]


def rf_spectrograms(iq: IqStream, duration_s: float) -> dict[float, NDArray[np.float32]]:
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
) -> dict[float, NDArray[np.float32]]:
    columns = max(1, min(_MOST_COLUMNS, int(duration_s / window_s)))
    powers: dict[float, NDArray[np.float32]] = {}
    counts: dict[float, NDArray[np.float32]] = {}
    for psd in (psd for chunk in chunks for psd in averager.push(chunk)):
        if (tuning_hz := psd.center_hz or 0.0) not in powers:
            powers[tuning_hz] = np.zeros((len(psd.density_db), columns), np.float32, order="F")
            counts[tuning_hz] = np.zeros(columns, np.float32)
        column = min(columns - 1, int((psd.start_s + psd.end_s) / 2 / duration_s * columns))
        powers[tuning_hz][:, column] += 10 ** (psd.density_db / 10)
        counts[tuning_hz][column] += 1
    with np.errstate(invalid="ignore"):
        for tuning_hz, image in powers.items():  # In place, as a station has little memory.
            np.log10(np.divide(image, counts[tuning_hz], image), image)
            image *= 10
    return dict(sorted(powers.items()))
