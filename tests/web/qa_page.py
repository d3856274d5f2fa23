"""A station's page in Chromium, live and from a log."""

import json
import math
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, closing
from functools import partial
from types import SimpleNamespace

import httpx
import numpy as np
import pytest
from gnuradio.drodetect import live_clock
from gnuradio.drodetect.chunk import Chunk
from gnuradio.drodetect.place import Place
from gnuradio.drodetect.records import Drone, Health, SeenLink, Sighting, Status, replace
from gnuradio.drodetect.store.log import Log
from gnuradio.drodetect.store.log_reader import LogReader
from gnuradio.drodetect.store.run import Run
from gnuradio.drodetect.web.columns import ColumnMaker
from gnuradio.drodetect.web.feed import LiveFeed, LogFeed
from gnuradio.drodetect.web.page_address import PageAddress
from gnuradio.drodetect.web.quietening import Quietener
from gnuradio.drodetect.web.routes import page_routes
from gnuradio.drodetect.web.server import PageServer
from PIL import Image
from playwright.sync_api import expect
from support_browser import LAPTOP, PHONE, browser, page  # noqa: F401
from support_core import RATE, sound, write_sound
from support_devices import wait_for
from support_outputs import DIES_WITH_US, HOSTILE, Script, alarm, mosquitto, serving, window  # noqa: F401
from support_site import PLANE, MadeUpStation

# ruff: noqa: F811

TOKEN = "correct horse battery"
BRIGHTEST_ROW = """canvas => {
  const column = canvas.getContext("2d").getImageData(canvas.width - 12, 0, 1, canvas.height).data;
  const green = column.filter((_, index) => index % 4 == 1);
  return 1 - green.indexOf(Math.max(...green)) / canvas.height;
}"""
OVERFLOWS = "document.documentElement.scrollWidth > innerWidth"

# Notes what the page would have played and notified.
LISTEN = """
window.notes = [];
window.Notification = class { constructor(_, { body }) { notes.push(body); } close() {} };
window.GainNode = class extends GainNode {
  connect(to) {
    if (to instanceof AudioDestinationNode) window.volume = this;
    return super.connect(to);
  }
};
"""
IS_LOUD = "volume.gain.value > 0 && volume.context.state == 'running'"
FENCE = [[7.999, 46.9995], [8.001, 46.9995], [8.001, 47.001], [7.999, 47.001], [7.999, 46.9995]]


def until(page, expression):
    wait_for(lambda: page.evaluate(expression))


@pytest.fixture
def station(tmp_path, monkeypatch):
    """A live station behind a token. `tell` gives it records."""
    monkeypatch.setattr("gnuradio.drodetect.decision.status.SILENT_FOR_S", 600.0)
    run = Run(station=HOSTILE.replace("+", ""), place=Place(heading_deg=90))
    feed = LiveFeed(run)
    with (
        Log(tmp_path / "log", max_age_days=math.inf) as log,
        closing(Script(partial(log.write, run), feed.push)) as script,
    ):
        address = PageAddress(port=0, token=TOKEN)
        with closing(PageServer(page_routes(feed, log.path, audio_model=""), address)) as server:
            server.start()
            yield SimpleNamespace(
                run=run, feed=feed, log=log, server=server, script=script, tell=script.push,
                url=f"{server.url}?token={TOKEN}",
            )  # fmt: skip


