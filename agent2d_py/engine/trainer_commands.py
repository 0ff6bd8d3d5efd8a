"""Direct changes to the simulator state: initialization, kick-offs, trainer commands and frames."""

from agent2d_py.core.errors import UserError
from agent2d_py.core.frame import COMMAND_COUNT_NAMES, Frame, FramePlayer, PlayerStateFlags
from agent2d_py.core.geometry import Vec
from agent2d_py.core.modes import Mode
from agent2d_py.core.params import get_half_end_time
from agent2d_py.core.percept import UNKNOWN_TYPE, Card, Width
from agent2d_py.core.pitch import (
    LANDMARK_COUNT,
    LANDMARKS,
    LEFT,
    NEUTRAL,
    NO_PLAYER,
    RIGHT,
    TEAM_SIZE,
)
from agent2d_py.engine.referee.areas import get_defending_side
from agent2d_py.engine.referee.fouls import disable_player
from agent2d_py.engine.referee.play_mode import change_play_mode, start_restart
from agent2d_py.engine.referee.player_placement import clear_players_from_ball
from agent2d_py.engine.referee.shootout_scoring import enter_shootout_phase
from agent2d_py.engine.state import PlayerState, SimulatorState
from agent2d_py.jit.kernel import kernel
from agent2d_py.jit.records import to_numpy

_COPIED_FIELDS = (
    *("x", "y", "vx", "vy", "type", "body", "neck", "focus_dist", "focus_dir"),
    *("stamina", "effort", "recovery", "capacity", "attention"),
)


@kernel
def recover_stamina(state: SimulatorState, player: PlayerState) -> None:
    """Reset the stamina, capacity, recovery and effort of `player` to their maxima."""
    server = state.sim_params.server
    player.stamina, player.capacity = server.stamina_max, server.stamina_capacity
    player.recovery, player.effort = 1.0, state.sim_params.types[player.type].effort_max


@kernel
def start_half(state: SimulatorState) -> None:
    """Award the next half's kick-off. Players recover, except before extra time."""
    if state.completed_halves < state.sim_params.server.nr_normal_halfs:
        for player in state.players:
            recover_stamina(state, player)
    start_restart(state, Mode.KICK_OFF, state.completed_halves % 2, Vec(0.0, 0.0))
    clear_players_from_ball(state)


def initialize_simulator_state(state: SimulatorState) -> None:
    """Initialize a new `state` from its `sim_params`, with all players disabled."""
    server = state.sim_params.server
    state.ball.radius = server.ball_size
    to_numpy(state.objects.x)[:LANDMARK_COUNT] = LANDMARKS[:, 0]
    to_numpy(state.objects.y)[:LANDMARK_COUNT] = LANDMARKS[:, 1]
    state.score[LEFT], state.score[RIGHT] = server.start_goal_l, server.start_goal_r
    for index, player in enumerate(state.players):
        player.side, player.radius = index // TEAM_SIZE, state.sim_params.types[0].player_size
        player.body = -180.0 * player.side  # the first step turns it to 0, as on the server
        player.arm_age = server.point_to_duration
        player.cycles_since_see = Width.WIDE
        disable_player(state, index)
        recover_stamina(state, player)


def change_player_type(state: SimulatorState, index: int, type_id: int) -> None:
    """Set the type of player `index` to `type_id`, and reset its stamina and card."""
    player = state.players[index]
    player.type, player.radius = type_id, state.sim_params.types[type_id].player_size
    player.card = Card.NONE
    player.flags_pending = 0
    state.type_change_counts[index] += 1
    state.revealed_types[index], state.referee_info_dirty = UNKNOWN_TYPE, True
    recover_stamina(state, player)


def force_play_mode(state: SimulatorState, mode: Mode, side: int) -> None:
    """Set the play mode as a trainer does. Raise `UserError` if `mode` lacks a required side."""
    if mode <= Mode.DROP_BALL:
        side = NEUTRAL
    elif side not in (LEFT, RIGHT):
        raise UserError(
            f"the mode {mode.name.lower()} needs a side: expected {LEFT} or {RIGHT}, got {side}"
        )
    if mode < Mode.PENALTY_SETUP:
        state.offside.position.x, state.offside.position.y = state.ball.x, state.ball.y
        change_play_mode(state, mode, side)
        return
    if state.shootout.goal_side == NEUTRAL:
        state.shootout.goal_side = get_defending_side(state.ball.x)
    state.shootout.side = side
    enter_shootout_phase(state, mode)


def _load_player(state: SimulatorState, index: int, frame_player: FramePlayer) -> None:
    player, server = state.players[index], state.sim_params.server
    if not 0 <= frame_player.type < len(state.sim_params.types):
        raise UserError(
            f"player index {index} of the frame has the unknown type {frame_player.type}; "
            f"expected 0 to {len(state.sim_params.types) - 1}"
        )
    for name in _COPIED_FIELDS:
        setattr(player, name, getattr(frame_player, name))
    if frame_player.capacity < 0:  # version 4 logs omit the capacity
        player.capacity = server.stamina_capacity
    for name, count in zip(COMMAND_COUNT_NAMES, frame_player.counts):
        setattr(player.counts, name, count)
    player.present = bool(frame_player.state & PlayerStateFlags.PRESENT)
    player.goalie = bool(frame_player.state & PlayerStateFlags.GOALIE)
    card = (
        Card.RED
        if frame_player.state & PlayerStateFlags.RED
        else Card(bool(frame_player.state & PlayerStateFlags.YELLOW))
    )
    player.card = card
    player.next_body, player.next_neck = player.body, player.neck
    player.radius = state.sim_params.types[player.type].player_size
    player.width = Width(
        min(max(round(1.5 * frame_player.view_angle / server.visible_angle), 1), 3)
    )
    player.arm.x, player.arm.y = frame_player.point_x, frame_player.point_y
    player.arm_age = server.point_to_ban if frame_player.pointing else server.point_to_duration
    player.cycles_since_see = Width.WIDE
    state.joined[player.side] |= player.present
    state.revealed_types[index] = UNKNOWN_TYPE if player.type else 0


def load_frame(state: SimulatorState, frame: Frame) -> None:
    """Set `state` from `frame`, which lacks the last touch and the tackle and stoppage timers."""
    server, ball = state.sim_params.server, state.ball
    state.time, state.stopped, state.catcher = frame.time, 0, NO_PLAYER
    half_numbers = range(1, server.nr_normal_halfs + server.nr_extra_halfs)
    state.completed_halves = sum(
        0 < get_half_end_time(half_number, server) <= frame.time for half_number in half_numbers
    )
    state.touches.time = 0
    for side in (LEFT, RIGHT):
        state.score[side] = frame.score[side]
        state.shootout.scored[side] = frame.penalties_scored[side]
        state.shootout.missed[side] = frame.penalties_missed[side]
    ball.x, ball.y, ball.vx, ball.vy = frame.ball.x, frame.ball.y, frame.ball.vx, frame.ball.vy
    state.last_ball.x, state.last_ball.y = ball.x, ball.y
    for index, frame_player in enumerate(frame.players):
        _load_player(state, index, frame_player)
    force_play_mode(state, Mode(frame.mode), int(frame.side))
