"""Test metrics of the recipe kind `set-plays`, with intervals clustered by start state."""

import sys
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import adjusted_rand_score

from agent2d_py.analysis.events.possession import compute_possession_value
from agent2d_py.analysis.markov.play_switching import FloatArray, SwitchTable
from agent2d_py.intent.dataset import Dataset
from agent2d_py.intent.svm import OUT_OF_DISTRIBUTION, predict_svm_labels
from agent2d_py.learn.metrics import MetricDict, estimate_accuracy, estimate_to_dict
from agent2d_py.learn.parallel_fit import fit_in_parallel
from agent2d_py.learn.scouting.clusters import cluster_restarts
from agent2d_py.learn.set_plays.config import DrillGridSearchConfig
from agent2d_py.learn.set_plays.fit_models import (
    VIEW_NAMES,
    FittedConfigurationModels,
    ObservedEpisodes,
)
from agent2d_py.learn.set_plays.recognisers import LATE_CYCLE_COUNT, PlayClassifier, fit_predict_net
from agent2d_py.learn.set_plays.svm import train_svm
from agent2d_py.learn.set_plays.trials import (
    ConfigurationTrialRunner,
    TrialResult,
    make_test_trials,
)
from agent2d_py.selfplay.statistics.intervals import FRACTION_BOUNDS, estimate_mean
from agent2d_py.simulation.set_play_episodes import SetPlayEpisode

POLICIES = ("never", "similar", "greedy", "expected")
RARE_CLASS_FRACTION = 0.05  # fraction of a class's examples retained in the class-weight test
SCOUTING_SAMPLE_SIZES = (32, 64, 128)  # restarts per configuration

# One pair per configuration.
ModelTestSets = Sequence[tuple[FittedConfigurationModels, ObservedEpisodes]]
EpisodeMetric = Callable[[SetPlayEpisode], float]


def evaluate_set_play_models(
    runners: list[ConfigurationTrialRunner],
    models: list[FittedConfigurationModels],
    tables: list[dict[str, SwitchTable]],
    zone_value_table: FloatArray,
    policy: str,
    run_count: int,
    observed_count: int,
    search_config: DrillGridSearchConfig,
) -> dict[str, Any]:
    """Run each attack-defence pair `run_count` times in every arm, and evaluate the models.

    `policy` names the switch table that is deployed.
    """
    seed = runners[0].seed
    results_by_arm: dict[str, list[TrialResult]] = {}
    test_sets = []
    for runner, model, policy_tables in zip(runners, models, tables):
        make_trials = partial(make_test_trials, policy_tables, policy, model.gains, observed_count)
        results = runner.run_trials("test", run_count, make_trials)
        test_sets.append((model, ObservedEpisodes.from_results(results["never"], runner)))
        for name, episodes in results.items():
            results_by_arm.setdefault(name, []).extend(episodes)
    print("scoring", file=sys.stderr)
    attack_names = max((runner.attacks for runner in runners), key=len)
    drill_metrics = compute_drill_metrics(
        test_sets, attack_names, search_config, seed, runners[0].run.workers.local_count
    )
    defence_metrics = compute_defence_metrics(test_sets)
    arm_metrics = compute_arm_metrics(results_by_arm, zone_value_table, policy)
    return {
        "drill_accuracy": {
            model_name: drill_metrics["exact"][model_name]["last_ten_cycles"]["mean"]
            for model_name in ("svm", "net")
        },
        "defence_accuracy_by_step": {
            step: metric["mean"] for step, metric in defence_metrics["exact"].items() if step != "0"
        },
        "switching": {name: arm_metrics[name]["gain"]["mean"] for name in POLICIES},
        "drills": drill_metrics,
        "defences": defence_metrics,
        "outcomes": arm_metrics,
        "scouting": compute_clustering_metrics(test_sets, seed),
    }


def export_configuration_tables(
    runner: ConfigurationTrialRunner,
    model: FittedConfigurationModels,
    table_by_name: dict[str, SwitchTable],
) -> dict[str, Any]:
    """Return the tables of the configuration of `runner` as nested lists.

    Gains have shape `[attack, defence]`, distances `[attack, attack]`, and switch tables `[band,
    attack, defence]`.
    """
    arrays = {
        "gains": model.gains.round(3),
        "distances": model.attack_distances.round(0),
        **table_by_name,
    }
    names = {"attacks": runner.attacks, "defences": runner.defences}
    return names | {key: table.tolist() for key, table in arrays.items()}


