"""What the chains and fusion say. Times are seconds on the recording's clock."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


def probability_of(log_odds: float) -> float:
    """The logistic function, safe at any magnitude."""
    return 0.5 * (1.0 + math.tanh(0.5 * log_odds))


@dataclass(frozen=True)
class Window:
    """One sensor's score for a stretch of time."""

    sensor: str
    """One of "audio", "rf" and "fused"."""
    start_s: float
    end_s: float
    score: float
    """Calibrated log-odds of a drone; finite, and not clipped."""
    threshold: float
    model: str
    """The identity of whatever gave the score."""
    details: Mapping[str, Any] = field(default_factory=dict)
    """Further JSON fields: azimuth_deg, azimuth_confidence, airframe, links, spans."""

    @property
    def margin(self) -> float:
        return self.score - self.threshold

    @property
    def probability(self) -> float:
        return probability_of(self.score)

    @property
    def detected(self) -> bool:
        return self.score >= self.threshold


@dataclass(frozen=True)
class Event:
    """One visit. It is announced twice: at its alarm with no `end_s`, and again when it is over."""

    number: int
    """Counts from 1 within a run; the two announcements share it."""
    start_s: float
    alarm_s: float
    end_s: float | None
    sensors: tuple[str, ...]
    peak_probability: float
    details: Mapping[str, Any] = field(default_factory=dict)
    """Further JSON fields: azimuth_deg, azimuth_confidence, airframe, link_families."""


@dataclass(frozen=True)
class Health:
    """A change in whether a sensor can be trusted."""

    sensor: str
    state: str
    """One of "ok", "degraded" and "down"."""
    detail: str = ""
    time_s: float = 0.0


Record = Window | Event | Health


def to_json(record: Record) -> dict[str, Any]:
    """The record as one flat JSON object, as `--json` prints it."""
    fields = dict(vars(record))
    details = fields.pop("details", {})
    if isinstance(record, Window):
        fields |= {"probability": record.probability, "detected": record.detected}
    return {"type": type(record).__name__.lower(), **fields, **details}


def from_json(fields: Mapping[str, Any]) -> Record:
    """The inverse of `to_json`."""
    rest = dict(fields)
    kind = rest.pop("type")
    if kind == "health":
        return Health(rest["sensor"], rest["state"], rest["detail"], rest["time_s"])
    if kind == "event":
        rest["sensors"] = tuple(rest["sensors"])
    else:
        del rest["probability"], rest["detected"]
    record_type = Event if kind == "event" else Window
    named = {name: rest.pop(name) for name in record_type.__match_args__ if name != "details"}
    return record_type(**named, details=rest)
