"""The page Live in a real browser, with two rigs and two people."""

import re

from browser import (
    Freezer,
    button,
    click,
    double_click,
    enter,
    enter_metadata,
    field,
    fill,
    follow,
    go_to,
    pick,
    picture,
    press,
    see,
    settle,
    shot,
)
from lab import daemons_of
from playwright.sync_api import expect
from rigs import eventually

from rigtrack.offline.recordings import open_recording


def marks_of(lab_rig):
    return [mark.details["text"] for mark in lab_rig.rig.marks()]


def start(lab_rig, name):
    lab_rig.rig.start(name)
    assert eventually(lambda: lab_rig.rig.status().state == "recording")


def test_each_choice_of_a_rig_holds_and_has_its_own_form_and_picture(lab, page):
    page.goto(lab.link("live", lab.north))
    enter(page, "Name", "for north")
    enter_metadata(page, 1, "strain", "N2")
    for name, width_px, typed in [("south", 480, ""), ("north", 640, "N2")] * 2:
        pick(page, "Rig", name)
        expect(picture(page)).to_have_js_property("naturalWidth", width_px)
        expect(field(page, "Value 1")).to_have_value(typed)
        expect(button(page, "Start recording")).to_be_enabled()
    go_to(page, "Recordings")
    go_to(page, "Live")
    expect(field(page, "Name")).to_have_value("for north")
    expect(field(page, "Key 1")).to_have_value("strain")

    go_to(page, "Set up")
    see(page, "Save to the rig file")
    pick(page, "Rig", "south")
    expect(picture(page)).to_have_js_property("naturalWidth", 480)
    page.go_back()
    expect(field(page, "Name")).to_have_value("for north")
    expect(picture(page)).to_have_js_property("naturalWidth", 640)
    go_to(page, "Rigs")
    shot(page, "two rigs")
    follow(page, "Watch")
    expect(button(page, "Start recording")).to_be_enabled()
    page.reload()
    expect(picture(page)).to_have_js_property("naturalWidth", 480)
    page.goto(f"{lab.url}/live?rig=west")
    see(page, "The rig that was chosen is not in the list")
    expect(button(page, "Start recording")).to_be_hidden()


def test_what_is_typed_is_kept_as_it_is_or_refused(lab, page):
    rig = lab.north.rig
    page.goto(lab.link("live", lab.north))
    fill(page, "Name", "चींटी 1")
    field(page, "Name").press("Enter")
    enter_metadata(page, 1, "fed at 12:30", "yes")
    enter_metadata(page, 2, "strain", "N2")
    enter_metadata(page, 3, "Strain", "CB4856")
    press(page, "Start recording")
    see(page, "one key twice")
    click(button(page, "✕").nth(2))
    expect(field(page, "Key 4")).to_be_hidden()
    enter(page, "Duration (min)", "1,000")
    press(page, "Start recording")
    see(page, "Write 1000 or 1.000")
    shot(page, "refused start")
    assert rig.status().name is None

    fill(page, "Duration (min)", "0,02")
    double_click(page, button(page, "Start recording"), gap_ms=50)
    see(page, "Open the report")
    timed = open_recording(lab.folder / "चींटी 1").manifest
    assert timed.metadata == {"fed at 12:30": "yes", "strain": "N2"}
    assert (timed.ending, timed.frames_seen + timed.frames_dropped) == ("duration", 24)

    expect(field(page, "Name")).to_have_value("")
    expect(field(page, "Duration (min)")).to_have_value("0,02")
    fill(page, "Duration (min)", "")
    press(page, "Start recording")
    see(page, "Stop recording")
    assert rig.status().duration_s is None
    assert lab.south.rig.status().name is None


