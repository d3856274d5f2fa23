"""One self-contained HTML file about a period."""

import base64
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TextIO

from jinja2 import Environment, StrictUndefined

from .. import __version__
from ..errors import InputError
from ..sensors import device_name
from ..store.incidents import drones_of, incident
from ..store.listening import Listening, listening
from ..store.log_reader import LogReader, Row
from ..store.run import iso_utc
from .charts import colour_of, event_chart, history_chart
from .lines import drone_text

MAX_EMBEDDED_BYTES = 100_000_000
MOST_EVENTS_IN_DETAIL = 300
_MOST_HEALTH_ROWS = _MOST_GAPS = 500
_SHORTEST_GAP_S = 10.0
_MOST_DAYS = 366
_DAY_S = 86_400


def _data_url(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def _svg_url(svg: str) -> str:
    return _data_url(svg.encode(), "image/svg+xml")


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.1f} min" if seconds < 3600 else f"{seconds / 3600:.2f} h"


def write_report(
    log: LogReader, since_utc: float, until_utc: float, out: TextIO, *, with_audio: bool = True
) -> None:
    """Without the sound, the pilots are left out too. The future is not part of the period."""
    until_utc = min(until_utc, max(time.time(), (log.period() or (0.0, 0.0))[1] + 0.001))
    if since_utc >= until_utc:
        raise InputError("that period lies in the future")
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.filters |= {
        "utc": lambda utc: iso_utc(utc)[:19].replace("T", " "),
        "duration": _duration,
        "sensor": device_name,
        "colour": colour_of,
        "drone": drone_text,
    }
    template = environment.from_string(Path(__file__).with_name("report.html").read_text("utf-8"))
    period = (since_utc, until_utc)
    events, sensors = list(log.events(*period)), listening(log, *period)
    incidents = [incident(log, id_) for id_ in dict.fromkeys(e["incident"] for e in events)]
    is_watch = any(not run["replay"] for run in log.runs())
    gaps = [
        (*gap, sensor)
        for sensor in sensors
        for gap in ([] if sensor.replay else sensor.gaps(*period))
        if gap[1] - gap[0] >= _SHORTEST_GAP_S
    ]
    longest_gaps = sorted(gaps, key=lambda gap: gap[0] - gap[1])[:_MOST_GAPS]
    # With too many to show in detail, those marked false are the first to go, then the oldest.
    detailed = sorted(events, key=lambda event: (event["mark"] == "false", -event["alarm_utc"]))
    detailed = sorted(detailed[:MOST_EVENTS_IN_DETAIL], key=lambda event: -event["alarm_utc"])
    health = list(islice(log.health(*period), _MOST_HEALTH_ROWS + 1))
    silences = "SELECT * FROM silences WHERE end_utc > :since AND start_utc < :until"
    pieces = template.generate(
        version=__version__,
        written_utc=time.time(),
        since_utc=since_utc,
        until_utc=until_utc,
        stations=sorted({run["station"] for run in log.runs(*period)}),
        sensors=[(s, _svg_url(history_chart(log, s, *period))) for s in sensors],
        days=_days([sensor for sensor in sensors if not sensor.replay], *period),
        gaps=sorted(longest_gaps, key=lambda gap: gap[0]),
        gap_count=len(gaps),
        with_pilots=with_audio,
        is_hub=log.is_hub(),
        events=events,
        incidents=incidents,
        counted=[found for found in incidents if not (is_watch and found["replay"])],
        possible_count=sum(not (is_watch and row["replay"]) for row in log.possibles(*period)),
        detailed_ids={event["id"] for event in detailed},
        detailed=_with_evidence(log, detailed, with_audio),
        health=health[:_MOST_HEALTH_ROWS],
        health_is_cut=len(health) > _MOST_HEALTH_ROWS,
        silences=log.query(silences, since=since_utc, until=until_utc),
    )
    out.writelines(pieces)


def _days(sensors: list[Listening], since_utc: float, until_utc: float) -> list[Row]:
    """Seconds of listening on each UTC day, if the period has several."""
    starts = range(int(since_utc // _DAY_S) * _DAY_S, int(until_utc), _DAY_S)
    if not (sensors and 1 < len(starts) <= _MOST_DAYS):
        return []
    return [
        {"start_utc": start, "seconds": [s.seconds(start, start + _DAY_S) for s in sensors]}
        for start in starts
    ]


def _with_evidence(log: LogReader, events: list[Row], with_audio: bool) -> Iterator[Row]:
    """One at a time, so that memory stays small."""
    left_bytes = MAX_EMBEDDED_BYTES
    for event in events:
        embedded, elsewhere, files = {}, [], log.evidence(event["id"])
        for kind, file in sorted(files.items()):
            is_wanted = kind != "iq" and (with_audio or kind != "audio")
            if is_wanted and file.size_bytes <= left_bytes:
                left_bytes -= file.size_bytes
                embedded[kind] = _data_url(file.path.read_bytes(), file.media_type)
            else:
                elsewhere.append(file.path.name)
        yield event | {
            "scores": not log.is_hub() and _svg_url(event_chart(log, event)),
            "drones": [known.drone for known in drones_of([event])],
            "embedded": embedded,
            "elsewhere": elsewhere,
            "missing": log.missing_evidence(event, files),
        }
