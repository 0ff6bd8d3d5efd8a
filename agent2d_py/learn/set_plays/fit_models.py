"""Fitting of one restart configuration's classifiers and gain tables from its episodes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from agent2d_py.analysis.events.possession import compute_possession_value
from agent2d_py.analysis.markov.play_switching import (
    FloatArray,
    compute_play_distances,
    estimate_gain_table,
    estimate_gains_by_band,
)
from agent2d_py.core.errors import UserError
from agent2d_py.intent.dataset import Dataset
from agent2d_py.intent.snapshots import LAST_SNAPSHOT_STEP, SNAPSHOT_INTERVAL
from agent2d_py.learn.parallel_fit import fit_in_parallel
from agent2d_py.learn.scouting.clusters import get_attacker_positions
from agent2d_py.learn.set_plays.config import (
    GridSearchConfig,
)
from agent2d_py.learn.set_plays.recognisers import (
    PlayClassifier,
    build_defence_dataset,
    build_drill_dataset,
    estimate_first_pass,
    fit_defence_classifier,
    fit_drill_classifier,
)
from agent2d_py.learn.set_plays.trials import ConfigurationTrialRunner, TrialResult
from agent2d_py.simulation.set_play_episodes import EpisodeSnapshots
from agent2d_py.tactics.config.play_models import DrillModelMetadata
from agent2d_py.tactics.set_plays.playbook import ZONE_BAND_COUNT

# "exact" is the coach's view. "noisy" is the taker's view of a defence, or the goalie's of a drill.
VIEW_NAMES = ("exact", "noisy")
MIN_RELIABLE_ACCURACY = 0.7  # drill classifier accuracy from which defenders use its prediction


@dataclass(frozen=True)
class ObservedEpisodes:
    """The episodes that recorded snapshots."""

    views: list[EpisodeSnapshots]
    results: list[TrialResult]
    kick_step: int

    @classmethod
    def from_results(
        cls, results: Sequence[TrialResult], runner: ConfigurationTrialRunner
    ) -> "ObservedEpisodes":
        """Select the `results` with snapshots; raise `UserError` if any play has none."""
        kick_step, views, observed_results = runner.team.playbook.timing.kick_step, [], []
        for result in results:
            if episode_views := result.episode.snapshots:
                views.append(episode_views)
                observed_results.append(result)
        attacks = {result.trial.attack for result in observed_results}
        defences = {result.trial.defence for result in observed_results}
        start_states = {result.start_state_seed for result in observed_results}
        if (
            len(attacks) < len(runner.attacks)
            or len(defences) < len(runner.defences)
            or len(start_states) < 2  # cross-validation needs two folds
        ):
            raise UserError(
                f"in `{runner.configuration}` some plays never reached the kick; check that the"
                " taker can reach the ball within `line_up_cycles`, and that the play ends"
                " before the drop ball"
            )
        return cls(views, observed_results, kick_step)

    def make_drill_dataset(self, view_name: str) -> Dataset:
        """Build one example per frame, from step 0 to the cycle of the planned kick."""
        frames = [
            view.ground_truth.snapshots if view_name == "exact" else view.goalie
            for view in self.views
        ]
        labels, start_state_ids = zip(
            *((result.trial.attack, result.start_state_seed) for result in self.results)
        )
        return build_drill_dataset(
            [snapshots[: SNAPSHOT_INTERVAL * self.kick_step + 1] for snapshots in frames],
            labels,
            start_state_ids,
        )

    def make_defence_dataset(self, view_name: str, step: int) -> Dataset:
        """Build one example per episode from its snapshots up to `step`, labeled by defence."""
        step_snapshots = [
            view.ground_truth.snapshots[::SNAPSHOT_INTERVAL] if view_name == "exact" else view.taker
            for view in self.views
        ]
        labels, start_state_ids = zip(
            *((result.trial.defence, result.start_state_seed) for result in self.results)
        )
        return build_defence_dataset(step_snapshots, labels, start_state_ids, step)

    def filter_by_attack(self, attack: int) -> list[tuple[EpisodeSnapshots, TrialResult]]:
        return [pair for pair in zip(self.views, self.results) if pair[1].trial.attack == attack]


@dataclass(frozen=True)
class FittedConfigurationModels:
    """The classifiers and tables fitted for one restart configuration."""

    drill_classifiers: dict[str, PlayClassifier]  # by view
    defence_classifiers: dict[tuple[str, int], PlayClassifier]  # by view and step
    drill_table: DrillModelMetadata
    gains: FloatArray  # `[attack, defence]`
    band_gains: FloatArray  # `[band, attack, defence]`
    attack_distances: FloatArray  # `[attack, attack]`


def fit_configuration_models(
    runner: ConfigurationTrialRunner,
    results: Sequence[TrialResult],
    zone_value_table: FloatArray,
    drill_search: GridSearchConfig,
    defence_search: GridSearchConfig,
    prior_count: int,
    fits_comparisons: bool,
) -> FittedConfigurationModels:
    """Fit one configuration's classifiers and gains, valuing episodes by `zone_value_table`.

    `fits_comparisons` adds the views and steps that only the evaluation uses.
    """
    observed_episodes, seed = ObservedEpisodes.from_results(results, runner), runner.seed
    playbook, attacks = runner.team.playbook, range(len(runner.attacks))
    view_names: Sequence[str] = VIEW_NAMES
    steps: Sequence[int] = (0, *range(2, observed_episodes.kick_step + 1))
    if not fits_comparisons:
        view_names = ["noisy"]
        steps = [playbook.timing.switch_step]
    defence_keys = [(view, step) for view in view_names for step in steps]

    def fit_classifier(view: str, step: int | None = None) -> PlayClassifier:
        if step is None:
            return fit_drill_classifier(
                observed_episodes.make_drill_dataset(view), drill_search, seed
            )
        return fit_defence_classifier(
            observed_episodes.make_defence_dataset(view, step), defence_search, seed
        )

    keys: list[Any] = [*((view,) for view in view_names), *defence_keys]
    classifiers = fit_in_parallel(
        {key: partial(fit_classifier, *key) for key in keys}, runner.run.workers.local_count
    )
    drill_classifier_by_view = {view: classifiers[view,] for view in view_names}
    defence_classifier_by_key = {key: classifiers[key] for key in defence_keys}
    gain_samples: list[list[list[float]]] = [[[] for _ in runner.defences] for _ in attacks]
    outcomes = [
        (
            band,
            trial.attack,
            trial.defence,
            compute_possession_value(episode.possession, zone_value_table),
        )
        for _, band, trial, episode in results
    ]
    for _, attack, defence, episode_gain in outcomes:
        gain_samples[attack][defence].append(episode_gain)
    gains, drills, trajectories = estimate_gain_table(np.array(gain_samples)), [], []
    ages = playbook.timing.line_up_cycles + SNAPSHOT_INTERVAL * np.arange(LAST_SNAPSHOT_STEP + 1)
    for attack, name in zip(attacks, runner.attacks):
        views, attack_results = zip(*observed_episodes.filter_by_attack(attack))
        weights = [float(result.episode.scripted) for result in attack_results]
        drills.append(estimate_first_pass(name, [view.ground_truth for view in views], weights))
        drills[-1].defence = runner.defences[gains[attack].argmin()]
        trajectories.append(
            np.mean([get_attacker_positions(view.ground_truth, ages) for view in views], axis=0)
        )
    drill_table = DrillModelMetadata(
        drills,
        _find_first_reliable_cycle(drill_classifier_by_view["noisy"]),
        playbook.mirror_indices,
    )
    band_gains = estimate_gains_by_band(gains, outcomes, ZONE_BAND_COUNT, prior_count)
    return FittedConfigurationModels(
        drill_classifier_by_view,
        defence_classifier_by_key,
        drill_table,
        gains,
        band_gains,
        compute_play_distances(trajectories),
    )


def _find_first_reliable_cycle(classifier: PlayClassifier) -> int:
    """Return the first cycle at which `classifier` reaches `MIN_RELIABLE_ACCURACY`.

    Accuracy is cross-validated. Cycles count from the referee message. If none reaches the
    threshold, return the last cycle.
    """
    dataset = classifier.search_set
    ages = dataset.inputs[:, dataset.features.index("time")]
    is_correct = classifier.search_result.predictions == dataset.labels
    reliable_ages = (
        age
        for age in np.unique(ages)
        if is_correct[abs(ages - age) <= 1].mean() >= MIN_RELIABLE_ACCURACY
    )
    return int(next(reliable_ages, ages.max()))
