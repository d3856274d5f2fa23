"""What the page asks its server. Each request opens the log afresh, which is quick, so no thread
shares a connection.
"""

import asyncio
import math
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, Struct, UnsetType
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from ..reports.charts import event_chart, history_chart
from ..store import incidents
from ..store.listening import listening
from ..store.log_reader import LogReader, Row
from .access import STATIC
from .feed import Feed
from .quietening import Quietener
from .server import json_response, read_body, read_query
from .site_map import read_site_map
from .state import page_state

_POLL_S = 0.25
_INCIDENTS_A_PAGE = _EVENTS_SHOWN = 12
_MOST_TRACKS = _MOST_HISTORIES = 8
_TRAIL_S, _AROUND_S = 300.0, 10.0
_LATEST = "SELECT id FROM events ORDER BY alarm_utc DESC LIMIT 1"


class _Query(Struct):
    after: int = 0
    hours: Annotated[float, Meta(ge=0.1, le=24 * 366)] = 24.0
    incident: str = ""


class _Review(Struct, forbid_unknown_fields=True):
    """What is left out stays as it is."""

    mark: Literal["true", "false"] | UnsetType | None = UNSET
    note: str | None = None
    note_seen: str | None = None


class _Silence(Struct, forbid_unknown_fields=True):
    duration_s: float
    reason: Annotated[str, Meta(max_length=200)] = ""


class _Quieten(Struct, forbid_unknown_fields=True):
    on: bool


class _Names(Struct, forbid_unknown_fields=True):
    names: list[str]


def page_routes(
    feed: Feed,
    log_path: Path,
    map_path: str | Path = "",
    map_bounds_deg: Sequence[float] = (),
    *,
    audio_model: str | Path | None = None,
    retire: Callable[[str], None] | None = None,
) -> list[BaseRoute]:
    """`audio_model` is as for a Quietener, and `retire` is a hub's."""
    quietener = Quietener(log_path, audio_model)
    site_map = read_site_map(Path(map_path), map_bounds_deg) if map_path else None

    async def state(request: Request) -> Response:
        # The server sets the pace because browsers slow the timers of a hidden tab.
        if "paced" in request.query_params:
            await asyncio.sleep(_POLL_S)
        after = read_query(request, _Query).after
        return json_response(
            await run_in_threadpool(lambda: page_state(feed.snapshot(after), log_path))
        )

    def reading(path: str, read: Callable[[LogReader, Request], object]) -> Route:
        def endpoint(request: Request) -> Response:
            with LogReader(log_path) as log:
                found = read(log, request)
            return found if isinstance(found, Response) else json_response(found)

        return Route(path, endpoint)

    def changing(path: str, form: type, change: Callable[[LogReader, Any, Request], None]) -> Route:
        def apply(body: Any, request: Request) -> None:
            with LogReader(log_path) as log:
                change(log, body, request)

        async def endpoint(request: Request) -> Response:
            await run_in_threadpool(apply, await read_body(request, form), request)
            return Response(status_code=204)

        return Route(path, endpoint, methods=["POST"])

    def review(log: LogReader, body: _Review, request: Request) -> None:
        changes: dict[str, str] = {} if body.mark is UNSET else {"mark": body.mark or ""}
        changes |= {} if body.note is None else {"note": body.note}
        incidents.review(log, request.path_params["id"], changes, body.note_seen)
        if body.mark not in (UNSET, "false"):  # It may have been a drone after all.
            quietener.request(request.path_params["id"], False)

    def acknowledge(log: LogReader, body: _Names, request: Request) -> None:
        incidents.acknowledge(log, body.names, request.client.host if request.client else "")

    def quieten(_log: LogReader, body: _Quieten, request: Request) -> None:
        quietener.request(request.path_params["id"], body.on)

    def silence(log: LogReader, body: _Silence, _: Request) -> None:
        if retire or log.is_hub():
            raise HTTPException(409, "A silence is set at its station.")
        log.silence(body.duration_s, body.reason)

    def retire_stations(_log: LogReader, body: _Names, _: Request) -> None:
        if retire is None:
            raise HTTPException(409, "Only a hub retires stations.")
        for name in body.names:
            retire(name)

    routes: list[BaseRoute] = [
        Route("/", lambda _: FileResponse(STATIC / "page.html")),
        Mount("/static", StaticFiles(directory=STATIC)),
        Route("/api/state", state),
        Route("/api/map", lambda _: json_response(site_map)),
        reading("/api/events", _events),
        reading("/api/history", _history),
        reading("/api/tracks", lambda log, request: _tracks(log, request, feed)),
        Route("/api/quietened", lambda _: json_response(quietener.state())),
        changing("/api/events/{id:path}/quieten", _Quieten, quieten),
        changing("/api/events/{id:path}/mark", _Review, review),
        reading("/api/events/{id:path}/{kind}", _evidence),
        changing("/api/acknowledge", _Names, acknowledge),
        changing("/api/silence", _Silence, silence),
        changing("/api/retire", _Names, retire_stations),
    ]
    if site_map and site_map["bounds_deg"]:
        routes.append(Route("/api/map/picture", lambda _: FileResponse(map_path)))
    return routes


