"""Top-level behavior selection.

Each `try_*` behavior either acts and returns True, or returns False. It acts by setting the body
command, or by setting a move target with `set_move_target`.
"""

from agent2d_py.core.geometry import norm
from agent2d_py.core.modes import Mode, is_line_up_mode, is_shootout_mode
from agent2d_py.core.pitch import NO_PLAYER
from agent2d_py.jit.kernel import kernel
from agent2d_py.physics.view import compute_half_view_angle
from agent2d_py.skills.move import turn_to_angle
from agent2d_py.tactics.agent_state import AgentState, Doing
from agent2d_py.tactics.attack.early_run import try_early_run
from agent2d_py.tactics.attack.on_ball import plan_next_kick, try_kick_ball
from agent2d_py.tactics.attack.overlap import try_overlap
from agent2d_py.tactics.attack.support import try_support_attack
from agent2d_py.tactics.chase_ball import try_chase_ball
from agent2d_py.tactics.defence.blocking import select_blocker, try_block_dribble
from agent2d_py.tactics.defence.goalie import (
    move_goalie_to_target,
    set_goalie_target,
    try_catch_ball,
    try_goalie_block,
    try_goalie_intercept,
)
from agent2d_py.tactics.defence.lane_blocking import try_block_pass_lane
from agent2d_py.tactics.defence.marking import try_mark_opponent
from agent2d_py.tactics.defence.pass_denial import apply_pass_denial
from agent2d_py.tactics.defence.tackling import try_tackle_ball
from agent2d_py.tactics.formation import Formation
from agent2d_py.tactics.positioning import (
    assign_formation_slots,
    move_to_target,
    try_basic_move,
    update_home_positions,
)
from agent2d_py.tactics.prediction.anticipation import (
    predict_forward_receiver,
    update_pass_forecast,
)
from agent2d_py.tactics.prediction.view_priorities import select_pass_view_target
from agent2d_py.tactics.roles import Role
from agent2d_py.tactics.set_plays.execution import try_execute_set_play
from agent2d_py.tactics.set_plays.restarts import (
    is_second_touch_forbidden,
    move_to_kick_off_position,
    try_take_restart,
)
from agent2d_py.tactics.set_plays.shootout import is_our_penalty_kick, try_position_for_penalty
from agent2d_py.tactics.team_params import TeamParams
from agent2d_py.tactics.workspace import AgentWorkspace
from agent2d_py.world.model import WorldModel


@kernel
def select_behavior(
    agent: AgentState, team_params: TeamParams, formation: Formation, workspace: AgentWorkspace
) -> None:
    """Set this cycle's body command or move target. Call `execute_move_target` afterwards.

    While `world.skipped_cycles` is nonzero (the player is far from the ball), an active move target
    is reused instead of selecting a behavior again.
    """
    world = agent.world
    agent.target.is_adjustable = False
    if not (world.skipped_cycles and agent.target.is_active and agent.behavior != Doing.EXTENSION):
        agent.previous_behavior = agent.behavior
        agent.behavior = Doing.WAITING
        agent.target.is_active = False
        agent.marked_opponent = agent.attention.watched_player = NO_PLAYER
        agent.attention.ball_weight = 1.0
        workspace.planner.candidates.count = 0  # each user of the table leaves it empty
        assign_formation_slots(agent, formation)
        update_home_positions(
            agent, formation, team_params.formation_lines, team_params.positioning
        )
        update_pass_forecast(
            agent, team_params.pass_prediction, team_params.nets, team_params.planner, workspace
        )
        if not try_execute_set_play(
            agent, team_params.playbook, team_params.restarts, workspace.svm
        ):
            _select_default_behavior(agent, team_params, workspace)


@kernel
def execute_move_target(agent: AgentState, team_params: TeamParams) -> None:
    """Set the body command that moves to the target, if one is active."""
    target = agent.target
    if target.is_adjustable and agent.role == Role.GOALIE:
        move_goalie_to_target(agent, team_params.goalie)
    elif target.is_active:
        target.urgency = max(target.urgency, agent.set_play.urgency)
        move_to_target(agent, team_params.positioning, team_params.stamina)


