"""Recipe kind `pass-nets`: trains a team's pass networks, and compares them with its previous ones.

Without `play_matches`, a run on stored situations compiles only the kernels of the features.
"""

import sys
from pathlib import Path
from typing import Any

import yaml

from agent2d_py.core.errors import UserError
from agent2d_py.learn.matches import make_match_specs, run_matches_cached
from agent2d_py.learn.metrics import estimate_to_dict
from agent2d_py.learn.passes.config import PassNetsRecipe
from agent2d_py.learn.passes.held_out_comparison import compare_nets
from agent2d_py.learn.passes.matches import load_team_with_files, resolve_input_path
from agent2d_py.learn.passes.self_play_training import (
    FitKey,
    SelfPlayTrainer,
)
from agent2d_py.learn.passes.situation_store import (
    HELD_OUT_SERIES,
    list_situation_files,
    split_situation_files,
)
from agent2d_py.learn.recipes import Run
from agent2d_py.selfplay.runner import measure_goal_difference
from agent2d_py.selfplay.statistics.intervals import estimate_mean
from agent2d_py.selfplay.team_spec import TeamSpec
from agent2d_py.storage.atomic_write import compute_fingerprint
from agent2d_py.storage.model_file import ModelFile
from agent2d_py.tactics.config.net_files import (
    find_unused_features,
    get_default_activation,
    load_team_net_model,
)


def list_input_files(recipe: PassNetsRecipe, run: Run) -> list[Path]:
    """List the situation files of `recipe.data`."""
    directories = (resolve_input_path(name, "data", run) for name in recipe.data)
    return [path for directory in directories for path in list_situation_files(directory)]


def _load_previous_models(recipe: PassNetsRecipe, team: TeamSpec) -> dict[str, ModelFile]:
    """Return the models that `team` has for `recipe.nets`, by name."""
    with load_team_with_files(team) as loaded_team:
        paths = loaded_team.nets
        models = {
            name: load_team_net_model(name, paths[name]) for name in {*paths} & {*recipe.nets}
        }
    for name, model in models.items():
        expected = get_default_activation(model.header.kind)
        if (actual := model.header.details.get("activation", expected)) != expected:
            raise UserError(
                f"{paths[name]}: the activation is {actual}, and training needs {expected};"
                f" set `team.nets.{name}` to null"
            )
    return models


def run_experiment(recipe: PassNetsRecipe, run: Run) -> dict[str, Any]:
    """Train `recipe.nets`, write them with `team.yaml` after each round, and evaluate them.

    If a previous network does not use some features, a control is trained without them, from the
    same initial weights and on the same batches. It separates their effect from that of training.
    """
    stored_paths = split_situation_files(list_input_files(recipe, run))
    if not recipe.matches_per_round and not stored_paths.training:
        raise UserError(
            f"{run.path}: `matches_per_round` is 0, and `data` has no training match;"
            " set `data` to a list with the output directory of an earlier run"
        )
    team = recipe.make_team_spec(run, {})
    is_warm_start = recipe.start == "team"
    trainer = SelfPlayTrainer(recipe, run, team, disable_nets=not is_warm_start)
    new_paths = trainer.collect_matches(HELD_OUT_SERIES, recipe.held_out_matches)
    held_out_paths = split_situation_files(stored_paths.held_out + new_paths).held_out
    previous_models = _load_previous_models(recipe, team) if is_warm_start or held_out_paths else {}
    initial_weights = {}
    for name in recipe.nets:
        model = previous_models.get(name)
        weights = model.arrays if model and is_warm_start else {}
        initial_weights[FitKey(name)] = weights
        if model and held_out_paths:
            initial_weights[FitKey(name, find_unused_features(model))] = weights

    def publish_nets() -> None:
        trainer.stage_results(recipe, team)
        run.publish_results()

    trainer.train(initial_weights, stored_paths.training, publish_nets)
    publish_nets()
    metrics: dict[str, Any] = {
        "training_matches": len(trainer.training_paths),
        "examples": trainer.example_counts,
    }
    if held_out_paths:
        metrics["held_out"] = {"matches": len(held_out_paths)} | {
            name: _compare_held_out(trainer, name, previous_models.get(name), held_out_paths)
            for name in trainer.get_trained_nets()
        }
    if recipe.play_matches:
        print(yaml.safe_dump(metrics, sort_keys=False, default_flow_style=None), file=sys.stderr)
        metrics["play"] = _compare_in_play(recipe, run, trainer.attach_trained_nets(team), team)
    if not recipe.keep_situations:
        trainer.store.delete_files()
    return metrics


def _compare_held_out(
    trainer: SelfPlayTrainer, net_name: str, previous_model: ModelFile | None, paths: list[Path]
) -> dict[str, Any]:
    baselines = {}
    metrics = {}
    if previous_model:
        baselines["previous"] = previous_model.arrays
        if new_features := find_unused_features(previous_model):
            baselines["control"] = trainer.weights[FitKey(net_name, new_features)]
            metrics["new_features"] = [previous_model.header.features[i] for i in new_features]
    dataset = trainer.load_examples(net_name, paths)
    new_net = trainer.weights[FitKey(net_name)]
    return metrics | compare_nets(net_name, new_net, baselines, dataset, trainer.planner)


def _compare_in_play(
    recipe: PassNetsRecipe, run: Run, new_team: TeamSpec, previous_team: TeamSpec
) -> dict[str, Any]:
    team_pairs = [(new_team, previous_team)] * recipe.play_matches
    match_specs = make_match_specs(recipe, run, "passes, play", team_pairs)
    # A rerun with other features trains other networks, whose matches are stored separately.
    directory = f"matches/{compute_fingerprint(new_team.embedded_files)[:8]}/play"
    goal_differences = run_matches_cached(measure_goal_difference, match_specs, run, directory)
    return {
        "matches": len(goal_differences),
        "goal_difference": estimate_to_dict(estimate_mean(goal_differences)),
    }
