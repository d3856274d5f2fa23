"""Reads the messages of format 1 from a broker, where anyone may have published anything."""

from datetime import datetime
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from ..alerts.messages import FORMAT_VERSION
from ..place import Place
from ..records import Drone, Event, Health, SensorStatus, State, Status, replace
from ..store.sync import Confidence, Degrees, EventCopy, Name, RunCopy

_Time = Annotated[datetime, Meta(tz=True)]


def _utc(time: datetime) -> float:
    if not 0 <= time.timestamp() < 3e10:
        raise ValueError("a time is out of range")
    return time.timestamp()


def _number(event_id: str) -> int:
    return int(event_id.rpartition("-")[2][:9])


class _SentEvent(Event, frozen=True, kw_only=True, tag="event"):
    number: int = 0  # Release 0.1.0 gives it only in the id.
    id: Name
    start: _Time
    alarm: _Time
    end: _Time | None

    def copy(self) -> EventCopy:
        fields = {name: getattr(self, name) for name in Event.__struct_fields__}
        event = replace(Event(**fields), number=_number(self.id))
        end_utc = _utc(self.end) if self.end else None
        return EventCopy(event, _utc(self.start), _utc(self.alarm), end_utc)


class Message(Struct, kw_only=True):
    format: int
    station: Name
    run: Name
    time: _Time
    replay: bool
    simulated: bool
    recording: str = ""
    latitude_deg: float | None = None
    longitude_deg: float | None = None
    heading_deg: float | None = None
    event: _SentEvent | None = None

    def copy(self) -> RunCopy:
        """What the message adds to the log."""
        if self.format > FORMAT_VERSION:
            raise ValueError(f"message format {self.format} needs a newer drodetect")
        place, utc = Place(self.latitude_deg, self.longitude_deg, self.heading_deg), _utc(self.time)
        events = [self.event.copy()] if self.event else []
        start_utc = max(0.0, min([utc, *(e.start_utc - e.event.start_s for e in events)]))
        source = (self.run, self.recording[:200], self.replay, self.simulated, place)
        return RunCopy(*source, start_utc, utc, events)


class StatusMessage(Message, kw_only=True):
    state: State | Literal["silenced"]
    silenced: bool
    sensors: Annotated[dict[Name, SensorStatus], Meta(max_length=16)]
    possible: bool = False
    drones: tuple[Drone, ...] = ()

    def status(self) -> Status:
        state: State = "drone" if self.state == "silenced" else self.state
        event = self.event.copy().event if self.event else None
        return Status(0.0, state, self.sensors, event, possible=self.possible, drones=self.drones)


class Alert(Message, kw_only=True):
    kind: Name
    sensor: Name | None = None
    state: Literal["ok", "degraded", "down", "starting"] = "ok"
    detail: str = ""

    def copy(self) -> RunCopy:
        copy = super().copy()
        if self.sensor:
            state = "ok" if self.state == "starting" else self.state
            copy.health.append((copy.last_utc, Health(self.sensor, state, self.detail)))
        return copy


class BearingMessage(Message, kw_only=True):
    event_id: Name
    bearing_deg: Degrees
    confidence: Confidence

    def copy(self) -> RunCopy:
        copy = super().copy()
        bearing = (_number(self.event_id), copy.last_utc, self.bearing_deg, self.confidence)
        copy.bearings.append(bearing)
        return copy


class SightingMessage(Message, kw_only=True):
    drone: Drone

    def copy(self) -> RunCopy:
        copy = super().copy()
        copy.sightings.append((copy.last_utc, self.drone.sighting))
        return copy


_SUBJECTS = {
    "status": StatusMessage,
    "alert": Alert,
    "recent": list[Alert],
    "bearing": BearingMessage,
    "sighting": SightingMessage,
}
_MAX_BYTES = 1_000_000


def read(station: str, subject: str, payload: bytes) -> list[Message]:
    """What came on the topic <station>/<subject>. Raises ValueError if it is malformed."""
    if subject not in _SUBJECTS:
        raise ValueError("not a topic that stations use")
    if len(payload) > _MAX_BYTES:
        raise ValueError("too long")
    found: Message | list[Message] = msgspec.json.decode(payload, type=_SUBJECTS[subject])
    messages = found if isinstance(found, list) else [found]
    if any(message.station != station for message in messages):
        raise ValueError("names another station than its topic does")
    return messages
