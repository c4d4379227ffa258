"""The dashboard in a real browser, against real daemons."""

import io
import re
import zipfile
from contextlib import suppress

import psutil
import pytest
from browser import COUNT_PIXELS, choose, enter, go_to, press, see, shot
from daemons import are_gone, daemon
from film import Film
from playwright.sync_api import expect
from rigs import SMALL_ANT, eventually, rigtrack, running
from worms import film

from rigtrack.core.config import load_rig
from rigtrack.core.controller import Controller
from rigtrack.core.ports import free_port
from rigtrack.core.recording.edits import Metadata, append_edits
from rigtrack.daemon.finishing import finish
from rigtrack.dashboard.server import Setup, serving
from rigtrack.offline.recordings import open_recording


def picture(page):
    return page.get_by_alt_text("The rig's picture")


def click_at(page, *points_px):
    """In the pixels of a frame that is 1280 wide."""
    for count, point in enumerate(points_px, 1):
        scale = picture(page).bounding_box()["width"] / 1280
        page.locator(".frame").click(
            position={axis: (value + 0.5) * scale for axis, value in zip("xy", point, strict=True)}
        )
        see(page, f"{count} so far")


def daemons_in(folder):
    return [
        one
        for one in psutil.process_iter(["cmdline"])
        if any(str(folder / "rigs") in word for word in one.info["cmdline"] or ())
    ]


@pytest.fixture
def folder(tmp_path):
    """For recordings. The daemons of the rig files in it are ended afterwards."""
    yield tmp_path
    for process in daemons_in(tmp_path):
        with suppress(psutil.Error):
            process.kill()


def test_a_new_user_gets_from_a_camera_to_a_report(folder, page):
    address = f"tcp://127.0.0.1:{free_port()}"
    with serving(Setup(str(folder), {address: None}, free_port())) as url, Controller(address) as rig:
        page.goto(url)
        see(page, "Unreachable")
        go_to(page, "Set up")
        press(page, "Look for cameras")
        see(page, "Found 0")
        shot(page, "new rig")
        press(page, "Start a daemon for it")
        see(page, "Contrast to noise")
        assert eventually(lambda: picture(page).evaluate(COUNT_PIXELS, "magenta") > 20)
        shot(page, "setup")
        enter(page, "Exposure", 2)
        press(page, "Apply")
        see(page, "Parts are white")
        enter(page, "Exposure", 1)
        press(page, "Apply")
        expect(page.get_by_text("Parts are white")).to_be_hidden()

        choose(page, "Zones")
        page.get_by_text("Circle").click()
        see(page, "three points")
        click_at(page, (500, 300), (700, 300), (600, 400))
        enter(page, "Its name", "food")
        shot(page, "zones")
        press(page, "Add the zone")
        see(page, "Remove")
        choose(page, "Arenas")
        see(page, "sought only inside")
        page.get_by_text("Rectangle").click()
        see(page, "opposite corners")
        click_at(page, (1100, 690), (180, 30))
        press(page, "Add the arena")
        see(page, "under another arena")
        press(page, "Replace the old one")
        see(page, "0 so far")
        choose(page, "Scale")
        see(page, "Lay a ruler")
        click_at(page, (200, 360), (1000, 360))
        enter(page, "Distance between them (mm)", 204)
        press(page, "Set the scale")
        see(page, "The scale is 0.25")
        choose(page, "Tracking")
        enter(page, "Threshold (grey levels)", 44)
        press(page, "Apply")
        expect(page.locator(".pairs")).to_contain_text(re.compile(r"Threshold\s*44"))
        see(page, "not saved")
        press(page, "Save to the rig file")
        see(page, "The rig file has these settings")
        saved = load_rig(folder / "rigs" / "rig1.toml")
        assert (saved.tracking.threshold, saved.zones[0].name, saved.recording.folder.resolve()) == (44, "food", folder)
        assert saved.zones[0].circle_px == pytest.approx((600, 300, 100), abs=3)
        assert saved.arenas[-1].rectangle_px == pytest.approx((180, 30, 920, 660), abs=3)
        assert saved.calibration.mm_per_px == pytest.approx(204 / 800, rel=0.005)

        go_to(page, "Live")
        enter(page, "Name", "first ant")
        enter(page, "Metadata", "colony = **A**")
        press(page, "Start recording")
        see(page, "rig1: first ant")
        enter(page, "What is happening", "odour on")
        expect(page.get_by_text("Recording", exact=True)).to_be_visible()
        press(page, "Mark")
        see(page, "Marked at")
        see(page, "Running speed")
        assert eventually(lambda: picture(page).evaluate(COUNT_PIXELS, "blue") > 400)
        shot(page, "live")
        go_to(page, "Rigs")
        see(page, "Disk left")
        shot(page, "rigs")
    # Neither the dashboard's death nor its return touches the recording, and it shows what came before it.
    with serving(Setup(str(folder), {}, free_port())) as url, Controller(address) as rig:
        before_s = rig.status().time_s
        page.goto(f"{url}/live")
        minutes, seconds = re.search(r"to (\d+):(\d+)", page.get_by_text("from its start to").inner_text()).groups()
        assert 60 * int(minutes) + int(seconds) >= before_s - 1
        page.get_by_text("Stop recording").click()
        press(page, "Stop now")
        see(page, "The last report is on the rig")
        go_to(page, "Recordings")
        report = page.frame_locator("iframe").locator("body")
        for text in ("first ant", "odour on", "colony: **A**", "ran until it was stopped"):
            expect(report).to_contain_text(text)
        shot(page, "recordings")
        choose(page, "Video")
        press(page, "Next frame")
        assert eventually(lambda: page.locator("[data-testid=stImage] img").evaluate(COUNT_PIXELS, "blue") > 30)
        expect(page.get_by_text("pixels are not in this folder")).to_be_hidden()
        shot(page, "video")
    assert open_recording(folder / "first ant").manifest.frames_dropped == 0


