"""The table of sensors. Fusion, health, settings, the log and the page take them from here."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Sensor:
    device: str
    """What people call it, and its section of the settings."""
    module: str
    """Has the `Settings` of that section, and `find`, which makes a LiveSensor from them."""


SENSORS = {
    "audio": Sensor("microphone", ".station.microphone"),
    "rf": Sensor("radio", ".station.radio"),
}
"""By the name that their records carry. Each gives a window at least every few seconds."""


def device_name(sensor: str) -> str:
    """Also takes the name of a part that is in no row, such as the log."""
    return SENSORS[sensor].device if sensor in SENSORS else sensor
