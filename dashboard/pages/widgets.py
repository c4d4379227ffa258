"""What several pages share. Whatever a rig, a file or a user has written is shown as plain text, never as Markdown."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from html import escape
from typing import Any

import streamlit as st

from ...core.errors import RigtrackError
from ..server.gate import RIGHT_HEADER
from ..server.wording import explain


def may_control() -> bool:
    return st.context.headers.get(RIGHT_HEADER) == "control"


def check_right() -> None:
    """For whatever changes something, since a disabled button is only the browser's word."""
    if not may_control():
        raise RigtrackError("This needs the password for controlling.")


@contextmanager
def explaining() -> Iterator[None]:
    try:
        yield
    except (RigtrackError, OSError) as error:
        say("Not done", explain(error), "red")


def say(heading: str, text: str, colour: Any) -> None:
    with st.container(border=True, gap="xsmall"):
        st.badge(heading, color=colour)
        st.text(text)


def say_if_watching() -> None:
    if not may_control():
        st.caption(
            "You are signed in to watch. [Sign in](/login) with the password for controlling to change anything."
        )


def show_pairs(pairs: Iterable[tuple[str, object]]) -> None:
    """As one element, since each costs time at every refresh."""
    cells = "".join(f"<div><dt>{escape(name)}</dt><dd>{escape(str(value))}</dd></div>" for name, value in pairs)
    st.html(f'<dl class="pairs">{cells}</dl>')


def clock(seconds: float) -> str:
    minutes, rest = divmod(max(round(seconds), 0), 60)
    return f"{minutes // 60}:{minutes % 60:02d}:{rest:02d}" if minutes >= 60 else f"{minutes}:{rest:02d}"
