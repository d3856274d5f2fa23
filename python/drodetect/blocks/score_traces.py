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
_LEAST_CONFIDENCE = 0.1
_OFF_SCALE_DEG = -100.0
# Qt's vector sink falls many seconds behind if its items come one at a time.
_COPIES = 16


class score_traces(MessageBlock):
    """Streams of each sensor's recent probabilities, and `alarm` and `listening` messages.

    With `bearing`, a fourth stream has the azimuth while a drone is heard, and else -100.
    """

    def __init__(self, points: int = 256, bearing: bool = False) -> None:
        self._idle = dict.fromkeys(_SENSORS, 0.0) | ({"azimuth": _OFF_SCALE_DEG} if bearing else {})
        trace = np.dtype((np.float32, (points,)))
        super().__init__("score_traces", outputs=[trace] * len(self._idle))
        self._traces = np.outer([*self._idle.values()], np.ones(points))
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
            if record.azimuth_deg is not None and record.sensor == "audio":
                sure = record.detected and (record.azimuth_confidence or 0) >= _LEAST_CONFIDENCE
                self._latest["azimuth"] = (
                    time.monotonic(),
                    record.azimuth_deg if sure else _OFF_SCALE_DEG,
                )

    def step(self, inputs: list[NDArray[Any]], outputs: list[NDArray[Any]]) -> int:
        now = time.monotonic()
        fresh = {sensor: p for sensor, (heard, p) in self._latest.items() if now - heard < _STALE_S}
        due = int((now - self._drawn) / _POINT_S)
        if due == 0:
            return 0
        self._drawn += due * _POINT_S
        self._traces = np.roll(self._traces, -due, axis=1)
        for name, trace, output in zip(self._idle, self._traces, outputs, strict=True):
            trace[-due:] = fresh.get(name, self._idle[name])
            output[:_COPIES] = trace
        return _COPIES

    def _light(self, lamp: str, lit: bool) -> None:
        if self._lamps.get(lamp) != lit:
            self._lamps[lamp] = lit
            port = pmt.intern(lamp)
            self.message_port_pub(port, pmt.cons(port, pmt.from_bool(lit)))
