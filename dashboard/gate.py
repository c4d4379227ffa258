"""Who may reach the dashboard, and with what right. Every request and WebSocket passes here first."""

import asyncio
import hmac
import re
import secrets
from collections.abc import Mapping
from urllib.parse import parse_qs, urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection, Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

RIGHT_HEADER = "x-rigtrack-right"
WRONG_PASSWORD_S, MAX_WAITING_LOGINS, MAX_LOGIN_BYTES = 1.0, 10, 4096
_PROXY_HEADERS = "forwarded", "via", "x-forwarded-for", "x-forwarded-host", "x-forwarded-proto", "x-real-ip"
_POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'self'; form-action 'self'"
"""With it, the browser itself refuses any connection to the outside."""
_LOGIN = """<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>rigtrack</title><body style="font: 16px/2 system-ui; max-width: 20rem; margin: 20vh auto; padding: 1rem">
<h1>rigtrack</h1><form method="post" action="/login"><label>Password<br>
<input name="password" type="password" autofocus style="font: inherit"></label>
<button style="font: inherit">Sign in</button><p style="color: #b3261e">{}</p></form>"""


class Gate:
    def __init__(self, app: ASGIApp, passwords: Mapping[str, str], port: int) -> None:
        self._app, self._passwords, self._cookie = app, passwords, f"rigtrack-{port}"
        self._tokens = {right: secrets.token_urlsafe(32) for right in passwords}
        """A browser stays signed in until the dashboard ends."""
        self._one_login, self._waiting = asyncio.Lock(), 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        connection = HTTPConnection(scope)
        right = _match(connection.cookies.get(self._cookie, ""), self._tokens) if self._passwords else "control"
        if reason := self._refusal(connection):
            response = PlainTextResponse(reason, 403)
        elif scope["type"] == "http" and scope["path"] == "/login" and self._passwords:
            response = await self._sign_in(Request(scope, receive))
        elif right is None:
            response = HTMLResponse(_LOGIN.format(""), 401)
        else:
            # For an origin that it does not know, Streamlit would ask a server outside for this machine's address.
            headers = [pair for pair in scope["headers"] if pair[0] not in (b"origin", RIGHT_HEADER.encode())]
            scope = dict(scope, headers=[*headers, (RIGHT_HEADER.encode(), right.encode())])
            return await self._app(scope, receive, _guarded(send))
        if scope["type"] == "websocket":
            return await send({"type": "websocket.close", "code": 1008})
        await response(scope, receive, _guarded(send))

    def _refusal(self, connection: HTTPConnection) -> str | None:
        headers, host = connection.headers, connection.headers.get("host", "")
        if "origin" in headers and urlsplit(headers["origin"]).netloc not in (
            host,
            headers.get("x-forwarded-host", host),
        ):
            return "That came from another site. A proxy must pass the Host header on."
        is_proxied = any(name in headers for name in _PROXY_HEADERS) or connection.scope.get("http_version") == "1.0"
        # A name that someone has pointed at this machine is refused like a proxy.
        is_local = re.fullmatch(r"(localhost|127(\.\d+){3}|\[::1\])(:\d+)?", host) is not None
        if not self._passwords and (is_proxied or not is_local):
            return "Through a proxy, the dashboard needs a password. Set RIGTRACK_PASSWORD, and start it again."
        return None

    async def _sign_in(self, request: Request) -> Response:
        """Passwords are tried one at a time, and a wrong one holds up the next."""
        if request.method != "POST":
            return HTMLResponse(_LOGIN.format(""))
        if (
            self._waiting >= MAX_WAITING_LOGINS
            or int(request.headers.get("content-length", MAX_LOGIN_BYTES)) >= MAX_LOGIN_BYTES
        ):
            return HTMLResponse(_LOGIN.format("Too many attempts. Try again later."), 429)
        password = parse_qs((await request.body()).decode(errors="replace")).get("password", [""])[0]
        self._waiting += 1
        try:
            async with self._one_login:
                if (right := _match(password, self._passwords)) is None:
                    await asyncio.sleep(WRONG_PASSWORD_S)
                    return HTMLResponse(_LOGIN.format("That password is wrong."), 401)
        finally:
            self._waiting -= 1
        response, is_tls = RedirectResponse("/", 303), request.headers.get("origin", "").startswith("https")
        response.set_cookie(self._cookie, self._tokens[right], httponly=True, samesite="strict", secure=is_tls)
        return response


def _match(given: str, secrets_by_right: Mapping[str, str]) -> str | None:
    found = [
        right for right, secret in secrets_by_right.items() if hmac.compare_digest(given.encode(), secret.encode())
    ]
    return found[0] if found else None


def _guarded(send: Send) -> Send:
    async def with_policy(message: Message) -> None:
        if message["type"] == "http.response.start":
            headers = MutableHeaders(scope=message)
            headers.setdefault("content-security-policy", _POLICY)
            headers.setdefault("x-content-type-options", "nosniff")
            headers.setdefault("cross-origin-resource-policy", "same-origin")
        await send(message)

    return with_policy