def _concatenate_predictions(
    parts: Sequence[tuple[Dataset, NDArray[np.int64]]],
) -> dict[str, NDArray[Any]]:
    rows = [
        {
            "right": predictions == dataset.labels,
            "label": dataset.labels,
            "scene": dataset.matches,
            **dataset.notes,
        }
        for dataset, predictions in parts
    ]
    return {key: np.concatenate([row[key] for row in rows]) for key in rows[0]}


def _compute_drill_scores(
    rows: Mapping[str, NDArray[Any]], class_names: Sequence[str]
) -> dict[str, Any]:
    is_correct, start_state_ids, cycles_left = rows["right"], rows["scene"], rows["left"]
    late_mask = (cycles_left > 0) & (cycles_left <= LATE_CYCLE_COUNT)
    error_rates = np.bincount(cycles_left, ~is_correct)[::-1] / np.bincount(cycles_left)[::-1]
    recall_by_class = {
        name: is_correct[rows["label"] == label].mean() for label, name in enumerate(class_names)
    }
    return {
        "last_ten_cycles": estimate_accuracy(is_correct[late_mask], start_state_ids[late_mask]),
        "all_frames": estimate_accuracy(is_correct, start_state_ids),
        "by_class": {name: round(float(recall), 3) for name, recall in recall_by_class.items()},
        "accumulated_errors": error_rates.cumsum().round(2).tolist(),
    }


def _measure_rare_class_recall(classifier: PlayClassifier, test_set: Dataset) -> list[list[float]]:
    """Downsample each class in turn, and return its recall on `test_set`.

    Recall is measured without and with class weights.
    """
    recalls, dataset = [], classifier.search_set
    for label in np.unique(dataset.labels):
        class_mask = dataset.labels == label
        downsampled_set = dataset.select_rows(
            ~class_mask | (class_mask.cumsum() <= max(RARE_CLASS_FRACTION * class_mask.sum(), 1))
        )
        test_inputs = test_set.inputs[test_set.labels == label][::5]
        svms = (
            train_svm(downsampled_set, classifier.projection, classifier.search_result, is_weighted)
            for is_weighted in (False, True)
        )
        recalls.append(
            [float(np.mean(predict_svm_labels(svm, test_inputs)[0] == label)) for svm in svms]
        )
    return recalls


def compute_drill_metrics(
    test_sets: ModelTestSets,
    class_names: Sequence[str],
    search_config: DrillGridSearchConfig,
    seed: int,
    jobs: int | None,
) -> dict[str, Any]:
    """Evaluate the SVM and neural classifiers of the opponents' set play in each view."""
    metrics, fit_tasks = {}, dict[tuple[str, str, int], Callable[[], Any]]()
    pairs_by_view = {
        view_name: [
            (model.drill_classifiers[view_name], observed_episodes.make_drill_dataset(view_name))
            for model, observed_episodes in test_sets
        ]
        for view_name in VIEW_NAMES
    }
    for view_name, pairs in pairs_by_view.items():
        for pair_index, pair in enumerate(pairs):
            fit_tasks["net", view_name, pair_index] = partial(
                fit_predict_net, *pair, search_config, seed
            )
            fit_tasks["rare", view_name, pair_index] = partial(_measure_rare_class_recall, *pair)
    fit_results = fit_in_parallel(fit_tasks, jobs)
    for view_name, pairs in pairs_by_view.items():
        svm_predictions = _concatenate_predictions(
            [(dataset, classifier.predict_labels(dataset)) for classifier, dataset in pairs]
        )
        net_rows = _concatenate_predictions(
            [
                (dataset, fit_results["net", view_name, index])
                for index, (_, dataset) in enumerate(pairs)
            ]
        )
        recalls = np.concatenate(
            [fit_results["rare", view_name, index] for index in range(len(pairs))]
        )
        unweighted_recall, weighted_recall = recalls.mean(axis=0).tolist()
        model_summaries = [
            {
                "C": classifier.search_result.cost,
                "gamma": classifier.search_result.gamma,
                "components": classifier.projection.matrix.shape[1],
                "variance_kept": round(classifier.projection.explained_variance_ratio, 4),
                "cross_validated": round(
                    np.mean(classifier.search_result.predictions == classifier.search_set.labels), 3
                ),
            }
            for classifier, _ in pairs
        ]
        metrics[view_name] = {
            "svm": _compute_drill_scores(svm_predictions, class_names),
            "net": _compute_drill_scores(net_rows, class_names),
            "rare_class_recall": {
                "unweighted": round(unweighted_recall, 3),
                "weighted": round(weighted_recall, 3),
            },
            "models": model_summaries,
        }
    return metrics


