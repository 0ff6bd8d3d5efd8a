"""Experience of slot policies: workers play rollouts against a league, and store them."""

import shutil
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import torch

from agent2d_py.core.errors import UserError
from agent2d_py.env.task_file import SIDES, TaskConfig
from agent2d_py.learn.matches import make_match_specs
from agent2d_py.learn.ppo.checkpoint import Snapshots, TrainingTotals
from agent2d_py.learn.ppo.config import PpoRecipe
from agent2d_py.learn.ppo.experience import concatenate_experience
from agent2d_py.learn.ppo.experience_source import ExperienceSource, IterationData
from agent2d_py.learn.ppo.league import (
    INPUT_TEAM,
    OPPONENT_PREFIX,
    SELF_PLAY,
    SNAPSHOT_PREFIX,
    Rating,
    compute_opponent_probabilities,
    get_rating_name,
)
from agent2d_py.learn.ppo.policy_files import TrainedPolicies
from agent2d_py.learn.ppo.recorder import CRITIC_INPUT_COUNT
from agent2d_py.learn.ppo.rollouts import Rollout, RolloutSettings, collect_rollout
from agent2d_py.learn.recipes import Run
from agent2d_py.parallel.process_pool import count_cpu_cores
from agent2d_py.selfplay.match_spec import MatchSpec
from agent2d_py.selfplay.ray_backend import connect_to_ray
from agent2d_py.selfplay.runner import make_match_runner
from agent2d_py.selfplay.team_spec import TeamSpec

_ROLLOUTS_PER_WORKER = 6


