"""Classifiers of the opponents' set play per frame (STOx's) and defence per step (Laviers)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.class_weight import compute_sample_weight

from agent2d_py.analysis.events.restart_snapshots import RestartSample, SnapshotArray
from agent2d_py.intent.dataset import Dataset
from agent2d_py.intent.snapshots import (
    DRILL_FEATURES,
    get_defence_feature_names,
    make_defence_feature_row,
    make_drill_feature_matrix,
)
from agent2d_py.intent.svm import predict_svm_labels
from agent2d_py.learn.set_plays.config import DrillGridSearchConfig, GridSearchConfig
from agent2d_py.learn.set_plays.levenberg_marquardt import (
    predict_net_labels,
    train_levenberg_marquardt,
)
from agent2d_py.learn.set_plays.svm import (
    GridSearchResult,
    PcaProjection,
    fit_pca,
    make_fold_masks,
    run_grid_search,
    train_svm,
)
from agent2d_py.storage.npz_archive import NamedArrays
from agent2d_py.tactics.config.play_models import DrillEntry

LATE_CYCLE_COUNT = 10
SECONDARY_FEATURE_WEIGHT = 0.05  # scale of line-up and attacker features in the defence classifier
STD_EPSILON = 0.2  # added to each feature's standard deviation, to bound its scale factor


@dataclass(frozen=True)
class PlayClassifier:
    """A trained SVM, with its PCA projection, grid search result and datasets."""

    svm: NamedArrays
    projection: PcaProjection
    search_result: GridSearchResult
    search_set: Dataset  # the rows that `search_result.predictions` refers to
    train_set: Dataset

    def predict_labels(self, dataset: Dataset) -> NDArray[np.int64]:
        return predict_svm_labels(self.svm, dataset.inputs)[0]


def build_drill_dataset(
    views: Sequence[SnapshotArray], labels: Sequence[int], groups: Sequence[int]
) -> Dataset:
    """Build one row per frame of `views`; the note `left` counts cycles to a view's end."""
    lengths = [len(view) for view in views]
    inputs = np.concatenate([make_drill_feature_matrix(view) for view in views])
    cycles_left = np.concatenate([np.arange(length)[::-1] for length in lengths])
    columns = np.repeat(labels, lengths), np.repeat(groups, lengths)
    return Dataset(DRILL_FEATURES, inputs, *columns, {"left": cycles_left})


def build_defence_dataset(
    trajectories: Sequence[SnapshotArray], labels: Sequence[int], groups: Sequence[int], step: int
) -> Dataset:
    """Build one row for each of `trajectories`, from its snapshots up to `step`."""
    inputs = np.array(
        [make_defence_feature_row(trajectory[: step + 1]) for trajectory in trajectories]
    )
    return Dataset(get_defence_feature_names(step), inputs, np.array(labels), np.array(groups))


def _subsample_rows(dataset: Dataset, max_rows: int, seed: int) -> Dataset:
    """Sample up to `max_rows` rows of `dataset`, with at least one of each class."""
    order = np.random.default_rng(seed).permutation(len(dataset))
    first_rows_by_class = order[np.unique(dataset.labels[order], return_index=True)[1]]
    return dataset.select_rows(
        np.concatenate([first_rows_by_class, order[~np.isin(order, first_rows_by_class)]])[
            :max_rows
        ]
    )


def _fit_classifier(
    dataset: Dataset, scaling: NDArray[Any], search_config: GridSearchConfig, seed: int
) -> PlayClassifier:
    train_set, search_set = (
        _subsample_rows(dataset, max_rows, seed)
        for max_rows in (search_config.rows, search_config.search_rows)
    )
    projection = fit_pca(train_set.inputs, scaling)
    grid = (
        [2.0**exponent for exponent in exponents]
        for exponents in (search_config.costs, search_config.gammas)
    )
    masks = make_fold_masks(search_set, search_config.folds, seed)
    search_result = run_grid_search(projection(search_set.inputs), search_set.labels, masks, *grid)
    return PlayClassifier(
        train_svm(train_set, projection, search_result),
        projection,
        search_result,
        search_set,
        train_set,
    )


