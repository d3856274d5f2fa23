"""Tells recordings apart by their samples, whatever their names and containers."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ...errors import InputError
from ...recordings.manifest import Item
from ...sensors import device_name
from ..progress import interruptible, on_all_cores
from .cache import cached, default_cache
from .sensor_data import sample_blocks


def distinct(items: Sequence[Item], sensor: str, say: Callable[[str], None]) -> list[Item]:
    """The items that hold this sensor's data, each once, with their fingerprints."""
    copies: dict[str, list[Item]] = defaultdict(list)
    fingerprints = on_all_cores(partial(_fingerprint, sensor), items, "Reading")
    for item, fingerprint in zip(items, fingerprints, strict=True):
        copies[fingerprint].append(item)
    lacking, data = copies.pop("", []), f"the {device_name(sensor)}'s data"
    if not copies:
        raise InputError(f"none of the {len(items)} recordings holds {data}")
    if lacking:
        say(f"Left out {len(lacking)} without {data}, such as {lacking[0].path}.")
    kept, repeated, disputed = [], [], []
    for fingerprint, same in copies.items():
        if len({(item.label, item.drone_spans, item.labelled_spans) for item in same}) > 1:
            disputed.append(same)
            continue
        first, *rest = sorted(same, key=lambda item: not item.kind)  # Prefer a named airframe.
        kept.append(replace(first, fingerprint=fingerprint))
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


def _fingerprint(sensor: str, item: Item) -> str:
    """Empty if the recording lacks the sensor."""

    def compute() -> list[NDArray[np.uint8]]:
        digest, blocks = hashlib.sha256(), 0
        for block in interruptible(sample_blocks(item.path, sensor)):
            digest.update(np.ascontiguousarray(block).view(np.uint8).data)
            blocks += 1
        return [np.frombuffer(digest.digest()[:8], np.uint8)] if blocks else []

    kept = cached(default_cache(), item.path, ["fingerprint", sensor], compute)
    return "".join(array.tobytes().hex() for array in kept)
