"""The rig files and models in the dashboard's folder. The dashboard reads and writes no other rig file."""

import hashlib
import re
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ...core.config.loading import MAX_RIG_FILE_BYTES, load_rig
from ...core.config.rig import Rig
from ...core.config.rig_files import path_on_wire
from ...core.errors import RigtrackError
from ...core.net.addresses import Address
from .recordings_folder import RecordingsFolder, printable
from .wording import explain

RIGS = "rigs"
"""Holds the rig files, and their daemons' logs."""
REMOVED = f"{RIGS}/removed"
MODELS = "models"
"""Holds a folder for each SLEAP model that Set up offers."""
_ADDRESS_LINE = re.compile(rb"""^\s*address\s*=\s*["']([\w:/.*-]+)["']""", re.MULTILINE | re.IGNORECASE)


@dataclass(frozen=True)
class RigFile:
    """A rig file as it was when it was read. It has either `rig` or a `problem`."""

    path: Path
    version: str = ""
    """A fingerprint of its content."""
    rig: Rig | None = None
    problem: str | None = None
    address: str | None = None
    """Its stream's address, as this machine reaches it."""

    @property
    def name(self) -> str:
        return printable(self.path.stem)

    def checked(self) -> Rig:
        """The rig that the file describes. Raises the file's problem if it has one."""
        if self.rig is None:
            raise RigtrackError(self.problem)
        return self.rig


class RigFolder:
    def __init__(self, folder: RecordingsFolder) -> None:
        self._folder = folder
        self._known: dict[Path, RigFile] = {}

    def files(self) -> list[RigFile]:
        """Every rig file in the order of their names, including those that cannot be used."""
        self._known = {path: self.read(path) for path in sorted((self._folder.root / RIGS).glob("[!.]*.toml"))}
        return list(self._known.values())

    def read(self, path: Path) -> RigFile:
        try:
            with self._folder.inside(path).open("rb") as opened:
                content = opened.read(MAX_RIG_FILE_BYTES + 1)
        except (RigtrackError, OSError) as error:
            return RigFile(path, problem=f"The rig file {path} cannot be read. {explain(error)}")
        version = hashlib.sha256(content).hexdigest()
        known = self._known.get(path)
        if known and known.version == version:
            return known
        try:
            rig = load_rig(path)
        except RigtrackError as error:
            return RigFile(path, version, problem=str(error), address=_address_in(content))
        return RigFile(path, version, rig, address=str(Address.parse(rig.stream.address).from_here))

    def would_hold(self, wire_path: str | None) -> bool:
        """Whether the path that a daemon gives for its rig file is in this folder, be the file there or not."""
        return wire_path is not None and str(Path(wire_path).parent) == path_on_wire(self._folder.root / RIGS)

    def path_for(self, name: str) -> Path:
        return self._folder.inside(f"{RIGS}/{name}.toml")

    def log_of(self, file: RigFile) -> Path:
        return self._folder.inside(file.path.with_suffix(".log"))

    def remove(self, file: RigFile) -> Path:
        """Move a rig file and its log out of the list, and return the folder that then holds them."""
        place = self._folder.inside(f"{REMOVED}/{file.path.stem} {time.strftime('%Y%m%d-%H%M%S')}")
        place.mkdir(parents=True)
        for path in (file.path, file.path.with_suffix(".log")):
            with suppress(FileNotFoundError):
                path.rename(place / path.name)
        return place

    @property
    def models_folder(self) -> Path:
        return self._folder.root / MODELS

    def models(self) -> list[str]:
        """The names of the folders in `MODELS`, without those that hold a link or are one."""
        names = []
        for path in sorted(self.models_folder.glob("[!.]*")):
            with suppress(RigtrackError):
                if self._folder.recording(path).is_dir():
                    names.append(path.name)
        return names


def _address_in(content: bytes) -> str | None:
    """The stream's address in a file with a mistake elsewhere, so that its running daemon stays in view."""
    line = _ADDRESS_LINE.search(content)
    if line is None:
        return None
    try:
        return str(Address.parse(line[1].decode()).from_here)
    except ValueError:
        return None
