"""Fitting the default model to a site."""

import shutil
import subprocess
import sys

import numpy as np
import pytest
import soundfile
from gnuradio.drodetect.assets import DEFAULT_AUDIO_MODEL
from gnuradio.drodetect.chunk import Chunk
from gnuradio.drodetect.cli.adapt import _flights
from gnuradio.drodetect.decision.audio_scorer import AudioScorer
from gnuradio.drodetect.decision.events import find_events
from gnuradio.drodetect.decision.model import load_model
from gnuradio.drodetect.learning.adapt.excerpts import Excerpt, ExcerptScorer, ScoredWindows
from gnuradio.drodetect.learning.adapt.site_model import adapt, choose_threshold, most_per_hour
from gnuradio.drodetect.recordings.folder import FolderNotes, Label
from gnuradio.drodetect.recordings.writer import RecordingWriter
from gnuradio.drodetect.records import Window
from gnuradio.drodetect.rf.site import load_site
from gnuradio.drodetect.simulation.rotors import Airframe
from gnuradio.drodetect.store.log_reader import LogReader
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from support_learning import FANS, RATE, run, site_sound


def write(path, sound):
    soundfile.write(path, sound, RATE)
    return path


def detected_share(model_path, sound):
    windows = AudioScorer(load_model(model_path), RATE).push(Chunk(sound[:, None]))
    return np.mean([window.detected for window in windows])


def series(scores):
    starts_s = 0.5 * np.arange(len(scores))
    return ScoredWindows(
        np.column_stack([starts_s, starts_s + 3]),
        np.array(scores, float),
        np.empty((len(scores), 0)),
    )


def test_a_sites_fans_stop_alarming_and_drones_still_do(tmp_path):
    fans, out = site_sound(100, 0, FANS), tmp_path / "site.onnx"
    site = [Excerpt(write(tmp_path / "fans.wav", fans[: 80 * RATE]))]
    result = adapt(load_model(DEFAULT_AUDIO_MODEL), site, out)
    assert result.before.false_positive_share > 0.9 and result.after.false_alarms == 0
    assert detected_share(out, fans[80 * RATE :]) < 0.1
    assert detected_share(out, site_sound(10, 1, Airframe())) > 0.9
    # The figures on the last quarter are those of the file that was written.
    written = ExcerptScorer(load_model(out), 0).score(site)
    kept = written.between(written.moment_s(0.75), np.inf)
    assert result.after.false_positive_share == np.mean(kept.scores >= result.after.threshold)


