"""Recipe kind `receivers`: `receivers` and `best_pass` from random weights, against baselines."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from agent2d_py.agent.recording.pass_log import PassRecords
from agent2d_py.core.pitch import NO_PLAYER
from agent2d_py.intent.dataset import Dataset
from agent2d_py.learn.experiments.receiver_baseline import (
    collect_receiver_predictions,
    compare_receiver_predictors,
)
from agent2d_py.learn.matches import make_match_specs, run_matches_cached
from agent2d_py.learn.passes.config import ReceiverRecipe, SelfPlayTrainingConfig
from agent2d_py.learn.passes.labels import label_pass_records
from agent2d_py.learn.passes.matches import (
    NO_RUNS_CHANGES,
    TeamMatchStats,
    attach_net,
    compute_match_metrics,
    run_match_with_pass_records,
)
from agent2d_py.learn.passes.receiver_training import (
    compute_receiver_metrics,
    join_forecasts_with_labels,
)
from agent2d_py.learn.passes.self_play_training import (
    FitKey,
    SelfPlayTrainer,
)
from agent2d_py.learn.passes.teacher import FullStateTeacher
from agent2d_py.learn.recipes import Run
from agent2d_py.selfplay.match_spec import MatchSpec
from agent2d_py.storage.npz_archive import NamedArrays
from agent2d_py.tactics.prediction.batch_inference import get_planner_params, predict_pass_batch


@dataclass(frozen=True)
class ReceiverTestResult:
    """The first team's statistics and labeled forecasts in one test match."""

    showing: TeamMatchStats
    in_play: Dataset  # forecasts that the players computed during the match
    by_all: Dataset  # forecasts from every player's observations before a pass, at any distance
    guesses: Dataset  # receivers predicted by the network and by the planner


def label_recorded_forecasts(pass_records: PassRecords, match_id: int) -> Dataset:
    """Join the forecasts that players stored in `pass_records` with their labels."""
    labels = label_pass_records(pass_records)
    row_selection = ~labels["is_excluded"] & (
        pass_records.observations["held"]["receiver"] != NO_PLAYER
    )
    observations = pass_records.observations.compress(row_selection)
    return join_forecasts_with_labels(
        observations["held"], observations["situation"], labels[row_selection], match_id
    )


def run_receiver_test_match(net: NamedArrays, match_spec: MatchSpec) -> ReceiverTestResult:
    """Run `match_spec`; collect the first team's forecasts and those of `net` and the planner."""
    team = match_spec.teams[0].load_team()
    result = run_match_with_pass_records(match_spec, teacher := FullStateTeacher(team.params))
    pass_records, labels = result.pass_records[0], label_pass_records(result.pass_records[0])
    row_selection = ~labels["is_excluded"] & (labels["early"] > 0)
    states = pass_records.observations.compress(row_selection)["situation"]
    forecasts = predict_pass_batch(states, net, get_planner_params(team))
    all_player_forecasts = join_forecasts_with_labels(
        forecasts, states, labels[row_selection], match_spec.seed
    )
    predictions = collect_receiver_predictions(
        pass_records, teacher.get_samples(match_spec.side), net, team, match_spec.seed
    )
    return ReceiverTestResult(
        result.team_stats[0],
        label_recorded_forecasts(pass_records, match_spec.seed),
        all_player_forecasts,
        predictions,
    )


def run_experiment(recipe: ReceiverRecipe, run: Run) -> dict[str, Any]:
    """Train from random weights on self-play; the first round uses the team's own networks."""
    input_team = recipe.make_team_spec(run, {})
    config = SelfPlayTrainingConfig(
        seed=recipe.seed,
        cycles=recipe.cycles,
        nets=["receivers", "best_pass"],
        rounds=recipe.rounds,
        matches_per_round=recipe.matches_per_round,
        examples_per_match=recipe.examples_per_match,
        max_examples=recipe.rounds * recipe.matches_per_round * recipe.examples_per_match,
        max_epochs=None,
        schedule=recipe.schedule,
    )
    trainer = SelfPlayTrainer(config, run, input_team, disable_nets=False)
    trainer.train({FitKey(net_name): {} for net_name in config.nets})
    nets = trainer.get_trained_nets()
    net = nets["receivers"]
    base_team = input_team.apply_changes({"nets": {"receivers": None, "opponents": None}})
    team = attach_net(attach_net(base_team, "receivers", net), "opponents", net)
    runs_off_pair = team.apply_changes(NO_RUNS_CHANGES), base_team.apply_changes(NO_RUNS_CHANGES)
    match_specs = make_match_specs(
        recipe, run, "receivers' test", [(team, base_team)] * recipe.test_matches
    )
    match_specs += make_match_specs(
        recipe, run, "receivers, runs off", [runs_off_pair] * recipe.runs_off_matches
    )
    test_results = run_matches_cached(
        partial(run_receiver_test_match, net), match_specs, run, "matches/test"
    )
    runs_on_results, runs_off_results = (
        test_results[: recipe.test_matches],
        test_results[recipe.test_matches :],
    )
    all_player_metrics = compute_receiver_metrics([match.by_all for match in runs_on_results])
    metrics = {
        "examples": trainer.example_counts["receivers"],
        "in_play": _compute_summary_metrics([match.in_play for match in runs_on_results]),
        "runs_off": _compute_summary_metrics([match.in_play for match in runs_off_results]),
        "by_all_players": {key: all_player_metrics[key] for key in ("accuracy", "cycles_early")},
        "play": compute_match_metrics([match.showing for match in runs_on_results]),
    }
    if "best_pass" in nets:
        metrics["beside_the_planner"] = compare_receiver_predictors(
            [match.guesses for match in runs_on_results]
        )
    trainer.stage_results(recipe, input_team)
    return metrics


def _compute_summary_metrics(datasets: list[Dataset]) -> dict[str, Any]:
    """Return the receiver metrics of `datasets`, without `cycles_early`.

    Players run the network only when a pass is imminent, so earlier cycles are a biased sample.
    """
    return {
        key: value
        for key, value in compute_receiver_metrics(datasets).items()
        if key != "cycles_early"
    }
