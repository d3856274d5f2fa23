"""What a station's page asks its server."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Struct
from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import BaseRoute, Route

from ..errors import InputError
from ..reports.charts import event_chart, history_chart
from ..store.listening import listening
from ..store.log_reader import EvidenceFile, LogReader
from .feed import LiveFeed, LogFeed, State
from .quietening import Quietener
from .server import json_response, page_routes, read_body

_EVENTS_A_PAGE = 12
_Count = Annotated[int, Field(ge=0, le=10**12)]


class _Query(BaseModel):
    after: _Count = 0
    skip: _Count = 0
    hours: float = Field(24.0, ge=0.1, le=24 * 366)


class _Mark(Struct, forbid_unknown_fields=True):
    mark: Literal["true", "false"] | None
    note: str | None = None


class _Silence(Struct, forbid_unknown_fields=True):
    duration_s: float


def _query(request: Request) -> _Query:
    return _Query.model_validate(dict(request.query_params))


def _versions(evidence: dict[str, EvidenceFile]) -> dict[str, float]:
    """Evidence is first saved at the alarm, and replaced once there is more of it."""
    return {kind: file.modified_utc for kind, file in sorted(evidence.items())}


def station_routes(
    feed: LiveFeed | LogFeed, log_path: Path, audio_model: str | Path | None = ""
) -> list[BaseRoute]:
    """Each request opens the log afresh, which is quick, so no thread shares a connection."""
    quietener = Quietener(log_path, audio_model)

    def state(request: Request) -> State:
        now = feed.state(_query(request).after) | {"now_utc": time.time()}
        try:
            with LogReader(log_path) as log:
                return now | {"silence": log.current_silence()}
        except InputError:
            return now  # A live alarm is shown whatever has become of the log.

    def events(request: Request) -> Response:
        skip = _query(request).skip
        with LogReader(log_path) as log:
            rows = log.latest_events(_EVENTS_A_PAGE, skip=skip)
            (count,) = log.query("SELECT count(*) AS total FROM events")
            shown = [row | {"evidence": _versions(log.evidence(row["id"]))} for row in rows]
        return json_response({"events": shown, "skip": skip, "page_size": _EVENTS_A_PAGE, **count})

    def evidence(request: Request) -> Response:
        event_id, kind = request.path_params["id"], request.path_params["kind"]
        with LogReader(log_path) as log:
            if kind == "scores":
                return Response(event_chart(log, log.event(event_id)), media_type="image/svg+xml")
            file = log.evidence(event_id).get(kind.removesuffix("_samples"))
        # SigMF is a pair of files, of which the log names one.
        path = file and (
            file.path.with_suffix(".sigmf-data") if kind == "iq_samples" else file.path
        )
        if not (file and path and path.is_file()) or path.is_symlink():
            raise HTTPException(404, "That evidence is not kept.")
        name = f"{event_id}{path.suffix}" if kind.startswith("iq") else None
        return FileResponse(path, media_type=file.media_type, filename=name)

    def history(request: Request) -> Response:
        with LogReader(log_path) as log:
            run = log.current_run() or {"replay": False, "simulated": False}
            until_utc = run["last_utc"] + 1.0 if run["replay"] else time.time()
            if run.get("ended") and not run["replay"]:
                until_utc = run["written_utc"]
            period = (until_utc - _query(request).hours * 3600, until_utc)
            sensors = [
                {"sensor": s.sensor, "hours": s.seconds(*period) / 3600}
                | {"chart": history_chart(log, s, *period)}
                for s in listening(log, *period)
                if (s.station, s.replay, s.simulated)
                == (run.get("station"), run["replay"], run["simulated"])
            ]
        return json_response({"since_utc": period[0], "until_utc": period[1], "sensors": sensors})

    def change_log(change: Callable[[LogReader], None]) -> Response:
        with LogReader(log_path) as log:
            change(log)
        return Response(status_code=204)

    async def mark(request: Request) -> Response:
        body = await read_body(request, _Mark)
        event_id = request.path_params["id"]
        if body.mark != "false":  # It may have been a drone after all.
            await run_in_threadpool(quietener.request, event_id, False)
        return await run_in_threadpool(
            change_log, lambda log: log.mark(event_id, body.mark, body.note)
        )

    async def silence(request: Request) -> Response:
        body = await read_body(request, _Silence)
        return await run_in_threadpool(change_log, lambda log: log.silence(body.duration_s))

    return [
        *page_routes("station.html", state),
        Route("/api/events", events),
        *quietener.routes(),
        Route("/api/events/{id}/mark", mark, methods=["POST"]),
        Route("/api/events/{id}/{kind}", evidence),
        Route("/api/history", history),
        Route("/api/silence", silence, methods=["POST"]),
    ]
