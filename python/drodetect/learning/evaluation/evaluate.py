"""From a model and labelled recordings to one JSON result."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from ...errors import InputError
from ...recordings.folder import NOTES_FILE, read_notes
from ...recordings.manifest import Item
from ..data.duplicates import distinct, group_fingerprint
from ..progress import track
from .detectors import Detector
from .figures import Figures
from .scoring import score

FORMAT_VERSION = 1
_FEW_GROUPS = 5


def evaluate(
    items: Sequence[Item],
    detector: Detector,
    *,
    unseen_only: bool = False,
    flight_log: Path | None = None,
    seed: int = 0,
    say: Callable[[str], None] = print,
) -> dict[str, Any]:
    """Whatever is said on the way is also in the result's "warnings"."""
    warnings: list[str] = []

    def warn(text: str) -> None:
        warnings.append(text)
        say(text)

    if flight_log:
        from .distance import detection_by_distance, read_flight_log  # Needs matplotlib.

        tracks = read_flight_log(flight_log, items)
    items = _mind_training(distinct(items, detector.sensor, warn), detector, unseen_only, warn)
    scored = [score(item, detector) for item in track(items, "Scoring")]
    if short := [s.item.path for s in scored if not len(s.margins)]:
        if len(short) == len(scored):
            raise InputError(f"{short[0]}: too short for one window, as are all the recordings")
        warn(f"Left out {len(short)} too short for one window, such as {short[0]}.")
    scored = [s for s in scored if len(s.margins)]
    if simulated := sum(_is_simulated(s.item.path) for s in scored):
        warn(f"{simulated} of the {len(scored)} recordings are simulated.")

    overall = Figures(scored).summary(seed)
    if 0 < (fewest := min(overall["drone_groups"], overall["other_groups"])) < _FEW_GROUPS:
        warn(f"Warning: one class has only {fewest} group(s), so the intervals mean little.")
    sources = sorted({s.item.source for s in scored})
    result = {
        "format_version": FORMAT_VERSION,
        "model": detector.identity,
        "sensor": detector.sensor,
        "warnings": warnings,
        "overall": overall,
        "sources": {
            source: Figures([s for s in scored if s.item.source == source]).summary(seed)
            if len(sources) > 1
            else overall
            for source in sources
        },
    }
    if flight_log:
        result["distance"] = detection_by_distance(scored, tracks)
        if not result["distance"]:
            warn(f"Warning: {flight_log} covers no window with a drone; check its times.")
    return result


def _is_simulated(path: Path) -> bool:
    return (path / NOTES_FILE).is_file() and read_notes(path).simulated


def _mind_training(
    items: list[Item], detector: Detector, unseen_only: bool, warn: Callable[[str], None]
) -> list[Item]:
    """Warn of recordings that the model has met, or leave them out."""
    if "fingerprints" not in detector.training:
        if unseen_only:
            raise InputError(
                f"{detector.identity}: does not list its training recordings for --unseen"
            )
        warn("Warning: the model does not list its training recordings; these may be among them.")
        return items
    recordings, groups = (
        set(detector.training.get(key, ())) for key in ("fingerprints", "group_fingerprints")
    )
    seen = {item for item in items if item.fingerprint in recordings}
    related = {item for item in items if group_fingerprint(item) in groups} - seen
    if unseen_only:
        if not (unseen := [item for item in items if item not in seen and item not in related]):
            raise InputError(
                f"{detector.identity}: was trained on all of these recordings or their groups"
            )
        return unseen
    for count, what in (
        (len(seen), "were in the model's training set"),
        (len(related), "share a group with the model's training set"),
    ):
        if count:
            warn(
                f"Warning: {count} of the {len(items)} recordings {what}, so the figures are "
                "optimistic. --unseen leaves them out."
            )
    return items
