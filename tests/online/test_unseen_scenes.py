"""The first few generated scenes, as `rigtrack track` tracks and judges them. `benchmarks/unseen.py` takes hundreds."""

import numpy as np
import pytest
from unseen.filming import Truth, film
from unseen.recipe import recipe_of
from unseen.scoring import score
from unseen.tracking import tracked_as_file


@pytest.mark.parametrize("seed", range(6))
def test_a_scene_is_tracked_right_and_called_good(seed, tmp_path, monkeypatch):
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *_, **__: None)  # Drawing takes longest.
    recipe = recipe_of(seed)
    truth = film(recipe, tmp_path / "scene.mp4")
    _, _, scored, quality = tracked_as_file(recipe, tmp_path / "scene.mp4", truth, tmp_path / "recording")
    assert scored.is_right, f"{recipe}: {scored.found:.1%} found, {scored.false:.1%} false"
    assert quality["verdict"] == "good", quality["reasons"]


@pytest.mark.parametrize(
    ("offsets_px", "found", "false"),
    [([4], 1, 0), ([6], 0, 0), ([11], 0, 1), ([1, 3], 1, 0.5), ([], 0, 0)],
)
def test_the_score_counts_missed_and_false_positions(offsets_px, found, false):
    is_there = np.ones((1, 1), bool)
    truth = Truth(np.array([[50 + 50j]]), is_there, is_there, np.zeros((1, 1)), lengths_px=np.array([20.0]))
    scored = score(truth, np.zeros(len(offsets_px), int), 50 + 50j + np.array(offsets_px))
    assert (scored.found, scored.false) == (found, false)
