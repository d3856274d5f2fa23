"""Progress bars on standard error."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

import rich.console
import rich.progress

T = TypeVar("T")


def track(steps: Sequence[T], description: str) -> Iterable[T]:
    """Yield `steps` under a bar that vanishes at the end; only a terminal gets one."""
    console = rich.console.Console(stderr=True)
    if not console.is_terminal:
        return steps
    return rich.progress.track(steps, description, console=console, transient=True)
