"""The page Set up in a real browser, with two rigs and two people."""

import shutil

import pytest
from browser import (
    Freezer,
    button,
    choose,
    click,
    click_at,
    double_click,
    enter,
    field,
    fill,
    go_to,
    pick,
    picture,
    press,
    see,
    settle,
    shot,
)
from lab import daemons_of, write_rig_file
from playwright.sync_api import expect
from rigs import ROOT, VIKY, eventually

from rigtrack.core.config.loading import load_rig
from rigtrack.core.controller import Controller
from rigtrack.core.net.commands import Describe, Description

SAVED = "The rig file has these settings."
RESTART = "Save and restart the daemon"


def zones(*names):
    return [{"name": name, "circle_px": [100 + 60 * place, 200, 25]} for place, name in enumerate(names)]


def zone_names(lab_rig):
    return [zone["name"] for zone in lab_rig.rig.settings()["zones"]]


def test_points_and_a_distance_belong_to_their_rig(lab, page):
    page.goto(lab.link("setup", lab.north, step="Scale"))
    click_at(page, (100, 200), (500, 200), width_px=640)
    enter(page, "Distance between them (mm)", "8,0")
    pick(page, "Rig", "south")
    see(page, "0 so far")
    expect(field(page, "Distance between them (mm)")).to_have_value("")
    press(page, "Set the scale")
    see(page, "Click two marks on the picture")
    pick(page, "Rig", "north")
    see(page, "2 so far")
    shot(page, "scale")
    press(page, "Set the scale")
    see(page, "Takes back the change of the scale")
    assert lab.north.rig.settings()["calibration.mm_per_px"] == pytest.approx(0.02, rel=0.01)
    assert lab.south.rig.settings() == lab.south.settings


def test_a_double_click_adds_or_removes_one_zone_and_each_can_be_undone(lab, page):
    lab.north.rig.change({"zones": zones("a", "b", "c")})
    page.goto(lab.link("setup", lab.north, step="Zones"))
    for gap_ms, left in ((1000, ["b", "c"]), (0, ["c"])):
        double_click(page, button(page, "Remove").first, gap_ms)
        expect(button(page, "Remove")).to_have_count(len(left))
        settle(page)
        assert zone_names(lab.north) == left
    click_at(page, (300, 300), (400, 380), width_px=640)
    enter(page, "Its name", "C")
    press(page, "Add the zone")
    see(page, "Another zone is called")
    enter(page, "Its name", "")
    double_click(page, button(page, "Add the zone"), gap_ms=0)
    see(page, "Takes back the adding of the zone “zone 2”")
    assert zone_names(lab.north) == ["c", "zone 2"]
    shot(page, "zone list")

    page.reload()
    double_click(page, button(page, "Undo"), gap_ms=1000)
    see(page, "Takes back the removal of the zone “b”")
    assert zone_names(lab.north) == ["c"]
    press(page, "Undo")
    see(page, "Takes back the removal of the zone “a”")
    assert zone_names(lab.north) == ["b", "c"]
    lab.north.rig.change({"zones": zones("someone else's")})
    expect(button(page, "Remove")).to_have_count(1)
    settle(page)
    press(page, "Undo")
    see(page, "can no longer be undone")
    assert zone_names(lab.north) == ["someone else's"]


def test_remove_in_an_older_tab_deletes_no_other_zone(lab, page, other_page):
    lab.south.rig.change({"zones": zones("a", "b", "c")})
    freezer = Freezer(page)
    for viewer in (page, other_page):
        viewer.goto(lab.link("setup", lab.south, step="Zones"))
        expect(button(viewer, "Remove")).to_have_count(3)
    for place, left in ((0, ["b", "c"]), (1, ["c"])):
        settle(page)
        freezer.freeze()
        click(button(other_page, "Remove").first)
        expect(button(other_page, "Remove")).to_have_count(len(left))
        button(page, "Remove").nth(place).click()
        freezer.thaw()
        expect(button(page, "Remove")).to_have_count(len(left))
        see(page, "Someone has changed the settings" if place else "That has changed since the page was drawn")
        assert zone_names(lab.south) == left


def test_the_page_says_how_it_the_daemon_and_the_rig_file_differ(lab, page):
    rig = lab.south.rig
    page.goto(lab.link("setup", lab.south, step="Tracking"))
    see(page, SAVED)
    fill(page, "Threshold (grey levels)", "30,5")
    see(page, "Not applied yet: what you entered under Tracking")
    expect(page.get_by_text(SAVED)).to_be_hidden()
    rig.change({"area_px": 70})
    expect(field(page, "Area of an animal (px)")).to_have_value("70")
    choose(page, "Camera")
    see(page, "not in the dashboard's folder")
    see(page, "what you entered under Tracking")
    choose(page, "Tracking")
    expect(field(page, "Threshold (grey levels)")).to_have_value("30,5")
    fill(page, "Animals in each arena", "")
    shot(page, "tracking")
    press(page, "Apply")
    see(page, "Takes back the change of Animals in each arena, Threshold")
    assert [rig.settings()[f"tracking.{key}"] for key in ("count", "threshold", "area_px")] == [None, 30.5, 70]
    press(page, "Save to the rig file")
    see(page, SAVED)
    assert load_rig(lab.south.file).tracking.count is None

    saved = lab.south.file.read_text()
    lab.south.file.write_text(saved.replace("fps = 20", "fps = 10"))
    see(page, "Changed in the rig file, and in use from the next start: Rate (Hz)")
    lab.south.file.unlink()
    see(page, "Cannot read the rig file")
    expect(page.get_by_text(SAVED)).to_be_hidden()
    lab.south.file.write_text(saved)
    see(page, SAVED)

    rig.start(delay_s=600)
    see(page, "Waiting")
    enter(page, "Animals in each arena", 2)
    press(page, "Apply")
    see(page, "Area of an animal (px), Example of an animal can change during a recording. Stop it under Live first.")


