"""`drodetect record` and `drodetect doctor`, on the real drivers over stand-in devices."""

import json
import os
import pty
import resource
import signal
import subprocess

import numpy as np
import pytest
import soundfile
from gnuradio import drodetect
from gnuradio.drodetect.errors import InputError
from gnuradio.drodetect.recordings.folder import FolderNotes, read_notes
from gnuradio.drodetect.recordings.manifest import read_data_set
from gnuradio.drodetect.recordings.recording import open_recording
from gnuradio.drodetect.recordings.writer import RecordingWriter
from gnuradio.drodetect.records import Event, Sighting, Window
from gnuradio.drodetect.rf.psd import PsdAverager
from gnuradio.drodetect.rf.survey import PsdSettings, Surveyor
from gnuradio.drodetect.simulation.broadcasts import Broadcaster, make_broadcast
from gnuradio.drodetect.simulation.flight import Flight
from gnuradio.drodetect.simulation.scene import Scene
from support_devices import hackrf, noise, pulse, wait_for  # noqa: F401
from support_station import DRODETECT
from support_station import air as simulated_air

# ruff: noqa: F811


def test_both_sensors_start_together(hackrf, pulse, tmp_path, drodetect_cli):
    folder, air = tmp_path / "flight", noise(4096, 2, 20, np.int8)
    hackrf.air(air)
    drodetect_cli("record", folder, "--plan", "paper", "--seconds", 1, "--note", "día 1", input="")
    recording = open_recording(folder)
    about = recording.notes.about
    assert about["audio_start_s"] == about["rf_start_s"] == 0
    assert recording.audio.duration_s == pytest.approx(1, abs=1e-3)
    assert recording.iq.duration_s == pytest.approx(1, abs=1e-3)
    assert (about["note"], about["radio"]["lna_gain_db"]) == ("día 1", 16)
    assert (len(recording.notes.array_m), recording.notes.labels) == (4, None)
    sound = soundfile.read(folder / "audio.wav", dtype="int16")[0]
    assert sound[4000:8000].tobytes() in np.tile(pulse.sound, (2, 1)).tobytes()
    first = next(recording.iq.chunks())
    assert first.center_hz == 2450e6 and np.tile(air, (8, 1)).tobytes() in first.samples.tobytes()
    (folder / "rf.sigmf-data").unlink()


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_keys_label_it_however_it_ends(hackrf, pulse, tmp_path, ending):
    """The radio is not plugged in, and is left out."""
    hackrf.fault("unplugged")
    folder = tmp_path / "flight"
    keyboard, terminal = pty.openpty()

    def recorded_s():
        return soundfile.info(folder / "audio.wav").duration

    with subprocess.Popen([*DRODETECT, "record", folder], stdin=terminal) as child:
        try:
            wait_for(lambda: (folder / "audio-times.json").exists() and recorded_s() > 0.1)
            os.write(keyboard, b"u")
            wait_for(lambda: read_notes(folder).labels)
            os.write(keyboard, b"d ")
            wait_for(lambda: len(read_notes(folder).labels) == 2)
            wait_for(lambda: (last := read_notes(folder).labels[1]).end_s > last.start_s + 0.5)
            child.send_signal(ending)
            assert child.wait(30) == (0 if ending == signal.SIGINT else -ending)
        finally:
            child.kill()
    os.close(keyboard)
    os.close(terminal)
    (item,) = read_data_set(folder)
    first, second = read_notes(folder).labels
    assert 0 < first.start_s < first.end_s <= second.start_s < recorded_s() < second.end_s + 1
    assert item.visits(np.inf)[0][0] == first.start_s
    assert not (folder / "rf.sigmf-meta").exists()


def test_a_write_that_fails_ends_it_with_the_cause_and_keeps_the_rest(
    hackrf, tmp_path, drodetect_cli
):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (5_000_000, 5_000_000))

    arguments = ["record", tmp_path / "flight", "--mic", "none", "--plan", "paper"]
    result = drodetect_cli(*arguments, status=1, preexec_fn=limit_files, input="")
    assert "File too large; what came before is saved" in result.stderr
    assert open_recording(tmp_path / "flight").duration_s > 0.1


