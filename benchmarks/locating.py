"""How well three simulated stations locate a fly-by, through the detector, a broker and the hub."""

import argparse
import cmath
import math
import sys
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import numpy as np
from gnuradio.drodetect.store.log_reader import LogReader
from support_devices import wait_for
from support_flyby import STATIONS, fly_by, hear, offset_m
from support_outputs import Mosquitto
from support_site import ServedHub


def locate(scene, folder: Path) -> dict:
    with (
        closing(Mosquitto(folder)) as broker,
        closing(ServedHub(folder, broker.start().url)) as hub,
    ):
        hub.start()
        with ExitStack() as stack:
            for name in STATIONS:
                hear(scene, name, broker.url, stack)
        offline = ["offline"] * len(STATIONS)
        wait_for(lambda: [s["state"] for s in hub.get("state")["stations"]] == offline)
    with LogReader(hub.log_path) as log:
        return {"incidents": {e["incident"] for e in log.events()}, "track": list(log.fixes())}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=100)
    parser.add_argument("--flights", type=int, default=10)
    parser.add_argument("--source-db", type=float, default=80.0, help="The drone, at 1 m.")
    options = parser.parse_args()
    misses_m, majors_m, inside, single, flown_s = [], [], [], 0, 0.0
    for seed in range(options.first_seed, options.first_seed + options.flights):
        scene = fly_by(seed, options.source_db)
        with tempfile.TemporaryDirectory() as folder:
            seen = locate(scene, Path(folder))
        single += len(seen["incidents"]) == 1
        flown_s += scene.path.end_s - scene.path.start_s
        for fix in seen["track"]:
            east_m, north_m = offset_m(scene, fix)
            turned = complex(north_m, east_m) / cmath.rect(
                1, math.radians(fix["major_bearing_deg"])
            )
            inside.append(
                math.hypot(turned.real / fix["major_m"], turned.imag / fix["minor_m"]) <= 1
            )
            misses_m.append(abs(turned))
            majors_m.append(fix["major_m"])
    print(f"{single} of {options.flights} simulated flights gave exactly one incident")
    print(f"{len(misses_m)} positions in {flown_s:.0f} s of flight")
    print(
        "miss: median {:.1f} m, 95th percentile {:.1f} m".format(*np.percentile(misses_m, [50, 95]))
    )
    print(f"ellipse: median half length {np.median(majors_m):.1f} m, holds {np.mean(inside):.0%}")


if __name__ == "__main__":
    main()
