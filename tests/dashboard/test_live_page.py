import re
from urllib.parse import urlsplit

import psutil
from playwright.sync_api import expect
from rigs import PATIENCE_S, SMALL_ANT, eventually, running, write_rig

from rigtrack.core.ports import free_port
from rigtrack.dashboard.server import serving

expect.set_options(timeout=PATIENCE_S * 1000)

TRAIL_PIXELS = """() => {
    const image = document.querySelector('[data-testid=stImage] img');
    if (!image || !image.naturalWidth) return 0;
    const context = new OffscreenCanvas(image.naturalWidth, image.naturalHeight).getContext('2d');
    context.drawImage(image, 0, 0);
    const rgba = context.getImageData(0, 0, image.naturalWidth, image.naturalHeight).data;
    let blue = 0;
    for (let at = 0; at < rgba.length; at += 4) blue += rgba[at + 2] > rgba[at] + 40;
    return blue;
}"""


def test_the_demo_shows_a_growing_trail_on_loopback_and_says_where_the_report_is(tmp_path, page):
    hosts = set()
    page.on("request", lambda request: hosts.add(urlsplit(request.url).hostname))
    with running("demo", "--duration", 600, "--out", tmp_path / "demo") as demo:
        page.goto(re.fullmatch(r"Dashboard: (\S+)\n", demo.stdout.readline())[1])
        expect(page.get_by_text("Recording", exact=True)).to_be_visible()
        expect(page.get_by_text(str(tmp_path / "demo" / "report.html"))).to_be_visible()
        page.wait_for_function(f"({TRAIL_PIXELS})() > 900", timeout=60_000, polling=200)
        family = [psutil.Process(demo.pid), *psutil.Process(demo.pid).children()]
        assert {link.laddr.ip for process in family for link in process.net_connections()} == {"127.0.0.1"}
    assert hosts - {None} == {"127.0.0.1"}
    assert eventually(lambda: not any(one.is_running() and one.status() != "zombie" for one in family))


def test_a_rigs_name_stays_text_and_a_dead_rig_does_not_look_live(tmp_path, page):
    name = "**a** <i>b</i> :red[c]"
    rig, address, _ = write_rig(tmp_path, f"name = '{name}'\n{SMALL_ANT}")
    with serving(address, free_port()) as url:
        page.goto(url)
        expect(page.get_by_text("Waiting for a rig")).to_be_visible()
        with running("record", rig, "--out", tmp_path / "out"):
            expect(page.get_by_text(f"{name}: out")).to_be_visible()
        expect(page.get_by_text("The rig does not answer")).to_be_visible()
