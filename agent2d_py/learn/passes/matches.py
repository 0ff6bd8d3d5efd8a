"""Matches that collect both teams' pass records, in the engine or over UDP on a server."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from agent2d_py.agent.recording.pass_log import PASS_LOG_SUFFIX, PassRecords, read_pass_records
from agent2d_py.agent.recording.pass_recorder import PassRecorder
from agent2d_py.agent.team_agent import TeamAgent
from agent2d_py.analysis.summary.match_summary import MatchSummary, summarize_game
from agent2d_py.core.errors import UserError
from agent2d_py.core.pitch import TEAM_SIZE
from agent2d_py.engine.engine import Engine
from agent2d_py.learn.metrics import MetricDict, estimate_to_dict
from agent2d_py.learn.recipes import Run
from agent2d_py.selfplay.match import MatchObserver, chain_observers
from agent2d_py.selfplay.match_spec import EMBEDDED_SERVER, MatchSpec
from agent2d_py.selfplay.runner import run_match_spec
from agent2d_py.selfplay.statistics.intervals import (
    COUNT_BOUNDS,
    FRACTION_BOUNDS,
    UNBOUNDED,
    estimate_mean,
    estimate_mean_difference,
)
from agent2d_py.selfplay.team_spec import TeamSpec
from agent2d_py.storage.npz_archive import NamedArrays
from agent2d_py.tactics.config.net_files import make_net_model
from agent2d_py.tactics.team import Team

NO_NETS_CHANGES = {"nets": dict.fromkeys(("forwards", "receivers", "opponents", "best_pass"))}
NO_RUNS_CHANGES = {"behaviours": {"early_runs": False}}


def attach_net(team: TeamSpec, net_name: str, net: NamedArrays) -> TeamSpec:
    """Return `team` with the weights `net` embedded as its network `net_name`."""
    return team.embed_net(net_name, make_net_model(net_name, net).to_bytes())


@contextmanager
def load_team_with_files(team: TeamSpec) -> Iterator[Team]:
    """Load `team`. Its embedded files exist on disk for the duration of the block."""
    with tempfile.TemporaryDirectory(prefix="agent2d-") as temporary_directory:
        yield team.extract_files(Path(temporary_directory)).load_team()


def resolve_input_path(name: str, key: str, run: Run) -> Path:
    """Return the file or directory `name`, which is an item of the recipe's key `key`."""
    for path in (run.path.parent / name, Path(name)):
        if os.path.exists(path):  # noqa: PTH110 (never raises)
            return path
    raise UserError(
        f"{run.path}: `{key}`: {name} not found in the recipe's directory or the working directory"
    )


class TeamMatchStats(NamedTuple):
    """One team's statistics in one match."""

    possession: float
    possession_cycles: float
    completed_passes: float
    goal_difference: float


# one entry per field of TeamMatchStats
_STAT_BOUNDS = (FRACTION_BOUNDS, COUNT_BOUNDS, COUNT_BOUNDS, UNBOUNDED)


class PassMatchResult(NamedTuple):
    """Both teams' statistics and pass records, in the order of `MatchSpec.teams`."""

    team_stats: tuple[TeamMatchStats, TeamMatchStats]
    pass_records: tuple[PassRecords, PassRecords]


def run_match_with_pass_records(
    match_spec: MatchSpec, observer: MatchObserver | None = None
) -> PassMatchResult:
    """Run `match_spec`, recording each player's kicks and its observations before passes."""
    recorders: list[PassRecorder] = []

    def record_cycle(_engine: Engine, team_agents: tuple[TeamAgent, TeamAgent]) -> None:
        recorders[:] = recorders or [PassRecorder(team_agent.agents) for team_agent in team_agents]
        for recorder in recorders:
            recorder.record_cycle()

    with tempfile.TemporaryDirectory(prefix="agent2d-") as temporary_directory:
        log_directory = None if match_spec.server == EMBEDDED_SERVER else Path(temporary_directory)
        result = run_match_spec(
            match_spec,
            chain_observers(record_cycle, observer),
            log_directory=log_directory,
            record_beliefs=True,
        )
        summary = summarize_game(result.game)
        pass_records = [side_recorder.get_records() for side_recorder in recorders] or [
            _load_pass_records(Path(temporary_directory, side_name))
            for side_name in ("left", "right")
        ]
    return PassMatchResult(
        match_spec.reorder_by_side([_extract_team_stats(summary, side) for side in (0, 1)]),
        match_spec.reorder_by_side(pass_records),
    )


def _load_pass_records(directory: Path) -> PassRecords:
    if (log_count := len(list(directory.glob(f"*{PASS_LOG_SUFFIX}")))) < TEAM_SIZE:
        raise UserError(
            f"a server match ended with {log_count} pass logs for one team; expected {TEAM_SIZE}"
        )
    return read_pass_records(directory)


def _extract_team_stats(summary: MatchSummary, side: int) -> TeamMatchStats:
    score_difference = summary.score[side] - summary.score[1 - side]
    possession_cycles = summary.possession_cycles[side]
    completed_passes = summary.completed_passes[side]
    return TeamMatchStats(
        summary.possession[side], possession_cycles, completed_passes, score_difference
    )


def average_match_stats(match_stats: Sequence[TeamMatchStats]) -> TeamMatchStats:
    """Return the mean of `match_stats`, which reduces variance if the teams are identical."""
    return TeamMatchStats(*np.mean(match_stats, axis=0).tolist())


def compute_match_metrics(
    match_stats: Sequence[TeamMatchStats], baseline: Sequence[TeamMatchStats] = ()
) -> dict[str, Any]:
    """Estimate each mean of `match_stats`, and its difference from `baseline` if given."""
    metrics: dict[str, Any] = {"matches": len(match_stats)}
    gain_by_metric: dict[str, MetricDict] = {}
    for column, (name, (low, high)) in enumerate(zip(TeamMatchStats._fields, _STAT_BOUNDS)):
        values = [stats[column] for stats in match_stats]
        metrics[name] = estimate_to_dict(estimate_mean(values, (low, high)))
        if baseline:
            baseline_values = [stats[column] for stats in baseline]
            gain_by_metric[name] = estimate_to_dict(
                estimate_mean_difference(values, baseline_values, (low - high, high - low))
            )
    return metrics | ({"gain": gain_by_metric} if gain_by_metric else {})
