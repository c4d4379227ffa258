"""Digests that tell whether a stored result still rests on the same settings, files and code."""

import hashlib
import os
from collections.abc import Iterable
from functools import cache
from importlib import resources
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

RESULT_LAYERS = "acquisition", "behaviour", "core", "daemon", "offline", "online"
"""The layers whose code can change a result."""


def fingerprint(settings: Any, files: Iterable[Path]) -> str:
    """A digest that changes with the settings, and with any file's size or time of change."""
    stats = []
    for path in sorted(files):
        stat = path.stat()
        stats.append((os.fsencode(path.resolve()), stat.st_size, stat.st_mtime_ns))
    return hashlib.sha256(msgspec.msgpack.encode([settings, stats], enc_hook=_plain)).hexdigest()[:32]


@cache
def code_digest() -> str:
    """A digest of rigtrack's source, since a checkout changes without its version.

    The layers are found as Python imports them, so the digest does not depend on where this module lies.
    """
    digest = hashlib.sha256()
    for layer in RESULT_LAYERS:
        folder = Path(str(resources.files(f"rigtrack.{layer}")))
        for path in sorted(folder.rglob("*.py"), key=Path.as_posix):
            digest.update(path.read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value.tobytes()
    return os.fsencode(value) if isinstance(value, Path) else dict(value)
