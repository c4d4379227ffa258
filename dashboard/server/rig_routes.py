"""What a browser fetches from a rig through the dashboard: its pictures, and its last report."""

import asyncio
import time
from http import HTTPStatus

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from ...core.errors import RigtrackError
from .feed import Feed
from .responses import NO_STORE, not_found, report_response
from .site import current

RIG_REPORT_ROUTE = "/rig-report"
WAIT_S = 0.7
"""A request waits this long for a new picture. The browser then learns whether its old one is stale, and asks again."""
POLL_S = 0.01


async def picture(request: Request) -> Response:
    """The rig's picture as soon as it is another than the viewer has, or else nothing. Either says if it is stale."""
    try:
        feed = _feed_of(request)
    except RigtrackError as error:
        return not_found(error)
    with_mask = "mask" in request.query_params
    is_new = await _wait_for_picture(feed, with_mask, shown_id=request.query_params.get("after"))
    headers = NO_STORE | {"x-stale": feed.why_stale() or ""}
    latest = await run_in_threadpool(feed.picture, with_mask) if is_new else None
    if latest is None:
        return Response(status_code=HTTPStatus.NO_CONTENT, headers=headers)
    headers |= {"x-picture": latest.id, "x-size": latest.size}
    return Response(latest.jpeg, headers=headers, media_type="image/jpeg")


def report(request: Request) -> Response:
    """The report of a rig's last recording, for a rig that records outside the dashboard's folder."""
    try:
        page = _feed_of(request).report(request.query_params.get("id", ""))
    except RigtrackError as error:
        return not_found(error)
    return report_response(page)


def _feed_of(request: Request) -> Feed:
    """The feed at the address that the request names. No address is reached that the dashboard does not know."""
    feed = current().rigs.feeds.get(request.query_params.get("rig", ""))
    if feed is None:
        raise RigtrackError("There is no such rig.")
    return feed


async def _wait_for_picture(feed: Feed, with_mask: bool, shown_id: str | None) -> bool:
    """Wait up to `WAIT_S` for a picture other than the one shown, and return whether there is one."""
    deadline_s = time.monotonic() + WAIT_S
    while feed.picture_id(with_mask) in (shown_id, None):
        if time.monotonic() >= deadline_s:
            return False
        await asyncio.sleep(POLL_S)
    return True


ROUTES = [Route("/picture", picture), Route(RIG_REPORT_ROUTE, report)]