def _events(log: LogReader, request: Request) -> Row:
    """Incidents, each with the evidence of its surest events, or for the one chosen, of all."""
    search = read_query(request, incidents.Search)
    found, newer, total = incidents.find_incidents(log, search, _INCIDENTS_A_PAGE)
    is_hub, chosen = log.is_hub(), read_query(request, _Query).incident
    for incident in found:
        events = sorted(incident["events"], key=lambda event: -event["peak_probability"])
        incident["event_count"], incident["events"] = len(events), []
        count = None if incident["id"] == chosen else _EVENTS_SHOWN
        for event in sorted(events[:count], key=lambda event: event["alarm_utc"]):
            files = log.evidence(event["id"])
            # Evidence is first saved at the alarm, and replaced once there is more of it.
            evidence = {kind: (f.media_type, f.modified_utc) for kind, f in sorted(files.items())}
            missing = log.missing_evidence(event, files)
            incident["events"].append(
                event | {"evidence": evidence, "missing": missing, "has_scores": not is_hub}
            )
    return {"events": found, "skip": newer, "page_size": _INCIDENTS_A_PAGE, "total": total}


def _evidence(log: LogReader, request: Request) -> Response:
    event_id, kind = request.path_params["id"], request.path_params["kind"]
    if kind == "scores":
        return Response(event_chart(log, log.event(event_id)), media_type="image/svg+xml")
    file = log.evidence(event_id).get(kind.removesuffix("_samples"))
    # SigMF is a pair of files, of which the log names one.
    path = file and (file.path.with_suffix(".sigmf-data") if kind == "iq_samples" else file.path)
    if not (file and path and path.is_file()) or path.is_symlink():
        raise HTTPException(404, "That evidence is not kept.")
    name = f"{event_id}{path.suffix}" if kind.startswith("iq") else None
    return FileResponse(path, media_type=file.media_type, filename=name)


def _history(log: LogReader, request: Request) -> Row:
    """Of a large site, the sensors that listened least."""
    runs, until_utc = log.current_runs(), time.time()
    if runs and all(run["ended"] or run["replay"] for run in runs):
        until_utc = runs[0]["last_utc"] + 1.0 if runs[0]["replay"] else runs[0]["written_utc"]
    period = (until_utc - read_query(request, _Query).hours * 3600, until_utc)
    shown = {(run["station"], run["replay"], run["simulated"]) for run in runs}
    found = [s for s in listening(log, *period) if (s.station, s.replay, s.simulated) in shown]
    if (total := len(found)) > _MOST_HISTORIES:
        found = sorted(found, key=lambda sensor: sensor.seconds(*period))[:_MOST_HISTORIES]
    sensors = [
        {"station": s.station, "sensor": s.sensor, "hours": s.seconds(*period) / 3600}
        | {"chart": history_chart(log, s, *period)}
        for s in found
    ]
    return {"since_utc": period[0], "until_utc": period[1], "sensors": sensors, "total": total}


def _tracks(log: LogReader, request: Request, feed: Feed) -> Row:
    """Of the incident asked for. Or else of what is in the air, or else of the latest incident."""
    ids, drones, open_ids = [read_query(request, _Query).incident], [], []
    if not ids[0]:
        live = [(s, s.status) for s in feed.snapshot(sys.maxsize).stations if s.status]
        drones = incidents.distinct_drones((s.run_id, status.drones) for s, status in live)
        open_ids = [f"{s.run_id}-{status.event.number}" for s, status in live if status.event]
        ids = list(dict.fromkeys(log.incident_ids(open_ids).values()))[:_MOST_TRACKS]
        if not (drones or open_ids):
            ids = [row["id"] for row in log.query(_LATEST)]
    shown = [incidents.incident(log, id_) for id_ in ids]
    events = [event for incident in shown for event in incident["events"]]
    is_live = bool(drones or open_ids) or any(incident["state"] == "open" for incident in shown)
    starts_utc = [event["start_utc"] - _AROUND_S for event in events]
    since_utc = min(starts_utc, default=time.time() - _TRAIL_S)
    until_utc = math.inf if is_live or not events else max(e["end_utc"] for e in events) + _AROUND_S
    flying = {track for known in drones for track in known.tracks}
    logged = (known for incident in shown for known in incidents.drones_of(incident["events"]))
    drones += [known for known in logged if not known.tracks & flying]
    return {
        "is_live": is_live,
        "incidents": [
            {key: incident[key] for key in ("id", "alarm_utc", "state")}
            | {"fixes": incidents.crossed_track(log, incident["id"])}
            | {"bearings": {e["station"]: e["bearing_deg"] for e in incident["events"]}}
            for incident in shown
        ],
        "drones": [
            {"drone": known.drone}
            | {"track": incidents.claimed_track(log, known, since_utc, until_utc)}
            for known in drones[: 2 * _MOST_TRACKS]
        ],
    }
