"""Signing in and out: the form, the check of a password, and the browsers that are signed in."""

import asyncio
import re
import secrets
from collections.abc import Mapping
from html import escape
from http import HTTPStatus
from urllib.parse import parse_qs, quote

from starlette.requests import HTTPConnection, Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from .passwords import Right, right_of

WRONG_PASSWORD_S = 1.0
"""A wrong password holds up the next attempt for this long, which makes guessing slow."""
MAX_WAITING_LOGINS = 10
MAX_LOGIN_BYTES = 4096
MAX_SIGNED_IN = 10_000
"""Beyond this many browsers, the one that signed in first is signed out."""
TOKEN_BYTES = 32
_OWN_PAGE = re.compile(r"/[a-z-]*(\?[\w%+=&.~*-]*)?", re.ASCII)
"""Where signing in may lead. It can name no other site."""
_LOGIN = """<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>rigtrack</title><body style="font: 16px/2 system-ui; max-width: 20rem; margin: 20vh auto; padding: 1rem">
<h1>rigtrack</h1><form method="post" action="/login?next={next}"><label>Password<br>
<input name="password" type="password" autofocus style="font: inherit"></label>
<button style="font: inherit">Sign in</button><p style="color: #b3261e">{message}</p></form>"""


class SignIns:
    """The browsers that are signed in. Each holds a token in a cookie, until it signs out or the dashboard ends."""

    def __init__(self, passwords: Mapping[Right, str], port: int) -> None:
        self._passwords = passwords
        self._cookie = f"rigtrack-{port}"  # A browser sends a host's cookies to all of its ports.
        self._rights_by_token: dict[str, Right] = {}
        self._one_at_a_time = asyncio.Lock()
        self._waiting_logins = 0

    def right_of(self, connection: HTTPConnection) -> Right | None:
        """The right of the browser that made this connection, or None if that browser is not signed in."""
        return self._rights_by_token.get(self._token_of(connection))

    async def sign_in(self, request: Request) -> Response:
        """Answer a request for /login with the form or, after a right password, with a cookie and the wanted page."""
        wanted = request.query_params.get("next", "/")
        if request.method != "POST":
            return login_page(wanted, HTTPStatus.OK)
        is_too_long = int(request.headers.get("content-length", MAX_LOGIN_BYTES)) >= MAX_LOGIN_BYTES
        if is_too_long or self._waiting_logins >= MAX_WAITING_LOGINS:
            return login_page(wanted, HTTPStatus.TOO_MANY_REQUESTS, "Too many attempts. Try again later.")
        body = await request.body()
        form = parse_qs(body.decode(errors="replace"))
        right = await self._try_password(form.get("password", [""])[0])
        if right is None:
            return login_page(wanted, HTTPStatus.UNAUTHORIZED, "That password is wrong.")
        self._rights_by_token.pop(self._token_of(request), None)
        response = RedirectResponse(wanted if _OWN_PAGE.fullmatch(wanted) else "/", HTTPStatus.SEE_OTHER)
        is_tls = request.headers.get("origin", "").startswith("https")
        response.set_cookie(self._cookie, self._new_token(right), httponly=True, samesite="strict", secure=is_tls)
        return response

    def sign_out(self, connection: HTTPConnection) -> Response:
        """End the browser's right, in all of its tabs, and send it to the form."""
        self._rights_by_token.pop(self._token_of(connection), None)
        response = RedirectResponse("/login", HTTPStatus.SEE_OTHER)
        response.delete_cookie(self._cookie)
        return response

    def _token_of(self, connection: HTTPConnection) -> str:
        return connection.cookies.get(self._cookie, "")

    async def _try_password(self, password: str) -> Right | None:
        """The right that the password gives. Passwords are tried one at a time, and a wrong one holds up the next."""
        self._waiting_logins += 1
        try:
            async with self._one_at_a_time:
                right = right_of(password, self._passwords)
                if right is None:
                    await asyncio.sleep(WRONG_PASSWORD_S)
                return right
        finally:
            self._waiting_logins -= 1

    def _new_token(self, right: Right) -> str:
        if len(self._rights_by_token) >= MAX_SIGNED_IN:
            oldest = next(iter(self._rights_by_token))
            del self._rights_by_token[oldest]
        token = secrets.token_urlsafe(TOKEN_BYTES)
        self._rights_by_token[token] = right
        return token


def login_page(wanted: str, status: HTTPStatus, message: str = "") -> Response:
    """The form for the password. The browser then goes on to the `wanted` page, so a link that was sent still works."""
    return HTMLResponse(_LOGIN.format(message=escape(message), next=quote(wanted, safe="")), status)
