"""What a viewer has typed for one target, and the buttons that act on that target.

    form = Form(f"scale of {recording_id}")
    scale = number_field(form, "Scale (mm per pixel)", saved=mm_per_px, above=0)

    def save(version_seen: int) -> None:
        set_scale(recording_id, scale.read(), version_seen)
        form.reset()

    form.button("Save", save, seen=version)
    form.show_outcome()

These are not Streamlit's forms, which lose what is typed on a change of page and are submitted by Enter.
"""

import hashlib
import threading
from collections import Counter
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import streamlit as st

from ...core.errors import RigtrackError
from ..server.wording import explain
from .widgets import check_right, may_control, say

Seen = TypeVar("Seen")
Kept = TypeVar("Kept")

_FORMS = "forms"


@dataclass
class _FormState:
    generation: int = 0
    """Counts the resets. It is in each field's key, so that a reset replaces the fields."""
    kept: dict[str, Any] = field(default_factory=dict)
    presses_done: Counter[str] = field(default_factory=Counter)
    """By button. The count is in the button's key, so that a click on a button that has acted finds nothing."""
    keys_pressed: set[str] = field(default_factory=set)
    pending: dict[str, Any] = field(default_factory=dict)
    """For each button that was pressed and has not acted yet, what the viewer saw."""
    refusal: str | None = None
    confirmation: str | None = None
    acting: threading.Lock = field(default_factory=threading.Lock)


class Form:
    """The fields and buttons of one target, for one viewer. `target` names the thing by its identity."""

    def __init__(self, target: str) -> None:
        self._target = target
        self._state: _FormState = st.session_state.setdefault(_FORMS, {}).setdefault(target, _FormState())
        with self._state.acting:  # A click starts a new run at once, which must not draw what is about to change.
            pass

    def key(self, name: str) -> str:
        """The key for a widget of this form. With `persist_state="session"`, the widget keeps its value."""
        return _digest(self._target, self._state.generation, name)

    def kept(self, name: str, initial: Kept) -> Kept:
        """A list, set or dictionary that stays with this form until it is reset, such as the points clicked."""
        return self._state.kept.setdefault(name, initial)

    def reset(self) -> None:
        """Forget what was typed, so that the fields show the saved values again."""
        self._state.generation += 1
        self._state.kept = {}

    def button(
        self,
        label: str,
        act: Callable[[Seen], str | None],
        *,
        seen: Seen = None,
        name: str = "",
        busy: str | None = None,
        needs_control: bool = True,
        disabled: bool = False,
        **widget_options: Any,
    ) -> None:
        """Draw a button that calls `act` once for a click or a double click, and then draws the page again.

        `seen` is the version of the target that is on the screen. `act` gets the one that was there at the click,
        which may be older than the present one. It may return a sentence that confirms what it did, or raise a
        `RigtrackError`; `show_outcome` shows either. `name` tells buttons with one label apart, and `busy` is shown
        while a slow action runs. `widget_options` go to `st.button`.

        Never disable a button because of what a field holds: the browser sends a typed value only with the click.
        """
        button = _button_id(label, name)
        key = "action-" + _digest(self._target, button, self._state.presses_done[button], seen)
        is_disabled = disabled or (needs_control and not may_control())
        st.button(
            label, key=key, on_click=self._note_press, args=(button, key, seen), disabled=is_disabled, **widget_options
        )
        if button in self._state.pending:
            with st.spinner(busy, show_time=True) if busy else nullcontext(), self._state.acting:
                self._act(button, act, needs_control)
            st.rerun()

    def refuse_press(self, label: str, reason: str) -> None:
        """Where a button is no longer drawn, say why a click on it from an older page did nothing."""
        button = _button_id(label)
        if button in self._state.pending:
            del self._state.pending[button]
            self._state.presses_done[button] += 1
            self._state.refusal = reason

    def show_outcome(self) -> None:
        """Show what the latest press of one of this form's buttons did, or why it was refused."""
        if self._state.refusal:
            say("Not done", self._state.refusal, "red")
        elif self._state.confirmation:
            st.text(self._state.confirmation)

    def _note_press(self, button: str, key: str, seen: object) -> None:
        if key not in self._state.keys_pressed:
            self._state.keys_pressed.add(key)
            self._state.pending[button] = seen

    def _act(self, button: str, act: Callable[[Any], str | None], needs_control: bool) -> None:
        state = self._state
        if button not in state.pending:
            return
        seen = state.pending.pop(button)
        state.presses_done[button] += 1
        state.refusal = None
        state.confirmation = None
        try:
            if needs_control:
                check_right()
            state.confirmation = act(seen)
        except (RigtrackError, OSError) as error:
            state.refusal = explain(error)


def begin_page(is_another_page: bool) -> None:
    """Load `page.js`, which makes double clicks harmless, and drop the outcomes of a page that was left."""
    st.html(f"<script>{_page_script()}</script>", unsafe_allow_javascript=True)
    if is_another_page:
        for state in st.session_state.get(_FORMS, {}).values():
            state.refusal = None
            state.confirmation = None


def end_page() -> None:
    """Drop each press whose button is no longer on the page, so that it cannot act if the button comes back."""
    for state in st.session_state.get(_FORMS, {}).values():
        if state.pending:
            state.presses_done.update(state.pending.keys())
            state.pending.clear()
            state.refusal = "That has changed since the page was drawn. Look at it again."
            st.rerun()


@st.cache_resource(show_spinner=False)
def _page_script() -> str:
    return Path(__file__).with_name("page.js").read_text("utf-8")


def _button_id(label: str, name: str = "") -> str:
    return f"{label} {name}"


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]
