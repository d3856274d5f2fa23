"""Tells recordings apart by their samples, whatever their names and containers."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...errors import InputError
from ...recordings.manifest import Item
from ...sensors import device_name
from ..progress import track
from .cache import cached, default_cache
from .sensor_data import sample_blocks


def distinct(items: Sequence[Item], sensor: str, say: Callable[[str], None]) -> list[Item]:
    """The items that hold this sensor's data, each once, with their fingerprints."""
    copies: dict[str, list[Item]] = defaultdict(list)
    for item in track(items, "Looking for duplicates"):
        digest = partial(_digest, item.path, sensor)
        fingerprints = cached(default_cache(), item.path, ["fingerprint", sensor], digest)
        copies["".join(array.tobytes().hex() for array in fingerprints)].append(item)
    lacking, data = copies.pop("", []), f"the {device_name(sensor)}'s data"
    if not copies:
        raise InputError(f"none of the {len(items)} recordings holds {data}")
    if lacking:
        say(f"Left out {len(lacking)} without {data}, such as {lacking[0].path}.")
    kept, repeated, disputed = [], [], []
    for fingerprint_hex, same in copies.items():
        if len({(item.label, item.drone_spans) for item in same}) > 1:
            disputed.append(same)
            continue
        first, *rest = sorted(same, key=lambda item: not item.kind)  # Prefer a named airframe.
        kept.append(replace(first, fingerprint=fingerprint_hex))
        repeated += [(copy, first) for copy in rest]
    if repeated:
        copy, first = repeated[0]
        say(f"Left out {len(repeated)} exact duplicates, such as {copy.path} of {first.path}.")
    if disputed:
        names = " and ".join(str(item.path) for item in disputed[0][:2])
        count = sum(map(len, disputed))
        say(f"Left out {count} with the same samples but different labels, such as {names}.")
    if not kept:
        raise InputError("no recordings are left")
    return kept


def group_fingerprint(item: Item) -> str:
    """Lets a model file recognise a group without carrying its name."""
    return hashlib.sha256(repr((item.source, item.group)).encode()).hexdigest()[:12]


def _digest(path: Path, sensor: str) -> list[NDArray[np.uint8]]:
    """Empty if the recording lacks the sensor."""
    digest, blocks = hashlib.sha256(), 0
    for block in sample_blocks(path, sensor):
        digest.update(np.ascontiguousarray(block).view(np.uint8).data)
        blocks += 1
    return [np.frombuffer(digest.digest()[:8], np.uint8)] if blocks else []
