"""Writing a small file so that a reader, or a crash, never finds half of it."""

import os
from pathlib import Path


def replace_file(path: Path, content: bytes) -> None:
    partial = path.with_name(f".{path.name}.partial")
    partial.write_bytes(content)
    os.replace(partial, path)
