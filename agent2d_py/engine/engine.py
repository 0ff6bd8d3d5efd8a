"""Python interface of the embedded simulator."""

import math
from collections.abc import Sequence
from typing import Self

import numpy as np

from agent2d_py.core.command import Command
from agent2d_py.core.errors import UserError
from agent2d_py.core.frame import Frame
from agent2d_py.core.geometry import Vec, normalize_angle
from agent2d_py.core.modes import Mode, is_shootout_mode
from agent2d_py.core.param_limits import validate_sim_params
from agent2d_py.core.params import MAX_PLAYER_TYPES, SimulatorParams, get_half_end_time
from agent2d_py.core.percept import UNKNOWN_TYPE, Card, CoachPercept, Percept
from agent2d_py.core.pitch import LEFT, NEUTRAL, NO_PLAYER, PLAYER_COUNT, RIGHT, TEAM_SIZE
from agent2d_py.engine import player_types, trainer_commands
from agent2d_py.engine.coach_messages import CoachMessageQueue
from agent2d_py.engine.dynamics.collisions import resolve_collisions
from agent2d_py.engine.dynamics.commands import CommandReply, apply_all_commands, apply_command
from agent2d_py.engine.messages import RefereeMessage, Substitution, decode_referee_message
from agent2d_py.engine.referee.areas import clamp_to_pitch
from agent2d_py.engine.referee.fouls import disable_player, issue_card
from agent2d_py.engine.referee.play_mode import (
    emit_referee_message,
    set_ball_position,
    start_restart,
)
from agent2d_py.engine.referee.player_placement import clear_players_from_ball
from agent2d_py.engine.referee.substitutions import PlayerTypeAllocator
from agent2d_py.engine.sensors.global_view import (
    fill_coach_percept,
    fill_fullstate,
    write_log_frame,
)
from agent2d_py.engine.sensors.percepts import fill_async_see, fill_percepts
from agent2d_py.engine.state import (
    REFEREE_MESSAGE_CAPACITY,
    RefereeMessageType,
    SimulatorState,
    get_player_index,
)
from agent2d_py.engine.step import step_simulation
from agent2d_py.jit.records import Array, allocate_records, to_numpy

_MODES = tuple(Mode)


def _validate_finite(*values: float) -> list[float]:
    if not all(math.isfinite(value) and abs(value) < 1e9 for value in values):
        raise UserError(f"cannot place an object at {values}: expected finite values within ±1e9")
    return [float(value) for value in values]


