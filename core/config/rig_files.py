"""Writing rig files: a new one with comments, and a change that keeps the user's own."""

import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import tomlkit

from ..errors import RigtrackError
from ..files import replacing
from .cameras import CAMERA_SETTINGS
from .loading import load_rig
from .rig import Rig
from .settings import Settings

LEAST_RULER_PX = 20

_TEMPLATE = """\
# A rig for: rigtrack daemon THIS_FILE, or rigtrack record THIS_FILE --duration SECONDS --out FOLDER
# Remove the # before a setting to use it.

[camera]
kind = "{kind}"
{camera}
[tracking]
animal = "{animal}"             # ant, worm, or blob for any other.
# count = 1                 # Animals in each arena. Without it, they come and go.
# threshold = 30            # In grey levels. It is found from the picture unless given.

[calibration]
# mm_per_px = 0.198         # Or use: rigtrack calibrate. Without it, lengths stay in pixels.

[stream]
# address = "tcp://127.0.0.1:5555"   # Each rig on a machine needs its own two ports.
# control = "tcp://127.0.0.1:5556"
# keys = 'keys/rig.key'              # From: rigtrack keys. Any other address needs them.

[recording]
# folder = 'recordings'     # Where the daemon puts them.
# video = "auto"            # Or lossless, patches or none.

[alerts]
# lost_after_s = 30         # For how long an animal may be missing.
# apprise = ["ntfys://my-topic"]     # Where to send alerts: pip install 'rigtrack[alerts]'

# [[arenas]]                # Where the animals are. With none, the whole picture.
# rectangle_px = [100, 50, 1000, 600]   # Left, top, width, height.

# [[zones]]                 # Entering or leaving one is an event on the stream.
# name = "food"
# circle_px = [640, 360, 50]            # Centre x, centre y, radius.
"""


def write_new(path: Path, kind: str, animal: str) -> None:
    if path.exists():
        raise RigtrackError(f"{path} exists, and is not overwritten. Give another name.")
    with path.open("x", encoding="utf-8") as file:
        file.write(_TEMPLATE.format(kind=kind, camera=CAMERA_SETTINGS[kind].template, animal=animal))


def scale_from(one_px: Sequence[float], other_px: Sequence[float], distance_mm: float) -> float:
    """Millimetres per pixel, from two marks on a ruler."""
    if not LEAST_RULER_PX <= (distance_px := math.dist(one_px, other_px)) < math.inf:
        raise RigtrackError(f"The points are {distance_px:g} px apart. Choose two at least {LEAST_RULER_PX} px apart.")
    return float(f"{distance_mm / distance_px:.6g}")


def path_on_wire(path: Path) -> str:
    """A rig file's path as a daemon's status gives it."""
    return str(path.resolve()).encode(errors="backslashreplace").decode()


def settings_by_name(rig: Rig) -> dict[str, Any]:
    """Every setting of a rig by its dotted name, such as `tracking.count`. `arenas` and `zones` are one each."""
    settings: dict[str, Any] = {}
    for section, content in rig.sections().items():
        if isinstance(content, Settings):
            settings |= {f"{section}.{key}": value for key, value in content}
        else:
            settings[section] = content
    return settings


def written_settings(path: Path, names: Iterable[str]) -> dict[str, Any]:
    """Some settings of a valid file as they are written there, in the form that `change_settings` takes."""
    document = tomlkit.parse(path.read_text(encoding="utf-8-sig")).unwrap()
    settings = {}
    for name in names:
        section, _, key = name.rpartition(".")
        table = document.get(_spelt(document, section), {}) if section else document
        settings[name] = table.get(_spelt(table, key))
    return settings


def change_settings(path: Path, settings: Mapping[str, Any]) -> None:
    """By their dotted names; None removes one. The file must be valid before and after, and keeps its comments, order
    and letter case."""
    load_rig(path)
    document: Any = tomlkit.parse(path.read_text(encoding="utf-8-sig"))
    for name, value in settings.items():
        section, _, key = name.rpartition(".")
        table = document.setdefault(_spelt(document, section), tomlkit.table()) if section else document
        if isinstance(value, list) and not section:
            table.pop(_spelt(table, key), None)
            value = [{own: one for own, one in region.items() if one is not None} for region in value] or None
        if value is None:
            table.pop(_spelt(table, key), None)
        else:
            table[_spelt(table, key)] = value
    with replacing(path.resolve()) as draft:
        draft.write_text(tomlkit.dumps(document), encoding="utf-8")
        try:
            load_rig(draft)
        except RigtrackError as error:
            raise RigtrackError(str(error).replace(f"The rig file {draft}", "The settings")) from None


def _spelt(table: Mapping[str, Any], key: str) -> str:
    return next((name for name in table if name.lower() == key), key)
