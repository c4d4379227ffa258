"""The routes that send a recording's or a study's files: to be shown, or under names that say what they are."""

import re
import shutil
import tempfile
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path

from starlette.background import BackgroundTask
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

from ...core.errors import RigtrackError
from ...core.recording.manifest import REPORT
from ...core.video.index import VIDEO
from .recordings_folder import REPORT_FILE
from .responses import NO_STORE, SANDBOXED, not_found, report_response
from .site import current

DOWNLOAD_ROUTE = "/download"
FILE_ROUTE = "/file"
LONGEST_NAME = 120
_UNFIT_FOR_NAMES = re.compile(r'[\x00-\x1f\\/:*?"<>|]')


def served_file(request: Request) -> Response:
    """A file of a recording or a study, by its path. A report is shown, and any other file is downloaded."""
    try:
        path = current().library.folder.served(request.path_params["path"])
    except RigtrackError as error:
        return not_found(error)
    if path.suffix == ".html":
        return report_response(path.read_bytes())
    return FileResponse(path, headers=SANDBOXED, filename=path.name)


def download(request: Request) -> Response:
    """The file that the query asks for, as it is now, or else a sentence that says why not."""
    query = request.query_params
    try:
        if query.get("what") == "study":
            return _study_archive(query.get("study", ""))
        return _recording_file(query)
    except (RigtrackError, OSError) as error:
        return not_found(error)


def _recording_file(query: Mapping[str, str]) -> Response:
    library = current().library
    entry = library.catalogue.entry(query.get("recording", ""), query.get("id", ""))
    folder = library.folder.recording(entry.folder)
    _, _, folder_name = entry.path.rpartition("/")
    title = f"{entry.rig} {folder_name}"
    match query.get("what"):
        case "tracks":
            from ...offline.export import export

            return _made_file(_file_name(title, ".csv"), lambda path: export(folder, "csv", path))
        case "archive":
            has_report = entry.report == "current"
            return _made_file(_file_name(title, ".zip"), lambda path: _write_archive(folder, path, has_report))
        case "report" if entry.report == "current":
            path = library.folder.served(folder / REPORT)
            return FileResponse(path, headers=NO_STORE, filename=_file_name(title, " report.html"))
        case "report":
            raise RigtrackError("The report is not up to date. Look at it under Recordings, Report.")
        case "movie":
            path = library.folder.served(folder / VIDEO / Path(query.get("file", "")).name)
            return FileResponse(path, headers=NO_STORE, filename=_file_name(title, f" {path.name}"))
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
    return FileResponse(path, headers=NO_STORE, filename=name, background=cleaning_up)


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


ROUTES = [Route(FILE_ROUTE + "/{path:path}", served_file), Route(DOWNLOAD_ROUTE, download)]
