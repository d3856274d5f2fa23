"""Metrics against scikit-learn, events against cases worked by hand, and the command."""

import csv
import json
import shutil
import tracemalloc
from datetime import UTC, datetime

import numpy as np
import pytest
from gnuradio.drodetect.chunk import Chunk
from gnuradio.drodetect.learning.evaluation.distance import FlightLog
from gnuradio.drodetect.learning.evaluation.event_counts import EventCounts, count_events
from gnuradio.drodetect.learning.evaluation.figures import Figures
from gnuradio.drodetect.learning.evaluation.metrics import (
    Confusion,
    Ranking,
    binomial_interval,
    poisson_interval,
)
from gnuradio.drodetect.learning.evaluation.scoring import Scored
from gnuradio.drodetect.recordings.folder import FolderNotes, Label
from gnuradio.drodetect.recordings.manifest import Item, read_data_set
from gnuradio.drodetect.recordings.writer import RecordingWriter
from gnuradio.drodetect.records import Event
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics
from support_learning import RATE, run, sound, write_data_set, write_manifest, write_sound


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
        drone_free_s=120, false_alarms=2, false_alarm_s=4 + 5, visits=3, delays_s=[5, 0]
    )


def test_a_true_alarm_that_stands_long_after_its_drone_is_also_a_false_one():
    spans_s = np.column_stack([np.arange(200.0), np.arange(200.0) + 1])
    for end_s, alarms, false_s in ((35, 0, 0), (150, 1, 120)):
        found = count_events([Event(1, 18, 22, end_s, ("audio",), 1.0)], [(20, 30)], spans_s)
        assert (found.false_alarms, found.false_alarm_s) == (alarms, false_s)


EDGES = st.lists(st.integers(0, 300), unique=True, max_size=12).map(sorted)


@given(EDGES, EDGES)
def test_there_is_time_under_a_false_alarm_only_with_a_false_alarm(event_edges, visit_edges):
    spans = zip(event_edges[::2], event_edges[1::2], strict=False)
    events = [Event(1, start, start + 1, end, ("audio",), 1.0) for start, end in spans]
    visits = list(zip(visit_edges[::2], visit_edges[1::2], strict=False))
    found = count_events(events, visits, np.array([[0.0, 300.0]]))
    assert bool(found.false_alarms) == bool(found.false_alarm_s)
    assert found.false_alarm_s <= found.drone_free_s == 300 - sum(b - a for a, b in visits)


@given(st.integers(1, 40), st.integers(0, 40))
def test_exact_intervals_equal_scipys(count, misses):
    exact = stats.binomtest(count, count + misses).proportion_ci()
    assert binomial_interval(count, count + misses) == pytest.approx(tuple(exact))
    low, high = poisson_interval(count, 2.0)
    tails = stats.poisson.sf(count - 1, 2 * low), stats.poisson.cdf(count, 2 * high)
    assert tails == pytest.approx((0.025, 0.025))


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
        "time_s,distance_m,note\n10,0,\n15,,no fix\n,70,\n20,NaN,\n30,100,\n50,200,",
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
    assert "1 of the 3 recordings were in the training set of m" in said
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