def test_at_a_glance(page, station):
    page.goto(station.server.url)
    expect(page.get_by_text("That is not the token")).to_be_hidden()
    page.get_by_label("token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_text("That is not the token")).to_be_visible()
    assert "wrong" not in page.url
    page.get_by_label("token").fill(TOKEN)
    page.keyboard.press("Enter")
    headline = page.locator("#headline")
    expect(headline).to_have_text("Starting")
    assert page.url == station.server.url

    maker = ColumnMaker("audio", RATE, is_iq=False)
    station.feed.add_columns(maker.push(Chunk(sound(4, [(0, 4)])[:, None])))
    station.tell(window(3.0), window(3.0, sensor="rf"))
    expect(headline).to_have_text("Clear")
    expect(page.locator("#name")).to_have_text(station.run.station)
    assert page.locator("#spectrum-audio").evaluate(BRIGHTEST_ROW) == pytest.approx(
        1000 / 4000, abs=0.02
    )

    link = SeenLink("droneid", 2414.5e6, 0, 9e6, -30, 9)
    station.tell(window(4.0, 5, azimuth_deg=45.0), window(4.0, 9, "rf", links=[link]), alarm())
    expect(headline).to_have_text("Drone")
    expect(page.locator("#bearing")).to_have_text("045°")
    expect(page.locator("#explanation")).to_contain_text("to the north-east (045°)")
    expect(page.locator(".event")).to_contain_text("now, ")
    expect(page.locator("#links")).to_contain_text("droneid2414.5 MHz")

    station.tell(alarm(end_s=5.0), Health("rf", "down", HOSTILE))
    expect(headline).to_have_text("Partly deaf")
    expect(page.locator("#sensors")).to_contain_text(HOSTILE)
    station.tell(Health("audio", "down"))
    expect(headline).to_have_text("Deaf")
    station.tell(Health("audio", "ok"), Health("rf", "ok"), window(9.0), window(9.0, sensor="rf"))
    expect(headline).to_have_text("Clear")

    station.tell(Health("log", "down", "the disk is full"))
    expect(headline).to_have_text("Fault")

    station.server.close()
    expect(headline).to_have_text("Connection lost")
    expect(page).to_have_title("Connection lost · drodetect")


def test_an_alarm_sounds_until_anyone_acknowledges_it(page, station):
    page.add_init_script(LISTEN)
    station.tell(window(1.0), window(1.0, sensor="rf"))
    page.goto(station.url)
    page.locator("#headline").click()  # A browser plays nothing before a first touch.
    expect(page.locator("#headline")).to_have_text("Clear")
    assert not page.evaluate(IS_LOUD)

    now_s = live_clock.now_s()
    station.tell(alarm(1, now_s), alarm(1, now_s, now_s + 2))
    until(page, IS_LOUD)  # Though the drone has gone.
    colleague = {"headers": {"Authorization": f"Bearer {TOKEN}"}, "trust_env": False}
    names = {"names": [station.run.event_id(1)]}
    httpx.post(f"{station.server.url}api/acknowledge", json=names, **colleague).raise_for_status()
    until(page, f"!({IS_LOUD})")
    expect(page.locator(".event")).to_contain_text("acknowledged at")

    for _ in range(2):  # Each outage needs its own.
        station.tell(Health("rf", "down"))
        until(page, IS_LOUD)
        page.get_by_role("button", name="Acknowledge").click()
        expect(page.locator("#ringing")).to_contain_text("Acknowledged at")
        until(page, f"!({IS_LOUD})")
        station.tell(Health("rf", "ok"), window(9.0, sensor="rf"))
        expect(page.locator("#ringing")).to_be_hidden()
    notes = page.evaluate("notes")
    assert notes[0].startswith("Drone alarm at") and notes[1:] == ["Down: radio"] * 2
    with LogReader(station.log.path) as log:
        assert len(log.remarks(station.run.station, 0)) == 3


def test_a_false_alarm_can_be_quietened(page, station, tmp_path, monkeypatch):
    asked = []
    monkeypatch.setattr(Quietener, "_run", lambda _, *job: asked.append(job) or "too like a drone")
    station.tell(alarm(end_s=3.0))
    station.log.add_evidence(station.run, 1, "audio", write_sound(tmp_path / "audio.wav", 1))
    page.goto(station.url)
    page.get_by_text("False alarm").click()
    page.get_by_text("Quieten this sound").click()
    expect(page.locator("#quietened")).to_contain_text("too like a drone")
    assert asked == [(station.run.event_id(1), True)]


def test_a_silence_is_set_on_purpose_and_can_be_extended(page, station):
    station.tell(window(1.0))
    page.goto(station.url)
    page.get_by_role("button", name="Silence alerts").click()
    page.get_by_label("Length of the silence").press("ArrowDown")
    page.get_by_label("Reason").fill(HOSTILE)
    with LogReader(station.log.path) as log:
        assert log.current_silence() is None
        # The request works, but its answer is lost.
        page.route("**/api/silence", lambda route: (route.fetch(), route.abort()), times=1)
        page.get_by_text("Silence from now").click()
        expect(page.locator("#notice")).to_contain_text(f"{time.gmtime(time.time() + 3600)[0]}, ")
        expect(page.locator("#notice")).to_contain_text(HOSTILE)
        expect(page.locator("#failure")).to_be_hidden()

        page.get_by_text("Extend the silence").click()
        page.get_by_label("Length of the silence").select_option("For 4 hours")
        page.get_by_text("Silence from now").click()
        wait_for(lambda: log.current_silence()["end_utc"] > time.time() + 14_000)
        first, second = log.query("SELECT * FROM silences ORDER BY start_utc")
        assert (first["end_utc"], second["reason"]) == (second["start_utc"], HOSTILE)
        page.get_by_text("Resume alerts").click()
        expect(page.locator("#notice")).to_be_hidden()
        assert log.current_silence() is None


def test_events_on_a_phone(page, station, tmp_path):
    station.tell(*(alarm(number, 10.0 * number, 10.0 * number + 5) for number in range(1, 15)))
    Image.fromarray(np.zeros((40, 900), np.uint8)).save(tmp_path / "audio.png")
    station.log.add_evidence(station.run, 13, "audio_picture", tmp_path / "audio.png")
    station.log.add_evidence(station.run, 13, "audio", write_sound(tmp_path / "audio.wav", 3))
    page.set_viewport_size(PHONE)
    page.goto(station.url)
    card, event_id = page.locator(".event", has=page.locator("audio")), station.run.event_id(13)
    card.scroll_into_view_if_needed()
    expect(card.get_by_alt_text("Spectrogram")).to_have_js_property("naturalWidth", 900)
    expect(card.locator("audio")).to_have_js_property("duration", 3)
    expect(page.locator(".event").first).to_contain_text("No evidence was saved")
    expect(page.locator("#headline")).to_be_in_viewport()

    with LogReader(station.log.path) as log:
        card.get_by_label("Note").fill(HOSTILE)
        log.mark(event_id, None, "a colleague's")
        card.get_by_text("False alarm").dblclick()
        expect(card.get_by_text("False alarm")).to_have_attribute("aria-pressed", "true")
        card.locator("audio").evaluate("audio => ((audio.loop = true), audio.play())")
        card.get_by_label("Note").focus()
        before = card.get_by_label("Note").bounding_box()["y"]
        station.tell(alarm(15, 150.0))
        expect(page.locator("#event-count")).to_contain_text("of 15 events")
        expect(page.locator("#headline")).to_have_text("Drone")
        assert card.get_by_label("Note").bounding_box()["y"] == pytest.approx(before, abs=2)
        expect(card.locator("audio")).to_have_js_property("paused", False)
        assert [log.event(event_id)[key] for key in ("mark", "note")] == ["false", "a colleague's"]

        card.get_by_text("Save note").click()
        expect(card).to_contain_text('changed the note to "a colleague\'s"')
        card.get_by_text("Save note").click()
        wait_for(lambda: log.event(event_id)["note"] == HOSTILE)
    assert not page.evaluate(OVERFLOWS)

    page.get_by_text("Older").click()
    expect(page.locator("#event-count")).to_have_text("13 to 15 of 15 events")
    station.tell(alarm(15, 150.0, 155.0), alarm(16, 160.0, 165.0))
    page.reload()
    expect(page.locator("#event-count")).to_have_text("14 to 16 of 16 events")


def test_finding_an_event(page, station):
    earlier = Run(start_utc=1_767_268_800)  # Noon on 2026-01-01.
    for day in range(30):
        event = alarm(day + 1, day * 86_400.0, day * 86_400.0 + 5, serials=[f"SN{day:02}"])
        station.log.write(earlier, replace(event, sensors=("rf",) if day % 10 else ("audio",)))
    with LogReader(station.log.path) as log:
        log.mark(earlier.event_id(11), "true")
    page.goto(station.url)
    first, count = page.locator(".event h3").first, page.locator("#event-count")
    page.get_by_label("Up to the day").fill("2026-01-08")
    expect(first).to_contain_text("8 Jan 2026")
    page.get_by_text("Newer").click()
    expect(first).to_contain_text("20 Jan 2026")
    page.get_by_text("Newest").click()
    page.get_by_label("Sensor", exact=True).select_option("Microphone")
    expect(count).to_have_text("3 events")
    page.get_by_label("Mark", exact=True).select_option("Not marked")
    expect(count).to_have_text("2 events")
    page.get_by_label("Serial number").fill("n2")
    page.keyboard.press("Enter")
    expect(count).to_have_text("1 event")
    page.reload()
    expect(first).to_contain_text("21 Jan 2026")
    expect(page.get_by_label("Serial number")).to_have_value("n2")


def test_a_friendly_drone_and_a_possible_one_are_shown_and_ring_no_bell(page, station):
    station.script.close()
    page.goto(station.url)
    drones = []
    for north_m in (0, 50, 100):
        where = (*PLANE.degrees(0, north_m), 30.0, *PLANE.degrees(-40, 0))
        said = Sighting("rf", live_clock.now_s() + north_m / 50, "remote-id", HOSTILE, None, *where)
        drones = [Drone(1, replace(said, track=1), friendly=True, borne_out_by=("audio",))]
        station.log.write(station.run, drones[0].sighting)

    def is_shown():
        station.feed.push(Status(0.0, "clear", {}, None, possible=True, drones=drones))
        track = page.locator("#map [data-tone=good] .track")
        return track.count() and len(track.get_attribute("points").split()) == 3

    wait_for(is_shown)
    expect(page.locator("#headline")).to_have_text("Possible drone")
    for text in (HOSTILE, "friendly", "Pilot at 47.00000, 7.99947", "Borne out by the microphone"):
        expect(page.locator("#drones")).to_contain_text(text)
    expect(page.locator("#map .pilot")).to_be_visible()
    expect(page.locator("#acknowledge")).to_be_hidden()


def test_a_picture_lies_under_the_map_where_its_bounds_say(page, tmp_path):
    Image.new("RGB", (30, 20)).save(tmp_path / "site.png")
    with Log(tmp_path / "log") as log:
        log.begin(Run(place=Place(*PLANE.degrees(100, 50))))
    bounds_deg = (*PLANE.degrees(0, 0), *PLANE.degrees(400, 200))
    routes = page_routes(LogFeed(log.path), log.path, tmp_path / "site.png", bounds_deg)
    with closing(PageServer(routes, PageAddress(port=0))) as server:
        server.start()
        with page.expect_response("**/api/map/picture") as fetched:
            page.goto(server.url)
        picture, dot = (page.locator(f"#map {s}").bounding_box() for s in ("image", ".station"))
        scale_m = float(page.locator("#map .scale").text_content().removesuffix(" m"))
        ruler_px = page.locator("#map .ruler").evaluate("line => line.getTotalLength()")
    assert fetched.value.ok
    assert picture["width"] * scale_m / ruler_px == pytest.approx(400, rel=0.01)
    for edge, side, share in (("x", "width", 0.25), ("y", "height", 0.75)):
        assert dot[edge] + dot[side] / 2 == pytest.approx(
            picture[edge] + share * picture[side], abs=2
        )


def test_the_page_of_a_site(page, mosquitto, tmp_path):
    url, headline = mosquitto.start().url, page.locator("#headline")
    (tmp_path / "site.json").write_text(json.dumps({"type": "Polygon", "coordinates": [FENCE]}))
    places_m = {"east": (100, 0), HOSTILE.replace("+", ""): (-100, 0)}
    arguments = ("--mqtt", url, "--log", tmp_path / "hub", "--map", tmp_path / "site.json")
    with serving(*arguments) as page_url, ExitStack() as stack:
        page.set_viewport_size(LAPTOP)
        page.goto(page_url)
        east, west = (
            stack.enter_context(closing(MadeUpStation(tmp_path, url, *placed).start()))
            for placed in places_m.items()
        )
        expect(page.locator("#map .station")).to_have_count(2)
        expect(page.locator("#map .site")).to_be_visible()
        east.hear((0, 100))
        expect(page.locator("#explanation")).to_contain_text("east, to the north-west (315°) of it")
        for _ in range(3):
            for station in (east, west):
                station.hear((0, 100))
        expect(page.locator(".event")).to_contain_text(
            "{:.5f}, {:.5f}".format(*PLANE.degrees(0, 100))
        )
        expect(page.locator("#map .ellipse")).to_be_visible()

        mosquitto.subscribe("none").publish("drodetect/east/alert", "rubbish")
        expect(page.locator("#dropped")).to_contain_text("1 malformed message")
        mosquitto.stop()
        expect(headline).to_have_text("Broker lost")
        expect(page.locator(".event")).to_contain_text("out of contact")
        for station in (east, west):
            station.hear(None)
        mosquitto.start()
        expect(page.locator("#map-note")).to_contain_text("Over")
        expect(page.locator(".event")).not_to_contain_text("out of contact")
        expect(page.locator("#map .ellipse")).to_have_count(0)
        expect(headline).to_have_text("Clear")
        west.stop()
        expect(page.locator("#explanation")).to_have_text("2 stations: 1 offline, 1 clear.")
        page.on("dialog", lambda dialog: dialog.accept())
        page.get_by_text("Retire").click()
        expect(headline).to_have_text("Clear")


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
