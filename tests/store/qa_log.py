import math
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest
from gnuradio.drodetect.errors import InputError
from gnuradio.drodetect.place import Place
from gnuradio.drodetect.records import Health, Window, to_json
from gnuradio.drodetect.store.listening import listening
from gnuradio.drodetect.store.log import Log
from gnuradio.drodetect.store.log_file import station_log
from gnuradio.drodetect.store.log_reader import LogReader
from gnuradio.drodetect.store.run import Run
from hypothesis import given
from hypothesis import strategies as st
from support_devices import wait_for
from support_outputs import alarm, window

DAY_S = 86_400
PRELUDE = """
import os, resource, signal, sys, time
from gnuradio.drodetect.records import Event, Window
from gnuradio.drodetect.store.log import Log, Run
log, run = Log(sys.argv[1]), Run()
window = lambda end_s: Window("audio", end_s - 1, end_s, 1.0, 0.0, "m")
alarm = Event(1, 1.0, 2.0, None, ("audio",), 0.9)
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "log é?.sqlite"


def read(path, what):
    with LogReader(path) as log:
        return list(getattr(log, what)())


def test_records_come_back_with_utc_and_model(path):
    run = Run("a.wav", start_utc=1e9, replay=True, place=Place(heading_deg=10))
    scored = window(2.0, 3.0, azimuth_deg=30.0)
    with Log(path) as log:
        for record in (Health("audio", "ok"), scored, alarm(), alarm(end_s=5.0, azimuth_deg=30.0)):
            assert log.write(run, record) == [record]
    (stored,), (event,) = read(path, "windows"), read(path, "events")
    assert to_json(scored).items() <= stored.items() and stored["end_utc"] == 1e9 + 2
    assert (event["start_utc"], event["end_utc"], event["state"]) == (1e9 + 1, 1e9 + 5, "ended")
    assert (event["bearing_deg"], event["models"]) == (340, {"audio": "audio-model@1"})
    assert [row["state"] for row in read(path, "health")] == ["ok"]


def test_only_its_owner_can_read_it(path):
    with Log(path) as log:
        log.write(Run(), alarm())
        assert [file.stat().st_mode & 0o777 for file in path.parent.iterdir()] == [0o600] * 3


def test_windows_are_committed_without_a_further_write(path):
    with Log(path) as log:
        log.write(Run(), window(1.0))
        wait_for(lambda: read(path, "windows"))


def test_kill_keeps_an_announced_alarm_and_shows_it_as_interrupted(path, monkeypatch):
    script = "log.write(run, window(7.0)); log.write(run, alarm); os.kill(os.getpid(), 9)"
    assert (
        subprocess.run([sys.executable, "-c", PRELUDE + script, path]).returncode == -signal.SIGKILL
    )
    later = time.time() + 10
    monkeypatch.setattr(time, "time", lambda: later)
    (event,) = read(path, "events")
    assert (event["state"], event["end_s"]) == ("interrupted", 7.0)


def test_a_full_disk_is_reported_and_caught_up_on(path):
    script = """
usual = resource.getrlimit(resource.RLIMIT_FSIZE)
resource.setrlimit(resource.RLIMIT_FSIZE, (1, usual[1]))
passed_on = log.write(run, alarm)
assert passed_on[0] is alarm and (passed_on[1].sensor, passed_on[1].state) == ("log", "down")
assert len(log.write(run, window(3.0))) == 1
resource.setrlimit(resource.RLIMIT_FSIZE, usual)
while log.problem:
    time.sleep(0.05)
