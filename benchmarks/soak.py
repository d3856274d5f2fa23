"""Does a station keep every sample, and its memory flat?

    .venv/bin/python benchmarks/soak.py live --minutes 20
    .venv/bin/python benchmarks/soak.py audio --hours 24

`live` runs `monitor` in real time on stand-in devices under the real drivers: a 20 MS/s scan of
busy simulated air, and six channels of sound, with the log, evidence and page. `audio` feeds the
same station six channels as fast as it takes them. In both, a simulated drone keeps coming by.
"""

import os
import re
import sqlite3
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from itertools import pairwise
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # As the command sets it.
sys.path.append(str(Path(__file__).parents[1] / "tests"))

import click
import numpy as np
from gnuradio.drodetect.blocks.base import ChunkSource
from gnuradio.drodetect.blocks.faults import run
from gnuradio.drodetect.blocks.tags import audio_item
from gnuradio.drodetect.chunk import Chunk
from gnuradio.drodetect.recordings.geometry import read_array
from gnuradio.drodetect.rf.scanning import band_plan
from gnuradio.drodetect.simulation.air import site_air
from gnuradio.drodetect.simulation.scene import Scene
from gnuradio.drodetect.station.flowgraph import Input
from gnuradio.drodetect.station.settings import load_settings
from gnuradio.drodetect.station.station import Station
from support_devices import PrivatePulse, StandInHackRF
from support_station import Monitor, air, drone_sound, respeaker_sound

AUDIO_RATE_HZ = 16_000
VIDEO_HZ, AIR_LENGTH = band_plan("5.8").steps[11].center_hz, 1 << 20
VISIT_S = 30
_MAPPING = re.compile(
    r"^\w+-\w+(?: \S+){4} *([^\n]*)\n.*?^Rss: +(\d+).*?^Pss: +(\d+).*?^Anonymous: +(\d+)",
    re.M | re.S,
)


def family(process_id: int) -> list[Path]:
    proc = Path(f"/proc/{process_id}")
    children = " ".join(path.read_text() for path in proc.glob("task/*/children")).split()
    return [proc, *(member for child in children for member in family(int(child)))]


def usage(process_id: int) -> tuple[float, float, float]:
    """For a process and its children: PSS in MB, what it would be alone, and CPU-seconds.

    Other programs that use the same libraries lower the PSS. "Alone" counts each library whole.
    """
    pss_kb, own_kb, library_kb, ticks = 0, 0, Counter(), 0
    for proc in family(process_id):
        ticks += sum(map(int, (proc / "stat").read_text().rpartition(") ")[2].split()[11:13]))
        mapped_kb = Counter()
        for name, rss, pss, anonymous in _MAPPING.findall((proc / "smaps").read_text()):
            pss_kb += int(pss)
            is_library = name.startswith("/") and not name.endswith("(deleted)")
            own_kb += int(anonymous if is_library else pss)
            mapped_kb[name] += (int(rss) - int(anonymous)) * is_library
        library_kb |= mapped_kb
    return pss_kb * 1024e-6, (own_kb + library_kb.total()) * 1024e-6, ticks / 100


