"""Seconds of sound per CPU-second from a WAV file: our MFCCs and librosa's, for each paper.

Both compute the same features, which is checked. Run: python benchmarks/mfcc.py
"""

import tempfile
import time
from functools import partial
from pathlib import Path

import librosa
import numpy as np
import scipy.signal
import soundfile
from gnuradio.drodetect.audio.mel import MelFrontEnd, drodetect_front_end, gru_anet_front_end
from gnuradio.drodetect.learning.data.sensor_data import sound_windows
from threadpoolctl import threadpool_limits

SECONDS = 120
ROUNDS = 9


def ours(path: Path, front_end: MelFrontEnd) -> np.ndarray:
    batches = sound_windows(path, front_end)
    return np.concatenate([front_end.features(batch.samples) for batch in batches])


def with_librosa(path: Path, like: MelFrontEnd, *, batch: int, tuned: bool) -> np.ndarray:
    """In single precision, `batch` windows a call.

    Plain is librosa's melspectrogram. `tuned` builds the filters once and applies them by BLAS.
    """
    samples, rate_hz = librosa.load(path, sr=None)
    windows = samples.reshape(-1, round(like.window_s * rate_hz))
    if spare := like.fft_size - like.frame_size:  # librosa centres a short taper in its FFT.
        windows = np.pad(windows, ((0, 0), (spare // 2, spare - spare // 2)))
    taper = scipy.signal.get_window(like.taper, like.frame_size, like.taper == "hann")
    taper = (taper / np.linalg.norm(taper) if like.normalised else taper).astype(np.float32)
    stft = {
        "hop_length": like.frame_hop,
        "win_length": len(taper),
        "window": taper,
        "center": False,
    }
    norm = 1 if like.normalised else None
    mel = {"sr": rate_hz, "n_fft": like.fft_size, "n_mels": like.mels, "htk": True, "norm": norm}
    filters, features = librosa.filters.mel(**mel), []
    for start in range(0, len(windows), batch):
        part = windows[start : start + batch]
        if tuned:
            energies = filters @ np.abs(librosa.stft(part, n_fft=like.fft_size, **stft)) ** 2
        else:
            energies = librosa.feature.melspectrogram(y=part, **stft, **mel)
        rows = librosa.feature.mfcc(S=np.log(energies + 1e-12), n_mfcc=like.last_coefficient + 1)
        rows = rows[:, like.first_coefficient :].swapaxes(1, 2)
        features.append(np.hstack([rows.mean(axis=1), rows.std(axis=1)]) if like.pooled else rows)
    return np.concatenate(features)


def main() -> None:
    contenders = {
        "ours": ours,
        "librosa, by window": partial(with_librosa, batch=1, tuned=False),
        "librosa, whole file": partial(with_librosa, batch=SECONDS, tuned=False),
        "librosa, tuned": partial(with_librosa, batch=1, tuned=True),
    }
    papers = {"Drodetect": drodetect_front_end(), "GRU-ANet": gru_anet_front_end()}
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        for paper, front_end in papers.items():
            path, rate_hz = Path(folder, "sound.wav"), front_end.sample_rate_hz
            soundfile.write(
                path, np.random.default_rng(0).normal(0, 0.1, SECONDS * rate_hz), rate_hz
            )
            expected, speeds = ours(path, front_end), dict.fromkeys(contenders, 0.0)
            for _ in range(ROUNDS):
                for name, contender in contenders.items():
                    began = time.process_time()
                    features = contender(path, front_end)
                    speeds[name] = max(speeds[name], SECONDS / (time.process_time() - began))
                    np.testing.assert_allclose(features, expected, atol=1e-3)
            for name, speed in speeds.items():
                print(
                    f"{paper:10} {name:20} {speed:6.0f} s/s; ours is {speeds['ours'] / speed:.1f}x"
                )


if __name__ == "__main__":
    main()
