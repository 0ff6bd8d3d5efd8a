"""Policy inference in a match: each network decides in one slot, for selected players."""

import math
from enum import IntEnum
from typing import Annotated, Any, NamedTuple

from agent2d_py.core.modes import is_shootout_mode
from agent2d_py.core.percept import Percept
from agent2d_py.intent.policy_net import (
    MAX_RECURRENT_UNITS,
    PolicyNet,
    PolicyNetWorkspace,
    run_policy_net,
)
from agent2d_py.jit.kernel import kernel
from agent2d_py.jit.records import Array, Float32, Int16, get_dtype
from agent2d_py.jit.stack import allocate_on_stack
from agent2d_py.tactics.agent_state import AgentState
from agent2d_py.tactics.policy.decision_log import Decision
from agent2d_py.tactics.policy.duel import is_blocker, is_dribbler, is_goalkeeping
from agent2d_py.tactics.policy.layout import (
    MAX_ACTION_VALUES,
    MAX_ACTIONS,
    PolicyHead,
    PolicyLayout,
)
from agent2d_py.tactics.policy.move import (
    apply_basis_head,
    apply_move_adjustment,
    is_response_enabled,
)
from agent2d_py.tactics.policy.observations import ObservationSlots
from agent2d_py.tactics.policy.response_features import write_response_features
from agent2d_py.tactics.policy.sampling import (
    add_gaussian_noise,
    find_best_action,
    mix_belief_into_rng,
    sample_categorical,
)
from agent2d_py.tactics.policy.slots import apply_policy_action, encode_policy_inputs, is_slot_open
from agent2d_py.tactics.policy.state import NO_POLICY, PolicySlot
from agent2d_py.tactics.team_params import TeamParams
from agent2d_py.world.model import swap_goalie_slot

MAX_POLICY_ENTRIES = 32  # in a team file
MAX_POLICIES = MAX_POLICY_ENTRIES + 2  # with `nets.runs` and `nets.cuts`
NOT_LOGGED = -1  # an `agent_row` whose decisions are not logged


class PolicyCondition(IntEnum):
    """The activation condition of a policy. The lower-case names are the values of `when`."""

    ALWAYS = 0
    ATTACKING = 1
    DEFENDING = 2
    FIRST_TO_BALL = 3  # the fastest of its own team to the ball
    ON_BALL = 4
    PENALTY = 5
    PENALTY_TAKER = 6
    PENALTY_GOALIE = 7
    GOALIE = 8
    BLOCKER = 9
    DRIBBLER = 10


class PolicyRecord:
    """A policy's activation condition, its observation and action layout, and its network."""

    IS_SPARSE = True  # most of the capacity of `net` is unused
    layout: PolicyLayout
    slot_mask: int  # one bit per formation slot that the policy controls
    condition: PolicyCondition
    min_x: float  # bounds on the ball position, m
    max_x: float
    min_y: float
    max_y: float
    head: PolicyHead
    decision_interval: int  # cycles for which a move action is held
    samples: bool
    uses_action_mask: bool  # whether it was trained with action masking
    has_tanh_output: bool  # whether tanh is applied to a continuous action
    skips_decision: bool  # whether it was trained with `try_skip_decision`
    reads_response_features: bool  # whether `net` has only the inputs of a stored response net
    log_std: Annotated[Array[Float32], MAX_ACTION_VALUES]
    residual_columns: Annotated[Array[Int16], MAX_ACTIONS]
    net: PolicyNet


class PolicyCounters:
    """Decision counts of one `TeamAgent`. No decision depends on them."""

    logged_policy_mask: int  # one bit per policy whose decisions are logged
    log_count: int  # exceeds the log's capacity if decisions were lost
    decision_counts: Annotated[Array[int], MAX_POLICIES]


class TeamPolicies(NamedTuple):
    """A team's policies, with the counters and the decision log of one `TeamAgent`."""

    records: Array[PolicyRecord]
    counters: Array[PolicyCounters]  # one record
    log: Array[Decision]


class PolicyWorkspace:
    """The inputs, intermediate values and action of one decision."""

    decision: Decision
    slots: ObservationSlots
    outputs: Annotated[Array[Float32], MAX_ACTIONS]
    net: PolicyNetWorkspace


POLICY_WORKSPACE_DTYPE = get_dtype(PolicyWorkspace)


@kernel
def _is_condition_met(agent: AgentState, condition: int) -> bool:
    world = agent.world
    if condition == PolicyCondition.ATTACKING or condition == PolicyCondition.DEFENDING:
        return world.attacking == (condition == PolicyCondition.ATTACKING)
    if condition == PolicyCondition.FIRST_TO_BALL:
        return world.fastest_teammate == world.self_state.index
    if condition == PolicyCondition.ON_BALL:
        return world.self_state.kickable
    if condition == PolicyCondition.PENALTY:
        return is_shootout_mode(world.mode)
    if condition == PolicyCondition.PENALTY_TAKER:
        return agent.is_penalty_taker
    if condition == PolicyCondition.PENALTY_GOALIE:
        return is_goalkeeping(agent) and is_shootout_mode(world.mode)
    if condition == PolicyCondition.GOALIE:
        return is_goalkeeping(agent)
    if condition == PolicyCondition.BLOCKER:
        return is_blocker(agent)
    return condition == PolicyCondition.ALWAYS or is_dribbler(agent)


