"""The read-only base class of `Player`: one player's world model in the current cycle."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from agent2d_py.agent.extensions.player_kernels import (
    AGE,
    BODY,
    COLUMNS,
    CYCLES,
    POSITION_STD,
    VX,
    X,
    fill_player_table,
    get_agent_time_left,
)
from agent2d_py.core.geometry import Vec
from agent2d_py.core.modes import Mode
from agent2d_py.core.percept import MAX_SAY_LENGTH, Percept
from agent2d_py.core.pitch import NO_PLAYER, PLAYER_COUNT, TEAM_SIZE
from agent2d_py.jit.records import Array, allocate_records, get_dtype, to_numpy
from agent2d_py.tactics.agent_state import AgentState, Doing
from agent2d_py.tactics.roles import Role
from agent2d_py.tactics.team import Team

FloatArray = NDArray[np.float64]
_MODES, _ROLES = tuple(Mode), tuple(Role)


@cache
def _get_agent_structure() -> Any:
    """Return `AgentState` as a ctypes structure, whose fields read much faster than a record's."""
    return np.ctypeslib.as_ctypes_type(get_dtype(AgentState))


class Other(NamedTuple):
    """Summary of another player's estimated state. `Player`'s arrays hold the remaining fields."""

    unum: int
    position: Vec
    age: int  # cycles since the last see or hear update
    cycles_to_ball: int


