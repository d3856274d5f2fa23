"""Keeps a device open: reads it, times its samples, judges its health, and reopens it."""

import json
import math
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from queue import Empty, SimpleQueue
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import live_clock
from ..chunk import Chunk
from ..records import Health
from .arrival import AnchorChooser
from .health import HealthBoard, Levels, Opening
from .process import STALL_S, Device, DeviceError, DeviceProcess
from .wire import Header, Kind

_POLL_S = 0.1
_OPEN_REPORT_S = 4.0
_OPEN_LIMIT_S = 20.0
_CLOSE_LIMIT_S = 0.8
_RETRY_S = (0.5, 1.0, 2.0, 3.0)
_QUEUE_BYTES = 40_000_000
_QUEUE_S = 5.0
_LEAST_JUMP_S = 0.015


@dataclass(frozen=True)
class Readings:
    """A sensor's state at a glance."""

    health: Health | None = None
    description: str = ""
    levels: Levels | None = None
    measured_rate_hz: float | None = None
    center_hz: float | None = None
    received_s: float = 0.0
    lost_s: float = 0.0
    has_failed: bool = False
    """The latest attempt to read the device ended in an error, and no samples have come since."""


class Reader:
    """Reads one sensor's device in a thread of its own. Subclasses override `_run`."""

    def __init__(self, sensor: str, announce: Callable[[Health], None]) -> None:
        self._sensor = sensor
        self._board = HealthBoard(sensor, announce)
        self._readings = Readings()
        self._stopping = threading.Event()
        self._thread: threading.Thread | None = None
        self.span_s = (0.0, math.inf)
        """The part of the live clock that is delivered. Times count from its start."""

    @property
    def readings(self) -> Readings:
        return replace(self._readings, health=self._board.health)

    @property
    def is_running(self) -> bool:
        return bool(self._thread and self._thread.is_alive() and not self._stopping.is_set())

    def start(self) -> None:
        """Open the device, unless that has been done."""
        if self.is_running:
            return
        self._stopping.clear()
        self._thread = threading.Thread(target=self._run, name=self._sensor, daemon=True)
        self._thread.start()

    def stop(self, *, wait: bool = True) -> None:
        """Close the device. What is queued can still be read."""
        self._stopping.set()
        if self._thread and wait:
            self._thread.join(_CLOSE_LIMIT_S)

    def _run(self) -> None:
        raise NotImplementedError


class DeviceReader(Reader):
    """Of samples. Nothing here waits on a driver without a deadline."""

    def __init__(self, device: Device, announce: Callable[[Health], None] = lambda _: None) -> None:
        super().__init__(device.sensor, announce)
        self.device = device
        tolerance_s = max(device.jitter_s / 2, _LEAST_JUMP_S)
        self._anchors = AnchorChooser(device.sample_rate_hz, tolerance_s)
        self._queue: SimpleQueue[Chunk] = SimpleQueue()
        self._bytes_in = self._bytes_out = 0
        self._process: DeviceProcess | None = None
        self._has_delivered = False
        self._is_complete = False

    def read(self, timeout_s: float) -> Chunk | None:
        """The next chunk, or None if there is none in time."""
        try:
            chunk = self._queue.get(timeout=timeout_s)
        except Empty:
            return None
        self._bytes_out += chunk.samples.nbytes
        return chunk

    @property
    def is_complete(self) -> bool:
        """Whether all that will come of `span_s` has been queued."""
        return self._is_complete or live_clock.now_s() > self.span_s[1] + self.device.queue_s

    def tell(self, message: object) -> None:
        """Pass a hint to the device process, if there is one."""
        if process := self._process:
            process.tell(message)

    def _run(self) -> None:
        failures = 0
        while not self._stopping.is_set():
            received_s = self._readings.received_s
            try:
                self._process = DeviceProcess(self.device.module, self.device.request())
                self._follow(self._process)
            except Exception as error:  # Whatever it is, going deaf in silence is worse.
                self._readings = replace(
                    self._readings, levels=None, measured_rate_hz=None, has_failed=True
                )
                self._board.down(str(error) or repr(error))
            if process := self._process:
                self._process = None
                process.close()
            failures = 0 if self._readings.received_s > received_s + 10 else failures + 1
            self._stopping.wait(_RETRY_S[min(failures, len(_RETRY_S) - 1)])

    def _follow(self, process: DeviceProcess) -> None:
        opening: Opening | None = None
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
                self._readings = replace(self._readings, description=description)
                opening = Opening(self.device, self._board)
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
        self, opening: Opening, header: Header, payload: NDArray[np.uint8], overflows: int
    ) -> None:
        lost_s = opening.time(header, overflows)
        samples, watched = self.device.decode(payload)
        length_s = len(samples) / self.device.sample_rate_hz
        if len(samples):
            opening.judge(watched)
            if self._bytes_in - self._bytes_out > min(
                _QUEUE_BYTES, _QUEUE_S * samples.nbytes / length_s
            ):
                self._board.trouble("behind", "losing samples: the computer is not keeping up")
                lost_s += length_s
            else:
                self._deliver(opening, samples, header.sample_count - len(samples))
        self._readings = replace(
            self._readings,
            levels=opening.levels,
            measured_rate_hz=opening.clock.measured_rate_hz,
            center_hz=opening.center_hz,
            received_s=self._readings.received_s + length_s,
            lost_s=self._readings.lost_s + lost_s,
            has_failed=False,
        )
        opening.report(self._readings.description)

    def _deliver(self, opening: Opening, samples: NDArray[Any], first_index: int) -> None:
        rate_hz, (zero_s, end_s) = self.device.sample_rate_hz, self.span_s
        first_s = opening.clock.time_of(first_index) - live_clock.ZERO_S
        early = 0 if self._has_delivered else max(0, (zero_s - first_s) * rate_hz)
        if early > len(samples) - 1 or self._is_complete:
            return
        skipped = round(early)
        samples, first_index = samples[skipped:], first_index + skipped
        gap_s = opening.take_gap_s(first_index, len(samples))
        if not self._has_delivered:
            gap_s = 0.0
        true_s = first_s + skipped / rate_hz - zero_s
        time_s = self._anchors.place(true_s, len(samples), gap_s=gap_s)
        if (surplus := (self._anchors.next_s - (end_s - zero_s)) * rate_hz) > 0:
            samples, self._is_complete = samples[: max(0, len(samples) - round(surplus))], True
        center_hz = None if time_s is None else opening.center_hz
        chunk = Chunk(samples, time_s, gap_s is not None and self._has_delivered, center_hz)
        self._has_delivered = True
        if len(samples):
            self._bytes_in += samples.nbytes
            self._queue.put(chunk)
