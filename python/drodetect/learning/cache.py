"""Arrays computed from recordings, kept on disk. Anything here may be deleted at any time."""

import hashlib
import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import __version__


def default_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "drodetect"


def cached(
    folder: Path, recording: Path, settings: Any, compute: Callable[[], NDArray[Any]]
) -> NDArray[Any]:
    """`compute()`, unless it was kept for these settings and the recording is unchanged."""
    recording = recording.resolve()
    files = sorted(recording.iterdir()) if recording.is_dir() else [recording]
    if recording.suffix.lower().startswith(".sigmf-"):
        files = [recording.with_suffix(suffix) for suffix in (".sigmf-meta", ".sigmf-data")]
    versions = [(str(f), f.stat().st_size, f.stat().st_mtime_ns) for f in files if f.exists()]
    key = json.dumps([__version__, str(recording), versions, settings], sort_keys=True)
    path = folder / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.npy"
    try:
        return np.asarray(np.load(path, mmap_mode="r"))
    except (OSError, ValueError, EOFError):
        pass  # Absent or damaged: either way it is computed again.
    array = compute()
    folder.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(f".{os.getpid()}.npy")
    np.save(partial, array)
    os.replace(partial, path)
    return array
