"""Checks that every reader of a file begins with."""

import os
from pathlib import Path

from ..errors import InputError


def require_content(path: Path) -> int:
    """The size of a readable, ordinary file that is not empty."""
    if not path.exists():
        raise InputError(f"{path}: no such file")
    if not path.is_file():
        raise InputError(f"{path}: not an ordinary file")
    if not os.access(path, os.R_OK):
        raise InputError(f"{path}: no permission to read it")
    size = path.stat().st_size
    if size == 0:
        raise InputError(f"{path}: the file is empty")
    return size
