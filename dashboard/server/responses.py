"""What the dashboard's own routes share in their responses."""

from http import HTTPStatus

from starlette.responses import HTMLResponse, PlainTextResponse, Response

from ...core.errors import RigtrackError
from .wording import explain, on_page

NO_STORE = {"cache-control": "no-store"}
SANDBOXED = NO_STORE | {
    "content-security-policy": (
        "sandbox; default-src 'none'; img-src data:; style-src 'unsafe-inline'; frame-ancestors 'self'"
    )
}
"""With these headers, whatever is in a report's page runs nothing and loads nothing."""


def report_response(page: bytes) -> Response:
    """A report for a browser, with notes that name the page's steps and not a command's options."""
    return HTMLResponse(on_page(page.decode(errors="replace")), headers=SANDBOXED)


def not_found(error: RigtrackError | OSError) -> Response:
    """A sentence that says why the browser cannot have what it asked for."""
    return PlainTextResponse(explain(error), HTTPStatus.NOT_FOUND)