@kernel
def find_applicable_policy(
    agent: AgentState, percept: Percept, slot: int, records: Array[PolicyRecord]
) -> int:
    """Return the index of the first of `records` that applies in `slot` now, or `NO_POLICY`."""
    world = agent.world
    for index in range(len(records)):
        policy = records[index]
        if (
            policy.layout.slot == slot
            and policy.slot_mask >> swap_goalie_slot(world.self_state.index, world.our_goalie_index)
            & 1
            and policy.min_x <= world.ball.x <= policy.max_x
            and policy.min_y <= world.ball.y <= policy.max_y
            and _is_condition_met(agent, policy.condition)
            and is_slot_open(agent, percept, policy.layout)
        ):
            return index
    return NO_POLICY


@kernel
def _select_action(agent: AgentState, policy: PolicyRecord, workspace: PolicyWorkspace) -> None:
    """Set the action of `workspace.decision` and its log-probability from `workspace.outputs`."""
    decision = workspace.decision
    outputs = workspace.outputs
    action_count = policy.layout.action_count
    rng = agent.policy.rng
    decision.log_probability = 0.0
    if policy.samples:
        mix_belief_into_rng(rng, agent.world)
    if policy.layout.is_continuous:
        if policy.head == PolicyHead.BASIS:
            apply_basis_head(outputs, workspace.slots.basis_vectors, decision.action)
        else:
            for index in range(action_count):
                decision.action[index] = outputs[index]
        if policy.samples:
            decision.log_probability = add_gaussian_noise(
                rng, policy.log_std, decision.action, action_count
            )
        return
    for index in range(action_count):
        if policy.head == PolicyHead.RESIDUAL:
            outputs[index] += decision.observation[policy.residual_columns[index]]
        if not policy.uses_action_mask:
            decision.mask[index] = True
    if policy.samples:
        decision.action[0], decision.log_probability = sample_categorical(
            rng, outputs, decision.mask, action_count
        )
    else:
        decision.action[0] = find_best_action(outputs, decision.mask, action_count)


@kernel
def evaluate_policy(
    agent: AgentState, policy: PolicyRecord, policy_index: int, workspace: PolicyWorkspace
) -> None:
    """Run the net on the inputs of `workspace.decision`, and select that decision's action."""
    state = agent.policy.slots[policy.layout.slot]
    decision = workspace.decision
    if not policy.reads_response_features:
        for unit in range(MAX_RECURRENT_UNITS):
            if state.policy_index != policy_index:
                state.recurrent_state[unit] = 0.0
            decision.recurrent_state[unit] = state.recurrent_state[unit]
    state.policy_index = policy_index
    observation: Any = decision.observation
    run_policy_net(
        policy.net, observation[:], state.recurrent_state, workspace.net, workspace.outputs
    )
    _select_action(agent, policy, workspace)


@kernel
def squash_action(policy: PolicyRecord, decision: Decision) -> None:
    """Apply tanh to the action of `decision`, if `policy` has a tanh output."""
    if policy.has_tanh_output and policy.layout.is_continuous:
        for index in range(policy.layout.action_count):
            decision.action[index] = math.tanh(decision.action[index])


@kernel
def _run_policy(
    agent: AgentState,
    percept: Percept,
    agent_row: int,
    policy_index: int,
    team_params: TeamParams,
    policies: TeamPolicies,
) -> None:
    """Make one decision with the policy at `policy_index`, log it and apply it."""
    policy = policies.records[policy_index]
    workspace: Any = allocate_on_stack(POLICY_WORKSPACE_DTYPE)
    decision = workspace.decision
    observation = decision.observation[:]
    if policy.reads_response_features:
        write_response_features(agent, observation, workspace.slots.basis_vectors)
    else:
        encode_policy_inputs(
            agent, percept, policy.layout, workspace.slots, observation, decision.mask[:]
        )
    evaluate_policy(agent, policy, policy_index, workspace)
    counters = policies.counters[0]
    counters.decision_counts[policy_index] += 1
    if counters.logged_policy_mask >> policy_index & 1 and agent_row != NOT_LOGGED:
        decision.policy_index = policy_index
        decision.agent_row = agent_row
        decision.cycle = agent.world.cycle
        decision.time = agent.world.time
        if counters.log_count < len(policies.log):
            policies.log[counters.log_count] = decision
        counters.log_count += 1
    squash_action(policy, decision)
    apply_policy_action(
        agent, percept, policy.layout, workspace.slots, decision.action[:], team_params
    )


@kernel
def run_slot_policy(
    agent: AgentState,
    percept: Percept,
    agent_row: int,
    slot: int,
    team_params: TeamParams,
    policies: TeamPolicies,
) -> None:
    """Let the first applicable policy of `slot`, if any, change the rule's action.

    A response decides once per pass forecast, and a move policy once per `decision_interval`.
    In between, the last action is applied again.
    """
    is_response = slot == PolicySlot.RESPONSE
    if is_response and not is_response_enabled(agent, team_params.move):
        return
    index = find_applicable_policy(agent, percept, slot, policies.records)
    if index == NO_POLICY:
        return
    state = agent.policy.slots[slot]
    cycle = agent.prediction.forecast_cycle if is_response else agent.world.cycle
    interval = 1 if is_response else policies.records[index].decision_interval
    is_held = state.policy_index == index and cycle < state.decision_cycle + interval
    if is_held and slot <= PolicySlot.MOVE:
        apply_move_adjustment(agent, agent.policy.move_adjustments[slot], team_params.move)
    else:
        state.decision_cycle = cycle
        _run_policy(agent, percept, agent_row, index, team_params, policies)
