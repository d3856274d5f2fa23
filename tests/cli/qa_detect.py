"""`drodetect detect`, as users run it."""

import os
import pty
import subprocess
import sys
from contextlib import suppress

import matplotlib.image
import pytest
import soundfile
from gnuradio.drodetect.store.log_reader import LogReader
from support_core import RATE, sound, write_sound
from support_devices import noise


@pytest.fixture
def detect(drodetect_cli, tone_model, tmp_path):
    def run(*arguments, **options):
        arguments = "--audio-model", tone_model, *arguments
        return drodetect_cli("detect", *arguments, cwd=tmp_path, **options)

    write_sound(tmp_path / "a.wav", 12, [(4, 10)])
    return run


def test_json_log_and_picture_tell_the_same_story(detect, tmp_path):
    lines = detect("./a.wav", "--json", "--log", "log.db", "--plot", "a.png").lines
    *windows, event = lines
    assert {line["recording"] for line in lines} == {"./a.wav"}
    assert [window["detected"] for window in windows] == [False, False, True, True, True, False]
    assert (event["type"], event["start_s"], event["end_s"]) == ("event", 4, 10)
    assert event["sensors"] == ["audio"]
    assert event["peak_probability"] == max(window["probability"] for window in windows)
    with LogReader(tmp_path / "log.db") as log:
        assert [w["score"] for w in log.windows()] == pytest.approx([w["score"] for w in windows])
        assert {w["model"] for w in log.windows()} == {windows[0]["model"]}
        assert len(list(log.events())) == 1
    assert matplotlib.image.imread(tmp_path / "a.png").std() > 0.1


def test_the_table_names_the_event(detect):
    assert "EVENT 1: 0:04.00 to 0:10.00" in detect("a.wav").stdout


def test_bad_inputs_get_a_line_each_and_the_rest_is_analysed(detect, tmp_path):
    causes = {
        "missing.wav": "no such file",
        "empty.wav": "is empty",
        "corrupt.wav": "not a sound file",
        "notes.txt": "not a sound or SigMF file",
        "brief.wav": "too short",
        "raw.iq": "--rate",
        "nothing": "holds no sound files",
        "two\nlines.wav": "no such file",
    }
    (tmp_path / "empty.wav").touch()
    (tmp_path / "nothing").mkdir()
    for name in ("corrupt.wav", "notes.txt", "raw.iq"):
        (tmp_path / name).write_text("RIFF, but not really")
    write_sound(tmp_path / "brief.wav", 0.1)
    result = detect(*causes, "a.wav", "--json", status=2)
    assert result.lines[-1]["type"] == "event"
    complaints = dict(line.split(": ", 2)[1:] for line in result.stderr.splitlines())
    assert len(complaints) == len(causes)
    for name, cause in causes.items():
        assert cause in complaints[name.replace("\n", "\\n")]


@pytest.mark.parametrize(
    ("option", "cause"),
    [("--rf-model={model}", "a model for audio"), ("--audio-model=a.wav", "not an ONNX model")],
)
def test_a_model_that_does_not_fit_is_refused_once(detect, tone_model, option, cause):
    (line,) = detect(
        "a.wav", "a.wav", option.format(model=tone_model), status=2
    ).stderr.splitlines()
    assert cause in line


def test_rates_and_tunings_take_units_and_a_wrong_unit_is_refused(detect, tmp_path):
    noise(400_000, 2, 6, "i1").tofile(tmp_path / "a.dat")
    raw = ("a.dat", "--format", "ci8", "--rate", "8M", "--json")
    (window,) = detect(*raw, "--center", "2.45G").lines
    (band,) = window["spans"]
    assert (window["end_s"], (band["low_hz"] + band["high_hz"]) / 2) == (0.05, 2450e6)
    assert "--center 2450M" in detect(*raw, "--center", "2450", status=2).stderr
    assert "such as" in detect(*raw, "--center", "2,45G", status=2).stderr


