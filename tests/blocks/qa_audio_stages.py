"""The audio chain's stages between stock blocks, against `detect`."""

from dataclasses import replace

import numpy as np
import pmt
import pytest
import soundfile
import yaml
from conftest import ROOT
from gnuradio import blocks, drodetect, gr
from gnuradio.drodetect.chunk import Chunk
from gnuradio.drodetect.decision.audio_scorer import front_end_of
from gnuradio.drodetect.decision.model import load_model, save_model
from gnuradio.drodetect.recordings.folder import FolderNotes
from gnuradio.drodetect.recordings.writer import RecordingWriter
from gnuradio.drodetect.simulation.scene import Scene
from gnuradio.drodetect.station.settings import load_settings
from support_core import RATE, sound, write_sound

MODELS = {"mfcc-svm": "mfcc", "gru-anet": "mfcc", "default": "rotor_lines"}


def run(*path, also=()):
    """The windows of a path of blocks that ends in `scores`."""
    records, top = [], gr.top_block()
    for connected in (path, *also):
        top.connect(*connected)
    top.msg_connect(path[-1], "scores", drodetect.record_sink(records.append), "in")
    drodetect.run(top)
    return [record for record in records if isinstance(record, drodetect.Window)]


def assert_alike(windows, expected):
    expected = [record for record in expected if isinstance(record, drodetect.Window)]
    assert len(expected) > 0
    assert [(w.start_s, w.end_s) for w in windows] == [(w.start_s, w.end_s) for w in expected]
    assert [w.score for w in windows] == pytest.approx([w.score for w in expected], abs=1e-3)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(("rate", "seconds"), [(RATE, 6.3), (44_100, 4), (48_000, 0.7)])
def test_stock_source_front_end_and_classifier_score_as_detect(tmp_path, model, rate, seconds):
    """The last window of the second lies in the resampler, and the third is short of a window."""
    samples = sound(seconds, [(0.3, 2)], rate)
    soundfile.write(tmp_path / "a.wav", samples, rate, "FLOAT")
    front_end = getattr(drodetect, MODELS[model])(rate, model)
    windows = run(blocks.vector_source_f(samples), front_end, drodetect.classifier(model))
    assert_alike(windows, drodetect.detect(tmp_path / "a.wav", audio_model=model))


