"""A dashboard with two real daemons, as a lab has them."""

from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlencode

import psutil
from rigs import PATIENCE_S, free_port, running

from rigtrack.core.controller import Controller
from rigtrack.dashboard.server.launching import Setup, serving

NORTH = '[camera]\nkind = "simulated"\nwidth = 640\nheight = 480\nfps = 20\n[tracking]\nanimal = "ant"\ncount = 1\n'
SOUTH = NORTH.replace("640", "480")
"""Its picture is square, which is the hardest to fit in a window."""


@dataclass
class LabRig:
    id: str
    file: Path
    rig: Controller
    settings: dict


@dataclass
class Lab:
    """The file of the rig north is in the dashboard's folder. The dashboard knows south only by its address."""

    url: str
    folder: Path
    north: LabRig
    south: LabRig

    def link(self, page_name, lab_rig, **choices):
        return f"{self.url}/{page_name}?{urlencode({'rig': lab_rig.id} | choices)}"

    def tidy(self):
        for one in (self.north, self.south):
            if one.rig.status().name:
                one.rig.stop()
            if one.rig.settings() != one.settings:
                one.rig.change(one.settings)
                one.rig.save()


def write_rig_file(path, text):
    """Returns its stream's address. The rig records into the folder above the file's."""
    address, control = (f"tcp://127.0.0.1:{free_port()}" for _ in range(2))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(
        f'{text}\n[recording]\nfolder = ".."\nvideo = "none"\n[stream]\naddress = "{address}"\ncontrol = "{control}"\n'
    )
    return address


def daemons_of(folder):
    """The daemons whose rig files are in this folder of the test's own."""
    return [
        process
        for process in psutil.process_iter(["cmdline"])
        if any(word.startswith(str(folder)) and word.endswith(".toml") for word in process.info["cmdline"] or ())
    ]


@contextmanager
def daemons_ended(folder):
    """The daemons that a dashboard starts outlive it, so they are ended here."""
    try:
        yield
    finally:
        for process in daemons_of(folder):
            with suppress(psutil.Error):
                process.kill()


@contextmanager
def two_rigs(root):
    folder = root / "recordings"
    files = folder / "rigs" / "north.toml", root / "elsewhere" / "rigs" / "south.toml"
    addresses = write_rig_file(files[0], NORTH), write_rig_file(files[1], SOUTH)
    with ExitStack() as stack:
        stack.enter_context(daemons_ended(root))
        for file in files:
            stack.enter_context(running("daemon", file))
        url = stack.enter_context(serving(Setup(str(folder), {addresses[1]: None}, free_port())))
        rigs = []
        for rig_id, file, address in zip(("north", addresses[1]), files, addresses, strict=True):
            rig = stack.enter_context(Controller(address, timeout_s=PATIENCE_S))
            rigs.append(LabRig(rig_id, file, rig, rig.settings()))
        yield Lab(url, folder, *rigs)
