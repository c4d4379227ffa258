"""What the tracker makes of the picture, with advice, for Set up."""

import itertools
from collections import Counter

import streamlit as st

from ...core.tracks import REASON_TEXT
from ...core.wire import Inspection
from ..server.rigs import KnownRig
from .widgets import show_pairs

REFRESH_S = 1.0
MOST_SATURATED = 0.01
"""The share of the pixels that may be white."""
LEAST_CONTRAST = 8.0
"""Of the animals, in units of the noise."""
LEAST_RANGE_USED = 0.25
LEAST_NOISE = 0.3
"""Rounding to whole grey levels is a noise of about this much."""
RANGE_SHARE = 0.995
"""The range that is used holds this share of the pixels, so that a few hot ones do not count."""
_LEARNT = {"polarity": "Polarity", "threshold": "Threshold", "area_px": "Area (px)"}


@st.fragment(run_every=REFRESH_S)
def show_findings(rig: KnownRig) -> None:
    seen = rig.feed.inspection if rig.feed else None
    if seen is None:
        return
    contrast = seen.contrast / max(seen.noise, LEAST_NOISE) if seen.contrast else None
    bins_used = [share for share in itertools.accumulate(seen.histogram) if share < RANGE_SHARE]
    range_used = len(bins_used) / len(seen.histogram)
    learnt = seen.appearance or {}
    show_pairs(
        [
            ("Animals", len(seen.preview.tracks.track)),
            ("Range used", f"{range_used:.0%}"),
            ("White pixels", f"{seen.share_saturated:.1%}"),
            ("Contrast to noise", f"{contrast:.0f}" if contrast else "not known"),
            *((label, learnt[key]) for key, label in _LEARNT.items() if key in learnt),
        ]
    )
    _show_histogram(seen)
    if seen.share_saturated > MOST_SATURATED:
        st.warning("Parts are white, and an animal there has less contrast. Lower the exposure or the light.")
    if range_used < LEAST_RANGE_USED:
        st.warning("The picture is dim. Raise the light or the exposure.")
    if contrast and contrast < LEAST_CONTRAST:
        st.warning("The animals hardly stand out from the noise. Add light, and lower the gain.")
    rejected = Counter(blob.reason for blob in seen.preview.rejected if blob.reason in REASON_TEXT)
    for reason, count in sorted(rejected.items()):
        st.caption(f"**{count} {reason.replace('_', ' ')}**: {REASON_TEXT[reason]}")


def _show_histogram(seen: Inspection) -> None:
    """The heights are square roots, so that a few white pixels show beside the background's peak."""
    heights = (100 * (share / (max(seen.histogram) or 1)) ** 0.5 for share in seen.histogram)
    bars = "".join(f'<i style="flex: 1; background: #0072b2; height: {height:.0f}%"></i>' for height in heights)
    st.html(f'<div style="display: flex; align-items: end; height: 3rem; border-bottom: 1px solid gray">{bars}</div>')
    st.caption("How many pixels have each brightness, from black to white. Magenta in the picture is the mask.")
