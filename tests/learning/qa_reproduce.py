"""The acoustic protocols, on small cuts of the real recordings."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from gnuradio.drodetect.learning.papers.waveforms import add_noise
from gnuradio.drodetect.learning.recipes.names import NETWORKS
from gnuradio.drodetect.recordings.manifest import read_data_set
from hypothesis import given
from hypothesis import strategies as st
from support_learning import run, write_data_set, write_manifest


def tables_in(folder):
    tables = json.loads((folder / "tables.json").read_text())["tables"]
    return {
        t["title"]: [dict(zip(t["columns"], row, strict=True)) for row in t["rows"]] for t in tables
    }


@pytest.fixture(scope="module")
def al_emadi(data, tmp_path_factory):
    """Four 5 s clips of each airframe, and four of other sounds."""
    items = [item for item in read_data_set(data / "audio") if item.source == "al-emadi"]
    rows = [
        {"path": item.path, "label": item.label, "group": item.group, "kind": kind}
        for kind in ("bebop", "mambo", "esc-class-36")
        for item in [item for item in items if item.kind == kind][::7][:4]
    ]
    return write_manifest(tmp_path_factory.mktemp("al-emadi") / "manifest.csv", rows)


@given(st.floats(-5, 20), st.floats(1e-4, 1))
def test_noise_is_added_at_its_stated_level(ratio_db, scale):
    windows, noise = np.random.default_rng(0).normal(size=(2, 3, 1000)).astype(np.float32)
    windows *= np.float32([[scale], [1], [0.01]])
    added = add_noise(windows, noise, ratio_db) - windows
    measured_db = 10 * np.log10((windows**2).sum(axis=1) / (added**2).sum(axis=1))
    np.testing.assert_allclose(measured_db, ratio_db, atol=0.01)


def test_gru_anet_runs_every_network_and_resumes(al_emadi, tmp_path):
    pytest.importorskip("torch")
    command = ["reproduce", "gru-anet", al_emadi, "--quick", "--split", "random", "--out", tmp_path]
    run(*command, "--network", "dnn")
    assert "random-dnn-42: done before" in run(*command).stderr
    tables = tables_in(tmp_path)
    assert [row["Network"] for row in tables["Networks: random"]] == [*NETWORKS, "always drone"]
    assert len(tables["Noise: random"]) == 9 and len(tables["Without attention: random"]) == 2
    assert tables["Networks: random"][0]["Epochs"] == "1 (capped)"
    step = json.loads((tmp_path / "steps" / "random-gru-anet-42.json").read_text())
    assert step["windows"] == [42, 9, 9] and len(step["counts"]) == 10
    assert "running" not in run(*command).stderr and tables_in(tmp_path) == tables
    assert "different seed" in run(*command, "--seed", 1, status=2).stderr


def test_gru_anet_holds_clips_and_airframes_out(al_emadi, tmp_path, monkeypatch):
    pytest.importorskip("torch")
    from gnuradio.drodetect.learning.papers import gru_anet

    splits = {}
    trial = gru_anet._Trial

    def watched(study, sound, split, parts, seed):
        splits[split] = [
            (set(sound.column("recording")[rows]), set(sound.column("kind")[rows]))
            for rows in parts
        ]
        return trial(study, sound, split, parts, seed)

    monkeypatch.setattr(gru_anet, "_Trial", watched)
    options = ["--split", "clip", "--split", "airframe", "--network", "dnn", "--augment"]
    run("reproduce", "gru-anet", al_emadi, "--max-epochs", 2, "--out", tmp_path, *options)
    assert list(splits) == ["clip", "bebop held out", "mambo held out"]
    for parts in splits.values():
        clips = [clip for own, _ in parts for clip in own]
        assert len(clips) == len(set(clips)) == 12
    kinds = [own - {"esc-class-36"} for _, own in splits["bebop held out"]]
    assert kinds == [{"mambo"}, {"mambo"}, {"bebop"}]


def test_gru_anet_goes_on_past_a_cap_and_sums_up_its_seeds(tmp_path):
    pytest.importorskip("torch")
    manifest, out = write_data_set(tmp_path), tmp_path / "out"
    command = ["reproduce", "gru-anet", manifest, "--split", "random", "--out", out]
    run(*command, "--network", "dnn", "--max-epochs", 1)
    said = run(*command, "--network", "dnn", "--max-epochs", 2, "--repeats", 2).stderr
    assert (said.count("epoch 1:"), said.count("epoch 2:")) == (1, 2)
    row = tables_in(out)["Networks: random"][0]
    assert row["Epochs"] == "2 (capped), 2 (capped)" and "±" in row["Even F1"]
    refused = run(*command, "--model", out / "models" / "random-dnn-42.onnx", status=2)
    assert "trained on recordings that it would be tested on" in refused.stderr
    seen = run("evaluate", manifest, "--model", out / "models" / "random-dnn-42.onnx", "--json")
    assert any("were in the training set" in warning for warning in seen["warnings"])


def test_gru_anet_tests_a_model_from_elsewhere_in_noise(al_emadi, tmp_path):
    pytest.importorskip("torch")
    model = tmp_path / "tones.onnx"
    run("train", write_data_set(tmp_path), "--recipe", "mfcc-svm", "--out", model)
    out = tmp_path / "out"
    run("reproduce", "gru-anet", al_emadi, "--split", "random", "--model", model, "--out", out)
    tables = tables_in(out)
    assert [row["Network"][:6] for row in tables["Networks: random"]] == ["tones@", "always"]
    assert [row["SNR, dB"] for row in tables["Noise: random"]] == [10, 5, 0]


def test_the_committed_runs_are_skipped_and_give_the_manuals_figures(al_emadi, tmp_path):
    pytest.importorskip("torch")
    docs = Path(__file__).parents[2] / "docs"
    command = ["reproduce", "gru-anet", al_emadi, "--split", "random", "--network", "cnn"]
    shutil.copytree(docs / "gru-anet-study" / "steps", tmp_path / "steps")
    assert "running" not in run(*command, "--quick", "--out", tmp_path).stderr
    page = (docs / "papers-gru-anet.md").read_text()
    for row in tables_in(tmp_path)["Networks: random"][:-1]:
        cells = (row[name] for name in ("Epochs", "FP", "FN", "Drone F1", "Even F1"))
        assert f"| {' | '.join(cells)} |" in page


def test_drodetect_audio_on_real_recordings(al_emadi, tmp_path):
    printed = run("reproduce", "drodetect-audio", al_emadi, "--quick", "--out", tmp_path).stdout
    tables = tables_in(tmp_path)
    assert "measure nothing" in printed
    assert len(tables["Each fold"]) == 4 * 4 and len(tables["Added noise"]) == 4 * 5
    always = tables["Original sound"][4]
    assert (always["Pipeline"], always["FP"], always["F1"]) == ("always drone", 8, "80.00")


def test_drodetect_audio_separates_plain_classes_and_repeats_itself(tmp_path):
    manifest = write_data_set(tmp_path, seconds=2)
    for out in "ab":
        run("reproduce", "drodetect-audio", manifest, "--out", tmp_path / out)
    assert [row["F1"] for row in tables_in(tmp_path / "a")["Original sound"][:4]] == ["100.00"] * 4
    first, second = (np.load(tmp_path / out / "steps" / "fold-1.npz")["noisy"] for out in "ab")
    np.testing.assert_array_equal(first, second)
    assert first.shape == (4, 5, 3, 3) and (first[:, :, 0] != first[:, :, 1]).all()


def test_too_few_recordings_for_four_folds(tmp_path):
    manifest = write_data_set(tmp_path, seconds=2)
    options = ["--only", "source=north", "--out", tmp_path / "out"]
    refused = run("reproduce", "drodetect-audio", manifest, *options, status=2)
    assert "class other has too few recordings" in refused.stderr
    run("reproduce", "drodetect-audio", manifest, "--out", tmp_path / "out")
