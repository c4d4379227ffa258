"""Live animal tracking for behaviour rigs.

- `load` gives recordings, or other trackers' files, as a pandas table, and `load_dataset` as an xarray dataset.
- `open_recording` gives everything that one recording holds.
- `follow` yields the tracks of a running rig, and `Controller` starts and stops its recordings.

Each name is imported when it is first used, so that a closed loop does not wait for the libraries of an analysis.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["Controller", "__version__", "follow", "load", "load_dataset", "open_recording"]

_MODULES = {
    "Controller": ".core.controller",
    "follow": ".core.client",
    "load": ".offline.loading.table",
    "load_dataset": ".offline.loading.dataset",
    "open_recording": ".offline.recordings",
}

if TYPE_CHECKING:
    from .core.client import follow
    from .core.controller import Controller
    from .offline.loading.dataset import load_dataset
    from .offline.loading.table import load
    from .offline.recordings import open_recording

    __version__: str
else:
    # Type checkers must not see this function, or they would accept any misspelt name.
    def __getattr__(name: str) -> object:
        if name == "__version__":
            return import_module("importlib.metadata").version(__name__)
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_MODULES[name], __name__), name)


def __dir__() -> list[str]:
    """A notebook completes names from this list."""
    return sorted({*globals(), *__all__})
