"""Training and evaluation of classifiers for the set plays in an unknown team's logs."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from agent2d_py.analysis.events.restart_snapshots import RestartSample, SnapshotArray
from agent2d_py.intent.dataset import Dataset
from agent2d_py.intent.svm import predict_svm_labels
from agent2d_py.learn.metrics import estimate_accuracy
from agent2d_py.learn.scouting.clusters import (
    MIN_CLUSTER_SIZE,
    OUTLIER_LABEL,
    cluster_restarts,
    estimate_kick_cycle,
)
from agent2d_py.learn.set_plays.config import DrillGridSearchConfig
from agent2d_py.learn.set_plays.recognisers import (
    LATE_CYCLE_COUNT,
    PlayClassifier,
    build_drill_dataset,
    estimate_first_pass,
    fit_drill_classifier,
    fit_predict_net,
)
from agent2d_py.tactics.config.play_models import DrillEntry

MIN_RESTART_COUNT = 2 * MIN_CLUSTER_SIZE  # per configuration
OBSERVATION_CYCLES = 20  # cycles before the typical kick
FOLD_COUNT = 4
GRID_SEARCH_CONFIG = DrillGridSearchConfig(
    costs=(1, 5), gammas=(-5, -3, -1), folds=3, search_rows=400, rows=1200
)

# Logs are noise-free; this noise approximates the perception of the goalie, who runs the
# classifier.
POSITION_NOISE_STD = 0.7  # m
VELOCITY_NOISE_STD = 0.1  # m per cycle
STALE_BODY_FRACTION = 0.4  # fraction of players whose body direction is randomized, as if stale


@dataclass(frozen=True)
class ScoutedPlayModel:
    """The clustered plays of one restart configuration, and their classifier."""

    restarts: Sequence[RestartSample]
    labels: list[int]
    drills: list[DrillEntry]
    first_observed_cycle: int
    classifier: PlayClassifier

    def get_play_restarts(self, play_index: int) -> list[RestartSample]:
        return [
            restart for restart, label in zip(self.restarts, self.labels) if label == play_index
        ]


def _add_observation_noise(snapshots: SnapshotArray, rng: np.random.Generator) -> SnapshotArray:
    snapshots = snapshots.copy()
    attackers = snapshots["attackers"]
    for axis in "xy":
        attackers[axis] += rng.normal(0.0, POSITION_NOISE_STD, attackers.shape)
        attackers[f"v{axis}"] += rng.normal(0.0, VELOCITY_NOISE_STD, attackers.shape)
    is_stale = rng.random(attackers.shape) < STALE_BODY_FRACTION
    angles = rng.uniform(-np.pi, np.pi, is_stale.sum())
    attackers["facing_x"][is_stale] = np.cos(angles)
    attackers["facing_y"][is_stale] = np.sin(angles)
    return snapshots


def _make_noisy_dataset(
    restarts: Sequence[RestartSample], labels: Sequence[int], start_cycle: int, seed: int
) -> Dataset:
    """Build examples with observation noise from each restart's `snapshots[start_cycle:]`.

    A shorter restart contributes its last snapshot.
    """
    rng = np.random.default_rng(seed)
    noisy_snapshots = [
        _add_observation_noise(
            restart.snapshots[min(start_cycle, len(restart.snapshots) - 1) :], rng
        )
        for restart in restarts
    ]
    return build_drill_dataset(noisy_snapshots, labels, list(range(len(noisy_snapshots))))


def fit_play_model(restarts: Sequence[RestartSample], seed: int) -> ScoutedPlayModel | None:
    """Cluster `restarts` into plays, and train a classifier for them.

    Return None if `len(restarts) < MIN_RESTART_COUNT`, or if all restarts are outliers.
    """
    labels = (
        cluster_restarts(restarts).tolist()
        if len(restarts) >= MIN_RESTART_COUNT
        else [OUTLIER_LABEL]
    )
    if max(labels) == OUTLIER_LABEL:
        return None
    start_cycle = max(estimate_kick_cycle(restarts) - OBSERVATION_CYCLES, 0)
    clustered_restarts = [
        (restart, label) for restart, label in zip(restarts, labels) if label != OUTLIER_LABEL
    ]
    dataset = _make_noisy_dataset(
        [restart for restart, _ in clustered_restarts],
        [label for _, label in clustered_restarts],
        start_cycle,
        seed,
    )
    play_model = ScoutedPlayModel(
        restarts, labels, [], start_cycle, fit_drill_classifier(dataset, GRID_SEARCH_CONFIG, seed)
    )
    restarts_by_play = [
        play_model.get_play_restarts(play_index) for play_index in range(max(labels) + 1)
    ]
    drills = [
        estimate_first_pass(f"play {play_number}", play_restarts, [1.0] * len(play_restarts))
        for play_number, play_restarts in enumerate(restarts_by_play, 1)
    ]
    return replace(play_model, drills=drills)


def evaluate_play_recognition(play_model: ScoutedPlayModel, seed: int) -> dict[str, Any]:
    """Return SVM and network accuracy over the last `LATE_CYCLE_COUNT` cycles of each restart.

    The test set is a held-out quarter of the matches.
    """
    dataset = play_model.classifier.train_set  # its `matches` column holds restart indices
    restart_match_ids = [
        restart.match
        for restart, label in zip(play_model.restarts, play_model.labels)
        if label != OUTLIER_LABEL
    ]
    row_match_ids = np.array(restart_match_ids)[dataset.matches]
    test_mask = np.isin(row_match_ids, np.unique(row_match_ids)[::FOLD_COUNT])
    train_set = dataset.select_rows(~test_mask)
    test_set = replace(dataset, matches=row_match_ids).select_rows(test_mask)
    if (
        len(np.unique(train_set.labels)) < 2
        or len(np.unique(train_set.matches)) < GRID_SEARCH_CONFIG.folds
    ):
        return {}
    classifier = fit_drill_classifier(train_set, GRID_SEARCH_CONFIG, seed)
    late_test_set = test_set.select_rows(test_set.notes["left"] < LATE_CYCLE_COUNT)
    predictions = {
        "svm": classifier.predict_labels(late_test_set),
        "net": fit_predict_net(classifier, late_test_set, GRID_SEARCH_CONFIG, seed),
    }
    return {
        name: estimate_accuracy(labels == late_test_set.labels, late_test_set.matches)
        for name, labels in predictions.items()
    }


def evaluate_receiver_fold(
    restarts: Sequence[RestartSample], fold_index: int, seed: int
) -> list[tuple[bool, bool, int]]:
    """Predict the first receiver at the kick in one cross-validation fold of the matches.

    Return `(is play correct, is baseline correct, match ID)` for each restart that reached a
    teammate. The baseline is the configuration's most frequent receiver, which is also the
    prediction for an out-of-distribution play.
    """
    test_match_ids = sorted({restart.match for restart in restarts})[fold_index::FOLD_COUNT]
    train_restarts = [restart for restart in restarts if restart.match not in test_match_ids]
    test_restarts = [
        restart for restart in restarts if restart.match in test_match_ids and restart.receiver
    ]
    receiver_counts = Counter(restart.receiver for restart in train_restarts if restart.receiver)
    if not (
        test_restarts and receiver_counts and (play_model := fit_play_model(train_restarts, seed))
    ):
        return []
    most_common_receiver, results = receiver_counts.most_common(1)[0][0], []
    dataset = _make_noisy_dataset(
        test_restarts,
        [0] * len(test_restarts),
        max(len(restart.snapshots) for restart in test_restarts),
        seed,
    )
    for restart, label, is_in_distribution in zip(
        test_restarts, *predict_svm_labels(play_model.classifier.svm, dataset.inputs)
    ):
        predicted_receiver = (
            is_in_distribution and play_model.drills[label].receiver
        ) or most_common_receiver
        results.append(
            (
                predicted_receiver == restart.receiver,
                most_common_receiver == restart.receiver,
                restart.match,
            )
        )
    return results
