"""Stored formats. Each carries a version, and one from a later release is refused by name."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import msgspec

from .errors import InputError
from .files import replace_file, require_content

_Content = TypeVar("_Content")


@dataclass(frozen=True)
class Format:
    """`check` serves any format. The rest serve a JSON object that holds a dataclass or Struct."""

    name: str
    version: int
    version_key: str = "format_version"
    tag: str | None = None
    """The value of "format", in a file that says what it is."""
    allows_other_fields: bool = False
    """Otherwise a field that the class lacks is refused, since it may be a misspelt one."""
    most_mb: int = 1

    def check(self, version: object, source: object) -> None:
        if not isinstance(version, int | float):
            raise InputError(f"{source}: its {self.version_key} must be a number")
        if version > self.version:
            raise InputError(f"{source}: {self.name} format {version} needs a newer drodetect")

    def encode(self, content: object) -> str:
        fields = msgspec.to_builtins(content, enc_hook=lambda array: array.tolist())
        header = {"format": self.tag} if self.tag else {}
        return json.dumps(header | {self.version_key: self.version} | fields, indent=1) + "\n"

    def decode(self, text: str | bytes, kind: type[_Content], source: object) -> _Content:
        """Checks each field's type. `kind` may raise ValueError for a value that it refuses."""
        try:
            fields = json.loads(text)  # Unlike msgspec, it reads what Windows editors save.
            if not isinstance(fields, dict) or fields.pop("format", None) != self.tag:
                raise ValueError("another format")
            self.check(fields.pop(self.version_key, 1), source)
            names = kind.__match_args__  # type: ignore[attr-defined]
            if not self.allows_other_fields and (unknown := fields.keys() - set(names)):
                raise ValueError(f"{min(unknown)!r} is not one of {', '.join(names)}")
            return msgspec.convert(fields, kind)
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"{source}: not a {self.name} file, or a damaged one ({error})"
            ) from error

    def write(self, path: Path, content: object) -> None:
        replace_file(path, self.encode(content).encode())

    def read(self, path: Path, kind: type[_Content]) -> _Content:
        require_content(path, self.most_mb)
        return self.decode(path.read_bytes(), kind, path)
