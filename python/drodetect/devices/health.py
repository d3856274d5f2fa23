"""A device's health, judged from the timing and the levels of its samples."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from .. import live_clock
from ..records import Health
from .arrival import ArrivalClock
from .process import Device, DeviceError
from .wire import Header

_HOLD_S = 5.0
_BLOCK_S = 0.5
_CLIP_LEVEL = 0.99
_SILENCE_DBFS = -200.0
_CONSTANT = "constant samples: the device is muted or stuck"
_CONSTANT_REPORT_BLOCKS = 3
_CONSTANT_REOPEN_BLOCKS = 60
_COPIED_BLOCKS = 2
_CLIPPED_FRACTION = 0.01


@dataclass(frozen=True)
class Levels:
    """About half a second of samples. Channels are columns: microphones, or I and Q."""

    rms_dbfs: tuple[float, ...]
    clipped_fraction: float
    constant: tuple[bool, ...]
    copies: int
    """How many channels that vary are exact copies of an earlier one."""


class LevelMeter:
    """Measures blocks of half a second, from at most a few thousand rows of each chunk."""

    def __init__(self, sample_rate_hz: float, full_scale: float) -> None:
        self._block_length = sample_rate_hz * _BLOCK_S
        self._stride = int(sample_rate_hz // 48_000) | 1  # Odd, so no test tone looks constant.
        self._full_scale = full_scale
        self._rows: list[NDArray[np.float32]] = []
        self._length = 0

    def push(self, samples: NDArray[np.generic]) -> Levels | None:
        self._rows.append(samples[:: self._stride].astype(np.float32))
        self._length += len(samples)
        if self._length < self._block_length:
            return None
        columns = np.ascontiguousarray(np.concatenate(self._rows).T) / self._full_scale
        self._rows, self._length = [], 0
        constant = columns.min(axis=1) == columns.max(axis=1)
        varying = [column.tobytes() for column in columns[~constant]]
        power = np.maximum(columns.var(axis=1, dtype=np.float64), 10 ** (_SILENCE_DBFS / 10))
        return Levels(
            rms_dbfs=tuple((10 * np.log10(power)).tolist()),
            clipped_fraction=float(np.mean(np.abs(columns) >= _CLIP_LEVEL)),
            constant=tuple(constant.tolist()),
            copies=len(varying) - len(set(varying)),
        )


class HealthBoard:
    """Announces changes only. A trouble holds for a while, so that the state does not flap."""

    def __init__(self, sensor: str, announce: Callable[[Health], None]) -> None:
        self._sensor = sensor
        self._announce = announce
        self._troubles: dict[str, tuple[str, float]] = {}
        """By cause: the description, and until when it holds."""
        self.health: Health | None = None

    def down(self, detail: str) -> None:
        self._troubles.clear()
        self._set("down", detail)

    def trouble(self, cause: str, detail: str) -> None:
        """Note something that degrades the sensor. Its first description stands while it lasts."""
        first, _ = self._troubles.get(cause, (detail, 0))
        self._troubles[cause] = first, live_clock.now_s() + _HOLD_S

    def listening(self, description: str) -> None:
        """Note that samples flow."""
        now_s = live_clock.now_s()
        self._troubles = {cause: held for cause, held in self._troubles.items() if held[1] > now_s}
        details = "; ".join(detail for detail, _ in self._troubles.values())
        self._set("degraded" if details else "ok", details or description)

    def _set(self, state: Literal["ok", "degraded", "down"], detail: str) -> None:
        if self.health is None or (self.health.state, self.health.detail) != (state, detail):
            self.health = Health(self._sensor, state, detail, live_clock.now_s())
            self._announce(self.health)


class Opening:
    """One opening of a device. Tells `board` what is wrong; raises if reopening may help."""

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
