"""The live picture as an element of a page."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import streamlit as st

from .feed import Feed

_HTML = (
    """<div class="frame stale"><img alt="The rig's picture"><svg><polyline/><path/></svg><p>No picture yet</p></div>"""
)
_CSS = """
.frame { position: relative; line-height: 0; }
.frame:not(:has(img[src])) { width: 100%; aspect-ratio: 16 / 9; background: #8884; border-radius: 6px; }
img { width: 100%; border-radius: 6px; outline: 1px solid #8884; }
img:not([src]), .frame:not(.stale) p { display: none; }
svg, p { position: absolute; inset: 0; width: 100%; height: 100%; margin: 0; box-sizing: border-box; }
svg * { fill: none; stroke: #00e5ff; stroke-linecap: round; stroke-width: 1.5; vector-effect: non-scaling-stroke; }
svg path { stroke-width: 9; }
p { display: grid; place-items: center; padding: 1em;
    font: 600 1rem/1.4 sans-serif; color: white; text-shadow: 0 0 4px black; }
.stale img { filter: grayscale(1) brightness(0.35); }
.clickable { cursor: crosshair; }
"""

Point = tuple[float, float]


def show_picture(
    feed: Feed,
    key: str,
    *,
    pause_s: float = 0.0,
    has_mask: bool = False,
    points: Sequence[Point] | None = None,
    on_click: Callable[[Point], None] | None = None,
) -> None:
    """With `points`, it draws them, and gives each click to `on_click` in the pixels of the camera's frame."""

    def clicked() -> None:
        if on_click and (point := st.session_state[key].clicked):
            on_click((round(float(point[0]), 1), round(float(point[1]), 1)))

    data = {"rig": feed.address, "pause_ms": 1000 * pause_s, "has_mask": has_mask, "points": points}
    _component()(key=key, data=data, on_clicked_change=clicked)


@st.cache_resource(show_spinner=False)
def _component() -> Any:
    script = (Path(__file__).with_name("picture.js")).read_text("utf-8")
    return st.components.v2.component("picture", html=_HTML, css=_CSS, js=script)  # pyright: ignore[reportAttributeAccessIssue]
