"""Recipe kind `pass-prediction`: the experiment of opuCI_2D 2010, with control conditions."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from agent2d_py.core.errors import UserError
from agent2d_py.intent.dataset import Dataset, concatenate_datasets
from agent2d_py.learn.experiments.pass_tables import (
    ALL_EXAMPLES_METHOD,
    METHODS,
    format_paper_tables,
    plot_learning_curves,
)
from agent2d_py.learn.matches import make_match_specs, run_matches_cached
from agent2d_py.learn.metrics import estimate_to_dict, make_provenance
from agent2d_py.learn.passes.config import PassPredictionRecipe
from agent2d_py.learn.passes.forward_training import (
    compute_forward_metrics,
    get_attacker_mask,
    get_forward_indices,
    initialize_forward_net,
    is_prediction_correct,
    make_forward_dataset,
    select_last_cycle,
    train_forward_net,
)
from agent2d_py.learn.passes.labels import count_early_runs, find_release_touches
from agent2d_py.learn.passes.matches import (
    NO_NETS_CHANGES,
    NO_RUNS_CHANGES,
    TeamMatchStats,
    attach_net,
    average_match_stats,
    compute_match_metrics,
    run_match_with_pass_records,
)
from agent2d_py.learn.recipes import Run
from agent2d_py.learn.team_files import stage_team_file
from agent2d_py.selfplay.match_spec import MatchSpec
from agent2d_py.selfplay.statistics.intervals import FRACTION_BOUNDS, estimate_mean
from agent2d_py.selfplay.team_spec import TeamSpec
from agent2d_py.storage.npz_archive import NamedArrays
from agent2d_py.tactics.config.net_files import make_net_model

NetKey = tuple[str, int]  # (method name, training seed index)


@dataclass(frozen=True)
class ForwardMatchResult:
    """Statistics and examples of one match's first team, or of both teams if they are equal."""

    showing: TeamMatchStats
    examples: Dataset
    at_own_position: Dataset  # the same examples, with the paper's receive points
    runs: tuple[int, int]  # counts of early runs: (all, not followed by a pass to the runner)
    kicks: tuple[int, int]  # counts of attackers' releasing kicks: (all, aimed at a forward)


def collect_forward_match_result(match_spec: MatchSpec) -> ForwardMatchResult:
    result, team_spec = run_match_with_pass_records(match_spec), match_spec.teams[0]
    side_count = 2 if team_spec == match_spec.teams[1] else 1
    team, pass_records = team_spec.load_team(), result.pass_records[:side_count]
    examples, own_position_examples = (
        concatenate_datasets(
            [
                make_forward_dataset(
                    side_records, team, match_spec.seed, at_own_position=at_own_position
                )
                for side_records in pass_records
            ]
        )
        for at_own_position in (False, True)
    )
    kicks = np.concatenate(
        [find_release_touches(side_records.kicks)[0] for side_records in pass_records]
    )
    kicks = kicks[get_attacker_mask(team.roles)[kicks["player"]]]
    labeled_count = int(np.isin(kicks["receiver"], get_forward_indices(team.roles)).sum())
    stats = average_match_stats(result.team_stats[:side_count])
    return ForwardMatchResult(
        stats,
        examples,
        own_position_examples,
        count_early_runs(pass_records[0]),
        (len(kicks), labeled_count),
    )


def concatenate_examples(matches: Sequence[ForwardMatchResult]) -> Dataset:
    return concatenate_datasets([match.examples for match in matches])


