"""Every recipe, from recordings to a model file that scores as its trainer does."""

import subprocess
import sys

import numpy as np
import pytest
import scipy.signal
import soundfile
from gnuradio.drodetect.audio.front_end import build_front_end
from gnuradio.drodetect.decision.model import ModelInfo, load_model, save_model
from gnuradio.drodetect.decision.rf_psd import psd_front_end
from gnuradio.drodetect.learning.recipes.calibration import balanced_weights, calibrate
from gnuradio.drodetect.learning.recipes.names import NETWORKS
from gnuradio.drodetect.learning.recipes.psd_svm import save_psd_svm
from gnuradio.drodetect.learning.recipes.svm import Svm
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from support_learning import (
    RATE,
    run,
    sound,
    write_data_set,
    write_iq_folder,
    write_manifest,
    write_sound,
)

PAPER_MILLIONS = {
    "gru-anet": 0.82,
    "cnn": 1.25,
    "dnn": 0.6,
    "crnn": 2.1,
    "ds-cnn": 1.8,
    "lstm": 1.05,
}


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    return write_data_set(tmp_path_factory.mktemp("training"))


def margins(path, samples):
    model = load_model(path)
    features = build_front_end(model.info.front_end).features(samples)
    return model.scores(features) - model.info.threshold


@pytest.mark.parametrize(
    "options", [[], ["--mask"], ["--front-end", "log-mel"], ["--front-end", "pcen"]], ids=str
)
def test_mfcc_svm_tells_new_recordings_apart(manifest, tmp_path, options):
    run("train", manifest, "--recipe", "mfcc-svm", "--out", tmp_path / "m.onnx", *options)
    assert (margins(tmp_path / "m.onnx", sound(4, 50, "low")) > 0).all()
    assert (margins(tmp_path / "m.onnx", sound(4, 51)) < 0).all()
    assert str(manifest.parent).encode() not in (tmp_path / "m.onnx").read_bytes()


def test_the_mask_comes_from_training_negatives_alone(manifest, tmp_path):
    out = tmp_path / "m.onnx"
    run("train", manifest, "--recipe", "mfcc-svm", "--mask", "--only", "source=north", "--out", out)
    medians = []
    for number in (2, 5):  # Of a 4 s file, the first 2 s count.
        samples = soundfile.read(manifest.with_name(f"{number}.wav"))[0][: 2 * RATE]
        options = {"detrend": False, "return_onesided": False}
        density = scipy.signal.spectrogram(samples, 1, "hann", 512, 512 - 160, **options)[2]
        medians.append(np.median(density[:257], axis=1))
    profile = load_model(out).info.front_end["noise_profile"]
    np.testing.assert_allclose(profile, np.mean(medians, axis=0), rtol=1e-3)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_an_exported_svm_equals_scikit_learn(tmp_path, kernel):
    rng = np.random.default_rng(0)
    features = rng.normal(-80, 3, (300, 38)).astype(np.float32)
    is_drone, groups = features[:, 0] + rng.normal(0, 2, 300) > -79, rng.integers(0, 5, 300)
    svm = Svm(features[:200], is_drone[:200], kernel=kernel, groups=groups[:200])
    save_model(svm.graph(), ModelInfo("svm", "audio", {}), tmp_path / "m.onnx")
    weights = balanced_weights(is_drone[:200], groups[:200])
    oracle = make_pipeline(StandardScaler(), SVC(kernel=kernel, gamma="scale"))
    oracle.fit(features[:200].astype(float), is_drone[:200], svc__sample_weight=weights)
    scores = load_model(tmp_path / "m.onnx").scores(features)
    np.testing.assert_allclose(scores, svm.scores(features), atol=1e-6)
    np.testing.assert_allclose(scores, oracle.decision_function(features.astype(float)), atol=2e-2)


