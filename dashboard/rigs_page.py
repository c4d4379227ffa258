"""Every rig at a glance."""

from typing import Any

import streamlit as st

from .feed import Feed
from .picture import show_picture
from .site import current
from .widgets import show_facts, show_state

REFRESH_S = 1.0


def show(live_page: Any, setup_page: Any) -> None:
    st.header("Rigs", anchor=False)
    grid = st.grid(3, min_column_width=300)
    for index, feed in enumerate(current().rigs.shown()):
        with grid.container(border=True):
            show_picture(feed, f"glance_{index}", pause_s=0.4)
            _facts(feed)
            with st.container(horizontal=True):
                for label, page in (("Watch", live_page), ("Set up", setup_page)):
                    if st.button(label, key=f"{label}_{index}"):
                        st.session_state.rig = feed.address
                        st.switch_page(page)


@st.fragment(run_every=REFRESH_S)
def _facts(feed: Feed) -> None:
    if status := show_state(feed):
        show_facts(status)
