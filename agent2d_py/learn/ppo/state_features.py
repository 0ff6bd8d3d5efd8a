"""The critic's inputs that are recorded in each step: the true state and the evaluator's values."""

import math
from typing import Any

from agent2d_py.core.modes import Mode, is_restart_mode
from agent2d_py.core.pitch import HALF_LENGTH, HALF_WIDTH, LEFT, NO_PLAYER, RIGHT, TEAM_SIZE
from agent2d_py.engine.state import SimulatorState
from agent2d_py.jit.features import feature, get_feature_names
from agent2d_py.jit.kernel import kernel
from agent2d_py.jit.records import Array
from agent2d_py.tactics.agent_state import AgentState
from agent2d_py.tactics.planner.options import find_best_option

KICK_VALUE = 0
PREVIEW_VALUE = 1
_DISTANCE_UNIT = 20.0  # m
_PROXIMITY_DISTANCE = 4.0  # at which the proximity is 0.5 (m)


@kernel
def _compute_match_features(state: SimulatorState, side: int) -> tuple[float, ...]:
    sign = 1.0 - 2.0 * side
    ball = state.ball
    last_toucher = state.touches.last_toucher
    touch_sign = 0.0 if last_toucher == NO_PLAYER else 1.0 - 2.0 * (last_toucher // TEAM_SIZE)
    restart_sign = 1.0 if state.side == side else -1.0
    return (
        feature("lead", 1.0 * (state.score[side] - state.score[1 - side])),
        feature("time", state.time / 3000.0),
        feature("play_on", 1.0 * (state.mode == Mode.PLAY_ON)),
        feature("restart", restart_sign * is_restart_mode(state.mode)),
        feature("last_touch", sign * touch_sign),
        feature("ball_x", sign * ball.x / HALF_LENGTH),
        feature("ball_y", sign * ball.y / HALF_WIDTH),
        feature("ball_width", abs(ball.y) / HALF_WIDTH),
        feature("ball_vx", sign * ball.vx),
        feature("ball_vy", sign * ball.vy),
    )


@kernel
def _compute_player_features(
    state: SimulatorState, index: int, sign: float, ball_distance: float
) -> tuple[float, ...]:
    player = state.players[index]
    return (
        feature("dx", sign * (player.x - state.ball.x) / _DISTANCE_UNIT),
        feature("dy", sign * (player.y - state.ball.y) / _DISTANCE_UNIT),
        feature("vx", sign * player.vx),
        feature("vy", sign * player.vy),
        feature("proximity", 1.0 / (1.0 + ball_distance / _PROXIMITY_DISTANCE)),
        feature("stamina", player.stamina / state.sim_params.server.stamina_max),
    )


_MATCH_FEATURES = get_feature_names(_compute_match_features)
_MATCH_FEATURE_COUNT = len(_MATCH_FEATURES)
_PLAYER_FEATURE_COUNT = len(get_feature_names(_compute_player_features))
LEAD_COLUMN = _MATCH_FEATURES.index("lead")
STATE_FEATURE_COUNT = _MATCH_FEATURE_COUNT + 2 * TEAM_SIZE * _PLAYER_FEATURE_COUNT


@kernel
def _compute_squared_ball_distance(state: SimulatorState, index: int) -> float:
    player = state.players[index]
    return (player.x - state.ball.x) ** 2 + (player.y - state.ball.y) ** 2


@kernel
def _count_nearer_teammates(state: SimulatorState, index: int) -> int:
    first_index = index - index % TEAM_SIZE
    squared_distance = _compute_squared_ball_distance(state, index)
    teammate_count = 0
    for other_index in range(first_index, first_index + TEAM_SIZE):
        gap = _compute_squared_ball_distance(state, other_index) - squared_distance
        if state.players[other_index].present:
            teammate_count += gap < 0.0 or (gap == 0.0 and other_index < index)
    return teammate_count


@kernel
def _write_state_features(states: Array[SimulatorState], features: Any, step: int) -> None:
    """Fill `features[side, engine, step]`, which must be zero, with each side attacking +x.

    The own team's players precede the opponents, and both are ordered by distance to the ball.
    """
    for engine_index, state in enumerate(states):
        for side in (LEFT, RIGHT):
            for column, value in enumerate(_compute_match_features(state, side)):
                features[side, engine_index, step, column] = value
        for index, player in enumerate(state.players):
            if not player.present:
                continue
            rank = _count_nearer_teammates(state, index)
            ball_distance = math.sqrt(_compute_squared_ball_distance(state, index))
            for side in (LEFT, RIGHT):
                block = rank + TEAM_SIZE * (index // TEAM_SIZE != side)
                offset = _MATCH_FEATURE_COUNT + _PLAYER_FEATURE_COUNT * block
                values = _compute_player_features(state, index, 1.0 - 2.0 * side, ball_distance)
                for column, value in enumerate(values):
                    features[side, engine_index, step, offset + column] = value


@kernel
def _write_evaluator_values(agents: Array[AgentState], side: int, values: Any, step: int) -> None:
    """Write the best option's value of each agent that planned in this cycle, for the left team.

    `values` is `[engine, step, KICK_VALUE or PREVIEW_VALUE]`, and `agents` is engine-major.
    """
    agents_per_engine = len(agents) // len(values)
    for row, agent in enumerate(agents):
        if agent.planned_cycle != agent.world.cycle:
            continue
        best_index = find_best_option(agent.options)
        if best_index != NO_PLAYER:
            column = KICK_VALUE if agent.world.self_state.kickable else PREVIEW_VALUE
            value = agent.options.items[best_index].value
            values[row // agents_per_engine, step, column] = (1 - 2 * side) * value


@kernel
def write_critic_inputs(
    states: Array[SimulatorState],
    left_agents: Array[AgentState],
    right_agents: Array[AgentState],
    features: Any,
    values: Any,
    step: int,
) -> None:
    """Write the state `features` and the evaluator's `values` of `step`, in one kernel call."""
    _write_state_features(states, features, step)
    for side, agents in enumerate((left_agents, right_agents)):
        _write_evaluator_values(agents, side, values, step)
