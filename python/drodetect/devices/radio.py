"""A receiver, as the parent process sees it."""

from dataclasses import asdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .receiver import TRANSFER_SAMPLES, Receiver

DRIVER_BUFFERS = 64
"""0.42 s at 20 MS/s, to ride out a busy computer. The driver's own 15 are 0.1 s."""
_OTHER_BUFFERS = 16
"""libhackrf's four transfers, and the buffers between the child's blocks."""


class Radio:
    sensor = "rf"
    module = "radio_process"
    jitter_s = 0.03

    def __init__(self, receiver: Receiver) -> None:
        self.receiver = receiver
        self.sample_rate_hz = receiver.band_plan.sample_rate_hz
        self.full_scale = 128.0 if receiver.sample_format == "ci8" else 1.0
        transfer_s = TRANSFER_SAMPLES / self.sample_rate_hz
        is_hackrf = receiver.driver == "hackrf"
        self.queue_s = (DRIVER_BUFFERS + _OTHER_BUFFERS) * transfer_s if is_hackrf else 1.0
        self.overflow_s = transfer_s if is_hackrf else 0.0
        # gr-osmosdr holds back two transfers; two more cover USB and the synthesiser's settling.
        self.latency_s = 4 * transfer_s if is_hackrf else 0.1

    def request(self) -> dict[str, Any]:
        return asdict(self.receiver)

    def opened(self, facts: dict[str, Any]) -> str:
        receiver, steps = self.receiver, self.receiver.band_plan.steps
        tuning = f"scanning {len(steps)} steps"
        if len(steps) == 1:
            tuning = f"at {steps[0].center_hz / 1e6:g} MHz"
        name, gains = receiver.device, f"gain {receiver.lna_gain_db:g} dB"
        if receiver.driver == "hackrf":
            name = f"HackRF ({name})"
            gains = f"amp {'on' if receiver.amp else 'off'}, LNA {receiver.lna_gain_db:g} dB"
            gains += f", VGA {receiver.vga_gain_db:g} dB"
        return f"{name}, {self.sample_rate_hz / 1e6:g} MS/s, {tuning}, {gains}"

    def decode(self, payload: NDArray[np.uint8]) -> tuple[NDArray[Any], NDArray[Any]]:
        if self.receiver.sample_format == "ci8":
            samples = payload.view(np.int8).reshape(-1, 2)
            return samples, samples
        return payload.view(np.complex64), payload.view(np.float32).reshape(-1, 2)
