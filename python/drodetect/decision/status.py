"""A station's state, from its records. "Clear" has to be earned by fresh scores."""

from ..records import ChainState, Event, Health, Origin, SensorStatus, State, Status, Window
from ..sensors import SENSORS

SILENT_FOR_S = 10.0
SETTLE_S = 8.0
"""A sensor that starts under a drone may need this long to raise the alarm."""
_LISTENING = ("ok", "degraded")


class StatusTracker:
    """`now_s` is the live clock. In a replay it stands still, so that nothing goes stale.

    The state is "starting" in place of "clear" until each sensor has scored for `settle_s`.
    """

    def __init__(self, now_s: float, settle_s: float = 0.0) -> None:
        self._started_s, self._settle_s = now_s, settle_s
        self._health: dict[str, Health] = {}
        self._due_s: dict[str, float] = {}
        self._scoring_since_s: dict[str, float] = {}
        self._origin: Origin = "live"

    def push(self, record: Window | Health | ChainState, now_s: float) -> None:
        sensor = record.sensor
        if isinstance(record, Window):
            if sensor not in self._scoring_since_s or now_s > self._due_s[sensor]:
                self._scoring_since_s[sensor] = now_s
            self._due_s[sensor] = now_s + max(SILENT_FOR_S, 2 * (record.end_s - record.start_s))
            self._origin = max(self._origin, record.origin)
        elif isinstance(record, ChainState):
            self._due_s.setdefault(sensor, now_s + SILENT_FOR_S)
        else:
            before = self._health.get(sensor)
            self._health[sensor] = record
            is_new = before is None or before.state == "down"
            if before and before.state == "down":
                self._scoring_since_s.pop(sensor, None)
            if is_new and (sensor in SENSORS or sensor in self._due_s):
                self._due_s[sensor] = now_s + SILENT_FOR_S

    def is_listening(self, now_s: float) -> bool:
        return any(self._part(sensor, now_s).state in _LISTENING for sensor in self._due_s)

    def status(self, time_s: float, event: Event | None, now_s: float) -> Status:
        parts = {name: self._part(name, now_s) for name in sorted({*self._health, *self._due_s})}
        states = {parts[sensor].state for sensor in self._due_s}
        state: State = "deaf"
        if event:
            state = "drone"
        elif states.intersection(_LISTENING):
            state = "clear" if "ok" in states and "down" not in states else "partly_deaf"
            latest_s = max(self._scoring_since_s.get(sensor, now_s) for sensor in self._due_s)
            if state == "clear" and now_s - latest_s < self._settle_s:
                state = "starting"
        elif "starting" in states or (not states and now_s - self._started_s < SILENT_FOR_S):
            state = "starting"
        return Status(time_s, state, parts, event, origin=self._origin)

    def _part(self, name: str, now_s: float) -> SensorStatus:
        health = self._health.get(name) or Health(name, "ok")
        if name in self._due_s and health.state != "down":
            if now_s > self._due_s[name]:
                return SensorStatus("down", "no scores are arriving")
            if name not in self._scoring_since_s:
                return SensorStatus("starting", health.detail)
        return SensorStatus(health.state, health.detail)
