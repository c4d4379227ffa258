"""Who may reach the dashboard, and with what right. Every request and WebSocket passes here first."""

import asyncio
import hmac
import re
import secrets
from collections.abc import Mapping
from html import escape
from urllib.parse import parse_qs, quote, urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection, Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

RIGHT_HEADER = "x-rigtrack-right"
WRONG_PASSWORD_S = 1.0
MAX_WAITING_LOGINS = 10
MAX_LOGIN_BYTES = 4096
MAX_SIGNED_IN = 10_000
"""Beyond this many browsers, the one that signed in first is signed out."""
_POLICY_VIOLATION = 1008
"""The code with which a WebSocket is closed."""
_OWN_PAGE = re.compile(r"/[a-z-]*(\?[\w%+=&.~*-]*)?", re.ASCII)
"""Where signing in may lead. It can name no other site."""
_PROXY_HEADERS = "forwarded", "via", "x-forwarded-for", "x-forwarded-host", "x-forwarded-proto", "x-real-ip"
_POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'self'; form-action 'self'"
"""With it, the browser itself refuses any connection to the outside."""
_LOGIN = """<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>rigtrack</title><body style="font: 16px/2 system-ui; max-width: 20rem; margin: 20vh auto; padding: 1rem">
<h1>rigtrack</h1><form method="post" action="/login?next={next}"><label>Password<br>
<input name="password" type="password" autofocus style="font: inherit"></label>
<button style="font: inherit">Sign in</button><p style="color: #b3261e">{message}</p></form>"""


class Gate:
    def __init__(self, app: ASGIApp, passwords: Mapping[str, str], port: int) -> None:
        self._app = app
        self._passwords = passwords
        self._cookie = f"rigtrack-{port}"
        self._rights: dict[str, str] = {}
        """By the token of each browser that is signed in, until it signs out or the dashboard ends."""
        self._one_login = asyncio.Lock()
        self._waiting = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        connection = HTTPConnection(scope)
        token = connection.cookies.get(self._cookie, "")
        right = self._rights.get(token) if self._passwords else "control"
        is_signing = scope["type"] == "http" and bool(self._passwords)
        if reason := self._refusal(connection):
            response = PlainTextResponse(reason, 403)
        elif is_signing and scope["path"] == "/login":
            response = await self._sign_in(Request(scope, receive), token)
        elif is_signing and scope["path"] == "/logout" and scope["method"] == "POST":
            response = self._sign_out(token)
        elif right is None:
            query = scope["query_string"].decode(errors="replace")
            response = _login_page("", f"{scope['path']}?{query}".removesuffix("?"), 401)
        else:
            # For an origin that it does not know, Streamlit would ask a server outside for this machine's address.
            headers = [pair for pair in scope["headers"] if pair[0] not in (b"origin", RIGHT_HEADER.encode())]
            scope = dict(scope, headers=[*headers, (RIGHT_HEADER.encode(), right.encode())])
            if scope["type"] == "websocket" and self._passwords:
                receive = self._while_signed_in(token, receive)
            return await self._app(scope, receive, _guarded(send))
        if scope["type"] == "websocket":
            return await send({"type": "websocket.close", "code": _POLICY_VIOLATION})
        await response(scope, receive, _guarded(send))

    def _while_signed_in(self, token: str, receive: Receive) -> Receive:
        """An open tab's WebSocket would otherwise keep its right after the browser has signed out."""

        async def checked() -> Message:
            message = await receive()
            return message if token in self._rights else {"type": "websocket.disconnect", "code": _POLICY_VIOLATION}

        return checked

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

    async def _sign_in(self, request: Request, old_token: str) -> Response:
        """Passwords are tried one at a time, and a wrong one holds up the next."""
        wanted = request.query_params.get("next", "/")
        if request.method != "POST":
            return _login_page("", wanted, 200)
        is_too_long = int(request.headers.get("content-length", MAX_LOGIN_BYTES)) >= MAX_LOGIN_BYTES
        if is_too_long or self._waiting >= MAX_WAITING_LOGINS:
            return _login_page("Too many attempts. Try again later.", wanted, 429)
        password = parse_qs((await request.body()).decode(errors="replace")).get("password", [""])[0]
        self._waiting += 1
        try:
            async with self._one_login:
                if (right := _match(password, self._passwords)) is None:
                    await asyncio.sleep(WRONG_PASSWORD_S)
                    return _login_page("That password is wrong.", wanted, 401)
        finally:
            self._waiting -= 1
        self._rights.pop(old_token, None)
        if len(self._rights) >= MAX_SIGNED_IN:
            del self._rights[next(iter(self._rights))]
        token = secrets.token_urlsafe(32)
        self._rights[token] = right
        response = RedirectResponse(wanted if _OWN_PAGE.fullmatch(wanted) else "/", 303)
        is_tls = request.headers.get("origin", "").startswith("https")
        response.set_cookie(self._cookie, token, httponly=True, samesite="strict", secure=is_tls)
        return response

    def _sign_out(self, token: str) -> Response:
        self._rights.pop(token, None)
        response = RedirectResponse("/login", 303)
        response.delete_cookie(self._cookie)
        return response


def _login_page(message: str, wanted: str, status: int) -> Response:
    """After signing in, the browser goes on to the page that was `wanted`, so that a link that was sent still works."""
    return HTMLResponse(_LOGIN.format(message=escape(message), next=quote(wanted, safe="")), status)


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