class Engine:
    """Simulator of one match. It starts in before_kick_off, with no players.

    It is deterministic given `seed` and the method calls, and shares no state with other engines.
    `pen_equal_kicks` selects rcssserver 20's rule for the end of a tied shoot-out.
    """

    def __init__(
        self,
        seed: int = 0,
        rules: Array[SimulatorParams] | None = None,
        *,
        draw_types: bool = True,
        pen_equal_kicks: bool = False,
    ) -> None:
        if seed < 0:
            raise UserError(f"seed must not be negative, got {seed}")
        self.states = allocate_records(SimulatorState)  # the one-element array that kernels take
        self.state = self.states[0]
        columns = to_numpy(self.states)
        self.rules: Array[SimulatorParams] = columns["sim_params"]
        if rules is not None:
            validate_sim_params(rules)
            self.rules[0] = rules[0]
        if draw_types:
            player_types.generate_player_types(self.rules, int(seed))
        rng_seeds = np.random.SeedSequence(seed).generate_state(2, np.uint64)
        self.state.rng.counter, self.state.sensor_rng.counter = rng_seeds
        trainer_commands.initialize_simulator_state(self.state)
        self.state.shootout.equal_kicks = pen_equal_kicks
        self.calls: list[RefereeMessage] = []
        # Reading a column view is about 20 times faster than reading a record's field.
        self._time, self._stopped, self._mode = columns["time"], columns["stopped"], columns["mode"]
        self._message_count, self._message_buffer = columns["message_count"], columns["messages"][0]
        self.percepts = allocate_records(Percept, PLAYER_COUNT)
        self.commands = allocate_records(Command, PLAYER_COUNT)
        to_numpy(self.percepts)["side"] = np.arange(PLAYER_COUNT) // TEAM_SIZE
        to_numpy(self.percepts)["unum"] = np.arange(PLAYER_COUNT) % TEAM_SIZE + 1
        self.substitutions: list[Substitution] = []
        self._type_allocators = [
            PlayerTypeAllocator(self.state.sim_params.player) for _ in (LEFT, RIGHT)
        ]
        self._coach_queues = [CoachMessageQueue[Sequence[int]]() for _ in (LEFT, RIGHT)]
        self._has_pending_advice = False  # whether a coach queue is non-empty
        self._coach_percepts = [allocate_records(CoachPercept) for _ in (LEFT, RIGHT)]
        self._coach_percepts[RIGHT][0].side = RIGHT
        server = to_numpy(self.rules)["server"]
        self._fullstate_enabled = server["fullstate_l"], server["fullstate_r"]
        self._had_fullstate = False  # whether a percept may still hold a fullstate frame
        self._kick_off_wait_steps = self._connect_wait_steps = 0

    @classmethod
    def full(
        cls,
        seed: int = 0,
        rules: Array[SimulatorParams] | None = None,
        *,
        pen_equal_kicks: bool = False,
    ) -> Self:
        """Create an engine with all 22 players joined."""
        engine = cls(seed, rules, pen_equal_kicks=pen_equal_kicks)
        for side in (LEFT, RIGHT):
            for unum in range(1, TEAM_SIZE + 1):
                engine.join(side, unum)
        return engine

    # Read-only state

    @property
    def time(self) -> int:
        """The match clock, in cycles."""
        return int(self._time.item())

    @property
    def stopped(self) -> int:
        """The number of steps since `time` last advanced."""
        return int(self._stopped.item())

    @property
    def mode(self) -> Mode:
        """The current play mode."""
        return _MODES[int(self._mode.item())]

    @property
    def side(self) -> int:
        """The play mode's side: the team that takes a restart, or the offending team."""
        return int(self.state.side)

    @property
    def score(self) -> tuple[int, int]:
        """The goals of the left and of the right team."""
        return int(self.state.score[LEFT]), int(self.state.score[RIGHT])

    def frame(self) -> Array[Frame]:
        """Return the true state as a new game log frame."""
        frames = allocate_records(Frame)
        write_log_frame(self.states, frames, 0)
        return frames

    # Simulation loop

    def cycle(self) -> None:
        """Apply and clear `commands`, step, and fill `percepts`."""
        self.apply_all_commands()
        self.step()
        self.sense()

    def apply_all_commands(self) -> None:
        """Apply and clear `commands` in a random order, recorded in `state.command_order`."""
        apply_all_commands(self.states, self.commands)

    def apply(self, index: int, command: Array[Command]) -> CommandReply:
        """Apply `command[0]` for the player at `index`, and return the server's reply."""
        if not 0 <= index < PLAYER_COUNT or len(command) == 0:
            raise UserError(
                f"expected a player index from 0 to {PLAYER_COUNT - 1} and at least one command, "
                f"got index {index} and {len(command)} commands"
            )
        reply = apply_command(self.states, index, command, 0)
        self._collect_referee_messages()
        return reply

    def step(self) -> None:
        """Simulate one cycle, apply the referee's rules, and append new messages to `calls`."""
        if self._has_pending_advice:
            self._deliver_advice()
        step_simulation(self.states)
        self._collect_referee_messages()

    def sense(self) -> None:
        """Fill `percepts`. Each call advances every player's see timer by one cycle."""
        fill_percepts(self.states, self.percepts)
        has_fullstate = (
            self._fullstate_enabled[LEFT].item() or self._fullstate_enabled[RIGHT].item()
        )
        if has_fullstate or self._had_fullstate:
            fill_fullstate(self.states, self.percepts)
            self._had_fullstate = has_fullstate

    def send_see(self, index: int) -> None:
        """Generate a see for player `index` now: the only source of sees with `asynch_see`."""
        fill_async_see(self.states, self.percepts, index)

    def get_coach_percept(self, side: int, include_view: bool = True) -> Array[CoachPercept]:
        """Return the coach percept of `side`, with the global view if `include_view`.

        The array is reused.
        """
        fill_coach_percept(self.states, self._coach_percepts[side], bool(include_view))
        return self._coach_percepts[side]

    def _collect_referee_messages(self) -> None:
        for index in range(len(self.calls), self._message_count.item()):
            self.calls.append(
                decode_referee_message(
                    *self._message_buffer[index % REFEREE_MESSAGE_CAPACITY].item()
                )
            )

    # Players, player types and coach messages

    def join(
        self, side: int, unum: int, goalie: bool | None = None, gaussian_see: bool = False
    ) -> None:
        """Add player `unum` of `side` outside the pitch. `goalie` defaults to `unum == 1`."""
        player = self.state.players[get_player_index(side, unum)]
        player.present, player.discarded, player.gaussian_see = True, False, gaussian_see
        player.goalie = unum == 1 if goalie is None else goalie
        self.state.joined[side] = True

    def leave(self, side: int, unum: int) -> None:
        """Remove player `unum` of `side` from the pitch."""
        disable_player(self.state, get_player_index(side, unum))

    def substitute(self, side: int, unum: int, type: int, trainer: bool = False) -> str | None:
        """Set player `unum` of `side` to `type`; return None or the rejection reason."""
        server, allocator = self.rules[0].server, self._type_allocators[side]
        if not trainer and self.mode == Mode.PLAY_ON:
            return "cannot_sub_while_playon"
        end_time = get_half_end_time(server.nr_normal_halfs + server.nr_extra_halfs, server)
        if not trainer and server.half_time >= 0 and self.time >= end_time:
            return "cannot_sub_while_penalty_shootouts"
        if not 0 <= type < self.rules[0].player.player_types:
            return "out_of_range_player_type"
        if (
            not 1 <= unum <= TEAM_SIZE
            or not self.state.players[get_player_index(side, unum)].present
        ):
            return "no_such_player"
        if not trainer and (rejection := allocator.get_rejection_reason(unum, type)):
            return rejection
        allocator.assign_type(unum, type, has_started=self.time > 0)
        self._change_player_type(side, unum, type)
        return None

    def advise(self, side: int, types: Sequence[int]) -> str | None:
        """Queue a coach's message with the opponents' `types`, or return the rejection reason.

        The rules for freeform messages apply, so a later step delivers it.
        """
        self._validate_types(types)
        play_on_times = (
            message.time for message in reversed(self.calls) if message.text == "play_on"
        )
        play_on_cycles = self.time - next(play_on_times, 0) if self.mode == Mode.PLAY_ON else None
        rejection = self._coach_queues[side].admit_freeform(play_on_cycles, self.rules[0].server)
        if not rejection:
            self._coach_queues[side].pending.append((self.time, tuple(types)))
            self._has_pending_advice = True
        return rejection

    def reveal_types(self, side: int, types: Sequence[int] | None = None) -> None:
        """Send the opponents' player `types` (by default the true types) to `side` immediately."""
        first_index = get_player_index(1 - side, 1)
        if types is None:
            types = to_numpy(self.state.players)["type"][
                first_index : first_index + TEAM_SIZE
            ].tolist()
        self._validate_types(types)
        for index, type in enumerate(types, first_index):
            if type != UNKNOWN_TYPE:
                self.state.revealed_types[index] = type
        self.state.referee_info_dirty = True

    def _validate_types(self, types: Sequence[int]) -> None:
        if (
            len(types) != TEAM_SIZE
            or not UNKNOWN_TYPE <= min(types) <= max(types) < MAX_PLAYER_TYPES
        ):
            raise UserError(
                f"expected a player type from 0 to {MAX_PLAYER_TYPES - 1}, or -1, for each of "
                f"{TEAM_SIZE} opponents, got {types}"
            )

    def _deliver_advice(self) -> None:
        for side, queue in enumerate(self._coach_queues):
            for types in queue.pop_due_messages(self.time, self.mode == Mode.PLAY_ON):
                self.reveal_types(side, types)
        self._has_pending_advice = any(queue.pending for queue in self._coach_queues)

    def _change_player_type(self, side: int, unum: int, type: int) -> None:
        trainer_commands.change_player_type(self.state, get_player_index(side, unum), type)
        self.substitutions.append(Substitution(self.time, self.stopped, side, int(unum), int(type)))

    def assign_default_types(self) -> None:
        """Give a free type to each player without a valid one, as the first kick-off does."""
        for side in (LEFT, RIGHT):
            self._assign_team_default_types(side)

    def _assign_team_default_types(self, side: int) -> None:
        team = {
            unum: self.state.players[get_player_index(side, unum)]
            for unum in range(1, TEAM_SIZE + 1)
        }
        unums = sorted((u for u in team if team[u].present), key=lambda u: not team[u].goalie)
        for unum, type in self._type_allocators[side].assign_free_types(unums).items():
            if team[unum].type != type:
                self._change_player_type(side, unum, type)

    # Referee commands

    def kick_off(self) -> None:
        """Start the next half. Do nothing unless the mode is before_kick_off."""
        server = self.rules[0].server
        if self.mode != Mode.BEFORE_KICK_OFF:
            return
        if self.time == 0 and server.nr_normal_halfs + server.nr_extra_halfs > 0:
            self.assign_default_types()
        self._kick_off_wait_steps = self._connect_wait_steps = 0
        trainer_commands.start_half(self.state)
        self._collect_referee_messages()

    def update_auto_kick_off(self) -> None:
        """Advance the `auto_mode` timers by one step, and kick off when one expires."""
        if self.mode != Mode.BEFORE_KICK_OFF:
            self._kick_off_wait_steps = self._connect_wait_steps = 0
            return
        all_connected = self.time > 0 or all(player.present for player in self.state.players)
        self._kick_off_wait_steps += all_connected
        self._connect_wait_steps += not all_connected
        server = self.rules[0].server
        if (
            self._kick_off_wait_steps >= server.kick_off_wait
            or self._connect_wait_steps >= server.connect_wait
        ):
            self.kick_off()

    def set_mode(self, mode: Mode, side: int = NEUTRAL) -> None:
        """Set the play mode to `mode` for `side`, without moving the ball."""
        trainer_commands.force_play_mode(self.state, Mode(mode), side)
        clear_players_from_ball(self.state)
        self._collect_referee_messages()

    def drop_ball(self, x: float, y: float) -> None:
        """Drop the ball at (`x`, `y`), move nearby players away, and switch to play_on."""
        if not is_shootout_mode(int(self.mode)):
            self._start_restart(Mode.DROP_BALL, NEUTRAL, clamp_to_pitch(*_validate_finite(x, y)))
            self.set_mode(Mode.PLAY_ON)

    def free_kick(self, side: int, x: float, y: float) -> None:
        """Award `side` a free kick at (x, y), as a human referee does from the monitor."""
        position = clamp_to_pitch(*_validate_finite(x, y))
        if side not in (LEFT, RIGHT):
            raise UserError(f"a free kick needs a side: expected {LEFT} or {RIGHT}, got {side}")
        if not is_shootout_mode(int(self.mode)):
            emit_referee_message(self.state, RefereeMessageType.FOUL, 1 - side, 0)
            self._start_restart(Mode.FREE_KICK, side, position)

    def book(self, side: int, unum: int, card: Card) -> None:
        """Issue `card` to player `unum` of `side`, if that player is present."""
        if card != Card.NONE and self.state.players[get_player_index(side, unum)].present:
            issue_card(self.state, get_player_index(side, unum), Card(card))
            self._collect_referee_messages()

    def _start_restart(self, mode: Mode, side: int, position: Vec) -> None:
        start_restart(self.state, mode, side, position)
        clear_players_from_ball(self.state)
        self._collect_referee_messages()

    # State setters. Players perceive a change at the next `sense`.

    def place_ball(self, x: float, y: float, vx: float = 0.0, vy: float = 0.0) -> None:
        """Set the ball's absolute position (m) and velocity (m/cycle)."""
        state = self.state
        x, y, vx, vy = _validate_finite(x, y, vx, vy)
        set_ball_position(state, Vec(x, y))
        state.ball.vx, state.ball.vy, state.catcher = vx, vy, NO_PLAYER
        state.last_ball.x, state.last_ball.y = x, y

    def place_player(
        self,
        side: int,
        unum: int,
        x: float,
        y: float,
        body: float | None = None,
        velocity: tuple[float, float] | None = None,
    ) -> None:
        """Move player `unum` of `side` to absolute (`x`, `y`) in m, joining it if absent."""
        player = self.state.players[get_player_index(side, unum)]
        velocity = velocity or (player.vx, player.vy)
        values = _validate_finite(x, y, *velocity, player.body if body is None else body)
        if not player.present:
            self.join(side, unum)
        player.x, player.y, player.vx, player.vy, angle = values
        player.body = player.next_body = normalize_angle(angle)

    def resolve_collisions(self) -> None:
        """Separate overlapping objects, as the server does after a trainer's `move`."""
        resolve_collisions(self.state)
        self._collect_referee_messages()

    def recover(self) -> None:
        """Reset every player's stamina, capacity, recovery and effort to their maxima."""
        for player in self.state.players:
            trainer_commands.recover_stamina(self.state, player)

    def load(self, frame: Frame) -> None:
        """Set the state from `frame`, a game log frame."""
        trainer_commands.load_frame(self.state, frame)
        self._collect_referee_messages()

    def copy_state_from(self, states: Array[SimulatorState]) -> None:
        """Copy another engine's `states`, except the RNG states. Much faster than `load`."""
        rng_states = self.state.rng.counter, self.state.sensor_rng.counter
        to_numpy(self.states).view(np.uint8)[:] = to_numpy(states).view(np.uint8)
        self.state.rng.counter, self.state.sensor_rng.counter = rng_states
        self._collect_referee_messages()
