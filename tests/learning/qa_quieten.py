"""Quietening a false alarm's sound: the site model, its cost, and a station that follows it."""

import shutil
import subprocess
import sys

import numpy as np
import pytest
import soundfile
from gnuradio import drodetect
from gnuradio.drodetect.assets import DEFAULT_AUDIO_MODEL
from gnuradio.drodetect.decision.model import load_model
from gnuradio.drodetect.decision.quietened import SiteModelFollower, read_quietened, site_model_path
from gnuradio.drodetect.learning.adapt import quieten
from gnuradio.drodetect.learning.adapt.excerpts import ScoredWindows
from gnuradio.drodetect.simulation.rotors import Airframe
from gnuradio.drodetect.store.log_reader import LogReader
from playwright.sync_api import expect
from support_browser import browser, page  # noqa: F401
from support_devices import pulse  # noqa: F401
from support_learning import FANS, RATE, run, site_sound
from support_station import Monitor


def events(sound, model):
    records = drodetect.detect(sound, RATE, audio_model=model)
    return [record for record in records if isinstance(record, drodetect.Event)]


@pytest.fixture(scope="module")
def logged(tmp_path_factory):
    """A log of two alarms from the same fans, and one from a drone. The ids are in that order."""
    folder, fans = tmp_path_factory.mktemp("site"), site_sound(40, 0, FANS)
    sounds = [fans[: 10 * RATE], fans[30 * RATE :], site_sound(10, 1, Airframe())]
    for number, sound in enumerate(sounds):
        soundfile.write(folder / f"{number}.wav", sound, RATE)
    command = ["-m", "gnuradio.drodetect", "detect", folder, "--log", folder / "log.sqlite"]
    subprocess.run([sys.executable, *command, "--jobs=1"], check=True, capture_output=True)
    with LogReader(folder / "log.sqlite") as reader:
        ids = [event["id"] for event in sorted(reader.events(), key=lambda e: e["recording"])]
        reader.mark(ids[1], "false")
        reader.mark(ids[2], "true")
    return folder / "log.sqlite", ids, sounds


@pytest.fixture
def site(logged, tmp_path, monkeypatch):
    monkeypatch.setattr(quieten, "_DRONES", 40)
    monkeypatch.setattr(quieten, "_VARIANTS", 30)
    return shutil.copy(logged[0], tmp_path / "log.sqlite"), *logged[1:]


def test_the_sound_stays_quiet_when_it_returns_until_that_is_undone(site, caplog, tone_model):
    log, ids, (_, fans_later, drone) = site
    base, path = load_model(DEFAULT_AUDIO_MODEL), site_model_path(log)
    follower = SiteModelFollower(base, path)
    assert follower.current() is base
    said = run("quieten", ids[0], "--log", log).stdout
    assert "raises no alarm. Nor would 1 of 1 other" in said and "on simulated drones" in said
    assert said == run("quieten", "--log", log).stdout
    assert follower.current().path == path
    assert not events(fans_later, path) and events(drone, path)
    features = drodetect.features(np.concatenate(site[2]), RATE).values
    assert (follower.current().scores(features) <= base.scores(features) + 1e-5).all()

    other = SiteModelFollower(load_model(tone_model), path)
    assert other.current().path == tone_model and "made from another model" in caplog.text

    first = path.read_bytes()
    run("quieten", ids[1], "--log", log)
    assert [sound.event_id for sound in read_quietened(path).sounds] == ids[:2]
    corrections = [quieten._correction(sound) for sound in read_quietened(path).sounds]
    plain = ScoredWindows(None, base.scores(features), base.outputs(features)["embedding"])
    expected = quieten.quietened_scores(plain, corrections)
    np.testing.assert_allclose(follower.current().scores(features), expected, atol=0.01)
    run("quieten", ids[1], "--undo", "--log", log)
    assert path.read_bytes() == first
    assert "No sound" in run("quieten", ids[0], "--undo", "--log", log).stdout
    assert follower.current() is base and not path.exists()

    path.write_bytes(first[:1000])
    assert follower.current() is base and "damaged" in caplog.text


def test_what_would_deafen_the_station_is_refused(site, monkeypatch):
    log, ids, _ = site
    assert "is marked as a true alarm" in run("quieten", ids[2], "--log", log, status=2).stderr
    monkeypatch.setattr(quieten, "LEAST_KEPT", 1.01)
    assert "too like a drone" in run("quieten", ids[0], "--log", log, status=2).stderr
    assert not site_model_path(log).exists()


def test_a_sound_is_never_quietened_at_the_price_of_an_alarm_marked_true(site):
    log, ids, (_, same_sound, _) = site
    with LogReader(log) as reader:
        reader.mark(ids[1], "true")
    try:
        quieten.quieten(log, ids[0])
    except drodetect.InputError as refusal:
        assert "1 of the alarms marked true would be missed" in str(refusal)
    else:
        assert events(same_sound, site_model_path(log))


def test_a_station_is_quietened_from_its_page_and_stays_so(tmp_path, pulse, page):  # noqa: F811
    pulse.sound = np.tile(site_sound(20, 0, FANS)[:, None] * 32767, 6).astype(np.int16)
    options = ["--radio=none", "--array=none", "--port=0", "--log", tmp_path / "log.sqlite"]

    def open_page(monitor):
        page.goto(next(line for line in monitor.process.stderr if "live page" in line).split()[-1])

    def press(name):
        page.get_by_role("button", name=name, exact=True).first.click(timeout=60_000)

    with Monitor(*options, stderr=subprocess.PIPE) as monitor:
        open_page(monitor)
        press("False alarm")
        press("Quieten this sound")
        expect(page.locator("#quietened")).to_contain_text("on simulated drones", timeout=250_000)
        quiet = monitor.expect(len(monitor.lines), type="window", detected=False)
        assert quiet["model"].startswith("log.site@")

    with Monitor(*options, stderr=subprocess.PIPE) as monitor:
        open_page(monitor)
        assert monitor.expect(type="window")["model"] == quiet["model"]
        press("Drone")  # It was one after all.
        monitor.expect(type="window", model=load_model(DEFAULT_AUDIO_MODEL).identity, detected=True)
        expect(page.locator("#quietened-panel")).to_be_hidden()
