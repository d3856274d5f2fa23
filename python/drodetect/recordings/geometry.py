"""Where an array's microphones are."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from .table import read_table

# Channels 1 to 4 of the six-channel firmware.
RESPEAKER_M = ((-0.032, 0.0), (0.0, -0.032), (0.032, 0.0), (0.0, 0.032))
WIDEST_ARRAY_M = 5.0


def read_array(name: str | Path) -> NDArray[np.float64]:
    """[microphones, 2] in metres, for "respeaker" or a CSV file with the columns x and y."""
    if str(name).lower() == "respeaker":
        return np.array(RESPEAKER_M)
    positions_m = np.array([(row.number("x"), row.number("y")) for row in read_table(name, "xy")])
    if len(np.unique(positions_m, axis=0)) < 2:
        raise InputError(f"{name}: a bearing needs microphones in two places or more")
    if (width_m := np.ptp(positions_m, axis=0).max()) > WIDEST_ARRAY_M:
        raise InputError(
            f"{name}: the array is {width_m:g} m wide, over the limit of {WIDEST_ARRAY_M:g}; "
            "x and y must be in metres"
        )
    return positions_m
