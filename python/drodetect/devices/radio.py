"""A radio as the parent process sees it: its settings, checked before any driver sees them."""

import math
import re
from dataclasses import asdict, dataclass
from difflib import get_close_matches
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..rf.scanning import HACKRF_FILTERS_MHZ, HACKRF_MAX_RATE_HZ, band_plan

DEFAULT_DEVICE = "hackrf=0"
TRANSFER_SAMPLES = 131_072
"""The size of one of libhackrf's buffers."""
DRIVER_BUFFERS = 64
"""0.42 s at 20 MS/s, to ride out a busy computer. The driver's own 15 are 0.1 s."""
_OTHER_BUFFERS = 16
"""libhackrf's four transfers, and the buffers between the child's blocks."""

# Drivers in every usual build of gr-osmosdr. Given no driver that it knows, it searches USB and the
# network, and takes whatever answers. Other receivers are reached through "soapy".
_OFFERED = ("hackrf", "bladerf", "uhd", "soapy", "file")
_DRIVERS = (*_OFFERED, "airspy", "rtl", "rtl_tcp")
_HACKRF_VALUES = {"hackrf": r"[0-9a-f]{0,32}", "bias": r"[01]"}
# Spaces, quotes and backslashes would make gr-osmosdr split the string in another way.
_PARAMETER = re.compile(r"([A-Za-z_][A-Za-z0-9_]*)(?:=([^\s,'\"\\\x00]*))?")
_AIRSPY_HIGHEST_HZ = 1.8e9


def driver_of(device: str) -> str:
    """The one driver that a gr-osmosdr device string names. Any other string is refused."""
    matches = [_PARAMETER.fullmatch(part) for part in device.split(",")]
    parameters = {match[1]: match[2] or "" for match in matches if match}
    if len(parameters) != len(matches):
        raise InputError(
            f"radio {device!r}: expected name=value pairs with no spaces or quotes, "
            f"such as {DEFAULT_DEVICE!r}"
        )
    drivers = [name for name in parameters if name in _DRIVERS]
    if len(drivers) != 1:
        near = get_close_matches(next(iter(parameters)).lower(), _OFFERED, n=1)
        hint = f"; did you mean {near[0]}?" if near and not drivers else ""
        raise InputError(f"radio {device!r}: must name one of {', '.join(_OFFERED)}{hint}")
    if parameters.keys() & {"nchan", "numchan"}:
        raise InputError(f"radio {device!r}: only one channel is read")
    for name, value in parameters.items() if drivers == ["hackrf"] else ():
        if name not in _HACKRF_VALUES or not re.fullmatch(_HACKRF_VALUES[name], value):
            raise InputError(
                f"radio {device!r}: a HackRF takes hackrf=INDEX or hackrf=SERIAL, and bias=0 or 1"
            )
    return drivers[0]


