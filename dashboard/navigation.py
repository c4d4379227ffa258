"""The pages, and the way between them."""

import streamlit as st

from . import choosing, compare_page, forms, live_page, recordings_page, rigs_page, setup_page

_STYLE = """<style>
.block-container { padding-top: 4.5rem; }
[data-testid=stElementContainer]:has(> .stHtml > script) { display: none; }
.pairs { display: grid; grid-template-columns: repeat(auto-fill, minmax(6.3rem, 1fr)); gap: .5rem .8rem; }
dl.pairs { margin: 0; padding: 0 !important; }
.pairs dt { font-size: .8rem; font-weight: 400; opacity: .7; }
.pairs dd { margin: 0; font-size: 1.2rem; font-variant-numeric: tabular-nums; }
.pairs div { display: flex; flex-direction: column; justify-content: space-between; }
</style>"""


def show() -> None:
    st.set_page_config("rigtrack", layout="wide")
    st.html(_STYLE)
    live = st.Page(live_page.show, title="Live", url_path="live")
    setup = st.Page(setup_page.show, title="Set up", url_path="setup")
    recordings = st.Page(recordings_page.show, title="Recordings", url_path="recordings")
    rigs = st.Page(lambda: rigs_page.show(live, setup), title="Rigs", url_path="rigs", default=True)
    compare = st.Page(compare_page.show, title="Compare", url_path="compare")
    page = st.navigation([rigs, live, setup, recordings, compare], position="top")
    choosing.follow_url()
    forms.begin_page(is_another_page=st.session_state.get("page") != page.title)
    st.session_state.page = page.title
    page.run()
    forms.end_page()