def test_a_device_that_was_asked_for_must_be_there(hackrf, tmp_path, drodetect_cli):
    hackrf.fault("unplugged")
    arguments = ["record", tmp_path / "flight", "--mic", "none", "--radio", "hackrf=0"]
    assert "nothing recorded: rf is down: absent" in drodetect_cli(*arguments, status=2).stderr
    assert not (tmp_path / "flight").exists()


def test_features_decide_as_the_iq_does(tmp_path):
    iq = Scene(2, 2.5, link="analog-video", iq_rate_hz=8e6, traffic="none").iq
    chunks = list(iq.chunks())
    with RecordingWriter(tmp_path / "iq", FolderNotes(), iq_rate_hz=8e6) as writer:
        for chunk in chunks:
            writer.write_iq(chunk)
    with RecordingWriter(tmp_path / "features", FolderNotes(), features_only=True) as writer:
        for survey in Surveyor(8e6, "ci8", psd=PsdSettings()).survey(chunks):
            writer.write_survey(survey)
    records = drodetect.detect(tmp_path / "features")
    assert records == drodetect.detect(tmp_path / "iq")
    assert any(isinstance(record, Window) and record.detected for record in records)
    (tmp_path / "iq" / "rf.sigmf-data").unlink()

    averager = PsdAverager(8e6, sample_format="ci8")
    (expected,) = (psd for chunk in chunks for psd in averager.push(chunk))
    (kept,) = (s.psd for s in open_recording(tmp_path / "features").surveys if s.psd)
    assert kept.density_db == pytest.approx(expected.density_db, abs=0.01)

    path = tmp_path / "features" / "rf-features.jsonl"
    lines = path.read_text().splitlines(keepends=True)
    path.write_text("".join(lines)[:-20])
    assert open_recording(path.parent).duration_s == json.loads(lines[-2])["end_s"]
    path.write_text("".join([*lines[:4], "{}\n", *lines[4:]]))
    with pytest.raises(InputError, match=r"rf-features\.jsonl, line 5: a damaged survey"):
        drodetect.detect(path.parent)


def test_features_replay_with_their_sightings(hackrf, tmp_path, drodetect_cli):
    sender = Broadcaster(Flight(0, 1, (9, 9, 9), (9, 0, 9)))
    beacons = make_broadcast("remote-id-bluetooth", sender, 1)
    hackrf.air(simulated_air(8e6, 2427e6, 1 << 22, drone=False, others=[beacons]))
    (config := tmp_path / "station.toml").write_text("radio = {plan = 2427, sample_rate_hz = 8e6}")
    arguments = ["--mic", "none", "--config", config, "--features", "--seconds", 1.5]
    drodetect_cli("record", folder := tmp_path / "flight", *arguments, input="")
    records = drodetect.detect(folder)
    sightings = [record for record in records if isinstance(record, Sighting)]
    assert {(one.origin, one.serial) for one in sightings} >= {("replay", sender.serial)}
    assert [one for one in records if isinstance(one, Event)][-1].serials == (sender.serial,)

    path = folder / "rf-sightings.jsonl"
    path.write_text(path.read_text().replace('"version":1', '"version":2'))
    with pytest.raises(InputError, match=r"sightings\.jsonl, line 1: .* needs a newer"):
        drodetect.detect(folder)


def test_doctor_measures_each_device_and_says_what_to_do(hackrf, pulse, drodetect_cli):
    hackrf.air(noise(1 << 18, 2, 0.5, np.int8))
    pulse.sound = noise(16_000, 6, 328, np.int16)
    lines = drodetect_cli("doctor", "--plan", "paper", "--seconds", 3, "--json").lines
    found = {line["subject"]: line for line in lines}
    assert "-40, -40, -40, -40 dBFS" in found["microphone level"]["finding"]
    assert found["radio level"]["verdict"] == "warning"
    assert "Raise lna_gain_db" in found["radio level"]["advice"]
    measured_hz = float(found["radio rate"]["finding"].split()[0].replace(",", ""))
    assert measured_hz == pytest.approx(10e6, rel=0.2)
    assert {"install", "processor", "disk", "radio losses", "microphone rate"} <= found.keys()


def test_doctor_fails_for_absent_devices(hackrf, pulse, drodetect_cli):
    hackrf.fault("unplugged")
    text = drodetect_cli("doctor", "--mic", "Zoom H5", status=1).stdout
    assert "no microphone is called 'Zoom H5'" in text and "--mic none" in text
    assert "no HackRF is plugged in" in text and "--radio none" in text
