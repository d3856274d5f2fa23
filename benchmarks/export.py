"""A made-up day's windows as CSV: `drodetect export` beside pandas, in CPU time."""

import random
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from gnuradio.drodetect.records import WatchedBand, Window
from gnuradio.drodetect.store.log import Log
from gnuradio.drodetect.store.run import Run

DAY_S = 86_400
# It writes the stored columns alone, and so does less than `export`.
PANDAS = """
import sqlite3, sys, pandas
table = pandas.read_sql("SELECT * FROM windows", sqlite3.connect(sys.argv[1]))
table.to_csv(sys.argv[2], index=False)
"""


def write_day(path: Path, *, detailed: bool) -> None:
    """Sound and fusion twice a second, and the radio once."""
    run, draw = Run(start_utc=1.7e9, replay=True), random.Random(0)
    bands = tuple(WatchedBand(2.4e9 + n * 15e6, 2.415e9 + n * 15e6, 0.16) for n in range(6))
    with Log(path) as log:
        for half_s in range(2, 2 * DAY_S + 2):
            for sensor in ("audio", "rf", "fused")[:: 1 if half_s % 2 else 2]:
                bearing = {"azimuth_deg": float(draw.randrange(360)), "azimuth_confidence": 0.25}
                details = ({"spans": bands} if sensor == "rf" else bearing) if detailed else {}
                times_s, score = (half_s / 2 - 1, half_s / 2), draw.gauss(-6, 1.5)
                log.write(run, Window(sensor, *times_s, score, 0.0, "model@1", **details))


def least_cpu_s(*arguments: object) -> float:
    times_s = []
    for _ in range(3):
        before_s = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run([sys.executable, *map(str, arguments)], check=True)
        times_s.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before_s)
    return min(times_s)


if __name__ == "__main__":
    for detailed, title in ((False, "scores alone"), (True, "with bearings and bands")):
        with tempfile.TemporaryDirectory() as folder:
            log, out = Path(folder, "log"), Path(folder, "windows.csv")
            write_day(log, detailed=detailed)
            export = ("-m", "gnuradio.drodetect", "export", log, "--what=windows", "--out", out)
            ours_s, theirs_s = least_cpu_s(*export), least_cpu_s("-c", PANDAS, log, out)
            print(f"{title}: export {ours_s:.2f} CPU-s, pandas {theirs_s:.2f}")
