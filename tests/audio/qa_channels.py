"""A drone that any working channel hears is found, and channels that hear alike cost nothing."""

import numpy as np
import pytest
import soundfile
from gnuradio import drodetect
from gnuradio.drodetect.audio.channels import ChannelWindower
from gnuradio.drodetect.audio.rotor_lines import RotorLineFrontEnd
from gnuradio.drodetect.chunk import Chunk
from gnuradio.drodetect.decision.audio_scorer import AudioScorer
from gnuradio.drodetect.decision.model import load_model
from gnuradio.drodetect.simulation.rotors import Airframe, Multirotor
from gnuradio.drodetect.simulation.scene import Scene
from hypothesis import given, settings
from hypothesis import strategies as st

RATE, SECONDS = 16_000, 6
TIME_S = np.arange(SECONDS * RATE) / RATE


def hiss(channels, level=0.003):
    return np.random.default_rng(0).normal(0, level, (len(TIME_S), channels)).astype("f4")


@pytest.fixture(scope="module")
def drone():
    sound = Multirotor(Airframe(), RATE, 0).read(len(TIME_S))
    return 0.01 * sound / sound.std()


def windows_of(frames, pieces=1, **options):
    scorer = AudioScorer(load_model("default"), RATE, frames.shape[1], **options)
    return list(scorer.score(map(Chunk, np.array_split(frames, pieces))))


def fault(kind):
    """What a channel without the drone holds, besides hiss."""
    rng = np.random.default_rng(1)
    return {
        "nothing": 0 * TIME_S,
        "click": 0.9 * (abs(TIME_S - 1) < 0.003) * rng.choice([-1, 1], len(TIME_S)),
        "crackle": 0.5 * (abs(TIME_S - 1) < 0.5) * rng.normal(size=len(TIME_S)),
        "roar": 0.3 * rng.normal(size=len(TIME_S)),
        "hum": 0.3 * np.sign(np.sin(2 * np.pi * 50 * TIME_S)),
    }[kind]


@settings(max_examples=20)
@given(
    st.sampled_from([2, 4, 6]),
    st.integers(0, 5),
    st.sampled_from(["nothing", "click", "crackle", "roar", "hum"]),
    st.sampled_from([1, 60]),
)
def test_a_drone_on_one_channel_is_found_whatever_the_others_hold(
    drone, channels, place, kind, pieces
):
    frames, place = hiss(channels), place % channels
    frames += np.where(np.arange(channels) == place, drone[:, None], fault(kind)[:, None])
    windows, alone = windows_of(frames, pieces), windows_of(frames[:, [place]])
    assert [(w.detected, w.channel) for w in windows] == [(True, place)] * 9
    assert [w.score for w in windows] == pytest.approx([w.score for w in alone], abs=1e-3)


def test_crackle_on_one_microphone_of_an_array_hides_no_window(drone):
    frames = hiss(4) + drone[:, None]
    frames[:, 0] += fault("crackle")
    assert [window.detected for window in windows_of(frames, 60)] == [True] * 9


def test_a_chosen_channel_is_the_only_one(drone):
    frames = hiss(2) + np.outer(drone, [0, 1]).astype("f4")
    assert {window.detected for window in windows_of(frames, channel=0)} == {False}


def channels_scored(frames):
    windower = ChannelWindower(RotorLineFrontEnd(), RATE, range(frames.shape[1]))
    return [len(b.channels) for b in windower.cut([Chunk(frames)]) for _ in range(len(b))]


def test_silent_channels_are_not_scored():
    assert channels_scored(hiss(4) * np.float32([0, 0, 1, 0])) == [1] * 9


def test_a_simulated_array_is_scored_about_once_a_window():
    frames = np.concatenate([chunk.samples for chunk in Scene(3, 12).audio.chunks()])
    assert np.mean(channels_scored(frames)) < 1.1


def test_a_real_array_is_scored_about_once_a_window(data):
    paths = sorted((data / "array").glob("*.wav"))
    counts = [n for path in paths for n in channels_scored(soundfile.read(path, dtype="f4")[0])]
    assert len(counts) > 50
    assert np.mean(counts) < 1.1


@pytest.mark.parametrize("value", [1e30, -3e38, np.inf, np.nan])
@pytest.mark.parametrize("rate", [RATE, 22_050])
def test_one_absurd_sample_changes_next_to_nothing(tmp_path, drone, tone_model, value, rate):
    frames = (hiss(4) + drone[:, None])[: 3 * rate]
    soundfile.write(tmp_path / "clean.wav", frames, rate, "FLOAT")
    frames[rate, 0] = value
    soundfile.write(tmp_path / "damaged.wav", frames, rate, "FLOAT")
    for model in ("default", tone_model):
        clean, damaged = (
            [
                record.score
                for record in drodetect.detect(path, audio_model=model, array_m="respeaker")
                if isinstance(record, drodetect.Window)
            ]
            for path in (tmp_path / "clean.wav", tmp_path / "damaged.wav")
        )
        assert damaged == pytest.approx(clean, abs=0.1)
