"""Reading and writing users' files: the checks that come first, and writes that are never half."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from .errors import InputError

_XDG_DEFAULTS = {"state": ".local/state", "data": ".local/share", "cache": ".cache"}


def user_folder(kind: Literal["state", "data", "cache"]) -> Path:
    """Our folder of that kind, as the XDG base directories place it. It may not exist yet."""
    base = os.environ.get(f"XDG_{kind.upper()}_HOME") or Path.home() / _XDG_DEFAULTS[kind]
    return Path(base, "drodetect")


def require_content(path: Path, most_mb: int | None = None) -> int:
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
    if most_mb and size > most_mb * 10**6:
        raise InputError(f"{path}: larger than the limit of {most_mb} MB")
    return size


def require_writable(path: Path, inputs: Iterable[str | Path | None] = ()) -> None:
    """Refuse an output before the work begins. It must not be one of `inputs`, by any name."""
    if path.exists() and not path.is_file():
        raise InputError(f"{path}: not a file")
    if not path.parent.is_dir():
        raise InputError(f"{path}: no such folder")
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"{path}: no permission to write there")
    if path.exists() and any(p and os.path.exists(p) and path.samefile(p) for p in inputs):
        raise InputError(f"{path}: that is an input, and would be overwritten")


@contextmanager
def replacing(path: Path, *, private: bool = False) -> Iterator[Path]:
    """A draft to write, which takes the place of `path` only once it is whole."""
    draft = path.with_name(f".{os.urandom(4).hex()}.partial{path.suffix}")
    try:
        draft.touch(0o600 if private else 0o666, exist_ok=False)
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def replace_file(path: Path, content: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content)


def require_same_kind(path: Path, read: Callable[[Path], object], kind: str) -> None:
    """Refuse to replace a file that `read` does not take, such as a part of a recording."""
    if path.is_file() and path.stat().st_size:
        try:
            read(path)
        except InputError as error:
            raise InputError(f"{path}: is not {kind}, and would be overwritten") from error
