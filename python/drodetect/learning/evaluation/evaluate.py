"""From models and labelled recordings to their figures."""

from collections.abc import Callable, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from ...errors import InputError
from ...recordings.folder import NOTES_FILE, read_notes
from ...recordings.manifest import Item, read_data_set
from ..data.decoded import decoding_once
from ..data.duplicates import distinct, group_fingerprint
from ..progress import on_all_cores
from .detectors import Detector, FusedDetector, choose_detectors
from .distance import FlightLog, band_edges_m, detection_by_distance
from .figures import Figures
from .report import require_room_for_report, write_report
from .results import Evaluation
from .scoring import Scored, score_by_all

FORMAT_VERSION = 1
_FEW_GROUPS = 5

Warn = Callable[[str], None]


def evaluate(
    data: Path,
    *,
    model: Sequence[str | Path] = (),
    links: bool = False,
    fusion: str | Path | None = None,
    rf_site: str | Path | None = None,
    unseen: bool = False,
    flight_log: Path | None = None,
    out: Path | None = None,
    seed: int = 0,
    say: Warn = print,
    **selection: Any,
) -> Evaluation:
    """The keywords are the command's options. What is said on the way is also in the results."""
    warnings: list[str] = []

    def warn(text: str) -> None:
        if text not in warnings:
            warnings.append(text)
            say(text)

    detectors, fused = choose_detectors(model, links=links, fusion=fusion, rf_site=rf_site or "")
    items = read_data_set(data, **selection)
    if out:
        require_room_for_report(out, [data, flight_log, fusion, rf_site, *model])
    flights = FlightLog(flight_log, items) if flight_log else None
    if fused and fusion != "default":
        warn(f"Warning: {fusion} does not list the recordings that chose it; keep them out.")
    with decoding_once():
        scored = _score(_choose(items, detectors, fused, unseen, warn), detectors, fused, warn)

    results = []
    for detector, own in scored.items():
        overall = Figures(own).summary(seed)
        if 0 < (fewest := min(overall["drone_groups"], overall["other_groups"])) < _FEW_GROUPS:
            warn(f"Warning: one class has only {fewest} group(s), so the intervals mean little.")
        sources = sorted({s.item.source for s in own})
        result = {
            "format_version": FORMAT_VERSION,
            "name": detector.name,
            "model": detector.identity,
            "sensor": detector.sensor,
            "warnings": warnings,
            "overall": overall,
            "sources": {
                source: Figures([s for s in own if s.item.source == source]).summary(seed)
                if len(sources) > 1
                else overall
                for source in sources
            },
        }
        results.append(result)
    if flights:
        edges_m = band_edges_m(chain(*scored.values()), flights)
        for result, own in zip(results, scored.values(), strict=True):
            result["distance"] = detection_by_distance(own, flights, edges_m)
        if not any(result["distance"] for result in results):
            warn(f"Warning: {flight_log} covers no window with a drone; check its times.")
    evaluation = Evaluation(results, list(scored.values()), flights)
    if out:
        say(f"Wrote {write_report(evaluation, out)}")
    return evaluation


def _choose(
    items: list[Item], detectors: list[Detector], fused: Sequence[object], unseen: bool, warn: Warn
) -> dict[str, list[Item]]:
    """Each sensor's recordings. Detectors that share a sensor, or are fused, get the same ones."""
    sensors = sorted({detector.sensor for detector in detectors})
    chosen = {sensor: distinct(items, sensor, warn) for sensor in sensors}
    if unseen and not any("fingerprints" in detector.training for detector in detectors):
        raise InputError(f"{detectors[0].name}: does not list its training recordings for --unseen")
    paths = [{item.path for item in own} for own in chosen.values()]
    kept = set.intersection(*paths) if fused else set.union(*paths)
    if not kept:
        raise InputError("--fusion needs folders with both sensors, as `record` writes them")
    if any(own != kept for own in paths) and not fused:
        warn("Warning: the microphone and the radio are measured on different recordings.")
    for detector in detectors:
        own = [item for item in chosen[detector.sensor] if item.path in kept]
        kept -= {item.path for item in _met_in_training(own, detector, unseen, warn)}
        if not any(item.path in kept for item in own):
            raise InputError(
                f"{detector.name}: was trained on all of these recordings or their groups"
            )
    return {sensor: [item for item in own if item.path in kept] for sensor, own in chosen.items()}


def _met_in_training(items: list[Item], detector: Detector, unseen: bool, warn: Warn) -> set[Item]:
    """Those to leave out, if `unseen`. Otherwise they get a warning."""
    if "fingerprints" not in detector.training:
        warn(f"Warning: {detector.name} does not list its training recordings; these may be some.")
        return set()
    recordings, groups = (
        set(detector.training.get(key, ())) for key in ("fingerprints", "group_fingerprints")
    )
    seen = {item for item in items if item.fingerprint in recordings}
    related = {item for item in items if group_fingerprint(item) in groups} - seen
    if unseen:
        return seen | related
    for count, what in ((len(seen), "were in"), (len(related), "share a group with")):
        if count:
            warn(
                f"Warning: {count} of the {len(items)} recordings {what} the training set of "
                f"{detector.name}, so its figures are optimistic. --unseen leaves them out."
            )
    return set()


def _score(
    chosen: dict[str, list[Item]], detectors: list[Detector], fused: list[FusedDetector], warn: Warn
) -> dict[Detector | FusedDetector, list[Scored]]:
    paths = {sensor: {item.path for item in own} for sensor, own in chosen.items()}
    items = list({item.path: item for own in chosen.values() for item in own}.values())

    def score(item: Item) -> dict[Detector | FusedDetector, Scored]:
        return score_by_all(item, [d for d in detectors if item.path in paths[d.sensor]], fused)

    every: list[Detector | FusedDetector] = [*detectors, *fused]
    scored: dict[Detector | FusedDetector, list[Scored]] = {detector: [] for detector in every}
    short = []
    for item, by_detector in zip(items, on_all_cores(score, items, "Scoring"), strict=True):
        if not all(len(own.margins) for own in by_detector.values()):
            short.append(item.path)
            continue
        for detector, own in by_detector.items():
            scored[detector].append(own)
    if not all(scored.values()):
        raise InputError(f"{(short or [items[0].path])[0]}: too short for one window, as are all")
    if short:
        warn(f"Left out {len(short)} too short for one window, such as {short[0]}.")
    folders = [item.path for item in items if (item.path / NOTES_FILE).is_file()]
    if simulated := sum(read_notes(folder).simulated for folder in folders):
        warn(f"{simulated} of the {len(items)} recordings are simulated.")
    return scored
