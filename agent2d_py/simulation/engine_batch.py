"""The engines of a `Simulation`: a wrapper of one `Engine`, or a batch of its copies."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import cached_property
from typing import Any

import numpy as np

from agent2d_py.core.modes import Mode
from agent2d_py.core.pitch import PLAYER_COUNT
from agent2d_py.engine.dynamics.commands import apply_all_commands
from agent2d_py.engine.engine import Engine
from agent2d_py.engine.sensors.global_view import fill_fullstate
from agent2d_py.engine.sensors.percepts import fill_percepts
from agent2d_py.engine.state import SimulatorState
from agent2d_py.engine.step import step_simulation
from agent2d_py.engine.trainer_commands import start_half
from agent2d_py.jit.backend import CPU_BACKEND, Backend
from agent2d_py.jit.kernel import kernel
from agent2d_py.jit.records import Array

EngineIndexes = Any  # a one-dimensional int64 array of the batch's backend

STEPS_BEFORE_KICK_OFF = 8  # enough for players to move into formation and observe the pitch
ALL_PLAYERS_MASK = (1 << PLAYER_COUNT) - 1


class EngineBatch(ABC):
    """The records of several engines. Player `i` of engine `e` has row `22 * e + i`."""

    def __init__(
        self, states: Any, percepts: Any, commands: Any, backend: Backend = CPU_BACKEND
    ) -> None:
        self.states = states
        self.percepts = percepts
        self.commands = commands
        self.backend = backend
        self.all_indexes: EngineIndexes = backend.from_numpy(np.arange(len(states)))
        self.kick_off_wait_steps = backend.from_numpy(np.zeros(len(states), np.int64))

    @abstractmethod
    def advance(self, engine_indexes: EngineIndexes) -> None:
        """Apply and clear the commands of `engine_indexes`, and simulate one cycle in them."""

    @abstractmethod
    def sense(self, engine_indexes: EngineIndexes, sends_fullstate: bool = False) -> None:
        """Fill the percepts of `engine_indexes`, including the true state if `sends_fullstate`."""

    @abstractmethod
    def sync_messages(self) -> None:
        """Discard any decoded referee messages that overwritten `states` no longer contain."""

    @abstractmethod
    def update_kick_offs(self) -> None:
        """Count one step, and kick off in each engine that has waited `STEPS_BEFORE_KICK_OFF`."""


class SingleEngine(EngineBatch):
    """A batch of size 1 that updates `engine` in place, including referee and coach messages."""

    def __init__(self, engine: Engine) -> None:
        super().__init__(engine.states, engine.percepts, engine.commands)
        self._engine = engine

    def advance(self, engine_indexes: EngineIndexes) -> None:
        self._engine.apply_all_commands()
        self._engine.step()

    def sense(self, engine_indexes: EngineIndexes, sends_fullstate: bool = False) -> None:
        with enable_fullstate(self._engine) if sends_fullstate else nullcontext():
            self._engine.sense()

    def sync_messages(self) -> None:
        del self._engine.calls[self._engine.state.message_count :]

    def update_kick_offs(self) -> None:
        if _count_kick_off_wait(self.states, self.kick_off_wait_steps, 0):
            self._engine.kick_off()


class ReplicatedEngines(EngineBatch):
    """`engine_count` copies of the records of `create_engine()`, stepped by one kernel call.

    Players in `fullstate_mask` receive the true state. In the play modes of `true_state_mode_mask`,
    only the players in `percept_mask` read a percept, so those of the others may be stale. Each
    mask has one bit for each player or mode.

    A kick-off assigns no player types: `create_engine` must have done so.
    """

    def __init__(
        self, create_engine: Callable[[], Engine], engine_count: int, backend: Backend = CPU_BACKEND
    ) -> None:
        self._create_engine = create_engine
        self.fullstate_mask = 0
        self.true_state_mode_mask = 0
        self.percept_mask = ALL_PLAYERS_MASK
        arrays = self.template.states, self.template.percepts, self.template.commands
        states, percepts, commands = (backend.tile_records(array, engine_count) for array in arrays)
        super().__init__(states, percepts, commands, backend)

    @cached_property
    def template(self) -> Engine:
        """The template `Engine`, whose records were copied."""
        return self._create_engine()

    def __getstate__(self) -> dict[str, Any]:
        """Omit `template`, whose array views a copy would detach from their base arrays."""
        return {name: value for name, value in vars(self).items() if name != "template"}

    def advance(self, engine_indexes: EngineIndexes) -> None:
        self.backend.launch(_advance_engines, engine_indexes, self.states, self.commands)

    def sense(self, engine_indexes: EngineIndexes, sends_fullstate: bool = False) -> None:
        fullstate_mask = ALL_PLAYERS_MASK if sends_fullstate else self.fullstate_mask
        self.backend.launch(
            _sense_engines,
            engine_indexes,
            self.states,
            self.percepts,
            fullstate_mask,
            self.true_state_mode_mask,
            self.percept_mask,
        )

    def sync_messages(self) -> None:
        """Do nothing: the messages exist only in `states`."""

    def update_kick_offs(self) -> None:
        self.backend.launch(
            _kick_off_engines, self.all_indexes, self.states, self.kick_off_wait_steps
        )


@contextmanager
def enable_fullstate(engine: Engine) -> Iterator[None]:
    """Enable fullstate for the percepts that `engine` generates within the context.

    One fullstate percept substitutes for the players' observation history before a start state.
    """
    server = engine.rules[0].server
    previous_flags = server.fullstate_l, server.fullstate_r
    server.fullstate_l = server.fullstate_r = True
    try:
        yield
    finally:
        server.fullstate_l, server.fullstate_r = previous_flags


@kernel
def _count_kick_off_wait(states: Array[SimulatorState], wait_steps: Array[int], index: int) -> bool:
    """Count engine `index`'s consecutive before_kick_off steps. Return if its kick-off is due."""
    wait_steps[index] = wait_steps[index] + 1 if states[index].mode == Mode.BEFORE_KICK_OFF else 0
    return wait_steps[index] >= STEPS_BEFORE_KICK_OFF


