"""Serves a page from a thread."""

import asyncio
import socket
import threading
from collections.abc import Callable, Sequence
from typing import Any

import msgspec
import uvicorn
from pydantic import ValidationError
from pydantic_core import to_json
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from ..errors import DrodetectError, InputError
from .access import STATIC, Guard
from .page_address import PageAddress

_POLL_S = 0.25
_MAX_BODY_BYTES = 32_000


def json_response(content: object) -> Response:
    return Response(to_json(content, inf_nan_mode="null"), media_type="application/json")


async def read_body(request: Request, form: type) -> Any:
    # Another site's form cannot send this type.
    if not request.headers.get("content-type", "").startswith("application/json"):
        raise HTTPException(415, "Send JSON.")
    content = b""
    async for piece in request.stream():
        content += piece
        if len(content) > _MAX_BODY_BYTES:
            raise HTTPException(413, "That is too long.")
    try:
        return msgspec.json.decode(content, type=form)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise HTTPException(400, str(error)) from error


def page_routes(html_name: str, state: Callable[[Request], object]) -> list[BaseRoute]:
    """The page, its files, and the state that it asks for over and over."""

    async def paced_state(request: Request) -> Response:
        # The server sets the pace because browsers slow the timers of a hidden tab.
        if "paced" in request.query_params:
            await asyncio.sleep(_POLL_S)
        return json_response(await run_in_threadpool(state, request))

    return [
        Route("/", lambda _: FileResponse(STATIC / html_name)),
        Route("/api/state", paced_state),
        Mount("/static", StaticFiles(directory=STATIC)),
    ]


def _refusal(_request: Request, error: Exception) -> Response:
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return PlainTextResponse(f"{'.'.join(map(str, first['loc']))}: {first['msg']}", 400)
    return PlainTextResponse(str(error), 409)


class PageServer:
    """Takes its port at once, so that a clash is an error before anything else starts."""

    def __init__(self, routes: Sequence[BaseRoute], address: PageAddress) -> None:
        family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
        try:
            self._socket = socket.create_server((address.host, address.port), family=family)
        except OSError as error:
            cause = (error.strerror or str(error)).split(" (")[0]
            raise InputError(f"page: {address.host} port {address.port}: {cause}") from error
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        host = {"0.0.0.0": socket.gethostname(), "::": socket.gethostname()}.get(
            address.host, f"[{address.host}]" if ":" in address.host else address.host
        )
        self.url = f"http://{host}:{self._socket.getsockname()[1]}/"
        handlers: dict[Any, Any] = {DrodetectError: _refusal, ValidationError: _refusal}
        app = Guard(Starlette(routes=routes, exception_handlers=handlers), address)
        # No access log: an address may hold the token.
        config = uvicorn.Config(
            app,
            log_config=None,
            access_log=False,
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=1,
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(
            target=self._server.run, args=([self._socket],), name="page", daemon=True
        )

    def start(self) -> None:
        if self._thread.ident is None:
            self._thread.start()

    def close(self) -> None:
        self._server.should_exit = True
        if self._thread.is_alive():
            self._thread.join(1.0)
        else:
            self._socket.close()
