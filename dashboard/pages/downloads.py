"""The view Download, and the routes that send a recording's or a study's files under names that say what they are."""

import re
import shutil
import tempfile
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path
from urllib.parse import urlencode

import streamlit as st
from starlette.background import BackgroundTask
from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, Response

from ...core.errors import RigtrackError
from ...core.recording.manifest import REPORT
from ...core.video.index import MOVIE, VIDEO
from ..server.entries import Entry
from ..server.recordings_folder import REPORT_FILE
from ..server.site import current
from ..server.wording import explain

DOWNLOAD_ROUTE = "/download"
MOST_MOVIES_LISTED = 200
LONGEST_NAME = 120
_UNFIT_FOR_NAMES = re.compile(r'[\x00-\x1f\\/:*?"<>|]')
_HEADERS = {"cache-control": "no-store"}


def show_downloads(entry: Entry) -> None:
    def link(label: str, what: str, **more: str) -> None:
        query = urlencode({"what": what, "recording": entry.path, "id": entry.identity, **more})
        st.link_button(label, f"{DOWNLOAD_ROUTE}?{query}")

    folder = current().library.folder.recording(entry.folder)
    with st.container(horizontal=True):
        if not entry.damage:
            link("Tracks as CSV", "tracks")
        link("All but the video, as ZIP", "archive")
        if entry.report == "current":
            link("Report", "report")
    if entry.report != "current":
        st.caption("It has no report that is up to date, so the ZIP has none.")
    movies = [path for path in sorted((folder / VIDEO).glob(f"*{MOVIE}")) if path.stem.isdecimal()]
    with st.container(horizontal=True):
        for path in movies[:MOST_MOVIES_LISTED]:
            link(f"Video from frame {int(path.stem):,} ({path.stat().st_size / 1e6:,.0f} MB)", "movie", file=path.name)
    if len(movies) > MOST_MOVIES_LISTED:
        st.caption(f"These are the first {MOST_MOVIES_LISTED} of {len(movies):,}. The rest are in its folder.")


def show_study_download(name: str) -> None:
    st.link_button("The report, figures and tables, as ZIP", f"{DOWNLOAD_ROUTE}?what=study&study={name}")


def download(request: Request) -> Response:
    """The file that the query asks for, as it is now, or else a sentence that says why not."""
    query = request.query_params
    try:
        if query.get("what") == "study":
            return _study_archive(query.get("study", ""))
        return _recording_file(query)
    except (RigtrackError, OSError) as error:
        return PlainTextResponse(explain(error), 404)


def _recording_file(query: Mapping[str, str]) -> Response:
    library = current().library
    entry = library.catalogue.entry(query.get("recording", ""), query.get("id", ""))
    folder = library.folder.recording(entry.folder)
    title = f"{entry.rig} {entry.path.rpartition('/')[2]}"
    match query.get("what"):
        case "tracks":
            from ...offline.export import export

            return _made_file(_file_name(title, ".csv"), lambda path: export(folder, "csv", path))
        case "archive":
            has_report = entry.report == "current"
            return _made_file(_file_name(title, ".zip"), lambda path: _write_archive(folder, path, has_report))
        case "report" if entry.report == "current":
            path = library.folder.served(folder / REPORT)
            return FileResponse(path, headers=_HEADERS, filename=_file_name(title, " report.html"))
        case "report":
            raise RigtrackError("The report is not up to date. Look at it under Recordings, Report.")
        case "movie":
            path = library.folder.served(folder / VIDEO / Path(query.get("file", "")).name)
            return FileResponse(path, headers=_HEADERS, filename=_file_name(title, f" {path.name}"))
    raise RigtrackError("There is no such download.")


def _study_archive(name: str) -> Response:
    studies = current().library.studies
    gone = RigtrackError("That study has been cleared away. Press Compare them again, under Compare.")

    def write(path: Path) -> None:
        _write_archive(studies.folder_of(name), path, has_report=True)
        if studies.summary(name) is None:
            raise gone

    summary = studies.summary(name)
    if summary is None:
        raise gone
    return _made_file(_file_name(summary.title, ".zip"), write)


def _made_file(name: str, write: Callable[[Path], object]) -> Response:
    """Send what `write` puts in a temporary file. A day's tracks would not fit in memory for long."""
    scratch = Path(tempfile.mkdtemp(prefix="rigtrack-download-"))
    path = scratch / f"download{Path(name).suffix}"
    try:
        write(path)
    except BaseException:
        shutil.rmtree(scratch, ignore_errors=True)
        raise
    cleaning_up = BackgroundTask(shutil.rmtree, scratch, ignore_errors=True)
    return FileResponse(path, headers=_HEADERS, filename=name, background=cleaning_up)


def _write_archive(folder: Path, path: Path, has_report: bool) -> None:
    """A ZIP of the files in a recording or a study that a browser may have, without the video."""
    with zipfile.ZipFile(path, "w", strict_timestamps=False) as archive:
        for file in sorted([*folder.glob("[!.]*"), *folder.glob("[!.]*/[!.]*")]):
            name = file.relative_to(folder).as_posix()
            if name.startswith(f"{VIDEO}/") or (REPORT_FILE.fullmatch(name) and not has_report):
                continue
            try:
                served = current().library.folder.served(file)
            except RigtrackError:
                continue
            archive.write(served, name)


def _file_name(title: str, ending: str) -> str:
    return _UNFIT_FOR_NAMES.sub("_", title).strip(" .")[:LONGEST_NAME] + ending