def test_a_dead_rig_or_dashboard_never_looks_live_and_a_rigs_name_stays_text(folder, page):
    name = "**a** <i>b</i> :red[c]"
    with (
        daemon(folder, f"name = '{name}'\n{SMALL_ANT}") as bench,
        serving(Setup(str(folder), {bench.address: None}, free_port())) as url,
    ):
        page.goto(url)
        see(page, name)
        expect(page.locator(".frame:not(.stale)")).to_be_visible()
        with bench.fault("unplugged"):
            see(page, "The camera is not there")
            see(page, "No new frames")
        expect(page.locator(".frame:not(.stale)")).to_be_visible()
        bench.process.kill()
        see(page, "Unreachable")
        see(page, "The rig does not answer")
        shot(page, "dead")
        with daemon(folder, like=bench):
            see(page, "Previewing")
            expect(page.locator(".frame:not(.stale)")).to_be_visible()
    see(page, "The dashboard does not answer")


def test_recordings_are_filtered_corrected_downloaded_and_compared(folder, page):
    for seed in range(4):
        recording = film(folder / "rig" / f"worm {seed}", 40, 3, seed=seed).recording
        append_edits(recording.folder, [Metadata(key="strain", value="N2" if seed < 2 else "unc-25")])
        finish(recording.folder)
    Film(seconds=1).save(folder / "film.mkv")
    assert rigtrack("track", folder / "film.mkv", "--out", folder / "blob").returncode == 0
    head_x = open_recording(folder / "rig" / "worm 1").tracks["points_x_px"][0][0]
    with serving(Setup(str(folder), {f"tcp://127.0.0.1:{free_port()}": None}, free_port())) as url:
        page.goto(f"{url}/recordings")
        see(page, "5 of 5 recordings")
        choose(page, "Video")
        press(page, "Next frame")
        expect(page.locator("[data-testid=stImage] img")).to_be_visible()
        expect(page.get_by_text("pixels are not in this folder")).to_be_hidden()
        enter(page, "Filter", "STRAIN=n2 worm")
        see(page, "2 of 5 recordings")
        see(page, "pixels are not in this folder")
        choose(page, "Correct")
        press(page, "Flip head and tail")
        see(page, "Head and tail of track 0 were exchanged")
        enter(page, "Metadata", "strain = N2\nage = 3")
        press(page, "Save and report again")
        see(page, "age was set to 3")
        press(page, "Exclude")
        see(page, "needs its reason")
        enter(page, "Reason", "dried out")
        press(page, "Exclude")
        see(page, "Track 0 was excluded: dried out")
        shot(page, "correct")
        edited = open_recording(folder / "rig" / "worm 1")
        assert (edited.tracks["points_x_px"][0][-1], edited.excluded) == (head_x, {0: "dried out"})
        assert "dried out" in (edited.folder / "report.html").read_text("utf-8")
        choose(page, "Download")
        with page.expect_download() as table:
            press(page, "Tracks as CSV")
        with page.expect_download() as archive:
            press(page, "All but the video, as ZIP")
        assert len(table.value.path().read_text().splitlines()) == len(edited.tracks) + 1
        assert {"tracks.parquet", "edits.jsonl", "report.html"} <= set(
            zipfile.ZipFile(io.BytesIO(archive.value.path().read_bytes())).namelist()
        )

        go_to(page, "Compare")
        enter(page, "Filter", "worm")
        see(page, "4 of 5 recordings")
        press(page, "Compare them")
        expect(page.frame_locator("iframe").locator("body")).to_contain_text("3 animals in 2 groups; 1 excluded")
        shot(page, "compare")


def test_a_watcher_sees_all_and_can_change_nothing(folder, page, monkeypatch):
    monkeypatch.setenv("RIGTRACK_PASSWORD", "just looking")
    monkeypatch.setenv("RIGTRACK_CONTROL_PASSWORD", "in charge")
    with daemon(folder) as bench, serving(Setup(str(folder), {bench.address: None}, free_port())) as url:
        page.goto(url)
        shot(page, "login")
        for password, may_start in (("just looking", False), ("in charge", True)):
            page.goto(f"{url}/login")
            enter(page, "Password", password)
            press(page, "Sign in")
            go_to(page, "Live")
            expect(page.locator(".frame:not(.stale)")).to_be_visible()
            expect(page.get_by_role("button", name="Start recording")).to_be_enabled(enabled=may_start)
        press(page, "Start recording")
        assert eventually(lambda: bench.rig.status().state == "recording")


def test_the_demo_shows_a_growing_trail_on_loopback_and_says_where_the_report_is(tmp_path, page):
    with running("demo", "--duration", 600, "--out", tmp_path / "demo") as demo:
        page.goto(re.fullmatch(r"Dashboard: (\S+)\n", demo.stdout.readline())[1])
        see(page, str(tmp_path / "demo" / "report.html"))
        assert eventually(lambda: picture(page).evaluate(COUNT_PIXELS, "blue") > 600)
        family = [psutil.Process(demo.pid), *psutil.Process(demo.pid).children(recursive=True)]
        links = [link for process in family for link in process.net_connections()]
        assert {end.ip for link in links for end in (link.laddr, link.raddr) if end} == {"127.0.0.1"}
    assert are_gone(family)
