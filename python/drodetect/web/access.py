"""Who may see a page. On loopback that is this machine's users; elsewhere, whoever has the token.

Checking Host and Origin keeps other web sites, open in the same browser, from reading the page
through a rebound name or from pressing its buttons.
"""

import hashlib
import hmac
from pathlib import Path

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from .page_address import PageAddress

STATIC = Path(__file__).with_name("static")
_COOKIE_LIFE_S = 90 * 86_400
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Guard:
    """ASGI middleware."""

    def __init__(self, app: ASGIApp, address: PageAddress) -> None:
        self._app, self._address = app, address
        # The cookie is derived from the token, and named after it, because ports share cookies.
        digest = hashlib.sha256(f"drodetect cookie {address.token}".encode()).hexdigest()
        self._cookie_name, self._cookie = f"drodetect-{digest[:6]}", digest[6:]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        request = Request(scope)
        answer = self._refuse_stranger(request) or self._ask_for_token(request) or self._app
        await answer(scope, receive, send_with_headers)

    def _refuse_stranger(self, request: Request) -> Response | None:
        host = request.headers.get("host", "")
        if not self._address.answers_to(host):
            return PlainTextResponse("This page does not answer to that host name.", 403)
        if request.headers.get("origin") not in (None, f"http://{host}", f"https://{host}"):
            return PlainTextResponse("Requests from other sites are refused.", 403)
        return None

    def _ask_for_token(self, request: Request) -> Response | None:
        token = self._address.token
        if not token or request.url.path == "/static/page.css":
            return None
        if "token" in request.query_params and request.url.path == "/":
            # The redirection takes the token, right or wrong, out of the address bar.
            if not _same(request.query_params["token"], token):
                return RedirectResponse("/#refused", 303)
            rest = request.url.remove_query_params("token").query
            response = RedirectResponse(f"/?{rest}" if rest else "/", 303)
            response.set_cookie(self._cookie_name, self._cookie, _COOKIE_LIFE_S, httponly=True)
            return response
        if _same(request.cookies.get(self._cookie_name), self._cookie) or _same(
            request.headers.get("authorization"), f"Bearer {token}"
        ):
            return None
        return FileResponse(STATIC / "token.html", 401)


def _same(given: str | None, secret: str) -> bool:
    return hmac.compare_digest((given or "").encode(errors="replace"), secret.encode())
