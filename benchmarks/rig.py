"""A daemon on the simulated camera, for the benchmarks that command one."""

import subprocess
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil
from common import RIGTRACK, write_rig

from rigtrack.core.controller import Controller


@contextmanager
def daemon(work: Path) -> Iterator[tuple[psutil.Process, Controller, str]]:
    """One ant at 1280×720 and 60 Hz, with every default. Yields its process, a controller and its stream's address."""
    address, control = write_rig(work, 1280, 720, 60, 1)
    command = [RIGTRACK, "daemon", work / "rig.toml"]
    with (
        (work / "log").open("a") as log,
        subprocess.Popen(command, stderr=log, start_new_session=True) as process,
        Controller(control, timeout_s=180) as rig,
    ):
        try:
            rig.status()
            yield psutil.Process(process.pid), rig, address
        finally:
            process.terminate()


def memory_mb(process: psutil.Process, with_children: bool = True) -> tuple[float, float]:
    """Resident in it and its children: their own and shared memory, and that plus the files that they map.

    The kernel drops and reloads a library's pages as it likes, so only the first tells whether memory is flat.
    """
    own, mapped = 0, defaultdict(int)
    for region in (region for one in (process, *process.children() * with_children) for region in one.memory_maps()):
        own += region.anonymous + region.swap
        mapped[region.path] = max(mapped[region.path], region.rss - region.anonymous)
    shared = sum(size for path, size in mapped.items() if path.startswith("/dev/shm"))
    return (own + shared) / 1e6, (own + sum(mapped.values())) / 1e6
