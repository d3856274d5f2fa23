"""What the chains and fusion say. Times are seconds on the recording's clock.

The messages, the log, the alerts and the page all use these classes and their one JSON form. In
that form a field at its default is left out, except in a sighting and a change of health.
"""

import math
from collections.abc import Mapping
from typing import Any, Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace as replace

Origin = Literal["live", "replay", "simulated"]
"""Where samples come from: a device, a recording of one, or a scene. The later word wins."""
State = Literal["drone", "clear", "partly_deaf", "deaf", "starting"]
FUSED = "fused"
"""The `sensor` of the windows that fusion makes."""


class _Record(Struct, frozen=True, omit_defaults=True, tag=str.lower):
    def optional_fields(self) -> dict[str, Any]:
        """Those that are not at their default."""
        named = zip(self.__struct_fields__[::-1], self.__struct_defaults__[::-1], strict=False)
        return {name: value for name, default in named if (value := getattr(self, name)) != default}

    @property
    def details(self) -> dict[str, Any]:
        """What the sensors found, as JSON. The log keeps it in one column."""
        fields: dict[str, Any] = msgspec.json.decode(_ENCODER.encode(self.optional_fields()))
        fields.pop("origin", None)
        return fields


class SeenLink(Struct, frozen=True, omit_defaults=True):
    """A radio link, as a window reports it."""

    family: str
    frequency_hz: float | None
    """None where the tuning is unknown."""
    offset_hz: float
    width_hz: float
    strength_dbfs: float
    score: float
    held: bool = False
    """It was seen earlier, and the scan has not been back since."""


class WatchedBand(Struct, frozen=True):
    """What a receiver looked at during a window. Without a tuning, the edges are unknown."""

    low_hz: float | None
    high_hz: float | None
    observed_s: float


class Window(_Record, frozen=True):
    """One sensor's score for a stretch of time."""

    sensor: str
    start_s: float
    end_s: float
    score: float
    """Calibrated log-odds of a drone; finite, and not clipped."""
    threshold: float
    model: str
    """The identity of whatever gave the score."""
    airframe: str | None = None
    channel: int | None = None
    """Where the channels of the sound differed, the one that gave the score."""
    azimuth_deg: float | None = None
    azimuth_confidence: float | None = None
    links: tuple[SeenLink, ...] | None = None
    spans: tuple[WatchedBand, ...] | None = None
    suspect_hz: tuple[float, ...] | None = None
    """Where the scan should look again."""
    site_links: tuple[SeenLink, ...] = ()
    """The site's own permanent emitters, which do not count."""
    skipped: int = 0
    """Bursts that a saturated band left unexamined."""
    psd_score: float | None = None
    possible_threshold: float | None = None
    """From this score up to `threshold` there is a possible drone, for a model that says so."""
    sensors: tuple[str, ...] | None = None
    """In a fused window, those whose evidence made it a detection."""
    origin: Origin = "live"

    @property
    def margin(self) -> float:
        return self.score - self.threshold

    @property
    def probability(self) -> float:
        return probability_of(self.score)

    @property
    def is_possible(self) -> bool:
        """Also true of a detection."""
        lower = self.possible_threshold
        return self.detected or (lower is not None and self.score >= lower)

    @property
    def detected(self) -> bool:
        return self.score >= self.threshold


class Sighting(_Record, frozen=True, omit_defaults=False):
    """What a drone broadcast about itself at one moment. What it did not say is None."""

    sensor: str
    time_s: float
    protocol: str
    """One of "remote-id", "dji-droneid", and "wifi" for a drone known by its network alone."""
    serial: str | None = None
    model: str | None = None
    latitude_deg: float | None = None
    longitude_deg: float | None = None
    height_m: float | None = None
    operator_latitude_deg: float | None = None
    operator_longitude_deg: float | None = None
    transport: str | None = None
    sender: str | None = None
    """Its radio address, which tells it from other drones until its serial number is known."""
    maker: str | None = None
    aircraft_type: str | None = None
    registration: str | None = None
    session_id: str | None = None
    operator_id: str | None = None
    description: str | None = None
    airborne: bool | None = None
    emergency: bool = False
    altitude_m: float | None = None
    speed_m_s: float | None = None
    track_deg: float | None = None
    climb_m_s: float | None = None
    accuracy_m: float | None = None
    home_latitude_deg: float | None = None
    home_longitude_deg: float | None = None
    encrypted: bool = False
    frequency_hz: float | None = None
    strength_db: float | None = None
    heading_deg: float | None = None
    pressure_altitude_m: float | None = None
    height_over: str | None = None
    """Either "ground" or "take-off"."""
    operator_source: str | None = None
    """What the operator's position is: "live", "fixed" or "take-off"."""
    eu_class: str | None = None
    authentication: str | None = None
    """What it says that it has signed. No signature is checked."""
    track: int | None = None
    """Fusion numbers each drone of a run."""
    origin: Origin = "live"


