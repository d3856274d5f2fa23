import json
from dataclasses import replace

import librosa
import numpy as np
import pytest
import scipy.signal
from gnuradio.drodetect.audio.front_end import build_front_end
from gnuradio.drodetect.audio.mel import drodetect_front_end, gru_anet_front_end
from gnuradio.drodetect.errors import InputError
from hypothesis import given
from hypothesis import strategies as st


def sound(seconds, rate_hz, seed=0):
    time_s = np.arange(round(seconds * rate_hz)) / rate_hz
    hum = sum(np.sin(2 * np.pi * 170 * k * time_s * (1 + 0.02 * time_s)) / k for k in range(1, 12))
    noise = np.random.default_rng(seed).normal(size=len(time_s)) * (1.2 + np.sin(5 * time_s))
    return (0.05 * hum + 0.01 * noise).astype(np.float32)


def librosa_power(window, taper, hop, fft_size):
    # librosa centres a short taper in its FFT; shifting the sound puts the frames where ours are.
    before = (fft_size - len(taper)) // 2
    shifted = np.pad(window.astype(float), (before, fft_size - len(taper) - before))
    spectra = librosa.stft(
        shifted, n_fft=fft_size, hop_length=hop, win_length=len(taper), window=taper, center=False
    )
    return np.abs(spectra) ** 2


def drodetect_oracle(window, rate_hz, sizes, kind="mfcc", noise=None):
    frame_size, hop, fft_size = sizes
    taper = scipy.signal.get_window("hann", frame_size)
    power = librosa_power(window, taper, hop, fft_size) / np.sum(taper**2)
    if noise is not None:
        power = power * np.maximum(0.2, power / (power + noise[:, None])) ** 2
    mel = librosa.filters.mel(sr=rate_hz, n_fft=fft_size, n_mels=64, htk=True, norm=1) @ power
    if kind == "pcen":
        frames = 0.4 * rate_hz / hop
        share = (np.sqrt(1 + 4 * frames**2) - 1) / (2 * frames**2)
        state = (1 - share) * mel.mean(axis=1, keepdims=True)
        rows = librosa.pcen(mel, sr=rate_hz, hop_length=hop, eps=1e-12, zi=state)
    else:
        rows = np.log(mel + 1e-12)
    if kind == "mfcc":
        rows = librosa.feature.mfcc(S=rows, n_mfcc=20)[1:]
    return np.concatenate([rows.mean(axis=1), rows.std(axis=1)])


@pytest.mark.parametrize("kind", ["mfcc", "log-mel", "pcen"])
@pytest.mark.parametrize("rate_hz, sizes", [(44100, (1411, 441, 2048)), (16000, (512, 160, 512))])
def test_drodetect_settings_match_librosa(rate_hz, sizes, kind):
    samples = sound(4.7, rate_hz)
    ours = drodetect_front_end(rate_hz, kind).features(samples)
    windows = samples[: 4 * rate_hz].reshape(2, -1)
    assert ours.shape == (2, 38 if kind == "mfcc" else 128) and ours.dtype == np.float32
    expected = [drodetect_oracle(window, rate_hz, sizes, kind) for window in windows]
    np.testing.assert_allclose(ours, expected, atol=2e-4)


def test_mask_matches_its_formula():
    samples, noise = sound(2, 16000), np.geomspace(1e-2, 1e-5, 257)
    plain = drodetect_front_end(16000)
    ours = replace(plain, noise_profile=noise.tolist()).features(samples)[0]
    expected = drodetect_oracle(samples, 16000, (512, 160, 512), noise=noise)
    np.testing.assert_allclose(ours, expected, atol=2e-4)
    assert np.abs(ours - plain.features(samples)[0]).max() > 0.5


def test_gru_anet_settings_match_librosa():
    samples = sound(2, 16000)
    ours = gru_anet_front_end().features(samples)
    assert ours.shape == (2, 61, 40)
    power = librosa_power(samples[16000:], scipy.signal.windows.hamming(512), 256, 512)
    mel = librosa.feature.melspectrogram(S=power, sr=16000, n_mels=40, htk=True, norm=None)
    np.testing.assert_allclose(ours[1].T, librosa.feature.mfcc(S=np.log(mel), n_mfcc=40), atol=2e-4)


@given(st.floats(0, 4), st.sampled_from([0.25, 0.5, 1.0]), st.booleans())
def test_a_window_depends_on_its_own_samples_alone(seconds, hop_s, pooled):
    front_end = replace(gru_anet_front_end(), hop_s=hop_s, pooled=pooled)
    samples = sound(seconds, 16000)
    features = front_end.features(samples)
    hop = round(hop_s * 16000)
    assert len(features) == max((len(samples) - 16000) // hop + 1, len(samples) >= 8000)
    for index, row in enumerate(features):
        alone = front_end.features(samples[index * hop :][:16000])
        np.testing.assert_allclose(row, alone[0], atol=1e-4)


@pytest.mark.parametrize("kind", ["mfcc", "log-mel", "pcen"])
def test_silence_is_finite_and_settings_survive_json(kind):
    front_end = replace(drodetect_front_end(8000, kind), noise_profile=[0.0] * 129)
    assert np.isfinite(front_end.features(np.zeros(16000, np.float32))).all()
    assert build_front_end(json.loads(json.dumps(front_end.settings()))) == front_end


def test_contradictory_settings_are_refused():
    with pytest.raises(InputError):
        replace(gru_anet_front_end(), fft_size=256)
