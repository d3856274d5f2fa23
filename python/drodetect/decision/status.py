"""A station's state at a glance, from its records. "Clear" has to be earned by fresh scores."""

from dataclasses import dataclass

from ..records import Event, Health, Record, Window

SENSORS = ("audio", "rf")

SENSOR_NAMES = {"audio": "microphone", "rf": "radio", "log": "log"}
SILENT_FOR_S = 10.0


@dataclass(frozen=True)
class SensorState:
    state: str
    """As in Health, or "starting" before the first score."""
    detail: str = ""


class Watch:
    """Times are on any one clock of the caller's. Not thread-safe."""

    def __init__(self, now_s: float, *, replay: bool) -> None:
        self.event: Event | None = None
        """The open event."""
        self._replay = replay
        self._started_s = now_s
        self._health: dict[str, Health] = {}
        self._due_s: dict[str, float] = {}
        self._scoring: set[str] = set()

    def push(self, record: Record, now_s: float) -> None:
        if isinstance(record, Event):
            self.event = record if record.end_s is None else None
        elif isinstance(record, Window):
            if record.sensor in SENSORS:
                self._scoring.add(record.sensor)
                length_s = record.end_s - record.start_s
                self._due_s[record.sensor] = now_s + max(SILENT_FOR_S, 2 * length_s)
        elif isinstance(record, Health):
            before = self._health.get(record.sensor)
            self._health[record.sensor] = record
            if record.sensor in SENSORS and (before is None or before.state == "down"):
                self._due_s[record.sensor] = now_s + SILENT_FOR_S
                if before is not None:
                    self._scoring.discard(record.sensor)

    def sensors(self, now_s: float) -> dict[str, SensorState]:
        """Each sensor that has been heard of, and the log once it has had trouble."""
        return {name: self._sensor(name, now_s) for name in sorted({*self._health, *self._due_s})}

    def state(self, now_s: float) -> str:
        """One of "drone", "clear", "partly_deaf", "deaf" and "starting"."""
        return "drone" if self.event else self.hearing(now_s)

    def hearing(self, now_s: float) -> str:
        """The state, leaving any event aside."""
        states = {s.state for name, s in self.sensors(now_s).items() if name in SENSORS}
        if states & {"ok", "degraded"}:
            return "partly_deaf" if "down" in states else "clear"
        is_early = self._replay or now_s - self._started_s < SILENT_FOR_S
        return "starting" if "starting" in states or (not states and is_early) else "deaf"

    def _sensor(self, name: str, now_s: float) -> SensorState:
        health = self._health.get(name, Health(name, "ok"))
        if name in SENSORS and health.state != "down":
            if now_s > self._due_s[name] and not self._replay:
                return SensorState("down", "no scores are arriving")
            if name not in self._scoring:
                return SensorState("starting", health.detail)
        return SensorState(health.state, health.detail)
