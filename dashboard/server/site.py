"""What all of a dashboard's viewers share."""

from dataclasses import dataclass
from pathlib import Path

from .launching import Setup
from .library import Library
from .rigs import Rigs


@dataclass(frozen=True)
class Site:
    rigs: Rigs
    library: Library


_sites: list[Site] = []
"""Streamlit runs its script with no arguments, so the one site of this process is found here."""


def open_site(setup: Setup) -> None:
    library = Library(Path(setup.folder))
    _sites.append(Site(Rigs(setup.rigs, library.folder), library))


def current() -> Site:
    return _sites[0]
