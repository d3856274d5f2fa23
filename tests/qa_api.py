"""The functions for scripts and notebooks give what the commands give."""

import numpy as np
import pandas
import pytest
import soundfile
from gnuradio import drodetect
from gnuradio.drodetect.assets import DEFAULT_AUDIO_MODEL
from gnuradio.drodetect.decision.model import load_model
from gnuradio.drodetect.simulation.scene import Scene
from support_learning import RATE, run, write_data_set, write_sound


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return write_sound(tmp_path_factory.mktemp("api") / "a.wav", 5, 0, "low", rate=44_100)


def scores(records):
    return [record.score for record in records if isinstance(record, drodetect.Window)]


@pytest.mark.parametrize(
    "form",
    [
        lambda path: soundfile.read(path)[0],
        lambda path: soundfile.read(path, dtype="int16")[0],
        lambda path: soundfile.read(path, dtype="int32", always_2d=True)[0],
        lambda path: np.tile(soundfile.read(path, dtype="float32")[0], (2, 1)),
        lambda path: soundfile.read(path)[0].tolist(),
    ],
    ids=["float64", "int16", "int32 column", "channels first", "list"],
)
def test_an_array_gives_the_windows_of_its_file(path, form):
    expected = scores(drodetect.detect(path))
    assert len(expected) > 4
    assert scores(drodetect.detect(form(path), sample_rate=44_100)) == pytest.approx(
        expected, abs=1e-4
    )


def test_complex_samples_are_iq():
    iq = Scene(1, 2, traffic="none", iq_rate_hz=1e7).iq
    chunks = list(iq.chunks())
    samples = (
        np.concatenate([chunk.samples for chunk in chunks]).astype("f4").view("c8")[:, 0] / 128
    )
    (event,) = (
        record
        for record in drodetect.detect(samples, sample_rate=1e7, center=chunks[0].center_hz)
        if isinstance(record, drodetect.Event)
    )
    assert event.link_families == ("ocusync-video",)
    assert drodetect.features(samples, 1e7).values.shape == (1, 256)


@pytest.mark.parametrize(
    "samples, rate, cause",
    [
        (np.zeros(RATE), None, "needs its sample_rate"),
        (np.zeros(RATE), 16, "sample rate of 16 Hz"),
        (np.zeros(0), RATE, r"shape \(0,\)"),
        (np.zeros((2, 2, RATE)), RATE, "shape"),
        (np.zeros((100, 100)), RATE, "100 channels"),
        (np.zeros(RATE, np.int64), RATE, "holds int64"),
        (np.zeros(100), RATE, "too short"),
    ],
)
def test_bad_arrays_name_the_cause(samples, rate, cause):
    with pytest.raises(drodetect.InputError, match=cause):
        drodetect.detect(samples, rate)


def test_features_are_what_the_model_scores(path):
    found = drodetect.features(*soundfile.read(path))
    frame = drodetect.to_dataframe(drodetect.detect(path)).tail(len(found.values))
    np.testing.assert_allclose(
        load_model(DEFAULT_AUDIO_MODEL).scores(found.values), frame.score, atol=1e-3
    )
    assert (found.start_s.tolist(), found.end_s.tolist()) == (
        list(frame.start_s),
        list(frame.end_s),
    )


def test_a_dataframe_has_its_columns_even_with_no_rows():
    assert {"alarm_s", "sensors"} <= set(drodetect.to_dataframe([], "event").columns)
    with pytest.raises(drodetect.InputError, match="window"):
        drodetect.to_dataframe([], "windows")


def test_train_and_evaluate_take_the_commands_spellings(tmp_path):
    manifest = write_data_set(tmp_path)
    options = {"recipe": "mfcc-svm", "svm_c": 2, "mask": True, "only": "source=north"}
    model = drodetect.train(manifest, out=tmp_path / "m.onnx", **options)
    assert load_model(model).info.training["options"].items() >= {("c", 2), ("mask", True)}
    evaluation = drodetect.evaluate(manifest, model=model, unseen=True)
    printed = run("evaluate", manifest, "--model", model, "--unseen", "--out", tmp_path / "out")
    assert str(evaluation) == printed.stdout
    written = pandas.read_csv(tmp_path / "out/windows.csv")
    assert list(pandas.DataFrame(evaluation.windows()).score) == list(written.score)
    for wrong, cause in (
        ({"kernel": "rbf"}, "--kernel does not apply"),
        ({"svm_c": -1}, "not in the range"),
        ({"epochs": 3}, "No such option"),
    ):
        with pytest.raises(drodetect.InputError, match=cause):
            drodetect.train(manifest, out=model, **options | wrong)


def test_a_network_leaves_its_loss_curve_beside_it(tmp_path):
    pytest.importorskip("torch")
    manifest = write_data_set(tmp_path)
    model = drodetect.train(manifest, recipe="dnn", max_epochs=3, out=tmp_path / "m.onnx")
    table = pandas.read_csv(tmp_path / "m-loss.csv", index_col="epoch")
    assert table.to_dict("list") == load_model(model).info.training["curve"]
    assert table.index[0] == 1 and table.training_loss.iloc[-1] < table.training_loss.iloc[0]
    assert "validation loss" in (tmp_path / "m-loss.svg").read_text()
