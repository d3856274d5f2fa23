"""When each sensor was really listening: giving scores, and not reported down."""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Literal

from ..records import FUSED
from ..sensors import SENSORS
from .log_reader import LogReader

Span = tuple[float, float]
Trust = Literal["ok", "degraded"]
TrustedSpan = tuple[float, float, Trust]


@dataclass
class Listening:
    """One sensor of one station. Replays and simulations are kept apart from real watching."""

    station: str
    replay: bool
    simulated: bool
    sensor: str
    run_keys: set[int] = field(default_factory=set)
    spans: list[Span] = field(default_factory=list)
    degraded_spans: list[Span] = field(default_factory=list)

    def seconds(self, since_utc: float, until_utc: float, *, degraded: bool = False) -> float:
        spans = self.degraded_spans if degraded else self.spans
        return sum(max(0.0, min(end, until_utc) - max(start, since_utc)) for start, end in spans)

    def gaps(self, since_utc: float, until_utc: float) -> list[Span]:
        """When it was not listening."""
        edges = [since_utc, *(edge for span in self.spans for edge in span), until_utc]
        return [gap for gap in zip(edges[::2], edges[1::2], strict=True) if gap[0] < gap[1]]


def continued(latest: TrustedSpan | None, span: TrustedSpan, seamless_s: float) -> TrustedSpan:
    """`span` as it is to be stored. If it follows on from `latest`, it joins or replaces that."""
    start_utc, end_utc, state = span
    if latest and start_utc - seamless_s <= latest[1] <= end_utc:
        start_utc = latest[0] if state == latest[2] else latest[1]
    return start_utc, end_utc, state


def merged(spans: list[Span]) -> list[Span]:
    result: list[Span] = []
    for start, end in sorted(spans):
        if result and start <= result[-1][1]:
            result[-1] = (result[-1][0], max(end, result[-1][1]))
        else:
            result.append((start, end))
    return result


def listening(log: LogReader, since_utc: float, until_utc: float) -> list[Listening]:
    """Includes the sensors that were expected but never listened."""
    in_period = {run["key"] for run in log.runs(since_utc, until_utc)}
    # Runs outside the period only name sensors, so they lose their keys and fall together.
    rows = log.query(
        """SELECT DISTINCT iif(run IN (SELECT value FROM json_each(:runs)), run, NULL) AS key,
            station, replay, simulated, sensor, spans.start_utc, end_utc, state FROM runs JOIN (
            SELECT run, sensor, state, start_utc, end_utc FROM listening
            WHERE start_utc < :until AND end_utc > :since
            UNION ALL SELECT run, sensor, 'ok', NULL, NULL FROM listening
            UNION ALL SELECT run, sensor, NULL, NULL, NULL FROM health
        ) AS spans ON run = runs.key""",
        runs=json.dumps(list(in_period)),
        since=since_utc,
        until=until_utc,
    )
    by_sensor = defaultdict(list)
    for row in rows:
        if row["sensor"] in SENSORS or (row["state"] and row["sensor"] != FUSED):
            key = (row["station"], row["replay"], row["simulated"], row["sensor"])
            by_sensor[key].append(row)

    found = []
    for key, sensor_rows in sorted(by_sensor.items()):
        sensor = Listening(*key, {row["key"] for row in sensor_rows} & in_period)
        for row in sensor_rows:
            if row["end_utc"]:
                span = (max(row["start_utc"], since_utc), min(row["end_utc"], until_utc))
                sensor.spans.append(span)
                if row["state"] == "degraded":
                    sensor.degraded_spans.append(span)
        # Replays of different recordings may share a time; a station cannot listen twice at once.
        if not sensor.replay:
            sensor.spans = merged(sensor.spans)
            sensor.degraded_spans = merged(sensor.degraded_spans)
        if sensor.run_keys or not (sensor.replay or sensor.simulated):
            found.append(sensor)
    return found
