from urllib.parse import urlsplit

import pytest
from browser import PATIENCE_MS
from lab import two_rigs


@pytest.fixture
def page(page):
    """A page in a desktop's window, which asks nothing of any other host."""
    hosts = set()
    page.set_viewport_size({"width": 1400, "height": 1000})
    page.set_default_timeout(PATIENCE_MS)
    page.on("request", lambda request: hosts.add(urlsplit(request.url).hostname))
    yield page
    assert hosts - {None} == {"127.0.0.1"}


@pytest.fixture
def other_page(page):
    """A second person's page, with cookies of its own."""
    other = page.context.browser.new_context(viewport=page.viewport_size).new_page()
    other.set_default_timeout(PATIENCE_MS)
    return other


@pytest.fixture(scope="module")
def running_lab(tmp_path_factory):
    with two_rigs(tmp_path_factory.mktemp("lab")) as lab:
        yield lab


@pytest.fixture
def lab(running_lab):
    """A dashboard with two idle rigs, which the tests of a file share."""
    yield running_lab
    running_lab.tidy()
