"""The shipped acoustic model's promises."""

import numpy as np
import pytest
import soxr
from gnuradio.drodetect.assets import DEFAULT_AUDIO_MODEL
from gnuradio.drodetect.chunk import Chunk
from gnuradio.drodetect.decision.audio_scorer import AudioScorer
from gnuradio.drodetect.decision.events import find_events
from gnuradio.drodetect.decision.model import load_model
from gnuradio.drodetect.simulation.confusers import CONFUSERS, confuser
from gnuradio.drodetect.simulation.rotors import Airframe, Multirotor
from hypothesis import given, settings
from hypothesis import strategies as st

RATE = 16_000


def windows_of(sound, rate=RATE, pieces=1, model=DEFAULT_AUDIO_MODEL):
    scorer = AudioScorer(load_model(model), rate)
    parts = np.array_split(np.asarray(sound, np.float32)[:, None], pieces)
    return [window for part in parts for window in scorer.push(Chunk(part))] + scorer.finish()


def hiss(seconds, slope=0.0):
    white = np.random.default_rng(0).standard_normal(round(seconds * RATE))
    spectrum = np.fft.rfft(white)
    sound = np.fft.irfft(spectrum / np.arange(1, len(spectrum) + 1) ** slope)
    return 0.01 * sound / sound.std()


def drone(seconds):
    return 0.02 * Multirotor(Airframe(), RATE, 3).read(round(seconds * RATE))


def hum(mains_hz, harmonics):
    phases = 2 * np.pi * mains_hz * np.arange(10 * RATE) / RATE
    return sum(0.1 / k * np.sin(k * phases) for k in harmonics)


HARMLESS = {
    "silence": lambda: np.zeros(10 * RATE),
    "offset": lambda: np.full(10 * RATE, 0.3),
    "offset steps": lambda: hiss(10) + np.repeat([0, 0.5, -0.2, 0.1], 40_000),
    "white": lambda: hiss(20),
    "pink": lambda: hiss(20, 0.5),
    "brown": lambda: hiss(20, 1),
    "looped hiss": lambda: np.tile(hiss(1), 10),
    "last bit": lambda: np.round(40 * hiss(10)) / 32768,
    "gain steps": lambda: hiss(10) * np.repeat([1, 30, 0, 0.01, 10], 32_000),
    "pure hum": lambda: hum(50, [1]),
    "50 Hz buzz": lambda: hum(50, range(1, 60, 2)) + 0.1 * hiss(10),
    "60 Hz hum": lambda: hum(60, range(1, 12)) + hiss(10),
    "rectifier": lambda: hum(100, range(1, 30)) + hiss(10),
    "clean rectifier": lambda: hum(120, range(1, 30)),
    "test tone": lambda: hum(1000, [1]),
}


@pytest.mark.parametrize("name", HARMLESS)
def test_harmless_sounds_are_never_detected(name):
    windows = windows_of(HARMLESS[name]())
    assert windows and max(window.margin for window in windows) < 0


def test_few_synthetic_confusers_raise_an_alarm():
    rng = np.random.default_rng(99)
    sounds = [0.03 * confuser(kind, rng, 5, RATE) + hiss(5) for kind in CONFUSERS * 4]
    assert sum(bool(find_events(windows_of(sound))) for sound in sounds) <= 2


@pytest.mark.parametrize("onset_s", [0, 6.2])
def test_a_clear_drone_raises_one_alarm_within_3_s(onset_s):
    sound = hiss(16)
    sound[round(onset_s * RATE) :] += drone(16 - onset_s)
    (event,) = find_events(windows_of(sound))
    assert onset_s < event.alarm_s <= onset_s + 3


def test_a_ten_minute_hover_is_one_unbroken_event():
    windows = windows_of(drone(600) + np.tile(hiss(20), 30), pieces=40)
    (event,) = find_events(windows)
    assert event.end_s == 600 and np.mean([w.detected for w in windows[-120:]]) > 0.9


@pytest.mark.parametrize("seconds", [1, 2.2, 2.9])
def test_a_short_file_is_scored_and_can_alarm(seconds):
    assert len(find_events(windows_of(drone(seconds) + hiss(seconds)))) == 1


@settings(max_examples=8)
@given(st.floats(-70, 30), st.integers(1, 60))
def test_scores_ignore_gain_and_chunking(gain_db, pieces):
    sound = drone(5) + hiss(5)
    usual, changed = windows_of(sound), windows_of(sound * 10 ** (gain_db / 20), pieces=pieces)
    assert [(w.start_s, w.end_s) for w in changed] == [
        (max(t / 2 - 3, 0), t / 2) for t in range(4, 11)
    ]
    assert [w.score for w in changed] == pytest.approx([w.score for w in usual], abs=0.01)


@pytest.mark.parametrize("rate", [8000, 44_100])
def test_other_sample_rates_decide_alike(rate):
    assert find_events(windows_of(soxr.resample(drone(5) + hiss(5), RATE, rate), rate))
    assert not find_events(windows_of(soxr.resample(hiss(5), RATE, rate), rate))


def test_the_file_is_small():
    assert DEFAULT_AUDIO_MODEL.stat().st_size < 5e6
