"""Tests of PPO for `skills` and `commands` policies, which play in a vector environment."""

import shutil
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import torch

from agent2d_py.core.errors import UserError
from agent2d_py.env import vector_env
from agent2d_py.learn.ppo.experience import StepEnd
from agent2d_py.learn.ppo.networks import Actor, ActorArchitecture
from agent2d_py.learn.ppo.policy_files import TrainedPolicies
from agent2d_py.learn.ppo.vector_rollouts import VectorRollouts, encode_critic_inputs
from agent2d_py.learn.recipes import Run, load_recipe, run_recipe
from agent2d_py.selfplay.jobs import Workers
from agent2d_py.selfplay.team_spec import TeamSpec
from agent2d_py.tactics.config.policy_file import load_policy_model

TRAINING_DIRECTORY = Path(__file__).parents[2] / "training"
STRIKER = TRAINING_DIRECTORY / "striker.yaml"
STRIKER_AND_GOALIE = TRAINING_DIRECTORY / "striker_and_goalie.yaml"
SMALL_OVERRIDES = [
    "vector_env={cpu_envs: 4, steps: 30}",
    *("minutes=null", "iterations=2", "test_episodes=0"),
]
INPUT_OVERRIDE = "policies.striker.inputs=[ball_*, goal_*]"
CPU = torch.device("cpu")


def train(recipe_path, output_directory, *overrides, **run_options):
    run = Run(recipe_path, output_directory, Workers(1), **run_options)
    return run_recipe(run, [*SMALL_OVERRIDES, *overrides])


def make_random_actor(interface):
    architecture = ActorArchitecture(interface, "direct", interface.observation_names, (8,), "tanh")
    actor = Actor(architecture, 0.5)
    torch.nn.init.normal_(actor.linear_layers[-1].weight)
    return actor


@pytest.fixture(scope="module")
def self_play_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("self-play")
    train(STRIKER_AND_GOALIE, directory, INPUT_OVERRIDE)
    return directory


