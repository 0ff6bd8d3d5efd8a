"""The rollout loop of matches, training episodes and environments."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agent2d_py.simulation.engine_batch import EngineBatch, EngineIndexes
from agent2d_py.simulation.player_group import PlayerGroup
from agent2d_py.simulation.record_copies import view_as_bytes


class StartStateSampler:
    """The base class of the sources of start states for `Simulation.reset`."""

    warm_up_cycles = 0  # cycles without body commands, in which players observe the start state
    sends_fullstate = False  # whether one fullstate percept replaces the observation history

    def sample_states(self, engines: EngineBatch, engine_indexes: EngineIndexes) -> None:
        """Write a start state to each engine in `engine_indexes`."""
        raise NotImplementedError

    def finish_warm_up(self, engines: EngineBatch, engine_indexes: EngineIndexes) -> None:
        """Finalize the states of `engine_indexes`, before the episodes' first percepts."""


@dataclass(frozen=True)
class SimulationSnapshot:
    """A copy of a `Simulation`'s records, excluding Python state such as extension globals."""

    arrays: tuple[NDArray[np.uint8], ...]


class Simulation:
    """A batch of engines, and the groups of agents that control their players.

    Between calls, the percepts of the current cycle have been generated, and no agent has acted.
    """

    def __init__(self, engines: EngineBatch, groups: Sequence[PlayerGroup]) -> None:
        self.engines, self.groups = engines, groups

    def reset(
        self, sampler: StartStateSampler, engine_indexes: EngineIndexes | None = None
    ) -> None:
        """Start a new episode, with new agents, in `engine_indexes` or else in every engine."""
        engines = self.engines
        indexes = engines.all_indexes if engine_indexes is None else engine_indexes
        sampler.sample_states(engines, indexes)
        engines.kick_off_wait_steps[indexes] = 0
        engines.sync_messages()
        for group in self.groups:
            group.reset_agents(indexes)
        for _ in range(sampler.warm_up_cycles):
            engines.sense(indexes)
            for group in self.groups:
                group.write_warm_up_commands(engines, indexes)
            engines.advance(indexes)
        sampler.finish_warm_up(engines, indexes)
        engines.sense(indexes, sampler.sends_fullstate)

    def step(
        self,
        on_commands: Callable[[], None] | None = None,
        on_states: Callable[[], None] | None = None,
    ) -> None:
        """Simulate one cycle in every engine.

        `on_commands` is called before the agents' commands are applied, and may modify them.
        `on_states` is called after the physics and the referee, before any automatic kick-off.
        """
        engines = self.engines
        for group in self.groups:
            group.write_commands(engines)
        if on_commands:
            on_commands()
        engines.advance(engines.all_indexes)
        if on_states:
            on_states()
        engines.update_kick_offs()
        engines.sense(engines.all_indexes)

    def snapshot(self) -> SimulationSnapshot:
        """Copy the state of the engines and the agents."""
        return SimulationSnapshot(tuple(view_as_bytes(array).copy() for array in self._get_state()))

    def restore(self, snapshot: SimulationSnapshot) -> None:
        """Restore engines and agents in place from `snapshot`; discard later referee messages."""
        for array, saved_bytes in zip(self._get_state(), snapshot.arrays, strict=True):
            view_as_bytes(array)[:] = saved_bytes
        self.engines.sync_messages()

    def _get_state(self) -> list[Any]:
        engines = self.engines
        agent_arrays = [array for group in self.groups for array in group.get_state_arrays()]
        return [engines.states, engines.percepts, engines.kick_off_wait_steps, *agent_arrays]
