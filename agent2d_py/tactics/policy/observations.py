"""Encoding of a world model as a policy's observation vector. `layout.py` names the features."""

import math
from typing import Annotated, Any

from agent2d_py.core.geometry import Point, PointRecord, Vec, distance, from_polar, norm
from agent2d_py.core.modes import Mode, is_clock_stopped, is_offense_mode, is_restart_mode
from agent2d_py.core.pitch import HALF_LENGTH, HALF_WIDTH, NO_PLAYER, TEAM_SIZE, THEIR_GOAL
from agent2d_py.jit.fast_math import SIMD_LANES, clamp_float32
from agent2d_py.jit.kernel import kernel, vector_kernel
from agent2d_py.jit.records import Array, get_dtype
from agent2d_py.jit.stack import allocate_on_stack
from agent2d_py.tactics.action_requests import count_available_options
from agent2d_py.tactics.agent_state import AgentState
from agent2d_py.tactics.phases import get_remaining_match_cycles
from agent2d_py.tactics.planner.kick_candidates import Kick
from agent2d_py.tactics.policy.features import DISTANCE_SCALE, normalize_cycles
from agent2d_py.tactics.policy.layout import (
    NON_PASS_OPTIONS,
    PLAYER_FEATURES,
    ActionSpaceType,
    PolicyLayout,
)
from agent2d_py.tactics.policy.response_features import BASIS_VECTOR_COUNT
from agent2d_py.world.model import PlayerTrack, WorldModel

OBSERVATION_LIMIT = 10.0  # features are clamped to this magnitude
NON_PASS_OPTION_COUNT = len(NON_PASS_OPTIONS)
_PLAYER_FEATURE_COUNT = len(PLAYER_FEATURES)


class ObservationSlots:
    """The player and option indexes that the slots of the last observation refer to."""

    teammates: Annotated[Array[int], TEAM_SIZE]  # by ascending distance; padded with NO_PLAYER
    opponents: Annotated[Array[int], TEAM_SIZE]
    options: Annotated[Array[int], NON_PASS_OPTION_COUNT + TEAM_SIZE]  # indexes, or NO_PLAYER
    basis_vectors: Annotated[Array[PointRecord], BASIS_VECTOR_COUNT]  # of the move slot
    write_index: int  # number of features written so far


class _SortWorkspace:
    """One team's distances from the observer, and their ranks, padded for vectorization."""

    distances: Annotated[Array[float], SIMD_LANES]
    ranks: Annotated[Array[int], SIMD_LANES]


_SORT_WORKSPACE = get_dtype(_SortWorkspace)


@kernel
def is_policy_in_control(agent: AgentState, layout: PolicyLayout) -> bool:
    """Return whether a policy may act: in open play, or as a penalty's taker or goalie.

    One that takes restarts also acts at restarts, and in the stoppage after an offence.
    """
    world = agent.world
    if is_restart_mode(world.mode) or is_offense_mode(world.mode):
        return layout.takes_restarts
    if world.mode == Mode.PENALTY_TAKEN and not world.is_our_mode:
        return world.teammates[world.self_state.index].goalie
    is_penalty = world.mode == Mode.PENALTY_READY or world.mode == Mode.PENALTY_TAKEN
    return world.mode == Mode.PLAY_ON or (is_penalty and agent.is_penalty_taker)


@kernel
def _write_pair(
    slots: ObservationSlots, observation: Array[float], first: float, second: float
) -> None:
    observation[slots.write_index], observation[slots.write_index + 1] = first, second
    slots.write_index += 2


@kernel
def _write_value(slots: ObservationSlots, observation: Array[float], value: float) -> None:
    observation[slots.write_index] = value
    slots.write_index += 1


@kernel
def _write_direction(
    slots: ObservationSlots,
    observation: Array[float],
    world: WorldModel,
    body: Vec,
    point: Point,
    known_mask: float,
) -> None:
    """Write the cosine and sine of `point`'s direction relative to the unit vector `body`."""
    dx, dy = point.x - world.self_state.x, point.y - world.self_state.y
    dist = norm(dx, dy)
    x, y = (dx / dist, dy / dist) if dist > 0.0 else (1.0, 0.0)
    cosine, sine = x * body.x + y * body.y, y * body.x - x * body.y
    _write_pair(slots, observation, known_mask * cosine, known_mask * sine)


