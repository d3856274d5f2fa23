"""Visits found against false alarms, for acoustic models on sources that they did not train on.

Run: python benchmarks/held_out.py SET SOURCE,... MODEL... [--picture FILE] [--store]

SET is the folder that scripts/build_audio_set.py made. "validation" and "test" stand for all the
sources of that part. A visit is 10 to 20 s of a drone, mixed into a drone-free recording that is
not music, at an SNR taken from 150 Hz to 5 kHz. Every model hears the same visits.
--store writes the false alarms of a day, one hour of which is music, into each model's file.
"""

import argparse
import dataclasses
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
from gnuradio.drodetect.chunk import Chunk
from gnuradio.drodetect.decision.audio_scorer import AudioScorer
from gnuradio.drodetect.decision.events import find_events
from gnuradio.drodetect.decision.model import load_model, save_model
from gnuradio.drodetect.recordings.manifest import Item, read_data_set
from gnuradio.drodetect.records import Event, Window, replace
from gnuradio.drodetect.simulation.acoustics import Sound, amplitude
from matplotlib.figure import Figure
from numpy.typing import NDArray
from scipy.special import gammaincinv

RATE_HZ = 16_000
SNRS_DB = (0, -5, -10)
VISITS_PER_SOURCE = 45
THRESHOLDS = np.arange(-1, 7.1, 0.5)


@dataclass(frozen=True)
class Trial:
    """A recording, or with `snr_db` a visit made of it, and a model's windows."""

    item: Item
    snr_db: int | None
    windows: list[Window]

    def events(self, threshold: float) -> list[Event]:
        usual = self.windows[0]
        lower = usual.possible_threshold
        if lower is not None:
            lower += threshold - usual.threshold
        if max(window.score for window in self.windows) < (threshold if lower is None else lower):
            return []
        return find_events(
            replace(window, threshold=threshold, possible_threshold=lower)
            for window in self.windows
        )


def is_music(item: Item) -> bool:
    return item.source.endswith("-music")


def hours_of(trials: Sequence[Trial]) -> float:
    return sum(trial.windows[-1].end_s for trial in trials) / 3600


def read(item: Item) -> Sound:
    return soundfile.read(item.path, dtype="float32")[0]