@kernel
def _select_default_behavior(
    agent: AgentState, team_params: TeamParams, workspace: AgentWorkspace
) -> None:
    world = agent.world
    agent.prediction.forward_prediction.receiver = NO_PLAYER
    if is_line_up_mode(world.mode):
        move_to_kick_off_position(agent)
    elif (
        try_position_for_penalty(agent)
        or _try_scan_field(agent)
        or _try_ball_behaviors(agent, team_params, workspace)
    ):
        return
    elif agent.role == Role.GOALIE:
        set_goalie_target(agent, team_params.goalie)
        agent.target.is_adjustable = True
    elif world.mode == Mode.KICK_OFF:
        move_to_kick_off_position(agent)
    else:
        predict_forward_receiver(
            agent,
            team_params.pass_prediction,
            team_params.nets.forwards,
            team_params.planner,
            workspace.planner,
        )
        select_pass_view_target(agent, team_params.pass_prediction.view_priorities)
        if not (
            _try_offensive_move(agent, team_params, workspace)
            if world.attacking
            else _try_defensive_move(agent, team_params, workspace)
        ):
            try_basic_move(agent, team_params.positioning)
        agent.target.is_adjustable = agent.target.is_active


@kernel
def _try_ball_behaviors(
    agent: AgentState, team_params: TeamParams, workspace: AgentWorkspace
) -> bool:
    if is_second_touch_forbidden(agent):
        return False
    if not _is_ball_in_play(agent.world):
        return agent.world.attacking and try_take_restart(
            agent,
            team_params.playbook,
            team_params.restarts,
            team_params.planner,
            workspace.planner,
        )
    is_goalkeeping = agent.role == Role.GOALIE and not is_our_penalty_kick(agent.world)
    if (
        (is_goalkeeping and try_catch_ball(agent, team_params.goalie))
        or try_kick_ball(agent, team_params.on_ball, team_params.planner, workspace.planner)
        or try_tackle_ball(agent, team_params.tackling, team_params.planner, workspace.planner)
    ):
        return True
    if is_goalkeeping:
        return try_goalie_intercept(agent, team_params.goalie) or try_goalie_block(
            agent, team_params.goalie
        )
    return try_chase_ball(
        agent,
        plan_next_kick(agent, team_params.on_ball, team_params.planner, workspace.planner),
        team_params.chase_ball,
    )


@kernel
def _try_offensive_move(
    agent: AgentState, team_params: TeamParams, workspace: AgentWorkspace
) -> bool:
    return (
        try_early_run(agent, team_params.early_run)
        or try_overlap(
            agent, team_params.overlap, team_params.support, team_params.planner, workspace.planner
        )
        or try_support_attack(agent, team_params.support, team_params.planner, workspace.planner)
    )


@kernel
def _try_defensive_move(
    agent: AgentState, team_params: TeamParams, workspace: AgentWorkspace
) -> bool:
    blocker = (
        select_blocker(agent, team_params.blocking) if _is_ball_in_play(agent.world) else NO_PLAYER
    )
    if try_block_dribble(agent, blocker, team_params.blocking) or try_block_pass_lane(
        agent, blocker, team_params.lane_blocking
    ):
        return True
    is_marking = try_mark_opponent(agent, blocker, team_params.marking, workspace.mark_assignment)
    if is_marking:
        apply_pass_denial(agent, team_params.pass_denial, team_params.planner, workspace.planner)
    return is_marking


@kernel
def _try_scan_field(agent: AgentState) -> bool:
    """Turn to scan the field if the player's or the ball's position is unknown.

    For a frozen player, set a zero turn and return True.
    """
    world = agent.world
    if world.self_state.known and world.ball.known and not world.self_state.is_frozen:
        return False
    # degrees; 90% of the narrow view width
    turn_angle = 1.8 * compute_half_view_angle(1, world.server)
    # The neck action assumes that the turn is executed, so a frozen player must not turn.
    should_turn = world.see_age == 0 and not world.self_state.is_frozen
    turn_to_angle(
        world, agent.command, world.self_state.body + (turn_angle if should_turn else 0.0)
    )
    agent.behavior = Doing.SEARCHING
    return True


@kernel
def _is_ball_in_play(world: WorldModel) -> bool:
    """Return whether the ball is in play.

    Our goal kick counts as in play once the ball moves, although the play mode changes only when
    the ball leaves the penalty area.
    """
    is_rolling = world.mode == Mode.GOAL_KICK and norm(world.ball.vx, world.ball.vy) > 0.3
    return (
        world.mode == Mode.PLAY_ON
        or is_shootout_mode(world.mode)
        or (is_rolling and world.is_our_mode)
    )
