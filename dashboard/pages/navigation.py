"""The pages, and the way between them."""

import streamlit as st

from ..server.passwords import passwords
from . import choosing, compare_page, forms, live_page, recordings_page, rigs_page, setup_page
from .widgets import may_control

_STYLE = """<style>
.block-container { padding: 4.2rem min(3rem, 4vw) 4rem; }
[data-testid=stElementContainer]:has(> .stHtml > style) { display: none; }
.marks ul { margin: 0; padding: 0; max-height: 11rem; overflow-y: auto; list-style: none; }
.marks li { margin: 0; padding: 0; overflow-wrap: anywhere; }
.marks time { display: inline-block; min-width: 3rem; font-variant-numeric: tabular-nums; opacity: .7; }
button.plain { padding: .4rem .8rem; border: 1px solid #8886; border-radius: .5rem; background: none; }
[data-testid=stPageLink] > div { margin: 0; }
[data-testid=stPageLink] a { justify-content: center; min-height: 2.5rem; margin: 0; padding: 0 .75rem; }
[data-testid=stPageLink] a { border: 1px solid #8886; }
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
    setup = st.Page(setup_page.show, title="Set up", url_path="setup")
    recordings = st.Page(recordings_page.show, title="Recordings", url_path="recordings")
    live = st.Page(lambda: live_page.show(recordings), title="Live", url_path="live")
    rigs = st.Page(lambda: rigs_page.show(live, setup), title="Rigs", url_path="rigs", default=True)
    compare = st.Page(compare_page.show, title="Compare", url_path="compare")
    pages = [rigs, live, setup, recordings, compare]
    if passwords():
        pages.append(st.Page(_show_signing_out, title="Sign out", url_path="sign-out"))
    page = st.navigation(pages, position="top")
    is_another_page = st.session_state.get("page") != page.title
    choosing.follow_url(is_another_page)
    forms.begin_page(is_another_page)
    st.session_state.page = page.title
    page.run()
    forms.end_page()


def _show_signing_out() -> None:
    st.header("Sign out", anchor=False)
    st.text(
        f"This browser is signed in to {'control' if may_control() else 'watch'}. Signing out ends that in all of its "
        "tabs. Daemons and recordings go on."
    )
    st.html('<form method="post" action="/logout"><button class="plain">Sign out now</button></form>')
