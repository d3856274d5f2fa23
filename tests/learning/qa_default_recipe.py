"""The default model's recipe, on a small cut."""

from pathlib import Path

import numpy as np
import onnx
import pytest
import soundfile
from conftest import ROOT
from gnuradio.drodetect.assets import DEFAULT_AUDIO_MODEL
from gnuradio.drodetect.audio.rotor_lines import RotorLineFrontEnd
from gnuradio.drodetect.decision.model import load_model
from gnuradio.drodetect.errors import InputError
from gnuradio.drodetect.learning.recipes.recipe import TrainingOptions
from gnuradio.drodetect.learning.train import train_model
from gnuradio.drodetect.recordings.folder import Label
from gnuradio.drodetect.recordings.manifest import Item
from gnuradio.drodetect.simulation.rotors import Airframe, Multirotor

torch = pytest.importorskip("torch")

from gnuradio.drodetect.learning.recipes.default import clips, fitting, mixing, recipe  # noqa: E402
from gnuradio.drodetect.learning.recipes.default.first_stage import FirstStage  # noqa: E402
from gnuradio.drodetect.learning.recipes.default.second_stage import SecondStage  # noqa: E402

RATE = 16_000
RELEASED = ROOT / "tests/golden/0.1.0/stored/models/default.onnx"


def hiss(seconds):
    return 0.01 * np.random.default_rng(0).standard_normal(seconds * RATE, np.float32)


def drone(seconds):
    return 0.02 * Multirotor(Airframe(), RATE, 3).read(seconds * RATE)


def features(sound, keep_level=True):
    return RotorLineFrontEnd(keep_level=keep_level).features(sound)


@pytest.fixture
def visit(tmp_path):
    """A recording with a drone from 22 s to 27 s."""
    sound = hiss(30)
    sound[22 * RATE : 27 * RATE] += drone(5)
    soundfile.write(tmp_path / "visit.wav", sound, RATE)
    return Item(tmp_path / "visit.wav", "", "here", "a", "a", drone_spans=(Label(22, 27),))


@pytest.fixture
def train(visit, tmp_path, monkeypatch):
    def train(first_steps, second_steps, **options):
        monkeypatch.setattr(recipe, "_SYNTHETIC_PAIRS_PER_EPOCH", 12)
        monkeypatch.setattr(recipe, "_SYNTHETIC_STEPS_PER_EPOCH", 1)
        monkeypatch.setattr(recipe, "_FIRST_STEPS_PER_EPOCH", first_steps)
        monkeypatch.setattr(recipe, "_SECOND_STEPS_PER_EPOCH", second_steps)
        monkeypatch.setattr(mixing, "_RESPONSES", 50)
        train_model([visit], TrainingOptions(max_epochs=1, **options), tmp_path / "model.onnx")
        return load_model(tmp_path / "model.onnx")

    return train


def pieces(item):
    return [(e.is_drone, round(len(e.samples) / RATE)) for e in recipe.real_excerpts(item)]


def test_labelled_spans_cut_a_recording(visit):
    assert pieces(visit) == [(False, 20), (False, 2), (True, 5), (False, 3)]


def test_unlabelled_time_is_left_out(visit):
    item = Item(**{**vars(visit), "labelled_spans": ((4, 10), (22, 27))})
    assert pieces(item) == [(False, 6), (True, 5)]


def test_both_stages_learn(train):
    model = train(30, 30)
    first = SecondStage(FirstStage.frozen(onnx.load(model.path).graph), False).first
    both = np.vstack([features(drone(2) + hiss(2)), features(hiss(2))])
    first_gap = -np.diff(first(*recipe.split_planes(torch.from_numpy(both))[0])[0]).item()
    gap = -np.diff(model.scores(both)).item()
    assert first_gap > 1 and gap - 0.35 * first_gap > 0.5


def test_the_recipe_is_seeded(train):
    assert train(1, 1).identity == train(1, 1).identity != train(1, 1, seed=1).identity


@pytest.mark.parametrize("path", [RELEASED, DEFAULT_AUDIO_MODEL], ids=["released", "shipped"])
def test_a_kept_first_stage_scores_as_the_released_model_did(train, path):
    model, sound = train(0, 2, first_stage=str(path)), drone(4) + hiss(4)
    network = SecondStage(FirstStage.frozen(onnx.load(model.path).graph), False)
    scores = network.opinions(torch.from_numpy(features(sound))).first_score.numpy()
    assert scores == pytest.approx(load_model(RELEASED).scores(features(sound, False)), abs=1e-3)
    heard = set(load_model(path).info.training["fingerprints"])
    assert heard and heard < set(model.info.training["fingerprints"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"first_stage": "mfcc-svm"}, "has no first stage"),
        ({"teacher": __file__}, "YAMNet|LiteRT"),
        ({"teacher": "missing.tflite"}, "YAMNet|LiteRT"),
    ],
)
def test_a_wrong_file_is_refused_before_any_recording_is_read(options, message):
    with pytest.raises(InputError, match=message):
        recipe.train([Item(Path("absent.wav"), "other", "", "", "")], TrainingOptions(**options))


def test_the_recipe_refuses_data_of_one_class(visit):
    with pytest.raises(InputError, match="needs drone sound"):
        recipe.train([Item(visit.path, "other", "here", "a", "a")], TrainingOptions())


@pytest.mark.parametrize("caution", [0, 1.5])
def test_the_loss_is_least_at_the_true_log_odds(caution):
    batch = mixing.Batch(None, None, np.array([True] * 20 + [False]), None)
    tried = np.arange(0, 6, 0.01)
    losses = [
        fitting.drone_loss(torch.full((21,), score), batch, doubt=0, caution=caution)
        for score in tried
    ]
    assert tried[np.argmin(losses)] == pytest.approx(np.log(20), abs=0.02)


def test_only_drone_free_sound_is_altered_and_its_pitch_moves():
    tone = np.sin(2 * np.pi * 1000 / RATE * np.arange(100 * RATE)).astype(np.float32)
    sound = clips.LabelledSound(tone, False, "here", "a")
    assert len(list(clips.with_altered_copies(sound._replace(is_drone=True), 0))) == 1
    _, *copies = clips.with_altered_copies(sound, 0)
    pitches_hz = {np.abs(np.fft.rfft(copy.samples)).argmax() / 4 for copy in copies}
    assert len(pitches_hz - {1000}) == len(copies) > 3
    assert not any(copy.is_drone for copy in copies)
