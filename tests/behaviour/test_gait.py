from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from worms import true_trial

from rigtrack.behaviour.crawl import Crawler, CrawlModel
from rigtrack.behaviour.gait import BACKWARD, CURL, FORWARD, REST, STATE_NAMES, UNKNOWN, LiveGait, gait_of
from rigtrack.behaviour.heads import settle_heads
from rigtrack.behaviour.posture import centerlines_of, lengths_and_curls, resample
from rigtrack.behaviour.steps import steps_of
from rigtrack.core.config.head_swing import HeadSwingSettings
from rigtrack.offline.head_swing.analysis import analyse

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


@pytest.mark.parametrize("advance_bl", [-0.12, -0.01, 0.004, 0.05, 0.2])
def test_the_advance_is_told_from_the_shift_of_the_view(advance_bl):
    lines = np.array([on_wave(2), on_wave(2 + advance_bl) + np.array([0.07, -0.02])])
    _, *step = steps_of(np.array([0, 0.1]), lines)
    assert np.ravel(step) == pytest.approx([advance_bl, 0.07, -0.02], abs=0.002)


def live_states(time_s, lines):
    gait = LiveGait(SETTINGS)
    states = []
    for now_s, line in zip(time_s, lines, strict=True):
        body = {"points_x_px": line[None, :, 0], "points_y_px": line[None, :, 1]}
        (state,) = gait.step(SimpleNamespace(animals=np.zeros(1, [("track", int)]), body=body), now_s)["state"]
        states.append(STATE_NAMES.index(state))
    return np.array(states)


def shares_wrong_and_unknown(time_s, lines, truth):
    """The greater of those in hindsight and live, away from changes of state."""
    changes_s = np.append(time_s[0], time_s[1:][np.diff(truth) != 0])
    is_steady = np.abs(time_s[:, None] - changes_s).min(axis=1) > 0.7
    found = np.array([gait_of(time_s, lines, SETTINGS).states, live_states(time_s, lines)])[:, is_steady]
    is_unknown = found == UNKNOWN
    return ((found != truth[is_steady]) & ~is_unknown).mean(axis=1).max(), is_unknown.mean(axis=1).max()


@pytest.mark.parametrize(
    ("speed_bl_s", "fps", "is_followed", "most_unknown"),
    [(2.2, 15, True, 0), (3, 60, True, 0), (1, 3, True, 0.1), (1.5, 3, False, 0.03), (2.4, 3, False, 0.03)],
)
def test_a_worm_that_is_fast_for_the_frame_rate_has_its_true_states(speed_bl_s, fps, is_followed, most_unknown):
    trial, truth = true_trial(40, fps, 1, speed_bl_s=speed_bl_s, forward_s=8, coil_chance=0)
    lines = trial.lines - trial.lines.mean(axis=1, keepdims=True) if is_followed else trial.lines
    wrong, unknown = shares_wrong_and_unknown(trial.time_s, lines, truth)
    assert wrong < 0.02
    assert unknown <= most_unknown


def test_a_worm_that_cannot_be_followed_gets_no_state_and_a_note():
    trial, _ = true_trial(60, 3, 1, speed_bl_s=2.7, irregularity=0.6, forward_s=1000)
    result = analyse(replace(trial, lines=trial.lines - trial.lines.mean(axis=1, keepdims=True))).result
    assert result.state_s["unknown"] > 50
    assert result.state_s["backward"] + result.state_s["rest"] < 2
    assert any("Film at a higher rate" in note for note in result.notes)


@pytest.mark.parametrize("fps", [7, 30])
def test_a_swimming_worm_goes_the_way_that_its_bends_say(fps):
    time_s = np.arange(10 * fps) / fps
    truth = np.where(time_s < 7, FORWARD, BACKWARD)
    cycles = np.cumsum(np.where(truth == FORWARD, 2, -2)) / fps
    angles = 0.9 * np.sin(2 * np.pi * (np.linspace(0, 1, 49) / 1.5 - cycles[:, None]))
    body = np.cumsum(np.exp(1j * (angles - angles.mean(axis=1, keepdims=True))), axis=1) / 48
    body -= body.mean(axis=1, keepdims=True)
    assert shares_wrong_and_unknown(time_s, np.stack([body.real, body.imag], axis=2), truth) == (0, 0)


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