def compute_defence_metrics(test_sets: ModelTestSets) -> dict[str, dict[str, MetricDict]]:
    """Return the accuracy of the defence classifiers on `test_sets`, by view and step."""
    metrics: dict[str, dict[str, MetricDict]] = {view_name: {} for view_name in VIEW_NAMES}
    for view_name, step in test_sets[0][0].defence_classifiers:
        pairs = [
            (
                model.defence_classifiers[view_name, step],
                observed_episodes.make_defence_dataset(view_name, step),
            )
            for model, observed_episodes in test_sets
        ]
        rows = _concatenate_predictions(
            [(dataset, classifier.predict_labels(dataset)) for classifier, dataset in pairs]
        )
        metrics[view_name][str(step)] = estimate_accuracy(rows["right"], rows["scene"])
    return metrics


def compute_clustering_metrics(test_sets: ModelTestSets, seed: int) -> dict[str, Any]:
    """Return the adjusted Rand index of `cluster_restarts` for each sample size."""
    rng, metrics = np.random.default_rng(seed), {}
    for sample_size in SCOUTING_SAMPLE_SIZES:
        rand_indices, cluster_counts = [], []
        for _, observed_episodes in test_sets:
            order = rng.permutation(len(observed_episodes.views))
            for sample_indices in order[: len(order) // sample_size * sample_size].reshape(
                -1, sample_size
            ):
                predicted_labels = cluster_restarts(
                    [observed_episodes.views[index].ground_truth for index in sample_indices]
                )
                true_labels = [
                    observed_episodes.results[index].trial.attack for index in sample_indices
                ]
                rand_indices.append(float(adjusted_rand_score(true_labels, predicted_labels)))
                cluster_counts.append(predicted_labels.max() + 1)
        if rand_indices:
            cluster_stats = {
                "draws": len(rand_indices),
                "plays_found": round(float(np.mean(cluster_counts)), 1),
            }
            metrics[str(sample_size)] = (
                estimate_to_dict(estimate_mean(rand_indices, (-0.5, 1.0))) | cluster_stats
            )
    return metrics


def average_by_start_state(
    results: Sequence[TrialResult], metric_function: EpisodeMetric
) -> FloatArray:
    """Return the mean of `metric_function` over the `results` of each start state."""
    start_state_ids = np.unique(
        [result.start_state_seed for result in results], return_inverse=True
    )[1]
    totals = np.bincount(start_state_ids, [metric_function(result.episode) for result in results])
    return np.asarray(totals / np.bincount(start_state_ids))


def _estimate_relative_change(values: FloatArray, baseline: FloatArray) -> MetricDict:
    """Estimate the relative change from `baseline` to the paired `values` (delta method)."""
    if not baseline.any():
        return {"mean": None, "low": None, "high": None}
    ratio = values.sum() / baseline.sum()
    changes = ratio - 1.0 + (values - ratio * baseline) / baseline.mean()
    return estimate_to_dict(estimate_mean(changes.tolist(), (-1.0, np.inf)))


def compute_arm_metrics(
    results_by_arm: Mapping[str, Sequence[TrialResult]],
    zone_value_table: FloatArray,
    deployed_policy: str,
) -> Any:
    """Compare each of `results_by_arm` with `never` (no switching) and with `deployed_policy`."""
    metric_function_by_name: dict[str, EpisodeMetric] = {
        "gain": lambda episode: compute_possession_value(episode.possession, zone_value_table),
        "chances": lambda episode: episode.possession.has_scoring_opportunity,
        "shots": lambda episode: episode.possession.has_shot,
    }
    metrics: dict[str, dict[str, Any]] = {}
    for name, results in results_by_arm.items():
        metrics[name] = {"episodes": len(results)}
        for key, metric_function in metric_function_by_name.items():
            means = average_by_start_state(results, metric_function)
            metrics[name][key] = estimate_to_dict(estimate_mean(means.tolist(), FRACTION_BOUNDS))
            metrics[name][f"{key}_against_never"] = _estimate_relative_change(
                means, average_by_start_state(results_by_arm["never"], metric_function)
            )
        deployed_means, arm_means = (
            average_by_start_state(results_by_arm[arm], metric_function_by_name["gain"])
            for arm in (deployed_policy, name)
        )
        metrics[name][f"gain_of_{deployed_policy}_against_it"] = _estimate_relative_change(
            deployed_means, arm_means
        )
        episodes = [result.episode for result in results]
        for key in ("scripted", "wasted", "stamina", "their_stamina"):
            metrics[name][key] = round(
                float(np.mean([getattr(arm_episode, key) for arm_episode in episodes])), 4
            )
        recognized_fraction = np.mean(
            [episode.recognized_defence != OUT_OF_DISTRIBUTION for episode in episodes]
        )
        metrics[name]["defence_familiar"] = round(float(recognized_fraction), 3)
    return metrics
