"""Telling the reports and exports that rigtrack wrote from the user's files, so that only the first are replaced.

A folder that rigtrack writes them into gets a hidden ledger with the checksum of each. A file is rigtrack's own for as
long as it matches its entry.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

import msgspec
from filelock import FileLock

from .errors import RigtrackError
from .files import drafting, file_checksum, put_in_place, read_replaceable, replacing

BOOKKEEPING = ".rigtrack"
LEDGER = f"{BOOKKEEPING}/written.json"
LEDGER_LOCK = f"{BOOKKEEPING}/written.lock"

Ledger = dict[str, list[str]]
"""SHA-256 checksums by path within the folder. A file that is being replaced has two, so a crash disowns neither."""


def written_names(folder: Path) -> set[str]:
    """The paths within `folder` of the files that rigtrack has written there, changed since or not."""
    return set(_read_ledger(folder))


def check_replaceable(folder: Path, names: Iterable[str]) -> None:
    """Refuse if any of these files exists and is not exactly as rigtrack wrote it."""
    ledger = _read_ledger(folder)
    _refuse([folder / name for name in names if not _is_replaceable(folder / name, ledger.get(name, []))])


def write_own_files(folder: Path, contents: Mapping[str, bytes], outdated: Iterable[str] = ()) -> None:
    """Write all the files in order, or none if that would overwrite a file of the user's.

    Of the `outdated` files, those that are rigtrack's own are deleted.
    """
    check_replaceable(folder, contents)
    with ExitStack() as stack:
        drafts = {}
        for name, content in contents.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            drafts[name] = stack.enter_context(drafting(folder / name))
            drafts[name].write_bytes(content)
        _adopt(folder, drafts, outdated)


@contextmanager
def replacing_own(path: Path) -> Iterator[Path]:
    """Yield a draft's path to write to, which then becomes `path` unless that is a file of the user's."""
    check_replaceable(path.parent, [path.name])
    path.parent.mkdir(parents=True, exist_ok=True)
    with drafting(path) as draft:
        yield draft
        _adopt(path.parent, {path.name: draft}, outdated=())


def _adopt(folder: Path, drafts: Mapping[str, Path], outdated: Iterable[str]) -> None:
    checksums = {name: file_checksum(draft) for name, draft in drafts.items()}
    (folder / BOOKKEEPING).mkdir(exist_ok=True)
    with FileLock(folder / LEDGER_LOCK):
        check_replaceable(folder, drafts)
        ledger = _read_ledger(folder)
        for name, checksum in checksums.items():
            ledger[name] = [*ledger.get(name, []), checksum]
        _write_ledger(folder, ledger)
        for name in outdated:
            if name in ledger and _is_replaceable(folder / name, ledger[name]):
                (folder / name).unlink(missing_ok=True)
                del ledger[name]
        for name, draft in drafts.items():
            put_in_place(draft, folder / name)
            ledger[name] = [checksums[name]]
        _write_ledger(folder, ledger)


def _is_replaceable(path: Path, own_checksums: list[str]) -> bool:
    if not path.exists():
        return True
    if not path.is_file():
        return False
    if path.stat().st_size == 0:  # It holds nothing to lose, and is what a script that reserves a name leaves.
        return True
    return bool(own_checksums) and file_checksum(path) in own_checksums


def _refuse(paths: list[Path]) -> None:
    if paths:
        raise RigtrackError(
            f"Nothing is overwritten that rigtrack did not write, or that has been changed since: "
            f"{', '.join(map(str, paths))}. Move or rename what you want to keep, or choose another --out."
        )


def _read_ledger(folder: Path) -> Ledger:
    """Without a readable ledger, every file counts as the user's."""
    try:
        return msgspec.json.decode(read_replaceable(folder / LEDGER), type=Ledger)
    except (FileNotFoundError, NotADirectoryError, msgspec.DecodeError, UnicodeDecodeError):
        return {}


def _write_ledger(folder: Path, ledger: Ledger) -> None:
    with replacing(folder / LEDGER) as draft:
        draft.write_bytes(msgspec.json.format(msgspec.json.encode(ledger)))
