"""The view Download, and the link to a study's files."""

from urllib.parse import urlencode

import streamlit as st

from ...core.video.index import MOVIE, VIDEO
from ..server.download_routes import DOWNLOAD_ROUTE
from ..server.entries import Entry
from ..server.site import current

MOST_MOVIES_LISTED = 200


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
            size_mb = path.stat().st_size / 1e6
            link(f"Video from frame {int(path.stem):,} ({size_mb:,.0f} MB)", "movie", file=path.name)
    if len(movies) > MOST_MOVIES_LISTED:
        st.caption(f"These are the first {MOST_MOVIES_LISTED} of {len(movies):,}. The rest are in its folder.")


def show_study_download(name: str) -> None:
    st.link_button("The report, figures and tables, as ZIP", f"{DOWNLOAD_ROUTE}?what=study&study={name}")
