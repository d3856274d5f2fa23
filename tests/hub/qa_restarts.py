"""The hub, the broker and the stations stop and start in every order, in the middle of a flight."""

import threading
import time
from contextlib import ExitStack, closing, contextmanager
from itertools import permutations

import numpy as np
import pytest
from gnuradio.drodetect import live_clock
from gnuradio.drodetect.hub import catch_up
from gnuradio.drodetect.web.state import page_state
from playwright.sync_api import expect
from support_browser import LAPTOP, PHONE, browser, page  # noqa: F401
from support_devices import wait_for
from support_outputs import Mosquitto
from support_site import PLANE, MadeUpStation, ServedHub

# ruff: noqa: F811

ORDERS = list(permutations(("hub", "broker", "stations")))
PLACES_M = {"gate": (-60.0, 0.0), "yard": (60.0, 0.0)}
WATCH_HEADLINE = """() => {
  window.headlines = new Set();
  const headline = document.getElementById("headline");
  new MutationObserver(() => headlines.add(headline.textContent))
    .observe(headline, { childList: true });
}"""


class Site:
    """`heard` holds the seconds in which both stations heard the drone; `states`, what the hub
    said meanwhile.
    """

    def __init__(self, folder, stack):
        self.broker = stack.enter_context(closing(Mosquitto(folder))).start()
        url, self._lock = self.broker.url, threading.Lock()
        self.hub = stack.enter_context(closing(ServedHub(folder, url))).start()
        self.stations = [
            stack.enter_context(closing(MadeUpStation(folder, url, name, place_m))).start()
            for name, place_m in PLACES_M.items()
        ]
        self.began_utc, self.heard, self.states = time.time(), set(), set()
        self._deaf_until_s = 0.0

    def drone_m(self, utc):
        return np.array([40.0 * np.sin((utc - self.began_utc) / 20), 80.0])

    def switch(self, part, *, on):
        with self._lock:
            for each in self.stations if part == "stations" else [getattr(self, part)]:
                each.start() if on else each.stop()
            if part == "stations":  # A detector takes a moment to alarm, and is "clear" till then.
                self._deaf_until_s = live_clock.now_s() + 0.5

    def restart(self, stops, starts):
        """Time passes with each part down, and the next step waits for nothing to reconnect."""
        for parts, on in ((stops, False), (starts, True)):
            for part in parts:
                self.switch(part, on=on)
                time.sleep(0.3)

    @contextmanager
    def flying(self):
        landed = threading.Event()
        flight = threading.Thread(target=self._fly, args=(landed,))
        flight.start()
        try:
            wait_for(lambda: "drone" in self.states)
            self.states.clear()
            yield
        finally:
            landed.set()
            flight.join()
        for station in self.stations:
            station.hear(None)

    def wait_for_alarm(self):
        wait_for(lambda: [s["state"] for s in self.hub.get("state")["stations"]] == ["drone"] * 2)

    def check_track(self):
        def is_whole():
            (incident, *_), fixes = self.hub.incidents(), self._fixes()
            return (
                incident["state"] == "ended" and {int(f["time_utc"]) for f in fixes} >= self.heard
            )

        wait_for(is_whole)
        (incident,) = self.hub.incidents()
        assert incident["stations"] == sorted(PLACES_M) and len(self.heard) > 2
        for fix in self._fixes():
            place_m = PLANE.metres(fix["latitude_deg"], fix["longitude_deg"])
            assert np.hypot(*(place_m - self.drone_m(fix["time_utc"]))) < 3
        assert "drone" in self.states and not self.states & {"clear", "possible", "fault"}
        assert self.hub.get("state")["dropped"] == 0

    def _fixes(self):
        return [fix for found in self.hub.get("tracks")["incidents"] for fix in found["fixes"]]

    def _fly(self, landed):
        while not landed.wait(0.1):
            with self._lock:
                now_s = live_clock.now_s()
                middle_utc = live_clock.utc_of(now_s - 0.5)
                is_heard = now_s > self._deaf_until_s and self.stations[0].script
                for station in filter(lambda station: station.script, self.stations):
                    station.hear(self.drone_m(middle_utc) if is_heard else None, now_s)
                if is_heard and 0.1 < middle_utc % 1 < 0.9:
                    self.heard.add(int(middle_utc))
                if self.hub.hub:
                    self.states.add(page_state(self.hub.hub.snapshot(), self.hub.log_path)["state"])


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.setattr(catch_up, "ASK_BUSY_S", 1.0)
    monkeypatch.setattr("gnuradio.drodetect.alerts.announcer.STATUS_EVERY_S", 1.0)
    with ExitStack() as stack:
        yield Site(tmp_path, stack)


@pytest.mark.parametrize("stops", ORDERS, ids="-".join)
def test_every_order_ends_with_one_incident_and_its_whole_track(site, stops):
    with site.flying():
        for starts in ORDERS:
            site.restart(stops, starts)
            site.wait_for_alarm()
    site.check_track()


@pytest.mark.parametrize(("size", "stops"), [(LAPTOP, ORDERS[0]), (PHONE, ORDERS[-1])])
def test_the_page_never_says_clear_meanwhile(site, page, size, stops):
    page.set_viewport_size(size)
    page.goto(site.hub.url)
    with site.flying():
        expect(page.locator("#headline")).to_have_text("Drone")
        page.evaluate(WATCH_HEADLINE)
        for starts in ORDERS:
            site.restart(stops, starts)
            site.wait_for_alarm()
            expect(page.locator("#headline")).to_have_text("Drone")
        headlines = page.evaluate("[...headlines]")
    assert "Drone" in headlines and "Clear" not in headlines
    site.check_track()
    expect(page.locator("#headline")).to_have_text("Clear")
    expect(page.locator("#event-count")).to_have_text("1 incident")
    expect(page.locator("#map-note")).to_contain_text("Over")
    assert page.locator("#map .crossing").count() >= len(site.heard)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
