"""What the commands that read a log share."""

import math
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import TextIO

import click

from ..errors import InputError
from ..files import replacing, require_writable
from ..store.log_file import default_log_path
from .options import FILE, together

_UNITS_S = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400}


def duration_s(text: str) -> float | None:
    """Such as 90s, 30m, 2h or 7d."""
    match = re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?(s|m|min|h|d)", text.strip().lower())
    return float(match[1]) * _UNITS_S[match[2]] if match else None


def read_utc(_context: click.Context, _option: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    if (ago_s := duration_s(text)) is not None:
        return max(0.0, time.time() - ago_s)
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        moment = None
    if moment is None or not 1970 <= moment.year < 3000:
        raise click.BadParameter(
            "give a time such as 2026-05-01 or 2026-05-01T18:30Z, or 7d ago as 7d"
        )
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


log_option = click.option(
    "--log", type=FILE, default=default_log_path, metavar="FILE", help="[the default one]"
)
log_and_period = together(
    click.argument("log", type=FILE, default=default_log_path),
    click.option(
        "--since",
        metavar="TIME",
        callback=read_utc,
        help="A date or time (UTC unless it says), or 7d.",
    ),
    click.option("--until", metavar="TIME", callback=read_utc, help="Up to this time."),
)


def period(since_utc: float | None, until_utc: float | None) -> tuple[float, float]:
    """Open ends are infinite."""
    since_utc = -math.inf if since_utc is None else since_utc
    until_utc = math.inf if until_utc is None else until_utc
    if since_utc >= until_utc:
        raise InputError("--since must come before --until")
    return since_utc, until_utc


@contextmanager
def private_output(path: Path, log: Path, encoding: str = "utf-8") -> Iterator[TextIO]:
    """A file for its owner alone, which replaces an old one only once it is whole."""
    require_writable(path, [log])
    try:
        with replacing(path, private=True) as draft, draft.open("w", -1, encoding, newline="") as f:
            yield f
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
