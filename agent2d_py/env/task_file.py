"""The task file schema and loader: start state distribution, terminal events and rewards."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta, field

from agent2d_py.core.errors import UserError
from agent2d_py.core.modes import Mode
from agent2d_py.core.pitch import TEAM_SIZE
from agent2d_py.simulation.match_params import MAX_MATCH_CYCLES
from agent2d_py.storage.config_file import ConfigBase, read_yaml, validate_config
from agent2d_py.tactics.config.conf_file import Coordinate, Unum
from agent2d_py.tactics.config.policy_file import AreaEntry

TASK_DIRECTORY = Path(__file__).with_name("tasks")
SIDES = ("left", "right")

# For lists: msgspec crashes on a union of a constrained number and a fixed-length tuple.
_PAIR_LENGTH = Meta(min_length=2, max_length=2)
Degrees = Annotated[float, Meta(ge=-360, le=360)]
Speed = Annotated[float, Meta(ge=-3, le=3)]
PlayerCount = Annotated[int, Meta(ge=0, le=TEAM_SIZE)]
EventName = Literal[
    "goal", "conceded", "caught", "foul", "whistle", "won", "lost", "out_of_area", "time"
]
TaskSource = str | Path | Mapping[str, Any]  # a built-in task's name, a path, or a mapping


class BallEntry(ConfigBase):
    """The ball's start state. Each value is a number, or `[low, high]` for a uniform sample."""

    x: Coordinate | Annotated[list[Coordinate], _PAIR_LENGTH] = 0.0  # position, m
    y: Coordinate | Annotated[list[Coordinate], _PAIR_LENGTH] = 0.0  # position, m
    vx: Speed | Annotated[list[Speed], _PAIR_LENGTH] = 0.0  # velocity, m/cycle
    vy: Speed | Annotated[list[Speed], _PAIR_LENGTH] = 0.0  # velocity, m/cycle


class PlayersEntry(ConfigBase):
    """The start state distribution of a group of players, sampled independently for each."""

    unums: list[Unum]  # uniform numbers of the players
    x: Coordinate | Annotated[list[Coordinate], _PAIR_LENGTH]  # position, m
    y: Coordinate | Annotated[list[Coordinate], _PAIR_LENGTH]  # position, m
    # Body direction in degrees; towards the ball if omitted.
    body: Degrees | Annotated[list[Degrees], _PAIR_LENGTH] | None = None
    from_ball: bool = False  # whether `x` and `y` are relative to the ball


class TaskConfig(ConfigBase, kw_only=True):
    """A task file. Coordinates are absolute (left attacks +x), and rewards are the left team's."""

    format: Literal[1] = 1  # version of the file format
    # maximum episode length, or the duration of a match, in cycles
    cycles: Annotated[int, Meta(ge=1, le=MAX_MATCH_CYCLES)] = 200
    # How many of the listed players take part, as (left, right); all if omitted.
    players: tuple[PlayerCount, PlayerCount] | None = None
    ball: BallEntry = field(default_factory=BallEntry)  # the ball's start state
    left: list[PlayersEntry] = field(default_factory=list)  # the left team's start states
    right: list[PlayersEntry] = field(default_factory=list)  # the right team's start states
    mode: str = "play_on"  # initial play mode; `before_kick_off` makes the task a whole match
    side: Literal["left", "right"] | None = None  # the side that takes the restart
    # Whether `commands`, `skills` and `options` actions also apply at restarts and after offences.
    learners_take_restarts: bool = False
    log: str | None = None  # path of a game log that provides the start state; requires `cycle`
    cycle: Annotated[int, Meta(ge=0)] | None = None  # the cycle of `log` at which episodes start
    # the event `out_of_area` occurs when the ball is outside this rectangle
    area: AreaEntry = field(default_factory=AreaEntry)
    # The events that terminate an episode.
    ends: list[EventName] = field(default_factory=lambda: ["goal", "conceded", "caught", "whistle"])
    # The left team's reward for each event; `step` occurs in every step.
    rewards: dict[EventName | Literal["step"], Annotated[float, Meta(ge=-1e9, le=1e9)]] = field(
        default_factory=lambda: {"goal": 1.0, "conceded": -1.0}
    )

    @property
    def is_match(self) -> bool:
        return self.mode == "before_kick_off"

    def get_line_up(self, side: int) -> list[tuple[int, PlayersEntry]]:
        """Return (unum, entry) for each participating player of `side`."""
        entries = (self.left, self.right)[side]
        players = [(unum, entry) for entry in entries for unum in entry.unums]
        return players[: self.players[side]] if self.players else players


def load_task(source: TaskSource, overrides: Mapping[str, Any]) -> TaskConfig:
    """Load and validate the task `source`. `overrides` replaces top-level keys."""
    path, values = Path("task"), source
    if not isinstance(source, Mapping):
        path_by_task = {file.stem: file for file in sorted(TASK_DIRECTORY.glob("*.yaml"))}
        path = path_by_task.get(str(source), Path(source))
        if not os.path.exists(path):  # noqa: PTH110 - Path.exists raises for an overlong name
            raise UserError(
                f"`{source}` is neither a file nor one of the tasks {', '.join(path_by_task)}"
            )
        values = read_yaml(path)
    if isinstance(values, Mapping):
        values = {**values, **overrides}
        if isinstance(log := values.get("log"), str | Path):
            values["log"] = str(log if "log" in overrides else path.parent / log)
    task = validate_config(values, TaskConfig, path)
    find_error = _find_log_task_error if task.log or task.cycle else _find_scenario_task_error
    if error_message := find_error(task):
        raise UserError(f"{path}: {error_message}")
    return task


def _find_log_task_error(task: TaskConfig) -> str | None:
    if task.log is None or task.cycle is None:
        return "a log snapshot needs both `log` and `cycle`"
    for key in ("players", "ball", "left", "right", "mode", "side"):
        if getattr(task, key) != getattr(TaskConfig(), key):
            return f"a log snapshot defines the start state, so the task takes no `{key}`"
    return None


def _find_scenario_task_error(task: TaskConfig) -> str | None:
    if task.mode not in (modes := [mode.name.lower() for mode in Mode]):
        return f"unknown mode `{task.mode}`; choose from {', '.join(modes)}"
    for side, name in enumerate(SIDES):
        unums = [unum for unum, _ in task.get_line_up(side)]
        if len(set(unums)) < len(unums):
            return f"a unum is listed twice under `{name}`: {unums}"
        if task.players and task.players[side] > len(unums):
            return f"`players` asks for {task.players[side]}, but `{name}` lists {len(unums)}"
    has_players = task.get_line_up(0) or task.get_line_up(1)
    return None if has_players else "no players take part; expected one in `left` or `right`"
