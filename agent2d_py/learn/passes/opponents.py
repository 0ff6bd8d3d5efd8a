"""Recipe kind `opponent-passes`: training of the receiver network on any team's game logs."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from agent2d_py.analysis.actions import action_table
from agent2d_py.analysis.events.action_record import ActionTable
from agent2d_py.core.errors import UserError
from agent2d_py.intent.dataset import Dataset, concatenate_datasets
from agent2d_py.learn.metrics import make_provenance
from agent2d_py.learn.parallel_fit import fit_in_parallel
from agent2d_py.learn.passes.config import OpponentPassRecipe
from agent2d_py.learn.passes.labels import label_game_log
from agent2d_py.learn.passes.matches import resolve_input_path
from agent2d_py.learn.passes.receiver_training import (
    compute_receiver_metrics,
    join_forecasts_with_labels,
    make_receiver_dataset,
    train_receiver_net,
)
from agent2d_py.learn.recipes import Run, read_logs
from agent2d_py.learn.training_schedule import TrainingScheduleConfig
from agent2d_py.logs.discovery import compute_content_digest, find_logs
from agent2d_py.logs.game import Game
from agent2d_py.storage.npz_archive import NamedArrays
from agent2d_py.storage.package_data import resolve_file_reference
from agent2d_py.tactics.config.net_files import load_team_net_model, make_net_model
from agent2d_py.tactics.prediction.batch_inference import MAX_PASSER_CYCLES, predict_pass_batch


class TeamPassSamples(NamedTuple):
    """One team's states and pass labels from one match."""

    team: str
    match: int
    states: NDArray[Any]
    labels: NDArray[Any]


def extract_pass_samples(
    game: Game, team_filter: Callable[[str], bool], table: ActionTable | None = None
) -> list[TeamPassSamples]:
    """Return the samples of each team in `game` whose name satisfies `team_filter`.

    `match` is 0 until `assign_match_indices` sets it.
    """
    sample_sets, table = [], action_table(game) if table is None else table
    for team_name in filter(team_filter, dict.fromkeys(game.teams)):
        states, labels = label_game_log(game, team_name, table)
        mask = ~labels["is_excluded"] & (
            (states["wait"] <= MAX_PASSER_CYCLES) | (labels["early"] > 0)
        )
        if (labels["receiver"][mask] >= 0).any():
            sample_sets.append(TeamPassSamples(team_name, 0, states.compress(mask), labels[mask]))
    return sample_sets


def assign_match_indices(matches: Sequence[Sequence[TeamPassSamples]]) -> list[TeamPassSamples]:
    """Flatten `matches`, setting each sample set's `match` to the index of its match."""
    return [
        samples._replace(match=match_index)
        for match_index, match_samples in enumerate(matches)
        for samples in match_samples
    ]


def _compute_team_metrics(
    net: NamedArrays, sample_sets: Sequence[TeamPassSamples]
) -> dict[str, Any]:
    """Return the receiver metrics of `net` on `sample_sets`, by team name."""
    results_by_team: dict[str, list[Dataset]] = {}
    for team_name, match_id, states, labels in sample_sets:
        results = join_forecasts_with_labels(
            predict_pass_batch(states, net), states, labels, match_id
        )
        results_by_team.setdefault(team_name, []).append(results)
    return {
        team_name: compute_receiver_metrics(results)
        for team_name, results in results_by_team.items()
    }


def make_pass_fit_tasks(
    sample_sets: Sequence[TeamPassSamples],
    initial_weights: NamedArrays | None,
    schedule: TrainingScheduleConfig,
    test_fraction: float,
    seed: int,
) -> dict[str, Callable[[], Any]]:
    """Return two independent tasks for `fit_in_parallel`.

    `net` returns a network trained on all matches. `trial` holds out `test_fraction` of the
    matches, trains on the remainder, and returns the held-out metrics by team.
    """
    if not sample_sets:
        raise UserError("the data set is empty: the logs have no completed pass by a selected team")
    dataset = concatenate_datasets(
        [
            make_receiver_dataset(samples.states, samples.labels, samples.match)
            for samples in sample_sets
        ]
    )

    def evaluate_held_out() -> dict[str, Any]:
        if not test_fraction or len(np.unique(dataset.matches)) < 2:
            return {}
        train_set, test_set = dataset.split_by_match(test_fraction, seed)
        test_samples = [
            sample_set for sample_set in sample_sets if sample_set.match in test_set.matches
        ]
        return _compute_team_metrics(
            train_receiver_net(initial_weights, train_set, schedule, seed), test_samples
        )

    return {
        "net": partial(train_receiver_net, initial_weights, dataset, schedule, seed),
        "trial": evaluate_held_out,
    }


def _read_pass_samples(
    logs: Sequence[Path], recipe: OpponentPassRecipe, run: Run
) -> list[TeamPassSamples]:
    name_prefixes = tuple(name.lower() for name in recipe.teams or [""])
    extract_samples = partial(
        extract_pass_samples,
        team_filter=lambda team_name: team_name.lower().startswith(name_prefixes),
    )
    return assign_match_indices(read_logs(logs, extract_samples, run))


def run_experiment(recipe: OpponentPassRecipe, run: Run) -> dict[str, Any]:
    """Train the receiver network on `run.logs`, evaluate it, and stage `opponents.npz`."""
    if not run.logs:
        raise UserError(f"{run.path}: --logs is required; expected the game logs to train on")
    initial_weights = None
    if recipe.start is not None:
        initial_weights = load_team_net_model(
            "opponents", resolve_file_reference(recipe.start, run.path, "nets")
        ).arrays
    test_logs = find_logs(resolve_input_path(name, "test_logs", run) for name in recipe.test_logs)
    test_log_ids = set(map(compute_content_digest, test_logs))
    train_logs = [
        log for log in find_logs(run.logs) if compute_content_digest(log) not in test_log_ids
    ]
    sample_sets, test_samples = (
        _read_pass_samples(log_paths, recipe, run) for log_paths in (train_logs, test_logs)
    )
    for name in recipe.teams:
        if sample_sets and not any(
            samples.team.lower().startswith(name.lower()) for samples in sample_sets
        ):
            raise UserError(f"{run.path}: `teams`: the logs have no completed pass of {name}")
    fit_tasks = make_pass_fit_tasks(
        sample_sets, initial_weights, recipe.schedule, recipe.held_out, recipe.seed
    )
    net, held_out_metrics = fit_in_parallel(fit_tasks, run.workers.local_count).values()
    match_count = len({sample_set.match for sample_set in sample_sets})
    provenance = make_provenance(msgspec.structs.replace(recipe, test_logs=[]), run, recipe.seed)
    details = {
        "teams": sorted({sample_set.team for sample_set in sample_sets}),
        "matches": match_count,
    }
    metrics = details | {
        "held_out": held_out_metrics,
        "test_logs": _compute_team_metrics(net, test_samples),
    }
    run.stage_result(
        "opponents.npz", make_net_model("opponents", net, provenance, details).to_bytes()
    )
    return metrics
