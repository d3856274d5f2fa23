"""How many simulated links raise an alarm in busy air, and how soon.

python benchmarks/rf_detection.py scan    the default scan; with --svm, the paper's PSD-SVM too
python benchmarks/rf_detection.py snr     each family against SNR, at one tuning
"""

import argparse
import tempfile
from collections import defaultdict

import numpy as np
from gnuradio.drodetect.rf.link import DRONEID
from gnuradio.drodetect.rf.scanning import band_plan
from gnuradio.drodetect.simulation.links import CONTROL_LINKS, LINK_VARIANTS, VIDEO_LINKS, make_link
from rf_scenes import FIRST_TEST_SEED, busy_site, first_alarm, link_windows, svm_windows, train_svm

DEADLINE_S = 10.0
SVM_SECONDS = 4.0
"""Two of its windows, which is what an alarm takes."""
BANDS_MHZ = {"2.4": (2400, 2483.5), "5.8": (5725, 5850), "5.2": (5150, 5250)}
ANALOG_BANDS_MHZ = {"2.4": (2400, 2483.5), "5.8": (5640, 5950), "5.3-5.6": (5357, 5626)}
SNRS_DB = {
    "droneid": (-10, -5, 0, 5),
    **dict.fromkeys(VIDEO_LINKS, (-10, -5, 0, 5)),
    **dict.fromkeys(CONTROL_LINKS, (0, 5, 10)),
}


def kinds(families):
    """Each variant in each of its bands."""
    for family in families:
        for variant in LINK_VARIANTS[family]:
            bands = ANALOG_BANDS_MHZ if family == "analog-video" else BANDS_MHZ
            if family in CONTROL_LINKS:
                names = ["2.4", "5.8"] if family == "ocusync-control" else ["2.4"]
                bands = {name: bands[name] for name in names}
            yield from ((family, variant, *band) for band in bands.items())


def link_within(low_mhz, high_mhz, family, seed, **options):
    """Clock error and fading come from the seed, and so does the channel."""
    rng = np.random.default_rng(seed)
    while True:
        link = make_link(family, seed, center_hz=rng.uniform(low_mhz, high_mhz) * 1e6, **options)
        lowest_hz, highest_hz = link.band_hz + np.array([-0.5, 0.5]) * link.width_hz
        # Autel's ten channels are a little wider than the 2.4 GHz band.
        spill_hz = max(low_mhz * 1e6 - lowest_hz, highest_hz - high_mhz * 1e6)
        if family in CONTROL_LINKS or spill_hz <= 4e6 * (link.variant == "autel"):
            return link


def receiver_with(link, site):
    receiver, air = busy_site(site)
    receiver.emitters = [link, *air]
    return receiver


def families_in(window):
    return {link.family for link in window.links} if window else set()


def summary(name, times_s):
    alarms = sum(np.isfinite(times_s))
    return f"| {name} | {alarms}/{len(times_s)} | {np.median(times_s):.1f} |"


def scan(options):
    """One round is every kind at one site. Video is at 5 dB, and control links at 10."""
    with tempfile.TemporaryDirectory() as folder:
        svm = train_svm(folder) if options.svm else None
    times_s, misnamed, svm_alarms = defaultdict(list), 0, 0
    for site in range(options.seed, options.seed + options.trials):
        busy_site.cache_clear()
        every = kinds(options.families or (*VIDEO_LINKS, *CONTROL_LINKS))
        for number, (family, variant, band, edges_mhz) in enumerate(every):
            seed, is_video = 100 * site + number, family in VIDEO_LINKS
            snr_db = 5 if is_video else 10
            link = link_within(*edges_mhz, family, seed, variant=variant, snr_db=snr_db)
            receiver = receiver_with(link, site)
            alarm = first_alarm(link_windows(receiver, DEADLINE_S, band_plan(), seed))
            time_s = alarm.end_s if alarm else np.inf
            for name in (
                f"{family} {variant}",
                f"all {'video' if is_video else 'control'}, {band}",
            ):
                times_s[name].append(time_s)
            misnamed += bool(alarm) and family not in families_in(alarm)
            if svm:
                windows = svm_windows(svm, receiver.emitters, SVM_SECONDS, seed)
                svm_alarms += bool(first_alarm(windows))
            if options.verbose:
                mhz, named = link.center_hz / 1e6, sorted(families_in(alarm))
                print(
                    f"{seed} {family} {variant} {band} {mhz:.1f} {time_s:.1f} {named}", flush=True
                )
    print("| Link | Alarms | Median s |")
    print(*(summary(*row) for row in sorted(times_s.items())), sep="\n")
    print(f"Named as another family: {misnamed}." + f" PSD-SVM alarms: {svm_alarms}." * bool(svm))


def against_snr(options):
    """One DroneID burst, a quarter second of video, or three seconds of a control link."""
    for family in options.families or SNRS_DB:
        seconds = 0.64 if family == "droneid" else 0.25 if family in VIDEO_LINKS else 3.1
        variants, cells = LINK_VARIANTS[family], []
        for snr_db in SNRS_DB[family]:
            found = 0
            for seed in range(options.seed, options.seed + options.trials):
                rng = np.random.default_rng(seed)
                tuning_mhz = rng.choice([2416, 2431, 2446, 2461])
                center_hz = (tuning_mhz + rng.uniform(-3, 3)) * 1e6
                variant = variants[seed % len(variants)]
                link = make_link(family, seed, snr_db=snr_db, center_hz=center_hz, variant=variant)
                receiver = receiver_with(link, seed)
                windows = link_windows(receiver, seconds, band_plan(str(tuning_mhz)), seed)
                name = DRONEID if family == "droneid" else family
                found += name in families_in(first_alarm(windows))
            cells.append(f"{snr_db} dB: {found}/{options.trials}")
        print(f"| {family} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measurement", choices=["scan", "snr"])
    parser.add_argument("families", nargs="*")
    parser.add_argument("--trials", type=int, default=10, help="of each kind, each at its own site")
    parser.add_argument("--seed", type=int, default=FIRST_TEST_SEED)
    parser.add_argument("--svm", action="store_true")
    parser.add_argument("--verbose", action="store_true", help="print each trial")
    options = parser.parse_args()
    (scan if options.measurement == "scan" else against_snr)(options)
