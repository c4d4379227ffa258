"""Three viewers of the page Live through a recording at 1280×720 and 60 Hz, then a long list. Needs Chromium."""

import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil
from common import RIGTRACK, Results
from playwright.sync_api import Page, sync_playwright
from rig import daemon, memory_mb

from rigtrack.core.controller import Controller
from rigtrack.core.net.ports import free_port

DEFAULT_MINUTES = 20
SETTLED_S = 120
"""Memory counts only from this time on, when every cache has filled."""
NOTE_PICTURES = """image => {
    window.shown = [];
    const note = () => window.shown.push([Date.now() / 1e3, image.dataset.id / 1e9]);
    new MutationObserver(note).observe(image, {attributeFilter: ["data-id"]});
}"""


def seconds_until(page: Page, text: str) -> float:
    start_s = time.monotonic()
    page.get_by_text(text).first.wait_for()
    return time.monotonic() - start_s


class MemorySample(NamedTuple):
    time_s: float
    server_mb: float
    children_mb: float


def processor_s(process: psutil.Process) -> float:
    times = process.cpu_times()
    return times.user + times.system


def watch(pages: list[Page], rig: Controller, server: psutil.Process, seconds: float) -> None:
    """Have the viewers watch a recording of that length, and note what they saw and what it cost."""
    for page in pages:
        page.locator(".frame:not(.stale) img").evaluate(NOTE_PICTURES)
    busy_before_s = processor_s(server)
    status = rig.start("watched", duration_s=seconds)
    samples = []
    dropped = 0
    while status.name:
        server_mb, _ = memory_mb(server, with_children=False)
        in_all_mb, _ = memory_mb(server)
        samples.append(MemorySample(status.time_s, server_mb, in_all_mb - server_mb))
        dropped = status.frames_dropped
        pages[0].wait_for_timeout(1000)
        status = rig.status()
    busy_s = processor_s(server) - busy_before_s
    note_pictures([np.array(page.evaluate("window.shown")) for page in pages])
    results.add("frames", f"{dropped} dropped", not dropped)
    settled = [sample for sample in samples if sample.time_s > min(SETTLED_S, seconds / 4)]
    note_memory(settled or samples)
    results.add("server", f"{busy_s / seconds:.0%} of a core")


def note_pictures(shown: list[np.ndarray]) -> None:
    """Each viewer has a row for each picture: when it was shown by the wall clock, and grabbed by the monotonic one."""
    if any(len(rows) < 2 for rows in shown):
        results.add("pictures", "a viewer saw fewer than two", False)
        return
    clock_offset_s = time.time() - time.perf_counter()
    # A picture is oldest at the moment that the next replaces it.
    ages_s = np.concatenate([rows[1:, 0] - rows[:-1, 1] for rows in shown]) - clock_offset_s
    median_s, rare_s = np.quantile(ages_s, [0.5, 0.99])
    results.add(
        "picture's age", f"median {median_s:.2f} s, p99 {rare_s:.2f} s (0.5), most {ages_s.max():.2f}", rare_s < 0.5
    )
    rate = min((len(rows) - 1) / np.ptp(rows[:, 0]) for rows in shown)
    results.add("pictures", f"{rate:.1f} a second (5) for the slowest viewer", rate >= 5)


def note_memory(samples: list[MemorySample]) -> None:
    least_mb = min(sample.server_mb for sample in samples)
    most_mb = max(sample.server_mb for sample in samples)
    growth = most_mb / least_mb - 1
    results.add("server", f"{least_mb:.0f} to {most_mb:.0f} MB, so flat to {growth:.1%} (5%)", growth <= 0.05)
    quarter = max(len(samples) // 4, 1)
    first_mb = max(sample.children_mb for sample in samples[:quarter])
    last_mb = max(sample.children_mb for sample in samples[-quarter:])
    results.add("figures' process", f"up to {first_mb:.0f} MB in the first quarter, and {last_mb:.0f} in the last")


def copy_recording(original: Path, count: int) -> None:
    for number in range(1, count):
        copy = original.with_name(f"copy {number}")
        copy.mkdir(exist_ok=True)
        for name in ("recording.json", "results.json"):
            shutil.copy(original / name, copy)


if __name__ == "__main__":
    results = Results()
    port = free_port()
    minutes = float(sys.argv[1]) if len(sys.argv) > 1 else DEFAULT_MINUTES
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
            watch(viewers, rig, command.children()[0], 60 * minutes)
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
