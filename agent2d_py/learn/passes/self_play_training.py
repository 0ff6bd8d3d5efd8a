"""Iterative self-play for the pass networks: one set of matches trains all of them.

Each round plays with the latest networks, because forecasts change the state distribution, and
continues their training on all matches so far. This is the method NN3 of opuCI_2D 2010, applied to
all examples.
"""

import math
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec
import torch

from agent2d_py.intent.dataset import Dataset, concatenate_datasets
from agent2d_py.jit.source_hash import hash_source_with_imports
from agent2d_py.learn.matches import make_match_specs
from agent2d_py.learn.metrics import make_provenance
from agent2d_py.learn.parallel_fit import fit_in_parallel
from agent2d_py.learn.passes.config import PassRecipeConfig, SelfPlayTrainingConfig
from agent2d_py.learn.passes.forward_training import (
    initialize_forward_net,
    make_forward_examples,
    train_forward_net,
)
from agent2d_py.learn.passes.matches import attach_net, load_team_with_files
from agent2d_py.learn.passes.receiver_training import make_receiver_dataset, train_receiver_net
from agent2d_py.learn.passes.situation_file import load_situations
from agent2d_py.learn.passes.situation_store import SituationStore, split_situation_files
from agent2d_py.learn.recipes import Run
from agent2d_py.learn.team_files import stage_team_file
from agent2d_py.selfplay.team_spec import TeamSpec
from agent2d_py.storage.atomic_write import compute_file_digest, compute_fingerprint, write_atomic
from agent2d_py.storage.npz_archive import NamedArrays, pack_archive, read_archive
from agent2d_py.tactics.config.net_files import make_net_model
from agent2d_py.tactics.prediction.batch_inference import get_planner_params

FITS_DIRECTORY = "fits"  # in a run's output directory: one checkpoint per completed fit
_FIT_CONTENT_TYPE = "pass net fit"


class FitKey(NamedTuple):
    """Identifier of one network in training."""

    net_name: str
    # For a control, the indices of the features that it does not use. A control never plays.
    excluded_features: tuple[int, ...] = ()