class Drone(Struct, frozen=True):
    """A drone that is broadcasting, as a station judges it."""

    track: int
    sighting: Sighting
    """Its latest."""
    friendly: bool = False
    distant: bool = False
    """It is beyond the distance at which the station alarms."""
    distance_m: float | None = None
    borne_out_by: tuple[str, ...] = ()
    """The sensors whose bearing or link agrees with what it claims."""


class Event(_Record, frozen=True):
    """One visit. It is announced at its alarm, with no `end_s`, and again when it is over.

    In between, each `Status` carries it as it then stands.
    """

    number: int
    """Counts from 1 within a run."""
    start_s: float
    alarm_s: float
    end_s: float | None
    sensors: tuple[str, ...]
    peak_probability: float
    airframe: str | None = None
    azimuth_deg: float | None = None
    azimuth_confidence: float | None = None
    link_families: tuple[str, ...] = ()
    serials: tuple[str, ...] = ()
    drones: tuple[Drone, ...] = ()
    origin: Origin = "live"


class Health(_Record, frozen=True, omit_defaults=False):
    """A change in whether a sensor, or a part such as the log, can be trusted."""

    sensor: str
    state: Literal["ok", "degraded", "down"]
    detail: str = ""
    time_s: float = 0.0


class SensorStatus(Struct, frozen=True):
    state: Literal["ok", "degraded", "down", "starting"]
    """As in Health, or "starting" before the first score."""
    detail: str = ""


class Status(_Record, frozen=True):
    """The one answer to "drone, clear or deaf?". It comes at each change, and when live, often."""

    time_s: float
    state: State
    sensors: dict[str, SensorStatus]
    """With any other part that has reported its health, such as the log."""
    event: Event | None
    possible: bool = False
    """There are signs of a drone that are too weak for an alarm."""
    drones: tuple[Drone, ...] = ()
    """Those that are broadcasting now, whether or not they alarm."""
    origin: Origin = "live"


class ChainState(_Record, frozen=True, tag="chain"):
    """A chain's first and last message, by which fusion knows whom to wait for."""

    sensor: str
    running: bool


MOST_DRONES = 16
"""In an event or a status. Anyone can make up senders, and the log has them all."""

Record = Window | Sighting | Event | Health | Status

_ENCODER = msgspec.json.Encoder(enc_hook=lambda number: number.item())  # NumPy's own scalars.
_DECODER = msgspec.json.Decoder(Record | ChainState)


def probability_of(log_odds: float) -> float:
    """The logistic function, safe at any magnitude."""
    return 0.5 * (1.0 + math.tanh(0.5 * log_odds))


def are_twin_serials(one: str | None, other: str | None) -> bool:
    """Whether they could be one DJI drone's two, which name its model: 1581F6N8... and 6N8...."""
    short, long = sorted((one or "", other or ""), key=len)
    return 0 < len(short) < len(long) and short[:3] == long[5:8]


def to_json(record: Record | ChainState) -> dict[str, Any]:
    """The record as one JSON object, as `--json` prints it."""
    fields: dict[str, Any] = msgspec.json.decode(_ENCODER.encode(record))
    if isinstance(record, Window):
        fields |= {"probability": float(record.probability), "detected": bool(record.detected)}
    return fields


def from_json(fields: Mapping[str, Any]) -> Any:
    """The inverse of `to_json`. Unknown fields are ignored, and wrong ones raise ValueError."""
    return msgspec.convert(fields, Record | ChainState)


def encode(record: Record | ChainState) -> bytes:
    return _ENCODER.encode(to_json(record))


def decode(text: bytes | str) -> Any:
    return _DECODER.decode(text)
