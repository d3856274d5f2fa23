"""One self-contained HTML file about a period."""

import base64
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TextIO

from jinja2 import Environment, StrictUndefined

from .. import __version__
from ..sensors import device_name
from ..store.listening import Listening, listening
from ..store.log_reader import LogReader, Row
from ..store.run import iso_utc
from .charts import event_chart, history_chart

MAX_EMBEDDED_BYTES = 100_000_000
MOST_EVENTS_IN_DETAIL = 300
_MOST_HEALTH_ROWS = 500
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
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.filters |= {
        "utc": lambda utc: iso_utc(utc)[:19].replace("T", " "),
        "duration": _duration,
        "sensor": device_name,
    }
    template = environment.from_string(Path(__file__).with_name("report.html").read_text("utf-8"))
    period = (since_utc, until_utc)
    events, sensors = list(log.events(*period)), listening(log, *period)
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
        events=events,
        detailed_ids={event["id"] for event in detailed},
        detailed=_with_evidence(log, detailed, with_audio),
        health=health[:_MOST_HEALTH_ROWS],
        health_is_cut=len(health) > _MOST_HEALTH_ROWS,
        silences=list(log.query(silences, since=since_utc, until=until_utc)),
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
        embedded, elsewhere = {"scores": _svg_url(event_chart(log, event))}, []
        for kind, file in sorted(log.evidence(event["id"]).items()):
            is_wanted = kind != "iq" and (with_audio or kind != "audio")
            if is_wanted and file.size_bytes <= left_bytes:
                left_bytes -= file.size_bytes
                embedded[kind] = _data_url(file.path.read_bytes(), file.media_type)
            else:
                elsewhere.append(file.path.name)
        yield event | {"embedded": embedded, "elsewhere": elsewhere}
