"""Action requests from an extension, policy or environment, which override the decision.

A request produces one body command. Requests are rejected while the player is frozen, which avoids
the server's defective dash in that state. A rejected request leaves the agent state unchanged.
"""

import math
from enum import IntEnum
from typing import NamedTuple

from agent2d_py.core.command import BodyCommandType, clear_command
from agent2d_py.core.geometry import (
    Vec,
    clamp,
    distance,
    from_polar,
    get_bearing,
    get_point_on_ray,
    normalize_angle,
)
from agent2d_py.core.modes import is_clock_stopped, is_line_up_mode, is_restart_mode
from agent2d_py.core.pitch import (
    HALF_LENGTH,
    NO_PLAYER,
    OUR_GOAL,
    PENALTY_AREA_X,
    PENALTY_AREA_Y,
    PLAYER_COUNT,
    TEAM_SIZE,
)
from agent2d_py.jit.kernel import kernel
from agent2d_py.skills.intercept import CONTROL_RADIUS_RATIO, intercept_ball
from agent2d_py.skills.kick import compute_max_kick_accel, compute_max_kick_speed
from agent2d_py.skills.move import go_to_point_and_face, predict_inertia_point, turn_to_angle
from agent2d_py.skills.stamina import compute_safe_dash_power
from agent2d_py.skills.tackle import estimate_tackle_probability, find_best_catch, set_catch_command
from agent2d_py.tactics.agent_state import AgentState, Doing
from agent2d_py.tactics.attack.on_ball import execute_option
from agent2d_py.tactics.planner.kick_candidates import Kick
from agent2d_py.tactics.planner.receive_point_features import MAX_OPTIONS
from agent2d_py.tactics.team_params import TeamParams
from agent2d_py.world.intercept_table import estimate_reach_cycles, predict_ball_position
from agent2d_py.world.model import INFINITE_CYCLES, INTERCEPT_HORIZON, WorldModel

ARRIVAL_TOLERANCE = 0.5  # m
DRIBBLE_KICK_DISTANCE = 3.0  # distance by which each dribble kick moves the ball ahead (m)
# A pass or shot takes two touches if one kick reaches less than this fraction of its speed.
MIN_ONE_KICK_SPEED_RATIO = 0.75


class ActionRequestType(IntEnum):
    """Type of an action request. Each comment lists the arguments, starting at `arg0`.

    The code compares members by value: raw movement commands come first, and ball actions last.
    """

    DASH = 0  # power, direction
    DASH_LEGS = 1  # left power, left direction, right power, right direction
    TURN = 2  # moment
    MOVE = 3  # x, y
    WAIT = 4
    GO_TO = 5  # x, y
    TURN_TO = 6  # x, y
    INTERCEPT = 7
    MARK = 8  # opponent index
    TACKLE = 9  # direction relative to the body, foul flag (1 to foul)
    CATCH = 10
    KICK = 11  # power, direction
    KICK_TO = 12  # x, y, speed
    PASS_TO = 13  # teammate index
    SHOOT = 14  # y
    DRIBBLE = 15  # x, y
    HOLD = 16
    EXECUTE_OPTION = 17  # index into `agent.options`


class ActionRequest(NamedTuple):
    request_type: int
    arg0: float
    arg1: float
    arg2: float
    arg3: float


class RejectionReason(IntEnum):
    """Reason for rejecting an action request. The lower-case name is reported to users."""

    NONE = 0
    THE_PLAYER_IS_FROZEN = 1
    THE_PLAYER_HAS_LOST_ITS_WAY = 2
    THE_BALL_IS_LOST = 3
    THE_BALL_IS_OUT_OF_REACH = 4
    THE_BALL_IS_DEAD = 5
    THAT_PLAYER_IS_UNSEEN = 6
    ONLY_A_GOALIE_IN_ITS_BOX_MAY_CATCH = 7
    A_MOVE_IS_NOT_ALLOWED_NOW = 8
    A_RESTART_ALLOWS_ONE_TOUCH = 9
    THE_SERVER_TAKES_NO_DASH_FOR_EACH_LEG = 10
    THERE_IS_NO_SUCH_OPTION = 11


@kernel
def make_action_request(request_type: ActionRequestType, arg0: float, arg1: float) -> ActionRequest:
    return ActionRequest(request_type.value, arg0, arg1, 0.0, 0.0)