@kernel
def _write_self_features(
    slots: ObservationSlots,
    observation: Array[float],
    world: WorldModel,
    body: Vec,
    is_in_control: bool,
) -> None:
    self_state = world.self_state
    _write_pair(slots, observation, self_state.x / HALF_LENGTH, self_state.y / HALF_WIDTH)
    _write_pair(slots, observation, self_state.vx, self_state.vy)
    _write_pair(slots, observation, body.x, body.y)
    _write_pair(
        slots, observation, self_state.stamina / world.server.stamina_max, 1.0 * self_state.kickable
    )
    _write_pair(slots, observation, 1.0 * self_state.is_frozen, 1.0 * is_in_control)
    _write_pair(
        slots,
        observation,
        (world.offside_line_x - self_state.x) / DISTANCE_SCALE,
        normalize_cycles(world.self_reach_cycles),
    )
    _write_pair(
        slots,
        observation,
        normalize_cycles(world.teammate_reach_cycles),
        normalize_cycles(world.opponent_reach_cycles),
    )
    _write_value(slots, observation, distance(self_state, THEIR_GOAL) / DISTANCE_SCALE)
    _write_direction(slots, observation, world, body, THEIR_GOAL, 1.0)


@kernel
def _write_ball_features(
    slots: ObservationSlots, observation: Array[float], world: WorldModel, body: Vec
) -> None:
    self_state, ball, known_mask = world.self_state, world.ball, 1.0 * world.ball.known
    _write_value(slots, observation, known_mask)
    _write_pair(
        slots,
        observation,
        known_mask * (ball.x - self_state.x) / DISTANCE_SCALE,
        known_mask * (ball.y - self_state.y) / DISTANCE_SCALE,
    )
    _write_pair(slots, observation, known_mask * ball.vx, known_mask * ball.vy)
    _write_pair(
        slots,
        observation,
        known_mask * distance(self_state, ball) / DISTANCE_SCALE,
        known_mask * normalize_cycles(ball.age),
    )
    _write_direction(slots, observation, world, body, ball, known_mask)
    _write_value(slots, observation, known_mask / (1.0 + distance(self_state, ball)))


@kernel
def _sort_by_distance(
    world: WorldModel,
    team: Array[PlayerTrack],
    excluded_index: int,
    workspace: _SortWorkspace,
    sorted_indices: Array[int],
) -> None:
    """Fill `sorted_indices` with `team`'s known players but `excluded_index`, nearest first.

    Each rank is a count of comparisons, which vectorizes and has no unpredictable branches.
    """
    distances, ranks = workspace.distances, workspace.ranks
    for index in range(SIMD_LANES):
        distances[index] = math.inf
    for index in range(TEAM_SIZE):
        is_listed = team[index].known & (index != excluded_index)
        dist = distance(world.self_state, team[index])
        distances[index], sorted_indices[index] = dist if is_listed else math.inf, NO_PLAYER
    for index in range(SIMD_LANES):
        rank = 0
        for other_index in range(TEAM_SIZE):
            rank += distances[other_index] < distances[index]
        ranks[index] = rank
    for index in range(TEAM_SIZE):
        if distances[index] < math.inf:
            rank = ranks[index]
            while sorted_indices[rank] != NO_PLAYER:  # equal distances
                rank += 1
            sorted_indices[rank] = index


