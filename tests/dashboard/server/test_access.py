"""Who is let in, and to which files."""

import http.client
from contextlib import closing
from urllib.parse import urlsplit

import pytest
from rigs import add_frame, free_port, new_writer

from rigtrack.core.errors import RigtrackError
from rigtrack.dashboard.server.launching import Setup, serving

SOCKET = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "A" * 22 + "==",
}


def ask(url, path, headers=None, body=None):
    with closing(http.client.HTTPConnection(urlsplit(url).netloc, timeout=60)) as connection:
        connection.request("POST" if body else "GET", path, body, headers or {})
        return connection.getresponse()


@pytest.fixture
def folder(tmp_path):
    """With one recording, and links to what lies outside."""
    for place in (tmp_path / "recordings" / "inside", tmp_path / "outside"):
        add_frame(writer := new_writer(place), 0, {})
        writer.close()
        (place / "report.html").write_text(place.name)
    (tmp_path / "recordings" / "linked").symlink_to(tmp_path / "outside")
    (tmp_path / "recordings" / "inside" / "results.json.bak").write_text("mine")
    (tmp_path / "recordings" / "inside" / "arena.jpg").symlink_to(tmp_path / "outside" / "report.html")
    return tmp_path / "recordings"


def test_without_a_password_only_this_machines_own_pages_get_in(folder):
    with serving(Setup(str(folder), {}, free_port())) as url:
        for headers in ({}, {"Host": "localhost:9000", "Origin": "http://localhost:9000"}):
            assert (ask(url, "/", headers).status, ask(url, "/_stcore/stream", SOCKET | headers).status) == (200, 101)
        for headers in (
            {"X-Forwarded-For": "192.0.2.1"},
            {"Forwarded": "for=192.0.2.1"},
            {"Host": "rig.example"},
            {"Origin": "http://other.example"},
        ):
            for path, more in (("/", {}), ("/file/inside/report.html", {}), ("/_stcore/stream", SOCKET)):
                assert ask(url, path, headers | more).status == 403
        assert "sandbox" in ask(url, "/file/inside/report.html").headers["content-security-policy"]
        for path in (
            "../outside/report.html",
            "%2e%2e/outside/report.html",
            "linked/report.html",
            "inside/arena.jpg",
            "inside/results.json.bak",
            str(folder.with_name("outside") / "report.html"),
        ):
            assert ask(url, f"/file/{path}").status in (400, 404)


def test_a_password_holds_on_loopback_and_for_every_path(folder, monkeypatch):
    monkeypatch.setenv("RIGTRACK_PASSWORD", "just looking")
    with serving(Setup(str(folder), {}, free_port())) as url:
        forged = {"x-rigtrack-right": "control", "Cookie": f"rigtrack-{urlsplit(url).port}="}
        for path in (
            "/",
            "/picture",
            "/rig-report",
            "/file/inside/report.html",
            "/frame?recording=inside&id=&version=&time_s=0",
            "/download?what=archive&recording=inside",
            "/_stcore/health",
        ):
            assert ask(url, path, forged).status == 401
        assert (ask(url, "/_stcore/stream", SOCKET).status, ask(url, "/login", body="password=guess").status) == (
            403,
            401,
        )
        cookie = ask(url, "/login", body="password=just+looking").headers["set-cookie"]
        assert "HttpOnly; Path=/; SameSite=strict" in cookie
        proxied = {
            "Cookie": cookie.partition(";")[0],
            "Host": "rig.example",
            "Origin": "https://rig.example",
            "X-Forwarded-For": "192.0.2.1",
        }
        assert (
            ask(url, "/file/inside/report.html", proxied).status,
            ask(url, "/_stcore/stream", SOCKET | proxied).status,
        ) == (200, 101)
        for wanted, place in [("/live%3Frig%3Dnorth", "/live?rig=north"), ("//rig.example", "/"), ("/%5Crig", "/")]:
            assert ask(url, f"/login?next={wanted}", body="password=just+looking").headers["location"] == place
        assert ask(url, "/logout", proxied, body="now").status == 303
        assert ask(url, "/file/inside/report.html", proxied).status == 401


@pytest.mark.parametrize(
    ("host", "watch", "control", "message"),
    [
        ("0.0.0.0", "", "", "needs a password"),
        ("127.0.0.1", "short", "", "at least 8"),
        ("127.0.0.1", "the same", "the same", "must differ"),
    ],
)
def test_an_unsafe_start_is_refused(tmp_path, monkeypatch, host, watch, control, message):
    monkeypatch.setenv("RIGTRACK_PASSWORD", watch)
    monkeypatch.setenv("RIGTRACK_CONTROL_PASSWORD", control)
    with pytest.raises(RigtrackError, match=message), serving(Setup(str(tmp_path), {}, free_port(), host)):
        pass
