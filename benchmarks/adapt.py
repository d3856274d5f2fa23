"""`adapt` on each respeaker-field outing, tested on the other, and on unrelated ambience.

Run: python benchmarks/adapt.py MANIFEST MODEL_TRAINED_WITHOUT_THOSE_SOURCES
"""

import sys
import tempfile
from collections.abc import Sequence
from itertools import permutations
from pathlib import Path

import numpy as np
from gnuradio.drodetect.decision.model import Model, load_model
from gnuradio.drodetect.errors import InputError
from gnuradio.drodetect.learning.adapt.excerpts import Excerpt, ExcerptScorer
from gnuradio.drodetect.learning.adapt.site_model import adapt
from gnuradio.drodetect.recordings.manifest import Item, read_data_set, select


def excerpts(items: Sequence[Item], group: str, label: str) -> list[Excerpt]:
    return [Excerpt(item.path) for item in items if (item.group, item.label) == (group, label)]


def describe(name: str, model: Model, items: Sequence[Item], group: str) -> None:
    threshold, scorer = model.info.threshold, ExcerptScorer(model, 0)
    drones, others = (scorer.score(excerpts(items, group, label)) for label in ("drone", "other"))
    elsewhere = scorer.score([Excerpt(item.path) for item in items if item.source == "moodist"])
    print(
        f"  {name:24} threshold {threshold:.1f}, recall {np.mean(drones.scores >= threshold):.3f}, "
        f"false positives {np.mean(others.scores >= threshold):.3f}, "
        f"{others.alarms(others.scores, threshold)} false alarms in {3600 * others.hours:.0f} s; "
        f"on moodist {elsewhere.alarms(elsewhere.scores, threshold)} false alarms"
    )


def main() -> None:
    items = select(read_data_set(sys.argv[1]), ["source=respeaker-field,moodist"], [])
    model = load_model(sys.argv[2])
    for learned, tested in permutations(
        sorted({item.group for item in items if item.label == "drone"})
    ):
        print(f"adapted on {learned}, tested on {tested}")
        describe("before", model, items, tested)
        for name, flights in (
            ("drone-free", []),
            ("with flights", excerpts(items, learned, "drone")),
        ):
            with tempfile.TemporaryDirectory() as folder:
                out = Path(folder, "site.onnx")
                try:
                    adapt(model, excerpts(items, learned, "other"), out, flights=flights)
                except InputError as refusal:
                    print(f"  {name:24} refused: {refusal}")
                else:
                    describe(name, load_model(out), items, tested)


if __name__ == "__main__":
    main()
