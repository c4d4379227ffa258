"""The rigs that a dashboard shows: those at the addresses it was given, and those with a rig file in its folder."""

import threading
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ...core.config.rig_files import change_settings, path_on_wire, write_new
from ...core.errors import RigtrackError
from ...core.net.addresses import MAX_PORT, Address
from ...core.net.commands import check_name
from ...core.net.ports import free_port
from ...core.wire import DEFAULT_ADDRESS, Status
from .daemons import Daemon, OfferedCamera, is_listening, log_tail
from .feed import Feed
from .recordings_folder import RecordingsFolder
from .rig_folder import RigFile, RigFolder
from .running_report import RunningReport
from .setting_names import SettingValues

CHANGED_SINCE_DRAWN = "The rig or its file has changed since the page was drawn. Look at it again."


@dataclass(frozen=True)
class KnownRig:
    """One rig in the dashboard's list."""

    id: str
    """Its rig file's name if it has one in the dashboard's folder, and else its stream's address."""
    name: str
    feed: Feed | None
    """None if its file gives no address, or if another rig's daemon was last heard there."""
    file: RigFile | None = None

    @property
    def target(self) -> str:
        """Tells its forms from those of other rigs, including one that takes its address."""
        return f"rig {self.id} {self.name}"

    @property
    def last_status(self) -> Status | None:
        return self.feed.status if self.feed else None

    @property
    def status(self) -> Status | None:
        """The rig's present status, or None unless it is answering."""
        return self.feed.status if self.feed and self.feed.is_reachable else None

    @property
    def is_running(self) -> bool:
        """Whether its daemon is answering, and has not said that it is ending."""
        status = self.status
        return status is not None and status.state != "ended"

    def answering(self) -> Feed:
        """The rig's feed, through which to send a command. Raises if the rig is not answering."""
        if self.feed is None or not self.feed.is_reachable:
            raise RigtrackError("The rig does not answer. Check that its daemon runs, under Set up.")
        return self.feed


class Change(NamedTuple):
    """A change of settings that was made under Set up, with the values by their dotted names."""

    description: str
    before: SettingValues
    after: SettingValues
    is_in_file: bool = False
    """Whether it was made in the rig file, with a restart, and not over the wire."""


