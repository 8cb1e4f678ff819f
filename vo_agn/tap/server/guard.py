"""Keeps web pages, and requests that are too large, away from the service.

Any page in the user's browser can send requests to loopback, and can read the answers if it
points its own host name at 127.0.0.1.
"""

import asyncio
import ipaddress
import re
from http import HTTPStatus

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from vo_agn.tap.server.errors import RequestError
from vo_agn.tap.server.limits import in_megabytes
from vo_agn.tap.server.responses import error_response

_SAFE_HEADERS = [
    (b"x-content-type-options", b"nosniff"),
    (b"content-security-policy", b"default-src 'none'; frame-ancestors 'none'"),
]
_HOST = re.compile(r"(?:\[(?P<six>[0-9a-f:]+)\]|(?P<name>[a-z0-9.-]+))(?::[0-9]{1,5})?")


def _is_own(header: str, bound_host: str) -> bool:
    parts = _HOST.fullmatch(header.lower())
    name = parts and (parts["six"] or parts["name"])
    if not name or name in ("localhost", bound_host.lower()):
        return bool(name)
    try:
        return ipaddress.ip_address(name).is_loopback or bound_host in ("0.0.0.0", "::")
    except ValueError:
        return False


class Guard:
    """ASGI middleware."""

    def __init__(self, app: ASGIApp, *, host: str, max_body_bytes: int) -> None:
        self._app = app
        self._host = host
        self._max_body_bytes = max_body_bytes

    def _refusal(self, headers: Headers) -> str | None:
        host = headers.get("host", "")
        if not _is_own(host, self._host):
            return f"This service does not answer to the host name {host!r}."
        is_foreign = headers.get("origin", f"http://{host}") != f"http://{host}"
        if is_foreign or headers.get("sec-fetch-site", "none") not in ("none", "same-origin"):
            return "This service does not answer requests from other sites' web pages."
        return None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        received, is_answered = 0, False

        async def receive_bounded() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > self._max_body_bytes:
                raise RequestError(
                    f"The upload is past the limit of {in_megabytes(self._max_body_bytes)}.",
                    HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
                )
            return message

        async def send_marked(message: Message) -> None:
            nonlocal is_answered
            if message["type"] == "http.response.start":
                is_answered = True
                message["headers"] = [*message["headers"], *_SAFE_HEADERS]
            await send(message)

        refusal = self._refusal(Headers(scope=scope))
        app = error_response(refusal, HTTPStatus.FORBIDDEN) if refusal else self._app
        try:
            await app(scope, receive_bounded, send_marked)
        except asyncio.CancelledError:  # uvicorn is shutting down, and would print a traceback
            if not is_answered:
                farewell = error_response(
                    "The service has stopped.", HTTPStatus.SERVICE_UNAVAILABLE
                )
                await farewell(scope, receive, send_marked)
        return None
