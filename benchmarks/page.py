"""The page, `report` and `export` on a month of a station's log and of a site's,
and what the page costs a live station."""

import argparse
import math
import os
import resource
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import httpx
import numpy as np
from gnuradio import blocks, drodetect, gr
from gnuradio.drodetect.blocks.base import FiniteSource
from gnuradio.drodetect.blocks.tags import iq_item
from gnuradio.drodetect.chunk import Chunk
from gnuradio.drodetect.hub.hub_log import HubLog
from gnuradio.drodetect.place import Place, Plane
from gnuradio.drodetect.store.log import Log
from gnuradio.drodetect.store.run import Run
from gnuradio.drodetect.store.sync import EventCopy, RunCopy
from support_browser import chromium
from support_outputs import alarm, serving, window

HOUR_S = 3600
IQ_RATE_HZ, IQ_SECONDS, TRANSFER = 20e6, 8.0, 131_072
# Each copies the first hour's rows to the hour that begins `shift` seconds later.
COPIES = [
    """INSERT INTO windows SELECT run, sensor, start_s + :shift, end_s + :shift, end_utc + :shift,
    score, threshold, model, details FROM windows WHERE rowid <= :windows""",
    """INSERT OR IGNORE INTO peaks
    SELECT minute_utc + :shift, run, sensor, margin FROM first_peaks""",
]
# Notes when the banner, the events and the listening had all been drawn.
NOTE_OPENING = """new MutationObserver(() => {
  if (document.querySelector(".event") && document.querySelector("#history img")) {
    requestAnimationFrame(() => (document.documentElement.dataset.openedMs ??= performance.now()));
  }
}).observe(document, { childList: true, subtree: true })"""


def write_month(path: Path, days: int) -> None:
    """An hour of windows, repeated, with an event every ten minutes."""
    length_s, rng = days * 24 * HOUR_S, np.random.default_rng(0)
    run = Run(start_utc=time.time() - length_s)
    with Log(path, max_age_days=math.inf, max_bytes=math.inf) as log:
        began_s = time.process_time()
        for half_s in range(1, 2 * HOUR_S + 1):
            for sensor in ("audio", "rf", "fused")[:: 1 if half_s % 2 else 2]:
                log.write(run, window(half_s / 2, rng.normal(-6, 1.5), sensor))
        print(f"logging an hour: {time.process_time() - began_s:.2f} CPU-s")
        log.end(run)
        run.replay = True  # Spares each event its wait for the disk; the run's row is unchanged.
        for number, start_s in enumerate(range(100, length_s, 600), 1):
            log.write(run, alarm(number, start_s, start_s + 40.0))
    with closing(sqlite3.connect(path)) as copy, copy:
        copy.executescript(
            "PRAGMA journal_mode = OFF; CREATE TEMP TABLE first_peaks AS SELECT * FROM peaks"
        )
        (windows,) = copy.execute("SELECT count(*) FROM windows").fetchone()
        for shift in range(HOUR_S, length_s, HOUR_S):
            for sql in COPIES:
                copy.execute(sql, {"shift": shift, "windows": windows})
        copy.execute("UPDATE listening SET end_utc = end_utc + ?", (length_s - HOUR_S,))
        copy.execute("UPDATE runs SET last_s = ?1, last_utc = start_utc + ?1", (length_s,))
    print(
        f"{days} days: {windows * days * 24:,} windows, {number:,} events, "
        f"{path.stat().st_size / 1e9:.2f} GB"
    )


def write_site_month(path: Path, days: int, stations: int) -> None:
    """Each station restarts daily. Every ten minutes, five of them hear a drone for 40 s."""
    first_utc, plane = time.time() - days * 24 * HOUR_S, Plane(47.0, 8.0)
    with HubLog(path) as log, log.transaction():
        runs = {}
        for day in range(days):
            span = (first_utc + day * 24 * HOUR_S, first_utc + (day + 1) * 24 * HOUR_S - 60)
            for number in range(stations):
                place = Place(*plane.degrees(*(120.0 * n for n in divmod(number, 12))), 90.0)
                copy = runs[day, number] = RunCopy(
                    f"{day}r{number}", "", False, False, place, *span
                )
                copy.listening = [(sensor, *span, "ok") for sensor in ("audio", "rf")]
        for visit in range(days * 144):
            start_s = visit % 144 * 600.0 + 100
            for number in range(5):
                copy = runs[visit // 144, (visit * 5 + number) % stations]
                times_utc = [copy.start_utc + start_s + after_s for after_s in (0, 1, 40)]
                copy.events.append(EventCopy(alarm(visit, start_s, start_s + 40), *times_utc))
        for (_, number), copy in runs.items():
            log.add_run(f"mast-{number:03}", copy)
        log.regroup()
        seconds = "(SELECT key AS second FROM json_each(:seconds))"
        for sql in (
            "UPDATE stations SET run = (SELECT max(key) FROM runs WHERE station = name)",
            f"""INSERT INTO bearings SELECT events.id, start_utc + second + value, 45, 1
            FROM events, {seconds}, json_each('[0, 0.5]')""",
            f"""INSERT INTO fixes SELECT id, start_utc + second, 47, 8 + second / 2e4, 20, 9, 0, 5
            FROM events, {seconds} WHERE id NOT IN (SELECT event FROM incidents)""",
        ):
            list(log.query(sql, seconds=str([0] * 40)))
    print(f"{stations} stations: {days * 144 * 5:,} events, {path.stat().st_size / 1e9:.2f} GB")


def descendants_cpu_s(pid: int | str = "self") -> float:
    """Of the server, the browser and its driver."""
    total_s = 0.0
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):
            for child in listing.read_text().split():
                ticks = Path(f"/proc/{child}/stat").read_text().rpartition(")")[2].split()[11:15]
                total_s += sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK") + descendants_cpu_s(
                    child
                )
    return total_s