@kernel
def count_available_options(agent: AgentState) -> int:
    """Return the number of entries of `agent.options` that are executable in this cycle."""
    return (
        agent.options.count
        if agent.planned_cycle == agent.world.cycle and agent.world.self_state.kickable
        else 0
    )


@kernel
def _validate_ball_request(agent: AgentState, request: ActionRequest) -> RejectionReason:
    world, request_type, ball = agent.world, request.request_type, agent.world.ball
    if is_clock_stopped(world.mode) or (is_restart_mode(world.mode) and not world.is_our_mode):
        return RejectionReason.THE_BALL_IS_DEAD
    if request_type == ActionRequestType.TACKLE:
        is_reachable = estimate_tackle_probability(world, request.arg1 > 0.0) > 0.0
    elif request_type == ActionRequestType.CATCH:
        is_in_penalty_area = ball.x < -PENALTY_AREA_X and abs(ball.y) < PENALTY_AREA_Y
        if not (is_in_penalty_area and world.teammates[world.self_state.index].goalie):
            return RejectionReason.ONLY_A_GOALIE_IN_ITS_BOX_MAY_CATCH
        is_reachable = find_best_catch(world)[0] > 0.0
    else:
        is_reachable = world.self_state.kickable
    if not is_reachable:
        return RejectionReason.THE_BALL_IS_OUT_OF_REACH
    if (
        request_type == ActionRequestType.DRIBBLE or request_type == ActionRequestType.HOLD
    ) and is_restart_mode(world.mode):
        return RejectionReason.A_RESTART_ALLOWS_ONE_TOUCH
    if request_type == ActionRequestType.PASS_TO and (
        request.arg0 < 0.0 or not world.teammates[int(request.arg0)].known
    ):
        return RejectionReason.THAT_PLAYER_IS_UNSEEN
    if (
        request_type == ActionRequestType.EXECUTE_OPTION
        and not 0.0 <= request.arg0 < count_available_options(agent)
    ):
        return RejectionReason.THERE_IS_NO_SUCH_OPTION
    return RejectionReason.NONE


@kernel
def validate_action_request(agent: AgentState, request: ActionRequest) -> RejectionReason:
    """Return the reason to reject `request` given the player's world model, or `NONE`."""
    world, request_type = agent.world, request.request_type
    if world.self_state.is_frozen:
        return RejectionReason.THE_PLAYER_IS_FROZEN
    if request_type == ActionRequestType.DASH_LEGS and not world.self_state.has_two_leg_dash:
        return RejectionReason.THE_SERVER_TAKES_NO_DASH_FOR_EACH_LEG
    if request_type == ActionRequestType.MOVE:
        is_holding_ball = (
            world.goalie_holds
            and world.is_our_mode
            and world.teammates[world.self_state.index].goalie
        )
        if not (is_holding_ball or is_line_up_mode(world.mode)):
            return RejectionReason.A_MOVE_IS_NOT_ALLOWED_NOW
    if request_type <= ActionRequestType.WAIT:
        return RejectionReason.NONE
    if not world.self_state.known:
        return RejectionReason.THE_PLAYER_HAS_LOST_ITS_WAY
    if request_type == ActionRequestType.MARK:
        is_known = request.arg0 >= 0.0 and world.opponents[int(request.arg0)].known
        return RejectionReason.NONE if is_known else RejectionReason.THAT_PLAYER_IS_UNSEEN
    if request_type >= ActionRequestType.INTERCEPT and not world.ball.known:
        return RejectionReason.THE_BALL_IS_LOST
    return (
        _validate_ball_request(agent, request)
        if request_type >= ActionRequestType.TACKLE
        else RejectionReason.NONE
    )


@kernel
def _set_raw_command(agent: AgentState, request: ActionRequest) -> None:
    """Set the raw body command in `request`, clamping its arguments to the server's limits."""
    command, request_type, server = agent.command, request.request_type, agent.world.server
    if request_type == ActionRequestType.MOVE:
        command.act, command.x, command.y = BodyCommandType.MOVE, request.arg0, request.arg1
    elif request_type == ActionRequestType.TURN:
        command.act = BodyCommandType.TURN
        command.dir = clamp(request.arg0, server.minmoment, server.maxmoment)
    elif request_type == ActionRequestType.TACKLE:
        command.act, command.dir, command.foul = (
            BodyCommandType.TACKLE,
            normalize_angle(request.arg0),
            request.arg1 > 0.0,
        )
    elif request_type == ActionRequestType.KICK:
        command.act, command.dir = BodyCommandType.KICK, normalize_angle(request.arg1)
        command.power = clamp(request.arg0, 0.0, server.maxpower)
    else:
        command.act = (
            BodyCommandType.DASH
            if request_type == ActionRequestType.DASH
            else BodyCommandType.DASH_LEGS
        )
        command.power, command.dir = (
            clamp(request.arg0, 0.0, server.max_dash_power),
            normalize_angle(request.arg1),
        )
        command.right_power = clamp(request.arg2, 0.0, server.max_dash_power)
        command.right_dir = normalize_angle(request.arg3)


