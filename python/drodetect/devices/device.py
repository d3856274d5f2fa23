"""What the reader needs to know of a device."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray


class Device(Protocol):
    """What differs between a microphone and a radio."""

    sensor: str
    module: str
    sample_rate_hz: float
    full_scale: float
    queue_s: float
    """The most that the driver can hold back."""
    jitter_s: float
    """A timing error that the driver's own unevenness can explain."""
    overflow_s: float
    """What one overflow mark on the driver's standard error stands for."""

    def request(self) -> dict[str, Any]:
        """What the child process is to open."""

    def opened(self, facts: dict[str, Any]) -> str:
        """Take note of what the child found, and describe it."""

    def decode(self, payload: NDArray[np.uint8]) -> tuple[NDArray[Any], NDArray[Any]]:
        """The samples, and the columns of them whose levels tell of the sensor's health."""
