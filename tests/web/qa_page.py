"""A station's page in Chromium, live and from a log."""

import signal
import subprocess
import sys
import time
from contextlib import closing
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from gnuradio.drodetect.chunk import Chunk
from gnuradio.drodetect.place import Place
from gnuradio.drodetect.records import Health, SeenLink
from gnuradio.drodetect.store.log import Log
from gnuradio.drodetect.store.log_reader import LogReader
from gnuradio.drodetect.store.run import Run
from gnuradio.drodetect.web.columns import ColumnMaker
from gnuradio.drodetect.web.feed import LiveFeed
from gnuradio.drodetect.web.page_address import PageAddress
from gnuradio.drodetect.web.server import PageServer
from gnuradio.drodetect.web.station_routes import station_routes
from PIL import Image
from playwright.sync_api import expect
from support_browser import PHONE, browser, page  # noqa: F401
from support_core import RATE, sound, write_sound
from support_outputs import DIES_WITH_US, HOSTILE, Script, alarm, serving, window

# ruff: noqa: F811

TOKEN = "correct horse battery"
BRIGHTEST_ROW = """canvas => {
  const column = canvas.getContext("2d").getImageData(canvas.width - 12, 0, 1, canvas.height).data;
  const green = column.filter((_, index) => index % 4 == 1);
  return 1 - green.indexOf(Math.max(...green)) / canvas.height;
}"""
OVERFLOWS = "document.documentElement.scrollWidth > innerWidth"


@pytest.fixture
def station(tmp_path, monkeypatch):
    """A live station behind a token. `tell` gives it records."""
    monkeypatch.setattr("gnuradio.drodetect.decision.status.SILENT_FOR_S", 600.0)
    run = Run(station=HOSTILE, place=Place(heading_deg=90))
    feed = LiveFeed(run)
    with (
        Log(tmp_path / "log") as log,
        closing(Script(partial(log.write, run), feed.push)) as script,
    ):
        address = PageAddress(port=0, token=TOKEN)
        with closing(PageServer(station_routes(feed, log.path), address)) as server:
            server.start()
            yield SimpleNamespace(run=run, feed=feed, log=log, server=server, tell=script.push)


def test_at_a_glance(page, station):
    page.goto(station.server.url)
    page.get_by_label("token").fill(TOKEN)
    page.keyboard.press("Enter")
    headline = page.locator("#headline")
    expect(headline).to_have_text("Starting")
    assert page.url == station.server.url

    for column in ColumnMaker("audio", RATE).push(Chunk(sound(4, [(0, 4)])[:, None])):
        station.feed.add_column(column)
    station.tell(window(3.0), window(3.0, sensor="rf"))
    expect(headline).to_have_text("Clear")
    expect(page.locator("#name")).to_have_text(HOSTILE)
    assert page.locator("#audio").evaluate(BRIGHTEST_ROW) == pytest.approx(1000 / 4000, abs=0.02)

    link = SeenLink("droneid", 2414.5e6, 0, 9e6, -30, 9)
    station.tell(window(4.0, 5, azimuth_deg=45.0), window(4.0, 9, "rf", links=[link]), alarm())
    expect(headline).to_have_text("Drone")
    expect(page.locator("#bearing")).to_have_text("045°")
    expect(page.locator("#links")).to_contain_text("droneid2414.5 MHz")

    station.tell(alarm(end_s=5.0), Health("rf", "down", HOSTILE))
    expect(headline).to_have_text("Partly deaf")
    expect(page.locator("#sensors")).to_contain_text(HOSTILE)
    station.tell(Health("audio", "down"))
    expect(headline).to_have_text("Deaf")
    station.tell(Health("audio", "ok"), Health("rf", "ok"), window(9.0), window(9.0, sensor="rf"))
    expect(headline).to_have_text("Clear")

    page.get_by_label("Silence alerts").select_option("For 1 hour")
    expect(page.locator("#notice")).to_contain_text("silenced until")
    with LogReader(station.log.path) as log:
        assert log.current_silence()["end_utc"] == pytest.approx(time.time() + 3600, abs=60)
        page.get_by_text("Resume alerts").click()
        expect(page.locator("#notice")).to_be_hidden()
        assert log.current_silence() is None

    station.server.close()
    expect(headline).to_have_text("Connection lost")
    expect(page).to_have_title("Connection lost · drodetect")


def test_events_on_a_phone(page, station, tmp_path):
    station.tell(*(alarm(number, 10.0 * number, 10.0 * number + 5) for number in range(1, 15)))
    Image.fromarray(np.zeros((40, 900), np.uint8)).save(tmp_path / "audio.png")
    station.log.add_evidence(station.run, 14, "audio_picture", tmp_path / "audio.png")
    station.log.add_evidence(station.run, 14, "audio", write_sound(tmp_path / "audio.wav", 3))
    page.set_viewport_size(PHONE)
    page.goto(f"{station.server.url}?token={TOKEN}")
    card = page.locator(".event").first
    card.scroll_into_view_if_needed()
    expect(card.get_by_alt_text("Spectrogram")).to_have_js_property("naturalWidth", 900)
    expect(card.locator("audio")).to_have_js_property("duration", 3)

    card.get_by_label("Note").fill(HOSTILE)
    card.get_by_text("False alarm").click()
    expect(card.get_by_text("False alarm")).to_have_attribute("aria-pressed", "true")
    card.locator("audio").evaluate("audio => audio.play()")
    with LogReader(station.log.path) as log:
        (marked,) = log.marked_alarms()
        assert (marked.path.name, marked.is_drone) == ("audio.wav", False)
        assert log.event(marked.event_id)["note"] == HOSTILE
    assert not page.evaluate(OVERFLOWS)

    page.get_by_text("Older").click()
    expect(page.locator("#event-count")).to_have_text("13 to 14 of 14 events")
    expect(page.locator(".event")).to_have_count(2)


def test_serve_notices_a_station_that_has_frozen(page, tmp_path):
    script = """
import sys, time
from gnuradio.drodetect.records import Status
from gnuradio.drodetect.store.log import Log, Run
from gnuradio.drodetect import live_clock
log, run = Log(sys.argv[1]), Run()
while True:
    log.write(run, Status(live_clock.now_s(), "clear", {}, None))
    time.sleep(0.5)
"""
    path = tmp_path / "log"
    Log(path).close()
    with serving(path) as url:
        page.goto(url)
        expect(page.locator("#headline")).to_have_text("Nothing logged")
        with subprocess.Popen([*DIES_WITH_US, sys.executable, "-c", script, path]) as writer:
            try:
                expect(page.locator("#headline")).to_have_text("Clear")
                writer.send_signal(signal.SIGSTOP)
                expect(page.locator("#headline")).to_have_text("Lost")
            finally:
                writer.kill()


def test_a_server_that_hangs_is_not_shown_as_clear(page, station):
    station.tell(window(1.0))
    page.goto(f"{station.server.url}?token={TOKEN}")
    expect(page.locator("#headline")).to_have_text("Clear")
    with station.feed._lock:
        expect(page.locator("#headline")).to_have_text("Connection lost")
    expect(page.locator("#headline")).to_have_text("Clear")