def test_a_model_is_chosen_from_the_dashboards_folder_and_a_bad_one_is_put_back(lab, page):
    models = lab.folder / "models"
    shutil.copytree(ROOT / "online" / "keypoints" / "simulated_ant", models / "ant")
    (models / "empty").mkdir()
    (models / "linked").symlink_to(lab.south.file.parent)
    lab.north.rig.change({"threshold": 30})
    page.goto(lab.link("setup", lab.north, step="Model"))
    click(page.get_by_role("combobox", name="SLEAP model"))
    expect(page.get_by_role("option")).to_have_text(["None: find animals by their contrast", "ant", "empty"])
    page.get_by_role("option", name="empty").click()
    press(page, RESTART)
    see(page, "is no SLEAP export")
    shot(page, "bad model")
    assert (load_rig(lab.north.file).tracking.model, lab.north.rig.settings()["tracking.threshold"]) == ((), 30)

    pick(page, "SLEAP model", "ant")
    press(page, RESTART)
    see(page, "Takes back the change of the model")
    assert lab.north.rig.ask(Describe(), Description).has_model
    choose(page, "Tracking")
    see(page, "Zoom for the model")
    press(page, "Undo")
    see(page, "Threshold (grey levels)")
    assert lab.north.rig.settings()["tracking.threshold"] == 30


def test_a_rig_is_mended_given_a_region_ended_and_removed(lab, page):
    file = lab.folder / "rigs" / "west.toml"
    camera = f"[camera]\nkind = 'genicam'\nproducer = '{VIKY}'\ndevice = 'VikyTL_DEV_red'\nfps = 10\n"
    address = write_rig_file(file, f"{camera}[[zones]]\nname = 'food'\ncircle_px = [200, 150, 20]\n[trackng]\n")
    page.goto(lab.url)
    see(page, "trackng: there is no such setting")
    shot(page, "typo")
    file.write_text(file.read_text().replace("[trackng]", ""))
    expect(page.get_by_text("trackng")).to_be_hidden()
    go_to(page, "Set up")
    pick(page, "Rig", "west")
    choose(page, "Camera")
    see(page, "Write to the rig file")
    shot(page, "not running")
    press(page, "Start its daemon")
    see(page, "400×400 px at 10 Hz")
    with Controller(address) as rig:
        enter(page, "Width (px)", 256)
        enter(page, "Rate (Hz)", "12,0")
        enter(page, "Trigger", "Line1")
        press(page, RESTART)
        see(page, "The camera refuses trigger = Line1")
        see(page, "400×400 px at 10 Hz")
        shot(page, "camera")
        enter(page, "Trigger", "")
        press(page, RESTART)
        see(page, "256×400 px at 12 Hz")
        expect(picture(page)).to_have_js_property("naturalWidth", 256)

        rig.change({"threshold": 30})
        see(page, "In use, but not saved: Threshold")
        click(page.get_by_text("End the daemon"))
        expect(button(page, "End without saving")).to_be_visible()
        shot(page, "ending")
        press(page, "Save and end")
    see(page, "Start its daemon")
    assert load_rig(file).tracking.threshold == 30
    assert eventually(lambda: len(daemons_of(lab.folder)) == 1)
    press(page, "Undo")
    expect(field(page, "Rate (Hz)")).to_have_value("10")
    undone = load_rig(file)
    assert (undone.camera.width, undone.zones[0].circle_px) == (400, (200, 150, 20))

    click(page.get_by_text("Remove the rig"))
    double_click(page, button(page, "Remove it now"), gap_ms=1000)
    expect(page.get_by_text("west")).to_have_count(0)
    assert [path.name for path in file.parent.glob("*.toml")] == ["north.toml"]
    assert load_rig(next(file.parent.glob("removed/west */west.toml"))).tracking.threshold == 30


def test_a_click_points_out_an_animal_to_its_own_rig(lab, page):
    page.goto(lab.link("setup", lab.north, step="Tracking"))
    expect(page.locator(".frame.clickable img[data-id]")).to_be_visible()
    settle(page)
    box = picture(page).bounding_box()
    page.locator(".frame").dblclick(position={"x": box["width"] / 4, "y": box["height"] / 2})
    see(page, "Takes back the click on an animal")
    assert lab.north.rig.settings()["tracking.examples"] == [pytest.approx([160, 240, 0], abs=2)]
    assert lab.south.rig.settings() == lab.south.settings
    press(page, "Save to the rig file")
    see(page, SAVED)
    assert load_rig(lab.north.file).tracking.examples[0].x_px == pytest.approx(160, abs=2)
    shot(page, "pointing")
    press(page, "Forget it")
    see(page, "click on one of them in the picture")
    assert lab.north.rig.settings()["tracking.examples"] == []