class LeagueSource(ExperienceSource):
    """Matches, or episodes of `task`, in which exported copies of the policies sample."""

    critic_input_count = CRITIC_INPUT_COUNT

    def __init__(
        self, recipe: PpoRecipe, run: Run, input_team: TeamSpec, task: TaskConfig | None
    ) -> None:
        self._recipe = recipe
        self._run = run
        self._input_team = self.test_opponent = input_team
        self._task = task
        self._sides = tuple(sorted(map(SIDES.index, set(recipe.sides) if task else SIDES)))
        self._opponent_by_name = {
            f"{OPPONENT_PREFIX}{number}": team for number, team in enumerate(run.opponents, 1)
        }
        self._worker_count = run.workers.count or count_cpu_cores()
        self._run_series: Callable[..., list[Rollout]] | None = None
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")

    def start(
        self, policies: TrainedPolicies, totals: TrainingTotals, snapshots: Snapshots
    ) -> AbstractContextManager[object]:
        self._policies = policies
        self._totals = totals
        self._snapshots = snapshots
        self.delete_rollouts()
        ray_address = self._run.workers.ray
        return connect_to_ray(ray_address) if ray_address else nullcontext()

    def collect_experience(self) -> IterationData:
        self._update_snapshots()
        match_specs = self._make_match_specs(self._policies.export_files(explores=True))
        job_options: dict[str, Any] = {
            "label": f"iteration {self._totals.iteration_count}",
            "results_directory": self._get_rollout_directory(),
        }
        if self._run_series is None:
            self._run_series = self._make_match_runner(match_specs[0])
        else:
            job_options["warm_up"] = None
        rollouts = self._run_series(match_specs, **job_options)
        experience = concatenate_experience(
            [experience for rollout in rollouts for experience in rollout.experiences]
        )
        for name, decisions in zip(self._recipe.policies, experience.decisions):
            if not (len(decisions.actions) or self._totals.decision_count_by_policy.get(name)):
                raise UserError(
                    f"{self._run.path}: no training example for `{name}` in {len(rollouts)}"
                    " rollouts; expected at least one decision to which that policy applies"
                )
        return IterationData(
            experience.convert_columns(partial(torch.as_tensor, device=self.device)),
            [
                (self._get_rating_name(match_spec.series, match_spec.side), rollout.mean_return)
                for match_spec, rollout in zip(match_specs, rollouts)
                if match_spec.series != SELF_PLAY or self._task
            ],
            len(rollouts),
            sum(rollout.agent_step_count for rollout in rollouts),
            sum(rollout.simulation_seconds for rollout in rollouts) / self._worker_count,
        )

    def delete_rollouts(self) -> None:
        shutil.rmtree(self._get_rollout_directory(), ignore_errors=True)

    def _get_rollout_directory(self) -> Path:
        return self._run.out / "matches" / f"iteration-{self._totals.iteration_count}"

    def _update_snapshots(self) -> None:
        """Add the previous iteration's policies to the league, if a snapshot is due."""
        league = self._recipe.league
        iteration = self._totals.iteration_count - 1
        if iteration and iteration % league.snapshot_interval == 0:
            content_by_name = self._policies.export_files(explores=False)
            self._snapshots[f"{SNAPSHOT_PREFIX}{iteration}"] = content_by_name
            for name in list(self._snapshots)[: -league.max_snapshots]:
                del self._snapshots[name]

    def _make_match_runner(self, first_match_spec: MatchSpec) -> Callable[..., list[Rollout]]:
        """Return a runner that warms up with `first_match_spec`, and knows every team's files."""
        recipe = self._recipe
        run = self._run
        policies = self._policies
        collector = partial(
            collect_rollout,
            RolloutSettings(
                policies.policy_keys, policies.observation_columns, self._task, self._sides
            ),
        )
        variants = map(self._input_team.apply_changes, recipe.league.variants)
        teams = first_match_spec.teams
        match_specs = [
            msgspec.structs.replace(first_match_spec, teams=(teams[0], opponent), series=INPUT_TEAM)
            for opponent in (self._input_team, *variants, *run.opponents)
        ]
        return make_match_runner(collector, match_specs, run.workers, None, run.guard)

    def _make_match_specs(self, content_by_name: dict[str, bytes]) -> list[MatchSpec]:
        """Draw the current iteration's opponents for the policy files `content_by_name`."""
        recipe = self._recipe
        team = self._policies.make_team(content_by_name)
        rollout_count = recipe.rollouts_per_iteration or _ROLLOUTS_PER_WORKER * self._worker_count
        stage = f"iteration {self._totals.iteration_count}"
        match_specs = make_match_specs(recipe, self._run, stage, [(team, team)] * rollout_count)
        for index, match_spec in enumerate(match_specs):
            rng = np.random.default_rng([match_spec.seed, 1])
            side = self._sides[(self._totals.rollout_count + index) % len(self._sides)]
            name = self._draw_opponent_name(side, rng)
            if name == SELF_PLAY:
                changes = recipe.league.variants[rng.integers(len(recipe.league.variants))]
                opponent = self._policies.make_team(content_by_name, changes)
            elif name in self._snapshots:
                opponent = self._policies.make_team(self._snapshots[name])
            else:
                opponent = self._opponent_by_name.get(name, self._input_team)
            match_specs[index] = msgspec.structs.replace(
                match_spec, teams=(team, opponent), side=side, series=name
            )
        return match_specs

    def _draw_opponent_name(self, side: int, rng: np.random.Generator) -> str:
        ratings = self._totals.rating_by_opponent
        probability_by_name = compute_opponent_probabilities(
            self._recipe.league,
            list(self._snapshots),
            list(self._opponent_by_name),
            {
                name: ratings.get(self._get_rating_name(name, side), Rating()).value
                for name in (*self._snapshots, *self._opponent_by_name)
            },
        )
        if not probability_by_name:
            raise UserError(
                f"{self._run.path}: `league` has no opponent; expected a positive `self_play`,"
                " `input_team` or `snapshots`, or a positive `opponents` with --opponent"
            )
        return str(rng.choice(list(probability_by_name), p=list(probability_by_name.values())))

    def _get_rating_name(self, opponent_name: str, side: int) -> str:
        return get_rating_name(opponent_name, side if self._task else None)
