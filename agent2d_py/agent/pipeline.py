"""One player's decision in one cycle: each slot's rule, followed by the slot's policy.

A match runs all stages. An environment runs them up to a slot, and resumes after the action.
"""

from enum import IntEnum

import numpy as np

from agent2d_py.core.command import BodyCommandType, Command, clear_command, get_plain_dash
from agent2d_py.core.percept import Percept
from agent2d_py.jit.kernel import kernel
from agent2d_py.jit.records import Array
from agent2d_py.skills.communication import select_communication, write_communication
from agent2d_py.skills.view import select_view_action
from agent2d_py.tactics.agent_state import AgentState
from agent2d_py.tactics.decide import execute_move_target, select_behavior
from agent2d_py.tactics.formation import Formation
from agent2d_py.tactics.phases import FormationSet, select_formation
from agent2d_py.tactics.policy.decision_skipping import try_skip_decision
from agent2d_py.tactics.policy.inference import (
    NOT_LOGGED,
    TeamPolicies,
    find_applicable_policy,
    run_slot_policy,
)
from agent2d_py.tactics.policy.layout import PolicyLayout
from agent2d_py.tactics.policy.state import NO_POLICY, PolicySlot
from agent2d_py.tactics.set_plays.play_calls import communicate_play_call
from agent2d_py.tactics.team_params import TeamParams
from agent2d_py.tactics.workspace import AgentWorkspace


class Stage(IntEnum):
    """A stage of the pipeline, in order. Extensions run before `SELECT_VIEW`."""

    SELECT_BEHAVIOR = 0
    RESPONSE_POLICY = 1
    MOVE_POLICY = 2
    EXECUTE_MOVE_TARGET = 3
    KICK_POLICY = 4
    BODY_POLICY = 5
    SELECT_VIEW = 6
    VIEW_POLICY = 7
    SELECT_COMMUNICATION = 8
    SAY_POLICY = 9
    COMPLETE_COMMAND = 10


STAGE_COUNT = len(Stage)
_STAGE_BY_SLOT = np.array([Stage[f"{slot.name}_POLICY"].value for slot in PolicySlot])
_SLOT_BY_STAGE = np.searchsorted(_STAGE_BY_SLOT, np.arange(STAGE_COUNT))  # of the policy stages


@kernel
def _round_to_hundredths(value: float) -> float:
    """Round `value` to the wire format's two decimals. NaN and magnitudes >= 1e6 become 0."""
    return float(np.rint(value * 100.0)) / 100.0 + 0.0 if abs(value) < 1e6 else 0.0


@kernel
def round_command(command: Command) -> None:
    """Round the arguments of `command` as the wire format does."""
    command.power = _round_to_hundredths(command.power)
    command.right_power = _round_to_hundredths(command.right_power)
    command.dir = _round_to_hundredths(command.dir)
    command.right_dir = _round_to_hundredths(command.right_dir)
    command.x = _round_to_hundredths(command.x)
    command.y = _round_to_hundredths(command.y)
    command.turn_neck = _round_to_hundredths(command.turn_neck)
    command.focus_dist = _round_to_hundredths(command.focus_dist)
    command.focus_dir = _round_to_hundredths(command.focus_dir)


@kernel
def _guard_two_leg_dash(agent: AgentState) -> None:
    """Use the plain dash if in doubt: the server's freeze and one-command rule apply only to it."""
    command = agent.command
    if command.act == BodyCommandType.DASH_LEGS and not agent.world.self_state.legs_free:
        command.power, command.dir = get_plain_dash(command)
        command.act = BodyCommandType.DASH


@kernel
def _select_view(agent: AgentState, percept: Percept, team_params: TeamParams) -> None:
    _guard_two_leg_dash(agent)
    far_distance = team_params.motion_model.calm_distance
    select_view_action(
        agent.world, percept, agent.command, agent.attention, team_params.view_params, far_distance
    )


@kernel
def _complete_command(agent: AgentState, percept: Percept, team_params: TeamParams) -> None:
    _guard_two_leg_dash(agent)
    if agent.attention.can_speak:
        write_communication(
            agent.world, percept, agent.command, agent.attention, team_params.communication
        )
        communicate_play_call(agent, percept, team_params.playbook, team_params.restarts)
    round_command(agent.command)


