"""Three viewers of the page Live through a recording at 1280×720 and 60 Hz, then a long list. Needs Chromium."""

import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
from common import RIGTRACK, Results
from playwright.sync_api import Page, sync_playwright
from rig import daemon, memory_mb

from rigtrack.core.controller import Controller
from rigtrack.core.net.ports import free_port

SETTLED_S = 120
NOTE_PICTURES = """image => {
    window.shown = [];
    const note = () => window.shown.push([Date.now() / 1e3, image.dataset.id / 1e9]);
    new MutationObserver(note).observe(image, {attributeFilter: ["data-id"]});
}"""


def seconds_until(page: Page, text: str) -> float:
    start_s = time.monotonic()
    page.get_by_text(text).first.wait_for()
    return time.monotonic() - start_s


def watch(pages: list[Page], rig: Controller, server: psutil.Process, seconds: float) -> None:
    rig.start("watched", duration_s=seconds)
    for page in pages:
        page.locator(".frame:not(.stale) img").evaluate(NOTE_PICTURES)
    samples, busy_s = [], -sum(server.cpu_times()[:2])
    while (status := rig.status()).name:
        samples.append((status.time_s, memory_mb(server, with_children=False)[0], memory_mb(server)[0]))
        dropped = status.frames_dropped
        pages[0].wait_for_timeout(1000)
    busy_s += sum(server.cpu_times()[:2])
    shown = [np.array(page.evaluate("window.shown")) for page in pages]
    # A picture is oldest at the moment that the next replaces it.
    ages_s = np.concatenate([one[1:, 0] - one[:-1, 1] for one in shown]) - (time.time() - time.perf_counter())
    median_s, rare_s = np.quantile(ages_s, [0.5, 0.99])
    results.add(
        "picture's age", f"median {median_s:.2f} s, p99 {rare_s:.2f} s (0.5), most {ages_s.max():.2f}", rare_s < 0.5
    )
    rate = min((len(one) - 1) / np.ptp(one[:, 0]) for one in shown)
    results.add("pictures", f"{rate:.1f} a second (5) for the slowest viewer", rate >= 5)
    results.add("frames", f"{dropped} dropped", not dropped)
    own, in_all = np.array([used for time_s, *used in samples if time_s > min(SETTLED_S, seconds / 4)]).T
    growth = own.max() / own.min() - 1
    results.add("server", f"{own.min():.0f} to {own.max():.0f} MB, so flat to {growth:.1%} (5%)", growth <= 0.05)
    results.add("server", f"{busy_s / seconds:.0%} of a core")
    first, last = (part.max() for part in np.array_split(in_all - own, 4)[::3])
    results.add("figures' process", f"up to {first:.0f} MB in the first quarter, and {last:.0f} in the last")


def copy_recording(original: Path, count: int) -> None:
    for number in range(1, count):
        (copy := original.with_name(f"copy {number}")).mkdir(exist_ok=True)
        for name in ("recording.json", "results.json"):
            shutil.copy(original / name, copy)


if __name__ == "__main__":
    results, port = Results(), free_port()
    with (
        tempfile.TemporaryDirectory() as folder,
        daemon(Path(folder)) as (rig_process, rig, address),
        sync_playwright() as playwright,
        psutil.Popen(
            [RIGTRACK, "dashboard", "--recordings", folder, "--address", address, "--port", str(port)],
            stdout=subprocess.PIPE,
        ) as command,
    ):
        try:
            command.stdout.readline()
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            viewers = [browser.new_page(base_url=f"http://127.0.0.1:{port}") for _ in range(3)]
            for viewer in viewers:
                viewer.goto("/live")
                viewer.locator(".frame:not(.stale) img").wait_for()
            watch(viewers, rig, command.children()[0], 60 * float(sys.argv[1]) if sys.argv[1:] else 1200)
            rig.wait()
            rig_process.kill()
            unreachable_s = seconds_until(viewers[0], "Unreachable")
            results.add("a killed rig", f"unreachable after {unreachable_s:.1f} s (5)", unreachable_s < 5)
            for count in (1000, 10_000):
                copy_recording(Path(folder) / "recordings" / "watched", count)
                for when in ("at first", "again"):
                    viewers[0].get_by_role("link", name="Rigs").click()
                    seconds_until(viewers[0], "Watch")
                    viewers[0].get_by_role("link", name="Recordings").click()
                    listed_s = seconds_until(viewers[0], f"of {count:,} recordings")
                    results.add(f"{count:,} recordings {when}", f"{listed_s:.2f} s", listed_s < 2 * count / 1000)
        finally:
            command.terminate()
    results.exit()
