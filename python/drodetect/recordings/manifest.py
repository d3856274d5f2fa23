"""Labelled data sets: a CSV manifest, folders named by class, or recording folders."""

import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..errors import InputError
from .folder import NOTES_FILE, Label, read_notes
from .labels import audacity_drone_spans, class_of, own_drone_spans
from .layouts import read_names
from .recording import find_recordings, is_recording_name, open_recording
from .table import CsvTable, Row

Span = tuple[float, float]

COLUMNS = ("path", "label", "source", "group", "kind", "day", "recording")
_START_COLUMN = re.compile(r"(start|begin|onset|from)(time|_.*)?")
_END_COLUMN = re.compile(r"(end|stop|offset|to|duration)(time|_.*)?")
_CLASS_OF_CELL = {
    **dict.fromkeys(("1", "yes", "true"), "drone"),
    **dict.fromkeys(("0", "no", "false"), "other"),
}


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
    labelled_spans: tuple[Span, ...] = ()
    """If there are any, nothing is known of the time outside them."""

    def visits(self, duration_s: float = math.inf) -> list[Span]:
        """When a drone was there, in time order; spans that touch are one visit."""
        if self.label:
            return [(0.0, duration_s)] if self.label == "drone" else []
        spans = _joined((span.start_s, span.end_s) for span in self.drone_spans)
        return [span for span in spans if span[0] < duration_s]

    def has_drone(self, times_s: ArrayLike) -> NDArray[np.bool_]:
        """The truth at each time. A window takes the truth at its middle."""
        return _within(self.visits(), times_s)

    def is_labelled(self, times_s: ArrayLike) -> NDArray[np.bool_]:
        return _within(self.labelled_spans or [(-math.inf, math.inf)], times_s)


def read_data_set(
    path: str | Path,
    only: Iterable[str] = (),
    without: Iterable[str] = (),
    same_recording: str | None = None,
    *,
    unlabelled: str = "",
) -> list[Item]:
    """The items of a manifest, a folder or one recording. A manifest.csv speaks for its folder.

    A recording that nothing labels gets the label `unlabelled`, and is refused if that is empty.
    """
    path = Path(path)
    if (path / "manifest.csv").is_file():
        path /= "manifest.csv"
    is_table = path.suffix.lower() in (".csv", ".tsv") or not (
        unlabelled or is_recording_name(path)
    )
    if is_table and not path.is_dir():
        items = list(_manifest_items(path))
    elif not path.exists():
        raise InputError(f"{path}: no such file")
    else:
        root = path if path.is_dir() else path.parent
        items = [_found_item(root, Path(found), unlabelled) for found in find_recordings(path)]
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


def _manifest_items(path: Path) -> Iterator[Item]:
    """A row is an item, unless its file has rows with times: those make one item together."""
    table = CsvTable(path, ("path", "label"))
    starts, ends = (list(filter(p.fullmatch, table.columns)) for p in (_START_COLUMN, _END_COLUMN))
    if starts and ends and not {"start_s", "end_s"} <= set(table.columns):
        raise InputError(
            f"{path}: has the columns {starts[0]!r} and {ends[0]!r}; if they give a span, call "
            "them start_s and end_s, in seconds, and otherwise give them other names"
        )
    rows_of: dict[Path, list[tuple[Row, Item]]] = {}
    for row in table:
        item = _listed_item(row)
        rows_of.setdefault(item.path, []).append((row, item))
    if not rows_of:
        raise InputError(f"{path}: lists no recordings")
    for rows in rows_of.values():
        if any(row.text("start_s") or row.text("end_s") for row, _ in rows):
            yield _item_of_spans(rows)
        else:
            yield from (item for _, item in rows)