class PlayerBeliefs:
    """Read-only view of one player's world model, in metres, cycles and degrees.

    Our team attacks towards +x on either side of the pitch. Arrays of length 22 hold our unums 1 to
    11 and then the opponents', with NaN for unknown players. They are copies, not views.
    """

    def __init__(self, agents: Array[AgentState], team: Team) -> None:
        self._agents, self._agent, self._team = agents, agents[0], team
        self._fields = _get_agent_structure().from_buffer(to_numpy(agents).view(np.uint8))
        self._world = self._fields.world
        self._self_state, self._ball = self._world.self_state, self._world.ball
        self._percepts, self._row = allocate_records(Percept, 0), 0
        self._cached_table: FloatArray | None = None

    def _begin_cycle(self, percepts: Array[Percept], row: int) -> None:
        self._percepts, self._row, self._cached_table = percepts, row, None

    # The match

    @property
    def time(self) -> int:
        return int(self._world.time)

    @property
    def time_left(self) -> int:
        """Cycles until the end of normal time or, during extra time, until its end."""
        return get_agent_time_left(self._agents)

    @property
    def score(self) -> tuple[int, int]:
        """The score as (our goals, opponent goals)."""
        return int(self._world.score[0]), int(self._world.score[1])

    @property
    def mode(self) -> Mode:
        return _MODES[int(self._world.mode)]

    @property
    def attacking(self) -> bool:
        """Whether our team has possession or the restart."""
        return bool(self._world.attacking)

    @property
    def offside_x(self) -> float:
        """The x coordinate of the offside line for our attackers."""
        return float(self._world.offside_line_x)

    @property
    def defence_x(self) -> float:
        """The x coordinate of our defence line: the offside line for the opponents."""
        return float(self._world.our_defence_line_x)

    # The player itself

    @property
    def unum(self) -> int:
        return int(self._self_state.index) + 1

    @property
    def role(self) -> Role:
        return _ROLES[int(self._fields.role)]

    @property
    def doing(self) -> Doing:
        """The behaviour selected so far in this cycle."""
        return Doing(self._fields.behavior)

    @property
    def position(self) -> Vec:
        return Vec(float(self._self_state.x), float(self._self_state.y))

    @property
    def velocity(self) -> Vec:
        return Vec(float(self._self_state.vx), float(self._self_state.vy))

    @property
    def body(self) -> float:
        """The body direction in degrees, measured from +x towards +y."""
        return float(self._self_state.body)

    @property
    def neck(self) -> float:
        """The neck angle in degrees, relative to the body."""
        return float(self._self_state.neck)

    @property
    def stamina(self) -> float:
        return float(self._self_state.stamina)

    @property
    def capacity(self) -> float:
        """The stamina capacity: the total stamina that can still be recovered in this half."""
        return float(self._self_state.capacity)

    @property
    def effort(self) -> float:
        return float(self._self_state.effort)

    @property
    def frozen(self) -> bool:
        """Whether the player cannot act, after a tackle or a foul."""
        return bool(self._self_state.is_frozen)

    @property
    def booked(self) -> bool:
        return bool(self._world.has_yellow_card)

    @property
    def can_kick(self) -> bool:
        return bool(self._self_state.kickable)

    @property
    def heard(self) -> tuple[int, str] | None:
        """The sender's unum and the text of a teammate's `say` in the last cycle, or None."""
        heard_message = self._percepts[self._row].heard
        if not 0 < heard_message.length < MAX_SAY_LENGTH:
            return None
        return int(heard_message.unum), bytes(
            to_numpy(heard_message.text)[: heard_message.length]
        ).decode("latin-1")

    def parameter(self, name: str) -> float:
        """Return parameter `name`, such as `ball_decay`, of this player's type or of the server."""
        world = self._agent.world
        for record in (world.self_state.player_type, world.server):
            if name in (np.asarray(record).dtype.names or ()):
                return float(getattr(record, name))
        raise ValueError(f"there is no parameter `{name}` in the player type or the server")

    # The ball

    @property
    def ball(self) -> Vec:
        """The estimated ball position; the last estimate if `ball_known` is false."""
        return Vec(float(self._ball.x), float(self._ball.y))

    @property
    def ball_velocity(self) -> Vec:
        return Vec(float(self._ball.vx), float(self._ball.vy))

    @property
    def ball_known(self) -> bool:
        return bool(self._ball.known)

    @property
    def ball_age(self) -> int:
        """Cycles since the last see or hear update of the ball."""
        return int(self._ball.age)

    @property
    def ball_doubt(self) -> float:
        """The ball's position uncertainty, in m."""
        return float(self._ball.position_std)

    @property
    def first_mate(self) -> int | None:
        """The unum of our fastest player to the ball, possibly this one."""
        return _index_to_unum(self._world.fastest_teammate)

    @property
    def first_opponent(self) -> int | None:
        return _index_to_unum(self._world.fastest_opponent)

    @property
    def called_pass(self) -> tuple[int, Vec] | None:
        """The receiver's unum and the target of the last announced pass; None once it expires."""
        announced_pass = self._world.announced_pass
        return (
            (unum, Vec(float(announced_pass.x), float(announced_pass.y)))
            if (unum := _index_to_unum(announced_pass.receiver))
            else None
        )

    # The formation

    @property
    def formation(self) -> str:
        """The name of the formation in use: `usual`, or one under `other_formations`."""
        return self._team.formations.names[int(self._fields.formation_set)]

    @property
    def home(self) -> Vec:
        """This player's home position in the formation."""
        home = self._fields.home_positions[self._self_state.index]
        return Vec(float(home.x), float(home.y))

    @property
    def roles(self) -> list[Role]:
        """The roles of our players, ordered by unum."""
        return [_ROLES[role] for role in to_numpy(self._agent.roles).tolist()]

    # All players

    @property
    def positions(self) -> FloatArray:
        """Estimated positions in m, shape `[22, 2]`."""
        return self._get_player_table()[:, X : X + 2]

    @property
    def velocities(self) -> FloatArray:
        """Estimated velocities in m/cycle, shape `[22, 2]`."""
        return self._get_player_table()[:, VX : VX + 2]

    @property
    def bodies(self) -> FloatArray:
        """Last observed body directions in degrees, shape `[22]`."""
        return self._get_player_table()[:, BODY]

    @property
    def ages(self) -> FloatArray:
        """Cycles since each player's last see or hear update, shape `[22]`."""
        return self._get_player_table()[:, AGE]

    @property
    def doubts(self) -> FloatArray:
        """Position uncertainties in m, shape `[22]`."""
        return self._get_player_table()[:, POSITION_STD]

    @property
    def cycles_to_ball(self) -> FloatArray:
        """Estimated cycles that each player needs to intercept the ball, shape `[22]`."""
        return self._get_player_table()[:, CYCLES]

    @property
    def mates(self) -> list[Other]:
        """The teammates whose positions are known, excluding this player."""
        own_unum = self.unum
        return [
            teammate
            for teammate in _get_known_players(self._get_player_table()[:TEAM_SIZE])
            if teammate.unum != own_unum
        ]

    @property
    def opponents(self) -> list[Other]:
        return _get_known_players(self._get_player_table()[TEAM_SIZE:])

    def _get_player_table(self) -> FloatArray:
        if self._cached_table is None:
            self._cached_table = np.empty((PLAYER_COUNT, len(COLUMNS)))
            fill_player_table(self._agents, self._cached_table)
        return self._cached_table


def _index_to_unum(index: int) -> int | None:
    return None if index == NO_PLAYER else int(index) + 1


def _get_known_players(table: FloatArray) -> list[Other]:
    return [
        Other(unum, Vec(*row[X : X + 2]), int(row[AGE]), int(row[CYCLES]))
        for unum, row in enumerate(table.tolist(), 1)
        if row[AGE] >= 0  # false for NaN, which marks an unknown player
    ]
