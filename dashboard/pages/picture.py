"""The live picture as an element of a page."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import streamlit as st

from ..server.camera_region import Point
from ..server.rigs import KnownRig

_HTML = (
    """<div class="frame stale"><img alt="The rig's picture"><svg><polyline/><path/></svg><p>No picture yet</p></div>"""
)
_CSS = """
.frame { position: relative; line-height: 0; margin: auto;
    max-width: calc(max(100vh - var(--rest-of-page), 15rem) * var(--aspect, 16 / 9)); }
.frame:not(:has(img[src])) { aspect-ratio: 16 / 9; background: #8884; border-radius: 6px; }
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


@dataclass(frozen=True)
class Clicks:
    """The points that have been clicked on a picture, in the pixels of the camera's frame."""

    points: list[Point]
    most: int

    def add(self, point: Point) -> None:
        """A click beyond what the shape takes begins it afresh."""
        if len(self.points) >= self.most:
            self.points.clear()
        self.points.append(point)


def show_picture(
    rig: KnownRig,
    *,
    pause_s: float = 0.0,
    has_mask: bool = False,
    clicks: Clicks | None = None,
    rest_of_page_px: int = 200,
) -> None:
    """Show a rig's picture, as high as the window less `rest_of_page_px` at most. It draws and adds to `clicks`."""
    key = f"picture {hash(rig.target)}"

    def note_click() -> None:
        if clicks and (point := st.session_state[key].clicked):
            clicks.add((round(float(point[0]), 1), round(float(point[1]), 1)))

    data = {
        "rig": rig.feed.address if rig.feed else None,
        "identity": rig.target,
        "pause_ms": 1000 * pause_s,
        "has_mask": has_mask,
        "points": clicks.points if clicks else None,
        "rest_of_page_px": rest_of_page_px,
    }
    _component()(key=key, data=data, on_clicked_change=note_click)


@st.cache_resource(show_spinner=False)
def _component() -> Any:
    script = (Path(__file__).with_name("picture.js")).read_text("utf-8")
    return st.components.v2.component("picture", html=_HTML, css=_CSS, js=script)  # pyright: ignore[reportAttributeAccessIssue]
