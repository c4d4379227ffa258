"""The list of rigs, while their files change underneath it."""

import pytest
from lab import NORTH, write_rig_file
from rigs import PATIENCE_S, eventually, running

from rigtrack.core.controller import Controller
from rigtrack.core.errors import RigtrackError
from rigtrack.dashboard.server.recordings_folder import RecordingsFolder
from rigtrack.dashboard.server.rigs import Rigs


def test_a_running_rig_stays_in_the_list_when_its_file_is_renamed_or_deleted(tmp_path):
    file = tmp_path / "rigs" / "north.toml"
    address = write_rig_file(file, NORTH)
    rigs = Rigs({}, RecordingsFolder(tmp_path))

    def listed():
        return [(rig.id, rig.name, rig.is_running) for rig in rigs.all()]

    with running("daemon", file), Controller(address, timeout_s=PATIENCE_S) as rig:
        rig.status()
        assert eventually(lambda: listed() == [("north", "north", True)])
        renamed = file.rename(file.with_name("west.toml"))
        assert listed() == [(address, "north", True), ("west", "west", False)]
        renamed.rename(file)
        assert listed() == [("north", "north", True)]
        file.unlink()
        assert eventually(lambda: rigs.find(address).status.rig_file.problem)
        assert listed() == [(address, "north", True)]


def test_an_older_page_does_not_remove_a_rig_that_has_taken_the_same_name(tmp_path):
    file = tmp_path / "rigs" / "rig1.toml"
    write_rig_file(file, NORTH)
    rigs = Rigs({}, RecordingsFolder(tmp_path))
    version_seen = rigs.find("rig1").file.version
    write_rig_file(file, NORTH.replace("ant", "worm"))
    newcomer = rigs.find("rig1")
    with pytest.raises(RigtrackError, match="changed since the page was drawn"):
        rigs.remove(newcomer, version_seen)
    assert file.exists()
    assert (rigs.remove(newcomer, newcomer.file.version) / file.name).exists()
    assert rigs.all() == []