def test_weights_balance_classes_and_groups():
    weights = balanced_weights(np.array([1, 1, 1, 1, 0, 0]), np.array(list("aaabcc")))
    np.testing.assert_allclose(weights, [0.5, 0.5, 0.5, 1.5, 1.5, 1.5])


def test_calibration_finds_the_true_log_odds_and_keeps_the_false_positive_rate():
    is_drone = np.arange(20_000) < 4000
    scores = np.random.default_rng(0).normal(2.0 * is_drone, 1)  # Log-odds are 2 x - 2.
    found = calibrate(scores, is_drone, 0.01)
    assert (found.slope, found.intercept) == pytest.approx((2, -2), abs=0.1)
    assert 0.009 < np.mean(found.log_odds(scores[~is_drone]) >= found.threshold) <= 0.01
    assert calibrate(-scores, is_drone).slope > 0


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_psd_svm_ignores_gain_and_the_dc_spike(tmp_path, kernel):
    density_db = np.random.default_rng(0).normal(-90, 0.5, (24, 256)).astype(np.float32)
    is_drone = np.arange(24) >= 12
    density_db[is_drone, 40:140] += 4
    save_psd_svm(
        density_db, is_drone, psd_front_end(10e6, 2.45e9), tmp_path / "m.onnx", kernel=kernel
    )
    model, spiked = load_model(tmp_path / "m.onnx", sensor="rf"), density_db.copy()
    spiked[:, 127:130] += 40
    np.testing.assert_array_equal(model.scores(spiked), model.scores(density_db))
    for gain_db in (-30, -6, 0, 6, 30):
        np.testing.assert_array_equal(model.scores(density_db + gain_db) > 0, is_drone)


def test_psd_svm_from_iq_and_from_kept_spectra(tmp_path):
    write_iq_folder(tmp_path / "days" / "a", 0, day=1)
    write_iq_folder(tmp_path / "days" / "b", 1, day=2, features_only=True)
    write_iq_folder(tmp_path / "test" / "c", 2)
    out = tmp_path / "m.onnx"
    run("train", tmp_path / "days", "--recipe", "psd-svm", "--split-by", "day", "--out", out)
    assert load_model(out).info.front_end == psd_front_end(1e6, 2.45e9)
    result = run("evaluate", tmp_path / "test", "--model", out, "--json")
    assert result["overall"]["confusion"] == {"tp": 2, "fp": 0, "fn": 0, "tn": 2}
    assert "1 of the 1 recordings are simulated." in result["warnings"]
    chain = run("evaluate", tmp_path / "test", "--model", out, "--links", "--json")
    assert chain["model"].startswith("link-signatures") and chain["overall"]["confusion"]["tp"]

    write_iq_folder(tmp_path / "days" / "d", 3, center_hz=5.8e9, features_only=True)
    refused = run("train", tmp_path / "days", "--recipe", "psd-svm", "--out", out, status=2)
    assert "tuned to 5800 MHz" in refused.stderr


