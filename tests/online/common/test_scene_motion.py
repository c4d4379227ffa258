import numpy as np
import pytest

from rigtrack.core.tracks import Event
from rigtrack.online.common.scene_motion import SceneMotion, transformed


def test_two_moves_together_take_a_point_where_one_after_the_other_would():
    quarter_turn = SceneMotion(np.array([(0.0, -1, 0), (1, 0, 0)]), since_s=2.0)
    both = quarter_turn.after(SceneMotion.of_shift(3, 0, since_s=1.0))
    assert transformed(np.array([(1.0, 0)]), both.transform) == pytest.approx(np.array([(0, 4)]))
    assert both.event(now_s=2.5) == Event("scene_moved", {"transform": [[0, -1, 0], [1, 0, 3]], "age_s": 0.5})


def test_a_slight_turn_is_reported_only_in_a_picture_large_enough_to_show_it():
    turn = SceneMotion(np.array([(1, -0.001, 0), (0.001, 1, 0)]), since_s=0.0)
    assert not turn.is_worth_reporting(width=320, height=240)
    assert turn.is_worth_reporting(width=1280, height=720)
