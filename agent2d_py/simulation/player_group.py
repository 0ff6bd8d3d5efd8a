"""The base class of a subset of one team's players, replicated across engines."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from agent2d_py.agent.pipeline import finish_without_policies
from agent2d_py.agent.team_agent import update_world_models
from agent2d_py.core.command import clear_command
from agent2d_py.core.params import SimulatorParams
from agent2d_py.core.pitch import PLAYER_COUNT
from agent2d_py.jit.backend import CPU_BACKEND, Backend
from agent2d_py.jit.kernel import kernel
from agent2d_py.jit.records import Array
from agent2d_py.simulation.engine_batch import EngineBatch, EngineIndexes
from agent2d_py.tactics.agent_state import AgentState
from agent2d_py.tactics.team import Team
from agent2d_py.tactics.team_params import TeamParams


class PlayerGroup(ABC):
    """The agents of `player_indexes` (0 to 21) in `engine_count` engines, in engine-major rows.

    A subclass allocates `agents`. All arrays are those of `backend`.
    """

    agents: Any

    def __init__(
        self,
        team: Team,
        sim_params: Array[SimulatorParams],
        player_indexes: Sequence[int],
        engine_count: int,
        backend: Backend = CPU_BACKEND,
    ) -> None:
        self.team = team
        self.backend = backend
        self.team_params = backend.from_numpy(team.params)
        self._sim_params = backend.from_numpy(sim_params)
        batch_rows = np.add.outer(np.arange(engine_count) * PLAYER_COUNT, player_indexes)
        # For each agent, its row in the percepts and commands of the `EngineBatch`.
        self._batch_rows = backend.from_numpy(batch_rows.ravel())
        self._agent_rows = backend.from_numpy(np.arange(batch_rows.size).reshape(batch_rows.shape))

    def get_state_arrays(self) -> list[Any]:
        """Return the arrays whose contents persist from one cycle to the next."""
        return [self.agents]

    def reset_agents(self, engine_indexes: EngineIndexes) -> None:
        """Reset the state of the players in `engine_indexes`."""
        rows = self._get_agent_rows(engine_indexes)
        self.backend.fill_records(self.agents, rows, self._initial_agent)

    def write_warm_up_commands(self, engines: EngineBatch, engine_indexes: EngineIndexes) -> None:
        """Update the world models in `engine_indexes`, and write commands without body actions.

        No policy acts, since an environment's learners cannot act before their episode either.
        """
        _run_warm_up_cycle(
            self._get_agent_rows(engine_indexes),
            self.agents,
            self._batch_rows,
            engines.percepts,
            engines.commands,
            self._sim_params,
            self.team_params,
        )

    @abstractmethod
    def write_commands(self, engines: EngineBatch) -> None:
        """Write this cycle's command of every agent to `engines`."""

    def _get_agent_rows(self, engine_indexes: EngineIndexes) -> Any:
        return self._agent_rows[engine_indexes].ravel()

    @cached_property
    def _initial_agent(self) -> Any:
        return self.backend.allocate_records(AgentState, 1)


@kernel
def _run_warm_up_cycle(
    rows: Array[int],
    agents: Any,
    batch_rows: Array[int],
    percepts: Any,
    commands: Any,
    sim_params: Array[SimulatorParams],
    team_params: Array[TeamParams],
) -> None:
    for row in rows:
        agent = agents[row]
        batch_row = batch_rows[row]
        update_world_models(agents[row : row + 1], percepts[batch_row:], sim_params, team_params)
        if agent.world.cycle > 0:
            clear_command(agent.command)
            finish_without_policies(agent, percepts[batch_row], True, team_params[0])
            commands[batch_row] = agent.command