assert log.write(run, window(4.0))[1].state == "ok"
log.close()
"""
    done = subprocess.run([sys.executable, "-c", PRELUDE + script, path], capture_output=True)
    assert done.returncode == 0, done.stderr
    assert (len(read(path, "events")), len(read(path, "windows"))) == (1, 2)
    assert [row["state"] for row in read(path, "health")] == ["down", "ok"]


@pytest.mark.parametrize("kind", ["text", "database", "newer", "cut short"])
def test_another_file_is_refused_untouched(path, kind):
    if kind in ("newer", "cut short"):
        Log(path).close()
    if kind == "text":
        path.write_text("my notes\n")
    elif kind == "cut short":
        path.write_bytes(path.read_bytes()[:5000])
    else:
        with closing(sqlite3.connect(path)) as other:
            other.executescript("CREATE TABLE mine (x); PRAGMA user_version = 3")
    before = path.read_bytes()
    cause = {"newer": "log format 3 needs a newer", "cut short": "cannot open the log"}
    for opener in (Log, LogReader):
        with pytest.raises(InputError, match=cause.get(kind, "not a drodetect log")):
            opener(path)
    assert path.read_bytes() == before


def test_a_step_of_the_wall_clock_is_followed_and_erases_nothing(path, monkeypatch):
    run, true_time = Run(), time.time
    with Log(path, max_age_days=2) as log:
        log.write(run, window(1.0))
        log.write(run, alarm(end_s=3.0))
        monkeypatch.setattr(time, "time", lambda: true_time() + 400 * DAY_S)
        log.write(run, window(2.0))
        assert not log.trim()
    first, second = read(path, "windows")
    assert second["end_utc"] - first["end_utc"] == pytest.approx(400 * DAY_S + 1, abs=0.5)
    assert len(read(path, "events")) == 1


def test_the_age_limit_spares_a_fresh_replay_of_an_old_recording(path):
    live, replay = Run(start_utc=time.time() - 10 * DAY_S), Run("old", start_utc=1e9, replay=True)
    with Log(path, max_age_days=math.inf) as log:
        log.write(replay, alarm(end_s=3.0))
        for day in range(10):
            log.write(live, window(day * DAY_S + 1.0))
            log.write(live, alarm(day + 1, day * DAY_S, day * DAY_S + 5.0))
    with Log(path, max_age_days=3.5) as log:
        log.begin(Run())
        wait_for(lambda: len(read(path, "events")) == 1 + 3)
    assert read(path, "events")[0]["recording"] == "old" and len(read(path, "windows")) == 3


def test_the_size_limit_takes_old_windows_and_keeps_events(path):
    run = Run()
    with Log(path, max_bytes=1_000_000) as log:
        log.write(run, alarm(end_s=3.0))
        for second in range(10_000):
            log.write(run, window(second + 1.0, airframe="x" * 150))
    with Log(path, max_bytes=1_000_000) as log:
        log.begin(Run())
        with LogReader(path) as reader:
            wait_for(lambda: max(reader.query("PRAGMA page_count"))["page_count"] * 4096 <= 1e6)
    assert path.stat().st_size <= 1_000_000 and len(read(path, "events")) == 1
    kept = [row["end_s"] for row in read(path, "windows")]
    assert kept[0] > 1 and kept[-1] == 10_000


def test_marked_alarms_give_their_sound(path, tmp_path):
    recording, excerpt = tmp_path / "a.wav", tmp_path / "evidence.wav"
    recording.touch(), excerpt.touch()
    live, replay = Run(), Run(str(recording), replay=True)
    with Log(path) as log:
        for run, number in ((live, 1), (live, 2), (live, 3), (replay, 1)):
            log.write(run, alarm(number, 100.0, 110.0))
        for number in (1, 3):
            log.add_evidence(live, number, "audio", excerpt, start_s=95.0)
    with LogReader(path) as log:
        for event_id in (live.event_id(1), live.event_id(2)):
            log.mark(event_id, "false")
        log.mark(replay.event_id(1), "true")
        found = {(a.path, a.is_drone, a.start_s, a.end_s) for a in log.marked_alarms()}
    assert found == {(excerpt, False, 5.0, 15.0), (recording, True, 100.0, 110.0)}


@given(st.lists(st.sampled_from(["ok", "degraded", "down", "no window"]), max_size=30))
def test_listening_counts_the_seconds_with_a_trusted_score(tmp_path_factory, seconds):
    path, run = tmp_path_factory.mktemp("log") / "log", Run(start_utc=1e9, replay=True)
    with Log(path) as log:
        for start_s, state in enumerate(seconds):
            if state != "no window":
                log.write(run, Health("audio", state, "", start_s))
                log.write(run, Window("audio", start_s, start_s + 1.0, 0.0, 0.0, "m"))
    period = (1e9, 1e9 + 100)
    with LogReader(path) as log:
        found = listening(log, *period)
    degraded = seconds.count("degraded")
    assert sum(sensor.seconds(*period) for sensor in found) == seconds.count("ok") + degraded
    assert sum(sensor.seconds(*period, degraded=True) for sensor in found) == degraded


@pytest.mark.parametrize("harm", ["cut short", "header", "tables"])
def test_a_live_log_leaves_a_damaged_file_and_writes_to_a_spare(path, harm):
    Log(path).close()
    whole = path.read_bytes()
    damaged = {
        "cut short": whole[:5000],
        "header": bytes(100) + whole[100:],
        "tables": whole[:8192] + b"\xff" * (len(whole) - 8192),
    }[harm]
    path.write_bytes(damaged)
    with Log(path, live=True) as log:
        _, health = log.write(Run(), alarm())
    assert (health.sensor, health.state) == ("log", "down") and log.path.name in health.detail
    assert path.read_bytes() == damaged and len(read(log.path, "events")) == 1


def test_the_stub_that_a_full_disk_leaves_becomes_a_log(path):
    with closing(sqlite3.connect(path)) as stub:
        stub.execute("PRAGMA auto_vacuum = INCREMENTAL")
    assert path.stat().st_size > 0
    with Log(path) as log:
        log.write(Run(), alarm())
    assert len(read(path, "events")) == 1


def test_a_live_log_waits_for_its_folder_and_outlives_its_file(tmp_path):
    (blocker := tmp_path / "disk").touch()
    path, run = blocker / "log", Run()
    with Log(path, live=True) as log:
        assert log.write(run, alarm(1, end_s=3.0))[1].state == "down"
        blocker.unlink()
        assert log.write(run, alarm(2, end_s=5.0))[1].state == "ok"
        assert len(read(path, "events")) == 2
        shutil.rmtree(blocker)
        log.write(run, alarm(3, end_s=7.0))
    assert [event["number"] for event in read(path, "events")] == [3]


def test_a_deleted_log_is_followed_though_another_writer_makes_the_new_one(path):
    run = Run()
    with Log(path, live=True) as log, log._lock:
        log.write(run, alarm(1, end_s=3.0))
        path.unlink()
        station_log(path)
        log.write(run, alarm(2, end_s=5.0))
        assert [event["number"] for event in read(path, "events")] == [2]
