"""Parts of a page that are drawn again by themselves. Use these, and never `st.fragment` directly."""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec

import streamlit as st

Arguments = ParamSpec("Arguments")


def fragment(run_every: float | None = None) -> Callable[[Callable[Arguments, None]], Callable[Arguments, None]]:
    """Decorate a function as a Streamlit fragment, in a container that belongs to the page.

    If a fragment's turn comes before a whole page's output has been sent, Streamlit drops what the fragment drew in it.
    The browser then closes that gap, the elements after it lose their places, and the page goes blank. The container
    keeps the place open.
    """

    def decorate(draw: Callable[Arguments, None]) -> Callable[Arguments, None]:
        draw_as_fragment = st.fragment(draw, run_every=run_every)

        @wraps(draw)
        def draw_in_place(*arguments: Arguments.args, **options: Arguments.kwargs) -> None:
            with st.container():
                draw_as_fragment(*arguments, **options)

        return draw_in_place

    return decorate
