"""The page's words for remedies that the command line words as options."""

import ast
import re

import pytest
from rigs import ROOT

from rigtrack.core.tracks import REASON_TEXT
from rigtrack.dashboard.server.setting_names import with_labels
from rigtrack.dashboard.server.wording import PAGE_WORDS, on_page

LAYERS = "acquisition", "core", "daemon", "offline", "online"


@pytest.fixture(scope="module")
def texts_below():
    """Every text in the layers below the dashboard."""
    trees = [ast.parse(path.read_text("utf-8")) for layer in LAYERS for path in (ROOT / layer).rglob("*.py")]
    constants = [node.value for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Constant)]
    return "\n".join(text for text in constants if isinstance(text, str))


def test_each_phrase_that_a_page_rewords_is_still_said_somewhere(texts_below):
    assert [phrase for phrase in PAGE_WORDS if not re.search(phrase, texts_below)] == []


def test_a_page_names_its_own_step_and_field():
    message = "There is no calibration, so lengths are in pixels. Give --mm-per-px for millimetres."
    assert on_page(message).endswith(
        "Give the scale under Recordings, Correct, or before recording under Set up, Scale."
    )
    assert with_labels("Change camera.fps. See rig.toml.") == "Change Rate (Hz). See rig.toml."
    assert with_labels("camera.exposure_us is too long") == "Exposure (µs) is too long"
    assert on_page(REASON_TEXT["too_small"]).endswith("If it is one, set a lower Area of an animal under Tracking.")
