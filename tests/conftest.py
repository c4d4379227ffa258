import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings

# The tests start hundreds of Pythons. These spare each the compiling of rigtrack's source, and idle threads that spin.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.register_profile("long", settings.get_profile("seeded"), max_examples=3000)
settings.load_profile("seeded")


def needed(thing, what):
    """A developer may lack the shared data or a browser, but CI may not."""
    if not thing:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is missing")
    return thing


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    return needed(folder.is_dir() and folder, "../shared/data")


@pytest.fixture
def page():
    from browser import open_chromium

    with open_chromium() as browser:
        yield browser.new_page()


@pytest.fixture(scope="session")
def sleap(shared_data):
    return shared_data.with_name("sleap")
