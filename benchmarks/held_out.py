"""The figures of the default model's card, for models on sources that they did not train on.

The 1% point is set on all the drone-free windows of those sources together.
Run: python benchmarks/held_out.py MANIFEST SOURCE,... MODEL...
"""

import sys
from collections import Counter
from pathlib import Path

import numpy as np
from gnuradio.drodetect.learning.adapt.site_model import most_per_hour
from gnuradio.drodetect.learning.evaluation.detectors import model_detector
from gnuradio.drodetect.learning.evaluation.scoring import Scored, score
from gnuradio.drodetect.recordings.manifest import read_data_set, select

LONG_S = 9.9


def describe(scored: list[Scored]) -> None:
    others = [s for s in scored if s.item.label == "other"]
    one_percent = np.quantile(np.concatenate([s.margins for s in others]), 0.99)
    recalls = []
    for source in sorted({s.item.source for s in scored}):
        if drones := [s for s in scored if (s.item.source, s.item.label) == (source, "drone")]:
            margins = np.concatenate([s.margins for s in drones])
            recalls.append(np.mean(margins > one_percent))
            long = [s for s in drones if s.spans_s[-1, 1] >= LONG_S]
            print(
                f"  {source}: recall at 1% {recalls[-1]:.3f}, at the threshold "
                f"{np.mean(margins >= 0):.3f}; alarm on {sum(bool(s.events) for s in drones)} of "
                f"{len(drones)} files, and on {sum(bool(s.events) for s in long)} of {len(long)} "
                f"long ones, {sum(s.events[0].alarm_s <= 3 for s in long if s.events)} within 3 s"
            )
    alarms = Counter(s.item.kind or s.item.source for s in others for _ in s.events)
    hours = sum(s.spans_s[-1, 1] for s in others) / 3600
    print(
        f"  mean recall at 1%: {np.mean(recalls):.3f}, at {one_percent:+.2f} from the threshold\n"
        f"  {alarms.total()} false alarms in {hours:.2f} h, so at most "
        f"{most_per_hour(alarms.total(), hours):.1f} an hour (95%): {dict(alarms.most_common())}"
    )


def main() -> None:
    manifest, sources, *models = sys.argv[1:]
    items = select(read_data_set(manifest), [f"source={sources}"], [])
    for path in models:
        print(path)
        detector = model_detector(Path(path))
        scored = [score(item, detector) for item in items]
        describe([s for s in scored if len(s.margins)])


if __name__ == "__main__":
    main()
