"""What several pages share. Whatever a rig, a file or a user has written is shown as plain text, never as Markdown."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from html import escape
from typing import Literal

import streamlit as st

from ...core.errors import RigtrackError
from ..server.gate import RIGHT_HEADER
from ..server.wording import explain

Colour = Literal["red", "orange", "green", "blue", "gray"]


def may_control() -> bool:
    """Whether this viewer has the right to change things, as the gate has found."""
    return st.context.headers.get(RIGHT_HEADER) == "control"


def check_right() -> None:
    """Refuse a viewer who may only watch. Every change calls this, since a browser can press a disabled button."""
    if not may_control():
        raise RigtrackError("This needs the password for controlling.")


@contextmanager
def explaining() -> Iterator[None]:
    """Show an error that is raised within as a notice, and go on with the page."""
    try:
        yield
    except (RigtrackError, OSError) as error:
        say("Not done", explain(error), "red")


def say(heading: str, text: str, colour: Colour) -> None:
    """Draw a box with a coloured heading, and text that is shown as it is."""
    with st.container(border=True, gap="xsmall"):
        st.badge(heading, color=colour)
        st.text(text)


def say_if_watching() -> None:
    if not may_control():
        st.caption(
            "You are signed in to watch. [Sign in](/login) with the password for controlling to change anything."
        )


def show_pairs(pairs: Iterable[tuple[str, object]]) -> None:
    """Draw names with their values. They are one element, since each element costs time at every refresh."""
    cells = "".join(f"<div><dt>{escape(name)}</dt><dd>{escape(str(value))}</dd></div>" for name, value in pairs)
    st.html(f'<dl class="pairs">{cells}</dl>')


def clock(seconds: float) -> str:
    """A length of time as 2:05, or from an hour on as 1:02:05."""
    all_minutes, rest_s = divmod(max(round(seconds), 0), 60)
    hours, minutes = divmod(all_minutes, 60)
    if hours:
        return f"{hours}:{minutes:02d}:{rest_s:02d}"
    return f"{minutes}:{rest_s:02d}"