def time_opening(url: str, browser) -> None:
    times_s, used_s = [], []
    for _ in range(5):
        with browser.new_page() as page:
            page.add_init_script(NOTE_OPENING)
            time.sleep(2)  # A new tab has work of its own to do.
            before_s = descendants_cpu_s()
            page.goto(url)
            opened_ms = page.locator("html[data-opened-ms]").get_attribute("data-opened-ms")
            used_s.append(descendants_cpu_s() - before_s)
            times_s.append(float(opened_ms) / 1e3)
    print(
        f"opening the page: median {statistics.median(times_s):.2f} s, "
        f"and {statistics.median(used_s):.2f} CPU-s in all processes"
    )


def time_requests(path: Path, browser) -> None:
    with serving(path) as url, httpx.Client(base_url=url, trust_env=False) as client:
        newest = client.get("/api/events").json()["events"][0]["id"]
        for title, request in {
            "state and the last minute": "/api/state",
            "newest events": "/api/events",
            "events, 4,000 back": "/api/events?skip=4000",
            "events by serial number": "/api/events?serial=1581",
            "the map's tracks": "/api/tracks",
            "an event's scores": f"/api/events/{newest}/scores",
            "history of 30 days": "/api/history?hours=720",
        }.items():
            times_s = [
                client.get(request).raise_for_status().elapsed.total_seconds() for _ in range(7)
            ]
            print(f"{title}: {1e3 * statistics.median(times_s):.0f} ms")
        time_opening(url, browser)


def time_command(*arguments: object) -> None:
    before_s = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    command = [sys.executable, "-m", "gnuradio.drodetect", *map(str, arguments)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    used_s = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before_s
    print(" ".join(getattr(a, "name", a) for a in arguments) + f": {used_s:.2f} CPU-s")


def core_share(log: Path | None) -> float:
    """Of a flowgraph that takes IQ at a HackRF's pace, with the page if there is a log."""
    samples = np.random.default_rng(0).integers(-9, 9, (TRANSFER, 2), np.int8)

    def transfers():
        began_s = time.monotonic()
        for count in range(int(IQ_SECONDS * IQ_RATE_HZ / TRANSFER)):
            time.sleep(max(0.0, began_s + count * TRANSFER / IQ_RATE_HZ - time.monotonic()))
            yield Chunk(samples)

    flowgraph = gr.top_block()
    source = FiniteSource("radio", iq_item("ci8"), transfers(), "simulated", buffer_items=1 << 21)
    flowgraph.connect(source, blocks.null_sink(2))
    if log:
        page = drodetect.live_page(log=log, iq_rate=IQ_RATE_HZ, sample_format="ci8", port=0)
        flowgraph.connect(source, page)
    flowgraph.start()
    time.sleep(1.0)
    began_s = time.process_time()
    time.sleep(IQ_SECONDS - 2)
    share = (time.process_time() - began_s) / (IQ_SECONDS - 2)
    flowgraph.stop()
    flowgraph.wait()
    return share


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=30)
    parser.add_argument("--stations", type=int, default=200)
    options = parser.parse_args()
    print(f"load average {os.getloadavg()[0]:.1f}")
    with tempfile.TemporaryDirectory() as name, chromium() as browser:
        folder = Path(name)
        cost = core_share(folder / "live.sqlite") - core_share(None)
        print(f"the waterfall at {IQ_RATE_HZ / 1e6:g} MS/s: {cost:.1%} of a core")
        log = folder / "month.sqlite"
        write_month(log, options.days)
        time_requests(log, browser)
        time_command("report", log, "--out", folder / "report.html")
        time_command("export", log)
        write_site_month(site := folder / "site.sqlite", options.days, options.stations)
        time_requests(site, browser)
        time_command("report", site, "--out", folder / "report.html")


if __name__ == "__main__":
    main()
