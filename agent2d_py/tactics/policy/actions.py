"""Decoding of a policy's action into an action request. `layout.py` names the actions."""

import math
from typing import Any

from agent2d_py.core.geometry import clamp, from_polar, normalize_angle
from agent2d_py.jit.kernel import kernel
from agent2d_py.jit.records import Array
from agent2d_py.tactics.action_requests import (
    ActionRequest,
    ActionRequestType,
    RejectionReason,
    apply_action_request,
    make_action_request,
    validate_action_request,
)
from agent2d_py.tactics.agent_state import AgentState
from agent2d_py.tactics.policy.layout import BASIC_SKILLS, DIRECTION_COUNT, SHOTS, PolicyLayout
from agent2d_py.tactics.policy.observations import (
    ObservationSlots,
    encode_observation,
    is_policy_in_control,
)
from agent2d_py.tactics.team_params import TeamParams

MOVE_TARGET_DISTANCE = 10.0  # m from the player to the target of a run or a dribble
GOAL_POST_MARGIN = 1.2  # metres
_BASIC_REQUEST_TYPES = (
    ActionRequestType.WAIT,
    ActionRequestType.INTERCEPT,
    ActionRequestType.GO_TO,
    ActionRequestType.TACKLE,
    ActionRequestType.CATCH,
    ActionRequestType.HOLD,
)
_FIRST_SHOT = len(BASIC_SKILLS)
_FIRST_MOVE = _FIRST_SHOT + len(SHOTS)
_FIRST_PASS = _FIRST_MOVE + 2 * DIRECTION_COUNT
_COMMAND_TYPE_COUNT = 5


@kernel
def _decode_skill(
    agent: AgentState, layout: PolicyLayout, slots: ObservationSlots, action: int
) -> ActionRequest:
    """Return the action request for the discrete action index `action`."""
    self_state, home = agent.world.self_state, agent.home_positions[agent.world.self_state.index]
    if action < _FIRST_SHOT:
        request_type = _BASIC_REQUEST_TYPES[action]
        if request_type == ActionRequestType.TACKLE:
            direction = clamp(normalize_angle(-self_state.body), -90.0, 90.0)  # towards +x
            return make_action_request(request_type, direction, 0.0)
        return make_action_request(request_type, home.x, home.y)
    if action < _FIRST_MOVE:
        post_y = agent.world.server.goal_width / 2 - GOAL_POST_MARGIN
        return make_action_request(
            ActionRequestType.SHOOT, (action - _FIRST_SHOT - 1) * post_y, 0.0
        )
    if action < _FIRST_PASS:
        is_dribble, direction_index = divmod(action - _FIRST_MOVE, DIRECTION_COUNT)
        offset = from_polar(MOVE_TARGET_DISTANCE, direction_index * 360.0 / DIRECTION_COUNT)
        return make_action_request(
            ActionRequestType.DRIBBLE if is_dribble else ActionRequestType.GO_TO,
            self_state.x + offset.x,
            self_state.y + offset.y,
        )
    slot = action - _FIRST_PASS
    if slot < layout.teammate_count:
        return make_action_request(ActionRequestType.PASS_TO, float(slots.teammates[slot]), 0.0)
    if slot < layout.teammate_count + layout.opponent_count:
        return make_action_request(
            ActionRequestType.MARK, float(slots.opponents[slot - layout.teammate_count]), 0.0
        )
    return make_action_request(
        ActionRequestType.EXECUTE_OPTION,
        float(slots.options[slot - layout.teammate_count - layout.opponent_count]),
        0.0,
    )


@kernel
def is_action_allowed(
    agent: AgentState, layout: PolicyLayout, slots: ObservationSlots, action: int
) -> bool:
    """Return whether the discrete `action` is feasible now. Action 0 (wait) always is."""
    request = _decode_skill(agent, layout, slots, action)
    return action == 0 or (
        is_policy_in_control(agent, layout)
        and validate_action_request(agent, request) == RejectionReason.NONE
    )


@kernel
def write_action_mask(
    agent: AgentState, layout: PolicyLayout, slots: ObservationSlots, mask: Array[int]
) -> None:
    """Set `mask[action]` to `is_action_allowed` for each discrete action."""
    for action in range(len(mask)):
        # The feasibility of a shot, a run or a dribble does not depend on its direction.
        repeats_skill = _FIRST_SHOT < action < _FIRST_MOVE or (
            _FIRST_MOVE < action < _FIRST_PASS and action != _FIRST_MOVE + DIRECTION_COUNT
        )
        if repeats_skill:
            mask[action] = mask[action - 1]
        else:
            mask[action] = is_action_allowed(agent, layout, slots, action)


@kernel
def execute_skill_action(
    agent: AgentState,
    layout: PolicyLayout,
    slots: ObservationSlots,
    action: int,
    team_params: TeamParams,
) -> None:
    """Execute the discrete `action`, or wait if it is rejected."""
    if (
        apply_action_request(agent, _decode_skill(agent, layout, slots, action), team_params)
        != RejectionReason.NONE
    ):
        apply_action_request(
            agent, make_action_request(ActionRequestType.WAIT, 0.0, 0.0), team_params
        )


@kernel
def _get_clamped_component(action: Array[float], index: int) -> float:
    return clamp(float(action[index]), -1.0, 1.0)


@kernel
def _decode_command(action: Array[float], command_type: int) -> ActionRequest:
    if command_type == 0:
        return make_action_request(
            ActionRequestType.DASH,
            50.0 + 50.0 * _get_clamped_component(action, 5),
            180.0 * _get_clamped_component(action, 6),
        )
    if command_type == 1:
        return make_action_request(
            ActionRequestType.TURN, 180.0 * _get_clamped_component(action, 7), 0.0
        )
    if command_type == 2:
        return make_action_request(
            ActionRequestType.KICK,
            50.0 + 50.0 * _get_clamped_component(action, 8),
            180.0 * _get_clamped_component(action, 9),
        )
    return make_action_request(
        ActionRequestType.TACKLE if command_type == 3 else ActionRequestType.CATCH,
        180.0 * _get_clamped_component(action, 10),
        0.0,
    )


@kernel
def execute_command_action(
    agent: AgentState, action: Array[float], team_params: TeamParams
) -> None:
    """Execute the feasible command with the highest score in the vector `action`."""
    best_type, best_score = 0, -math.inf
    for command_type in range(_COMMAND_TYPE_COUNT):
        score = _get_clamped_component(action, command_type)
        if (
            score > best_score
            and validate_action_request(agent, _decode_command(action, command_type))
            == RejectionReason.NONE
        ):
            best_type, best_score = command_type, score
    apply_action_request(agent, _decode_command(action, best_type), team_params)


@kernel
def encode_body_inputs(
    agent: AgentState, layout: PolicyLayout, slots: ObservationSlots, observation: Any, mask: Any
) -> None:
    """Write `observation` and any `mask`, for an action space without a rule action."""
    encode_observation(agent, layout, slots, observation)
    if not layout.is_continuous:
        write_action_mask(agent, layout, slots, mask[: layout.action_count])


@kernel
def execute_body_action(
    agent: AgentState,
    layout: PolicyLayout,
    slots: ObservationSlots,
    action: Array[float],
    team_params: TeamParams,
) -> None:
    """Set the body command from `action`, of an action space without a rule action."""
    if layout.is_continuous:
        execute_command_action(agent, action, team_params)
    else:
        execute_skill_action(agent, layout, slots, int(action[0]), team_params)
