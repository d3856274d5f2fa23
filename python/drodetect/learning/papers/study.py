"""One run of a protocol: its data, its finished steps and its tables."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...errors import InputError
from ...files import replacing
from ...recordings.manifest import Item
from ..data.duplicates import distinct
from ..table import Table

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Study:
    out: Path
    data: Path | None = None
    listed: Sequence[Item] = ()
    """The chosen items of `data`, duplicates and all."""
    seed: int = 42
    quick: bool = False
    """Run a small cut, which shows that the protocol works and no more."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """Those that only this protocol takes."""
    say: Callable[[str], None] = print

    def items(self, sensor: str = "rf") -> list[Item]:
        """The items with this sensor's data, without duplicates."""
        if not self.listed:
            raise InputError("this protocol needs a data set: name a manifest or a folder")
        return distinct(self.listed, sensor, self.say)

    def begin(self, settings: Mapping[str, Any]) -> None:
        """Claim the folder. Steps that were run with other settings must not be resumed."""
        path = self.out / "settings.json"
        settings = json.loads(json.dumps({"format_version": FORMAT_VERSION, **settings}))
        if not (path.exists() and any(self.out.glob("steps/*"))):
            self.out.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(settings, indent=1) + "\n")
            return
        try:
            earlier = dict(json.loads(path.read_bytes()))
        except (ValueError, TypeError) as error:
            raise InputError(f"{path}: damaged; choose another --out") from error
        if changed := [name for name, value in settings.items() if earlier.get(name) != value]:
            raise InputError(
                f"{self.out}: holds a run with different {', '.join(changed)}; choose another --out"
            )

    def step(
        self, name: str, compute: Callable[[], Mapping[str, ArrayLike]]
    ) -> dict[str, NDArray[Any]]:
        """`compute()`'s arrays. They are kept, and a resumed run does not compute them again."""
        path = self.out / "steps" / f"{name}.npz"
        if path.exists():
            self.say(f"{name}: done before")
        else:
            self.say(f"{name}: running")
            arrays: dict[str, Any] = dict(compute())
            path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(path) as draft, draft.open("wb") as file:
                np.savez_compressed(file, **arrays)
        with np.load(path) as kept:
            return dict(kept)

    def write(self, tables: Sequence[Table]) -> str:
        """Save tables.md and tables.json, and return the former."""
        text = "\n".join(table.markdown() for table in tables)
        if self.quick:
            text = f"A small cut (--quick): these figures measure nothing.\n\n{text}"
        (self.out / "tables.md").write_text(text, "utf-8")
        content = {"format_version": FORMAT_VERSION, "tables": [asdict(t) for t in tables]}
        (self.out / "tables.json").write_text(json.dumps(content, indent=1, default=float) + "\n")
        return text
