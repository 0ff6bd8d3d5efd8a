"""Global views of the state: game log frames, fullstate and the coach's `see_global`."""

from agent2d_py.core.frame import ARM_LENGTH, Frame, FramePlayer, PlayerStateFlags
from agent2d_py.core.geometry import from_polar, get_bearing
from agent2d_py.core.percept import Card, CoachPercept, Percept
from agent2d_py.core.pitch import LEFT, PLAYER_COUNT
from agent2d_py.engine.dynamics.commands import get_view_angle
from agent2d_py.engine.sensors.percepts import fill_referee_info
from agent2d_py.engine.sensors.quantization import round_to_six_digits
from agent2d_py.engine.state import PlayerState, SimulatorState
from agent2d_py.jit.kernel import kernel
from agent2d_py.jit.records import Array


@kernel
def _get_persistent_flags(player: PlayerState) -> int:
    """Return the `PlayerStateFlags` that persist across steps."""
    flags = PlayerStateFlags.DISCARDED.value if player.discarded else 0
    if player.present:
        flags = PlayerStateFlags.PRESENT.value | (
            PlayerStateFlags.GOALIE.value if player.goalie else 0
        )
    if player.card != Card.NONE:
        flags |= (
            PlayerStateFlags.YELLOW.value
            if player.card == Card.YELLOW
            else PlayerStateFlags.RED.value
        )
    return flags


@kernel
def _write_command_counts(player: PlayerState, frame_player: FramePlayer) -> None:
    counts, out = player.counts, frame_player.counts
    out[0] = counts.kick
    out[1] = counts.dash
    out[2] = counts.turn
    out[3] = counts.catch
    out[4] = counts.move
    out[5], out[6], out[7], out[8] = counts.turn_neck, counts.change_view, counts.say, counts.tackle
    out[9], out[10], out[11] = counts.pointto, counts.attentionto, counts.change_focus


@kernel
def _write_frame_header(state: SimulatorState, frame: Frame) -> None:
    frame.time, frame.mode, frame.side = state.time, state.mode, state.side
    for side in range(2):
        frame.score[side] = state.score[side]


@kernel
def write_log_frame(states: Array[SimulatorState], frames: Array[Frame], frame_index: int) -> None:
    """Write the true state to `frames[frame_index]` as a game log frame."""
    fill_log_frame(states[0], frames[frame_index])


@kernel
def fill_log_frame(state: SimulatorState, frame: Frame) -> None:
    """Write `state` to `frame` as a game log frame."""
    ball, server = state.ball, state.sim_params.server
    _write_frame_header(state, frame)
    for side in range(2):
        frame.penalties_scored[side] = state.shootout.scored[side]
        frame.penalties_missed[side] = state.shootout.missed[side]
    frame.ball.x, frame.ball.y, frame.ball.vx, frame.ball.vy = ball.x, ball.y, ball.vx, ball.vy
    for index in range(PLAYER_COUNT):
        player, frame_player = state.players[index], frame.players[index]
        frame_player.x = player.x
        frame_player.y = player.y
        frame_player.vx = player.vx
        frame_player.vy = player.vy
        frame_player.type, frame_player.state = (
            player.type,
            _get_persistent_flags(player) | player.flags_last_step,
        )
        frame_player.body, frame_player.neck, frame_player.view_angle = (
            player.body,
            player.neck,
            get_view_angle(player, server),
        )
        frame_player.pointing = player.arm_age < server.point_to_duration
        frame_player.point_x, frame_player.point_y = (
            (player.arm.x, player.arm.y) if frame_player.pointing else (0.0, 0.0)
        )
        frame_player.focus_dist, frame_player.focus_dir = player.focus_dist, player.focus_dir
        frame_player.stamina, frame_player.effort = player.stamina, player.effort
        frame_player.recovery, frame_player.capacity = player.recovery, player.capacity
        frame_player.attention = player.attention
        _write_command_counts(player, frame_player)


@kernel
def _write_global_view(state: SimulatorState, frame: Frame, is_fullstate: bool) -> None:
    """Fill `frame` with the contents of `fullstate` if `is_fullstate`, else of `see_global`."""
    ball = state.ball
    _write_frame_header(state, frame)
    frame.ball.x, frame.ball.y = round_to_six_digits(ball.x), round_to_six_digits(ball.y)
    frame.ball.vx, frame.ball.vy = round_to_six_digits(ball.vx), round_to_six_digits(ball.vy)
    for index in range(PLAYER_COUNT):
        player, frame_player = state.players[index], frame.players[index]
        frame_player.state = _get_persistent_flags(player) if player.present else 0
        if not player.present:
            continue
        if player.tackle_cycles > 0:
            frame_player.state |= PlayerStateFlags.TACKLE.value
        elif player.flags_last_step & PlayerStateFlags.KICK.value:
            frame_player.state |= PlayerStateFlags.KICK.value
        elif player.foul_cycles > 0:
            frame_player.state |= PlayerStateFlags.FOULED.value
        frame_player.x, frame_player.y = (
            round_to_six_digits(player.x),
            round_to_six_digits(player.y),
        )
        frame_player.vx, frame_player.vy = (
            round_to_six_digits(player.vx),
            round_to_six_digits(player.vy),
        )
        frame_player.body, frame_player.neck = round(player.body), round(player.neck)
        frame_player.pointing = player.arm_age < state.sim_params.server.point_to_duration
        frame_player.point_x, frame_player.point_y = (
            (player.arm.x, player.arm.y) if frame_player.pointing else (0.0, 0.0)
        )
        if frame_player.pointing and not is_fullstate:
            arm = from_polar(ARM_LENGTH, float(round(get_bearing(player, player.arm))))
            frame_player.point_x = frame_player.x + arm.x
            frame_player.point_y = frame_player.y + arm.y
        if is_fullstate:
            frame_player.type, frame_player.body, frame_player.neck = (
                player.type,
                round_to_six_digits(player.body),
                round_to_six_digits(player.neck),
            )
            frame_player.focus_dist, frame_player.focus_dir = (
                round_to_six_digits(player.focus_dist),
                round_to_six_digits(player.focus_dir),
            )
            frame_player.stamina, frame_player.effort = (
                round_to_six_digits(player.stamina),
                round_to_six_digits(player.effort),
            )
            frame_player.recovery, frame_player.capacity = (
                round_to_six_digits(player.recovery),
                round_to_six_digits(player.capacity),
            )


@kernel
def fill_fullstate(states: Array[SimulatorState], percepts: Array[Percept]) -> None:
    """Copy the fullstate frame to `percepts` of sides that enable it; clear the others."""
    state, server = states[0], states[0].sim_params.server
    _write_global_view(state, state.fullstate, True)
    for index in range(PLAYER_COUNT):
        player, percept = state.players[index], percepts[index]
        is_enabled = server.fullstate_l if player.side == LEFT else server.fullstate_r
        percept.has_fullstate = is_enabled and player.present
        percept.fullstate = state.fullstate if percept.has_fullstate else state.empty_frame


@kernel
def fill_coach_percept(
    states: Array[SimulatorState], percepts: Array[CoachPercept], include_view: bool
) -> None:
    """Fill a coach's percept: time, referee info and, if `include_view`, the global view."""
    state, percept = states[0], percepts[0]
    percept.time, percept.has_view = state.time, include_view
    fill_referee_info(state, percept.side, percept.calls)
    if include_view:
        _write_global_view(state, percept.frame, not include_view)