class IterativeSelfPlayExperiment:
    """The networks and datasets of all methods and training seeds, across rounds."""

    def __init__(self, recipe: PassPredictionRecipe, run: Run) -> None:
        self.recipe, self.run = recipe, run
        self.base_team = recipe.make_team_spec(run, NO_NETS_CHANGES).apply_changes(
            {"behaviours": {"early_runs": True}}
        )
        self.frozen_team = self.base_team.apply_changes(NO_RUNS_CHANGES)
        if len(get_forward_indices(self.base_team.load_team().roles)) < 2:
            raise UserError(f"{run.path}: the team's formation must have at least two forwards")
        keys = [
            (name, seed_index)
            for name in (*METHODS, ALL_EXAMPLES_METHOD)
            for seed_index in range(recipe.training_seeds)
        ]
        # Each network after 0, 1, 2, ... rounds, and the examples collected in each round.
        self.nets: dict[NetKey, list[NamedArrays]] = {
            key: [initialize_forward_net(self.get_seed(key))] for key in keys
        }
        self.datasets: dict[NetKey, list[Dataset]] = {key: [] for key in keys}

    def get_seed(self, key: NetKey) -> int:
        return self.recipe.seed * 100 + key[1]

    def run_match_groups(
        self, name: str, groups: Sequence[list[MatchSpec]]
    ) -> list[list[ForwardMatchResult]]:
        match_specs = [match_spec for group in groups for match_spec in group]
        results = iter(
            run_matches_cached(
                collect_forward_match_result, match_specs, self.run, f"matches/{name}"
            )
        )
        return [list(islice(results, len(group))) for group in groups]

    def make_evaluation_specs(
        self, team_spec: TeamSpec, stage: str, match_count: int
    ) -> list[MatchSpec]:
        return make_match_specs(
            self.recipe, self.run, stage, [(team_spec, self.frozen_team)] * match_count
        )

    def _get_collector_key(self, key: NetKey, round_index: int) -> NetKey:
        """Return the key of the network whose matches supply the training examples of `key`.

        Methods whose matches would be identical map to the same key.
        """
        if key[0] in ("NN1", "NN4") or round_index == 0:
            return "NN1", key[1]
        return "NN3" if key[0] == ALL_EXAMPLES_METHOD else key[0], key[1]

    def run_round(self, round_index: int) -> None:
        recipe, groups = self.recipe, {}
        for key in dict.fromkeys(self._get_collector_key(key, round_index) for key in self.nets):
            team_spec = attach_net(
                self.base_team, "forwards", self.nets[key][0 if key[0] == "NN1" else -1]
            )
            team_pairs = [(team_spec, team_spec)] * recipe.matches_per_round
            groups[key] = make_match_specs(
                recipe, self.run, f"round {round_index}, net {key[1]}", team_pairs
            )
        results = dict(
            zip(groups, self.run_match_groups(f"round-{round_index + 1}", list(groups.values())))
        )
        for key, nets in self.nets.items():
            dataset = concatenate_examples(results[self._get_collector_key(key, round_index)])
            mask = dataset.notes["early"] <= recipe.cycles_early
            if key[0] != ALL_EXAMPLES_METHOD:
                mask &= ~is_prediction_correct(nets[0 if key[0] in ("NN1", "NN4") else -1], dataset)
            self.datasets[key].append(dataset.select_rows(mask))
            dataset = (
                self.datasets[key][-1]
                if key[0] == "NN2"
                else concatenate_datasets(self.datasets[key])
            )
            if not len(dataset):
                raise UserError(
                    f"{self.run.path}: the data set of {key[0]} is empty in round"
                    f" {round_index + 1}; increase `cycles` or `matches_per_round`"
                )
            initial_weights = nets[0 if key[0] in ("NN1", "NN2") else -1]
            nets.append(
                train_forward_net(initial_weights, dataset, recipe.schedule, self.get_seed(key))
            )

    def evaluate_nets(self) -> dict[NetKey, list[ForwardMatchResult]]:
        """Run each final network's evaluation matches, with match seeds shared between methods."""
        match_count, groups = self.recipe.evaluation_matches, []
        for (_, seed_index), nets in self.nets.items():
            team_spec = attach_net(self.base_team, "forwards", nets[-1])
            groups.append(
                self.make_evaluation_specs(team_spec, f"evaluation {seed_index}", match_count)
            )
        return dict(zip(self.nets, self.run_match_groups("evaluation", groups)))

    def stage_net(self, key: NetKey, file_name: str) -> bytes:
        """Stage the final network of `key` as `file_name`, and return the file's content."""
        provenance = make_provenance(self.recipe, self.run, self.get_seed(key))
        model = make_net_model("forwards", self.nets[key][-1], provenance, {"method": key[0]})
        content = model.to_bytes()
        self.run.stage_result(file_name, content)
        return content