def fit_defence_classifier(
    dataset: Dataset, search_config: GridSearchConfig, seed: int
) -> PlayClassifier:
    """Train a defence classifier, primarily on the defenders' displacements since step 0.

    All other features are scaled by `SECONDARY_FEATURE_WEIGHT`.
    """
    feature_names = dataset.features
    initial_feature_count = len(get_defence_feature_names(0))
    later_indices = np.arange(initial_feature_count, len(feature_names))
    scaling = np.eye(len(feature_names))
    scaling[2 + (later_indices - 2) % (initial_feature_count - 2), later_indices] = -1.0
    is_primary_feature = [
        index >= initial_feature_count and "defender" in name
        for index, name in enumerate(feature_names)
    ]
    return _fit_classifier(
        dataset,
        scaling * np.where(is_primary_feature, 1.0, SECONDARY_FEATURE_WEIGHT),
        search_config,
        seed,
    )


def fit_drill_classifier(
    dataset: Dataset, search_config: GridSearchConfig, seed: int
) -> PlayClassifier:
    """Train a classifier of the opponents' set play, on features scaled to unit variance."""
    return _fit_classifier(
        dataset, np.diag(1.0 / (dataset.inputs.std(axis=0) + STD_EPSILON)), search_config, seed
    )


def fit_predict_net(
    classifier: PlayClassifier, test_set: Dataset, search_config: DrillGridSearchConfig, seed: int
) -> NDArray[np.int64]:
    """Train a network on the examples of `classifier`, and return its labels for `test_set`.

    The hidden size is selected from `search_config.hidden` by cross-validation.
    """

    def fit_predict(
        train_set: Dataset, held_out_set: Dataset, hidden_size: int
    ) -> NDArray[np.int64]:
        points = classifier.projection(train_set.inputs)
        sample_weights = compute_sample_weight("balanced", train_set.labels)
        net = train_levenberg_marquardt(
            points, train_set.labels, sample_weights, hidden_size, search_config.rounds, seed
        )
        return predict_net_labels(net, classifier.projection(held_out_set.inputs))

    def count_correct(hidden_size: int) -> int:
        dataset = classifier.search_set
        masks = make_fold_masks(dataset, search_config.folds, seed)
        fold_correct_masks = (
            fit_predict(dataset.select_rows(~mask), dataset.select_rows(mask), hidden_size)
            == dataset.labels[mask]
            for mask in masks
        )
        return sum(int(correct_mask.sum()) for correct_mask in fold_correct_masks)

    hidden_size = (
        max(search_config.hidden, key=count_correct)
        if len(search_config.hidden) > 1
        else search_config.hidden[0]
    )
    return fit_predict(classifier.train_set, test_set, hidden_size)


def estimate_first_pass(
    name: str, restarts: Sequence[RestartSample], weights: Sequence[float]
) -> DrillEntry:
    """Estimate the first receiver (0 if none) and receive point of opposing set play `name`."""
    receivers = np.array([restart.receiver for restart in restarts])
    receiver = int(np.bincount(receivers, np.multiply(weights, receivers > 0)).argmax())
    passes = [restart for restart in restarts if restart.receiver == receiver] or restarts
    ball_positions, targets = np.array(
        [[pass_restart.ball, pass_restart.target] for pass_restart in passes]
    ).swapaxes(0, 1)
    ball_offsets = ball_positions - ball_positions.mean(axis=0)
    ball_coefficient = float(
        np.clip((ball_offsets * targets).sum() / ((ball_offsets**2).sum() + 10.0), 0.0, 1.0)
    )
    x, y = np.median(targets - ball_coefficient * ball_positions, axis=0).tolist()
    return DrillEntry(name, receiver, (x, y, ball_coefficient))
