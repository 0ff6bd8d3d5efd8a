"""Tests of the recipe kinds `ppo` and `responses`, with real rollouts."""

import errno
import os
import shutil
import struct
from pathlib import Path

import msgspec
import numpy as np
import pytest
import torch
from tensorboardX.proto.event_pb2 import Event

from agent2d_py.core.errors import UserError
from agent2d_py.env.task_file import load_task
from agent2d_py.learn.ppo import league_source, trainer
from agent2d_py.learn.ppo.config import PpoRecipe
from agent2d_py.learn.ppo.experience import StepEnd
from agent2d_py.learn.ppo.league import SELF_PLAY, Rating
from agent2d_py.learn.ppo.policy_files import TrainedPolicies
from agent2d_py.learn.ppo.rollouts import RolloutSettings, collect_rollout
from agent2d_py.learn.recipes import Run, load_recipe, run_recipe
from agent2d_py.selfplay.jobs import Workers
from agent2d_py.selfplay.match_spec import MatchSpec, make_duration_options
from agent2d_py.selfplay.team_spec import TeamSpec
from agent2d_py.tactics.config.policy_file import load_policy_model
from agent2d_py.tactics.team import load_team

TRAINING_DIRECTORY = Path(__file__).parents[2] / "training"
RELEASED_RESPONSES = Path(__file__).parents[1] / "released_0_3_0" / "recipes" / "responses.yaml"
SMALL_OVERRIDES = ["cycles=20", "rollouts_per_iteration=1", "test_episodes=0", "minutes=null"]


def train_on_task(output_directory, *overrides):
    recipe_path = TRAINING_DIRECTORY / "half_field_offence.yaml"
    run = Run(recipe_path, output_directory, Workers(1))
    return run_recipe(run, [*SMALL_OVERRIDES, *overrides])


def read_events(directory):
    for path in sorted(directory.iterdir()):
        with path.open("rb") as file:
            while header := file.read(12):  # a length and its checksum
                yield Event.FromString(file.read(struct.unpack("<Q", header[:8])[0] + 4)[:-4])


def make_recipe(policies):
    return msgspec.convert({"policies": policies, "iterations": 1}, PpoRecipe)


@pytest.fixture(scope="module", autouse=True)
def reuse_default_team():
    """Load the default team once: each run would load it three times."""
    load_spec = TeamSpec.load_team
    default_team = load_team()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            TeamSpec,
            "load_team",
            lambda spec: default_team if spec == TeamSpec() else load_spec(spec),
        )
        yield


@pytest.fixture(scope="module")
def first_iteration_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("ppo")
    train_on_task(directory, "iterations=1")
    return directory


@pytest.fixture
def output_directory(first_iteration_directory, tmp_path):
    """A copy of a run that has completed one iteration."""
    return shutil.copytree(first_iteration_directory, tmp_path / "out")


def test_actors_give_the_log_probabilities_with_which_kernels_sampled():
    recipe = make_recipe(
        {
            "runs": {"slot": "move", "response_net": "runs"},
            "move": {"slot": "move", "head": "basis", "inputs": ["response_*", "x"]},
            "kick": {"slot": "kick", "head": "residual", "hidden": [16, 8]},
            **{slot: {"slot": slot} for slot in ("duel", "view", "say")},
        }
    )
    policies = TrainedPolicies(recipe, TeamSpec())
    for actor in policies.actor_by_name.values():
        actor.fit_standardizer(torch.randn(9, len(actor.observation_columns)))
        torch.nn.init.normal_(actor.linear_layers[-1].weight, std=0.1)
    team = policies.make_team(policies.export_files(explores=True))
    settings = RolloutSettings(
        policies.policy_keys,
        policies.observation_columns,
        load_task("half_field_offence", {"cycles": 50}),
        (0,),
    )
    rollout = collect_rollout(
        settings, MatchSpec((team, TeamSpec()), 1, make_duration_options(120))
    )
    (experience,) = rollout.experiences
    for actor, decisions in zip(policies.actor_by_name.values(), experience.decisions):
        distribution = actor(
            torch.tensor(decisions.observations).float(), torch.tensor(decisions.masks)
        )
        log_probabilities = distribution.log_prob(torch.tensor(decisions.actions)).detach()
        assert len(log_probabilities) > 20
        np.testing.assert_allclose(log_probabilities, decisions.log_probabilities, atol=0.03)
    steps = experience.steps
    kick_decisions = experience.decisions[2]
    assert not np.isnan(steps.kick_values[kick_decisions.step_rows]).any()
    assert (steps.ends == StepEnd.TERMINAL).sum() >= 16
    assert rollout.agent_step_count == 6 * len(steps.ends)


