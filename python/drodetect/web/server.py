"""Serves a page from a thread."""

import socket
import threading
from collections.abc import Sequence
from typing import Any, TypeVar

import msgspec
import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import BaseRoute

from ..errors import DrodetectError, InputError
from .access import Guard
from .page_address import PageAddress

_MAX_BODY_BYTES = 200_000
_Form = TypeVar("_Form")


def json_response(content: object) -> Response:
    text = msgspec.json.encode(content, enc_hook=lambda number: number.item())
    return Response(text, media_type="application/json")


def read_query(request: Request, form: type[_Form]) -> _Form:
    return msgspec.convert(dict(request.query_params), form, strict=False)


async def read_body(request: Request, form: type[_Form]) -> _Form:
    # Another site's form cannot send this type.
    if not request.headers.get("content-type", "").startswith("application/json"):
        raise HTTPException(415, "Send JSON.")
    content = b""
    async for piece in request.stream():
        content += piece
        if len(content) > _MAX_BODY_BYTES:
            raise HTTPException(413, "That is too long.")
    return msgspec.json.decode(content, type=form)


def _refusal(_request: Request, error: Exception) -> Response:
    return PlainTextResponse(str(error), 409 if isinstance(error, DrodetectError) else 400)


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
        handlers: Any = dict.fromkeys((DrodetectError, msgspec.DecodeError, UnicodeError), _refusal)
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
