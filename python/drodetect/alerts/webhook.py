"""Posts each alert to a URL."""

import base64
import html
import json
import re
from contextlib import suppress
from datetime import UTC, datetime
from email.message import Message as Headers
from email.utils import parsedate_to_datetime
from pathlib import Path
from typing import Any, Literal, get_args
from urllib.error import HTTPError, URLError
from urllib.parse import quote
from urllib.request import HTTPRedirectHandler, HTTPSHandler, Request, build_opener

from ..errors import InputError
from .address import Address, TlsFiles, webhook_address
from .messages import Message
from .outbox import TIMEOUT_S, Outbox, RefusedError, UnacceptableError, cause_of

Body = Literal["auto", "json", "text", "ntfy", "discord", "slack"]
# These fault the message. Any other status may be mended at the receiver, so it is retried.
_BAD_MESSAGE = {400, 413, 415, 422}
_ALREADY_THERE = 409
_LONGEST_WAIT_S = 86_400.0
_DISCORD_CHARACTERS = 2000
_DISCORD_NO_PREVIEWS = 4


class _NoRedirects(HTTPRedirectHandler):
    """urllib would follow with a GET, which drops the alert and looks like success."""

    def redirect_request(self, *_: Any, **__: Any) -> None:
        return None


class WebhookSender(Outbox):
    """`body` is "json" for the whole alert, "text" for its sentence alone, or the name of a
    service that shows the sentence. "auto" tells a service by its URL, and is otherwise "json".
    """

    def __init__(
        self,
        url: str,
        *,
        body: str = "auto",
        token: str | None = None,
        tls: TlsFiles | None = None,
        log_path: Path | None = None,
    ) -> None:
        address = webhook_address(url)
        if body not in get_args(Body):
            raise InputError(f"{address}: the body is one of {', '.join(get_args(Body))}")
        if token and not (token.isascii() and token.isprintable()):
            raise InputError(f"{address}: the token must be one line of ASCII")
        self._body = service_at(address) if body == "auto" else body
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
        super().__init__(str(address), address.target, log_path)

    def offer(self, message: Message) -> None:
        """A webhook gets alerts only."""

    def _deliver(self, message: Message) -> None:
        content, headers = _post_for(message, self._body)
        headers |= self._headers | {"Idempotency-Key": message["id"]}
        request = Request(self._url, content.encode(errors="replace"), headers)
        try:
            self._opener.open(request, timeout=TIMEOUT_S).close()
        except HTTPError as error:
            error.close()
            cause = f"HTTP status {error.code}"
            if error.code in _BAD_MESSAGE:
                raise UnacceptableError(cause) from None
            if error.code != _ALREADY_THERE:
                raise RefusedError(cause, _asked_wait_s(error.headers)) from None
        except URLError as error:
            raise ConnectionError(cause_of(error.reason)) from None


def service_at(address: Address) -> str:
    """The body that a URL's owner takes. Servers that imitate a service keep its paths."""
    if re.match(r"/api/(v\d+/)?webhooks/\d+/", address.target):
        return "slack" if address.target.partition("?")[0].endswith("/slack") else "discord"
    if address.host.startswith("hooks.slack") or re.match(r"/services/T\w+/B\w+/", address.target):
        return "slack"
    return "ntfy" if address.host.startswith("ntfy.") else "json"


def _post_for(alert: Message, body: str) -> tuple[str, dict[str, str]]:
    """The content and its headers. A drone's own words must not become markup or a mention."""
    text, fields = alert["text"], alert
    if body in ("text", "ntfy"):
        urgent = {"Priority": "urgent"} if (body, alert["kind"]) == ("ntfy", "alarm") else {}
        return text, {"Content-Type": "text/plain; charset=utf-8", **urgent}
    if body == "slack":
        fields = {"text": html.escape(text, quote=False), "mrkdwn": False, "unfurl_links": False}
    elif body == "discord":
        content = re.sub(r"[\\*_~`|<>\[\]]", r"\\\g<0>", text)[:_DISCORD_CHARACTERS]
        silent = {"allowed_mentions": {"parse": []}, "flags": _DISCORD_NO_PREVIEWS}
        fields = {"content": content, **silent}
    return json.dumps(fields, default=float), {"Content-Type": "application/json"}


def _asked_wait_s(headers: Headers) -> float:
    """Retry-After is seconds or a date, which counts by the server's own clock if it gives it."""
    asked, wait_s = headers.get("Retry-After", ""), 0.0
    with suppress(ValueError, TypeError, OverflowError):
        if re.fullmatch(r"[\d.]+", asked.strip()):
            wait_s = float(asked)
        else:
            now = parsedate_to_datetime(headers["Date"]) if headers["Date"] else datetime.now(UTC)
            wait_s = (parsedate_to_datetime(asked) - now).total_seconds()
    return min(wait_s, _LONGEST_WAIT_S)
