import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from rigtrack.online.linking.assignment import assign, neighbours
from rigtrack.online.linking.records import DETECTION, TRACK


@given(st.integers(0, 10**6), st.integers(0, 60), st.integers(0, 60), st.sampled_from([5, 20, 200]))
def test_neighbours_and_assignment_agree_with_brute_force_and_scipy(seed, rows, columns, reach):
    rng = np.random.default_rng(seed)
    seekers = np.zeros(rows, TRACK)
    targets = np.zeros(columns, DETECTION)
    for points in (seekers, targets):
        points["x"], points["y"], points["reach"] = rng.integers(0, (100, 100, reach), (len(points), 3)).T
    distances = np.hypot(seekers["x"][:, None] - targets["x"], seekers["y"][:, None] - targets["y"])
    is_near = distances <= seekers["reach"][:, None] + targets["reach"]

    first, found = neighbours(seekers, targets)
    owners = np.repeat(np.arange(rows), np.diff(first))
    assert sorted(zip(owners, found, strict=True)) == list(zip(*np.nonzero(is_near), strict=True))

    choice = assign(first, found, distances[owners, found], columns, 15.0)
    dense = np.hstack([np.where(is_near, distances, np.inf), np.full((rows, rows), 15.0)])
    assert len(set(choice[choice >= 0])) == np.sum(choice >= 0)
    assert dense[np.arange(rows), choice].sum() == pytest.approx(dense[linear_sum_assignment(dense)].sum())
