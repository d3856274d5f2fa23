"""Missed visits of each sensor alone, of either, and of fusion, at the same false-alarm rate.

Partly simulated: real sound that the model has not seen, beside simulated radio. Every rule is
fitted on one half of the scenes and measured on the other.
Run: python benchmarks/fusion.py MANIFEST --audio-model FILE --cache FOLDER [--only source=X]
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

from fusion_scenes import KINDS, QUIET_S, VISIT_S, ScoredScene, scenes
from gnuradio.drodetect.decision.fusion_rule import FusionRule
from gnuradio.drodetect.decision.model import load_model
from gnuradio.drodetect.learning.recipes.fusion_fit import (
    RF_WEIGHTS,
    Outcome,
    Trial,
    candidates,
    fit_rule,
)
from gnuradio.drodetect.learning.table import Table
from gnuradio.drodetect.recordings.manifest import read_data_set, select

EITHER = [FusionRule(rf_weight=weight, coincidence_bonus=-1000) for weight in RF_WEIGHTS]
"""With the threshold, the weight gives each sensor a threshold of its own."""
METHODS = {
    "audio alone": (("audio",), EITHER[:1]),
    "RF alone": (("rf",), EITHER[:1]),
    "either": (("audio", "rf"), EITHER),
    "fusion": (("audio", "rf"), candidates()),
}


def trials(scored: Sequence[ScoredScene], sensors: Sequence[str]) -> list[Trial]:
    return [
        Trial(
            [window for sensor in sensors for window in getattr(scene, sensor)],
            [] if scene.kind == "drone-free" else [(0, VISIT_S + 1)],
        )
        for scene in scored
    ]


def cells(scored: Sequence[ScoredScene], sensors: Sequence[str], rule: FusionRule) -> list[str]:
    def outcome(*kinds: str) -> Outcome:
        return Outcome.of(trials([s for s in scored if s.kind in kinds], sensors), rule)

    missed = [outcome(*KINDS), *map(outcome, dict.fromkeys(KINDS))]
    return [str(outcome("drone-free").false_alarms), *(f"{o.missed}/{o.visits}" for o in missed)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest")
    parser.add_argument("--audio-model", required=True)
    parser.add_argument("--cache", required=True, type=Path, help="empty it if a detector changes")
    parser.add_argument("--only", action="append", default=[], metavar="COLUMN=VALUE")
    parser.add_argument("--per-hour", type=float, default=6.0, help="false alarms allowed")
    options = parser.parse_args()
    items = select(read_data_set(options.manifest), options.only, [])
    model = load_model(options.audio_model, sensor="audio")
    fit, test = (scenes(half, items, model, options.cache) for half in (0, 1))
    hours = [sum(s.kind == "drone-free" for s in half) * QUIET_S / 3600 for half in (fit, test)]
    allowed = [round(options.per_hour * h) for h in hours]

    carried, matched, shipped = [], [], []
    for name, (sensors, rules) in METHODS.items():
        rule, _ = fit_rule(trials(fit, sensors), allowed[0], rules)
        level, _ = fit_rule(trials(test, sensors), allowed[1], [rule])
        default = FusionRule() if name == "fusion" else EITHER[0]
        for rows, used in ((carried, rule), (matched, level), (shipped, default)):
            bonus = used.coincidence_bonus if name == "fusion" else ""
            rows.append([name, used.rf_weight, bonus, used.threshold, *cells(test, sensors, used)])
    columns = ["Rule", "RF weight", "Bonus", "Threshold", "False alarms", "Missed"]
    columns += list(dict.fromkeys(KINDS))
    print(f"Drone-free: {hours[0]:.2f} h to fit on, {hours[1]:.2f} h to test on.\n")
    for title, rows in (
        (f"Weights and threshold fitted on the other half, for {allowed[0]} false alarms", carried),
        (f"Those weights, with the threshold moved to allow {allowed[1]} false alarms", matched),
        ("The shipped defaults", shipped),
    ):
        print(Table(title, columns, rows).markdown())


if __name__ == "__main__":
    main()
