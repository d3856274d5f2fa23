"""How many simulated links raise an alarm among busy Wi-Fi and Bluetooth, and how soon.

python benchmarks/rf_detection.py scan    the default scan, with the paper's PSD-SVM beside it
python benchmarks/rf_detection.py snr     each family against SNR, at one tuning
"""

import argparse
import tempfile

import numpy as np
from gnuradio.drodetect.rf.link import DRONEID
from gnuradio.drodetect.rf.scanning import band_plan
from gnuradio.drodetect.simulation.links import CONTROL_LINKS, LINK_VARIANTS, VIDEO_LINKS, make_link
from rf_scenes import FIRST_TEST_SEED, busy_air, first_alarm, link_windows, svm_windows, train_svm

DEADLINE_S = 10.0
SVM_SECONDS = 4.0
"""Two of its windows, which is what an alarm takes."""
SITES = 10
SNRS_DB = {
    "droneid": (-10, -5, 0, 5),
    **dict.fromkeys(VIDEO_LINKS, (-10, -5, 0, 5)),
    **dict.fromkeys(CONTROL_LINKS, (0, 5, 10)),
}


def scene(family, seed, first_seed, **options):
    """Variants take turns; channel, clock error and fading come from the seed."""
    variants = LINK_VARIANTS[family]
    link = make_link(family, seed, variant=variants[seed % len(variants)], **options)
    site = first_seed + seed // len(variants) % SITES
    return link, [link, *busy_air(site, site)]


def families_in(window):
    return {link["family"] for link in window.details["links"]} if window else set()


def scan(options):
    with tempfile.TemporaryDirectory() as folder:
        svm = None if options.no_svm else train_svm(folder)
    print("| Family | SNR | Alarms | Named rightly | Median s | Longest s | PSD-SVM alarms |")
    for family in options.families or (*VIDEO_LINKS, *CONTROL_LINKS):
        snr_db, trials = (5, 3 * options.trials) if family in VIDEO_LINKS else (10, options.trials)
        times_s, named, svm_alarms = [], 0, 0
        for seed in range(options.seed, options.seed + trials):
            link, emitters = scene(family, seed, options.seed, snr_db=snr_db)
            alarm = first_alarm(link_windows(emitters, DEADLINE_S, band_plan(), seed))
            times_s += [alarm.end_s] if alarm else []
            named += family in families_in(alarm)
            if not alarm and options.verbose:
                print(f"missed: {family} {link.variant} at {link.center_hz / 1e6} MHz, seed {seed}")
            if svm:
                svm_alarms += bool(first_alarm(svm_windows(svm, emitters, SVM_SECONDS, seed)))
        print(
            f"| {family} | {snr_db} dB | {len(times_s)}/{trials} | {named} "
            f"| {np.median(times_s):.1f} | {max(times_s, default=np.nan):.1f} | {svm_alarms} |",
            flush=True,
        )


def against_snr(options):
    """One DroneID burst, a quarter second of video, or three seconds of a control link."""
    for family in options.families or SNRS_DB:
        seconds = 0.64 if family == "droneid" else 0.25 if family in VIDEO_LINKS else 3.1
        cells = []
        for snr_db in SNRS_DB[family]:
            found = 0
            for seed in range(options.seed, options.seed + options.trials):
                rng = np.random.default_rng(seed)
                tuning_mhz = rng.choice([2416, 2431, 2446, 2461])
                center_hz = (tuning_mhz + rng.uniform(-3, 3)) * 1e6
                _, emitters = scene(family, seed, options.seed, snr_db=snr_db, center_hz=center_hz)
                windows = link_windows(emitters, seconds, band_plan(str(tuning_mhz)), seed)
                name = DRONEID if family == "droneid" else family
                found += name in families_in(first_alarm(windows))
            cells.append(f"{snr_db} dB: {found}/{options.trials}")
        print(f"| {family} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measurement", choices=["scan", "snr"])
    parser.add_argument("families", nargs="*")
    parser.add_argument("--trials", type=int, default=20, help="a cell; scan triples it for video")
    parser.add_argument("--seed", type=int, default=FIRST_TEST_SEED)
    parser.add_argument("--no-svm", action="store_true")
    parser.add_argument("--verbose", action="store_true", help="name each miss")
    options = parser.parse_args()
    (scan if options.measurement == "scan" else against_snr)(options)