@kernel
def _write_player_features(
    slots: ObservationSlots,
    observation: Any,
    world: WorldModel,
    team: Array[PlayerTrack],
    excluded_index: int,
    sorted_indices: Array[int],
    slot_count: int,
) -> None:
    """Fill `sorted_indices`, and write the features of the nearest `slot_count` of `team`."""
    workspace = allocate_on_stack(_SORT_WORKSPACE)
    _sort_by_distance(world, team, excluded_index, workspace, sorted_indices)
    self_x, self_y, first_index = world.self_state.x, world.self_state.y, slots.write_index
    scale = 1.0 / DISTANCE_SCALE
    for slot in range(slot_count):
        index = sorted_indices[slot]
        features = observation[first_index + slot * _PLAYER_FEATURE_COUNT :]
        if index < 0:
            for feature in range(_PLAYER_FEATURE_COUNT):
                features[feature] = 0.0
            continue
        player = team[index]
        dx, dy = player.x - self_x, player.y - self_y
        features[0], features[1], features[2] = 1.0, dx * scale, dy * scale
        features[3], features[4] = player.vx, player.vy
        features[5] = workspace.distances[index] * scale
        features[6], features[7] = normalize_cycles(player.age), 1.0 * player.goalie
    slots.write_index = first_index + slot_count * _PLAYER_FEATURE_COUNT


@kernel
def _find_best_option(agent: AgentState, kick_type: int, receiver: int) -> int:
    """Return the index of the best option with `kick_type` and `receiver`, or `NO_PLAYER`."""
    best_index, items = NO_PLAYER, agent.options.items
    for index in range(count_available_options(agent)):
        is_match = items[index].kind == kick_type and items[index].receiver == receiver
        if is_match and (best_index == NO_PLAYER or items[index].value > items[best_index].value):
            best_index = index
    return best_index


@kernel
def _write_option_features(
    slots: ObservationSlots, observation: Array[float], agent: AgentState, teammate_count: int
) -> None:
    for slot in range(NON_PASS_OPTION_COUNT + teammate_count):
        is_pass = slot >= NON_PASS_OPTION_COUNT
        receiver = slots.teammates[slot - NON_PASS_OPTION_COUNT] if is_pass else NO_PLAYER
        best_index = _find_best_option(agent, Kick.PASS.value if is_pass else slot + 1, receiver)
        slots.options[slot], option, has_option = (
            best_index,
            agent.options.items[max(best_index, 0)],
            best_index != NO_PLAYER,
        )
        _write_value(slots, observation, 1.0 * has_option)
        _write_pair(
            slots,
            observation,
            option.success_probability if has_option else 0.0,
            option.value if has_option else 0.0,
        )


@vector_kernel
def clamp_features(observation: Array[float], count: int) -> None:
    for index in range(count):
        observation[index] = clamp_float32(
            observation[index], -OBSERVATION_LIMIT, OBSERVATION_LIMIT
        )


@kernel
def encode_observation(
    agent: AgentState, layout: PolicyLayout, slots: ObservationSlots, observation: Array[float]
) -> None:
    """Write the agent's features to `observation`, and the slot assignment to `slots`."""
    world, slots.write_index = agent.world, 0
    body = from_polar(1.0, world.self_state.body)
    _write_self_features(slots, observation, world, body, is_policy_in_control(agent, layout))
    _write_ball_features(slots, observation, world, body)
    if layout.has_match_features:
        home = agent.home_positions[world.self_state.index]
        _write_pair(
            slots,
            observation,
            (world.score[0] - world.score[1]) / 3.0,
            get_remaining_match_cycles(world) / 6000.0,
        )
        _write_pair(
            slots,
            observation,
            (home.x - world.self_state.x) / DISTANCE_SCALE,
            (home.y - world.self_state.y) / DISTANCE_SCALE,
        )
    if layout.takes_restarts:
        restart_mask = 1.0 * is_restart_mode(world.mode)
        _write_value(slots, observation, restart_mask if world.is_our_mode else 0.0)
        _write_value(slots, observation, 0.0 if world.is_our_mode else restart_mask)
        _write_value(slots, observation, 1.0 * is_clock_stopped(world.mode))
    self_index = world.self_state.index
    _write_player_features(
        slots,
        observation,
        world,
        world.teammates,
        self_index,
        slots.teammates,
        layout.teammate_count,
    )
    _write_player_features(
        slots,
        observation,
        world,
        world.opponents,
        NO_PLAYER,
        slots.opponents,
        layout.opponent_count,
    )
    if layout.action_space == ActionSpaceType.OPTIONS:
        _write_option_features(slots, observation, agent, layout.teammate_count)
    clamp_features(observation, slots.write_index)