def test_self_play_match_trains_both_sides_with_opposite_rewards():
    policies = TrainedPolicies(make_recipe({"move": {"slot": "move"}}), TeamSpec())
    team = policies.make_team(policies.export_files(explores=True))
    options = (*make_duration_options(600), "server::goal_width=40", "server::catch_probability=0")
    match_spec = MatchSpec((team, team), 2, options, side=1, series=SELF_PLAY)
    settings = RolloutSettings(policies.policy_keys, policies.observation_columns, None, (0, 1))
    rollout = collect_rollout(settings, match_spec)
    left, right = (experience.steps for experience in rollout.experiences)
    assert right.rewards.sum() == rollout.mean_return and right.rewards.any()
    assert (left.rewards == -right.rewards).all()
    assert ((left.ends == StepEnd.TERMINAL) == (left.rewards != 0)).all()
    assert left.prior_values.any() and (left.prior_values == -right.prior_values).all()


def test_task_without_opponents_is_recorded(tmp_path):
    metrics = train_on_task(
        tmp_path, "iterations=1", "task_overrides.players=[3, 0]", "policies={kick: {slot: kick}}"
    )
    assert metrics["decisions"]["kick"] > 0


def test_resumed_run_equals_uninterrupted_run(output_directory, tmp_path):
    metrics = train_on_task(output_directory, "iterations=2", "test_episodes=2")
    assert metrics["iterations"] == 2 and "mean" in metrics["left_return"]
    train_on_task(tmp_path / "whole", "iterations=2")
    for name in ("policy-move.npz", "policy-kick.npz"):
        resumed, whole = (
            load_policy_model(directory / name)[0].arrays["weights2"]
            for directory in (output_directory, tmp_path / "whole")
        )
        assert resumed.any() and (resumed == whole).all()
    assert not list(output_directory.glob("matches/iteration-*"))
    events = [event for event in read_events(output_directory / "tensorboard") if event.step]
    assert [event.step for event in events] == [1, 2]
    assert {value.tag for value in events[-1].summary.value} >= {
        "critic/value_loss",
        "policy_move/policy_loss",
        "policy_move/kl",
        "rating/input/left",
        "throughput/agent_steps_per_second",
    }


def test_time_limit_counts_earlier_runs(output_directory):
    assert train_on_task(output_directory, "minutes=0.000001")["iterations"] == 1


def test_training_continues_the_teams_policy_in_its_entry(output_directory):
    team = TeamSpec(path=output_directory / "team.yaml")
    policies = TrainedPolicies(make_recipe({"new": {"slot": "move", "inputs": ["x"]}}), team)
    actor = policies.actor_by_name["new"]
    actor.fit_standardizer(torch.randn(9, len(actor.observation_columns)) + 1)
    stored_arrays = load_policy_model(output_directory / "policy-move.npz")[0].arrays
    for name, array in actor.export_arrays().items():
        np.testing.assert_allclose(array, stored_arrays[name], atol=1e-4)
    new_team = policies.make_team(policies.export_files(explores=False)).load_team()
    expected_names = ["trained-policy-new.npz", *team.load_team().policy_names[1:]]
    assert [Path(name).name for name in new_team.policy_names] == expected_names


