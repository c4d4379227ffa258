"""What reaches the user's phone."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from rigs import eventually

from rigtrack.daemon import notifying
from rigtrack.daemon.alerts import Alerts

pytestmark = pytest.mark.filterwarnings("ignore:.imghdr. is deprecated")  # Apprise imports it.
OVER = "This is over."


@pytest.fixture
def hook():
    """A web hook. It keeps the texts by path, and refuses the paths that are in `down`."""

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            text = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["message"]
            is_down = self.path in server.down
            (server.refused if is_down else server.texts.setdefault(self.path, [])).append(text)
            self.send_response(500 if is_down else 200)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Hook) as server:
        server.texts, server.refused, server.down = {}, [], set()
        server.url = f"json://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_a_camera_that_fails_again_is_told_again(hook):
    with Alerts("bench", [f"{hook.url}/a"]) as alerts:
        alerts.hold("camera", "unplugged")
        alerts.clear("camera")
        assert eventually(lambda: hook.texts.get("/a") == ["unplugged", OVER])
        alerts.hold("camera", "unplugged again")
        assert eventually(lambda: hook.texts["/a"] == ["unplugged", OVER, "unplugged again"])
        alerts.clear("camera")
        assert eventually(lambda: hook.texts["/a"] == ["unplugged", OVER, "unplugged again", OVER])


@pytest.mark.parametrize("holds_at_last", [True, False])
def test_a_fault_that_comes_and_goes_sends_few_messages_and_ends_on_the_truth(hook, monkeypatch, holds_at_last):
    monkeypatch.setattr(notifying, "FIRST_WAIT_S", 1000.0)
    with Alerts("bench", [f"{hook.url}/a"]) as alerts:
        for _ in range(200):
            alerts.hold("camera", "unplugged")
            alerts.clear("camera")
        alerts.hold_if(holds_at_last, "camera", "unplugged")
    assert hook.texts["/a"][-1] == ("unplugged" if holds_at_last else OVER)
    assert len(hook.texts["/a"]) <= 4


def test_a_message_that_fails_is_sent_again_and_only_where_it_failed(hook):
    hook.down.add("/b")
    with Alerts("bench", [f"{hook.url}/a", f"{hook.url}/b"]) as alerts:
        alerts.hold("camera", "unplugged")
        assert eventually(lambda: hook.refused)
        hook.down.clear()
        assert eventually(lambda: "/b" in hook.texts)
    assert hook.texts == {"/a": ["unplugged"], "/b": ["unplugged"]}


def test_of_what_keeps_happening_the_first_and_the_last_are_sent(hook, monkeypatch):
    monkeypatch.setattr("rigtrack.daemon.alerts.REPEAT_S", -1.0)
    with Alerts("bench", [f"{hook.url}/a"]) as alerts:
        alerts.happened("report_failed", "trial 0")
        assert eventually(lambda: hook.texts)
        for number in range(1, 5):
            alerts.happened("report_failed", f"trial {number}")
    assert hook.texts["/a"] == ["trial 0", "trial 4"]
