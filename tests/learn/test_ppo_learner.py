"""Tests of PPO's estimates, update and league, on synthetic data."""

import math

import msgspec
import numpy as np
import pytest
import torch

from agent2d_py.learn.ppo.advantages import compute_history_traces, estimate_advantages
from agent2d_py.learn.ppo.config import LeagueConfig, PpoRecipe
from agent2d_py.learn.ppo.experience import (
    Decisions,
    Experience,
    StepEnd,
    TeamStepBatch,
    concatenate_experience,
)
from agent2d_py.learn.ppo.league import RATING_WINDOW, Rating, compute_opponent_probabilities
from agent2d_py.learn.ppo.learner import Learner, TrainingFailureError
from agent2d_py.learn.ppo.policy_files import TrainedPolicies
from agent2d_py.learn.ppo.recorder import CRITIC_INPUT_COUNT, fill_forward, find_previous_rows
from agent2d_py.selfplay.team_spec import TeamSpec

NAN = math.nan


def make_steps(rewards, ends, kick_values=NAN):
    row_count = len(rewards)
    return TeamStepBatch(
        torch.zeros(row_count, CRITIC_INPUT_COUNT, dtype=torch.float16),
        *(
            torch.as_tensor(values).to(dtype).expand(row_count)
            for values, dtype in [
                (rewards, torch.float32),
                (ends, torch.int8),
                (kick_values, torch.float32),
                (0, torch.float32),
            ]
        ),
    )


def make_learner(policy, **keys):
    values = {"policies": {"test": policy}, "iterations": 1, "critic_hidden": [8], **keys}
    recipe = msgspec.convert(values, PpoRecipe)
    actor_by_name = TrainedPolicies(recipe, TeamSpec()).actor_by_name
    return Learner(recipe, actor_by_name, CRITIC_INPUT_COUNT, torch.device("cpu")), actor_by_name[
        "test"
    ]


def make_inputs(actor, signs):
    """Return observations whose `x` is `signs`, and masks that allow three actions."""
    interface = actor.architecture.interface
    observations = torch.zeros(len(signs), len(interface.observation_names))
    observations[:, interface.observation_names.index("x")] = signs
    masks = torch.zeros(len(signs), len(interface.action_names), dtype=torch.bool)
    masks[:, :3] = True
    observations = observations[:, actor.observation_columns]
    return observations, masks[:, :0] if interface.is_continuous else masks


def sample_bandit_experience(actor, compute_rewards, row_count=512):
    """Return episodes of one decision, with the rewards `compute_rewards(signs, actions)`."""
    signs = 2.0 * torch.randint(2, (row_count,)) - 1
    observations, masks = make_inputs(actor, signs)
    actions, log_probabilities = actor.sample_actions(observations, masks, torch.default_generator)
    decisions = Decisions(
        torch.arange(row_count),
        torch.full([row_count], -1),
        observations.half(),
        actions,
        masks,
        log_probabilities,
    )
    steps = make_steps(compute_rewards(signs, actions), StepEnd.TERMINAL)
    return Experience(steps, [decisions])


def test_advantages_equal_naive_generalized_advantage_estimation():
    rewards, values = np.random.default_rng(0).normal(size=(2, 9)).astype(np.float32)
    ends = [0, 0, 0, StepEnd.TERMINAL, 0, 0, 0, 0, StepEnd.TRUNCATED]
    next_values = np.append(values[1:], 0) * (np.array(ends) == 0)
    errors = (rewards + 0.9 * next_values - values) * (np.array(ends) != StepEnd.TRUNCATED)
    expected = [
        sum((0.9 * 0.8) ** (later - row) * errors[later] for later in range(row, stop))
        for row, stop in enumerate([4] * 4 + [9] * 5)
    ]
    advantages = estimate_advantages(make_steps(rewards, ends), torch.tensor(values), 0.9, 0.8, 0.0)
    np.testing.assert_allclose(advantages, expected, atol=1e-5)


def test_return_averages_next_kick_values_and_stops_at_goal():
    steps = make_steps(
        [0, 0, 0, 1, 0, 0],
        [0, 0, 0, StepEnd.TERMINAL, 0, StepEnd.TERMINAL],
        [NAN, NAN, 0.4, NAN, NAN, -0.2],
    )
    returns = estimate_advantages(steps, torch.zeros(6), 0.5, 1.0, 1.0)
    np.testing.assert_allclose(returns, [0.55, 0.7, 1, 1, -0.1, 0], atol=1e-6)