@pytest.mark.parametrize(
    ("model", "columns", "rows"), [("mfcc-svm", 19, 2 * 197), ("gru-anet", 40, 4 * 61)]
)
def test_features_and_frames_are_ordinary_streams(model, columns, rows):
    samples, top = sound(4, [(1, 3)]), gr.top_block()
    mfcc = drodetect.mfcc(RATE, model, frames=True)
    vectors, frames = blocks.vector_sink_f(drodetect.feature_length(model)), blocks.vector_sink_f()
    top.connect(blocks.vector_source_f(samples), mfcc, vectors)
    top.connect((mfcc, 1), frames)
    drodetect.run(top)
    expected = front_end_of(load_model(model)).features(samples)
    np.testing.assert_allclose(vectors.data(), expected.ravel(), atol=1e-3)
    raster = np.reshape(frames.data(), (len(expected), rows // len(expected), columns))
    if expected.ndim == 2:
        raster, expected = raster.mean(axis=1), expected[:, :columns]
    np.testing.assert_allclose(raster, expected, atol=1e-3)


def test_overlapping_windows_show_each_frame_once():
    samples, top = sound(6, [(1, 3)]), gr.top_block()
    lines, frames = drodetect.rotor_lines(RATE, frames=True), blocks.vector_sink_f()
    top.connect(blocks.vector_source_f(samples), lines)
    top.connect(lines, blocks.null_sink(4 * drodetect.feature_length("default")))
    top.connect((lines, 1), frames)
    drodetect.run(top)
    expected = front_end_of(load_model("default")).frames(samples)[..., 0]
    np.testing.assert_allclose(frames.data(), expected.ravel(), atol=1e-3)


def test_a_users_own_vectors_are_scored_one_after_another(tone_model):
    model = load_model(tone_model)
    features = front_end_of(model).features(sound(6, [(2, 4)]))
    source = blocks.vector_source_f(features.ravel(), vlen=features.shape[1])
    windows = run(source, drodetect.classifier(tone_model))
    found = [(window.start_s, window.end_s, window.detected) for window in windows]
    assert found == [(0, 2, False), (2, 4, True), (4, 6, False)]


def test_stages_on_a_scene_give_its_bearing_and_say_that_it_is_simulated():
    source = drodetect.audio_input("scene", seconds=6)
    classifier = drodetect.classifier("default", bearing=True)
    beside = source, drodetect.bearing(RATE), (classifier, 1)
    windows = run(source, drodetect.rotor_lines(RATE, channels=4), classifier, also=[beside])
    scene = Scene(0, 6, 0)
    assert_alike(windows, drodetect.detect(replace(scene.recording(), iq=None)))
    assert {window.origin for window in windows} == {"simulated"}
    best = max(windows, key=lambda window: window.azimuth_confidence)
    truth_deg = scene.azimuth_deg((best.start_s + best.end_s) / 2)
    assert abs((best.azimuth_deg - truth_deg + 180) % 360 - 180) < 25


def test_many_microphones_that_all_differ_pass_through_the_stages(tmp_path, tone_model):
    """More than a PMT tuple holds, and more than the front end writes in one call."""
    tones = 0.3 * np.sin(np.outer(np.arange(4 * RATE), np.linspace(0.9, 2.5, 24)))
    frames = tones + sound(4)[:, None]
    frames[:, 20] = sound(4, [(0, 4)])
    notes = FolderNotes(array_m=[[0.01 * n, 0.01 * (n % 5)] for n in range(24)])
    with RecordingWriter(tmp_path / "ring", notes, audio_rate_hz=RATE, audio_channels=24) as writer:
        writer.write_audio(Chunk(frames.astype(np.float32)))
    chain = drodetect.audio_chain(RATE, 24, tone_model, array_m="auto")
    windows = run(drodetect.audio_input(tmp_path / "ring", channels=24), chain)
    assert [(w.channel, w.detected, w.azimuth_deg is None) for w in windows] == [
        (20, True, False)
    ] * 2


def test_any_file_is_fitted_to_the_flowgraph(tmp_path):
    frames = np.c_[sound(4, rate=44_100), sound(4, [(0, 4)], 44_100)]
    soundfile.write(tmp_path / "a.wav", frames, 44_100)
    chain = drodetect.audio_chain(RATE, 4, array_m="auto")
    windows = run(drodetect.audio_input(tmp_path / "a.wav"), chain)
    assert_alike(windows, drodetect.detect(tmp_path / "a.wav"))
    assert {(window.origin, window.azimuth_deg) for window in windows} == {("replay", None)}
    with pytest.raises(drodetect.InputError, match="holds 2 channels"):
        drodetect.audio_input(tmp_path / "a.wav", channels=1)


def test_a_rate_of_false_alarms_picks_both_thresholds(tmp_path, tone_model, drodetect_cli):
    model, path = tmp_path / "measured.onnx", write_sound(tmp_path / "a.wav", 2)
    table = {"possible_margin": -1.5, "false_alarms": [(1, 100), (3, 1), (4, 0)]}
    save_model(tone_model.read_bytes(), replace(load_model(tone_model).info, **table), model)
    command = "detect", path, "--json", "--false-alarms-a-day"
    (window,) = drodetect_cli(*command, 10, "--audio-model", model).lines
    assert (window["threshold"], window["possible_threshold"]) == pytest.approx((2, 0.5))
    assert "from 1 to 100" in drodetect_cli(*command, 0.5, "--audio-model", model, status=2).stderr
    with pytest.raises(drodetect.InputError, match="no measured rates"):
        drodetect.classifier(tone_model, false_alarms_a_day=1)


def test_the_wrong_front_end_or_name_is_refused():
    with pytest.raises(drodetect.InputError, match="the block rotor_lines"):
        drodetect.mfcc(RATE, "default")
    with pytest.raises(drodetect.InputError, match="not one of default, mfcc-svm, gru-anet"):
        drodetect.classifier("gruanet")
    with pytest.raises(drodetect.InputError, match="not a sample rate of sound"):
        drodetect.mfcc(20e6)


def test_features_or_bearings_made_for_another_model_are_refused(tmp_path, tone_model):
    other, info = tmp_path / "other.onnx", load_model(tone_model).info
    other_info = replace(info, front_end=info.front_end | {"taper": "hamming"})
    save_model(tone_model.read_bytes(), other_info, other)
    source = blocks.vector_source_f(sound(4))
    with pytest.raises(drodetect.InputError, match="features are made for another model"):
        run(source, drodetect.mfcc(RATE, other), drodetect.classifier(tone_model))
    source = blocks.vector_source_f(sound(16), vlen=4)
    classifier = drodetect.classifier(tone_model, bearing=True)
    beside = source, drodetect.bearing(RATE, "default"), (classifier, 1)
    with pytest.raises(drodetect.InputError, match="bearings are made for another model"):
        run(source, drodetect.mfcc(RATE, tone_model, 4), classifier, also=[beside])


def test_each_command_takes_a_shipped_model_by_name(tmp_path, drodetect_cli):
    for label, spans in (("drone", [(0, 12)]), ("other", [])):
        (tmp_path / "set" / label).mkdir(parents=True)
        write_sound(tmp_path / "set" / label / "a.wav", 12, spans)
    (tmp_path / "station.toml").write_text('[microphone]\nmodel = "gru-anet"\n')
    assert load_settings(tmp_path / "station.toml", {}).microphone.model == "gru-anet"
    result = drodetect_cli("evaluate", "set", "--model", "mfcc-svm", "--out", "out", cwd=tmp_path)
    assert "mfcc-svm" in result.stdout
    command = "adapt", "set/other", "--audio-model", "mfcc-svm", "--out", "site.onnx"
    drodetect_cli(*command, cwd=tmp_path)
    assert load_model(tmp_path / "site.onnx").info.training["site"]["from"].startswith("mfcc-svm@")


@pytest.mark.parametrize(
    ("block", "ports"), [("mfcc", "outputs"), ("rotor_lines", "outputs"), ("classifier", "inputs")]
)
def test_companion_knows_each_models_vector_length(tone_model, block, ports):
    definition = yaml.safe_load((ROOT / f"grc/drodetect_{block}.block.yml").read_text())
    expression = definition[ports][0]["vlen"].strip("${}")
    for model in (*MODELS, str(tone_model)):
        length = eval(expression, {"model": model, "drodetect": drodetect})
        assert length == drodetect.feature_length(model)


def test_panorama_puts_each_tuning_in_its_place():
    tags = []
    for offset, center_hz in enumerate([2420e6, 2460e6]):
        tags.append(
            gr.python_to_tag((offset, pmt.intern("rx_freq"), pmt.to_pmt(center_hz), pmt.PMT_F))
        )
    spectra_db = np.full((2, 200), -100.0)
    spectra_db[0, 100 + 33], spectra_db[1, 100 - 55], spectra_db[:, 100] = -60, -70, 0
    top, sink = gr.top_block(), blocks.vector_sink_f(100)
    source = blocks.vector_source_f(spectra_db.ravel(), False, 200, tags)
    top.connect(source, drodetect.panorama(20e6, 200, 2400e6, 2500e6, 100), sink)
    drodetect.run(top)
    band_db = np.array(sink.data()[100:])
    assert {mhz: band_db[mhz] for mhz in np.flatnonzero(band_db > -100)} == {23: -60, 54: -70}
    assert band_db[40] == -200