@dataclass
class Radio:
    """Refuses what the receiver cannot do: the driver would round it off, or ignore it."""

    sensor = "rf"
    module = "radio_process"

    device: str = DEFAULT_DEVICE
    sample_rate_hz: float = 0.0
    """0: the plan's usual rate."""
    plan: str = "default"
    sample_format: str = "ci8"
    amp: bool = False
    lna_gain_db: float = 16
    """For receivers other than a HackRF, the overall gain."""
    vga_gain_db: float = 16
    bandwidth_hz: float = 0.0
    """0: the plan's."""

    def __post_init__(self) -> None:
        driver = self.driver = driver_of(self.device)
        plan = self.band_plan = band_plan(self.plan, self.sample_rate_hz)
        self.sample_rate_hz = plan.sample_rate_hz
        if self.sample_format not in ("ci8", "cf32"):
            raise InputError(f"sample format {self.sample_format!r}: must be ci8 or cf32")
        if not math.isfinite(self.lna_gain_db + self.vga_gain_db + self.bandwidth_hz):
            raise InputError("radio: gains and bandwidth must be finite")
        if not 0 <= self.bandwidth_hz <= plan.sample_rate_hz:
            raise InputError(f"radio bandwidth {self.bandwidth_hz / 1e6:g} MHz: not 0 to the rate")
        if self.bandwidth_hz and self.bandwidth_hz < plan.bandwidth_hz and not plan.is_fixed:
            raise InputError(
                f"radio bandwidth {self.bandwidth_hz / 1e6:g} MHz: would leave holes in the scan, "
                f"whose steps are {plan.bandwidth_hz / 1e6:g} MHz"
            )
        if driver == "file" and not plan.is_fixed:
            raise InputError(f"radio {self.device!r}: a file cannot scan; give its one frequency")
        if driver.startswith("rtl"):
            raise InputError(
                f"radio {self.device!r}: an RTL-SDR stops at 1.8 GHz and 3 MS/s; "
                "drones' links need 2.4 or 5.8 GHz and 8 MS/s"
            )
        highest_hz = max(step.center_hz for step in plan.steps)
        if driver == "airspy" and highest_hz > _AIRSPY_HIGHEST_HZ:
            raise InputError(
                f"radio {self.device!r}: an Airspy stops at 1.8 GHz, "
                f"and the plan goes to {highest_hz / 1e6:.0f} MHz"
            )
        self.full_scale = 128.0 if self.sample_format == "ci8" else 1.0
        self.queue_s, self.overflow_s, self.latency_s, self.jitter_s = 1.0, 0.0, 0.1, 0.03
        if driver == "hackrf":
            self._check_hackrf()
            self.jitter_s = 0.008  # Its firmware drops a millisecond at a time, and says nothing.
            self.overflow_s = transfer_s = TRANSFER_SAMPLES / self.sample_rate_hz
            self.queue_s = (DRIVER_BUFFERS + _OTHER_BUFFERS) * transfer_s
            # gr-osmosdr holds back two transfers; the rest covers USB and the synthesiser.
            self.latency_s = 4.5 * transfer_s

    def request(self) -> dict[str, Any]:
        return asdict(self)

    def opened(self, facts: dict[str, Any]) -> str:
        steps = self.band_plan.steps
        tuning = f"scanning {len(steps)} steps"
        if len(steps) == 1:
            tuning = f"at {steps[0].center_hz / 1e6:g} MHz"
        name, gains = self.device, f"gain {self.lna_gain_db:g} dB"
        if self.driver == "hackrf":
            name = f"HackRF ({name})"
            gains = f"amp {'on' if self.amp else 'off'}, LNA {self.lna_gain_db:g} dB"
            gains += f", VGA {self.vga_gain_db:g} dB"
        return f"{name}, {self.sample_rate_hz / 1e6:g} MS/s, {tuning}, {gains}"

    def decode(self, payload: NDArray[np.uint8]) -> tuple[NDArray[Any], NDArray[Any]]:
        if self.sample_format == "ci8":
            samples = payload.view(np.int8).reshape(-1, 2)
            return samples, samples
        return payload.view(np.complex64), payload.view(np.float32).reshape(-1, 2)

    def _check_hackrf(self) -> None:
        if (rate_hz := self.sample_rate_hz) > HACKRF_MAX_RATE_HZ:
            raise InputError(f"radio rate {rate_hz / 1e6:g} MS/s: a HackRF reaches 20 MS/s")
        if self.lna_gain_db not in range(0, 41, 8):
            raise InputError(f"LNA gain {self.lna_gain_db:g} dB: must be 0 to 40 in steps of 8")
        if self.vga_gain_db not in range(0, 63, 2):
            raise InputError(f"VGA gain {self.vga_gain_db:g} dB: must be 0 to 62 in steps of 2")
        if self.bandwidth_hz and self.bandwidth_hz / 1e6 not in HACKRF_FILTERS_MHZ:
            raise InputError(
                f"radio bandwidth {self.bandwidth_hz / 1e6:g} MHz: a HackRF's filters are "
                f"{', '.join(map(str, HACKRF_FILTERS_MHZ))} MHz"
            )
