"""The evidence on one opening of a device: its timing, its tuning and its levels."""

import math
from typing import Any

from numpy.typing import NDArray

from .arrival import ArrivalClock
from .device import Device
from .health import HealthBoard
from .levels import LevelMeter, Levels
from .process import DeviceError
from .wire import Header

_CONSTANT = "constant samples: the device is muted or stuck"
_CONSTANT_REPORT_BLOCKS = 3
_CONSTANT_REOPEN_BLOCKS = 60
_COPIED_BLOCKS = 2
_CLIPPED_FRACTION = 0.01


class Opening:
    """Tells `board` what is wrong, and raises DeviceError when reopening may help."""

    def __init__(self, device: Device, board: HealthBoard) -> None:
        self._device = device
        self._board = board
        self._meter = LevelMeter(device.sample_rate_hz, device.full_scale)
        self._distinct = False
        self._copied_blocks = 0
        self.clock = ArrivalClock(
            device.sample_rate_hz, queue_s=device.queue_s, loss_s=device.jitter_s
        )
        self._gap = True
        self._overflowed_s = 0.0
        self._next_index = 0
        self.center_hz: float | None = None
        self.levels: Levels | None = None
        self._constant_blocks = 0
        self._varied = False

    def time(self, header: Header, overflows: int) -> float:
        """Follow a frame's timing and tuning. Returns the seconds newly known to be lost."""
        known_s = overflows * self._device.overflow_s
        self.clock.skip(known_s)
        self._overflowed_s += known_s
        lost_s = known_s + self.clock.observe(header.sample_count, header.arrived_s)
        lost = bool(lost_s or overflows or header.overflowed)
        if self.clock.rate_is_wrong:
            percent = 100 * (self.clock.measured_rate_hz or 0) / self._device.sample_rate_hz
            self._board.trouble("rate", f"wrong rate: {percent:.0f}% of the samples asked for")
        elif lost:
            self._board.trouble("lost", "lost samples in the driver or on the USB bus")
        self._gap |= lost
        if not math.isnan(header.center_hz):
            self.center_hz, self._gap = header.center_hz, True
        return lost_s

    def take_gap_s(self, first_index: int, length: int) -> float | None:
        """What is known of the gap before these samples, or None if they follow on."""
        skipped = first_index - self._next_index
        gap_s = self._overflowed_s + skipped / self._device.sample_rate_hz
        gap, self._gap, self._overflowed_s = self._gap or skipped, False, 0.0
        self._next_index = first_index + length
        return gap_s if gap else None

    def judge(self, watched: NDArray[Any]) -> None:
        self._varied = self._varied or bool((watched != watched[0]).any())
        if (levels := self._meter.push(watched)) is None:
            return
        self.levels = levels
        if all(levels.constant):
            self._constant_blocks += 1
            if self._constant_blocks >= _CONSTANT_REOPEN_BLOCKS:
                raise DeviceError(_CONSTANT)
            return
        self._constant_blocks = 0
        if levels.clipped_fraction > _CLIPPED_FRACTION:
            self._board.trouble("clipping", "clipping: lower the gain")
        if len(levels.constant) > 2:
            self._judge_array(levels)

    def report(self, description: str) -> None:
        if self._constant_blocks >= _CONSTANT_REPORT_BLOCKS:
            self._board.down(_CONSTANT)
        elif self._varied:
            self._board.listening(description)

    def _judge_array(self, levels: Levels) -> None:
        if dead := sum(levels.constant):
            self._board.trouble("dead", f"{dead} of {len(levels.constant)} microphones are dead")
        # When its device vanishes, a sound server moves a stream to another and says nothing.
        self._copied_blocks = self._copied_blocks + 1 if levels.copies else 0
        self._distinct |= not levels.copies and not dead
        if self._distinct and self._copied_blocks >= _COPIED_BLOCKS:
            raise DeviceError("unplugged: the sound server has put another device in its place")
