"""The part of Set up that is the same in every step: undoing, saving, and starting, ending or removing the rig."""

import streamlit as st

from ...core.net.commands import Quit, Save
from ...core.wire import RigFileState, Status
from ..server.rig_changes import Versions, undo
from ..server.rigs import Change
from ..server.setting_names import labels_of
from ..server.wording import on_page
from .choosing import set_choice
from .forms import Form
from .setup_steps import RigSetup
from .widgets import may_control


def show_saving(setup: RigSetup, unapplied_steps: list[str]) -> None:
    form = setup.form("saving")
    with st.container(border=True, gap="small"):
        if setup.description:
            _show_save(setup, form)
            st.text("\n".join(_describe_saving(setup.description.status.rig_file, unapplied_steps)))
        else:
            is_starting = setup.rigs.is_starting(setup.rig)
            form.button("Start its daemon", lambda _: setup.rigs.start(setup.rig), disabled=is_starting, type="primary")
        with st.container():
            _show_undo(setup, form)
            form.show_outcome()
        with st.container(horizontal=True, gap="xsmall"):
            if setup.description:
                _show_end(setup, form, setup.description.status.rig_file, unapplied_steps)
            if setup.rig.file:
                _show_remove(setup, form)


def _describe_saving(rig_file: RigFileState, unapplied_steps: list[str]) -> list[str]:
    """Sentences on how the page, the daemon and the rig file differ."""
    sentences = []
    if unapplied_steps:
        sentences.append(f"Not applied yet: what you entered under {', '.join(unapplied_steps)}.")
    if rig_file.unsaved:
        sentences.append(f"In use, but not saved: {labels_of(rig_file.unsaved)}.")
    if rig_file.problem:
        sentences.append(on_page(rig_file.problem))
    if rig_file.edited:
        sentences.append(f"Changed in the rig file, and in use from the next start: {labels_of(rig_file.edited)}.")
    both = [name for name in rig_file.edited if name in rig_file.unsaved]
    if both:
        sentences.append(f"Saving replaces what the file has for: {labels_of(both)}.")
    return sentences or ["The rig file has these settings."]


def _save(setup: RigSetup, seen: Versions) -> None:
    setup.rig.answering().ask(Save(rig=setup.rig.name, settings_version=seen.settings), Status)


def _show_save(setup: RigSetup, form: Form) -> None:
    form.button("Save to the rig file", lambda seen: _save(setup, seen), seen=setup.versions, type="primary")


def _show_end(setup: RigSetup, form: Form, rig_file: RigFileState, unapplied_steps: list[str]) -> None:
    def end(seen: Versions) -> None:
        feed = setup.rig.answering()
        feed.ask(Quit(rig=setup.rig.name, settings_version=seen.settings), Status)

    def save_and_end(seen: Versions) -> None:
        _save(setup, seen)
        end(seen)

    with st.popover("End the daemon", disabled=not may_control(), key=form.key("end")):
        st.text(f"This ends the daemon of {setup.rig.name}.")
        if unapplied_steps or rig_file.unsaved:
            st.text("\n".join(_describe_saving(rig_file, unapplied_steps)))
        if not rig_file.unsaved:
            form.button("End it now", end, seen=setup.versions)
            return
        form.button("Save and end", save_and_end, seen=setup.versions, type="primary")
        form.button("End without saving", end, seen=setup.versions)


def _show_remove(setup: RigSetup, form: Form) -> None:
    def remove(seen: Versions) -> None:
        setup.rigs.remove(setup.rig, seen.file)
        set_choice("rig", None)

    with st.popover("Remove the rig", disabled=not may_control(), key=form.key("remove")):
        st.text(f"This takes {setup.rig.name} off the list. Its recordings stay, and its file goes to rigs/removed.")
        if setup.description:
            st.text("End its daemon first.")
        else:
            form.button("Remove it now", remove, seen=setup.versions)


def _show_undo(setup: RigSetup, form: Form) -> None:
    history = setup.rigs.histories[setup.rig.target]
    if not history or not (setup.description or history[-1].is_in_file):
        return

    def take_back(seen: tuple[Change, Versions]) -> None:
        undo(setup.rigs, setup.rig, *seen)

    change = history[-1]
    with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
        form.button("Undo", take_back, seen=(change, setup.versions), busy="Undoing")
        restart = ", with a restart of the daemon" if change.is_in_file and setup.description else ""
        st.text(f"Takes back {change.description}{restart}.")
