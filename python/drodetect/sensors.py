"""The table of sensors. Fusion, health, settings, the log and the page take them from here."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Sensor:
    device: str
    """What people call it, and its section of the settings."""
    module: str
    """Has the `Settings` of that section, and `find`, which makes an Input from them."""
    samples: Literal["sound", "iq"] | None = None
    """What its source gives, for the evidence and the recorder to keep."""
    # The rest is for `doctor`.
    option: str = ""
    driver: str = ""
    package: str = ""
    group: str = "plugdev"
    gain_control: str = "its gain"
    useful_dbfs: tuple[float, float] = (-80.0, -12.0)
    """Below these, the converter's own noise rivals the signal's. Above, peaks clip."""


SENSORS = {
    "audio": Sensor(
        "microphone",
        ".station.microphone",
        samples="sound",
        option="--mic",
        driver="pyaudio",
        package="python3-pyaudio",
        group="audio",
        gain_control="the capture level (alsamixer)",
    ),
    "rf": Sensor(
        "radio",
        ".station.radio",
        samples="iq",
        option="--radio",
        driver="osmosdr",
        package="gr-osmosdr",
        gain_control="lna_gain_db and vga_gain_db",
        useful_dbfs=(-40.0, -12.0),
    ),
    "packets": Sensor("packets", ".station.packets", option="--packets"),
}
"""By the name that their records carry. Each gives a window at least every few seconds."""


def device_name(sensor: str) -> str:
    """Also takes the name of a part that is in no row, such as the log."""
    return SENSORS[sensor].device if sensor in SENSORS else sensor
