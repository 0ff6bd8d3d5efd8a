"""Experience of `skills` and `commands` policies: the actors play in a vector environment."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import msgspec
import numpy as np
import torch

from agent2d_py.core.errors import UserError
from agent2d_py.core.pitch import TEAM_SIZE
from agent2d_py.env import vector_env
from agent2d_py.env.task_file import SIDES, TaskConfig
from agent2d_py.learn.ppo.checkpoint import Snapshots, TrainingTotals
from agent2d_py.learn.ppo.config import PpoRecipe
from agent2d_py.learn.ppo.critic import make_generator
from agent2d_py.learn.ppo.experience_source import ExperienceSource, IterationData
from agent2d_py.learn.ppo.league import INPUT_TEAM, OPPONENT_PREFIX, SELF_PLAY, get_rating_name
from agent2d_py.learn.ppo.policy_files import TrainedPolicies
from agent2d_py.learn.ppo.rollouts import load_teams
from agent2d_py.learn.ppo.vector_rollouts import VectorRollouts, count_critic_inputs
from agent2d_py.learn.recipes import Run
from agent2d_py.parallel.process_pool import count_cpu_cores
from agent2d_py.selfplay.team_spec import TeamSpec

_ACTION_STREAM = 1_000_000  # in a seed; the learner numbers its generators from 0


def _assign_learners(recipe: PpoRecipe, run: Run, task: TaskConfig) -> list[list[str]]:
    """Return the agent names of each policy. A player gets the first one that applies to it."""
    learners_by_policy: dict[str, list[str]] = {name: [] for name in recipe.policies}
    for side in sorted(set(recipe.sides)):
        line_up = task.get_line_up(SIDES.index(side))
        unums = range(1, TEAM_SIZE + 1) if task.log else sorted(unum for unum, _ in line_up)
        has_learner = False
        for unum in unums:
            for name, config in recipe.policies.items():
                if unum in (config.players or [unum]):
                    learners_by_policy[name].append(f"{side}_{unum}")
                    has_learner = True
                    break
        if not has_learner:
            raise UserError(
                f"{run.path}: `sides` has `{side}`, but no policy's `players` has any of that"
                f" side's unums {list(unums)}"
            )
    for name, learners in learners_by_policy.items():
        if not learners:
            raise UserError(
                f"{run.path}: the policy `{name}` controls no player of the task; expected one on"
                f" the `sides` {recipe.sides} that no earlier policy controls"
            )
    return list(learners_by_policy.values())


class VectorEnvSource(ExperienceSource):
    """Episodes of `task`, which continue across iterations. A resumed run starts new ones.

    A side that is not trained is played by the team of --opponent, or else by `input_team`.
    """

    checkpoint_interval_seconds = 5.0  # an iteration can be faster than writing its files

    def __init__(self, recipe: PpoRecipe, run: Run, input_team: TeamSpec, task: TaskConfig) -> None:
        self._recipe = recipe
        self._sides = sorted(map(SIDES.index, set(recipe.sides)))
        self._learners_by_policy = _assign_learners(recipe, run, task)
        actions = next(iter(recipe.policies.values())).slot
        if run.workers.ray:
            raise UserError(f"{run.path}: `slot: {actions}` trains on one machine; omit --ray")
        if len(run.opponents) > (max_count := len(SIDES) - len(self._sides)):
            raise UserError(
                f"{run.path}: got {len(run.opponents)} --opponent; expected at most {max_count}"
                f" for `slot: {actions}` and the `sides` {recipe.sides}"
            )
        self.test_opponent = run.opponents[0] if run.opponents else input_team
        opponent_name = f"{OPPONENT_PREFIX}1" if run.opponents else INPUT_TEAM
        self._opponent_name = opponent_name if max_count else SELF_PLAY
        team_specs = [
            input_team if side in self._sides else self.test_opponent for side in range(len(SIDES))
        ]
        with ExitStack() as stack:
            left_team, right_team = stack.enter_context(load_teams(team_specs))
            options: dict[str, Any] = {
                "actions": actions,
                "learners": [name for names in self._learners_by_policy for name in names],
                "left_team": left_team,
                "right_team": right_team,
            }
            task_values = msgspec.to_builtins(task)
            self.device = torch.device("cpu")
            self._envs = self._create_envs(task_values, options, run)
            stack.callback(self._envs.close)
            self._resources = stack.pop_all()
        self.interface = self._envs.interface
        self.critic_input_count = count_critic_inputs(self._envs)
        self._left_player_count = TEAM_SIZE if task.log else len(task.get_line_up(0))

    def _create_envs(self, task_values: dict[str, Any], options: dict[str, Any], run: Run) -> Any:
        sizes = self._recipe.vector_env
        worker_count = min(run.workers.count or count_cpu_cores(), sizes.cpu_envs)
        return vector_env(task_values, sizes.cpu_envs, num_workers=worker_count, **options)

    @contextmanager
    def start(
        self, policies: TrainedPolicies, totals: TrainingTotals, snapshots: Snapshots
    ) -> Iterator[None]:
        self._totals = totals
        self._rollouts = VectorRollouts(
            self._envs,
            list(zip(policies.actor_by_name.values(), self._learners_by_policy)),
            self._sides,
            self._left_player_count,
            self.device,
        )
        rng = np.random.default_rng([self._recipe.seed, totals.iteration_count])
        seed = int(rng.integers(2**62))
        # One step compiles the kernels, which must not count as training time.
        self._rollouts.reset_envs(seed)
        self._rollouts.collect_rollout(1, make_generator([seed], self.device))
        self._rollouts.reset_envs(seed)
        yield

    def collect_experience(self) -> IterationData:
        start_time = time.perf_counter()
        seed = [self._recipe.seed, self._totals.iteration_count, _ACTION_STREAM]
        step_count = self._recipe.vector_env.steps
        experience, left_return = self._rollouts.collect_rollout(
            step_count, make_generator(seed, self.device)
        )
        mean_returns = [
            (get_rating_name(self._opponent_name, side), (1 - 2 * side) * left_return)
            for side in self._sides
            if left_return is not None
        ]
        agent_step_count = step_count * self._envs.num_envs * self._rollouts.player_count
        return IterationData(
            experience, mean_returns, 1, agent_step_count, time.perf_counter() - start_time
        )

    def close(self) -> None:
        self._resources.close()
