"""Metrics against scikit-learn, events against cases worked by hand, and the command."""

import json
import shutil
from datetime import UTC, datetime

import numpy as np
import pytest
from gnuradio.drodetect.chunk import Chunk
from gnuradio.drodetect.learning.evaluation.event_counts import EventCounts, count_events
from gnuradio.drodetect.learning.evaluation.figures import Figures
from gnuradio.drodetect.learning.evaluation.metrics import Confusion, Ranking
from gnuradio.drodetect.learning.evaluation.scoring import Scored
from gnuradio.drodetect.recordings.folder import FolderNotes, Label
from gnuradio.drodetect.recordings.manifest import Item
from gnuradio.drodetect.recordings.writer import RecordingWriter
from gnuradio.drodetect.records import Event
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics
from support_learning import RATE, run, sound, write_data_set, write_manifest


@given(st.integers(0, 999), st.integers(2, 400))
def test_metrics_equal_scikit_learns(seed, count):
    rng = np.random.default_rng(seed)
    truth = np.append(rng.random(count) < 0.3, [True, False])
    scores = rng.normal(truth, 1).round(1)  # With ties.
    scores[-2] = 1
    counts, detected = Confusion.of(truth, scores > 0), scores > 0
    assert counts.precision == pytest.approx(metrics.precision_score(truth, detected))
    assert counts.f1 == pytest.approx(metrics.f1_score(truth, detected))
    assert counts.weighted_f1 == pytest.approx(
        metrics.f1_score(truth, detected, average="weighted")
    )
    assert counts.balanced_accuracy == pytest.approx(
        metrics.balanced_accuracy_score(truth, detected)
    )
    even = np.where(truth, 1 / truth.sum(), 1 / (~truth).sum())
    assert counts.even_f1 == pytest.approx(metrics.f1_score(truth, detected, sample_weight=even))
    weights = rng.integers(1, 4, len(truth))
    options = {"sample_weight": weights}
    false, recall, _ = metrics.roc_curve(truth, scores, drop_intermediate=False, **options)
    assert Ranking(truth, scores).figures(weights) == pytest.approx(
        {
            "roc_auc": metrics.roc_auc_score(truth, scores, **options),
            "average_precision": metrics.average_precision_score(truth, scores, **options),
            "recall_at_1_percent_fp": recall[false <= 0.01].max(),
        }
    )


def test_drodetects_counts_give_its_published_figures():
    counts = Confusion(tp=806, fp=103, fn=126, tn=147)
    figures = counts.precision, counts.recall, counts.f1, counts.balanced_accuracy
    assert figures == pytest.approx((0.8867, 0.8648, 0.8756, 0.7264), abs=5e-5)
    assert counts.always_drone().f1 == pytest.approx(0.8817, abs=5e-5)


def test_events_are_counted_against_visits():
    starts_s = np.r_[0:100, 150:200].astype(float)  # Nothing was heard from 100 to 150 s.
    spans = [(5, 7, 9), (22, 25, 33), (55, 57, 65)]
    events = [Event(1, *span, ("audio",), 1.0) for span in spans]
    visits = [(20, 30), (60, 70), (110, 120), (160, 170)]
    found = count_events(events, visits, np.column_stack([starts_s, starts_s + 1]))
    assert found == EventCounts(
        drone_free_s=120, false_alarms=2, false_alarm_s=4 + 3 + 5, visits=3, delays_s=[5, 0]
    )