def report(usages: list[tuple[float, float, float]], log_path: Path, listened_s: float) -> None:
    pss_mb, alone_mb, cpu_s = np.transpose(usages)
    for name, sizes_mb in (("PSS", pss_mb), ("PSS if alone", alone_mb)):
        fifths = ", ".join(f"{np.median(part):.0f}" for part in np.array_split(sizes_mb, 5))
        print(f"{name}, by fifths of the run: {fifths} MB; peak {sizes_mb.max():.0f} MB")
    print(f"{cpu_s.max():.0f} CPU-seconds for {listened_s:.0f} s")
    with closing(sqlite3.connect(log_path)) as log:
        for sensor in ("audio", "rf"):
            query = "SELECT start_s, end_s FROM windows WHERE sensor = ? ORDER BY end_s"
            if spans := log.execute(query, [sensor]).fetchall():
                hole_s = max(0, *(later[0] - earlier[1] for earlier, later in pairwise(spans)))
                covered = f"from {spans[0][0]:.1f} to {spans[-1][1]:.1f} s"
                print(f"{sensor}: {len(spans)} windows {covered}; longest hole {hole_s:.3f} s")
        troubles = log.execute("SELECT sensor, detail FROM health WHERE state != 'ok'").fetchall()
        print(f"health other than ok: {dict(Counter(troubles)) or 'never'}")
        for table in ("events", "evidence"):
            print(f"{table}: {log.execute(f'SELECT count(*) FROM {table}').fetchone()[0]}")
    print(f"log: {log_path.stat().st_size / 1e6:.1f} MB")


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@click.option("--minutes", default=20.0)
def live(minutes: float) -> None:
    sounds = respeaker_sound(Scene(1, VISIT_S, drone=False)), drone_sound(VISIT_S)
    videos = [air(20e6, VIDEO_HZ, AIR_LENGTH, drone=drone) for drone in (False, True)]
    with tempfile.TemporaryDirectory() as folder, closing(PrivatePulse()) as pulse:
        hackrf, log_path = StandInHackRF(Path(folder) / "hackrf"), Path(folder) / "log.sqlite"
        traffic = site_air(1, 1, traffic="busy")
        for step in band_plan("2.4").steps:
            busy = air(20e6, step.center_hz, AIR_LENGTH, drone=False, others=traffic)
            hackrf.air(busy, step.center_hz)
        hackrf.air(videos[0], VIDEO_HZ)
        pulse.sound, was_visiting = sounds[0], False
        environment = os.environ | hackrf.environment | pulse.environment
        with Monitor("--log", log_path, "--port", 0, env=environment) as monitor:
            started_s, usages = monitor.expect(type="window")["seen"], []
            while (elapsed_s := time.monotonic() - started_s) < 60 * minutes:
                if (visiting := 20 < elapsed_s % 120 < 20 + VISIT_S) != was_visiting:
                    pulse.sound, was_visiting = sounds[visiting], visiting
                    hackrf.air(videos[visiting], VIDEO_HZ)
                usages.append(usage(monitor.process.pid))
                time.sleep(2)
            print(f"exit status {monitor.stop()}; radio opened {len(hackrf.calls('process'))} time")
        report(usages, log_path, 60 * minutes)


class LoopedSound(ChunkSource):
    """Ten minutes of quiet with one visit in them, again and again, from a device that drifts."""

    def __init__(self, seconds: int) -> None:
        super().__init__("sound", audio_item(6), buffer_items=AUDIO_RATE_HZ, port="health")
        self._sounds = respeaker_sound(Scene(1, VISIT_S, drone=False)), drone_sound(VISIT_S)
        self._chunks = self._play(seconds)

    def _play(self, seconds: int) -> Iterator[Chunk]:
        for second in range(seconds):
            sound = self._sounds[second % 600 // VISIT_S == 10]
            frames = sound[second % VISIT_S * AUDIO_RATE_HZ :][:AUDIO_RATE_HZ] / np.float32(32768)
            yield Chunk(frames, second * (1 - 50e-6) if second % 600 == 0 else None)

    def next_chunk(self) -> Chunk:
        return next(self._chunks)


@main.command()
@click.option("--hours", default=24.0)
def audio(hours: float) -> None:
    sound = LoopedSound(round(3600 * hours))
    inputs = {"audio": Input.of_sound(sound, AUDIO_RATE_HZ, array=read_array("respeaker"))}
    usages, done = [], threading.Event()

    def measure() -> None:
        while not done.wait(2):
            usages.append(usage(os.getpid()))

    with tempfile.TemporaryDirectory() as folder:
        log_path = Path(folder) / "log.sqlite"
        with Station(load_settings(None, {"log.path": str(log_path)}), inputs, print) as station:
            station.open_outputs()
            threading.Thread(target=measure, daemon=True).start()
            run(station.flowgraph)
            done.set()
        report(usages, log_path, 3600 * hours)


if __name__ == "__main__":
    main()
