"""Alarms in simulated drone-free air, each minute at another busy site.

The default detector scans. The paper's PSD-SVM, trained at yet another site, stays on its tuning.
Run: python benchmarks/rf_false_alarms.py
"""

import argparse
import tempfile

from gnuradio.drodetect.decision.events import find_events
from gnuradio.drodetect.rf.scanning import band_plan
from gnuradio.drodetect.simulation.air import site_air
from rf_scenes import FIRST_TEST_SEED, link_windows, svm_windows, train_svm


def measure(name, minutes, first_seed, windows_of):
    alarms = detected = total = 0
    for seed in range(first_seed, first_seed + minutes):
        windows = list(windows_of(site_air(seed, seed), seed))
        alarms += len(find_events(windows))
        detected += sum(window.detected for window in windows)
        total += len(windows)
        for window in windows:
            if window.details.get("links"):
                print(f"site {seed}, {window.end_s:.0f} s: {window.details['links']}", flush=True)
    print(f"{name}: {alarms} alarms in {minutes} min; {detected} of {total} windows detected")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=30)
    parser.add_argument("--svm-minutes", type=int, default=10)
    parser.add_argument("--seed", type=int, default=FIRST_TEST_SEED)
    options = parser.parse_args()
    measure(
        "link signatures",
        options.minutes,
        options.seed,
        lambda air, seed: link_windows(air, 60, band_plan(), seed),
    )
    if options.svm_minutes:
        with tempfile.TemporaryDirectory() as folder:
            svm = train_svm(folder)
        measure(
            "PSD-SVM",
            options.svm_minutes,
            options.seed,
            lambda air, seed: svm_windows(svm, air, 60, seed),
        )
