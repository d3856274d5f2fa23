"""Companion's block definitions, and the programs that grcc generates from apps/."""

import inspect
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import replace

import pytest
import soundfile
import yaml
from conftest import ROOT
from gnuradio import drodetect, gr
from gnuradio.drodetect.simulation.scene import Scene
from gnuradio.drodetect.store.log_reader import LogReader
from support_core import sound, write_sound
from support_devices import hackrf, pulse, wait_for  # noqa: F401

BOTH = {"audio", "rf", "fused"}


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    """grcc succeeds even on a program that cannot run, so each is run below."""
    pytest.importorskip("gnuradio.grc", reason="this GNU Radio has no Companion")
    folder = tmp_path_factory.mktemp("apps")
    subprocess.run(
        [
            sys.executable,
            shutil.which("grcc"),
            "-o",
            folder,
            *sorted((ROOT / "apps").glob("*.grc")),
        ],
        env=os.environ | {"GRC_BLOCKS_PATH": str(ROOT / "grc")},
        check=True,
    )
    return lambda name, *arguments: [sys.executable, folder / f"drodetect_{name}.py", *arguments]


@contextmanager
def running(command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture
def display(monkeypatch):
    with running(["Xvfb", "-displayfd", "1", "-nolisten", "tcp"], stdout=subprocess.PIPE) as server:
        monkeypatch.setenv("DISPLAY", f":{int(server.stdout.readline())}")
        yield
        server.terminate()
        server.wait()


def sensors_in(log_path):
    try:
        with LogReader(log_path) as log:
            return {window["sensor"] for window in log.windows()}
    except drodetect.InputError:
        return set()


def test_every_block_has_a_documented_definition():
    kinds = (gr.basic_block, gr.hier_block2, gr.block)
    exported = {name: getattr(drodetect, name) for name in drodetect.__all__}
    names = {name for name, it in exported.items() if inspect.isclass(it) and issubclass(it, kinds)}
    assert {"averaged_psd", "rf_chain", "fusion"} <= names
    for name in names:
        definition = yaml.safe_load((ROOT / f"grc/drodetect_{name}.block.yml").read_text())
        assert f"drodetect.{name}(" in definition["templates"]["make"]
        assert len(definition["documentation"]) > 50


@pytest.mark.parametrize("word", ["MFCC", "SVM", "GRU"])
def test_a_search_in_companion_finds_the_papers_blocks(word):
    """It looks in each block's label."""
    labels = [yaml.safe_load(path.read_text())["label"] for path in (ROOT / "grc").glob("*.yml")]
    assert any(word in label for label in labels)


def test_the_scene_raises_an_alarm_and_runs_the_users_rule(programs):
    result = subprocess.run(programs("scene", "--seconds", "16"), capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "My rule: heard and seen" in result.stdout
    assert result.stdout.count("EVENT") == 1


def test_replay_decides_as_the_command_does(programs, drodetect_cli, tmp_path):
    drodetect_cli("simulate", "--out", tmp_path / "recording", "--seconds", 6)
    subprocess.run(programs("replay"), cwd=tmp_path, check=True)
    lines = drodetect_cli("detect", tmp_path / "recording", "--json").lines
    with LogReader(tmp_path / "replay.sqlite") as log:
        logged = sorted(window["score"] for window in log.windows())
        assert len(list(log.events())) == sum(line["type"] == "event" for line in lines) == 1
    scores = sorted(line["score"] for line in lines if line["type"] == "window")
    assert logged == pytest.approx(scores, abs=1e-3)


def test_replay_of_nothing_fails_and_says_why(programs, tmp_path):
    result = subprocess.run(programs("replay"), cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode != 0
    assert "no such file" in result.stderr


def scores_in(log_path, sensor):
    with LogReader(log_path) as log:
        return [window["score"] for window in log.windows() if window["sensor"] == sensor]


def scores_of(recording, **options):
    records = drodetect.detect(recording, **options)
    return [record.score for record in records if isinstance(record, drodetect.Window)]


def test_the_drodetect_paper_finds_the_drone_of_a_scene(programs, tmp_path):
    subprocess.run(programs("paper", "--seconds", "16"), cwd=tmp_path, check=True)
    scene, log_path = Scene(0, 16, 0), tmp_path / "drodetect-paper.sqlite"
    expected = scores_of(replace(scene.recording(), iq=None), audio_model="mfcc-svm")
    assert scores_in(log_path, "audio") == pytest.approx(expected, abs=1e-3)
    rf = scores_in(log_path, "rf")
    assert scene.visits == [(4, pytest.approx(11.2))]
    assert max(rf[0], rf[-1]) < 0 < min(rf[3:5])
    with LogReader(log_path) as log:
        assert len(list(log.events())) == 1


def test_the_drodetect_paper_asks_for_a_model_of_a_real_site(programs, tmp_path):
    command = programs("paper", "--source", write_sound(tmp_path / "a.wav", 4))
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode != 0
    assert "train --recipe psd-svm" in result.stderr


@pytest.mark.parametrize(
    ("name", "model", "more"),
    [("gru_anet", "gru-anet", []), ("paper", "mfcc-svm", ["--rf-model", "psd-svm-scene"])],
)
def test_a_papers_flowgraph_scores_a_recording_as_detect(programs, tmp_path, name, model, more):
    path, log_path = tmp_path / "a.wav", tmp_path / "log"
    soundfile.write(path, sound(6, [(2, 4)], 44_100), 44_100)
    subprocess.run(programs(name, "--source", path, "--log", log_path, *more), check=True)
    expected = scores_of(path, audio_model=model)
    assert scores_in(log_path, "audio") == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    ("name", "more", "sensors"),
    [
        ("live", [], BOTH),
        ("live_qt", [], BOTH),
        ("live_qt", ["--source", "scene"], BOTH),
        ("paper", ["--source", "live", "--rf-model", "psd-svm-scene"], BOTH),
        ("gru_anet", ["--source", "live"], {"audio"}),
    ],
)
@pytest.mark.usefixtures("hackrf", "pulse", "display")
def test_a_live_app_logs_its_sensors_and_stops_when_told(programs, tmp_path, name, more, sensors):
    with running(programs(name, "--log", tmp_path / "log.sqlite", *more)) as process:
        wait_for(lambda: sensors_in(tmp_path / "log.sqlite") == sensors, 90)
        process.terminate()
        assert process.wait(60) == 0


def test_companion_is_started_with_our_python_blocks_and_own_copies(drodetect_cli, tmp_path):
    (tmp_path / "gnuradio-companion").write_text(
        "import os, sys; from gnuradio import drodetect\n"
        "print(os.environ['GRC_BLOCKS_PATH'], *sys.argv[1:], sep='\\n')"
    )
    (tmp_path / "gnuradio-companion").chmod(0o755)
    environment = os.environ | {"PATH": str(tmp_path), "XDG_DATA_HOME": str(tmp_path)}
    blocks, copy = drodetect_cli("companion", "scene", env=environment).stdout.splitlines()
    assert "drodetect_fusion.block.yml" in os.listdir(blocks.split(os.pathsep)[0])
    with open(copy, "a") as file:
        file.write("# an edit\n")
    drodetect_cli("companion", "scene", env=environment)
    assert next(tmp_path.rglob("*.grc")).read_text().endswith("# an edit\n")
