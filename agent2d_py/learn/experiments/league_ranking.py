"""Recipe kind `ranking`: rank correlation of team versions between the engine and rcssserver.

Each version plays the league of an `improve` recipe in the engine, and an external team on the
server. All versions have the same opponents and seeds.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np
import scipy  # loads each submodule at its first use

from agent2d_py.analysis.markov.value_iteration import FloatArray
from agent2d_py.core.errors import UserError
from agent2d_py.learn.improve.league import LeagueTrainingRecipe, make_league_opponent
from agent2d_py.learn.matches import (
    DirectoryName,
    MatchRecipeConfig,
    SampleSize,
    make_match_specs,
    make_team_variant,
    run_matches_cached,
)
from agent2d_py.learn.metrics import estimate_to_dict
from agent2d_py.learn.recipes import Run, resolve_file_references
from agent2d_py.selfplay.runner import measure_goal_difference
from agent2d_py.selfplay.statistics.intervals import IntervalEstimate, estimate_mean
from agent2d_py.selfplay.team_spec import TeamSpec, make_team_spec_pair
from agent2d_py.storage.config_file import read_yaml, validate_config

GoalDifferenceTable = Sequence[Sequence[int]]  # goal differences, `[version, match]`
_RESAMPLE_COUNT = 4000


class RankingRecipe(MatchRecipeConfig, kw_only=True):
    """Keys of the recipe kind `ranking`."""

    # for each named version, its changes to the default team
    versions: Annotated[dict[DirectoryName, dict[str, Any]], msgspec.Meta(min_length=3)]
    league: str  # recipe file of the kind `improve`, which defines the opponents in the engine
    matches: SampleSize  # matches per version in the engine
    outsider: str | None = None  # external team: a directory with a start script, or a team file
    server_matches: SampleSize  # matches per version against `outsider` on the server


def estimate_rank_correlation(
    first_results: GoalDifferenceTable, second_results: GoalDifferenceTable, seed: int
) -> IntervalEstimate:
    """Estimate Spearman's correlation of version means in `first_results` and `second_results`.

    The 95% interval comes from Monte Carlo samples of each mean's Student's t distribution.
    """
    rng = np.random.default_rng(seed)
    observed_correlation = _compute_spearman_correlations(
        *(np.mean(results, axis=1)[None] for results in (first_results, second_results))
    )
    sampled_correlations = _compute_spearman_correlations(
        _sample_means(first_results, rng), _sample_means(second_results, rng)
    )
    low, high = np.quantile(sampled_correlations, [0.025, 0.975])
    return IntervalEstimate(
        float(observed_correlation[0]),
        min(float(low), observed_correlation[0]),
        max(float(high), observed_correlation[0]),
    )


def _sample_means(results: GoalDifferenceTable, rng: np.random.Generator) -> FloatArray:
    """Sample each version's mean from a Student's t distribution; return `[sample, version]`.

    The variance is pooled, because two or three matches cannot estimate it per version.
    """
    version_count, match_count = np.shape(results)
    variance = max(float(np.var(results, axis=1, ddof=1).mean()), 1.0)  # at least 1 goal squared
    t_samples = rng.standard_t(version_count * (match_count - 1), (_RESAMPLE_COUNT, version_count))
    return np.asarray(np.mean(results, axis=1) + t_samples * np.sqrt(variance / match_count))


def _compute_spearman_correlations(first_means: FloatArray, second_means: FloatArray) -> FloatArray:
    """Return Spearman's correlation for each row pair of `first_means` and `second_means`.

    The result is 0 where a row is constant.
    """
    first_ranks, second_ranks = (
        scipy.stats.rankdata(rows, axis=1) - (rows.shape[1] + 1) / 2
        for rows in (first_means, second_means)
    )
    scale = np.sqrt(
        (first_ranks * first_ranks).sum(axis=1) * (second_ranks * second_ranks).sum(axis=1)
    )
    return np.asarray((first_ranks * second_ranks).sum(axis=1) / np.maximum(scale, 1e-9))


def _sample_league_opponents(recipe: RankingRecipe, run: Run) -> list[TeamSpec]:
    """Sample one opponent per match from the league of the `improve` recipe's first round."""
    path = Path(recipe.league)
    values = resolve_file_references(read_yaml(path), path.parent)
    if not isinstance(values, dict) or values.pop("kind", None) != "improve":
        raise UserError(f"{run.path}: `league` is {path}; expected a recipe of the kind `improve`")
    league_recipe = validate_config(values, LeagueTrainingRecipe, path)
    rng = np.random.default_rng(recipe.seed)
    champion = make_team_variant(run, league_recipe.team)
    return [make_league_opponent(champion, league_recipe, rng) for _ in range(recipe.matches)]


def _evaluate_versions(
    stage: str,
    version_by_name: dict[str, TeamSpec],
    opponents: Sequence[TeamSpec],
    recipe: RankingRecipe,
    run: Run,
) -> GoalDifferenceTable:
    results = []
    for name, version in version_by_name.items():
        match_specs = make_match_specs(
            recipe, run, stage, [(version, opponent) for opponent in opponents]
        )
        results.append(
            run_matches_cached(measure_goal_difference, match_specs, run, f"{stage}/{name}")
        )
    return results


def _make_ranking_table(names: Sequence[str], results: GoalDifferenceTable) -> dict[str, Any]:
    """Return each version's mean goal difference in `results`, in descending order."""
    rows = sorted(zip(names, results), key=lambda row: -sum(row[1]))
    return {
        name: estimate_to_dict(estimate_mean(goal_differences)) | {"count": len(goal_differences)}
        for name, goal_differences in rows
    }


def run_experiment(recipe: RankingRecipe, run: Run) -> dict[str, Any]:
    """Return both rankings, by goal difference, and their correlation."""
    if not (run.server and run.server.is_file() and recipe.outsider):
        raise UserError(
            f"{run.path}: expected an rcssserver executable in --server and a team in `outsider`;"
            f" got {run.server} and {recipe.outsider}"
        )
    own_team, external_team = make_team_spec_pair(None, Path(recipe.outsider))
    version_by_name = {
        name: msgspec.structs.replace(make_team_variant(run, changes), name=own_team.name)
        for name, changes in recipe.versions.items()
    }
    engine_results = _evaluate_versions(
        "engine",
        version_by_name,
        _sample_league_opponents(recipe, run),
        recipe,
        replace(run, server=None),
    )
    server_results = _evaluate_versions(
        "server", version_by_name, [external_team] * recipe.server_matches, recipe, run
    )
    return {
        "engine": _make_ranking_table([*version_by_name], engine_results),
        "server": _make_ranking_table([*version_by_name], server_results),
        "rank_correlation": estimate_to_dict(
            estimate_rank_correlation(engine_results, server_results, recipe.seed)
        ),
    }
