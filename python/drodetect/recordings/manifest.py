"""Labelled data sets: a CSV manifest, folders named by class, or recording folders."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..errors import InputError
from .folder import NOTES_FILE, Label, read_notes
from .recording import find_recordings
from .table import Row, read_table

COLUMNS = ("path", "label", "source", "group", "kind", "day", "recording")
_CLASS_OF_NAME = {
    **dict.fromkeys(("drone", "drones", "yes_drone", "uav", "positive"), "drone"),
    **dict.fromkeys(("other", "unknown", "no_drone", "not_drone", "non_drone"), "other"),
    **dict.fromkeys(("background", "noise", "negative"), "other"),
}
_CLASS_OF_CELL = {
    **dict.fromkeys(("1", "yes", "true"), "drone"),
    **dict.fromkeys(("0", "no", "false"), "other"),
}
_AL_EMADI_AIRFRAMES = {"bebop_1": "bebop", "membo_1": "mambo"}
# Al-Emadi's files are 1 s pieces of longer clips. The first group of each pattern names the clip.
_AL_EMADI_PIECES = (
    r"(.+)-(?:bebop|membo)_\d{3}_",
    r"(extra_membo_D2)_\d+",
    r"\d-(\d+)-[A-Z]-\d+",
    r"(doing_the_dishes|exercise_bike|pink_noise|running_tap|silence|white_noise)_?\d+",
)


@dataclass(frozen=True)
class Item:
    """One file or recording folder, and what is known of it."""

    path: Path
    label: str
    """Either "drone" or "other", or "" where `drone_spans` says when a drone was there."""
    source: str
    group: str
    recording: str
    """Shared by the pieces of one recording."""
    kind: str = ""
    """For a drone, its airframe."""
    day: str = ""
    drone_spans: tuple[Label, ...] = ()
    fingerprint: str = ""
    """Of the samples, once they have been read."""

    def visits(self, duration_s: float = math.inf) -> list[tuple[float, float]]:
        """When a drone was there, in time order; spans that touch are one visit."""
        if self.label:
            return [(0.0, duration_s)] if self.label == "drone" else []
        visits: list[tuple[float, float]] = []
        for start_s, end_s in sorted((span.start_s, span.end_s) for span in self.drone_spans):
            if visits and start_s <= visits[-1][1]:
                visits[-1] = visits[-1][0], max(visits[-1][1], end_s)
            elif start_s < duration_s:
                visits.append((start_s, end_s))
        return visits

    def has_drone(self, times_s: ArrayLike) -> NDArray[np.bool_]:
        """The truth at each time. A window takes the truth at its middle."""
        return np.asarray(np.searchsorted(np.ravel(self.visits()), times_s, "right") % 2 == 1)


def read_data_set(
    path: str | Path,
    only: Iterable[str] = (),
    without: Iterable[str] = (),
    same_recording: str | None = None,
) -> list[Item]:
    """The items of a manifest or a folder. A folder's manifest.csv speaks for the folder."""
    path = Path(path)
    if (path / "manifest.csv").is_file():
        path /= "manifest.csv"
    if path.is_dir():
        items = [_item_in_folder(path, Path(found)) for found in find_recordings(path)]
    elif not (items := [_item_of_row(row) for row in read_table(path, ("path", "label"))]):
        raise InputError(f"{path}: lists no recordings")
    return select(join_pieces(items, same_recording) if same_recording else items, only, without)


def select(items: Sequence[Item], only: Iterable[str], without: Iterable[str]) -> list[Item]:
    """Filter by conditions such as "source=a,b". One that matches nothing is taken for a typo."""
    kept = list(items)
    for condition, wanted in [(c, True) for c in only] + [(c, False) for c in without]:
        column, equals, text = condition.partition("=")
        if column not in COLUMNS or not equals:
            raise InputError(
                f"{condition}: expected COLUMN=VALUE, with one of {', '.join(COLUMNS)}"
            )
        present = sorted({str(getattr(item, column)) for item in items})
        values = [text] if text in present else text.split(",")
        if unknown := [value for value in values if value not in present]:
            some = ", ".join(map(repr, present[:10]))
            raise InputError(f"{condition}: no {column} is {unknown[0]!r}; there are {some}")
        kept = [item for item in kept if (str(getattr(item, column)) in values) == wanted]
    if not kept:
        raise InputError("--only and --without leave no recordings")
    return kept


def join_pieces(items: Sequence[Item], pattern: str) -> list[Item]:
    """Make one recording of a source's files in whose names `pattern` finds the same text."""
    try:
        matches = [re.search(pattern, item.path.name) for item in items]
    except re.error as error:
        raise InputError(f"{pattern}: not a regular expression ({error})") from error
    joined = []
    for item, match in zip(items, matches, strict=True):
        recording = f"{item.source}/{match[0]}" if match else item.recording
        group = recording if item.group == item.recording else item.group
        joined.append(replace(item, recording=recording, group=group))
    return joined


def _class_of(name: str) -> str | None:
    return _CLASS_OF_NAME.get(re.sub(r"[\s-]+", "_", name.lower()))


def _item_of_row(row: Row) -> Item:
    name, cell = row.text("path").replace("\\", "/"), row.text("label")
    path = row.path.parent / name
    if not name or not path.exists():
        raise row.refusal(f"no such file: {name!r} (paths start from the manifest's folder)")
    label = _class_of(cell) or _CLASS_OF_CELL.get(cell.lower(), "")
    if not label and (cell or not (path / NOTES_FILE).is_file()):
        raise row.refusal(f"the label should be drone or other, not {cell!r}")
    recording = row.text("recording") or name
    source = row.text("source") or row.path.absolute().parent.name
    group = row.text("group") or recording
    return _with_notes(
        Item(path, label, source, group, recording, row.text("kind"), row.text("day"))
    )


def _item_in_folder(root: Path, path: Path) -> Item:
    source = root.resolve().name
    folders = (source, *path.relative_to(root).parts[:-1])
    label = kind = ""
    for index, name in enumerate(folders):
        if name in _AL_EMADI_AIRFRAMES:
            label, kind = "drone", _AL_EMADI_AIRFRAMES[name]
        elif found := _class_of(name):
            label, kind = found, "".join(folders[index + 1 : index + 2])
    recording = path.relative_to(root).as_posix() if path != root else source
    if path.is_dir():
        # A folder's own spans are finer than the class of the folder that it lies in.
        label = label if read_notes(path).labels is None else ""
    elif not label:
        raise InputError(
            f"{path}: its class is unknown; put it under a folder called drone or other, "
            "or list it in a manifest"
        )
    elif clip := next(filter(None, (re.fullmatch(p, path.stem) for p in _AL_EMADI_PIECES)), None):
        recording = clip[1]
    return _with_notes(Item(path, label, source, recording, recording, kind))


def _with_notes(item: Item) -> Item:
    """Add what a recording folder says of itself."""
    if not (item.path / NOTES_FILE).is_file():
        return item
    notes = read_notes(item.path)
    day = item.day or (notes.start_utc.date().isoformat() if notes.start_utc else "")
    if item.label:
        return replace(item, day=day)
    if notes.labels is None:
        raise InputError(
            f"{item.path}: has no labels; add them to its {NOTES_FILE}, or label it in a manifest"
        )
    for span in notes.labels:
        if _class_of(span.label) is None:
            raise InputError(f"{item.path}: a span's label is {span.label!r}, not drone or other")
    spans = tuple(span for span in notes.labels if _class_of(span.label) == "drone")
    return replace(item, day=day, drone_spans=spans)