@kernel
def _execute_move_request(
    agent: AgentState, request: ActionRequest, team_params: TeamParams
) -> None:
    """Set the body command for a WAIT, GO_TO, TURN_TO, INTERCEPT or MARK `request`."""
    world = agent.world
    command = agent.command
    request_type = request.request_type
    target = Vec(request.arg0, request.arg1)
    is_localized = world.self_state.known and world.ball.known
    face_direction = (
        get_bearing(world.self_state, world.ball) if is_localized else world.self_state.body + 60.0
    )
    if request_type == ActionRequestType.WAIT or request_type == ActionRequestType.TURN_TO:
        turn_to_angle(
            world,
            command,
            face_direction
            if request_type == ActionRequestType.WAIT
            else get_bearing(world.self_state, target),
        )
    elif request_type == ActionRequestType.INTERCEPT:
        intercept_ball(
            world,
            command,
            world.teammates[world.self_state.index].kickable_area,
            compute_safe_dash_power(world),
            face_direction,
            CONTROL_RADIUS_RATIO,
        )
    else:
        if request_type == ActionRequestType.MARK:
            agent.attention.watched_player = TEAM_SIZE + int(request.arg0)
            gap = team_params.marking.mark_gap
            target = get_point_on_ray(
                get_point_on_ray(world.opponents[int(request.arg0)], world.ball, gap), OUR_GOAL, gap
            )
        go_to_point_and_face(
            world,
            command,
            target,
            ARRIVAL_TOLERANCE,
            compute_safe_dash_power(world),
            face_direction,
        )


@kernel
def _append_requested_option(
    agent: AgentState, kind: Kick, target: Vec, speed: float, touches: int
) -> int:
    """Write an unevaluated option at index `options.count`, and return that index."""
    options = agent.options
    options.count = min(options.count, MAX_OPTIONS - 1)
    option = options.items[options.count]
    option.kind = kind
    option.x = target.x
    option.y = target.y
    option.speed = speed
    option.touches = touches
    option.receiver = NO_PLAYER
    option.cycles = 0
    option.success_probability = 0.0
    option.value = 0.0
    return options.count


@kernel
def _count_required_touches(world: WorldModel, target: Vec, speed: float) -> int:
    ball, heading = world.ball, from_polar(1.0, get_bearing(world.ball, target))
    max_speed = compute_max_kick_speed(
        Vec(ball.vx, ball.vy), compute_max_kick_accel(world), heading, speed
    )
    return 1 if max_speed >= MIN_ONE_KICK_SPEED_RATIO * speed or is_restart_mode(world.mode) else 2


@kernel
def _append_pass_option(agent: AgentState, index: int, team_params: TeamParams) -> int:
    world, teammate = agent.world, agent.world.teammates[index]
    receive_point = Vec(
        teammate.x + teammate.vx * teammate.drift, teammate.y + teammate.vy * teammate.drift
    )
    speed = team_params.planner.passing.arrival_speed + distance(world.ball, receive_point) * (
        1.0 - world.server.ball_decay
    )
    speed = min(speed, team_params.planner.passing.set_up_speed)
    row = _append_requested_option(
        agent, Kick.PASS, receive_point, speed, _count_required_touches(world, receive_point, speed)
    )
    agent.options.items[row].receiver = index
    return row


