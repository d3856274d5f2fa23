"""How soon the default scan names a DJI-like sender in busy air, and how often it places it.

Run: python benchmarks/identity_scan.py [--trials N] [--first-seed N]
"""

import argparse
import sys
from pathlib import Path

import numpy as np
from gnuradio.drodetect.decision.rf_scorer import RfScorer
from gnuradio.drodetect.identity.senders import Senders
from gnuradio.drodetect.rf.scanning import ScanSchedule, band_plan
from gnuradio.drodetect.rf.survey import Surveyor
from gnuradio.drodetect.simulation.broadcasts import BROADCASTS, make_broadcast
from gnuradio.drodetect.simulation.iq_stream import SimulatedIq
from rf_scenes import FIRST_TEST_SEED, LOSSES_PER_S, busy_site

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support_identity import SENDER, Demodulator

DEADLINE_S, FOLLOWED_S, LONGEST_GAP_S = 10.0, 10.0, 2.0
FEEDBACK_S = 0.1
"""About how long a live station's scan takes to hear of a sighting."""
TRIALS_A_SITE = 4


def trial(broadcast, snr_db, seed):
    """When the sender was first named, and the gaps between its positions from then on."""
    receiver, air = busy_site(seed - seed % TRIALS_A_SITE)
    receiver.emitters = [make_broadcast(broadcast, SENDER, seed, snr_db=snr_db), *air]
    plan = band_plan()
    schedule = ScanSchedule(plan)
    for _ in range(np.random.default_rng(seed).integers(10 * len(plan.steps))):
        schedule.next_step()
    surveyor, scorer = Surveyor(plan.sample_rate_hz, "ci8"), RfScorer()
    demodulator, senders = Demodulator(plan.sample_rate_hz, "ci8"), Senders("rf")
    named_s, placed_s, untold, now_s = None, [], [], 0.0
    for chunk in SimulatedIq(receiver, DEADLINE_S + FOLLOWED_S, plan, LOSSES_PER_S).chunks(
        schedule
    ):
        now_s = (chunk.time_s or now_s) + len(chunk.samples) / plan.sample_rate_hz
        for window in (window for survey in surveyor.push(chunk) for window in scorer.push(survey)):
            schedule.suspect(getattr(window, "suspect_hz", None) or ())
        for frame in demodulator.push(chunk.samples, chunk.center_hz, chunk.time_s):
            for seen in senders.read(frame):
                untold.append(seen)
                named_s = named_s or (seen.time_s if seen.serial == SENDER.serial else None)
                placed_s += [seen.time_s] if named_s and seen.latitude_deg else []
        while untold and untold[0].time_s + FEEDBACK_S <= now_s:
            schedule.heard(untold.pop(0).frequency_hz)
        if now_s > (named_s + FOLLOWED_S if named_s else DEADLINE_S):
            break
    return named_s, np.diff([named_s, *placed_s, now_s])[1:] if named_s else None


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--trials", type=int, default=60)
    parser.add_argument("--first-seed", type=int, default=FIRST_TEST_SEED)
    parser.add_argument("--snr", type=float, default=10.0)
    parser.add_argument("--broadcast", choices=[*BROADCASTS][:3], default="remote-id")
    options = parser.parse_args()
    named, gaps = [], []
    for seed in range(options.first_seed, options.first_seed + options.trials):
        if seed % TRIALS_A_SITE == 0:
            busy_site.cache_clear()
        named_s, gaps_s = trial(options.broadcast, options.snr, seed)
        if named_s and named_s <= DEADLINE_S:
            named.append(named_s)
            gaps.append(gaps_s)
            print(f"{seed}: named at {named_s:.1f} s, longest gap {gaps_s.max():.2f} s", flush=True)
        else:
            print(f"{seed}: not named", flush=True)
    longest_s = np.array([gaps_s.max() for gaps_s in gaps])
    print(f"Named in {len(named)} of {options.trials}, after a median {np.median(named):.1f} s")
    print(
        f"No gap over {LONGEST_GAP_S:g} s in the next {FOLLOWED_S:g} s: "
        f"{np.sum(longest_s <= LONGEST_GAP_S)} of {len(named)}; "
        f"a trial's longest: median {np.median(longest_s):.2f} s, at most {longest_s.max():.2f} s"
    )


if __name__ == "__main__":
    main()
