"""`quieten` on a model's real false alarms: does the sound stay quiet, and what do drones lose?

Each recording's first false alarm is quietened on its own. It then "recurs" over another drone-free
recording, 15 dB above it and 2% faster. The recording's later alarms are its natural recurrences.
Run: python benchmarks/quieten.py MODEL DRONE_FREE_FOLDER DRONES_FOLDER, with sound that MODEL has
not heard.
"""

import sys
import time

import numpy as np
import soxr
from gnuradio.drodetect.decision.events import find_events
from gnuradio.drodetect.decision.model import load_model
from gnuradio.drodetect.learning.adapt.excerpts import Excerpt, ExcerptScorer
from gnuradio.drodetect.learning.adapt.quieten import fit_quietening, quietened_scores
from gnuradio.drodetect.recordings.manifest import read_data_set
from gnuradio.drodetect.recordings.recording import open_recording
from gnuradio.drodetect.recordings.scoring import score_recording


def main() -> None:
    model = load_model(sys.argv[1])
    others, drones = (read_data_set(path, unlabelled="other") for path in sys.argv[2:])
    scorer, threshold = ExcerptScorer(model, 1), model.info.threshold
    flights = scorer.score([Excerpt(item.path, 0, 30) for item in drones])
    found = flights.scores >= threshold
    events = {
        item.path: find_events(score_recording(open_recording(item.path), "audio", model.path))
        for item in others
    }
    calm = scorer.sounds([Excerpt(path, 5, 10) for path, own in events.items() if not own][:30])
    rng, rows, corrections = np.random.default_rng(0), [], []
    for path, (first, *later) in ((path, own) for path, own in events.items() if own):
        alarm, began_s = Excerpt(path, first.start_s, first.end_s), time.process_time()
        correction, outcome = fit_quietening(model, threshold, [], alarm)
        took_s = time.process_time() - began_s
        again = scorer.score_sounds(
            scorer.mix(calm[rng.integers(len(calm))], soxr.resample(sound, 1.02, 1), (15, 15))
            for sound in scorer.sounds([alarm])
        )
        repeats = [scorer.score([Excerpt(path, event.start_s, event.end_s)]) for event in later]
        rows.append(
            [
                outcome.alarms[1],
                *(
                    (s >= threshold).sum()
                    for s in (again.scores, quietened_scores(again, [correction]))
                ),
                len(repeats),
                sum(w.alarms(quietened_scores(w, [correction]), threshold) > 0 for w in repeats),
                np.mean(quietened_scores(flights, [correction])[found] < threshold),
                1 - outcome.in_quiet[1] / outcome.in_quiet[0],
                took_s,
            ]
        )
        corrections.append(correction)
        print(path.name[-40:], *np.round(rows[-1], 3), flush=True)
    together = quietened_scores(flights, corrections)
    still, was, stays, repeats, repeated, real, simulated, took_s = np.array(rows).T
    print(
        f"{len(rows)} alarms; {still.sum():.0f} still alarm; {np.median(took_s):.0f} CPU-s each\n"
        f"windows detected when it recurs: {was.sum():.0f} before, {stays.sum():.0f} after\n"
        f"later alarms in the recordings: {repeats.sum():.0f} before, {repeated.sum():.0f} after\n"
        f"of {found.sum()} detected windows of real drones, lost: median {np.median(real):.1%}, "
        f"worst {real.max():.1%}, all together {np.mean(together[found] < threshold):.1%}\n"
        f"the stated loss on simulated drones: median {np.median(simulated):.1%}, "
        f"worst {simulated.max():.1%}"
    )


if __name__ == "__main__":
    main()
