"""The test of a trained team against an opponent, on seeds that training has not used."""

from functools import partial
from typing import Any

import msgspec

from agent2d_py.env.evaluation import iter_task_episodes
from agent2d_py.env.task_file import SIDES, TaskConfig
from agent2d_py.learn.matches import make_match_specs, run_matches_cached
from agent2d_py.learn.metrics import estimate_to_dict
from agent2d_py.learn.ppo.config import PpoRecipe
from agent2d_py.learn.ppo.rollouts import load_teams
from agent2d_py.learn.recipes import Run
from agent2d_py.selfplay.match_spec import MatchSpec
from agent2d_py.selfplay.runner import measure_goal_difference
from agent2d_py.selfplay.statistics.intervals import estimate_mean
from agent2d_py.selfplay.team_spec import TeamSpec

_EPISODES_PER_JOB = 250


def _collect_task_returns(
    task: TaskConfig, episode_count: int, match_spec: MatchSpec
) -> list[float]:
    """Return the first team's returns in this job's share of `episode_count` episodes."""
    remaining_count = episode_count - (match_spec.number - 1) * _EPISODES_PER_JOB
    is_warm_up = match_spec.number == 0
    with load_teams(match_spec.reorder_by_side(match_spec.teams)) as (left, right):
        episodes = iter_task_episodes(
            msgspec.to_builtins(task),
            1 if is_warm_up else min(remaining_count, _EPISODES_PER_JOB),
            match_spec.seed,
            left_team=left,
            right_team=right,
        )
        return [(1 - 2 * match_spec.side) * left_return for _, left_return in episodes]


def evaluate_team(
    recipe: PpoRecipe,
    run: Run,
    task: TaskConfig | None,
    teams: tuple[TeamSpec, TeamSpec],
    stage: str,
) -> dict[str, Any]:
    """Return the metrics of the first of `teams` against the second, in `recipe.test_episodes`."""
    episode_count = recipe.test_episodes
    if not episode_count:
        return {}
    directory = f"matches/{stage}-{episode_count}"
    if task is None:
        match_specs = make_match_specs(recipe, run, "test", [teams] * episode_count)
        differences = run_matches_cached(measure_goal_difference, match_specs, run, directory)
        estimate = estimate_to_dict(estimate_mean(differences))
        return {"test_matches": episode_count, "goal_difference": estimate}
    metrics: dict[str, Any] = {"test_episodes": episode_count}
    job_count = -(-episode_count // _EPISODES_PER_JOB)
    for side in recipe.sides:
        match_specs = [
            msgspec.structs.replace(match_spec, side=SIDES.index(side))
            for match_spec in make_match_specs(recipe, run, "test", [teams] * job_count)
        ]
        collector = partial(_collect_task_returns, task, episode_count)
        returns = run_matches_cached(collector, match_specs, run, f"{directory}-{side}")
        metrics[f"{side}_return"] = estimate_to_dict(
            estimate_mean([value for job_returns in returns for value in job_returns])
        )
    return metrics
