"""Verdicts under Recordings and Compare, in a real browser."""

from browser import pick, press, see, shot
from playwright.sync_api import expect
from reviewed import see_row, visit
from rigs import free_port
from studies import judged_recordings

from rigtrack.dashboard.server.launching import Setup, serving
from rigtrack.offline.pipeline.reporting import report_again


def test_a_verdict_is_listed_filtered_on_and_heeded_by_a_study(tmp_path, page):
    judged_recordings(tmp_path)
    report_again(tmp_path / "lost")
    with serving(Setup(str(tmp_path), {f"tcp://127.0.0.1:{free_port()}": None}, free_port())) as url:
        visit(page, f"{url}/recordings", recording="lost", view="Download")
        see_row(page, "lost", "unreliable")
        see(page, "Verdict: unreliable")
        shot(page, "verdict")
        visit(page, f"{url}/recordings", **{"with": "Verdict=unreliable"})
        see(page, "1 of 4 recordings")

        visit(page, f"{url}/compare")
        press(page, "Compare them")
        report = page.frame_locator("iframe")
        expect(report.locator("body")).to_contain_text("3 animals in 2 groups")
        expect(report.locator("#unreliable")).to_contain_text("lost: ")
        shot(page, "study without the unreliable")
        pick(page, "Unreliable animals", "Include")
        press(page, "Compare them")
        expect(report.locator("body")).to_contain_text("4 animals in 2 groups")