@kernel
def _append_dribble_option(agent: AgentState, target: Vec) -> int:
    """Append a short dribble towards `target`, and return its index.

    The option has no kick (`touches` is 0) if the ball's predicted position is already within `2 *
    ARRIVAL_TOLERANCE` of the dribble's end point.
    """
    world, inertia_point = agent.world, predict_inertia_point(agent.world, 10)
    point = get_point_on_ray(
        inertia_point, target, min(DRIBBLE_KICK_DISTANCE, distance(inertia_point, target))
    )
    reach_cycles = estimate_reach_cycles(
        world.teammates[world.self_state.index], point, ARRIVAL_TOLERANCE
    )
    cycles = min(1 + max(1, math.ceil(reach_cycles)), INTERCEPT_HORIZON)
    speed = distance(world.ball, point) / world.ball_travel[cycles]
    collision_distance = world.self_state.player_type.player_size + world.server.ball_size
    next_position = predict_inertia_point(world, 1)
    is_on_course = distance(predict_ball_position(world, cycles), point) < 2.0 * ARRIVAL_TOLERANCE
    if (
        not is_on_course
        and distance(get_point_on_ray(world.ball, point, speed), next_position)
        < collision_distance + 0.1
    ):
        # The ball would collide with the player, so kick it to the player's side first.
        run_direction = get_bearing(next_position, point)
        side_offset = from_polar(
            1.7 * collision_distance,
            run_direction
            + math.copysign(
                70.0, normalize_angle(get_bearing(next_position, world.ball) - run_direction)
            ),
        )
        point = Vec(next_position.x + side_offset.x, next_position.y + side_offset.y)
        speed, cycles = distance(world.ball, point), 1
    row = _append_requested_option(agent, Kick.DRIBBLE, point, speed, 0 if is_on_course else 1)
    agent.options.items[row].cycles = cycles
    return row


@kernel
def _execute_kick_request(
    agent: AgentState, request: ActionRequest, team_params: TeamParams
) -> None:
    world, request_type, target = agent.world, request.request_type, Vec(request.arg0, request.arg1)
    if request_type == ActionRequestType.EXECUTE_OPTION:
        row = int(request.arg0)
    elif request_type == ActionRequestType.KICK_TO:
        row = _append_requested_option(agent, Kick.CLEARANCE, target, request.arg2, 1)
    elif request_type == ActionRequestType.PASS_TO:
        row = _append_pass_option(agent, int(request.arg0), team_params)
    elif request_type == ActionRequestType.SHOOT:
        target, speed = Vec(HALF_LENGTH, request.arg0), world.server.ball_speed_max
        row = _append_requested_option(
            agent, Kick.SHOT, target, speed, _count_required_touches(world, target, speed)
        )
    elif request_type == ActionRequestType.DRIBBLE:
        row = _append_dribble_option(agent, target)
    else:
        row = _append_requested_option(agent, Kick.HOLD, Vec(world.ball.x, world.ball.y), 0.0, 1)
    execute_option(agent, row, team_params.on_ball.turn_exposure)


@kernel
def _cancel_decision(agent: AgentState) -> None:
    """Clear this cycle's command, with its pass announcement and restart record."""
    world, action = agent.world, agent.selected_action
    clear_command(agent.command)
    if action.cycle == world.cycle or agent.attention.announces_early:
        world.announced_pass.receiver = NO_PLAYER
    if agent.restart_kick_cycle == world.cycle:
        agent.restart_kick_cycle = -INFINITE_CYCLES
    action.kind = Kick.HOLD
    action.receiver = NO_PLAYER
    action.cycle = -INFINITE_CYCLES
    action.success_probability = 0.0
    action.value, agent.target.is_active, agent.attention.announces_early = 0.0, False, False
    agent.marked_opponent = agent.attention.watched_player = NO_PLAYER
    for index in range(PLAYER_COUNT):
        agent.attention.information_value[index] = 0.0


@kernel
def apply_action_request(
    agent: AgentState, request: ActionRequest, team_params: TeamParams
) -> RejectionReason:
    """Replace the body command with `request`; return the rejection reason, or `NONE`."""
    world = agent.world
    request_type = request.request_type
    rejection = validate_action_request(agent, request)
    if rejection != RejectionReason.NONE:
        return rejection
    _cancel_decision(agent)
    if (
        request_type < ActionRequestType.WAIT
        or request_type == ActionRequestType.TACKLE
        or request_type == ActionRequestType.KICK
    ):
        _set_raw_command(agent, request)
    elif request_type <= ActionRequestType.MARK:
        _execute_move_request(agent, request, team_params)
    elif request_type == ActionRequestType.CATCH:
        set_catch_command(agent.command, find_best_catch(world)[1])
    else:
        _execute_kick_request(agent, request, team_params)
    if request_type >= ActionRequestType.TACKLE and is_restart_mode(world.mode):
        agent.restart_kick_cycle = world.cycle  # a second touch is forbidden
    agent.behavior = Doing.EXTENSION
    return RejectionReason.NONE