def test_one_absurd_sample_changes_no_decision(detect, tmp_path):
    samples, iq = sound(12, [(4, 10)]), noise(400_000, 2, 6, "f4") / 128
    samples[100_000] = iq[1000, 0] = 1e30
    soundfile.write(tmp_path / "b.wav", samples, RATE, "FLOAT")
    iq.tofile(tmp_path / "c.cf32")
    lines = detect("b.wav", "c.cf32", "--rate", "8M", "--json").lines
    detected = [line["detected"] for line in lines if line["type"] == "window"]
    assert detected == [False, False, True, True, True, False, False]


def test_a_picture_never_overwrites_a_recording(detect, tmp_path):
    before = (tmp_path / "a.wav").read_bytes()
    detect("--plot", "a.wav", "a.wav", status=2)
    assert (tmp_path / "a.wav").read_bytes() == before


def test_a_batch_on_two_cores_equals_one_on_one(detect, tmp_path):
    for index in range(5):
        write_sound(tmp_path / f"{index}.FLAC", 10 - index, [(index, 9)])
    assert detect(".", "--json", "--jobs", 2).lines == detect(".", "--json", "--jobs", 1).lines


def test_a_terminal_gets_a_progress_bar(tmp_path, tone_model):
    path = write_sound(tmp_path / "a.wav", 120)
    reader, terminal = pty.openpty()
    arguments = ["detect", *[path] * 40, "--jobs=1", "--json", "--audio-model", tone_model]
    with subprocess.Popen(
        [sys.executable, "-m", "gnuradio.drodetect", *arguments],
        stdout=subprocess.DEVNULL,
        stderr=terminal,
        env=os.environ | {"TERM": "xterm"},
    ) as process:
        os.close(terminal)
        shown = b""
        with suppress(OSError):  # Read to the end, or a full terminal would stop the command.
            while piece := os.read(reader, 4096):
                shown += piece
    os.close(reader)
    assert process.returncode == 0 and b"Analysing" in shown


def test_detecting_imports_nothing_heavy(tmp_path):
    path = write_sound(tmp_path / "a.wav", 4)
    command = [sys.executable, "-X", "importtime", "-m", "gnuradio.drodetect", "detect", path]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.split("|")[-1].strip() for line in report.splitlines()}
    assert "onnxruntime" in imported
    assert not imported & {"torch", "sklearn", "scipy", "matplotlib", "pydantic"}


def test_real_drones_raise_events_and_helicopters_and_background_few(drodetect_cli, data):
    lines = drodetect_cli("detect", data / "audio/svanstrom", "--json").lines
    alarmed = {line["recording"] for line in lines if line["type"] == "event"}
    drones = {name for name in alarmed if "/drone/" in name}
    assert len(drones) >= 27
    assert len(alarmed - drones) <= 3


def test_onnx_runtime_is_loaded_with_its_telemetry_off():
    # The hook stops the program at the import, so that nothing is sent even if this fails.
    program = (
        "import os, sys; sys.addaudithook(lambda event, details: event == 'import' and "
        "details[0] == 'onnxruntime' and sys.exit(os.getenv('ORT_DISABLE_TELEMETRY', 'unset')));"
        "import gnuradio.drodetect.decision.model"
    )
    environment = {k: v for k, v in os.environ.items() if k != "ORT_DISABLE_TELEMETRY"}
    command = [sys.executable, "-c", program]
    assert subprocess.run(command, env=environment, capture_output=True).stderr == b"1\n"


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_batch_opens_each_recording_once_and_draws_each(tmp_path, tone_model, jobs):
    names = [str(write_sound(tmp_path / f"{seconds}.wav", seconds)) for seconds in (2, 4)]
    program = (
        "import os; from gnuradio.drodetect.recordings import recording as r\n"
        "from gnuradio.drodetect.cli.main import main\n"
        "real = r.open_audio\n"
        "r.open_audio = lambda path: os.write(2, f'{path}\\n'.encode()) and real(path)\n"
        "main()"
    )
    options = [f"--jobs={jobs}", "--audio-model", tone_model, "--plot", tmp_path / "a.png"]
    command = [sys.executable, "-c", program, "detect", *names, *options]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert sorted(line for line in result.stderr.splitlines() if ".wav" in line) == names
    assert all((tmp_path / f"a-{number}.png").stat().st_size > 10_000 for number in (1, 2))
