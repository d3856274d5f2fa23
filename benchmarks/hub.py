"""Many stations on one hub: the time from an alarm at a station to that alarm on the page.

Real parts throughout: each station's publisher, Mosquitto, `drodetect serve --mqtt` and Chromium,
all on this machine. The stations' scores are made up, and they keep no logs.
"""

import argparse
import math
import os
import statistics
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, closing
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from gnuradio.drodetect import live_clock
from gnuradio.drodetect.alerts.mqtt import MqttPublisher
from gnuradio.drodetect.place import Place, Plane
from gnuradio.drodetect.store.run import Run
from playwright.sync_api import expect
from support_browser import chromium
from support_outputs import Mosquitto, alarm, announcing, serving, window

SPACING_M = 120.0
DRONE_M = (500.0, 400.0)
# Notes, for each station, when the browser first drew its tile as an alarm.
WATCH_TILES = """() => {
  window.shownMs = {};
  new MutationObserver(() => requestAnimationFrame(() => {
    for (const name of document.querySelectorAll("#stations [data-tone=alarm] b")) {
      shownMs[name.textContent] ??= Date.now();
    }
  })).observe(document.getElementById("stations"), { childList: true, subtree: true });
}"""


class Mast:
    def __init__(self, number: int, url: str, stack: ExitStack) -> None:
        east_m, north_m = (SPACING_M * step for step in divmod(number, 12))
        place = Place(*Plane(47.0, 8.0).degrees(east_m, north_m), heading_deg=90.0)
        run = Run(station=f"mast-{number:03}", simulated=True, place=place)
        self.name, self.alarms, self.since_s, self.alarm_utc = run.station, 0, None, 0.0
        self._azimuth_deg = math.degrees(math.atan2(DRONE_M[1] - north_m, DRONE_M[0] - east_m))
        self._announcer = stack.enter_context(announcing(run, MqttPublisher(url, run=run)))

    def score(self) -> None:
        score = -5.0 if self.since_s is None else 5.0
        self._announcer.push(window(live_clock.now_s(), score, azimuth_deg=self._azimuth_deg))

    def begin_alarm(self) -> None:
        self.alarms += 1
        self.since_s, self.alarm_utc = live_clock.now_s() - 1, time.time()
        self._announcer.push(alarm(self.alarms, self.since_s))

    def end_alarm(self) -> None:
        self._announcer.push(alarm(self.alarms, self.since_s, live_clock.now_s()))
        self.since_s = None


def keep_scoring(stations: list[Mast], stop: threading.Event) -> None:
    while not stop.wait(0.5):
        for station in stations:
            station.score()


def measure(page, stations: list[Mast], pause_s: float, title: str) -> float:
    page.evaluate("shownMs = {}")
    for station in stations:
        station.begin_alarm()
        time.sleep(pause_s)
    time.sleep(3)
    shown_ms = page.evaluate("shownMs")
    delays_s = [shown_ms.get(s.name, math.inf) / 1e3 - s.alarm_utc for s in stations]
    print(f"{title}: median {statistics.median(delays_s):.2f} s, slowest {max(delays_s):.2f} s")
    return max(delays_s)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stations", type=int, default=200)
    parser.add_argument("--picture", help="Save the page as a PNG file.")
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        broker = stack.enter_context(closing(Mosquitto(folder))).start()
        page = stack.enter_context(chromium()).new_page()
        page.goto(stack.enter_context(serving("--mqtt", broker.url, "--log", folder / "hub")))
        page.evaluate(WATCH_TILES)
        stations = [Mast(number, broker.url, stack) for number in range(options.stations)]
        stack.callback((stop := threading.Event()).set)
        threading.Thread(target=keep_scoring, args=(stations, stop), daemon=True).start()
        all_clear = f"{len(stations)} stations: {len(stations)} clear."
        expect(page.locator("#explanation")).to_have_text(all_clear)
        print(f"{len(stations)} stations; load average {os.getloadavg()[0]:.1f}")

        slowest_s = []
        for alarmed, pause_s, title in (
            (stations[::5], 0.37, f"{len(stations[::5])} alarms, one after another"),
            (stations, 0.0, "every station at once"),
        ):
            slowest_s.append(measure(page, alarmed, pause_s, title))
            if options.picture and pause_s:
                page.screenshot(path=options.picture, full_page=True)
            for station in alarmed:
                station.end_alarm()
            expect(page.locator("#explanation")).to_have_text(all_clear)
        expect(page.locator("#dropped")).to_be_empty()
    sys.exit(0 if max(slowest_s) < 1.0 else "An alarm took more than a second to show.")


if __name__ == "__main__":
    main()
