import json
import resource
import subprocess
import sys

import numpy as np
import pytest
import sigmf
import soundfile
from gnuradio.drodetect.chunk import Chunk, SampleClock
from gnuradio.drodetect.errors import InputError
from gnuradio.drodetect.recordings.folder import FolderNotes, read_notes
from gnuradio.drodetect.recordings.growing_files import GrowingJson, GrowingWav
from gnuradio.drodetect.recordings.recording import open_recording
from gnuradio.drodetect.recordings.writer import RecordingWriter
from hypothesis import given
from hypothesis import strategies as st
from support_devices import noise, wait_for


def timeline(chunks, rate_hz):
    """Each sample's time, and the positions of the gaps."""
    clock, times_s, gaps = SampleClock(rate_hz), [], []
    for chunk in chunks:
        gaps += [len(times_s)] * chunk.gap
        times_s += list(clock.advance(chunk) + np.arange(len(chunk.samples)) / rate_hz)
    return pytest.approx(times_s, abs=1e-9), times_s, gaps


@given(st.lists(st.tuples(st.integers(1, 300), st.floats(0, 2), st.integers(0, 2)), min_size=1))
def test_samples_times_and_gaps_come_back(tmp_path_factory, pieces):
    folder, time_s, sound, iq = tmp_path_factory.mktemp("recording"), 0.0, [], []
    for index, (length, pause_s, kind) in enumerate(pieces):
        time_s += 0.1 + pause_s
        tags = (time_s if kind else None, kind == 2)
        sound.append(Chunk(noise(length, 3, 3000, np.float32, index) / 32768, *tags))
        iq.append(Chunk(noise(length, 2, 20, np.int8, index), *tags))
    with RecordingWriter(
        folder, FolderNotes(), audio_rate_hz=8000, audio_channels=3, iq_rate_hz=8000
    ) as writer:
        for frames, samples in zip(sound, iq, strict=True):
            writer.write_audio(frames)
            writer.write_iq(samples)
    recording = open_recording(folder)
    for written, stream in ((sound, recording.audio), (iq, recording.iq)):
        read = list(stream.chunks())
        samples = [np.concatenate([chunk.samples for chunk in each]) for each in (written, read)]
        assert np.array_equal(*samples)
        expected_s, _, gaps = timeline(written, 8000)
        assert timeline(read, 8000)[1:] == (expected_s, gaps)


def test_other_programs_read_it_while_it_is_still_open(tmp_path):
    writer = RecordingWriter(
        tmp_path, FolderNotes(), audio_rate_hz=16000, audio_channels=6, iq_rate_hz=20e6
    )
    sound, iq = noise(500, 6, 3000, np.int16), noise(500, 2, 20, np.int8)
    writer.write_audio(Chunk(sound / np.float32(32768)))
    writer.write_iq(Chunk(iq[:200], 0.5, False, 2401e6))
    writer.write_iq(Chunk(iq[200:], 0.6, True, 5800e6))
    assert np.array_equal(soundfile.read(tmp_path / "audio.wav", dtype="int16")[0], sound)
    theirs = sigmf.fromfile(str(tmp_path / "rf.sigmf-meta"))
    theirs.validate()
    assert [capture["core:frequency"] for capture in theirs.get_captures()] == [2401e6, 5800e6]
    assert np.array_equal(theirs.read_samples() * 128, iq[:, 0] + 1j * iq[:, 1])
    assert (tmp_path / "audio.wav").stat().st_mode & 0o077 == 0


def test_sound_passes_4_gb(tmp_path):
    wav = GrowingWav(tmp_path / "long.wav", 16000, 6)
    skipped = 2**32 // 12
    wav.size_bytes += 12 * skipped  # A hole in the file stands for six hours.
    sound = noise(1000, 6, 3000, np.int16)
    wav.append_frames(sound / np.float32(32768))
    assert soundfile.info(tmp_path / "long.wav").frames == skipped + 1000
    assert np.array_equal(
        soundfile.read(tmp_path / "long.wav", -1, skipped, dtype="int16")[0], sound
    )
    assert open_recording(tmp_path / "long.wav").duration_s == (skipped + 1000) / 16000


