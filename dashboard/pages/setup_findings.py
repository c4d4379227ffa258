"""What the tracker makes of the picture, with advice, for Set up."""

import itertools
import math
from collections import Counter

import streamlit as st

from ...core.appearance import SurveyedAppearance, read_appearance
from ...core.tracks import REASON_TEXT
from ...core.wire import Inspection
from ..server.rigs import KnownRig
from ..server.wording import on_page
from .fragments import fragment
from .widgets import show_pairs

REFRESH_S = 1.0
MOST_SATURATED = 0.01
"""The share of the pixels that may be white."""
LEAST_CONTRAST = 8.0
"""The contrast that the animals should have, in units of the noise."""
LEAST_RANGE_USED = 0.25
LEAST_NOISE = 0.3
"""Rounding to whole grey levels is a noise of about this much."""
RANGE_SHARE = 0.995
"""The range that is used holds this share of the pixels, so that a few hot ones do not count."""


@fragment(run_every=REFRESH_S)
def show_findings(rig: KnownRig) -> None:
    seen = rig.feed.inspection if rig.feed else None
    if seen is None:
        return
    contrast = seen.contrast / max(seen.noise, LEAST_NOISE) if seen.contrast else None
    bins_used = [share for share in itertools.accumulate(seen.histogram) if share < RANGE_SHARE]
    range_used = len(bins_used) / len(seen.histogram)
    pairs: list[tuple[str, object]] = [
        ("Animals", len(seen.preview.tracks.track)),
        ("Range used", f"{range_used:.0%}"),
        ("White pixels", f"{seen.share_saturated:.1%}"),
        ("Contrast to noise", f"{contrast:.0f}" if contrast else "not known"),
    ]
    learnt = read_appearance(seen.appearance)
    if isinstance(learnt, SurveyedAppearance):
        pairs.append(("Polarity", learnt.polarity))
        pairs.append(("Threshold", learnt.threshold))
        pairs.append(("Area (px)", learnt.area_px))
    show_pairs(pairs)
    _show_histogram(seen)
    if seen.share_saturated > MOST_SATURATED:
        st.warning("Parts are white, and an animal there has less contrast. Lower the exposure or the light.")
    if range_used < LEAST_RANGE_USED:
        st.warning("The picture is dim. Raise the light or the exposure.")
    if contrast and contrast < LEAST_CONTRAST:
        st.warning("The animals hardly stand out from the noise. Add light, and lower the gain.")
    rejected = Counter(blob.reason for blob in seen.preview.rejected if blob.reason in REASON_TEXT)
    for reason, count in sorted(rejected.items()):
        st.caption(f"**{count} {reason.replace('_', ' ')}**: {on_page(REASON_TEXT[reason])}")


def _show_histogram(seen: Inspection) -> None:
    """Draw the histogram. Its heights are square roots, so a few white pixels show beside the background's peak."""
    peak = max(seen.histogram) or 1
    heights = [100 * math.sqrt(share / peak) for share in seen.histogram]
    bars = "".join(f'<i style="flex: 1; background: #0072b2; height: {height:.0f}%"></i>' for height in heights)
    st.html(f'<div style="display: flex; align-items: end; height: 3rem; border-bottom: 1px solid gray">{bars}</div>')
    st.caption("How many pixels have each brightness, from black to white. Magenta in the picture is the mask.")