def read_csv(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_no_false_alarm_in_48_s_gives_the_poisson_bound(trained, tmp_path):
    for seed in range(6):
        write_sound(tmp_path / f"other/{seed}.wav", 8, [5, seed])
    figures = run("evaluate", tmp_path, "--model", trained[1], "--json")["overall"]["figures"]
    assert figures["false_alarms_per_hour"]["interval"] == pytest.approx([0, -np.log(0.05) * 75])
    assert figures["specificity"] == {"value": 1, "interval": None}


@pytest.mark.parametrize(
    "rows, confusion",
    [
        ("a.wav,drone,10,20", {"tp": 5, "fp": 5, "fn": 0, "tn": 10}),
        ("a.wav,drone,10,20\na.wav,other,0,10", {"tp": 5, "fp": 0, "fn": 0, "tn": 5}),
    ],
)
def test_a_manifests_spans_are_the_truth(trained, tmp_path, rows, confusion):
    write_sound(tmp_path / "a.wav", 40, 3, "low", (10, 30))
    (tmp_path / "m.csv").write_text(f"path,label,start_s,end_s\n{rows}")
    result = run("evaluate", tmp_path / "m.csv", "--model", trained[1], "--json")
    assert result["overall"]["confusion"] == confusion


def test_models_are_compared_on_what_none_was_trained_on(trained, tmp_path):
    manifest, other, out = write_data_set(tmp_path, seed=3), tmp_path / "m.onnx", tmp_path / "out"
    manifest.write_text(manifest.read_text().replace("south", "=south"))
    run(
        "train",
        manifest,
        "--recipe=mfcc-svm",
        "--front-end=pcen",
        "--only=source=north",
        "--out",
        other,
    )
    models = ["--model", trained[1], "--model", other]
    printed = run("evaluate", manifest, *models, "--unseen", "--out", out).stdout
    assert f"| {trained[1]} | {other} " in " ".join(printed.split())
    results = json.loads((out / "result.json").read_text())
    alone = run("evaluate", manifest, "--model", other, "--unseen", "--json")
    assert results[1]["overall"] == alone["overall"] and results[0]["model"] != alone["model"]
    windows, recordings = read_csv(out / "windows.csv"), read_csv(out / "recordings.csv")
    assert len(recordings) == 2 * 6 and {row["source"] for row in recordings} == {"'=south"}
    own = [row for row in windows if row["model"] == str(other)]
    truth, scores = [r["is_drone"] == "true" for r in own], [float(r["score"]) for r in own]
    assert metrics.roc_auc_score(truth, scores) == alone["overall"]["figures"]["roc_auc"]["value"]
    assert "<svg" in (out / "curves.svg").read_text()
    assert b"/Type3" not in (out / "curves.pdf").read_bytes()


def test_audio_rf_and_fusion_are_measured_as_detect_decides(tmp_path, drodetect_cli):
    folder, out = tmp_path / "visit", tmp_path / "out"
    run(
        "simulate",
        "--out",
        folder,
        "--seconds=4",
        "--rate=1e7",
        "--traffic=none",
        "--date=2026-05-01",
    )
    assert read_data_set(folder)[0].day == "2026-05-01"
    run("evaluate", folder, "--fusion", "default", "--out", out)
    lines = drodetect_cli("detect", folder, "--json").lines
    results, rows = json.loads((out / "result.json").read_text()), read_csv(out / "windows.csv")
    assert [result["sensor"] for result in results] == ["audio", "rf", "fused"]
    for result in results:
        scores = [float(row["score"]) for row in rows if row["model"] == result["name"]]
        windows = [w for w in lines if w["type"] == "window" and w["sensor"] == result["sensor"]]
        assert scores == pytest.approx([window["score"] for window in windows], abs=1e-3)
    events = [line for line in lines if line["type"] == "event"]
    assert int(read_csv(out / "recordings.csv")[2]["events"]) == len(events) == 1


def test_a_long_flight_log_takes_memory_for_its_numbers_alone(flight, tmp_path):
    lines = (f"{step / 1000:.3f},{step / 7:.2f},{'x' * 80}\n" for step in range(20_000))
    (log := tmp_path / "log.csv").write_text("time_s,distance_m,note\n" + "".join(lines))
    items = read_data_set(flight)
    tracemalloc.start()
    FlightLog(log, items)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < log.stat().st_size


@pytest.mark.parametrize(
    "command",
    [
        "train manifest.csv --recipe mfcc-svm --out manifest.csv",
        "train . --recipe mfcc-svm --out manifest.csv",
        "train . --recipe mfcc-svm --out 0.wav",
        "train . --recipe fusion --out manifest.csv",
        "train . --recipe fusion --audio-model m.onnx --out m.onnx",
        "train m-loss.csv --recipe gru --out m.onnx",
        "evaluate windows.csv --out .",
        "evaluate manifest.csv --flight-log windows.csv --out .",
        "adapt 2.wav --out 2.wav",
        "adapt 2.wav --flights 0.wav --out 0.wav",
        "adapt 2.wav --audio-model m.onnx --out m.onnx",
        "adapt 2.wav --rf-out manifest.csv",
    ],
)
def test_no_output_replaces_an_input(trained, tmp_path, monkeypatch, command):
    shutil.copytree(trained[0].parent, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    for name in ("windows.csv", "m-loss.csv"):
        shutil.copy("manifest.csv", name)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert "would be overwritten" in run(*command.split(), status=2).stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
