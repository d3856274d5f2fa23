"""Posts each alert to a URL."""

import base64
import json
from pathlib import Path
from typing import Any
from urllib.error import HTTPError, URLError
from urllib.parse import quote
from urllib.request import HTTPRedirectHandler, HTTPSHandler, Request, build_opener

from ..errors import InputError
from .address import TlsFiles, webhook_address
from .messages import Message
from .outbox import TIMEOUT_S, Outbox, UnacceptableError

# These fault the message. Any other status may be mended at the receiver, so it is retried.
_BAD_MESSAGE = {400, 413, 415, 422}
_ALREADY_THERE = 409


class _NoRedirects(HTTPRedirectHandler):
    """urllib would follow with a GET, which drops the alert and looks like success."""

    def redirect_request(self, *_: Any, **__: Any) -> None:
        return None


class WebhookSender(Outbox):
    """`body` is "json" for the whole alert, or "text" for its sentence alone."""

    def __init__(
        self,
        url: str,
        *,
        body: str = "json",
        token: str | None = None,
        tls: TlsFiles | None = None,
        log_path: Path | None = None,
    ) -> None:
        address = webhook_address(url)
        if body not in ("json", "text"):
            raise InputError(f'{address}: the body is "json" or "text", not "{body}"')
        if token and not (token.isascii() and token.isprintable()):
            raise InputError(f"{address}: the token must be one line of ASCII")
        self._body = body
        origin = str(address).removesuffix(":443" if address.scheme == "https" else ":80")
        self._url = origin + quote(address.target, safe="%/?&=:@+,;!$'()*[]")
        self._headers = {"User-Agent": "drodetect"}
        if token:
            self._headers["Authorization"] = f"Bearer {token}"
        elif address.username is not None:
            login = base64.b64encode(f"{address.username}:{address.password or ''}".encode())
            self._headers["Authorization"] = f"Basic {login.decode()}"
        context = (tls or TlsFiles()).context(address, wanted=address.scheme == "https")
        self._opener = build_opener(_NoRedirects, HTTPSHandler(context=context))
        super().__init__(address, log_path)

    def offer(self, message: Message) -> None:
        """A webhook gets alerts only."""

    def _deliver(self, message: Message) -> None:
        if self._body == "json":
            content, media_type = json.dumps(message, default=float), "application/json"
        else:
            content, media_type = message["text"], "text/plain; charset=utf-8"
        headers = self._headers | {"Content-Type": media_type, "Idempotency-Key": message["id"]}
        request = Request(self._url, content.encode(errors="replace"), headers)
        try:
            self._opener.open(request, timeout=TIMEOUT_S).close()
        except HTTPError as error:
            error.close()
            if error.code != _ALREADY_THERE:
                failure = UnacceptableError if error.code in _BAD_MESSAGE else ConnectionError
                raise failure(f"HTTP status {error.code}") from None
        except URLError as error:
            raise ConnectionError(getattr(error.reason, "strerror", None) or error.reason) from None