def test_untrained_policies_do_not_disable_the_teams_entries(first_iteration_directory):
    net = str(first_iteration_directory / "policy-move.npz")
    entries = [{"net": net, "players": [2, 3]}, {"net": net, "when": "defending"}]
    recipe = make_recipe(
        {
            "uncovered": {"slot": "move", "when": "attacking"},
            "covered": {"slot": "move", "when": "defending", "players": [9]},
        }
    )
    policies = TrainedPolicies(recipe, TeamSpec(changes={"policies": entries}))
    new_entries = policies.make_team(policies.export_files(explores=False)).changes["policies"]
    assert policies.policy_keys == (3, 1) and new_entries[::2] == entries
    uncovered, covered = (actor.export_arrays() for actor in policies.actor_by_name.values())
    assert covered["weights2"].any() and not uncovered["weights2"].any()


def corrupt_rewards(monkeypatch):
    def concatenate_with_nan(parts):
        parts[0].steps.rewards[0] = np.nan
        return parts[0]

    monkeypatch.setattr(league_source, "concatenate_experience", concatenate_with_nan)


def lower_rating(monkeypatch):
    monkeypatch.setattr(Rating, "has_dropped", lambda *_: True)


def fill_disk(monkeypatch):
    def fail_to_sync(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def pack_and_fill_disk(*arguments, pack_checkpoint=trainer.pack_checkpoint):
        monkeypatch.setattr(os, "fsync", fail_to_sync)
        return pack_checkpoint(*arguments)

    monkeypatch.setattr(trainer, "pack_checkpoint", pack_and_fill_disk)


@pytest.mark.parametrize(
    ("inject_fault", "learning_rate", "cause"),
    [
        (corrupt_rewards, 0.001, "the critic diverged: its `value_loss` is nan"),
        (lambda _: None, 1, "the policy `move` collapsed: .* above `max_kl`"),
        (lower_rating, 0.001, "collapsed: the rating `input/left` fell"),
        (fill_disk, 0.001, "checkpoint.npz: No space left on device"),
    ],
)
def test_failure_names_its_cause_and_keeps_last_checkpoint(
    output_directory, monkeypatch, inject_fault, learning_rate, cause
):
    checkpoint = (output_directory / "checkpoint.npz").read_bytes()
    inject_fault(monkeypatch)
    with pytest.raises(UserError, match=f"{cause}.*checkpoint.npz keeps iteration 1"):
        train_on_task(output_directory, "iterations=2", f"learning_rate={learning_rate}")
    assert (output_directory / "checkpoint.npz").read_bytes() == checkpoint
    assert load_team(output_directory / "team.yaml").policy_names


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("iterations=null", "expected `minutes`, `iterations` or both"),
        ("policies.move.inputs=[nothing*]", "`policies.move.inputs` has `nothing\\*`"),
        ("policies.kick.head=basis", "the slot `kick` offers direct, residual"),
        ("policies.kick.decision_interval=2", "`decision_interval` needs `slot: move`"),
        ("policies.kick.when=penalty", "no training example for `kick`"),
        ("league.input_team=0", "`league` has no opponent"),
        ("vector_env.steps=2", "`vector_env` needs policies with `slot: skills`"),
        ("policies.new.slot=skills", "`skills` or `commands` must be the only one"),
    ],
)
def test_bad_recipe_is_rejected(tmp_path, override, message):
    with pytest.raises(UserError, match=message):
        train_on_task(tmp_path, "iterations=1", override)


def test_released_responses_recipe_converts_to_equal_match_count():
    recipe = load_recipe(Run(RELEASED_RESPONSES, Path())).recipe
    assert recipe.iterations * recipe.rollouts_per_iteration == 8 * 48
    assert recipe.discount == 0.93 and len(recipe.league.variants) == 6


def test_released_responses_recipe_writes_nets_that_a_team_accepts(tmp_path):
    overrides = ["rounds=1", "matches_per_round=1", "test_matches=2", "cycles=100"]
    metrics = run_recipe(Run(RELEASED_RESPONSES, tmp_path, Workers(1)), overrides)
    assert sum(metrics["decisions"].values()) > 100 and metrics["test_matches"] == 2
    assert "mean" in metrics["goal_difference"]
    path_by_key = {key: str(tmp_path / f"{key}.npz") for key in ("runs", "cuts")}
    runs, cuts = load_team(changes={"nets": path_by_key}).policies
    assert runs.net.weights.any() and (runs.net.weights != cuts.net.weights).any()
    assert not runs.samples
