"""Every rig at a glance."""

import streamlit as st
from streamlit.navigation.page import StreamlitPage

from ..server.rigs import KnownRig
from ..server.site import current
from .choosing import link_to
from .fragments import fragment
from .picture import show_picture
from .rig_widgets import list_version, show_figures, show_problems, show_state

REFRESH_S = 1.0
PICTURE_PAUSE_S = 0.4
LEAST_CARD_WIDTH_PX = 300


def show(live_page: StreamlitPage, setup_page: StreamlitPage) -> None:
    st.header("Rigs", anchor=False)
    listed = list_version()
    grid = st.grid(3, min_column_width=LEAST_CARD_WIDTH_PX)
    for rig in current().rigs.all():
        with grid.container(border=True):
            show_picture(rig, pause_s=PICTURE_PAUSE_S)
            _show_rig(rig)
            with st.container(horizontal=True):
                link_to(live_page, "Watch", {"rig": rig.id})
                link_to(setup_page, "Set up", {"rig": rig.id})
    _follow_list(listed)


@fragment(run_every=REFRESH_S)
def _show_rig(rig: KnownRig) -> None:
    if status := show_state(rig):
        show_figures(status)
    show_problems(rig)


@fragment(run_every=REFRESH_S)
def _follow_list(listed: object) -> None:
    if list_version() != listed:
        st.rerun()