def _listed_item(row: Row) -> Item:
    folder = row.table.path.parent
    name, cell = (row.text(column).replace("\\", "/") for column in ("path", "label"))
    if not name or not (path := folder / name).exists():
        raise row.refusal(f"no such file: {name!r} (paths start from the manifest's folder)")
    label, kind = class_of(cell)
    label, spans = label or _CLASS_OF_CELL.get(cell.lower(), ""), None
    if cell.lower().endswith(".txt"):
        spans = audacity_drone_spans(folder / cell)
    elif not label and (cell or (spans := own_drone_spans(path)) is None):
        raise row.refusal(f"the label should be drone or other, not {cell!r}")
    # macOS spells an accent as two characters, which would make two groups of one.
    own = {column: unicodedata.normalize("NFC", row.text(column)) for column in COLUMNS}
    recording, source = own["recording"] or name, own["source"] or folder.absolute().name
    group, kind, day = own["group"] or recording, own["kind"] or kind, own["day"] or _day_of(path)
    return _checked(Item(path, label, source, group, recording, kind, day, spans or ()))


def _item_of_spans(rows: Sequence[tuple[Row, Item]]) -> Item:
    """The time between drones is drone-free, unless the rows say which time is."""
    first = next((item for _, item in rows if item.label == "drone"), rows[0][1])
    duration_s = open_recording(first.path).duration_s
    spans = []
    for row, item in rows:
        if not item.label:
            raise row.refusal("this file has spans, so each of its rows needs drone or other")
        for column in ("source", "group", "day", "recording"):
            if row.text(column) and getattr(item, column) != getattr(first, column):
                raise row.refusal(f"the spans of one file must have the same {column}")
        start_s = row.number("start_s") if row.text("start_s") else 0.0
        end_s = row.number("end_s") if row.text("end_s") else duration_s
        if start_s >= duration_s:
            raise row.refusal(f"start_s is past the recording's end, at {duration_s:g} s")
        if not 0 <= start_s < end_s:
            raise row.refusal("start_s must be 0 or more, and end_s later than that")
        spans.append(Label(start_s, end_s, item.label))
    drones = tuple(span for span in spans if span.label == "drone")
    known = _joined((span.start_s, span.end_s) for span in spans if len(drones) < len(spans))
    return replace(first, label="", drone_spans=drones, labelled_spans=tuple(known))


def _found_item(root: Path, path: Path, unlabelled: str) -> Item:
    """A recording's own spans are finer than the class that its name or folder gives."""
    # "." is only where the command runs, which may be a project's folder called drones.
    named = (
        (root, path) if unlabelled else (root.resolve(), root.resolve() / path.relative_to(root))
    )
    label, group, recording, kind = read_names(*named)
    spans = own_drone_spans(path)
    if not (label := label or unlabelled) and spans is None:
        raise InputError(
            f"{path}: has no labels; put it under a folder called drone or other, give it a label "
            "file, or list it in a manifest"
        )
    item = Item(path, label if spans is None else "", root.resolve().name, group, recording, kind)
    return _checked(replace(item, day=_day_of(path), drone_spans=spans or ()))


def _day_of(path: Path) -> str:
    start = read_notes(path).start_utc if (path / NOTES_FILE).is_file() else None
    return start.date().isoformat() if start else ""


def _checked(item: Item) -> Item:
    """Labels in samples or milliseconds, or those of another file, fall past the end."""
    if item.drone_spans and item.path.is_file():
        duration_s = open_recording(item.path).duration_s
        if (last_s := max(span.start_s for span in item.drone_spans)) >= duration_s:
            raise InputError(
                f"{item.path}: lasts {duration_s:g} s, but has a label at {last_s:g} s"
            )
    return item


def _joined(spans: Iterable[Span]) -> list[Span]:
    joined: list[Span] = []
    for start_s, end_s in sorted(spans):
        if joined and start_s <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(joined[-1][1], end_s)
        else:
            joined.append((start_s, end_s))
    return joined


def _within(spans: Sequence[Span], times_s: ArrayLike) -> NDArray[np.bool_]:
    return np.asarray(np.searchsorted(np.ravel(spans), times_s, "right") % 2 == 1)