def test_marks_reach_their_own_recording_once_and_everyone_sees_them(lab, page, other_page):
    start(lab.north, "marked north")
    start(lab.south, "marked south")
    page.set_viewport_size({"width": 1280, "height": 800})
    page.goto(lab.link("live", lab.north))
    enter(page, "What is happening", "meant for north")
    pick(page, "Rig", "south")
    see(page, "south: marked south")
    expect(field(page, "What is happening")).to_have_value("")

    for count, gap_ms in enumerate((0, 1000), 1):
        fill(page, "What is happening", f"<b>odour {count}")
        double_click(page, button(page, "Mark"), gap_ms)
        expect(page.locator(".marks li")).to_have_count(count)
        settle(page)
    fill(page, "What is happening", "by Enter")
    field(page, "What is happening").press("Enter")
    expect(page.locator(".marks li")).to_have_count(3)
    for number in range(30):
        lab.south.rig.mark(f"from a script {number}")
    assert marks_of(lab.south)[:4] == ["<b>odour 1", "<b>odour 2", "by Enter", "from a script 0"]
    assert marks_of(lab.north) == []

    other_page.goto(page.url)
    page.reload()
    for viewer in (page, other_page):
        expect(viewer.locator(".marks li")).to_have_count(33)
        expect(viewer.locator(".marks li").last).to_have_text(re.compile(r"\d:\d\d <b>odour 1"))
    expect(picture(page)).to_have_js_property("naturalWidth", 480)
    expect(picture(page)).to_be_in_viewport(ratio=1)
    for label in ("Stop recording", "Mark"):
        expect(page.get_by_role("button", name=label)).to_be_in_viewport(ratio=1)
    shot(page, "marks")

    # This rig records outside the dashboard's folder, so its report comes over the wire.
    click(page.get_by_text("Stop recording"))
    press(page, "Stop now")
    expect(link := other_page.get_by_role("link", name="Open the report")).to_be_visible()
    with other_page.context.expect_page() as opened:
        link.click()
    expect(opened.value.locator("body")).to_contain_text("<b>odour 2")
    assert lab.north.rig.status().name == "marked north"


def test_an_older_tab_neither_stops_nor_marks_the_next_recording(lab, page):
    freezer = Freezer(page)
    start(lab.north, "trial 0")
    page.goto(lab.link("live", lab.north))
    for number, label in enumerate(("Mark", "Stop now")):
        see(page, f"north: trial {number}")
        expect(button(page, "Mark")).to_be_enabled()
        if label == "Stop now":
            click(page.get_by_text("Stop recording"))
        expect(button(page, label)).to_be_enabled()
        settle(page)
        freezer.freeze()
        lab.north.rig.stop()
        start(lab.north, f"trial {number + 1}")
        button(page, label).click()
        freezer.thaw()
        see(page, f"north: trial {number + 1}")
        settle(page)
        assert (lab.north.rig.status().name, marks_of(lab.north)) == (f"trial {number + 1}", [])
        see(page, "That recording has already ended")


def test_an_older_tab_is_told_that_its_mark_came_after_the_end(lab, page, other_page):
    freezer = Freezer(page)
    start(lab.north, "last trial")
    for viewer in (page, other_page):
        viewer.goto(lab.link("live", lab.north))
        expect(button(viewer, "Mark")).to_be_enabled()
    settle(page)
    freezer.freeze()
    lab.north.rig.stop()
    see(other_page, "Start recording")
    button(page, "Mark").click()
    freezer.thaw()
    see(page, "That recording has already ended. No mark was set.")


def test_a_killed_daemon_promises_no_report_and_is_started_again_from_the_page(lab, page):
    start(lab.north, "killed")
    page.goto(lab.link("live", lab.north))
    see(page, "The report will be on the rig")
    assert eventually(lambda: lab.north.rig.status().time_s > 2)
    (process,) = daemons_of(lab.folder)
    process.kill()
    see(page, "The rig was recording “killed”")
    expect(button(page, "Start recording")).to_be_disabled()
    expect(page.get_by_text(re.compile("report.html|Open the report|Stop recording"))).to_have_count(0)
    shot(page, "killed")
    go_to(page, "Set up")
    double_click(page, button(page, "Start its daemon"), gap_ms=0)
    see(page, "Previewing")
    go_to(page, "Live")
    expect(button(page, "Start recording")).to_be_enabled()
    lab.north.rig.wait()
    assert (lab.folder / "killed" / "report.html").is_file()
    assert len(daemons_of(lab.folder)) == 1
