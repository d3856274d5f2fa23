"""Alarms and scores in simulated drone-free air, each two minutes at another busy site.

The default detector scans. With --svm, the paper's PSD-SVM is measured instead: trained at yet
another site, it stays on its tuning.
Run: python benchmarks/rf_false_alarms.py
"""

import argparse
import tempfile
from functools import partial

from gnuradio.drodetect.decision.events import find_events
from gnuradio.drodetect.rf.scanning import band_plan
from gnuradio.drodetect.simulation.air import site_air
from gnuradio.drodetect.simulation.receiver import Receiver
from rf_scenes import FIRST_TEST_SEED, link_windows, svm_windows, train_svm

SITE_MINUTES = 2
LEVELS = (-5.9, -4.5, -3.0, -1.5, 0.0)


def measure(minutes, first_seed, windows_of):
    """Prints the totals so far after each site, so that a long run may be stopped."""
    alarms, scores = 0, []
    for count in range(1, minutes // SITE_MINUTES + 1):
        seed = first_seed + count - 1
        windows = list(windows_of(site_air(seed, seed), 60 * SITE_MINUTES, seed))
        alarms += len(find_events(windows))
        scores += [window.margin for window in windows]
        for window in windows:
            if window.links:
                print(f"site {seed}, {window.end_s:.0f} s: {window.links}")
        above = ", ".join(f"{sum(s >= level for s in scores)} from {level:g}" for level in LEVELS)
        print(
            f"{count * SITE_MINUTES} min: {alarms} alarms; of {len(scores)} windows, {above}",
            flush=True,
        )


def scanned(air, seconds, seed):
    return link_windows(Receiver(air, seed=seed), seconds, band_plan(), seed)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=180)
    parser.add_argument("--svm", action="store_true")
    parser.add_argument("--seed", type=int, default=FIRST_TEST_SEED)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        detector = partial(svm_windows, train_svm(folder)) if options.svm else scanned
    measure(options.minutes, options.seed, detector)
