"""Using the dashboard in a real browser, as a person does."""

import os
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

PATIENCE_MS = 90_000
NOT_STALE = ":not([data-stale=true] *)"
"""While a page is being drawn, Streamlit still shows the elements from before."""

expect.set_options(timeout=PATIENCE_MS)

COUNT_PIXELS = """(image, kind) => {
    if (!image.naturalWidth) return 0;
    const context = new OffscreenCanvas(image.naturalWidth, image.naturalHeight).getContext('2d');
    context.drawImage(image, 0, 0);
    const rgba = context.getImageData(0, 0, image.naturalWidth, image.naturalHeight).data;
    let count = 0;
    for (let at = 0; at < rgba.length; at += 4)
        count += kind == 'blue' ? rgba[at + 2] > rgba[at] + 40 : Math.min(rgba[at], rgba[at + 2]) > rgba[at + 1] + 60;
    return count;
}"""


@contextmanager
def open_chromium():
    """A developer may lack the browser, but CI may not."""
    found = [path for path in map(shutil.which, ("chromium", "chromium-browser", "google-chrome")) if path]
    if not found:
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("Chromium is missing")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=found[0], args=["--disable-quic"])
        yield browser
        browser.close()


def shot(page, name):
    """With SCREENSHOTS set to a folder, each page is saved there at the widths of a desktop and a phone."""
    if folder := os.environ.get("SCREENSHOTS"):
        for width, height in ((390, 2400), (1400, 1500), (1280, 800), (1400, 1000)):
            page.set_viewport_size({"width": width, "height": height})
            page.wait_for_timeout(1000)
            page.screenshot(path=Path(folder) / f"{name} {width}x{height}.png")


def press(page, label):
    button(page, label).click()


def choose(page, label):
    page.get_by_role("radio", name=label, exact=True).click()


def go_to(page, title):
    page.get_by_role("link", name=title, exact=True).click()
    expect(page.get_by_role("heading", name=title)).to_be_visible()


def see(page, text):
    expect(page.get_by_text(text).first).to_be_visible()


def enter(page, label, value):
    field(page, label).fill(str(value))
    field(page, label).blur()


def settle(page):
    """Wait until the page has been drawn, with nothing left on it from before."""
    expect(page.locator("[data-testid=stApp][data-test-script-state=notRunning]")).to_be_visible()
    expect(page.locator("[data-stale=true]")).to_have_count(0)


def button(page, label):
    return page.get_by_role("button", name=label, exact=True).and_(page.locator(NOT_STALE))


def double_click(page, target, gap_ms=250):
    """Two clicks at one place on the screen. The second lands on whatever is there by then."""
    target.click(trial=True)
    box = target.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    for count in (1, 2):
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        page.wait_for_timeout(gap_ms)


def pick(page, label, option):
    """Choose from a drop-down list the option that holds this text."""
    page.get_by_role("combobox", name=label).click()
    page.get_by_role("option", name=option).click()


def field(page, label):
    return page.get_by_label(label, exact=True).and_(page.locator(NOT_STALE))


def enter_metadata(page, row, key, value):
    """Rows count from 1."""
    enter(page, f"Key {row}", key)
    enter(page, f"Value {row}", value)


def picture(page):
    return page.get_by_alt_text("The rig's picture")


def click_at(page, *points_px, width_px=1280):
    """Click on a rig's picture, in the pixels of a frame of that width."""
    for count, point in enumerate(points_px, 1):
        expect(page.locator(".frame.clickable img[data-id]")).to_be_visible()
        settle(page)
        scale = picture(page).bounding_box()["width"] / width_px
        x, y = ((value + 0.5) * scale for value in point)
        page.locator(".frame").click(position={"x": x, "y": y})
        see(page, f"{count} so far")


class Freezer:
    """Holds back what the dashboard and a page send each other, as a sleeping laptop or a bad connection does.

    Make it before the page is opened.
    """

    def __init__(self, page):
        self._held = None
        page.route_web_socket("**/_stcore/stream", self._connect)

    def _connect(self, browser_end):
        server_end = browser_end.connect_to_server()
        browser_end.on_message(lambda message: self._pass_on(server_end, message))
        server_end.on_message(lambda message: self._pass_on(browser_end, message))

    def _pass_on(self, receiver, message):
        if self._held is None:
            receiver.send(message)
        else:
            self._held.append((receiver, message))

    def freeze(self):
        self._held = []

    def thaw(self):
        while self._held:
            receiver, message = self._held.pop(0)
            receiver.send(message)
        self._held = None
