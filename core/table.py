"""The table of a seam's implementations: its cameras, animals, analyses or sinks."""

from collections.abc import Iterator, Mapping
from pkgutil import resolve_name
from typing import Generic, TypeVar, cast

from .errors import RigtrackError

Entry = TypeVar("Entry")


class Table(Generic[Entry]):
    """Implementations by name, in a fixed order.

    One that is given as text, "module:attribute", is imported only when it is first asked for. Listing the names
    therefore costs nothing, and a command loads no library that it does not use.
    """

    def __init__(self, subject: str, entries: Mapping[str, Entry | str]) -> None:
        self._subject = subject
        self._entries = dict(entries)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self._entries)

    def add(self, name: str, entry: Entry | str) -> None:
        """Add an implementation from outside rigtrack. Do so at the top of the main script, which children load too."""
        if name in self._entries:
            raise RigtrackError(f"There is already a {self._subject} called {name!r}. Choose another name.")
        self._entries[name] = entry

    def __getitem__(self, name: str) -> Entry:
        if name not in self._entries:
            raise RigtrackError(f"There is no {self._subject} called {name!r}. Choose from: {', '.join(self.names)}.")
        entry = self._entries[name]
        return cast(Entry, resolve_name(entry) if isinstance(entry, str) else entry)

    def __contains__(self, name: object) -> bool:
        return name in self._entries

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)
