"""Reduced update that replaces the built-in decision for a policy-controlled player.

Environments and exported policies both use it, so training and matches behave identically.
"""

from agent2d_py.core.command import clear_command
from agent2d_py.core.modes import Mode, is_line_up_mode, is_shootout_mode
from agent2d_py.jit.kernel import kernel
from agent2d_py.jit.records import Array
from agent2d_py.skills.move import turn_to_angle
from agent2d_py.tactics.agent_state import AgentState
from agent2d_py.tactics.formation import Formation
from agent2d_py.tactics.phases import FormationSet, select_formation
from agent2d_py.tactics.policy.layout import ActionSpaceType, PolicyLayout
from agent2d_py.tactics.positioning import assign_formation_slots, update_home_position_range
from agent2d_py.tactics.prediction.anticipation import clear_pass_forecast
from agent2d_py.tactics.set_plays.restarts import move_to_kick_off_position
from agent2d_py.tactics.set_plays.shootout import try_position_for_penalty
from agent2d_py.tactics.team_params import TeamParams


@kernel
def try_skip_decision(
    agent: AgentState,
    layout: PolicyLayout,
    team_params: TeamParams,
    formation_sets: Array[FormationSet],
    formations: Array[Formation],
) -> bool:
    """Update only the state that a policy with `layout` reads, and return True.

    Return False, with no update, if the full decision is required: if the action space includes
    the rule's action, at a stoppage unless the policy takes restarts, or if the action space is
    `OPTIONS` and the ball is kickable.
    """
    world = agent.world
    needs_rule = layout.has_rule_action or (
        layout.action_space == ActionSpaceType.OPTIONS and world.self_state.kickable
    )
    is_in_play = world.mode == Mode.PLAY_ON or is_shootout_mode(world.mode)
    if needs_rule or not (is_in_play or layout.takes_restarts):
        return False
    decide_without_planner(agent, team_params, formation_sets, formations)
    return True


@kernel
def decide_without_planner(
    agent: AgentState,
    team_params: TeamParams,
    formation_sets: Array[FormationSet],
    formations: Array[Formation],
) -> None:
    """Update the home position, and set the body command if a policy cannot act.

    That is while lining up for a kick-off or a penalty, and while frozen.
    """
    world = agent.world
    index = world.self_state.index
    clear_command(agent.command)
    clear_pass_forecast(agent, team_params.pass_prediction)
    agent.attention.ball_weight = 1.0
    if not world.skipped_cycles:
        formation = formations[select_formation(agent, formation_sets)]
        assign_formation_slots(agent, formation)
        update_home_position_range(agent, formation, team_params.formation_lines, index, index + 1)
    if is_line_up_mode(world.mode):
        move_to_kick_off_position(agent)
    elif not try_position_for_penalty(agent) and world.self_state.is_frozen:
        turn_to_angle(world, agent.command, world.self_state.body)
