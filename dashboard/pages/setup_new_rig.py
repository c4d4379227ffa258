"""The form under Set up that makes a rig on the dashboard's machine."""

import itertools

import streamlit as st

from ...core.animals import ANIMALS
from ...core.config.settings import MAX_ANIMALS
from ..server.daemons import OfferedCamera, cameras_without_device, find_cameras
from ..server.site import current
from .choosing import set_choice
from .fields import number_field, option_field, text_field
from .forms import Form


def show_new_rig(is_open: bool) -> None:
    form = Form("new rig")
    found: list[OfferedCamera] = form.kept("cameras", [])

    def look(_: object) -> str:
        found[:] = find_cameras()
        return f"Found {len(found)}. A GenICam camera needs its vendor's driver installed."

    def create(_: object) -> None:
        animals = count.read()
        rig = current().rigs.create(name.strip(), cameras[camera], animal, None if animals is None else int(animals))
        form.reset()
        set_choice("rig", rig.id)

    with st.expander("New rig on this machine", expanded=is_open, key=form.key(f"open {is_open}")):
        cameras = {f"{one.kind} {one.device}": one for one in (*found, *cameras_without_device())}
        labels = {identity: one.description for identity, one in cameras.items()}
        descriptions = {kind: ANIMALS[kind].description for kind in ANIMALS}
        with st.container(horizontal=True):
            name = text_field(form, "Name of the rig", _unused_name())
            camera = option_field(form, "Camera", labels, next(iter(labels)))
            animal = option_field(form, "Animal", descriptions, ANIMALS.names[0])
            count = number_field(
                form,
                "How many in each arena",
                saved=1,
                least=1,
                most=MAX_ANIMALS,
                is_whole=True,
                placeholder="They come and go",
            )
        with st.container(horizontal=True):
            form.button("Look for cameras", look, busy="Looking")
            form.button("Start a daemon for it", create, type="primary")
        form.show_outcome()


def _unused_name() -> str:
    taken = {name for rig in current().rigs.all() for name in (rig.id, rig.name)}
    return next(name for name in (f"rig{number}" for number in itertools.count(1)) if name not in taken)
