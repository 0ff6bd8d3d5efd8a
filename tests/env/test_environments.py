import re
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import parallel_api_test, parallel_seed_test

from agent2d_py.core.command import BodyCommandType
from agent2d_py.core.errors import UserError
from agent2d_py.env import parallel_env, play_task
from agent2d_py.env.task_file import TASK_DIRECTORY
from agent2d_py.logs.reader import read_game

STRIKER = "agent2d/StrikerVsGoalie-v0"
TASK_NAMES = sorted(file.stem for file in TASK_DIRECTORY.glob("*.yaml"))
ACTION_SPACES = ["skills", "options", "commands"]
LOG = Path(__file__).parent.parent / "logs" / "recorded" / "version-6.rcg.gz"
OPEN_GOAL = {"ball": {"x": 42}, "left": [{"unums": [9], "x": 41.3, "y": 0}], "cycles": 30}


def _label_observation(env, observation):
    return dict(zip(env.unwrapped.interface.observation_names, observation))


def _run_episode(env, select_action, seed=0):
    """Run one episode of a Gymnasium environment, and return its rewards and last step."""
    names, rewards = env.unwrapped.interface.action_names, []
    observation, info = env.reset(seed=seed)
    while "outcome" not in info:
        step = env.step(names.index(select_action(_label_observation(env, observation))))
        observation, reward, *_, info = step
        rewards.append(reward)
    return rewards, step


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("actions", ACTION_SPACES)
@pytest.mark.parametrize("task", TASK_NAMES)
def test_gymnasium_and_pettingzoo_api_checks_pass(task, actions):
    options = {"actions": actions, "cycles": 40}
    parallel_api_test(parallel_env(task, **options), num_cycles=100)
    parallel_seed_test(lambda: parallel_env(task, **options), num_cycles=20)
    name = f"agent2d/{task.title().replace('_', '')}-v0"
    check_env(gymnasium.make(name, **options).unwrapped)


@pytest.mark.parametrize("actions", ACTION_SPACES)
def test_vector_env_matches_single_envs(actions):
    vector_env = gymnasium.make_vec(STRIKER, 3, actions=actions, cycles=25)
    sync_env = gymnasium.make_vec(STRIKER, 3, "sync", actions=actions, cycles=25)
    assert type(vector_env).__name__ == "SoccerVectorEnv"
    np.testing.assert_array_equal(vector_env.reset(seed=5)[0], sync_env.reset(seed=5)[0])
    vector_env.action_space.seed(0)
    episode_count = 0
    for _ in range(80):
        action = vector_env.action_space.sample()
        actual, expected = vector_env.step(action), sync_env.step(action)
        np.testing.assert_equal(actual, expected)
        episode_count += (actual[2] | actual[3]).sum()
    assert episode_count >= 9


def test_goal_terminates_and_time_limit_truncates_episode():
    env = gymnasium.make("agent2d/Task-v0", task=OPEN_GOAL)
    rewards, (*_, terminated, truncated, info) = _run_episode(env, lambda _: "shoot_centre")
    assert (sum(rewards), rewards[-1], terminated, truncated) == (1, 1, True, False)
    assert info["outcome"] == "goal"
    rewards, (*_, terminated, truncated, info) = _run_episode(env, lambda _: "wait")
    assert (rewards, terminated, truncated, info["outcome"]) == ([0] * 30, False, True, "time")


@pytest.mark.parametrize("direction", [0, 90, 180, 315])
def test_dribble_moves_ball_in_requested_direction(direction):
    env = gymnasium.make("agent2d/Task-v0", task=OPEN_GOAL, ball={}, left=[
        {"unums": [9], "x": -0.7, "y": 0}
    ])  # fmt: skip
    _run_episode(
        env, lambda features: f"dribble_{direction}" if features["can_kick"] else "intercept"
    )
    ball = env.unwrapped.pitches.frames()[0].ball
    displacement = complex(ball.x, ball.y) * np.exp(-1j * np.radians(direction))
    assert displacement.real > 12
    assert abs(np.angle(displacement, deg=True)) < 20


def test_observation_is_partial_unless_true_state_is_set():
    options = {"right": [{"unums": [5], "x": 20, "y": 1}], "task": OPEN_GOAL}
    partial_env, true_state_env = (
        gymnasium.make("agent2d/Task-v0", **options, true_state=t) for t in (False, True)
    )
    assert _label_observation(partial_env, partial_env.reset(seed=0)[0])["opponent_1_known"] == 0
    features = _label_observation(true_state_env, true_state_env.reset(seed=0)[0])
    assert (features["opponent_1_dx"] * 20, features["opponent_1_dy"] * 20) == pytest.approx(
        (-21.3, 1)
    )
    assert not true_state_env.unwrapped.pitches._engines.percepts["has_fullstate"][11:].any()


def test_action_mask_allows_only_feasible_actions():
    env = parallel_env("keepaway", actions="options", true_state=True)
    infos, names = env.reset(seed=0)[1], np.array(env.interface.action_names)
    on_ball_actions, off_ball_actions = (
        set(names[infos[f"left_{n}"]["action_mask"] == 1]) for n in (6, 7)
    )
    assert {"hold", "pass_to_mate_2", "best_pass_to_mate_1", "dribble_0"} <= on_ball_actions
    assert not {"catch", "best_shot"} & on_ball_actions
    assert {name.split("_")[0] for name in off_ball_actions} == {
        "wait",
        "intercept",
        "go",
        "run",
        "mark",
    }


def test_learners_on_both_sides_get_opposite_rewards():
    env = parallel_env("keepaway", players=(4, 3), learners=["left_6", "right_11"])
    env.reset(seed=0)
    assert env.step({"left_6": 0, "right_11": 0})[1] == {"left_6": 0.1, "right_11": -0.1}


