"""Small SVG charts of a log, for the page and the report. They stretch to any box."""

import json
from collections import defaultdict
from itertools import cycle

from ..records import FUSED, probability_of
from ..sensors import SENSORS
from ..store.listening import Listening, merged
from ..store.log_reader import LogReader, Row

_SENSOR_COLOURS = ("#2f9be8", "#b07cf0", "#1fb5a8", "#e08a00")
_GREY = "#8894a4"
_ALARM, _LISTENING, _DEGRADED = "#ef4444", "#22b573", "#f0a020"
_WIDTH, _HEIGHT = 1000, 100
_COLUMNS = 250
_AROUND_EVENT_S = 10.0
_LONGEST_EVENT_S = 1800.0


def colour_of(sensor: str) -> str:
    """By its place in the table of sensors, as on the page."""
    return dict(zip(SENSORS, cycle(_SENSOR_COLOURS))).get(sensor, _GREY)


def _svg(shapes: list[str]) -> str:
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {_HEIGHT}" '
        f'preserveAspectRatio="none">{"".join(shapes)}</svg>'
    )


def _box(left: float, right: float, top: float, bottom: float, fill: str, opacity: float) -> str:
    """Edges are fractions of the chart."""
    return (
        f'<rect x="{left * _WIDTH:.1f}" width="{max((right - left) * _WIDTH, 0.5):.1f}" '
        f'y="{top * _HEIGHT:.1f}" height="{(bottom - top) * _HEIGHT:.1f}" '
        f'fill="{fill}" opacity="{opacity}"/>'
    )


def _line(points: list[tuple[float, float]], colour: str, extra: str = "") -> str:
    path = " ".join(f"{x * _WIDTH:.1f},{y * _HEIGHT:.1f}" for x, y in points)
    return (
        f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="1.5" '
        f'vector-effect="non-scaling-stroke" {extra}/>'
    )


def _height(margin: float) -> float:
    """0 to 1, with the threshold in the middle."""
    return probability_of(margin / 3)


def event_chart(log: LogReader, event: Row) -> str:
    """Each sensor's score around an event, against its threshold."""
    start_utc, run = event["start_utc"], log.run(event["run_id"])
    end_utc = min(event["end_utc"] or max(run["last_utc"], start_utc), start_utc + _LONGEST_EVENT_S)
    since_utc, length_s = start_utc - _AROUND_EVENT_S, end_utc - start_utc + 2 * _AROUND_EVENT_S
    rows = log.query(
        """SELECT sensor, (end_utc - :since) / :length AS x, max(score - threshold) AS margin
        FROM windows WHERE run = :run AND sensor != :fused
            AND end_utc BETWEEN :since AND :since + :length
        GROUP BY sensor, CAST(x * :columns AS INTEGER) ORDER BY x""",
        run=run["key"],
        fused=FUSED,
        since=since_utc,
        length=length_s,
        columns=_COLUMNS,
    )
    traces = defaultdict(list)
    for row in rows:
        traces[row["sensor"]].append((row["x"], 0.96 - 0.92 * _height(row["margin"])))
    edge = _AROUND_EVENT_S / length_s
    return _svg(
        [
            _box(edge, 1 - edge, 0, 1, _ALARM, 0.12),
            _line([(0, 0.5), (1, 0.5)], _GREY, 'stroke-dasharray="3 4" opacity=".6"'),
            *(_line(points, colour_of(name)) for name, points in traces.items()),
        ]
    )


def history_chart(log: LogReader, sensor: Listening, since_utc: float, until_utc: float) -> str:
    """The highest score of each stretch of time, above a strip that is green while listening."""
    length_s = until_utc - since_utc
    step_s = max(60.0, length_s / _COLUMNS)

    def across(start_utc: float, end_utc: float) -> tuple[float, float]:
        return (start_utc - since_utc) / length_s, (end_utc - since_utc) / length_s

    first_utc = since_utc // 60 * 60
    peaks = log.query(
        """SELECT CAST((minute_utc - :first) / :step AS INTEGER) AS step, max(margin) AS margin
        FROM peaks WHERE run IN (SELECT value FROM json_each(:runs)) AND sensor = :sensor
            AND minute_utc >= :first AND minute_utc < :until GROUP BY 1""",
        runs=json.dumps(sorted(sensor.run_keys)),
        sensor=sensor.sensor,
        first=first_utc,
        until=until_utc,
        step=step_s,
    )
    shapes = []
    for peak in peaks:
        start_utc = first_utc + peak["step"] * step_s
        colour = _ALARM if peak["margin"] >= 0 else colour_of(sensor.sensor)
        top = 0.76 - 0.74 * _height(peak["margin"])
        shapes.append(_box(*across(start_utc, start_utc + 0.8 * step_s), top, 0.78, colour, 0.8))
    strip = (0.84, 1.0) if shapes else (0.35, 0.65)  # A hub has no scores to put above it.
    shapes.append(_box(0, 1, *strip, _GREY, 0.25))
    for spans, colour in ((sensor.spans, _LISTENING), (sensor.degraded_spans, _DEGRADED)):
        shapes += [_box(*across(*span), *strip, colour, 1) for span in merged(spans)]
    return _svg(shapes)
