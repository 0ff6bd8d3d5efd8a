"""The three operations of every action space: test the slot, encode the inputs, apply an action.

Each runs after the slot's rule. Matches and environments both use them.
"""

from typing import Any

from agent2d_py.core.geometry import clamp
from agent2d_py.core.modes import is_clock_stopped
from agent2d_py.core.percept import Percept
from agent2d_py.core.pitch import NO_PLAYER
from agent2d_py.jit.kernel import kernel
from agent2d_py.jit.records import Array
from agent2d_py.tactics.agent_state import AgentState
from agent2d_py.tactics.policy.actions import encode_body_inputs, execute_body_action
from agent2d_py.tactics.policy.duel import (
    apply_duel_action,
    is_in_duel,
    write_duel_features,
    write_duel_mask,
)
from agent2d_py.tactics.policy.features import compute_situation_features, write_features
from agent2d_py.tactics.policy.kick import apply_kick_action, is_kick_slot_open, write_kick_features
from agent2d_py.tactics.policy.layout import ActionSpaceType, PolicyLayout
from agent2d_py.tactics.policy.move import (
    apply_move_adjustment,
    set_move_adjustment,
    write_move_features,
)
from agent2d_py.tactics.policy.observations import (
    ObservationSlots,
    clamp_features,
    encode_observation,
    is_policy_in_control,
)
from agent2d_py.tactics.policy.say import (
    apply_say_action,
    is_say_action_allowed,
    write_say_features,
)
from agent2d_py.tactics.policy.state import MOVE_ACTION_LIMIT, PolicySlot
from agent2d_py.tactics.policy.view import apply_view_action, is_view_slot_open, write_view_features
from agent2d_py.tactics.team_params import TeamParams


@kernel
def is_slot_open(agent: AgentState, percept: Percept, layout: PolicyLayout) -> bool:
    """Return whether an action of `layout`'s action space has an effect in this cycle."""
    action_space = layout.action_space
    if action_space == ActionSpaceType.MOVE:
        return agent.target.is_adjustable
    if action_space == ActionSpaceType.KICK:
        return is_kick_slot_open(agent)
    if action_space == ActionSpaceType.VIEW:
        return is_view_slot_open(agent, percept) and not is_clock_stopped(agent.world.mode)
    if action_space == ActionSpaceType.SAY:
        return agent.attention.can_speak and not is_clock_stopped(agent.world.mode)
    return is_policy_in_control(agent, layout) and (
        action_space != ActionSpaceType.DUEL or is_in_duel(agent)
    )


@kernel
def _write_slot_features(
    agent: AgentState,
    percept: Percept,
    layout: PolicyLayout,
    slots: ObservationSlots,
    observation: Array[float],
) -> None:
    action_space = layout.action_space
    if action_space == ActionSpaceType.MOVE:
        offset = write_move_features(
            agent, slots.teammates, slots.opponents, observation, slots.basis_vectors
        )
    elif action_space == ActionSpaceType.KICK:
        offset = write_kick_features(agent, slots.options, observation)
    elif action_space == ActionSpaceType.DUEL:
        offset = write_duel_features(agent, observation)
    elif action_space == ActionSpaceType.VIEW:
        offset = write_view_features(agent, percept, observation)
    else:
        offset = write_say_features(agent, slots.teammates, observation)
    offset = write_features(observation, offset, compute_situation_features(agent))
    clamp_features(observation, offset)


@kernel
def _write_slot_mask(
    agent: AgentState,
    percept: Percept,
    layout: PolicyLayout,
    slots: ObservationSlots,
    mask: Array[int],
) -> None:
    is_open = is_slot_open(agent, percept, layout)
    mask[0] = True
    if is_open and layout.action_space == ActionSpaceType.DUEL:
        write_duel_mask(agent, mask)
        return
    for action in range(1, layout.action_count):
        if is_open and layout.action_space == ActionSpaceType.KICK:
            mask[action] = slots.options[action] != NO_PLAYER
        elif is_open and layout.action_space == ActionSpaceType.SAY:
            mask[action] = is_say_action_allowed(agent, slots.teammates, action)
        else:
            mask[action] = is_open


@kernel
def encode_policy_inputs(
    agent: AgentState,
    percept: Percept,
    layout: PolicyLayout,
    slots: ObservationSlots,
    observation: Any,
    mask: Any,
) -> None:
    """Write `observation` and, for discrete actions, `mask`. Fill `slots` for the action."""
    if not layout.has_rule_action:
        encode_body_inputs(agent, layout, slots, observation, mask)
        return
    encode_observation(agent, layout, slots, observation[layout.slot_feature_count :])
    _write_slot_features(agent, percept, layout, slots, observation)
    if not layout.is_continuous:
        _write_slot_mask(agent, percept, layout, slots, mask)


@kernel
def apply_policy_action(
    agent: AgentState,
    percept: Percept,
    layout: PolicyLayout,
    slots: ObservationSlots,
    action: Array[float],
    team_params: TeamParams,
) -> None:
    """Apply `action` if the slot is open. A discrete action is the index `action[0]`.

    An infeasible action keeps the rule's action if the space has one, and waits otherwise.
    """
    if not is_slot_open(agent, percept, layout):
        return
    action_space = layout.action_space
    if action_space == ActionSpaceType.MOVE:
        adjustment = agent.policy.move_adjustments[layout.slot]
        set_move_adjustment(agent, adjustment, action, team_params.move)
        if layout.slot == PolicySlot.MOVE:
            for index, value in enumerate(adjustment.action):
                adjustment.action[index] = clamp(
                    float(value), -MOVE_ACTION_LIMIT, MOVE_ACTION_LIMIT
                )
        apply_move_adjustment(agent, adjustment, team_params.move)
        return
    if not layout.has_rule_action:
        execute_body_action(agent, layout, slots, action, team_params)
        return
    index = int(action[0])
    if index == 0:
        return
    if action_space == ActionSpaceType.DUEL:
        apply_duel_action(agent, index, team_params)
    elif action_space == ActionSpaceType.VIEW:
        apply_view_action(agent, percept, index, team_params.view_params)
    elif action_space == ActionSpaceType.SAY:
        apply_say_action(agent, slots.teammates, index)
    elif slots.options[index] != NO_PLAYER:
        apply_kick_action(agent, slots.options[index], team_params.on_ball)
