"""Construction of a task's template engine and its `TaskParams` record."""

from collections.abc import Sequence
from pathlib import Path

from agent2d_py.agent.coach.coach_agent import CoachAgent
from agent2d_py.core.modes import Mode
from agent2d_py.core.params import get_half_cycles
from agent2d_py.core.pitch import LEFT, NEUTRAL, RIGHT
from agent2d_py.engine.engine import Engine
from agent2d_py.engine.state import get_player_index
from agent2d_py.env.episodes import EpisodeEvent, TaskParams, UniformRange
from agent2d_py.env.task_file import SIDES, TaskConfig
from agent2d_py.jit.records import Array, allocate_records
from agent2d_py.logs.reader import read_game
from agent2d_py.simulation.log_snapshot import LogSnapshot
from agent2d_py.simulation.match_params import make_match_params
from agent2d_py.tactics.phases import UNLIMITED_CYCLES
from agent2d_py.tactics.team import Team


def create_task_engine(task: TaskConfig, teams: tuple[Team, Team]) -> Engine:
    """Return an engine with the parameters, players and mode of `task`; positions are unsampled."""
    if task.log is not None:
        engine = LogSnapshot(read_game(Path(task.log)), task.cycle or 0).make_engine(0)
    else:
        engine = (
            _create_match_engine(task, teams) if task.is_match else _create_scenario_engine(task)
        )
    for player in engine.state.players:
        player.gaussian_see = teams[player.side].gaussian_see
    return engine


def _join_players(engine: Engine, task: TaskConfig) -> Engine:
    for side in (LEFT, RIGHT):
        for unum, _ in task.get_line_up(side):
            engine.join(side, unum)
    return engine


def _create_match_engine(task: TaskConfig, teams: tuple[Team, Team]) -> Engine:
    """Create an engine with the coaches' line-ups. All episodes share its sampled player types."""
    engine = _join_players(Engine(0, make_match_params(task.cycles)), task)
    for side, team in enumerate(teams):
        for unum, type_id in CoachAgent(team, engine.rules).line_up:
            engine.substitute(side, unum, type_id)
    engine.assign_default_types()
    return engine


def _create_scenario_engine(task: TaskConfig) -> Engine:
    rules = make_match_params()
    if task.cycles >= get_half_cycles(rules[0].server):
        rules[0].server.half_time = -1  # disables half-time, which would interrupt the episode
    engine = _join_players(Engine(0, rules, draw_types=False), task)
    engine.place_ball(*(sum(_to_bounds(bounds)) / 2 for bounds in (task.ball.x, task.ball.y)))
    engine.set_mode(Mode[task.mode.upper()], SIDES.index(task.side) if task.side else NEUTRAL)
    return engine


def _to_bounds(bounds: float | Sequence[float]) -> tuple[float, float]:
    return (bounds[0], bounds[1]) if isinstance(bounds, Sequence) else (bounds, bounds)


def _fill_range(record: UniformRange, bounds: float | Sequence[float]) -> None:
    record.low, record.high = _to_bounds(bounds)


def make_task_params(task: TaskConfig) -> Array[TaskParams]:
    """Convert `task` to a one-element `TaskParams` array."""
    params_array = allocate_records(TaskParams)
    task_params, ball = params_array[0], task.ball
    task_params.samples_start_state = task.log is None
    task_params.max_cycles = UNLIMITED_CYCLES if task.is_match else task.cycles
    task_params.terminal_event_mask = sum(
        1 << EpisodeEvent[name.upper()] for name in set(task.ends)
    )
    for name, reward in task.rewards.items():
        task_params.rewards[EpisodeEvent[name.upper()]] = reward
    ranges: list[tuple[UniformRange, float | Sequence[float]]] = [
        (task_params.ball.x, ball.x),
        (task_params.ball.y, ball.y),
        (task_params.ball_vx, ball.vx),
        (task_params.ball_vy, ball.vy),
        (task_params.area_x, task.area.x),
        (task_params.area_y, task.area.y),
    ]
    for side in (LEFT, RIGHT):
        for unum, entry in task.get_line_up(side):
            placement = task_params.players[get_player_index(side, unum)]
            placement.faces_ball, placement.from_ball = entry.body is None, entry.from_ball
            ranges += [
                (placement.x, entry.x),
                (placement.y, entry.y),
                (placement.body, entry.body or 0.0),
            ]
    for record, bounds in ranges:
        _fill_range(record, bounds)
    return params_array
