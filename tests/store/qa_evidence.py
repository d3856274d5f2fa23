import os
import time
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
from gnuradio.drodetect import live_clock
from gnuradio.drodetect.chunk import Chunk
from gnuradio.drodetect.devices.reader import Readings
from gnuradio.drodetect.errors import BlockError
from gnuradio.drodetect.recordings.iq_file import open_iq
from gnuradio.drodetect.records import Event, Health, SeenLink, Window
from gnuradio.drodetect.station.supervisor import ScoreWatchdog
from gnuradio.drodetect.store.evidence import IqCollector, SoundCollector
from gnuradio.drodetect.store.evidence_store import EvidenceStore
from gnuradio.drodetect.store.log import Log
from gnuradio.drodetect.store.run import Run
from support_devices import noise

RATE_HZ = 8000


@pytest.fixture
def keep(tmp_path):
    """Plays a story to a collector, and returns the names of the files that are left."""

    def run(story, kind=SoundCollector, rate_hz=RATE_HZ, **limits):
        with Log(tmp_path / "log.sqlite") as log:
            troubles = []
            store = EvidenceStore(tmp_path / "evidence", log, Run(), troubles.append, **limits)
            story(kind(store, "audio" if kind is SoundCollector else "rf", rate_hz))
            store.close(timeout_s=60)
        assert troubles == []
        return {path.name: path for path in (tmp_path / "evidence").glob("*/*")}

    return run


def long_visit(evidence):
    """Each second of sound holds its own number, and seconds 95 to 97 are lost."""
    for second in (*range(95), *range(98, 200)):
        evidence.take(Chunk(np.full((RATE_HZ, 1), second / 32768, np.float32), second))
        evidence.handle(Window("audio", second, second + 1, 0, 0, ""))
        if second == 101:
            evidence.handle(Event(1, 100, 102, None, ("audio",), 1))
    evidence.handle(Event(1, 100, 102, 190, ("audio",), 1))


def test_the_sound_runs_from_before_the_event_to_half_a_minute_after_its_alarm(keep):
    sound = soundfile.read(keep(long_visit)["audio.wav"], dtype="int16")[0]
    assert sound[::RATE_HZ].tolist() == [*range(90, 95), 0, 0, 0, *range(98, 132)]


@pytest.mark.parametrize(("heard_on", "kept"), [(1, 1), (None, 0)])
def test_the_sound_is_of_the_channel_that_heard_the_drone(keep, heard_on, kept):
    frames = noise(8 * RATE_HZ, 2, 100, np.int16)
    frames[RATE_HZ : RATE_HZ + 50, 1] = 30_000

    def visit(evidence):
        evidence.take(Chunk(frames / np.float32(32768)))
        evidence.handle(Window("audio", 4, 7, 5, 0, "", channel=heard_on))
        evidence.handle(Event(1, 4, 7, None, ("audio",), 1))

    sound = soundfile.read(keep(visit)["audio.wav"], dtype="int16")[0]
    np.testing.assert_array_equal(sound, frames[:, kept])


def test_the_sound_can_be_switched_off(keep):
    assert list(keep(long_visit, keep_audio=False)) == ["audio.png"]


def test_the_iq_excerpt_is_of_the_link_and_of_one_dwell(keep):
    def scan(evidence):
        link = Window("rf", 0, 1, 7, 0, "", links=(SeenLink("", 5801e6, 0, 0, 0, 7),), spans=())
        evidence.handle(link)
        evidence.handle(Event(1, 0, 1, None, ("rf",), 1))
        for number, center_mhz in enumerate([2410, 2420, 2430, 5800, 5820, 5840]):
            samples = noise(400_000, 2, 5, np.int8)
            samples[:, 0] = number
            evidence.take(Chunk(samples, number / 10, True, center_mhz * 1e6))
            evidence.handle(link)

    (chunk,) = open_iq(keep(scan, IqCollector, 8e6)["rf.sigmf-meta"]).chunks()
    assert (chunk.center_hz, set(chunk.samples[:, 0]), len(chunk.samples)) == (5800e6, {3}, 400_000)


def test_old_and_surplus_evidence_goes_and_nothing_else_does(keep, tmp_path):
    def plant(name, size_bytes, age_days):
        folder = tmp_path / "evidence" / name
        folder.mkdir(parents=True)
        (folder / name).write_bytes(bytes(size_bytes))
        os.utime(folder, (time.time() - age_days * 86400,) * 2)
        return name

    mine = plant("holiday photos", 5000, 400)
    plant("20260101T000000Z-ab-1", 10, 31)
    recent = [plant(f"2026020{day}T000000Z-ab-{day}", 1000, 9 - day) for day in range(1, 5)]
    assert set(keep(bool)) == {mine, *recent}
    assert set(keep(bool, max_bytes=2500)) == {mine, *recent[2:]}


def test_the_folder_is_pruned_when_it_is_full_and_not_after_every_save(keep, monkeypatch):
    def visits(evidence):
        evidence.take(Chunk(noise(8 * RATE_HZ, 1, 0.1, np.float32)))
        for number in range(1, 5):
            evidence.handle(Event(number, number, number, None, ("audio",), 1))

    prunings = []
    monkeypatch.setattr(Log, "event_ages", lambda _: prunings.append(1))
    files = keep(visits)
    assert len(prunings) <= 1
    event_bytes = sum(path.stat().st_size for path in files.values())
    folder = keep(visits, max_bytes=5.5 * event_bytes)["audio.wav"].parents[1]
    assert len(list(folder.iterdir())) == 5


def test_a_clock_step_moves_utc_and_not_the_sensors_clock(monkeypatch):
    run, before_s, real_time = Run(), live_clock.now_s(), time.time
    utc = run.utc(5.0)
    monkeypatch.setattr(time, "time", lambda: real_time() - 3600)
    assert run.utc(5.0) == pytest.approx(utc - 3600, abs=5)
    assert 0 <= live_clock.now_s() - before_s < 60


def test_samples_that_no_longer_become_scores_end_the_station():
    source = SimpleNamespace()
    watchdog = ScoreWatchdog({"audio": SimpleNamespace(source=source)})

    def listen(until_s, state):
        source.readings = Readings(Health("audio", state), received_s=until_s)
        watchdog.check()

    listen(15, "ok")
    watchdog.handle(Window("audio", 13, 15, 0, 0, ""))
    listen(30, "ok")
    listen(100, "down")
    with pytest.raises(BlockError, match="no longer being scored"):
        listen(121, "ok")
