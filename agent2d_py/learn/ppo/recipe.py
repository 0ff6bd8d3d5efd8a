"""Recipe kind `ppo`: proximal policy optimization in matches or on a task.

All players that a policy applies to share its weights. The critic also sees the true state.
"""

from contextlib import closing
from pathlib import Path
from typing import Any

from agent2d_py.core.errors import UserError
from agent2d_py.env.task_file import SIDES, TaskConfig, load_task
from agent2d_py.learn.matches import make_team_variant
from agent2d_py.learn.ppo.config import PpoRecipe
from agent2d_py.learn.ppo.evaluation import evaluate_team
from agent2d_py.learn.ppo.league_source import LeagueSource
from agent2d_py.learn.ppo.rollouts import clear_team_cache
from agent2d_py.learn.ppo.trainer import TEAM_FILE, Trainer
from agent2d_py.learn.ppo.vector_env_source import VectorEnvSource
from agent2d_py.learn.recipes import Run


def _load_recipe_task(recipe: PpoRecipe, run: Run) -> TaskConfig | None:
    if recipe.task is None:
        return None
    task = load_task(recipe.task, recipe.task_overrides)
    for side in recipe.sides:
        if task.log is None and not task.get_line_up(SIDES.index(side)):
            raise UserError(f"{run.path}: `sides` has `{side}`, but the task has no player there")
    return task


def list_input_files(recipe: PpoRecipe, run: Run) -> list[Path]:
    """Return the game log that the task starts from, if any."""
    task = _load_recipe_task(recipe, run)
    return [Path(task.log)] if task and task.log else []


def run_experiment(recipe: PpoRecipe, run: Run) -> dict[str, Any]:
    """Train `recipe.policies`, and write their files and the team that plays with them."""
    input_team = make_team_variant(run, recipe.team)
    task = _load_recipe_task(recipe, run)
    for changes in filter(None, recipe.league.variants):
        input_team.apply_changes(changes).load_team()
    clear_team_cache()
    source = (
        VectorEnvSource(recipe, run, input_team, task)
        if task and recipe.uses_vector_env
        else LeagueSource(recipe, run, input_team, task)
    )
    with closing(source):
        trainer = Trainer(recipe, run, input_team, source)
        trainer.train_to_limit()
    policies = trainer.policies
    totals = trainer.totals
    test_teams = policies.make_team(policies.export_files(explores=False)), source.test_opponent
    return {
        "team": run.out / TEAM_FILE,
        "iterations": totals.iteration_count,
        "rollouts": totals.rollout_count,
        "decisions": totals.decision_count_by_policy,
        "minutes": round(totals.seconds / 60, 2),
        "device": source.device.type,
        "agent_steps_per_second": round(totals.agent_step_count / totals.seconds),
        "decisions_per_second": round(
            sum(totals.decision_count_by_policy.values()) / totals.seconds
        ),
        "simulation_fraction": round(totals.simulation_seconds / totals.seconds, 3),
        "update_fraction": round(totals.update_seconds / totals.seconds, 3),
        "ratings": {name: round(value, 3) for name, value in trainer.get_ratings().items()},
        **evaluate_team(recipe, run, task, test_teams, f"test-{totals.iteration_count}"),
    }