def test_task_file_accepts_python_reward_function(tmp_path):
    text = "ball: {x: 0, vx: 1}\nleft: [{unums: [7], x: -20, y: 0}]\ncycles: 3\n"
    (tmp_path / "roll.yaml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    env = gymnasium.make(
        "agent2d/Task-v0",
        task=tmp_path / "roll.yaml",
        reward=lambda before, after, events: after.ball.x - before.ball.x + 10 * ("time" in events),
    )
    assert _run_episode(env, lambda _: "wait")[0] == pytest.approx([1, 0.94, 10.88], abs=0.15)


def test_task_can_start_from_logged_cycle():
    frames = read_game(LOG).frames
    frame = frames[frames["mode"] == 2][5]
    env = parallel_env(
        {"log": LOG, "cycle": int(frame.time), "cycles": 10}, render_mode="rgb_array"
    )
    features = _label_observation(env, env.reset(seed=1)[0]["left_7"])
    assert features["x"] * 52.5 == pytest.approx(frame.players[6].x, abs=0.01)
    first_image = env.render()
    while env.agents:
        env.step(dict.fromkeys(env.agents, 1))
    assert first_image.shape == (464, 688, 3)
    assert (env.render() != first_image).any()


def test_non_learners_use_given_team_file(tmp_path):
    (tmp_path / "idle.py").write_text("def act(player):\n    player.turn(0)\n")
    (tmp_path / "team.yaml").write_text("extensions: [idle.py]")
    assert play_task("penalty", 3, left_team=tmp_path / "team.yaml") == {"whistle": 3}
    assert play_task("striker_vs_goalie", 10, right_team=tmp_path / "team.yaml")["goal"] >= 9


def test_match_task_runs_both_halves():
    env = parallel_env("match", cycles=60, players=(3, 2))
    env.reset(seed=0)
    while env.agents:
        _, _, terminated, _, infos = env.step(dict.fromkeys(env.agents, 1))
    assert (terminated["left_11"], infos["left_11"]["outcome"]) == (True, "time")
    assert env.pitches.frames()[0].time == 60


@pytest.mark.parametrize("actions", ["skills", "commands"])
def test_no_action_moves_frozen_player(actions):
    """Guard against two-leg dashes, which the server executes even for a frozen player."""
    env, frozen_count = gymnasium.make_vec("agent2d/Keepaway-v0", 8, actions=actions), 0
    env.reset(seed=0)
    env.action_space.seed(0)
    (group,) = env.pitches._learner_groups
    write_commands = group.write_commands

    def write_and_check_commands(engines):
        nonlocal frozen_count
        write_commands(engines)
        is_frozen = group.agents["world"]["self_state"]["is_frozen"]
        frozen_commands = engines.commands[group._batch_rows[is_frozen]]
        assert (frozen_commands["act"] != BodyCommandType.DASH_LEGS).all()
        frozen_count += is_frozen.sum()

    group.write_commands = write_and_check_commands
    for _ in range(200):
        env.step(env.action_space.sample())
    assert frozen_count > 20


@pytest.mark.parametrize(
    ("actions", "action", "error_pattern"),
    [
        ("skills", 99, "from 0 to 25, not 99"),
        ("skills", -1, "not -1"),
        ("skills", 1.5, "must be an integer"),
        ("skills", "shoot", "numbers"),
        ("skills", [1, 2], r"shape \(\)"),
        ("skills", np.nan, "NaN"),
        ("commands", np.zeros(3), r"shape \(11,\).*\(3,\)"),
        ("commands", np.full(11, np.nan), "NaN"),
    ],
)
def test_invalid_action_is_rejected_without_stepping(actions, action, error_pattern):
    env = gymnasium.make(STRIKER, actions=actions).unwrapped
    env.reset(seed=0)
    with pytest.raises(UserError, match=error_pattern):
        env.step(action)
    assert env.pitches.frames()[0].time == 0


@pytest.mark.parametrize(
    ("task", "options", "error_pattern"),
    [
        ("keep_away", {}, "nor one of the tasks .*keepaway"),
        ("keepaway", {"players": (12, 2)}, "players"),
        ("keepaway", {"player": 3}, "`player`"),
        ("keepaway", {"learners": ["left_1"]}, "left_6, left_7, left_8"),
        ("keepaway", {"actions": "raw"}, "commands, skills, options"),
        ("keepaway", {"mode": "kick_in"}, "needs a side"),
        ("keepaway", {"log": LOG, "cycle": 1}, "defines the start state"),
        (OPEN_GOAL, {"players": (2, 0)}, "asks for 2"),
        (OPEN_GOAL, {"rewards": {"gaol": 1}}, "gaol"),
        (OPEN_GOAL, {"left": [{"unums": [9, 9], "x": 0, "y": 0}]}, "twice"),
    ],
)
def test_invalid_task_is_rejected_with_cause(task, options, error_pattern):
    with pytest.raises(UserError, match=error_pattern):
        parallel_env(task, **options)


def test_documented_program_task_and_reward_run(tmp_path):
    manual = (Path(__file__).parent.parent.parent / "docs" / "environments.md").read_text()
    program, task, reward, *_ = re.findall(r"```\w+\n(.*?)```", manual, re.DOTALL)
    namespace = {}
    exec(program + reward, namespace)
    (tmp_path / "cross.yaml").write_text(task)
    outcomes = play_task(tmp_path / "cross.yaml", 5, reward=namespace["reward"])
    assert (len(namespace["rewards"]), outcomes.total()) == (4, 5)