@kernel
def _try_skip_for_policy(
    agent: AgentState,
    percept: Percept,
    team_params: TeamParams,
    formation_sets: Array[FormationSet],
    formations: Array[Formation],
    policies: TeamPolicies,
) -> bool:
    """Call `try_skip_decision` if the applicable body policy was trained with it."""
    index = find_applicable_policy(agent, percept, PolicySlot.BODY.value, policies.records)
    if index == NO_POLICY or not policies.records[index].skips_decision:
        return False
    layout = policies.records[index].layout
    return try_skip_decision(agent, layout, team_params, formation_sets, formations)


@kernel
def run_stages(
    agent: AgentState,
    percept: Percept,
    agent_row: int,
    first_stage: int,
    stop_stage: int,
    team_params: TeamParams,
    formation_sets: Array[FormationSet],
    formations: Array[Formation],
    policies: TeamPolicies,
    workspace: AgentWorkspace,
) -> None:
    """Run the stages in `range(first_stage, stop_stage)`, once the world model is updated."""
    world = agent.world
    if world.cycle == 0:
        return
    if (
        first_stage == Stage.SELECT_BEHAVIOR
        and stop_stage > Stage.BODY_POLICY
        and _try_skip_for_policy(agent, percept, team_params, formation_sets, formations, policies)
    ):
        first_stage = Stage.BODY_POLICY.value
    for stage in range(first_stage, stop_stage):
        if stage == Stage.SELECT_BEHAVIOR:
            clear_command(agent.command)
            formation = formations[select_formation(agent, formation_sets)]
            select_behavior(agent, team_params, formation, workspace)
        elif stage == Stage.EXECUTE_MOVE_TARGET:
            execute_move_target(agent, team_params)
        elif stage == Stage.SELECT_VIEW:
            _select_view(agent, percept, team_params)
        elif stage == Stage.SELECT_COMMUNICATION:
            select_communication(world, agent.command, agent.attention, team_params.communication)
        elif stage == Stage.COMPLETE_COMMAND:
            _complete_command(agent, percept, team_params)
        else:
            run_slot_policy(agent, percept, agent_row, _SLOT_BY_STAGE[stage], team_params, policies)


@kernel
def finish_without_policies(
    agent: AgentState, percept: Percept, selects_view: bool, team_params: TeamParams
) -> None:
    """Run the rules from `SELECT_VIEW` on, or from `SELECT_COMMUNICATION` unless `selects_view`.

    Unlike `run_stages`, it does not refer to the planner.
    """
    if selects_view:
        _select_view(agent, percept, team_params)
    select_communication(agent.world, agent.command, agent.attention, team_params.communication)
    _complete_command(agent, percept, team_params)


@kernel
def run_to_slot(
    agent: AgentState,
    percept: Percept,
    layout: PolicyLayout,
    team_params: TeamParams,
    formation_sets: Array[FormationSet],
    formations: Array[Formation],
    policies: TeamPolicies,
    workspace: AgentWorkspace,
) -> None:
    """Run the stages before the policy of `layout`'s slot, unless its actions skip them."""
    if not try_skip_decision(agent, layout, team_params, formation_sets, formations):
        run_stages(
            agent,
            percept,
            int(NOT_LOGGED),
            Stage.SELECT_BEHAVIOR.value,
            _STAGE_BY_SLOT[layout.slot],
            team_params,
            formation_sets,
            formations,
            policies,
            workspace,
        )


@kernel
def finish_after_slot(
    agent: AgentState,
    percept: Percept,
    layout: PolicyLayout,
    selects_view: bool,
    team_params: TeamParams,
    formation_sets: Array[FormationSet],
    formations: Array[Formation],
    policies: TeamPolicies,
    workspace: AgentWorkspace,
) -> None:
    """Run the stages after the policy of `layout`'s slot.

    Only the body slot accepts a false `selects_view`, which omits the view's stages.
    """
    first_stage = _STAGE_BY_SLOT[layout.slot] + 1
    run_stages(
        agent,
        percept,
        int(NOT_LOGGED),
        first_stage if selects_view else Stage.SELECT_COMMUNICATION.value,
        int(STAGE_COUNT),
        team_params,
        formation_sets,
        formations,
        policies,
        workspace,
    )
