"""The task key `learners_take_restarts`."""

import numpy as np
import pytest

from agent2d_py.core.errors import UserError
from agent2d_py.core.modes import Mode
from agent2d_py.env.batched_env import BatchedEnv
from agent2d_py.tactics.config.policy_file import make_policy_model
from agent2d_py.tactics.team import load_team

CORNER_TASK = {
    "mode": "corner_kick",
    "side": "left",
    "ball": {"x": 51.5, "y": 33},
    "left": [{"unums": [11], "x": 48, "y": 30}],
    "right": [{"unums": [1], "x": 50, "y": 0}],
    "learners_take_restarts": True,
}


def start_env(task, **options):
    env = BatchedEnv(task, **options)
    env.seed_engine(0, np.random.default_rng(0))
    env.reset()
    return env


def step_with_skills(env, *names):
    """Step with each learner's first feasible skill among `names`."""
    indexes = np.array([env.interface.action_names.index(name) for name in (*names, "wait")])
    env.step(indexes[env.action_masks[..., indexes].argmax(axis=2)])


@pytest.mark.parametrize("true_state", [False, True])
def test_restart_is_observed_and_waits_for_learner(true_state):
    env = start_env(CORNER_TASK, learners=["left_11", "right_1"], true_state=true_state)
    names = "in_control", "our_restart", "their_restart", "clock_stopped"
    columns = [env.interface.observation_names.index(name) for name in names]
    for _ in range(80):
        assert env.observations[0][:, columns].tolist() == [[1, 1, 0, 0], [1, 0, 1, 0]]
        step_with_skills(env)
    for _ in range(15):
        step_with_skills(env, "shoot_centre", "intercept")
        if env.frames()[0].mode == Mode.PLAY_ON:
            break
    assert env.observations[0][:, columns].tolist() == [[1, 0, 0, 0]] * 2


@pytest.mark.parametrize("true_state", [False, True])
def test_learners_line_up_for_kick_off(true_state):
    env = start_env("match", true_state=true_state, learners_take_restarts=True)
    while env.frames()[0].mode == Mode.BEFORE_KICK_OFF:
        assert not env.is_active.any()
        step_with_skills(env, "run_0")
    expected = [(point.x, point.y) for point in load_team().params[0].formation.kick_off]
    positions = env.frames()["players"][["x", "y"]][0, :11].tolist()
    np.testing.assert_allclose(positions, expected, atol=3)
    assert env.is_active.all()


def test_exported_policy_takes_restart_as_learner_does(tmp_path):
    env = start_env(CORNER_TASK)
    names = env.interface.action_names
    bias = np.array([(name == "intercept") + 2 * (name == "shoot_centre") for name in names], float)
    weights = np.zeros((len(env.interface.observation_names), len(names)))
    model = make_policy_model(env.interface, {"weights1": weights, "bias1": bias})
    (tmp_path / "taker.npz").write_bytes(model.to_bytes())
    team = load_team(changes={"policies": [{"net": str(tmp_path / "taker.npz")}]})
    deployed = start_env(CORNER_TASK, learners=[], left_team=team)
    while env.frames()[0].mode == Mode.CORNER_KICK:
        step_with_skills(env, "shoot_centre", "intercept")
        deployed.step(np.zeros((1, 0)))
        assert deployed.frames().tobytes() == env.frames().tobytes()
    assert 1 < env.frames()[0].time < 20


def test_slot_actions_are_rejected():
    with pytest.raises(UserError, match=r"`learners_take_restarts` needs .* not actions='kick'"):
        BatchedEnv(CORNER_TASK, actions="kick")
