"""Partial resets, in-place outputs and fast paths of `BatchedEnv`."""

from itertools import groupby

import numpy as np
import pytest

from agent2d_py.core.errors import UserError
from agent2d_py.core.modes import Mode, is_restart_mode
from agent2d_py.core.params import ServerParams
from agent2d_py.env.batched_env import AGENT_NAMES, BatchedEnv
from agent2d_py.env.true_state_group import TrueStateGroup
from agent2d_py.tactics.policy.actions import is_action_allowed
from agent2d_py.tactics.team import load_team


def start_env(task, seeds, **options):
    env = BatchedEnv(task, len(seeds), **options)
    for engine_index, seed in enumerate(seeds):
        env.seed_engine(engine_index, np.random.default_rng(seed))
    env.reset()
    return env


def step_with_skill(env, name, step_count=1):
    for _ in range(step_count):
        env.step(np.full(env.rewards.shape, env.interface.action_names.index(name)))


@pytest.mark.parametrize("true_state", [False, True])
def test_partial_reset_equals_reset_of_separate_env(true_state):
    batch, continued, restarted = (
        start_env("keepaway", seeds, true_state=true_state) for seeds in ([1, 2], [1], [2])
    )
    for env in (batch, continued, restarted):
        step_with_skill(env, "intercept", 3)
    batch.reset(np.array([False, True]))
    restarted.reset()
    for _ in range(30):
        for name in ("observations", "action_masks", "terminated"):
            expected = np.concatenate([getattr(continued, name), getattr(restarted, name)])
            np.testing.assert_array_equal(getattr(batch, name), expected)
        for env in (batch, continued, restarted):
            step_with_skill(env, "intercept")


def test_outputs_are_written_to_assigned_arrays():
    env, expected_env = (start_env("keepaway", [1, 2]) for _ in range(2))
    env.observations = observations = np.zeros_like(env.observations)
    step_with_skill(env, "intercept")
    step_with_skill(expected_env, "intercept")
    np.testing.assert_array_equal(observations, expected_env.observations)


def test_reset_mask_of_wrong_shape_is_rejected():
    with pytest.raises(UserError, match=r"shape \(3,\); expected \(2,\)"):
        start_env("keepaway", [1, 2]).reset(np.ones(3, bool))


@pytest.mark.parametrize("task", ["keepaway", "match"])
def test_shared_true_state_equals_individual_world_models(task):
    """Use `actions="options"` as the reference, since it gives each learner its own world model."""
    learners = [AGENT_NAMES[index] for index in BatchedEnv(task).player_indexes]
    team = load_team(changes={"trust": {"calm_cycles": 1}})  # updates reach times in every cycle
    options = {"learners": learners, "true_state": True, "left_team": team, "right_team": team}
    shared, individual = (
        start_env(task, [1], actions=actions, **options) for actions in ("skills", "options")
    )
    assert {type(group) for group in shared._learner_groups} == {TrueStateGroup}
    names = np.array(shared.interface.observation_names)
    # These depend on the opponents' player types, which individual models do not know.
    type_dependent_names = ["mate_cycles", "opponent_cycles", "home_dx", "home_dy"]
    columns = np.flatnonzero(~np.isin(names, type_dependent_names))
    compared_count = 0
    for _ in range(120):
        step_with_skill(individual, "intercept")
        shared._engines.states[:] = individual._engines.states
        if shared.frames()[0].mode == Mode.PLAY_ON:
            shared._write_outputs(np.arange(1))
            np.testing.assert_allclose(
                shared.observations[..., columns], individual.observations[..., columns], atol=1e-3
            )
            masks = individual.action_masks[..., : shared.action_masks.shape[-1]]
            np.testing.assert_array_equal(shared.action_masks, masks)
            compared_count += 1
    assert compared_count > 30


def test_true_state_teams_take_restarts_between_open_play():
    env = start_env("match", [0], learners=AGENT_NAMES, true_state=True, cycles=600)
    intercept, shoot = map(env.interface.action_names.index, ("intercept", "shoot_centre"))
    modes = []
    while not env.terminated[0]:
        env.step(np.where(env.action_masks[..., shoot], shoot, intercept))
        modes.append(int(env.frames()[0].mode))
    durations = [(mode, len(list(steps))) for mode, steps in groupby(modes)]
    restart_durations = [duration for mode, duration in durations if is_restart_mode(mode)]
    assert len(restart_durations) >= 2
    assert max(restart_durations) < ServerParams.drop_ball_time


def test_action_mask_equals_feasibility_of_each_action():
    env = start_env("keepaway", [1], actions="options")
    (group,) = env._learner_groups
    for _ in range(40):
        expected = [
            [
                is_action_allowed(agent, group.layout[0], slots, action)
                for action in range(len(mask))
            ]
            for agent, slots, mask in zip(group.agents, group.slots, env.action_masks[0])
        ]
        np.testing.assert_array_equal(env.action_masks[0], expected)
        step_with_skill(env, "intercept")