def test_intervals_resample_groups_not_windows():
    def interval(groups):
        spans_s = np.column_stack([np.arange(10.0), np.arange(10.0) + 1])
        scored = [
            Scored(
                Item(None, "drone", "s", str(number * groups // 100), str(number)),
                spans_s,
                np.full(10, 1 if number < 50 else -1),
                np.ones(10, bool),
                [""] * 10,
                [],
            )
            for number in range(100)
        ]
        return Figures(scored).summary(0)["figures"]["recall"]["interval"]

    assert interval(100) == pytest.approx([0.402, 0.598], abs=0.025)  # The binomial's.
    assert interval(2) == [0, 1]
    assert interval(1) is None


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    manifest = write_data_set(tmp_path_factory.mktemp("training"))
    run("train", manifest, "--recipe", "mfcc-svm", "--out", manifest.with_name("m.onnx"))
    return manifest, manifest.with_name("m.onnx")


@pytest.fixture(scope="module")
def flight(tmp_path_factory):
    """A drone is there from 10 to 50 s, but audible only until 30 s."""
    folder = tmp_path_factory.mktemp("flights") / "first"
    notes = FolderNotes(datetime(2026, 9, 1, 12, tzinfo=UTC), labels=[Label(10, 50)])
    with RecordingWriter(folder, notes, audio_rate_hz=48_000) as writer:
        writer.write_audio(Chunk(sound(60, 7, "low", (10, 30), 3 * RATE)[:, None] * 1.5))
    return folder


def test_evaluate_decides_as_detect_does(trained, flight, drodetect_cli):
    overall = run("evaluate", flight, "--model", trained[1], "--json")["overall"]
    lines = drodetect_cli("detect", flight, "--audio-model", trained[1], "--json").lines
    windows = [line for line in lines if line["type"] == "window"]
    (event,) = (line for line in lines if line["type"] == "event")
    counts = Confusion.of(
        [10 <= w["start_s"] < 50 for w in windows], [w["detected"] for w in windows]
    )
    assert overall["confusion"] == vars(counts) == {"tp": 10, "fp": 0, "fn": 10, "tn": 10}
    assert overall["figures"]["median_delay_s"]["value"] == event["alarm_s"] - 10
    assert overall["drone_free_hours"] == pytest.approx(20 / 3600)


@pytest.mark.parametrize(
    "log",
    [
        "time_s,distance_m\n10,0\n30,100\n50,200",
        "UTC;Distance_m\n2026-09-01T14:00:10+02:00;0\n"
        "2026-09-01 12:00:30;100,0\n2026-09-01T12:00:50Z;200",
    ],
)
def test_detection_against_distance(trained, flight, tmp_path, log):
    (tmp_path / "log.csv").write_text(log)
    options = ["--flight-log", tmp_path / "log.csv", "--out", tmp_path, "--json"]
    bands = run("evaluate", flight, "--model", trained[1], *options)["distance"]
    assert [(b["to_m"], b["detected"]) for b in bands] == [
        (metres, float(metres <= 100)) for metres in range(20, 201, 20)
    ]
    assert (tmp_path / "distance.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    "log, cause",
    [
        ("time,distance_m\n1,2", "time_s or utc"),
        ("time_s,distance_m\n1,far", "line 2: distance_m should be a number"),
        ("recording,time_s,distance_m\nsecond,1,2", "fits 0 of the recordings"),
        ("utc,distance_m\n01/09/2026 12:00,2", "utc should be like"),
    ],
)
def test_bad_flight_logs_name_the_cause(trained, flight, tmp_path, log, cause):
    (tmp_path / "log.csv").write_text(log)
    options = ["--model", trained[1], "--flight-log", tmp_path / "log.csv"]
    assert cause in run("evaluate", flight, *options, status=2).stderr


def test_training_recordings_are_recognised_under_other_names(trained, tmp_path):
    manifest, model = trained
    write_data_set(tmp_path, seed=1)
    shutil.copy(manifest.with_name("0.wav"), tmp_path / "renamed.wav")
    rows = [("renamed.wav", "x"), ("1.wav", "0-1"), ("3.wav", "y")]
    data = write_manifest(
        tmp_path / "m.csv",
        [
            {"path": path, "label": "drone", "source": "north", "group": group}
            for path, group in rows
        ],
    )
    said = run("evaluate", data, "--model", model).stderr
    assert "1 of the 3 recordings were in the model's training set" in said
    assert "1 of the 3 recordings share a group" in said
    result = run("evaluate", data, "--model", model, "--unseen", "--json")
    assert result["overall"]["recordings"] == 1 and not result["warnings"]
    assert (
        "trained on all" in run("evaluate", manifest, "--model", model, "--unseen", status=2).stderr
    )


def test_the_report_gives_each_source_and_keeps_names_as_text(trained, tmp_path):
    manifest = write_data_set(tmp_path, seed=2)
    manifest.write_text(manifest.read_text().replace("north", r"<b>$\north$"))
    printed = run("evaluate", manifest, "--model", trained[1], "--out", tmp_path / "out").stdout
    result = json.loads((tmp_path / "out" / "result.json").read_text())
    assert [s["confusion"]["tp"] for s in result["sources"].values()] == [8, 8]
    assert result["overall"]["always_drone"]["f1"] == pytest.approx(0.8)
    page = (tmp_path / "out" / "report.html").read_text()
    assert "&lt;b&gt;" in page and "<b>" not in page and "data:image/png" in page
    assert "Source south" in printed and "False alarms per hour" in printed