class SelfPlayTrainer:
    """The state of iterative self-play for one team."""

    def __init__(
        self, config: SelfPlayTrainingConfig, run: Run, team: TeamSpec, *, disable_nets: bool
    ) -> None:
        """`team` plays the first round: without `config.nets` if `disable_nets` is set."""
        self._config = config
        self._run = run
        self._source_hash = hash_source_with_imports(Path(__file__))  # the features' too
        with load_team_with_files(team) as loaded_team:
            self.planner = get_planner_params(loaded_team)
            digests = {key: compute_file_digest(path) for key, path in loaded_team.nets.items()}
        self._shares_receiver_net = digests.get("opponents") == digests.get("receivers")
        if disable_nets:
            net_keys = (key for name in config.nets for key in self.get_net_keys(name))
            team = team.apply_changes({"nets": dict.fromkeys(net_keys)})
        self._initial_team = team
        # No fit reads more rows of a match than the first one, so large runs store fewer.
        max_rows = math.ceil(config.max_examples / max(config.matches_per_round, 1))
        self.store = SituationStore(run, team, min(config.examples_per_match, max_rows))
        self.weights: dict[FitKey, NamedArrays] = {}  # empty arrays stand for random weights
        self.example_counts: dict[str, int] = {}  # in the latest fit, by network name
        self.training_paths: list[Path] = []

    def get_trained_nets(self) -> dict[str, NamedArrays]:
        """Return the latest weights of each network that has had examples, by name."""
        return {name: self.weights[FitKey(name)] for name in self.example_counts}

    def get_net_keys(self, net_name: str) -> list[str]:
        """Return the keys under `nets` that use the trained network `net_name`."""
        is_shared = net_name == "receivers" and self._shares_receiver_net
        return [net_name, "opponents"] if is_shared else [net_name]

    def attach_trained_nets(self, team: TeamSpec) -> TeamSpec:
        """Return `team` with the results of `get_trained_nets` embedded."""
        for net_name, arrays in self.get_trained_nets().items():
            for net_key in self.get_net_keys(net_name):
                team = attach_net(team, net_key, arrays)
        return team

    def stage_results(self, recipe: PassRecipeConfig, team: TeamSpec) -> None:
        """Stage each trained network as a result of `recipe`, and `team` with them as team.yaml."""
        provenance = make_provenance(recipe, self._run, recipe.seed)
        for net_name, arrays in self.get_trained_nets().items():
            content = make_net_model(net_name, arrays, provenance).to_bytes()
            self._run.stage_result(f"{net_name}.npz", content)
            for net_key in self.get_net_keys(net_name):
                team = team.embed_net(net_key, content)
        stage_team_file(self._run, "team.yaml", team)

    def collect_matches(self, series: str, match_count: int) -> list[Path]:
        """Return the situation files of `match_count` self-play matches with the latest nets."""
        team = self.attach_trained_nets(self._initial_team)
        team_pairs = [(team, team)] * match_count
        match_specs = make_match_specs(self._config, self._run, f"passes, {series}", team_pairs)
        return self.store.collect_matches(series, match_specs)

    def train(
        self,
        initial_weights: Mapping[FitKey, NamedArrays],
        stored_paths: Sequence[Path] = (),
        on_round_end: Callable[[], object] = lambda: None,
    ) -> None:
        """Train each network of `initial_weights` on `stored_paths` and on new matches.

        `best_pass` is trained once, at the end, from `receivers` if it has no initial weights.
        """
        self.weights = dict(initial_weights)
        self.training_paths = list(stored_paths)
        for round_number in range(1, self._config.rounds + 1):
            paths = self.collect_matches(f"round {round_number}", self._config.matches_per_round)
            self.training_paths = split_situation_files(self.training_paths + paths).training
            self._fit_nets([key for key in self.weights if key.net_name != "best_pass"])
            on_round_end()
        teacher_keys = [key for key in self.weights if key.net_name == "best_pass"]
        for key in teacher_keys:
            self.weights[key] = self.weights[key] or self.weights.get(FitKey("receivers"), {})
        self._fit_nets(teacher_keys)

    def load_examples(self, net_name: str, paths: Sequence[Path]) -> Dataset:
        """Return the examples for `net_name` in `paths`; a match's ID is its index in `paths`."""
        datasets = []
        for match_id, path in enumerate(paths):
            situations = load_situations(path, math.ceil(self._config.max_examples / len(paths)))
            states, labels = situations.kickers if net_name == "best_pass" else situations.observers
            datasets.append(
                make_forward_examples(states, labels, situations.roles, self.planner, match_id)
                if net_name == "forwards"
                else make_receiver_dataset(states, labels, match_id)
            )
        return concatenate_datasets(datasets)

    def _fit_nets(self, keys: Sequence[FitKey]) -> None:
        tasks = {key: partial(self._load_or_fit_net, key) for key in keys}
        # With a CUDA device, an earlier backward pass of this process has started autograd's
        # threads, and autograd then fails in a forked worker.
        jobs = 1 if torch.cuda.is_available() else self._run.workers.local_count
        results = fit_in_parallel(tasks, jobs)
        for key, (weights, example_count) in results.items():
            if example_count:
                self.weights[key] = weights
                self.example_counts[key.net_name] = example_count
            else:
                print(f"`{key.net_name}` has no examples, and is not trained", file=sys.stderr)

    def _load_or_fit_net(self, key: FitKey) -> tuple[NamedArrays, int]:
        """Return the result of `_fit_net`, from its checkpoint if a run had the same inputs."""
        inputs = [
            key,
            self.weights[key],
            self.training_paths,
            self._config,
            self.store.input_digest,
        ]
        digest = compute_fingerprint([*inputs, self._source_hash])
        path = self._run.out / FITS_DIRECTORY / f"{key.net_name}-{digest}.npz"
        if not path.exists():
            weights, example_count = self._fit_net(key)
            write_atomic(path, pack_archive(_FIT_CONTENT_TYPE, example_count, weights))
        example_count, weights = read_archive(path, _FIT_CONTENT_TYPE, int)
        return weights, example_count

    def _fit_net(self, key: FitKey) -> tuple[NamedArrays, int]:
        """Return the new weights of `key` and the number of its examples."""
        config = self._config
        dataset = self.load_examples(key.net_name, self.training_paths)
        weights = self.weights[key]
        # A team may have no forwards, and a server gives no true state.
        if not len(dataset) and key.net_name != "receivers":
            return weights, 0
        if key.net_name == "forwards":
            weights = weights or initialize_forward_net(config.seed)
            weights = train_forward_net(
                weights, dataset, config.forward_schedule, config.seed, key.excluded_features
            )
            return weights, len(dataset)
        schedule = config.schedule
        if config.max_epochs:
            max_steps = math.ceil(config.max_epochs * len(dataset) / schedule.batch)
            schedule = msgspec.structs.replace(schedule, steps=min(schedule.steps, max_steps))
        weights = train_receiver_net(
            weights, dataset, schedule, config.seed, self.planner, key.excluded_features
        )
        return weights, len(dataset)
