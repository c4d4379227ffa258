"""What a browser fetches from a rig through the dashboard: its pictures, and its last report."""

import asyncio
import time

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route

from ...core.errors import RigtrackError
from . import site
from .wording import explain, on_page

WAIT_S = 0.7
POLL_S = 0.01
FILE_HEADERS = {
    "content-security-policy": (
        "sandbox; default-src 'none'; img-src data:; style-src 'unsafe-inline'; frame-ancestors 'self'"
    ),
    "cache-control": "no-store",
}
"""Whatever is in a report's page, it runs nothing and loads nothing."""
_NO_RIG = "There is no such rig."


async def picture(request: Request) -> Response:
    """The rig's picture as soon as it is another than the viewer has, or else nothing. Either says if it is stale."""
    query = request.query_params
    feed = site.current().rigs.feeds.get(query.get("rig", ""))
    if feed is None:
        return PlainTextResponse(_NO_RIG, 404)
    with_mask = "mask" in query
    not_new = query.get("after"), None
    deadline_s = time.monotonic() + WAIT_S
    while feed.picture_id(with_mask) in not_new and time.monotonic() < deadline_s:
        await asyncio.sleep(POLL_S)
    headers = {"cache-control": "no-store", "x-stale": feed.why_stale() or ""}
    shown = None if feed.picture_id(with_mask) in not_new else await run_in_threadpool(feed.picture, with_mask)
    if shown is None:
        return Response(status_code=204, headers=headers)
    headers |= {"x-picture": shown.id, "x-size": shown.size}
    return Response(shown.jpeg, headers=headers, media_type="image/jpeg")


def report(request: Request) -> Response:
    """The report of a rig's last recording, for a rig that records outside the dashboard's folder."""
    query = request.query_params
    feed = site.current().rigs.feeds.get(query.get("rig", ""))
    if feed is None:
        return PlainTextResponse(_NO_RIG, 404)
    try:
        page = feed.report(query.get("id", ""))
    except RigtrackError as error:
        return PlainTextResponse(explain(error), 404)
    return report_response(page)


def report_response(page: bytes) -> Response:
    """A report for a browser, with notes that name the page's steps and not a command's options."""
    return HTMLResponse(on_page(page.decode(errors="replace")), headers=FILE_HEADERS)


ROUTES = [Route("/picture", picture), Route("/rig-report", report)]
