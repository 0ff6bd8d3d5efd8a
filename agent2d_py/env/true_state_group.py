"""A team that consists of learners with `true_state`, and shares one world model.

All players observe the same state and need no view or say actions, so percepts and filters are
skipped. In a shoot-out, and at stoppages unless the learners take restarts, each player is instead
a normal agent with fullstate and no sees.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from agent2d_py.agent.pipeline import round_command
from agent2d_py.core.command import clear_command
from agent2d_py.core.frame import Frame
from agent2d_py.core.geometry import normalize_angle
from agent2d_py.core.modes import Mode, is_line_up_mode
from agent2d_py.core.params import SimulatorParams
from agent2d_py.core.percept import Card
from agent2d_py.core.pitch import PLAYER_COUNT, RIGHT, TEAM_SIZE
from agent2d_py.engine.sensors.global_view import fill_log_frame
from agent2d_py.engine.state import SimulatorState
from agent2d_py.env.learner_group import LearnerGroup, LearnerOutputs
from agent2d_py.jit.kernel import kernel
from agent2d_py.jit.records import Array, get_dtype
from agent2d_py.jit.stack import allocate_on_stack
from agent2d_py.simulation.engine_batch import EngineBatch, EngineIndexes, ReplicatedEngines
from agent2d_py.simulation.player_group import PlayerGroup
from agent2d_py.tactics.agent_state import AgentState
from agent2d_py.tactics.formation import Formation
from agent2d_py.tactics.phases import FormationSet, select_formation
from agent2d_py.tactics.policy.actions import encode_body_inputs, execute_body_action
from agent2d_py.tactics.policy.layout import PolicyInterface, PolicyLayout
from agent2d_py.tactics.policy.observations import ObservationSlots, is_policy_in_control
from agent2d_py.tactics.positioning import assign_formation_slots, update_home_position_range
from agent2d_py.tactics.set_plays.restarts import move_to_kick_off_position
from agent2d_py.tactics.team_params import TeamParams
from agent2d_py.world.derived_state import update_derived_state, update_kickable
from agent2d_py.world.fullstate import set_player_type, set_server_params, update_from_fullstate
from agent2d_py.world.intercept_table import estimate_intercept_cycles
from agent2d_py.world.kalman_filter import compute_position_std
from agent2d_py.world.model import WorldModel, get_player_track
from agent2d_py.world.update import compute_sustainable_speed

_FRAME_DTYPE = get_dtype(Frame)


def get_shared_mode_mask(interface: PolicyInterface) -> int:
    """Return one bit for each play mode in which a team of `interface` shares its world model."""
    return (1 << Mode.PENALTY_SETUP) - 1 if interface.takes_restarts else 1 << Mode.PLAY_ON


class TrueStateGroup(PlayerGroup):
    """All present players of one side, as learners of `commands` or `skills` actions.

    In the play modes of `engines.true_state_mode_mask`, the first agent of each engine represents
    each player in turn. In the others, `individual_group` runs each agent.
    """

    def __init__(
        self,
        individual_group: LearnerGroup,
        sim_params: Array[SimulatorParams],
        player_indexes: Sequence[int],
        engines: ReplicatedEngines,
    ) -> None:
        backend = engines.backend
        super().__init__(
            individual_group.team, sim_params, player_indexes, len(engines.states), backend
        )
        self.agents = individual_group.agents
        self.actions: Any = None
        self._individual_group = individual_group
        self._player_indexes = backend.from_numpy(np.array(player_indexes))
        self._reach_cycles = backend.from_numpy(np.zeros(len(self.agents), np.int64))
        self._is_shared_mode = backend.from_numpy(
            np.array([engines.true_state_mode_mask >> mode & 1 for mode in Mode], bool)
        )

    def get_state_arrays(self) -> list[Any]:
        return [*self._individual_group.get_state_arrays(), self._reach_cycles]

    def write_warm_up_commands(self, engines: EngineBatch, engine_indexes: EngineIndexes) -> None:
        other_indexes = self._split_by_mode(engines, engine_indexes)[1]
        self._individual_group.write_warm_up_commands(engines, other_indexes)

    def observe(
        self, engines: EngineBatch, engine_indexes: EngineIndexes, outputs: LearnerOutputs
    ) -> None:
        """Write the rows `engine_indexes` of `outputs`."""
        group = self._individual_group
        shared_indexes, other_indexes = self._split_by_mode(engines, engine_indexes)
        if len(other_indexes):
            group.observe(engines, other_indexes, outputs)
        self.backend.launch(
            _observe_true_states,
            shared_indexes,
            self.agents,
            group.slots,
            self._reach_cycles,
            group.columns,
            self._player_indexes,
            engines.states,
            self.team_params,
            group.formation_sets,
            group.formations,
            group.layout,
            *outputs,
        )

    def write_commands(self, engines: EngineBatch) -> None:
        group = self._individual_group
        shared_indexes, other_indexes = self._split_by_mode(engines, engines.all_indexes)
        if len(other_indexes):
            group.actions = self.actions
            group.execute_actions(engines, other_indexes, selects_view=False)
        self.backend.launch(
            _write_true_state_commands,
            shared_indexes,
            self.agents,
            group.slots,
            self._reach_cycles,
            group.columns,
            self._player_indexes,
            engines.states,
            self.team_params,
            group.layout,
            self.actions,
            engines.commands,
        )

    def _split_by_mode(
        self, engines: EngineBatch, engine_indexes: EngineIndexes
    ) -> tuple[EngineIndexes, EngineIndexes]:
        """Partition `engine_indexes` into (engines in a shared mode, engines in other modes)."""
        is_shared = self._is_shared_mode[engines.states["mode"][engine_indexes]]
        return engine_indexes[is_shared], engine_indexes[~is_shared]


@kernel
def _update_shared_world(world: WorldModel, state: SimulatorState, side: int) -> None:
    """Set the parts of `world` that are the same for all players of `side`."""
    if world.cycle == 0:
        set_server_params(world, state.sim_params.server)
    world.flipped, world.time = side == RIGHT, state.time
    world.score[0], world.score[1] = state.score[side], state.score[1 - side]
    world.is_our_mode = state.side == side
    frame = allocate_on_stack(_FRAME_DTYPE)
    fill_log_frame(state, frame)
    update_from_fullstate(world, frame, side)
    world.ball.position_std = compute_position_std(world.ball)
    for index in range(PLAYER_COUNT):
        player = state.players[(index + side * TEAM_SIZE) % PLAYER_COUNT]
        track = get_player_track(world, index)
        player_type = set_player_type(track, state.sim_params, player.type)
        if index < TEAM_SIZE:
            track.speed = compute_sustainable_speed(
                player.stamina, player.effort, player_type, world.server
            )
        track.frozen = max(player.tackle_cycles, player.foul_cycles)
        track.sent_off, track.age = player.card == Card.RED, 0 if track.known else world.cycle
    update_derived_state(world)
    world.cycle += 1


@kernel
def _select_player(world: WorldModel, state: SimulatorState, player_index: int) -> None:
    """Make the player at `player_index` (0 to 21) the `self_state` of a shared `world`."""
    self_state, player = world.self_state, state.players[player_index]
    self_state.index = player_index % TEAM_SIZE
    track = world.teammates[self_state.index]
    self_state.x, self_state.y, self_state.vx, self_state.vy = track.x, track.y, track.vx, track.vy
    self_state.body = normalize_angle(player.body + 180.0 * world.flipped)
    self_state.stamina, self_state.effort = player.stamina, player.effort
    self_state.capacity = player.capacity
    self_state.player_type = state.sim_params.types[player.type]
    self_state.is_frozen, self_state.legs_free = track.frozen > 0, track.frozen == 0
    self_state.known = self_state.has_two_leg_dash = True
    update_kickable(world)


@kernel
def _observe_true_states(
    engine_indexes: Array[int],
    agents: Array[AgentState],
    slots: Array[ObservationSlots],
    reach_cycles: Array[int],
    columns: Array[int],
    player_indexes: Array[int],
    states: Array[SimulatorState],
    team_params: Array[TeamParams],
    formation_sets: Array[FormationSet],
    formations: Array[Formation],
    layout: Array[PolicyLayout],
    observations: Any,
    masks: Any,
    is_active: Any,
) -> None:
    for engine_index in engine_indexes:
        state, first_row = states[engine_index], engine_index * len(columns)
        agent, world = agents[first_row], agents[first_row].world
        if world.mode != state.mode:
            # The individual agents must detect their next play mode as a change.
            for row in range(first_row, first_row + len(columns)):
                agents[row].world.mode = agents[row].world.referee_mode = state.mode
        _update_shared_world(world, state, player_indexes[0] // TEAM_SIZE)
        formation = formations[select_formation(agent, formation_sets)]
        assign_formation_slots(agent, formation)
        update_home_position_range(agent, formation, team_params[0].formation_lines, 0, TEAM_SIZE)
        for ordinal, column in enumerate(columns):
            _select_player(world, state, player_indexes[ordinal])
            world.self_reach_cycles = reach_cycles[first_row + ordinal] = estimate_intercept_cycles(
                world, world.teammates[world.self_state.index]
            )
            encode_body_inputs(
                agent,
                layout[0],
                slots[first_row + ordinal],
                observations[engine_index, column],
                masks[engine_index, column],
            )
            is_active[engine_index, column] = is_policy_in_control(agent, layout[0])


@kernel
def _write_true_state_commands(
    engine_indexes: Array[int],
    agents: Array[AgentState],
    slots: Array[ObservationSlots],
    reach_cycles: Array[int],
    columns: Array[int],
    player_indexes: Array[int],
    states: Array[SimulatorState],
    team_params: Array[TeamParams],
    layout: Array[PolicyLayout],
    actions: Any,
    commands: Any,
) -> None:
    for engine_index in engine_indexes:
        agent = agents[engine_index * len(columns)]
        for ordinal, column in enumerate(columns):
            row, player_index = engine_index * len(columns) + ordinal, player_indexes[ordinal]
            _select_player(agent.world, states[engine_index], player_index)
            agent.world.self_reach_cycles = reach_cycles[row]
            clear_command(agent.command)
            if is_policy_in_control(agent, layout[0]):
                action = actions[engine_index, column]
                execute_body_action(agent, layout[0], slots[row], action, team_params[0])
            elif is_line_up_mode(agent.world.mode):
                move_to_kick_off_position(agent)
            round_command(agent.command)
            commands[engine_index * PLAYER_COUNT + player_index] = agent.command
