"""The dashboard's process: Streamlit behind the gate, with routes of its own for pictures and files."""

import os
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import msgspec
import psutil
import streamlit as st
import uvicorn
from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.routing import Route
from streamlit.web import bootstrap

from ..core.errors import RigtrackError
from .pages.downloads import DOWNLOAD_ROUTE, download
from .pages.player import FRAME_ROUTE, frame
from .server import rig_routes, site
from .server.gate import Gate
from .server.launching import Setup, passwords

LONGEST_REQUEST_BYTES = 256 * 1024
"""A URL under Compare names each ticked recording in 11 bytes, so this is room for 20,000."""
_OPTIONS = {
    "server.headless": True,
    "server.enableCORS": True,
    "server.fileWatcherType": "none",
    "server.maxUploadSize": 1,
    "server.disconnectedSessionTTL": 24 * 3600,  # What was typed outlasts a laptop's sleep.
    "server.enableStaticServing": False,
    "server.enableAgentApi": False,
    "browser.gatherUsageStats": False,
    "client.toolbarMode": "minimal",
    "client.disableDataExport": True,  # Its CSV would let a name be a spreadsheet's formula.
    "client.showErrorDetails": "none",
    "client.showErrorLinks": False,
    "global.developmentMode": False,
    "logger.level": "error",
    "runner.magicEnabled": False,
    "runner.postScriptGC": False,  # A full collection after every fragment would take most of a core.
    "theme.primaryColor": "#0072b2",
}


def file(request: Request) -> Response:
    """A file of a recording or a study. A report is shown, and any other file is downloaded."""
    try:
        path = site.current().library.folder.served(request.path_params["path"])
    except RigtrackError as error:
        return PlainTextResponse(str(error), 404)
    if path.suffix == ".html":
        return rig_routes.report_response(path.read_bytes())
    return FileResponse(path, headers=rig_routes.FILE_HEADERS, filename=path.name)


def _end_with(parent_id: int) -> None:
    """Waiting on a pipe from the parent would be simpler, but on Windows that blocks the loading of libraries."""
    with suppress(psutil.Error):
        parent = psutil.Process(parent_id)
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.2)
    os._exit(0)


def main() -> None:
    threading.Thread(target=_end_with, args=(int(sys.argv[2]),), daemon=True).start()
    setup = msgspec.json.decode(sys.argv[1], type=Setup)
    bootstrap.load_config_options(_OPTIONS | {"server.address": setup.host, "server.port": setup.port})
    site.open_site(setup)
    routes = [
        *rig_routes.ROUTES,
        Route("/file/{path:path}", file),
        Route(FRAME_ROUTE, frame),
        Route(DOWNLOAD_ROUTE, download),
    ]
    app = st.App(Path(__file__).with_name("app.py"), routes=routes)
    gated = Gate(app, passwords(), setup.port)
    uvicorn.run(
        gated,
        host=setup.host,
        port=setup.port,
        log_level="error",
        proxy_headers=False,
        timeout_graceful_shutdown=1,
        http="h11",
        h11_max_incomplete_event_size=LONGEST_REQUEST_BYTES,
    )


if __name__ == "__main__":
    main()