def run_experiment(recipe: PassPredictionRecipe, run: Run) -> dict[str, Any]:
    """Train and evaluate all methods, and stage the networks, tables and learning curves."""
    experiment = IterativeSelfPlayExperiment(recipe, run)
    [no_net_results] = experiment.run_match_groups(
        "no-net",
        [experiment.make_evaluation_specs(experiment.frozen_team, "none", recipe.no_net_matches)],
    )
    for round_index in range(recipe.rounds):
        experiment.run_round(round_index)
    results = experiment.evaluate_nets()
    best_key = max(
        results,
        key=lambda key: _compute_accuracy(
            experiment.nets[key][-1], concatenate_examples(results[key])
        ),
    )
    net, baseline_stats = experiment.nets[best_key][-1], [match.showing for match in no_net_results]
    final_teams = (
        (attach_net(experiment.base_team, "forwards", net), recipe.final_matches),
        (experiment.base_team, recipe.rule_matches),
    )
    final_results, rule_results = experiment.run_match_groups(
        "final",
        [
            experiment.make_evaluation_specs(team_spec, "final", match_count)
            for team_spec, match_count in final_teams
        ],
    )

    metrics_by_method = {
        name: _compute_method_metrics(experiment, name, results, no_net_results)
        for name in (*METHODS, ALL_EXAMPLES_METHOD)
    }
    for method in metrics_by_method.values():
        accuracy_differences = np.subtract(
            method["accuracy_by_seed"], metrics_by_method["NN3"]["accuracy_by_seed"]
        )
        method["against_NN3"] = estimate_to_dict(
            estimate_mean(accuracy_differences.tolist(), (-1.0, 1.0))
        )
    kick_count, labeled_count = np.sum([match.kicks for match in final_results], axis=0).tolist()
    metrics = {
        "methods": {name: metrics_by_method[name] for name in METHODS}
        | {"none": _make_table_row(no_net_results, [], [])},
        "winner": max(METHODS, key=lambda name: metrics_by_method[name]["accuracy"]["mean"] or 0.0),
        ALL_EXAMPLES_METHOD: metrics_by_method[ALL_EXAMPLES_METHOD],
        "best": {
            "method": best_key[0],
            "seed": experiment.get_seed(best_key),
            **compute_forward_metrics(net, concatenate_examples(final_results)),
            "runs_off": compute_forward_metrics(net, concatenate_examples(no_net_results)),
            **_compute_early_run_metrics(final_results, baseline_stats),
            "labelled_share_of_kicks": round(labeled_count / max(kick_count, 1), 4),
        },
        "simple_rule": _compute_early_run_metrics(rule_results, baseline_stats),
        "receiving_points": _compare_receive_points(no_net_results, recipe),
    }
    run.stage_result("tables.md", format_paper_tables(metrics))
    run.stage_result(
        "learning_curves.png", plot_learning_curves(metrics_by_method, recipe.matches_per_round)
    )
    for key in experiment.nets:
        experiment.stage_net(key, f"{key[0]}-seed{experiment.get_seed(key)}.npz")
    run.stage_result("examples.npz", concatenate_examples(no_net_results).to_bytes())
    content = experiment.stage_net(best_key, "forwards.npz")
    stage_team_file(run, "team.yaml", recipe.make_team_spec(run, {}).embed_net("forwards", content))
    return metrics