@pytest.mark.parametrize("actions", ["skills", "commands"])
def test_rollout_equals_replay_of_its_actions(actions):
    torch.manual_seed(0)
    options = {"actions": actions, "cycles": 4, "rewards": {"time": 1, "step": 0.5}}
    options["learners"] = ["left_11", "right_1"]
    with closing(vector_env("striker_vs_goalie", 3, **options)) as envs:
        goalie, striker = (make_random_actor(envs.interface) for _ in range(2))
        actors = [(goalie, ["right_1"]), (striker, ["left_11"])]
        rollouts = VectorRollouts(envs, actors, [0, 1], 1, CPU)
        rollouts.reset_envs(5)
        experience, left_return = rollouts.collect_rollout(7, torch.Generator().manual_seed(0))
        assert left_return == 3
        steps = experience.steps
        expected_ends = [0, 0, 0, StepEnd.TERMINAL, StepEnd.TRUNCATED, 0, 0, StepEnd.TRUNCATED]
        assert steps.ends.tolist() == expected_ends * 6
        left_rewards = np.tile([0.5, 0.5, 0.5, 1.5, 0, 0.5, 0.5, 0], 3)
        assert steps.rewards.tolist() == [*left_rewards, *-left_rewards]

        decisions_by_side = experience.decisions[::-1]
        observations = envs.reset(seed=5)[0]
        for step in range(7):
            step_actions = np.zeros(envs.action_space.shape, envs.action_space.dtype)
            for side, (actor, decisions) in enumerate(zip((striker, goalie), decisions_by_side)):
                (rows,) = (decisions.step_rows % 8 == step).nonzero().T
                assert len(rows) == (0 if step == 4 else 3)
                if step == 4:
                    continue
                assert (decisions.step_rows[rows] // 8).tolist() == [*range(3 * side, 3 * side + 3)]
                assert (
                    decisions.observations[rows].numpy() == observations[:, side].astype("f2")
                ).all()
                expected_states = encode_critic_inputs(
                    torch.tensor(envs.state()), torch.full([3], step % 5.0), side, 1
                )
                assert steps.states[decisions.step_rows[rows]].equal(expected_states)
                expected_previous_rows = rows - 3 if step % 5 else torch.full_like(rows, -1)
                assert decisions.previous_rows[rows].equal(expected_previous_rows)
                distribution = actor(decisions.observations[rows].float(), decisions.masks[rows])
                torch.testing.assert_close(
                    distribution.log_prob(decisions.actions[rows]),
                    decisions.log_probabilities[rows],
                )
                step_actions[:, side] = decisions.actions[rows].numpy()
            observations = envs.step(step_actions)[0]


def test_critic_sees_rotated_state_alike_from_the_other_side():
    ball, first, second = torch.rand(3, 7, generator=torch.Generator().manual_seed(0))
    rotation = torch.tensor([-1.0] * 6 + [1])
    state = torch.cat([ball[:4], first, second])
    rotated_state = torch.cat([-ball[:4], rotation * second, rotation * first])
    left = encode_critic_inputs(state, torch.tensor(3.0), 0, 1)
    right = encode_critic_inputs(rotated_state, torch.tensor(3.0), 1, 1)
    assert left[:-1].equal(right[:-1]) and (left[-1], right[-1]) == (1, -1)


def test_each_player_gets_its_own_policy_file(self_play_directory):
    team = TeamSpec(path=self_play_directory / "team.yaml")
    assert team.resolve_values()["policies"] == [
        {"net": str(self_play_directory / "policy-striker.npz"), "players": [11]},
        {"net": str(self_play_directory / "policy-goalie.npz"), "players": [1]},
    ]
    model, metadata = load_policy_model(self_play_directory / "policy-striker.npz")
    names = np.array(metadata.interface.observation_names)[model.arrays["weights1"].any(axis=1)]
    assert {name.partition("_")[0] for name in names} == {"ball", "goal"}
    assert metadata.samples and metadata.skips_decision and model.arrays["weights3"].any()


def test_run_resumes_with_other_environment_count(self_play_directory, tmp_path):
    directory = shutil.copytree(self_play_directory, tmp_path / "out")
    overrides = [INPUT_OVERRIDE, "iterations=3"]
    metrics = train(STRIKER_AND_GOALIE, directory, *overrides, "vector_env.cpu_envs=1")
    assert metrics["iterations"] == 3 and metrics["decisions"]["goalie"] > 4 * 30
    ratings = metrics["ratings"]
    assert ratings["self-play/left"] == -ratings["self-play/right"]


def test_striker_trains_and_is_tested_against_exported_goalie(self_play_directory, tmp_path):
    opponent = TeamSpec(path=self_play_directory / "team.yaml")
    overrides = ["policies.striker.slot=commands", "test_episodes=2", "iterations=4"]
    metrics = train(STRIKER, tmp_path, *overrides, opponents=[opponent])
    assert list(metrics["ratings"]) == ["opponent-1/left"] and "mean" in metrics["left_return"]
    assert load_policy_model(tmp_path / "policy-striker.npz")[1].interface.actions == "commands"


def test_policy_precedes_the_teams_entries_and_continues_only_its_interface(self_play_directory):
    team = TeamSpec(path=self_play_directory / "team.yaml")
    interface = load_policy_model(self_play_directory / "policy-striker.npz")[1].interface
    recipe = load_recipe(Run(STRIKER, Path())).recipe
    for env_interface, entry_count in (interface, 2), (type(interface)("skills", 2, 3, False), 3):
        policies = TrainedPolicies(recipe, team, env_interface)
        entries = policies.make_team(policies.export_files(explores=False)).changes["policies"]
        assert entries[0]["net"] == "trained-policy-striker.npz" and len(entries) == entry_count
        is_continued = policies.actor_by_name["striker"].linear_layers[-1].weight.any()
        assert is_continued == (env_interface == interface)


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("task=null", "`slot: skills` needs a `task`"),
        ("task_overrides.players=[0, 1]", "`sides` has `left`, but the task has no player there"),
        ("league.snapshots=0", "`league` has no effect with `slot: skills`"),
        ("policies.striker.when=on_ball", "expected no `when` or `ball`"),
        ("policies.other.slot=skills", "the policy `other` controls no player"),
        ("sides=[left, right]", r"no policy's `players` has any of that side's unums \[1\]"),
    ],
)
def test_bad_recipe_is_rejected(tmp_path, override, message):
    with pytest.raises(UserError, match=message):
        train(STRIKER, tmp_path, override)


def test_opponent_without_a_side_is_rejected(tmp_path):
    with pytest.raises(UserError, match="got 1 --opponent; expected at most 0"):
        train(STRIKER_AND_GOALIE, tmp_path, opponents=[TeamSpec()])