def test_history_holds_only_the_agents_earlier_decisions_in_the_episode():
    previous_rows = find_previous_rows(np.array([0, 1, 0, 0, 1, 0]), np.array([0, 0, 0, 0, 0, 9]))
    assert previous_rows.tolist() == [-1, -1, 0, 2, 1, -1]
    values = torch.tensor([[8.0], [2], [4], [100], [100], [100]])
    traces = compute_history_traces(values, torch.tensor(previous_rows), 0.5)
    assert traces[:, 0].tolist() == [0, 0, 4, 4, 1, 0]


def test_long_history_equals_naive_moving_average():
    values = torch.rand(300, 2, generator=torch.Generator().manual_seed(0))
    expected = torch.zeros_like(values)
    for row in range(1, len(values)):
        expected[row] = 0.9 * expected[row - 1] + 0.1 * values[row - 1]
    traces = compute_history_traces(values, torch.arange(len(values)) - 1, 0.9)
    np.testing.assert_allclose(traces, expected, atol=1e-3)


def test_evaluator_value_is_not_carried_into_next_episode():
    values, ages = fill_forward(
        np.array([[NAN, 0.5, NAN, NAN, NAN, 1]]), np.array([[0, 0, 0, 3, 3, 3]])
    )
    assert values.tolist() == [[0, 0.5, 0.5, 0, 0, 1]]
    assert ages.tolist() == [[0, 0, 1, 0, 1, 0]]


def test_concatenation_offsets_row_references():
    columns = [np.zeros((2, 1))] * 4
    part = Experience(
        TeamStepBatch(*np.zeros((5, 3))), [Decisions(np.array([0, 2]), np.array([-1, 0]), *columns)]
    )
    decisions = concatenate_experience([part, part]).decisions[0]
    assert decisions.step_rows.tolist() == [0, 2, 3, 5]
    assert decisions.previous_rows.tolist() == [-1, 0, -1, 2]


def test_move_policy_learns_conditional_shift_without_constant_urgency():
    policy = {"slot": "move", "hidden": [], "inputs": ["x"], "minibatch_size": 128}
    learner, actor = make_learner(policy | {"zero_mean_actions": ["urgency"]}, zero_mean_weight=5)
    for _ in range(12):
        experience = sample_bandit_experience(
            actor, lambda signs, actions: signs * actions[:, 0] + actions[:, 2] + actions[:, 3]
        )
        learner.update_networks(experience, 0.03, [0], 2)
    means = actor(*make_inputs(actor, torch.tensor([-1.0, 1.0]))).mean
    assert means[0, 0] < -0.5 and means[1, 0] > 0.5
    assert means[:, 3].mean() > 0.5 and abs(means[:, 2].mean()) < 0.15


def test_discrete_policy_leaves_the_rule_only_where_that_pays():
    policy = {"slot": "kick", "hidden": [8], "inputs": ["x"], "minibatch_size": 128}
    learner, actor = make_learner(policy)
    inputs = make_inputs(actor, torch.tensor([-1.0, 1.0]))
    assert actor(*inputs).mode.tolist() == [0, 0]
    for _ in range(15):
        experience = sample_bandit_experience(actor, lambda signs, actions: signs * (actions == 2))
        learner.update_networks(experience, 0.03, [0], 2)
    assert actor(*inputs).mode.tolist() == [0, 2]
    assert not actor(*inputs).probs[:, 3:].any()


def test_policy_without_entropy_has_collapsed():
    learner, actor = make_learner({"slot": "kick", "rule_probability": 0.999999})
    experience = sample_bandit_experience(actor, lambda signs, _: signs)
    with pytest.raises(TrainingFailureError, match=r"`test` collapsed: its entropy .*min_entropy"):
        learner.update_networks(experience, 0.001, [0], 2)


def test_league_prefers_the_opponent_that_beats_us():
    config = LeagueConfig(self_play=4, input_team=1, snapshots=1, opponents=4, temperature=2)
    ratings = {"weak": 2 * math.log(3), "strong": 0.0}
    assert compute_opponent_probabilities(config, [], ["weak", "strong"], ratings) == pytest.approx(
        {"self-play": 0.4, "input": 0.2, "weak": 0.1, "strong": 0.3}
    )
    assert compute_opponent_probabilities(config, ["old"], [], {}) == pytest.approx(
        {"self-play": 4 / 6, "input": 1 / 6, "old": 1 / 6}
    )


def test_rating_drop_is_distinguished_from_match_noise():
    rng = np.random.default_rng(0)
    rating = Rating()
    for goal_difference in rng.normal(0, 3.5, 300):
        rating.add_return(goal_difference)
        assert not rating.has_dropped(1.0)
    for goal_difference in rng.normal(-8, 3.5, RATING_WINDOW):
        rating.add_return(goal_difference)
    assert rating.has_dropped(1.0)
