from urllib.parse import urlsplit

import pytest
from browser import PATIENCE_MS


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
    other = page.context.browser.new_page(viewport=page.viewport_size)
    other.set_default_timeout(PATIENCE_MS)
    return other