def test_the_command_learns_marked_alarms_without_torch(tmp_path, drodetect_cli):
    fans, log, out = site_sound(30, 0, FANS), tmp_path / "log.sqlite", tmp_path / "site.onnx"
    drodetect_cli("detect", write(tmp_path / "fans.wav", fans), "--log", log)
    with LogReader(log) as reader:
        (event,) = reader.events()
        reader.mark(event["id"], "false")
    quiet = write(tmp_path / "quiet.wav", site_sound(40, 1))
    flight = write(tmp_path / "flight.wav", site_sound(16, 2, Airframe()))
    script = "import sys; from gnuradio.drodetect.cli.main import main\n"
    script += "main(standalone_mode=False); assert 'torch' not in sys.modules"
    arguments = ["adapt", quiet, "--out", out, "--log", log, "--flights", flight]
    result = subprocess.run(
        [sys.executable, "-c", script, *arguments], capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    assert "too short to support 1 an hour: record 4.0 h" in result.stdout
    assert "Recall on flights" in result.stdout and "Recall on simulated drones" in result.stdout
    assert detected_share(out, fans) < 0.2


def test_a_model_without_an_embedding_gets_a_threshold_only(tmp_path, tone_model):
    hum = site_sound(40, 0) + 0.3 * np.sin(2 * np.pi * 1000 * np.arange(40 * RATE) / RATE)
    site, out = [Excerpt(write(tmp_path / "hum.wav", hum))], tmp_path / "site.onnx"
    result = adapt(load_model(tone_model), site, out)
    assert not result.corrected and result.after.threshold > result.before.threshold
    assert load_model(out).info.threshold == result.after.threshold


def test_the_radio_half_writes_a_site_file(data, tmp_path, drodetect_cli):
    for path in data.glob("rf/drone/analog-fpv.*"):  # Here it is the site's own camera.
        shutil.copy(path, tmp_path / f"yard{path.suffix}")
    drodetect_cli("adapt", tmp_path / "yard.sigmf-meta", "--rf-out", tmp_path / "s.json")
    assert [emitter.family for emitter in load_site(tmp_path / "s.json").emitters] == [
        "analog-video"
    ]


@pytest.mark.parametrize(
    ("sound", "out", "cause"),
    [
        (site_sound(5, 0), "site.onnx", "adapting needs 10 s"),
        (np.zeros(40 * RATE), "site.onnx", "0 s of sound that is not digital silence"),
        (site_sound(5, 0), "missing/site.onnx", "no such folder"),
    ],
    ids=["short", "silent", "unwritable"],
)
def test_unusable_input_is_refused(tmp_path, drodetect_cli, sound, out, cause):
    site = write(tmp_path / "site.wav", sound)
    assert cause in drodetect_cli("adapt", site, "--out", tmp_path / out, status=2).stderr
    assert not (tmp_path / out).exists()


@given(st.integers(0, 50), st.floats(0.01, 100))
def test_the_bound_leaves_five_percent_for_so_few_alarms(count, hours):
    assert stats.poisson.cdf(count, most_per_hour(count, hours) * hours) == pytest.approx(0.05)


@given(st.lists(st.sampled_from([-9, -9, -9, -1, 0.5, 2, 6]), min_size=1, max_size=150))
def test_alarms_are_counted_as_detect_counts_them(scores):
    heard = series(scores)
    windows = [
        Window("audio", *span, s, 0.0, "") for span, s in zip(heard.spans_s, scores, strict=True)
    ]
    assert heard.alarms(heard.scores, 0.0) == len(find_events(windows))


def test_the_threshold_rises_to_the_rate_and_falls_only_on_long_evidence():
    scores = np.full(7200, -8.0)
    for index, height in enumerate((3.05, 4.05, 5.05)):
        scores[2000 * index + 100 : 2000 * index + 110] = height
    assert choose_threshold(series(scores), scores, 2.0, 1.1) == pytest.approx(4.1)
    for hours, expected in ((1, 2.0), (4, 0.0)):
        quiet = series(np.full(7200 * hours, -8.0))
        assert choose_threshold(quiet, quiet.scores, 2.0, 1.0) == expected


def test_sound_kept_aside_shares_no_sample_with_the_rest():
    heard = series(np.zeros(100))
    inside, outside = heard.between(10, 20), heard.apart_from(10, 20)
    first_s, last_s = inside.spans_s.min(), inside.spans_s.max()
    assert len(outside) > 60
    assert all(end_s <= first_s or start_s >= last_s for start_s, end_s in outside.spans_s)


@pytest.mark.parametrize("label", ["drone", "Drone", "uav"])
@pytest.mark.parametrize("form", ["folder", "audacity", "manifest", "class folder"])
def test_a_labelled_drone_is_never_taken_for_background(tmp_path, form, label):
    site, sound = tmp_path / "site", site_sound(12, 0)
    if form == "folder":
        notes = FolderNotes(labels=[Label(2, 5, label)])
        with RecordingWriter(site, notes, audio_rate_hz=RATE) as writer:
            writer.write_audio(Chunk(sound[:, None]))
    else:
        (site / label).mkdir(parents=True)
        write(site / (f"{label}/a.wav" if form == "class folder" else "a.wav"), sound)
    if form == "audacity":
        (site / "a.txt").write_text(f"2.000000\t5.000000\t{label}\n")
    if form == "manifest":
        (site / "manifest.csv").write_text(f"path,label,start_s,end_s\na.wav,{label},2,5")
    refused = run("adapt", site, "--out", tmp_path / "site.onnx", status=2)
    assert "is labelled as having a drone" in refused.stderr
    if form == "class folder":
        alone = run("adapt", site / label / "a.wav", "--out", tmp_path / "site.onnx", status=2)
        assert "is labelled as having a drone" in alone.stderr
    spans_s = [(excerpt.start_s, excerpt.end_s) for excerpt in _flights([site])]
    assert spans_s == [(0, np.inf) if form == "class folder" else (2, 5)]
