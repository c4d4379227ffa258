"""The player as an element of a page. The browser fetches its frames from `player_routes`."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import streamlit as st

from ..server.entries import Entry
from ..server.player_routes import frames_url
from .choosing import chosen, set_choice
from .chosen_recording import PLACE
from .fragments import fragment

if TYPE_CHECKING:
    from ..server.playback import Playback

_HTML = """<div class="player" tabindex="0" role="group" aria-label="Player">
<div class="screen"><img alt="The recording's frame"></div>
<div class="timeline"><div class="ticks"></div><input type="range" min="0" step="any" aria-label="Timeline"></div>
<div class="controls">
  <button class="play">Play</button>
  <button class="previous" title="Left arrow">Previous frame</button>
  <button class="next" title="Right arrow">Next frame</button>
  <select aria-label="Speed"></select>
  <output aria-live="off"></output>
  <span class="uses"></span>
</div>
<p class="notice"></p>
<div class="marks"></div>
</div>"""
_CSS = """
.player { display: grid; gap: .4rem; outline: none; font-size: .875rem; }
.screen { display: flex; justify-content: center; background: #8882; border-radius: 6px; overflow: hidden; }
.screen { aspect-ratio: var(--shape); width: 100%; max-height: 62vh; }
img { width: 100%; height: 100%; object-fit: contain; }
img:not([src]) { display: none; }
.failed img { filter: grayscale(1) brightness(0.35); }
.timeline input { width: 100%; margin: 0; accent-color: var(--st-primary-color); }
.ticks { position: relative; height: 14px; margin: 0 8px; }
.ticks button { position: absolute; width: 12px; height: 14px; min-height: 0; margin-left: -6px; padding: 0; border: 0;
    border-radius: 0; background: #d55e00; clip-path: polygon(0 0, 100% 0, 50% 100%); }
.controls, .marks, .uses { display: flex; flex-wrap: wrap; align-items: center; gap: .4rem; }
.marks { max-height: 5.5rem; overflow-y: auto; }
.marks button { min-height: 1.6rem; border-color: #d55e00; overflow-wrap: anywhere; }
button, select { min-height: 2.2rem; padding: 0 .7rem; border: 1px solid #8886; border-radius: .5rem; cursor: pointer;
    font: inherit; color: inherit; background: var(--st-background-color); }
.play { min-width: 4.5rem; }
output { flex: 1 0 13rem; font-variant-numeric: tabular-nums; }
.notice { margin: 0; min-height: 1.4em; opacity: .75; overflow-wrap: anywhere; }
"""


@fragment()
def show_player(entry: Entry, playback: "Playback", uses: Mapping[str, Callable[[float], None]] | None = None) -> None:
    """Draw the player. Each of `uses` adds a button with that label, which passes on the time of the frame shown."""
    if not len(playback.times_s):
        st.info("The recording has no frame to show.")
        return
    uses = uses or {}
    key = f"player {entry.token}"
    camera = playback.recording.manifest.camera
    marks = [event for event in playback.recording.events if event.kind == "mark"]

    def note_place() -> None:
        time_s = st.session_state[key].rested
        if time_s is not None:
            set_choice(PLACE, f"{time_s:.6f}".rstrip("0").rstrip("."))

    def use_time() -> None:
        if used := st.session_state[key].used:
            uses[used["label"]](float(used["time_s"]))

    data = {
        "token": entry.token,
        "url": frames_url(entry),
        "start_s": chosen(PLACE),
        "end_s": float(playback.times_s[-1]),
        "shape": camera.width / camera.height,
        "marks": [{"time_s": mark.time_s, "text": str(mark.details.get("text", ""))} for mark in marks],
        "uses": list(uses),
    }
    player = _component()(key=key, data=data, on_rested_change=note_place, on_used_change=use_time)
    if player.used:  # The field that gets the time is outside this fragment.
        st.rerun()


@st.cache_resource(show_spinner=False)
def _component() -> Any:
    script = Path(__file__).with_name("player.js").read_text("utf-8")
    return st.components.v2.component("player", html=_HTML, css=_CSS, js=script)  # pyright: ignore[reportAttributeAccessIssue]
