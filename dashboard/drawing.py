"""Arenas, zones and the scale, from clicks on the picture."""

import math
from collections.abc import Callable
from typing import Any

import streamlit as st

from ..core.rig_files import scale_from
from .picture import Point
from .widgets import explaining, may_control

MOST_POINTS, MOST_LISTED = 200, 100
_HOW = {
    "Rectangle": "Click two opposite corners.",
    "Circle": "Click three points on its edge.",
    "Polygon": "Click each corner in turn.",
}

Change = Callable[[dict[str, Any]], None]


def points() -> list[Point]:
    return st.session_state.setdefault("points", [])


def add(point: Point) -> None:
    """A click beyond what the shape takes begins it afresh."""
    most = st.session_state.get("points_wanted") or MOST_POINTS
    st.session_state.points = [*(points() if len(points()) < most else ()), point]


def forget() -> None:
    st.session_state.points = []


def regions(section: str, settings: dict[str, Any], change: Change) -> None:
    is_zone, existing = section == "zones", settings[section]
    st.caption(
        "Entering or leaving a zone is an event."
        if is_zone
        else "Animals are sought only inside arenas, whose edges count as walls."
    )
    kind = st.radio("Shape", _HOW, horizontal=True, on_change=forget, label_visibility="collapsed")
    st.session_state.points_wanted = wanted = {"Rectangle": 2, "Circle": 3}.get(kind)
    st.caption(f"{_HOW[kind]} {len(points())} so far.")
    name = st.text_input("Its name", f"{section[:-1]} {len(existing) + 1}")
    with st.container(horizontal=True):
        is_ready = may_control() and (len(points()) == wanted if wanted else len(points()) >= 3)
        is_adding = st.button(f"Add the {section[:-1]}", disabled=not is_ready)
        is_replacing = len(existing) == 1 and st.button("Replace the old one", disabled=not is_ready)
        st.button("Clear the points", on_click=forget, disabled=not points())
    if is_adding or is_replacing:
        change({section: [*existing * is_adding, _shape(kind, points()) | {"name": name.strip() or None}]})
    for index, region in enumerate(existing[:MOST_LISTED]):
        with st.container(horizontal=True, vertical_alignment="center"):
            is_removing = st.button("Remove", key=f"remove {section} {index}", disabled=not may_control())
            st.text(region["name"] or f"{section[:-1]} {index + 1}")
        if is_removing:
            change({section: existing[:index] + existing[index + 1 :]})


def scale(settings: dict[str, Any], change: Change) -> None:
    st.session_state.points_wanted, known = 2, settings["calibration.mm_per_px"]
    st.caption(
        f"Lay a ruler where the animals will be, and click two marks that are far apart. {len(points())} so far."
    )
    st.text(f"The scale is {known:.4g} mm per pixel." if known else "There is no scale, so lengths are in pixels.")
    distance_mm = st.number_input("Distance between them (mm)", 0.001, None, None, 1.0, "%g")
    if len(points()) == 2 and (distance_px := math.dist(*points())):
        st.caption(f"They are {distance_px:.0f} px apart, so 2 px off changes the scale by {2 / distance_px:.1%}.")
    if st.button("Set the scale", disabled=not (distance_mm and len(points()) == 2 and may_control())) and distance_mm:
        with explaining():
            change({"calibration.mm_per_px": scale_from(points()[0], points()[1], distance_mm)})


def _shape(kind: str, clicked: list[Point]) -> dict[str, Any]:
    if kind == "Polygon":
        return {"polygon_px": clicked}
    if kind == "Rectangle":
        (left, right), (top, bottom) = map(sorted, zip(*clicked, strict=True))
        return {"rectangle_px": [left, top, round(right - left, 1), round(bottom - top, 1)]}
    # The circle through three points; of radius 0, which is refused, if they lie on a line.
    a, b, c = (complex(*point) for point in clicked)
    area = ((b - a).conjugate() * (c - a)).imag
    centre = a - 1j * (abs(b - a) ** 2 * (c - a) - abs(c - a) ** 2 * (b - a)) / (2 * area) if area else a
    return {"circle_px": [round(centre.real, 1), round(centre.imag, 1), round(abs(centre - a), 1)]}
