"""Keeps a device open: reads it, times its samples, judges its health, and reopens it."""

import json
import math
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from .. import live_clock
from ..chunk import Chunk
from ..decision.records import Health
from .arrival import Anchors, ArrivalClock
from .health import HealthBoard
from .levels import LevelMeter, Levels
from .process import STALL_S, DeviceError, DeviceProcess
from .wire import Header, Kind

_POLL_S = 0.1
_OPEN_REPORT_S = 4.0
_OPEN_LIMIT_S = 20.0
_RETRY_S = (0.5, 1.0, 2.0, 3.0)
_CONSTANT_REPORT_BLOCKS = 2
_CONSTANT_REOPEN_BLOCKS = 30
_COPIED_BLOCKS = 2
_CLIPPED_FRACTION = 0.01
_QUEUE_BYTES = 40_000_000
_QUEUE_S = 5.0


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


@dataclass(frozen=True)
class Vitals:
    """A sensor's state at a glance."""

    health: Health | None = None
    description: str = ""
    levels: Levels | None = None
    measured_rate_hz: float | None = None
    center_hz: float | None = None
    delivered_s: float = 0.0
    lost_s: float = 0.0


class DeviceReader:
    """Works in a thread of its own. Nothing here waits on a driver without a deadline."""

    def __init__(self, device: Device, announce: Callable[[Health], None] = lambda _: None) -> None:
        self.device = device
        self._board = HealthBoard(device.sensor, announce)
        self._vitals = Vitals()
        self._anchors = Anchors(device.sample_rate_hz, device.jitter_s / 2)
        self._queue: deque[Chunk] = deque()
        self._queued_bytes = 0
        self._queue_changed = threading.Condition()
        self._stopping = threading.Event()
        self._thread: threading.Thread | None = None
        self._process: DeviceProcess | None = None

    @property
    def vitals(self) -> Vitals:
        return replace(self._vitals, health=self._board.health)

    def start(self) -> None:
        self._stopping.clear()
        self._thread = threading.Thread(target=self._run, name=self.device.module, daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        if self._thread:
            self._thread.join(timeout=1.2)

    def read(self, timeout_s: float) -> Chunk | None:
        """The next chunk, or None if there is none in time."""
        with self._queue_changed:
            if not self._queue_changed.wait_for(lambda: self._queue, timeout_s):
                return None
            self._queued_bytes -= self._queue[0].samples.nbytes
            return self._queue.popleft()

    def tell(self, message: object) -> None:
        """Pass a hint to the device process, if there is one."""
        if process := self._process:
            process.tell(message)

    def _run(self) -> None:
        failures = 0
        while not self._stopping.is_set():
            delivered_s = self._vitals.delivered_s
            try:
                self._process = DeviceProcess(self.device.module, self.device.request())
                self._follow(self._process)
            except Exception as error:  # Whatever it is, going deaf in silence is worse.
                self._vitals = replace(self._vitals, levels=None, measured_rate_hz=None)
                self._board.down(str(error) or repr(error))
            if process := self._process:
                self._process = None
                process.close()
            failures = 0 if self._vitals.delivered_s > delivered_s + 10 else failures + 1
            self._stopping.wait(_RETRY_S[min(failures, len(_RETRY_S) - 1)])

    def _follow(self, process: DeviceProcess) -> None:
        opening: _Opening | None = None
        heard_s = live_clock.now_s()
        while not self._stopping.is_set():
            frame = process.receive(_POLL_S)
            if frame is None:
                self._check_patience(live_clock.now_s() - heard_s, opened=opening is not None)
                continue
            heard_s = live_clock.now_s()
            header, payload = frame
            if header.kind == Kind.OPENED:
                description = self.device.opened(json.loads(payload.tobytes()))
                self._vitals = replace(self._vitals, description=description)
                opening = _Opening(self.device, self._board)
            elif opening:
                self._accept(opening, header, payload, process.take_overflows())

    def _check_patience(self, silent_s: float, *, opened: bool) -> None:
        if opened and silent_s > STALL_S:
            raise DeviceError("stalled: the device sends no samples")
        if silent_s > _OPEN_LIMIT_S:
            raise DeviceError("the driver hangs while opening the device")
        if silent_s > _OPEN_REPORT_S and self._board.health is None:
            self._board.down("the driver is slow to open the device")

    def _accept(
        self, opening: "_Opening", header: Header, payload: NDArray[np.uint8], overflows: int
    ) -> None:
        lost_s = opening.time(header, overflows)
        samples, watched = self.device.decode(payload)
        length_s = len(samples) / self.device.sample_rate_hz
        if len(samples):
            opening.judge(watched)
            if self._queued_bytes > min(_QUEUE_BYTES, _QUEUE_S * samples.nbytes / length_s):
                self._board.trouble("behind", "losing samples: the computer is not keeping up")
                opening.gap, lost_s, length_s = True, lost_s + length_s, 0.0
            else:
                self._deliver(opening, samples, header.count - len(samples))
        self._vitals = replace(
            self._vitals,
            levels=opening.levels,
            measured_rate_hz=opening.clock.measured_rate_hz,
            center_hz=opening.center_hz,
            delivered_s=self._vitals.delivered_s + length_s,
            lost_s=self._vitals.lost_s + lost_s,
        )
        if opening.constant_blocks >= _CONSTANT_REPORT_BLOCKS:
            self._board.down(_CONSTANT)
        elif opening.varied or self._board.health is None:
            self._board.listening(self._vitals.description)

    def _deliver(self, opening: "_Opening", samples: NDArray[Any], first_index: int) -> None:
        gap = opening.gap or first_index != opening.next_index
        gap_s = (
            opening.overflowed_s + (first_index - opening.next_index) / self.device.sample_rate_hz
        )
        opening.gap, opening.overflowed_s = False, 0.0
        opening.next_index = first_index + len(samples)
        true_s = opening.clock.time_of(first_index) - live_clock.ZERO_S
        time_s = self._anchors.place(true_s, len(samples), gap_s=gap_s if gap else None)
        center_hz = None if time_s is None else opening.center_hz
        chunk = Chunk(samples, time_s, gap and self._vitals.delivered_s > 0, center_hz)
        with self._queue_changed:
            self._queue.append(chunk)
            self._queued_bytes += samples.nbytes
            self._queue_changed.notify()


_CONSTANT = "constant samples: the device is muted or stuck"


class _Opening:
    """The evidence on one opening of a device."""

    def __init__(self, device: Device, board: HealthBoard) -> None:
        self._device = device
        self._board = board
        self._meter = LevelMeter(device.sample_rate_hz, device.full_scale)
        self._distinct = False
        self._copied_blocks = 0
        self.clock = ArrivalClock(
            device.sample_rate_hz, queue_s=device.queue_s, loss_s=device.jitter_s
        )
        self.gap = True
        self.overflowed_s = 0.0
        self.next_index = 0
        self.center_hz: float | None = None
        self.levels: Levels | None = None
        self.constant_blocks = 0
        self.varied = False

    def time(self, header: Header, overflows: int) -> float:
        """Follow a frame's timing and tuning. Returns the seconds newly known to be lost."""
        known_s = overflows * self._device.overflow_s
        self.clock.skip(known_s)
        self.overflowed_s += known_s
        lost_s = known_s + self.clock.observe(header.count, header.arrived_s)
        lost = bool(lost_s or overflows or header.overflowed)
        if self.clock.rate_is_wrong:
            percent = 100 * (self.clock.measured_rate_hz or 0) / self._device.sample_rate_hz
            self._board.trouble("rate", f"wrong rate: {percent:.0f}% of the samples asked for")
        elif lost:
            self._board.trouble("lost", "lost samples in the driver or on the USB bus")
        self.gap |= lost
        if not math.isnan(header.center_hz):
            self.center_hz, self.gap = header.center_hz, True
        return lost_s

    def judge(self, watched: NDArray[Any]) -> None:
        self.varied = self.varied or bool((watched != watched[0]).any())
        if (levels := self._meter.push(watched)) is None:
            return
        self.levels = levels
        if all(levels.constant):
            self.constant_blocks += 1
            if self.constant_blocks >= _CONSTANT_REOPEN_BLOCKS:
                raise DeviceError(_CONSTANT)
            return
        self.constant_blocks = 0
        if levels.clipped_fraction > _CLIPPED_FRACTION:
            self._board.trouble("clipping", "clipping: lower the gain")
        if len(levels.constant) > 2:
            self._judge_array(levels)

    def _judge_array(self, levels: Levels) -> None:
        if dead := sum(levels.constant):
            self._board.trouble("dead", f"{dead} of {len(levels.constant)} microphones are dead")
        # When its device vanishes, a sound server moves a stream to another and says nothing.
        self._copied_blocks = self._copied_blocks + 1 if levels.copies else 0
        self._distinct |= not levels.copies and not dead
        if self._distinct and self._copied_blocks >= _COPIED_BLOCKS:
            raise DeviceError("unplugged: the sound server has put another device in its place")
