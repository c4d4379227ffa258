"""Changing a rig's settings from Set up, and undoing that.

Most settings change over the wire. The camera's region, rate and trigger, and the model, hold for a daemon's whole run,
and the wire never carries a path. These change in the rig file, if that is in the dashboard's folder, and the daemon is
started again.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from ...core.config.rig import Rig
from ...core.config.rig_files import change_settings, written_settings
from ...core.errors import RigtrackError
from ...core.net.commands import Quit, Save, Set
from ...core.wire import Status
from .daemons import is_listening
from .rig_folder import RigFile
from .rigs import CHANGED_SINCE_DRAWN, Change, KnownRig, Rigs
from .setting_names import SettingValues, labels_of, with_labels

KEPT_CHANGES = 100
POLL_S = 0.1
END_TIMEOUT_S = 60.0
START_TIMEOUT_S = 300.0
"""The first start on a slow machine compiles the tracker."""
_CHANGED_SINCE = "Someone has changed that since, so it can no longer be undone."


class Versions(NamedTuple):
    """What a viewer saw: the settings in use if the daemon was running, and the rig file if it is the dashboard's."""

    settings: str | None
    file: str | None


def change_in_use(rigs: Rigs, rig: KnownRig, description: str, wanted: SettingValues, seen: Versions) -> None:
    """Change settings of the running daemon, and note the change for `undo`."""
    before = rig.answering().describe().settings
    changes = {name: value for name, value in wanted.items() if value != before.get(name)}
    if not changes:
        return
    after = _set(rig, changes, seen)
    names = [name for name in after if after[name] != before[name]]
    if names:
        _note(rigs, rig, Change(description, _only(names, before), _only(names, after)))


def change_in_file(
    rigs: Rigs,
    rig: KnownRig,
    description: str,
    plan: Callable[[Rig], SettingValues],
    seen: Versions,
    left_to_camera: SettingValues,
) -> SettingValues:
    """Write the changes that `plan` makes to the saved rig, restart its daemon if that runs, and return the changes.

    A camera keeps a setting that the file leaves out. `left_to_camera` has the present values of those, for `undo`.
    """
    before, after = _rewrite(rigs, rig, lambda file: plan(file.checked()), seen, left_to_camera)
    _note(rigs, rig, Change(description, before, after, is_in_file=True))
    return after


def undo(rigs: Rigs, rig: KnownRig, change: Change, seen: Versions) -> None:
    """Take back the rig's latest change, unless its settings have been changed again in some other way."""
    history = rigs.histories[rig.target]
    if not history or history[-1] is not change:
        raise RigtrackError("That is no longer the latest change. Look at the settings again.")

    def check_unchanged(values: SettingValues) -> None:
        if _only(list(change.after), values) != change.after:
            history.remove(change)
            raise RigtrackError(_CHANGED_SINCE)

    def plan(file: RigFile) -> SettingValues:
        check_unchanged(written_settings(file.path, change.after))
        return change.before

    if change.is_in_file:
        _rewrite(rigs, rig, plan, seen, {})
    else:
        check_unchanged(rig.answering().describe().settings)
        _set(rig, change.before, seen)
    history[:] = [other for other in history if other is not change]


def _set(rig: KnownRig, changes: SettingValues, seen: Versions) -> SettingValues:
    """Send changes to the daemon, which refuses them if its settings are not those seen. Returns all its settings."""
    if seen.settings is None:
        raise RigtrackError("The rig's daemon has started since the page was drawn. Look at its settings again.")
    with _naming_fields():
        return rig.answering().ask(Set(changes, rig=rig.name, settings_version=seen.settings), SettingValues)


@contextmanager
def _naming_fields() -> Iterator[None]:
    """Have a refusal call each setting what its field is called."""
    try:
        yield
    except RigtrackError as error:
        raise RigtrackError(with_labels(str(error))) from None


def _rewrite(
    rigs: Rigs,
    rig: KnownRig,
    plan: Callable[[RigFile], SettingValues],
    seen: Versions,
    left_to_camera: SettingValues,
) -> tuple[SettingValues, SettingValues]:
    """Write the planned changes to the rig file, and restart the daemon if it runs. If it refuses, all is put back.

    Returns the changed settings as they were, and as they are.
    """
    with rigs.restarting(rig):
        is_running = seen.settings is not None
        file = rigs.file_now(rig)
        if file.version != seen.file:
            raise RigtrackError(CHANGED_SINCE_DRAWN)
        if not is_running and rig.feed and is_listening(file.checked().stream):
            raise RigtrackError(CHANGED_SINCE_DRAWN)
        if is_running:
            _save_first(rig, seen)
            file = rigs.file_now(rig)
        changes = plan(file)
        written = written_settings(file.path, changes)
        before = {name: left_to_camera.get(name) if value is None else value for name, value in written.items()}
        with _naming_fields():
            change_settings(file.path, changes)
        if is_running:
            try:
                _end_daemon(rig, file, seen)
            except RigtrackError:
                change_settings(file.path, written)
                raise
            if not _start_daemon(rigs, rig):
                reason = with_labels(rigs.log_tail(rig))
                _put_back(rigs, rig, file, [before, written])
                raise RigtrackError(f"The daemon did not start with these settings, so they were put back.\n{reason}")
        return before, written_settings(file.path, changes)


def _put_back(rigs: Rigs, rig: KnownRig, file: RigFile, attempts: list[SettingValues]) -> None:
    """Start the daemon with the first of these settings that it takes. A camera may refuse a value that it reported."""
    for settings in attempts:
        change_settings(file.path, settings)
        if _start_daemon(rigs, rig):
            return


def _save_first(rig: KnownRig, seen: Versions) -> None:
    """Save the settings in use, which the restart would otherwise drop."""
    feed = rig.answering()
    status = feed.describe().status
    if status.reports_pending:
        raise RigtrackError("The rig is still making a report. Try again when that is done.")
    both = [name for name in status.rig_file.unsaved if name in status.rig_file.edited]
    if both:
        raise RigtrackError(
            f"Both this page and the rig file have changes to: {labels_of(both)}. Save or undo those made here first."
        )
    feed.ask(Save(rig=rig.name, settings_version=seen.settings), Status)


def _end_daemon(rig: KnownRig, file: RigFile, seen: Versions) -> None:
    rig.answering().ask(Quit(rig=rig.name, settings_version=seen.settings), Status)
    if not _wait_until(lambda: not is_listening(file.checked().stream), END_TIMEOUT_S):
        raise RigtrackError("The daemon is slow to end, so nothing was changed. Start it again once it has ended.")


def _start_daemon(rigs: Rigs, rig: KnownRig) -> bool:
    """Start the daemon, wait until it answers or gives up, and return whether it runs."""
    daemon = rigs.launch(rig)

    def has_answered() -> bool:
        found = rigs.find(rig.id)  # An edit to the file may have given it another address.
        return found is not None and found.is_running

    _wait_until(lambda: has_answered() or not daemon.is_alive, START_TIMEOUT_S)
    return daemon.is_alive


def _wait_until(is_so: Callable[[], bool], timeout_s: float) -> bool:
    deadline_s = time.monotonic() + timeout_s
    while not is_so():
        if time.monotonic() > deadline_s:
            return False
        time.sleep(POLL_S)
    return True


def _note(rigs: Rigs, rig: KnownRig, change: Change) -> None:
    history = rigs.histories[rig.target]
    history.append(change)
    del history[:-KEPT_CHANGES]


def _only(names: list[str], settings: SettingValues) -> SettingValues:
    return {name: settings.get(name) for name in names}