def level(sound: Sound) -> float:
    band = slice(*(hz * len(sound) // RATE_HZ for hz in (150, 5000)))
    return float(np.linalg.norm(np.fft.rfft(sound)[band])) + 1e-9


def visits(items: Sequence[Item]) -> Iterator[tuple[Item, int, Sound]]:
    rng = np.random.default_rng(0)
    places = [i for i in items if i.label == "other" and not is_music(i)]
    places = [item for item in places if soundfile.info(item.path).duration >= 20]

    def stretch(sound: Sound, count: int) -> Sound:
        """A short recording goes forwards, then backwards."""
        sound = np.pad(sound, (0, max(count - len(sound), 0)), "reflect")
        return sound[rng.integers(len(sound) - count + 1) :][:count]

    for source in sorted({item.source for item in items if item.label == "drone"}):
        drones = [item for item in items if (item.source, item.label) == (source, "drone")]
        for index in range(VISITS_PER_SOURCE):
            item = drones[index % len(drones)]
            sound = read(item)
            count = int(np.clip(len(sound), 10 * RATE_HZ, rng.integers(10, 21) * RATE_HZ))
            drone, place = stretch(sound, count), stretch(read(rng.choice(places)), count)
            for snr_db in SNRS_DB:
                yield item, snr_db, place + drone * amplitude(snr_db) * level(place) / level(drone)


def run_trials(model: Path, items: Sequence[Item]) -> list[Trial]:
    def windows(sound: Sound) -> list[Window]:
        chunks = map(Chunk, np.array_split(sound[:, None], len(sound) // (4 * RATE_HZ) + 1))
        return list(AudioScorer(load_model(model), RATE_HZ).score(chunks))

    trials = [Trial(item, None, windows(read(item))) for item in items]
    return trials + [Trial(item, snr_db, windows(sound)) for item, snr_db, sound in visits(items)]


def share_found(trials: Sequence[Trial], threshold: float) -> NDArray[np.float64]:
    """With its 95% interval, from drawing the drones' recordings anew."""
    tried = Counter(trial.item for trial in trials)
    found = Counter(trial.item for trial in trials if trial.events(threshold))
    counts = np.array([(found[item], tried[item]) for item in tried])
    draws = np.random.default_rng(0).choice(counts, (2000, len(counts))).sum(axis=1)
    return np.array(
        [found.total() / len(trials), *np.quantile(np.divide(*draws.T), [0.025, 0.975])]
    )


def describe(trials: Sequence[Trial]) -> NDArray[np.float64]:
    """Prints the table. Returns [thresholds, alarms an hour and visits found, value and bounds]."""
    others = [trial for trial in trials if trial.item.label == "other"]
    flights = [trial for trial in trials if trial.item.label == "drone" and trial.snr_db is None]
    mixed = [trial for trial in trials if trial.snr_db is not None]
    hours = hours_of(others)
    limits = np.quantile([w.score for trial in others for w in trial.windows], [0.99, 0.999])
    print(f"{hours:.2f} h drone-free; 1% and 0.1% of its windows pass {limits.round(2)}")
    for source in sorted({trial.item.source for trial in flights}):
        scores = [w.score for t in flights if t.item.source == source for w in t.windows]
        print(f"recall there on {source}: {np.greater.outer(scores, limits).mean(axis=0).round(2)}")
    print(f"threshold, alarms, an hour, visits found, at {SNRS_DB} dB, recordings found, events")
    curve = []
    for threshold in THRESHOLDS:
        alarms = Counter(trial.item.source for trial in others for _ in trial.events(threshold))
        count = alarms.total()
        rate = np.nan_to_num([count, *gammaincinv([count, count + 1], [0.025, 0.975])]) / hours
        found = share_found(mixed, threshold)
        by_snr = [share_found([t for t in mixed if t.snr_db == s], threshold)[0] for s in SNRS_DB]
        events = [len(trial.events(threshold)) for trial in flights]
        print(
            f"{threshold:4} {count:3} {rate.round(2)} {found.round(2)} {np.round(by_snr, 2)}",
            f"{np.count_nonzero(events)}/{len(events)} {sum(events)} {dict(alarms.most_common(4))}",
        )
        curve.append((rate, found))
    return np.array(curve)


def store_false_alarms(model: Path, trials: Sequence[Trial]) -> None:
    """Most of the held-out sound is music, and most of a day is not."""
    a_day = np.zeros(len(THRESHOLDS))
    for music, hours in ((False, 23), (True, 1)):
        part = [t for t in trials if t.item.label == "other" and is_music(t.item) == music]
        counts = [sum(len(trial.events(threshold)) for trial in part) for threshold in THRESHOLDS]
        a_day += np.multiply(counts, hours / hours_of(part))
    table = list(zip(THRESHOLDS.tolist(), a_day.round(2).tolist(), strict=True))
    info = dataclasses.replace(load_model(model).info, false_alarms=table)
    save_model(model.read_bytes(), info, model)


def draw(curves: dict[str, NDArray[np.float64]], path: Path) -> None:
    figure = Figure((6.4, 3.8), layout="constrained")
    axes = figure.subplots()
    for name, curve in curves.items():
        rate, found = curve[curve[:, 0, 1] < 10].transpose(1, 2, 0)
        bars = {"xerr": abs(rate[1:] - rate[0]), "yerr": abs(found[1:] - found[0])}
        axes.errorbar(rate[0], found[0], **bars, marker="o", elinewidth=0.4, label=name)
    axes.axvline(0.2, color="grey", linestyle=":")
    axes.set_xscale("symlog", linthresh=0.2, linscale=0.4)
    axes.set_xticks([0, 0.2, 0.5, 1, 2, 5, 10], ["0", "0.2", "0.5", "1", "2", "5", "10"])
    axes.set(xlabel="False alarms an hour", ylabel="Share of visits found", ylim=(0, 1))
    axes.set_xlim(left=-0.02)
    axes.legend(loc="lower right")
    figure.savefig(path)


def items_of(folder: Path, names: Sequence[str]) -> list[Item]:
    return [
        item
        for part in ("training", "validation", "test")
        for item in read_data_set(folder / f"{part}.csv")
        if part in names or item.source in names
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", type=Path)
    parser.add_argument("sources")
    parser.add_argument("models", type=Path, nargs="+")
    parser.add_argument("--picture", type=Path)
    parser.add_argument("--store", action="store_true")
    arguments = parser.parse_args()
    items, curves = items_of(arguments.set, arguments.sources.split(",")), {}
    for model in arguments.models:
        print(model)
        trials = run_trials(model, items)
        curves[model.stem] = describe(trials)
        if arguments.store:
            store_false_alarms(model, trials)
    if arguments.picture:
        draw(curves, arguments.picture)


if __name__ == "__main__":
    main()
