"""An array as users give it: by name, as a file, or as numbers."""

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ..audio.arrays import ARRAYS, AUTO, MicrophoneArray
from ..errors import InputError
from .table import CsvTable, Row

WIDEST_ARRAY_M = 5.0

ArrayChoice = str | Path | MicrophoneArray | ArrayLike | None


def array_of(choice: ArrayChoice) -> MicrophoneArray | None:
    """From "auto", what `read_array` takes, or a row of x, y for each microphone."""
    if choice is None or isinstance(choice, MicrophoneArray):
        return choice
    if isinstance(choice, str | Path):
        return AUTO if choice == "auto" else read_array(choice) if choice else None
    return _checked("the array", choice)


def read_array(name: str | Path) -> MicrophoneArray:
    """One of ARRAYS, or a CSV file with the columns x and y in metres, and perhaps channel."""
    if array := ARRAYS.get(str(name).lower()):
        return array
    if not Path(name).exists():
        raise InputError(f"{name}: neither a file nor one of {', '.join(ARRAYS)}")
    rows = list(CsvTable(name, "xy"))
    channels = None
    if any(row.text("channel") for row in rows):
        channels = tuple(map(_channel, rows))
        if len(set(channels)) < len(channels):
            raise InputError(f"{name}: gives two microphones the same channel")
    return _checked(name, [(row.number("x"), row.number("y")) for row in rows], channels)


def _channel(row: Row) -> int:
    if (channel := row.number("channel")) < 0 or channel % 1:
        raise row.refusal(f"channel should be a whole number from 0, not {channel:g}")
    return int(channel)


def _checked(
    name: str | Path, rows: ArrayLike, channels: tuple[int, ...] | None = None
) -> MicrophoneArray:
    positions_m = np.asarray(rows, float)
    if positions_m.size and (positions_m.shape[1:] != (2,) or not np.isfinite(positions_m).all()):
        raise InputError(f"{name}: should be one row of x, y in metres for each microphone")
    if len(np.unique(positions_m, axis=0)) < 2:
        raise InputError(f"{name}: a bearing needs microphones in two places or more")
    if (width_m := np.ptp(positions_m, axis=0).max()) > WIDEST_ARRAY_M:
        raise InputError(
            f"{name}: the array is {width_m:g} m wide, over the limit of {WIDEST_ARRAY_M:g}; "
            "x and y must be in metres"
        )
    return MicrophoneArray(tuple(map(tuple, positions_m.tolist())), channels)
