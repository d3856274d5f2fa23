"""What the hub accepts from a broker, where anyone may have published anything."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import AfterValidator, AwareDatetime, BaseModel, ConfigDict, Field, TypeAdapter

from ..alerts.messages import FORMAT_VERSION

MAX_PAYLOAD_BYTES = 100_000


def _known_format(version: int) -> int:
    if version > FORMAT_VERSION:
        raise ValueError(f"message format {version} needs a newer drodetect")
    return version


def _plausible(time: datetime) -> datetime:
    if not 1970 <= time.year < 3000:
        raise ValueError("the time is out of range")
    return time


_Name = Annotated[str, Field(min_length=1, max_length=64)]
_Time = Annotated[AwareDatetime, AfterValidator(_plausible)]
_Degrees = Annotated[float, Field(ge=-360, le=360)]


class _Fields(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, frozen=True)


class EventFields(_Fields):
    id: _Name
    start: _Time
    end: _Time | None
    sensors: list[_Name] = Field(max_length=8)
    bearing_deg: _Degrees | None = None
    link_families: list[_Name] = Field([], max_length=32)


class SensorFields(_Fields):
    state: Literal["ok", "degraded", "down", "starting"]
    detail: Annotated[str, AfterValidator(lambda text: text[:200])] = ""


class Envelope(_Fields):
    format: Annotated[int, AfterValidator(_known_format)]
    station: _Name
    run: _Name
    time: _Time
    replay: bool
    simulated: bool
    latitude_deg: float | None = Field(None, ge=-90, le=90)
    longitude_deg: float | None = Field(None, ge=-180, le=180)


class Status(Envelope):
    state: Literal["clear", "drone", "partly_deaf", "deaf", "starting", "silenced"]
    silenced: bool
    sensors: dict[_Name, SensorFields] = Field(max_length=8)
    event: EventFields | None


class Alert(Envelope):
    kind: Literal["alarm", "alarm_end", "sensor_down", "sensor_up"]
    event: EventFields | None = None


class Bearing(Envelope):
    event_id: _Name
    bearing_deg: _Degrees
    confidence: float = Field(ge=0, le=1)


RecentAlerts = TypeAdapter(list[Alert])