class Rigs:
    def __init__(self, given: Mapping[str, str | None], folder: RecordingsFolder) -> None:
        """`given` has the key's path, if any, for each stream's address."""
        self.feeds = {address: Feed(address, key) for address, key in given.items()}
        """Each feed by its stream's address."""
        self.folder = RigFolder(folder)
        self.histories: defaultdict[str, list[Change]] = defaultdict(list)
        """What can be undone, by each rig's `target`, with the latest change last."""
        self._given = list(given)
        self._lock = threading.RLock()
        self._daemons: dict[str, Daemon] = {}
        """Those that were started from here, by their rig's id."""
        self._restarting: set[str] = set()
        self._running_reports: dict[str, RunningReport] = {}
        self.all()  # This starts the feeds of the rigs that have a file.

    def all(self) -> list[KnownRig]:
        """Every rig, in an order that holds. The default address is left out while it is silent and others exist."""
        with self._lock:
            with_files = [self._rig_of(file) for file in self.folder.files()]
        claimed = {rig.feed for rig in with_files}
        unclaimed = [feed for feed in self.feeds.values() if feed not in claimed]
        by_address = [_rig_at(feed) for feed in unclaimed if feed.address in self._given or self._has_lost_file(feed)]
        known = [rig for rig in by_address if rig.last_status or rig.id != DEFAULT_ADDRESS] + with_files
        return known or by_address

    def find(self, rig_id: str | None) -> KnownRig | None:
        return next((rig for rig in self.all() if rig.id == rig_id), None)

    def create(self, name: str, camera: OfferedCamera, animal: str, count: int | None) -> KnownRig:
        """Write a new rig's file, and start its daemon."""
        check_name(name)
        with self._lock:
            path = self.folder.path_for(name)
            if name.casefold() in {rig.name.casefold() for rig in self.all()} or path.exists():
                raise RigtrackError(f"There is a rig called {name!r} already. Choose another name.")
            address, control = self._free_addresses()
            path.parent.mkdir(parents=True, exist_ok=True)
            write_new(path, camera.kind, animal)
            settings = {"camera.device": camera.device, "tracking.count": count, "recording.folder": ".."}
            change_settings(path, settings | {"stream.address": address, "stream.control": control})
            rig = self._rig_of(self.folder.read(path))
            self.start(rig)
            return rig

    def start(self, rig: KnownRig) -> None:
        """Start the daemon of a rig that has a file, unless it runs or is being started."""
        with self._lock:
            if not (rig.is_running or self.is_starting(rig)):
                self.launch(rig)

    def launch(self, rig: KnownRig) -> Daemon:
        """Start a daemon on the rig's file as it is now, and return it at once. Raises if its ports are in use."""
        with self._lock:
            file = self.file_now(rig)
            if is_listening(file.checked().stream):
                raise RigtrackError(
                    f"Another program or rig is using {file.address} or the rig's control address. End it, or give "
                    f"other addresses under [stream] in {file.path}."
                )
            if file.address in self.feeds:
                self.feeds[file.address].forget()
            self._daemons[rig.id] = Daemon(file.path, self.folder.log_of(file))
            return self._daemons[rig.id]

    def remove(self, rig: KnownRig, file_version_seen: str | None) -> Path:
        """Take a rig whose daemon has ended off the list. Returns the folder that keeps its file and log."""
        with self._lock:
            file = self.file_now(rig)
            if file.version != file_version_seen:
                raise RigtrackError(CHANGED_SINCE_DRAWN)
            holds_ports = rig.feed is not None and file.rig is not None and is_listening(file.rig.stream)
            if rig.is_running or self.is_starting(rig) or holds_ports:
                raise RigtrackError("The rig's daemon is still running. End it first.")
            place = self.folder.remove(file)
            self.histories.pop(rig.target, None)
            self._daemons.pop(rig.id, None)
            if rig.feed:
                rig.feed.forget()
            return place

    def running_report(self, feed: Feed) -> RunningReport:
        """The figures of a rig's running recording, which all its viewers share."""
        with self._lock:
            if feed.address not in self._running_reports:
                self._running_reports[feed.address] = RunningReport(feed)
            return self._running_reports[feed.address]

    def file_now(self, rig: KnownRig) -> RigFile:
        """Read the rig's file again. Raises if the rig has none in the dashboard's folder."""
        if rig.file is None:
            raise RigtrackError("This rig's file is not in the dashboard's folder. Change it at the rig.")
        return self.folder.read(rig.file.path)

    @contextmanager
    def restarting(self, rig: KnownRig) -> Iterator[None]:
        """Keep other viewers from starting, changing or removing the rig while its file changes."""
        with self._lock:
            if self.is_starting(rig):
                raise RigtrackError("The rig's daemon is being started. Wait for it.")
            self._restarting.add(rig.id)
        try:
            yield
        finally:
            self._restarting.discard(rig.id)

    def is_starting(self, rig: KnownRig) -> bool:
        """Whether the rig is being restarted, or was started from here, runs, and has not been heard since."""
        if rig.id in self._restarting:
            return True
        daemon = self._daemons.get(rig.id)
        if daemon is None or not daemon.is_alive:
            return False
        return rig.feed is None or rig.feed.heard_s < daemon.started_s

    def log_tail(self, rig: KnownRig) -> str:
        """The last that the daemon of a rig with a file has said."""
        daemon = self._daemons.get(rig.id)
        with suppress(OSError, RigtrackError):
            if rig.file:
                return log_tail(self.folder.log_of(rig.file), daemon.log_offset if daemon else 0)
        return ""

    def _has_lost_file(self, feed: Feed) -> bool:
        """Whether a daemon answers there whose file was in the folder. It may be recording, so it stays in the list."""
        status = feed.status
        return status is not None and feed.is_reachable and self.folder.would_hold(status.rig_file.path)

    def _rig_of(self, file: RigFile) -> KnownRig:
        """The rig of a file. Its running daemon is found even if the file now gives another address, or none."""
        path = path_on_wire(file.path)
        for feed in self.feeds.values():
            status = feed.status
            if status and status.rig_file.path == path and (feed.is_reachable or feed.address == file.address):
                return KnownRig(file.name, status.rig, feed, file)
        name = file.rig.name if file.rig else file.name
        if file.address is None:
            return KnownRig(file.name, name, None, file)
        if file.address not in self.feeds:
            # A new dictionary, since other threads may be going through the old one.
            self.feeds = self.feeds | {file.address: Feed(file.address, None)}
        feed = self.feeds[file.address]
        status = feed.status
        # A rig that was started for one recording tells no path.
        is_own = status is None or (status.rig_file.path is None and status.rig == name)
        return KnownRig(file.name, name, feed if is_own else None, file)

    def _free_addresses(self) -> tuple[str, str]:
        """A stream's and a control address that no rig has.

        A silent one that the dashboard was told to watch comes first, so that a lone rig is where commands look.
        """
        streams = [file.rig.stream for file in self.folder.files() if file.rig]
        taken = {Address.parse(address).port for stream in streams for address in (stream.address, stream.control)}
        wanted = 0
        for address in self._given:
            given = Address.parse(address)
            feed = self.feeds[address]
            is_unused = given.port not in taken and feed.status is None and not feed.key
            if not wanted and given.is_loopback and is_unused:
                wanted = given.port
            else:
                taken.add(given.port)
        port = _free_port_besides(taken, wanted)
        control_port = _free_port_besides(taken | {port}, min(port + 1, MAX_PORT))
        return f"tcp://127.0.0.1:{port}", f"tcp://127.0.0.1:{control_port}"


def _rig_at(feed: Feed) -> KnownRig:
    """A rig that is known only by its stream's address."""
    status = feed.status
    return KnownRig(feed.address, status.rig if status else feed.address, feed)


def _free_port_besides(taken: set[int], wanted: int) -> int:
    port = free_port(wanted)
    while port in taken:
        port = free_port()
    return port