def _compute_accuracy(net: NamedArrays, dataset: Dataset) -> float:
    is_correct = is_prediction_correct(net, select_last_cycle(dataset))
    return round(float(is_correct.sum()) / max(len(is_correct), 1), 4)


def _compute_early_run_metrics(
    matches: Sequence[ForwardMatchResult], baseline: Sequence[TeamMatchStats]
) -> dict[str, Any]:
    run_count, wasted_count = np.sum([match.runs for match in matches], axis=0).tolist()
    return {
        "play": compute_match_metrics([match.showing for match in matches], baseline),
        "runs_per_match": round(run_count / len(matches), 1),
        "runs_for_nothing": round(wasted_count / run_count, 4) if run_count else None,
    }


def _make_table_row(
    matches: Sequence[ForwardMatchResult], is_correct: Any, baseline: Sequence[TeamMatchStats]
) -> dict[str, Any]:
    """Return a team's row of Tables 1 and 2. `is_correct` is empty for a team with no network."""
    run_metrics, correct_count = (
        _compute_early_run_metrics(matches, baseline),
        int(np.sum(is_correct)),
    )
    possession = run_metrics["play"]["possession"]["mean"]
    return {
        "success": correct_count,
        "failure": len(is_correct) - correct_count,
        "possession": possession,
        **run_metrics,
    }


def _compute_method_metrics(
    experiment: IterativeSelfPlayExperiment,
    name: str,
    results_by_net_key: dict[NetKey, list[ForwardMatchResult]],
    no_net_results: Sequence[ForwardMatchResult],
) -> dict[str, Any]:
    keys, runs_off_set = (
        [key for key in results_by_net_key if key[0] == name],
        select_last_cycle(concatenate_examples(no_net_results)),
    )
    test_sets = [select_last_cycle(concatenate_examples(results_by_net_key[key])) for key in keys]
    correct_masks = [
        is_prediction_correct(experiment.nets[key][-1], test_set)
        for key, test_set in zip(keys, test_sets)
    ]
    is_correct, matches = (
        np.concatenate(correct_masks),
        [match for key in keys for match in results_by_net_key[key]],
    )
    curves = [
        [_compute_accuracy(net, runs_off_set) for net in experiment.nets[key]] for key in keys
    ]
    runs_off_accuracies = [curve[-1] for curve in curves]
    seed_accuracies = [
        _compute_accuracy(experiment.nets[key][-1], test_set)
        for key, test_set in zip(keys, test_sets)
    ]
    return _make_table_row(matches, is_correct, [match.showing for match in no_net_results]) | {
        # One sample per training seed, since the matches of one network are not independent.
        "accuracy": estimate_to_dict(estimate_mean(seed_accuracies, FRACTION_BOUNDS)),
        "accuracy_by_seed": seed_accuracies,
        "runs_off": estimate_to_dict(estimate_mean(runs_off_accuracies, FRACTION_BOUNDS)),
        "runs_off_by_seed": runs_off_accuracies,
        "runs_off_by_seed_and_round": curves,
    }


def _compare_receive_points(
    no_net_results: Sequence[ForwardMatchResult], recipe: PassPredictionRecipe
) -> dict[str, Any]:
    """Train and evaluate one network per receive-point definition: this package's and the paper's.

    `no_net_results` holds matches without early runs.
    """
    metrics = {}
    for name, dataset in (
        ("ours", concatenate_examples(no_net_results)),
        ("own_position", concatenate_datasets([match.at_own_position for match in no_net_results])),
    ):
        train_set, test_set = dataset.split_by_match(0.5, recipe.seed)
        train_set = train_set.select_rows(train_set.notes["early"] <= recipe.cycles_early)
        net = train_forward_net(
            initialize_forward_net(recipe.seed), train_set, recipe.schedule, recipe.seed
        )
        test_metrics = compute_forward_metrics(net, test_set)
        metrics[name] = {key: test_metrics[key] for key in ("accuracy", "largest_lead")}
    return metrics
