"""A subset of one team's players, replicated across engines and run by one `TeamAgent`."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from agent2d_py.agent.pipeline import STAGE_COUNT
from agent2d_py.agent.team_agent import TeamAgent
from agent2d_py.core.command import Command
from agent2d_py.core.params import SimulatorParams
from agent2d_py.core.percept import Percept
from agent2d_py.core.pitch import TEAM_SIZE
from agent2d_py.engine.engine import Engine
from agent2d_py.jit.kernel import kernel
from agent2d_py.jit.records import Array, allocate_records
from agent2d_py.simulation.engine_batch import EngineBatch, EngineIndexes
from agent2d_py.simulation.player_group import PlayerGroup
from agent2d_py.simulation.record_copies import view_as_bytes
from agent2d_py.tactics.team import Team


class Controller(Protocol):
    """A `TeamAgent`, or a wrapper of one."""

    def run_cycle(self, percepts: Array[Percept], commands: Array[Command]) -> None: ...


class AgentGroup(PlayerGroup):
    """Players that make all their own decisions, as in a match."""

    def __init__(
        self,
        team: Team,
        sim_params: Array[SimulatorParams],
        player_indexes: Sequence[int],
        engine_count: int,
    ) -> None:
        super().__init__(team, sim_params, player_indexes, engine_count)
        self._constructor_args: tuple[Any, ...] = team, sim_params, player_indexes, engine_count
        self._contiguous_rows = (
            slice(int(self._batch_rows[0]), int(self._batch_rows[-1]) + 1)
            if (np.diff(self._batch_rows) == 1).all()
            else None
        )
        self.team_agent = TeamAgent(team, sim_params, len(self._batch_rows))
        self.agents = self.team_agent.agents
        self.controller: Controller = self.team_agent  # a group of `from_side` accepts a wrapper

    @classmethod
    def from_side(cls, team: Team, engine: Engine, side: int) -> "AgentGroup":
        """Return the group of all 11 players of `side` in `engine`."""
        return cls(team, engine.rules, range(side * TEAM_SIZE, (side + 1) * TEAM_SIZE), 1)

    def __reduce__(self) -> tuple[Any, ...]:
        """Copy through the constructor, which rebuilds the views into `team_agent.agents`."""
        state = [view_as_bytes(array) for array in self.get_state_arrays()]
        return type(self), self._constructor_args, state

    def __setstate__(self, state: list[NDArray[np.uint8]]) -> None:
        for array, saved_bytes in zip(self.get_state_arrays(), state, strict=True):
            view_as_bytes(array)[:] = saved_bytes

    def reset_agents(self, engine_indexes: EngineIndexes) -> None:
        """Reset the agent state and the extension state of the players in `engine_indexes`."""
        super().reset_agents(engine_indexes)
        if self.team.extensions:
            rows = self._get_agent_rows(engine_indexes)
            self.team_agent.extensions.reload_extensions(rows.tolist())

    def write_commands(self, engines: EngineBatch) -> None:
        """Run one cycle of every agent, from its percept to its command."""
        if rows := self._contiguous_rows:
            self.controller.run_cycle(engines.percepts[rows], engines.commands[rows])
        elif self.team.extensions:  # these need contiguous arrays
            percepts, commands = self._buffers
            _gather_percepts(percepts, engines.percepts, self._batch_rows)
            self.controller.run_cycle(percepts, commands)
            _scatter_commands(commands, engines.commands, self._batch_rows)
        else:
            self.team_agent.run_stages(
                engines.percepts, engines.commands, self._batch_rows, 0, STAGE_COUNT
            )

    @cached_property
    def _buffers(self) -> tuple[Array[Percept], Array[Command]]:
        row_count = len(self._batch_rows)
        return allocate_records(Percept, row_count), allocate_records(Command, row_count)


@kernel
def _gather_percepts(
    group_percepts: Array[Percept], all_percepts: Array[Percept], batch_rows: Array[int]
) -> None:
    for row, batch_row in enumerate(batch_rows):
        group_percepts[row] = all_percepts[batch_row]


@kernel
def _scatter_commands(
    group_commands: Array[Command], all_commands: Array[Command], batch_rows: Array[int]
) -> None:
    for row, batch_row in enumerate(batch_rows):
        all_commands[batch_row] = group_commands[row]