@kernel
def _kick_off_engines(
    engine_indexes: Array[int], states: Array[SimulatorState], wait_steps: Array[int]
) -> None:
    for engine_index in engine_indexes:
        if _count_kick_off_wait(states, wait_steps, engine_index):
            start_half(states[engine_index])


@kernel
def _advance_engines(engine_indexes: Array[int], states: Any, commands: Any) -> None:
    for engine_index in engine_indexes:
        state_slice = states[engine_index : engine_index + 1]
        apply_all_commands(state_slice, commands[engine_index * PLAYER_COUNT :])
        step_simulation(state_slice)


@kernel
def _sense_engines(
    engine_indexes: Array[int],
    states: Any,
    percepts: Any,
    fullstate_mask: int,
    true_state_mode_mask: int,
    true_state_percept_mask: int,
) -> None:
    for engine_index in engine_indexes:
        state_slice, state = states[engine_index : engine_index + 1], states[engine_index]
        is_true_state_mode = true_state_mode_mask >> state.mode & 1
        percept_mask = true_state_percept_mask if is_true_state_mode else ALL_PLAYERS_MASK
        if percept_mask == 0:
            continue
        engine_percepts = percepts[engine_index * PLAYER_COUNT :]
        fill_percepts(state_slice, engine_percepts)
        recipient_mask = fullstate_mask & percept_mask
        if recipient_mask != 0:
            state.sim_params.server.fullstate_l = state.sim_params.server.fullstate_r = True
            fill_fullstate(state_slice, engine_percepts)
        for index in range(PLAYER_COUNT):
            engine_percepts[index].has_fullstate &= recipient_mask >> index & 1 == 1
