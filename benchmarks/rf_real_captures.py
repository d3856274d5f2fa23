"""The real captures, resampled to a HackRF's 20 MS/s and 8 bits, at random offsets in noise.

Run: python benchmarks/rf_real_captures.py FOLDER

The folder holds SigMF copies of public captures, in rf/drone, rf/other and cellular.
docs/radio-results.md names the repository of each.
"""

import sys
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import support_rf as rf

TRIALS = 20
SNRS_DB = (-15, -10, -5, 0, 5, 20)


def trials(signal, width_hz, snr_db, count, pad_s=0.0):
    for seed in range(1000, 1000 + count):
        offset_hz = np.random.default_rng(seed).uniform(-5e6, 5e6)
        yield rf.links_in(
            rf.received(signal, width_hz, snr_db, offset_hz=offset_hz, pad_s=pad_s, seed=seed)
        )


def main(data):
    for family, read in (("dji-droneid", rf.real_droneid), ("analog-video", rf.real_fpv)):
        signal, width_hz = read(data)
        cells = []
        for snr_db in SNRS_DB:
            found = sum(family in links for links in trials(signal, width_hz, snr_db, TRIALS, 2e-4))
            cells.append(f"{snr_db} dB: {found}/{TRIALS}")
        print(f"| {family} | {' | '.join(cells)} |")
    results = []
    for path in sorted(data.glob("rf/other/*.sigmf-meta")):
        samples, rate_hz = rf.read_capture(path)
        signal, width_hz = (
            rf.resampled(samples, rate_hz, rf.RATE),
            16.6e6 if rate_hz > 15e6 else 2e6,
        )
        for snr_db in (0, 10, 20, 35):
            for version in (signal, np.resize(signal, 500_000)):
                results += trials(version, width_hz, snr_db, 1)
    print(f"other captures, once and looped: a link in {sum(map(bool, results))} of {len(results)}")
    results = []
    for name in ("lte", "v2x-qc9150", "v2x-cmw500"):
        signal, width_hz = rf.real_cellular(data, name)
        for seed, snr_db in enumerate((-5, 0, 5, 10, 20, 35), 1000):
            offset_hz = np.random.default_rng(seed).uniform(-5e6, 5e6)
            other = (
                rf.gated(signal, 3.5e-3, 5e-3)
                if name == "lte"
                else rf.on_subframes(signal, 0.1, 100, spread_hz=2e6, seed=seed)
            )
            for version in (signal, other):
                results += rf.links_by_tuning(
                    rf.received(version, width_hz, snr_db, offset_hz=offset_hz, seed=seed)
                )
    print(f"cellular, at three tunings: a link in {sum(map(bool, results))} of {len(results)}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