@pytest.mark.parametrize("recipe", NETWORKS)
def test_each_network_has_its_size_and_exports_its_trainers_scores(
    manifest, tmp_path, monkeypatch, recipe
):
    pytest.importorskip("torch")
    from gnuradio.drodetect.learning.recipes import network_recipe, training_loop

    runs = []

    def watched(architecture, training, validation, **options):
        fitted = training_loop.fit_network(architecture, training, validation, **options)
        runs.append((fitted, training, validation))
        return fitted

    monkeypatch.setattr(network_recipe, "fit_network", watched)
    run("train", manifest, "--recipe", recipe, "--max-epochs", 2, "--out", tmp_path / "m.onnx")
    ((fitted, training, validation),) = runs
    assert not set(training.rows // 4) & set(validation.rows // 4)  # Four windows a group.
    if recipe in PAPER_MILLIONS:
        assert fitted.classifier.parameter_count / 1e6 == pytest.approx(
            PAPER_MILLIONS[recipe], 0.01
        )
    outputs = load_model(tmp_path / "m.onnx").outputs(validation.features[validation.rows])
    np.testing.assert_allclose(outputs["score"], fitted.scores(validation), rtol=1e-4, atol=1e-4)
    assert np.ptp(outputs["score"]) > 1e-3


def test_gru_anet_names_the_airframe_in_detect(manifest, tmp_path, drodetect_cli):
    pytest.importorskip("torch")
    out = tmp_path / "m.onnx"
    run("train", manifest, "--recipe", "gru-anet", "--airframes", "--max-epochs", 5, "--out", out)
    files = [write_sound(tmp_path / f"{name}.wav", 3, 60, name) for name in ("low", "high")]
    files.append(write_sound(tmp_path / "none.wav", 3, 61))
    lines = drodetect_cli("detect", *files, "--audio-model", out, "--json").lines
    events = [(line["recording"], line["airframe"]) for line in lines if line["type"] == "event"]
    assert sorted(events) == [(str(files[1]), "high"), (str(files[0]), "low")]
    named = run("evaluate", manifest, "--model", out, "--json")["overall"]["airframes"]
    assert named == {"low": {"low": 16}, "high": {"high": 16}}


def test_training_is_seeded(manifest, tmp_path):
    pytest.importorskip("torch")
    scores = []
    for index, seed in enumerate((1, 1, 2)):
        out = tmp_path / f"{index}.onnx"
        run("train", manifest, "--recipe", "dnn", "--max-epochs", 2, "--seed", seed, "--out", out)
        scores.append(margins(out, sound(2, 9)).tolist())
    assert scores[0] == scores[1] != scores[2]


def test_a_test_share_is_unseen(manifest, tmp_path):
    out = tmp_path / "m.onnx"
    said = run("train", manifest, "--recipe", "mfcc-svm", "--test-share", 0.25, "--out", out).stderr
    assert "Kept 3 recordings out" in said
    overall = run("evaluate", manifest, "--model", out, "--unseen", "--json")["overall"]
    assert (overall["drone_groups"], overall["other_groups"]) == (2, 1)


@pytest.mark.parametrize(
    "columns, options, status, message",
    [
        ({"group": "aabc"}, [], 2, "class drone has too few groups to split: 1 (a)"),
        ({"group": "abcd", "recording": "wxyw"}, [], 2, "would leak: recording w lies in both"),
        ({"group": "aabb"}, ["--split-by", "recording"], 0, "would leak: group a lies in both"),
        ({}, ["--split-by", "day"], 2, "has no day"),
        ({}, ["--only", "label=drone"], 2, "no windows without a drone"),
        ({}, ["--kernel", "rbf"], 2, "--kernel does not apply"),
    ],
)
def test_unsound_requests_are_explained(manifest, tmp_path, columns, options, status, message):
    rows = [
        {"path": manifest.with_name(f"{number}.wav"), "label": "drone" if index < 2 else "other"}
        | {column: values[index] for column, values in columns.items()}
        for index, number in enumerate((0, 3, 2, 5))
    ]
    data, out = write_manifest(tmp_path / "m.csv", rows), tmp_path / "m.onnx"
    result = run("train", data, "--recipe", "mfcc-svm", "--out", out, *options, status=status)
    assert message in result.stderr and out.exists() == (status == 0)


def test_the_svms_need_no_torch(manifest, tmp_path):
    script = (
        "from importlib.machinery import PathFinder as P; find = P.find_spec; "
        "P.find_spec = lambda name, *rest: None if name == 'torch' else find(name, *rest); "
        "import gnuradio.drodetect.cli.main as m; m.main()"
    )
    command = [sys.executable, "-c", script, "train", manifest, "--out", tmp_path / "m.onnx"]
    refused = subprocess.run([*command, "--recipe", "cnn"], capture_output=True, text=True)
    assert refused.returncode == 2 and "needs PyTorch" in refused.stderr
    subprocess.run([*command, "--recipe", "mfcc-svm"], check=True)
