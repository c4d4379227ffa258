import numpy as np
import pytest
from worms import true_trial

from rigtrack.behaviour.crawl import Crawler, CrawlModel
from rigtrack.behaviour.gait import BACKWARD, CURL, FORWARD, REST, gait_of
from rigtrack.behaviour.heads import settle_heads
from rigtrack.behaviour.posture import centerlines_of, lengths_and_curls, resample, steps_between
from rigtrack.core.config.head_swing import HeadSwingSettings

SETTINGS = HeadSwingSettings()


def on_wave(head_bl):
    along = np.arange(0, 3, 0.001)
    trail = 0.001 * np.cumsum(np.exp(0.8j * np.sin(np.pi * along / 0.35)))
    body = np.interp(head_bl - np.linspace(0, 1, 49), along, trail)
    return np.column_stack([body.real, body.imag])


def test_a_few_points_of_a_circle_are_resampled_evenly_onto_it():
    angles = np.array([0, 0.4, 0.9, 1.2, 1.7, 2.1, 2.5])
    (line,) = centerlines_of(np.column_stack([np.cos(angles), np.sin(angles)])[None])
    links = np.linalg.norm(np.diff(line, axis=0), axis=1)
    assert np.hypot(*line.T) == pytest.approx(1, abs=0.02)
    assert links == pytest.approx(2.5 / 48, rel=0.01)


def test_a_repeated_point_does_not_upset_resampling():
    assert resample(np.array([(0.0, 0), (0, 0), (1, 0), (1, 0), (4, 0)]), 5)[:, 0] == pytest.approx([0, 1, 2, 3, 4])


@pytest.mark.parametrize("advance_bl", [-0.12, -0.01, 0.004, 0.05])
def test_the_advance_is_told_from_the_shift_of_the_view(advance_bl):
    step = steps_between(on_wave(2)[None], (on_wave(2 + advance_bl) + np.array([0.07, -0.02]))[None])[0]
    assert step[:3] == pytest.approx([advance_bl, 0.07, -0.02], abs=0.002)


def test_the_simulated_worm_keeps_its_length_and_has_every_state_at_any_rate():
    slow, states = true_trial(200, 3, 1)
    fast, _ = true_trial(200, 30, 1)
    assert slow.lines == pytest.approx(fast.lines[::10], abs=1e-6)
    assert lengths_and_curls(slow.lines)[0] == pytest.approx(1, abs=0.005)
    assert set(states) == {FORWARD, BACKWARD, REST, CURL}


def test_the_simulated_worm_stays_on_its_plate():
    crawler = Crawler(CrawlModel(), 2, np.array([(0, 0), (6, 0), (6, 5), (0, 5)]))
    lines = np.array([crawler.at(time_s)[0] for time_s in range(900)])
    assert (lines > 0).all()
    assert (lines < (6, 5)).all()


def test_states_hold_when_the_view_follows_the_worm_but_its_place_does_not():
    trial, states = true_trial(200, 10, 1)
    fixed = gait_of(trial.time_s, trial.lines, SETTINGS)
    followed = gait_of(trial.time_s, trial.lines - trial.lines.mean(axis=1, keepdims=True), SETTINGS)
    assert min(np.mean(gait.states == states) for gait in (fixed, followed)) > 0.95
    assert not fixed.is_adrift.any()
    assert followed.is_adrift.all()


def test_a_worm_that_is_mostly_curled_does_not_vouch_for_a_sliding_view():
    trial, states = true_trial(200, 10, 1, forward_s=2, coil_chance=1)
    sliding = gait_of(trial.time_s, trial.lines + 0.12 * trial.time_s[:, None, None], SETTINGS)
    assert np.mean(states == CURL) > 0.1
    assert sliding.is_adrift.all()


def test_one_jolt_of_the_plate_costs_one_step():
    trial, _ = true_trial(30, 3, 1, forward_s=100)
    lines = trial.lines.copy()
    lines[trial.time_s > 10.1] += 0.2
    assert trial.time_s[gait_of(trial.time_s, lines, SETTINGS).is_adrift] == pytest.approx([31 / 3])


@pytest.mark.parametrize(
    ("model", "look"),
    [({}, 0), ({}, -0.3), ({"forward_s": 2, "backward_s": 12}, 0.3), ({"rest_s": 60, "rest_chance": 1}, 0)],
    ids=["no look", "a marked head", "mostly backing", "mostly resting"],
)
def test_any_two_cues_settle_the_head_however_the_lines_came(model, look):
    trial, _ = true_trial(240, 3, 4, **model)
    is_backwards = np.random.default_rng(0).random(len(trial.lines)) < 0.5
    lines = np.where(is_backwards[:, None, None], trial.lines[:, ::-1], trial.lines)
    looks = np.where(is_backwards, -look, look)
    found, confidence = settle_heads(trial.time_s, lines, looks, is_doubtful=np.zeros(len(lines), bool))
    assert (found == is_backwards).all()
    assert confidence > 0.7