def test_iq_passes_4_gb(tmp_path):
    with RecordingWriter(tmp_path, FolderNotes(), iq_rate_hz=20e6) as writer:
        writer.write_iq(Chunk(noise(10, 2, 20, np.int8), 0.0, False, 2401e6))
        writer._iq._data.size_bytes += 2**32
        writer.write_iq(Chunk(noise(10, 2, 20, np.int8), 200.0, True, 5800e6))
    last = open_recording(tmp_path).iq.captures[-1]
    assert (last.byte_offset, last.sample_count, last.center_hz) == (2**32 + 20, 10, 5800e6)


def test_an_append_that_does_not_fit_leaves_the_file_whole(tmp_path):
    entries = GrowingJson(tmp_path / "a.json", {"name": "a"}, "entries")
    wav = GrowingWav(tmp_path / "a.wav", 16000, 1)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1001, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            for number in range(1000):
                entries.append_entry({"number": number})
        with pytest.raises(OSError, match="too large"):
            for _ in range(1000):
                wav.append_frames(np.full((100, 1), 0.5, np.float32))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert len(json.loads((tmp_path / "a.json").read_text())["entries"]) == number > 10
    assert soundfile.read(tmp_path / "a.wav")[0].tolist() == [0.5] * 400


def test_kill_9_leaves_a_recording_that_opens(tmp_path):
    program = """
import itertools, pathlib, sys, numpy as np
from gnuradio.drodetect.recordings.writer import *
writer = RecordingWriter(pathlib.Path(sys.argv[1]), FolderNotes(), audio_rate_hz=8000, iq_rate_hz=8000)
for second in itertools.count():
    writer.write_audio(Chunk(np.zeros((80, 1), np.float32), second, True))
    writer.write_iq(Chunk(np.full((80, 2), second % 100, np.int8), second, True, 1e9 + second % 100))
"""  # noqa: E501
    data = tmp_path / "rf.sigmf-data"
    with subprocess.Popen([sys.executable, "-c", program, tmp_path]) as child:
        wait_for(lambda: data.exists() and data.stat().st_size > 16000)
        child.kill()
    recording = open_recording(tmp_path)
    chunks = list(recording.iq.chunks())
    assert len(chunks) == data.stat().st_size // 160
    assert all((chunk.samples == chunk.center_hz - 1e9).all() for chunk in chunks)
    assert recording.audio.duration_s == pytest.approx(recording.iq.duration_s, abs=1.01)


def test_a_sensor_that_never_came_up_does_not_spoil_the_other(tmp_path):
    with RecordingWriter(tmp_path, FolderNotes(), audio_rate_hz=8000, iq_rate_hz=8e6) as writer:
        writer.write_audio(Chunk(np.zeros((8000, 1), np.float32)))
    recording = open_recording(tmp_path)
    assert (recording.duration_s, recording.iq) == (1.0, None)
    assert "rf.sigmf-data" in recording.assumption


def test_nothing_is_overwritten(tmp_path):
    (tmp_path / "audio.wav").write_text("precious")
    with pytest.raises(InputError, match="already exists"):
        RecordingWriter(tmp_path, FolderNotes(), audio_rate_hz=8000)
    assert (tmp_path / "audio.wav").read_text() == "precious"


@pytest.mark.parametrize("start", ["2026-05-01T23:30:00", "2026-05-02T05:00:00+05:30"])
def test_a_start_that_was_typed_in_is_read_as_utc(tmp_path, start):
    (tmp_path / "recording.json").write_text(json.dumps({"format_version": 1, "start_utc": start}))
    assert read_notes(tmp_path).start_utc.isoformat() == "2026-05-01T23:30:00+00:00"


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"labels": [{"start_s": 9, "end_s": 3}]}, "is no span"),
        ({"labels": [{"start_s": float("nan"), "end_s": 3}]}, "is no span"),
        ({"labels": [{"start_s": "0:09", "end_s": 30}]}, "start_s"),
        ({"lables": []}, "'lables' is not one of"),
        ({"array_m": [[0, 0], [1]]}, "an x and a y"),
    ],
)
def test_a_slip_in_notes_that_were_typed_in_is_named(tmp_path, fields, cause):
    (tmp_path / "recording.json").write_text(json.dumps({"format_version": 1, **fields}))
    with pytest.raises(InputError, match=f"recording.json: .*{cause}"):
        read_notes(tmp_path)
