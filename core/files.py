"""Writing a file so that a crash leaves either all of it or what was there before."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

DRAFT_PATTERN = ".*.part.*"
"""Matches the drafts that a killed program has left."""
MOVE_ATTEMPTS = 20
MOVE_RETRY_S = 0.1


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft's path to write to. `path` then becomes the whole draft, or stays as it was."""
    with drafting(path) as draft:
        yield draft
        put_in_place(draft, path)


@contextmanager
def drafting(path: Path) -> Iterator[Path]:
    """Yield a hidden path beside `path`, and delete whatever is left there afterwards."""
    # The suffix is kept, because some libraries choose a format by it.
    draft = path.with_name(f".{path.stem}.{os.getpid()}-{threading.get_native_id()}.part{path.suffix}")
    try:
        yield draft
    finally:
        draft.unlink(missing_ok=True)


def put_in_place(draft: Path, path: Path) -> None:
    """Sync the draft to the disk, and move it over `path`."""
    with draft.open("rb+") as written:
        os.fsync(written.fileno())
    # Windows refuses for as long as a collector, a dashboard or a virus scanner has either file open.
    for _ in range(MOVE_ATTEMPTS):
        with suppress(PermissionError):
            draft.replace(path)
            return
        time.sleep(MOVE_RETRY_S)
    draft.replace(path)
