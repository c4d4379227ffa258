"""Who may reach the dashboard, and with what right. Every request and WebSocket passes here first."""

import re
from collections.abc import Mapping
from http import HTTPStatus
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection, Request
from starlette.responses import PlainTextResponse, Response
from starlette.status import WS_1008_POLICY_VIOLATION
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from .passwords import WATCH_PASSWORD, Right
from .signing_in import SignIns, login_page

RIGHT_HEADER = "x-rigtrack-right"
"""The header in which the gate tells the pages a viewer's right. One that a browser sends is dropped."""
_PROXY_HEADERS = "forwarded", "via", "x-forwarded-for", "x-forwarded-host", "x-forwarded-proto", "x-real-ip"
_LOOPBACK_HOST = re.compile(r"(localhost|127(\.\d+){3}|\[::1\])(:\d+)?")
_POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'self'; form-action 'self'"
"""With this policy, the browser itself refuses any connection to the outside."""


class Gate:
    """An ASGI application that passes on to `app` only the connections that have a right, and answers the others."""

    def __init__(self, app: ASGIApp, passwords: Mapping[Right, str], port: int) -> None:
        self._app = app
        self._sign_ins = SignIns(passwords, port) if passwords else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return
        outcome = await self._admit(HTTPConnection(scope), receive)
        if not isinstance(outcome, Response):
            await self._pass_on(outcome, scope, receive, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": WS_1008_POLICY_VIOLATION})
        else:
            await outcome(scope, receive, _with_security_headers(send))

    async def _admit(self, connection: HTTPConnection, receive: Receive) -> Right | Response:
        """The right with which the connection may pass, or else the gate's own answer to it."""
        if _is_from_another_site(connection):
            return _forbidden("That came from another site. A proxy must pass the Host header on.")
        if self._sign_ins is None:
            if _is_from_this_machine(connection):
                return "control"
            return _forbidden(
                f"Through a proxy, the dashboard needs a password. Set {WATCH_PASSWORD}, and start it again."
            )
        scope = connection.scope
        if scope["type"] == "http":
            if scope["path"] == "/login":
                return await self._sign_ins.sign_in(Request(scope, receive))
            if scope["path"] == "/logout" and scope["method"] == "POST":
                return self._sign_ins.sign_out(connection)
        right = self._sign_ins.right_of(connection)
        if right is None:
            query = scope["query_string"].decode(errors="replace")
            return login_page(f"{scope['path']}?{query}".removesuffix("?"), HTTPStatus.UNAUTHORIZED)
        return right

    async def _pass_on(self, right: Right, scope: Scope, receive: Receive, send: Send) -> None:
        # For an origin that it does not know, Streamlit would ask a server outside for this machine's address.
        dropped = b"origin", RIGHT_HEADER.encode()
        headers = [(name, value) for name, value in scope["headers"] if name not in dropped]
        headers.append((RIGHT_HEADER.encode(), right.encode()))
        if scope["type"] == "websocket" and self._sign_ins is not None:
            receive = _while_signed_in(self._sign_ins, HTTPConnection(scope), receive)
        await self._app(dict(scope, headers=headers), receive, _with_security_headers(send))


def _is_from_another_site(connection: HTTPConnection) -> bool:
    """Whether a page of another site made the browser open this connection."""
    headers = connection.headers
    if "origin" not in headers:
        return False
    host = headers.get("host", "")
    forwarded_host = headers.get("x-forwarded-host", host)
    return urlsplit(headers["origin"]).netloc not in (host, forwarded_host)


def _is_from_this_machine(connection: HTTPConnection) -> bool:
    """Whether nothing shows that the connection came through a proxy, or by a name that points at this machine."""
    if any(name in connection.headers for name in _PROXY_HEADERS):
        return False
    if connection.scope.get("http_version") == "1.0":  # No browser speaks it, but a proxy may.
        return False
    return _LOOPBACK_HOST.fullmatch(connection.headers.get("host", "")) is not None


def _forbidden(reason: str) -> Response:
    return PlainTextResponse(reason, HTTPStatus.FORBIDDEN)


def _while_signed_in(sign_ins: SignIns, connection: HTTPConnection, receive: Receive) -> Receive:
    """Wrap a WebSocket's `receive`, so that an open tab loses its right once its browser has signed out."""

    async def checked_receive() -> Message:
        message = await receive()
        if sign_ins.right_of(connection) is None:
            return {"type": "websocket.disconnect", "code": WS_1008_POLICY_VIOLATION}
        return message

    return checked_receive


def _with_security_headers(send: Send) -> Send:
    """Wrap `send`, so that every response has these headers unless it sets stricter ones itself."""

    async def send_with_headers(message: Message) -> None:
        if message["type"] == "http.response.start":
            headers = MutableHeaders(scope=message)
            headers.setdefault("content-security-policy", _POLICY)
            headers.setdefault("x-content-type-options", "nosniff")
            headers.setdefault("cross-origin-resource-policy", "same-origin")
        await send(message)

    return send_with_headers
