"""Arrays computed from recordings, kept on disk. Anything here may be deleted at any time."""

import hashlib
import json
import threading
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ... import __version__
from ...errors import InputError
from ...files import replacing, user_folder
from ..progress import interruptible

_REVISION = 2
"""Raise it when the same settings come to give other arrays."""
_loading = threading.Lock()
"""NumPy parses each header with `ast`, which early Python 3.11 cannot do in two threads at once."""


def default_cache() -> Path:
    return user_folder("cache")


def cached(
    folder: Path, recording: Path, settings: Any, compute: Callable[[], Iterable[NDArray[Any]]]
) -> Iterator[NDArray[Any]]:
    """The arrays of `compute()`, one at a time, from disk if they were kept for these settings."""
    path = folder / f"{_key(recording.resolve(), settings)}.npys"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        with replacing(path) as draft, draft.open("wb") as file:
            for array in interruptible(compute()):
                np.save(file, array)
    with path.open("rb") as file:
        while file.tell() < path.stat().st_size:
            try:
                with _loading:
                    array = np.load(file)
            except (ValueError, EOFError) as error:
                path.unlink()
                raise InputError(f"{path}: was damaged, and is now removed; run again") from error
            yield array


def _key(recording: Path, settings: Any) -> str:
    files = sorted(recording.iterdir()) if recording.is_dir() else [recording]
    if recording.suffix.lower().startswith(".sigmf-"):
        files = [recording.with_suffix(suffix) for suffix in (".sigmf-meta", ".sigmf-data")]
    versions = [(str(f), f.stat().st_size, f.stat().st_mtime_ns) for f in files if f.exists()]
    key = json.dumps([__version__, _REVISION, str(recording), versions, settings], sort_keys=True)
    return hashlib.sha256(key.encode()).hexdigest()[:32]
