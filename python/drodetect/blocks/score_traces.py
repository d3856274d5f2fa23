"""Records as traces and lamp states, for Qt widgets."""

import time
from typing import Any

import numpy as np
import pmt
from numpy.typing import NDArray

from ..records import Record, Status, Window
from .base import MessageBlock

_SENSORS = ("audio", "rf", "fused")
_POINT_S = 0.25
_STALE_S = 5.0
# Qt's vector sink falls many seconds behind if its items come one at a time.
_COPIES = 16


class score_traces(MessageBlock):
    """Streams of each sensor's recent probabilities, and `alarm` and `listening` messages."""

    def __init__(self, points: int = 256) -> None:
        super().__init__(
            "score_traces", outputs=[np.dtype((np.float32, (points,)))] * len(_SENSORS)
        )
        self._traces = np.zeros((len(_SENSORS), points), np.float32)
        self._latest: dict[str, tuple[float, float]] = {}
        self._lamps: dict[str, bool] = {}
        self._drawn = time.monotonic()
        self.set_output_multiple(_COPIES)
        for port in ("alarm", "listening"):
            self.message_port_register_out(pmt.intern(port))

    def handle(self, record: Record) -> None:
        if isinstance(record, Status):
            self._light("alarm", record.state == "drone")
            states = {sensor.state for sensor in record.sensors.values()}
            self._light("listening", record.state in ("clear", "drone") and "down" not in states)
        elif isinstance(record, Window):
            self._latest[record.sensor] = time.monotonic(), record.probability

    def step(self, inputs: list[NDArray[Any]], outputs: list[NDArray[Any]]) -> int:
        now = time.monotonic()
        fresh = {sensor: p for sensor, (heard, p) in self._latest.items() if now - heard < _STALE_S}
        due = int((now - self._drawn) / _POINT_S)
        if due == 0:
            return 0
        self._drawn += due * _POINT_S
        self._traces = np.roll(self._traces, -due, axis=1)
        for sensor, trace, output in zip(_SENSORS, self._traces, outputs, strict=True):
            trace[-due:] = fresh.get(sensor, 0.0)
            output[:_COPIES] = trace
        return _COPIES

    def _light(self, lamp: str, lit: bool) -> None:
        if self._lamps.get(lamp) != lit:
            self._lamps[lamp] = lit
            port = pmt.intern(lamp)
            self.message_port_pub(port, pmt.cons(port, pmt.from_bool(lit)))
