"""The start states, events, rewards and termination of a batch of episodes of one task."""

from enum import IntEnum
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from agent2d_py.core.frame import PlayerStateFlags
from agent2d_py.core.geometry import get_bearing, normalize_angle
from agent2d_py.core.modes import Mode, is_restart_mode
from agent2d_py.core.pitch import LEFT, NEUTRAL, NO_PLAYER, PLAYER_COUNT, RIGHT, TEAM_SIZE
from agent2d_py.engine.dynamics.collisions import resolve_collisions
from agent2d_py.engine.referee.fouls import is_ball_kickable
from agent2d_py.engine.rng import RngState, sample_uniform
from agent2d_py.engine.state import REFEREE_MESSAGE_CAPACITY, RefereeMessageType, SimulatorState
from agent2d_py.jit.kernel import kernel
from agent2d_py.jit.records import Array
from agent2d_py.simulation.engine_batch import EngineBatch, EngineIndexes, ReplicatedEngines
from agent2d_py.simulation.simulation import StartStateSampler

WARM_UP_CYCLES = 5  # observation-only cycles before an episode starts


class EpisodeEvent(IntEnum):
    """The events of a step, from the left team's perspective, in descending priority."""

    GOAL = 0
    CONCEDED = 1
    CAUGHT = 2  # by either goalie
    FOUL = 3  # by the left team; also sets WHISTLE
    # Any other stoppage: ball out, an offence, a drop ball, a missed penalty, the end of a half.
    WHISTLE = 4
    WON = 5  # the left team touched the ball last, and it is kickable for that player
    LOST = 6
    OUT_OF_AREA = 7
    TIME = 8
    STEP = 9  # set in every step


class UniformRange:
    """The bounds of a uniform distribution or of a permitted interval."""

    low: float
    high: float


class PlacementRanges:
    """The sampling ranges of a player's or the ball's initial position and body direction."""

    x: UniformRange
    y: UniformRange
    body: UniformRange
    faces_ball: bool
    from_ball: bool


class TaskParams:
    """The record form of a `TaskConfig`, for kernels."""

    samples_start_state: bool  # false for a log snapshot, which defines all positions
    ball: PlacementRanges
    ball_vx: UniformRange
    ball_vy: UniformRange
    players: Annotated[Array[PlacementRanges], PLAYER_COUNT]
    area_x: UniformRange
    area_y: UniformRange
    max_cycles: int
    terminal_event_mask: int  # one bit per `EpisodeEvent`
    rewards: Annotated[Array[float], len(EpisodeEvent)]


class EpisodeState:
    """The state of one engine's current episode."""

    rng: RngState  # samples the start states and the simulator's seeds
    step_count: int
    possession_side: int  # the side that last had the ball
    previous_mode: int  # the play mode before the next step
    message_count: int  # the referee messages before the next step
    event_mask: int  # of the last step, one bit per `EpisodeEvent`
    reward: float  # of the last step, for the left team
    terminated: bool
    truncated: bool


@kernel
def _sample_uniform(rng: RngState, bounds: UniformRange) -> float:
    return bounds.low + sample_uniform(rng) * (bounds.high - bounds.low)


@kernel
def _sample_positions(state: SimulatorState, task_params: TaskParams, rng: RngState) -> None:
    ball = state.ball
    ball.x, ball.y = (
        _sample_uniform(rng, task_params.ball.x),
        _sample_uniform(rng, task_params.ball.y),
    )
    for index, player in enumerate(state.players):
        placement = task_params.players[index]
        if player.present:
            player.x = _sample_uniform(rng, placement.x) + ball.x * placement.from_ball
            player.y = _sample_uniform(rng, placement.y) + ball.y * placement.from_ball
            body = (
                get_bearing(player, ball)
                if placement.faces_ball
                else _sample_uniform(rng, placement.body)
            )
            player.body = player.next_body = normalize_angle(body)
    resolve_collisions(state)


@kernel
def _seed_episodes(
    engine_indexes: Array[int], episodes: Array[EpisodeState], seeds: Array[int]
) -> None:
    for engine_index in engine_indexes:
        episodes[engine_index].rng.counter = seeds[engine_index]


@kernel
def _sample_start_states(
    engine_indexes: Array[int],
    states: Array[SimulatorState],
    episodes: Array[EpisodeState],
    task_params: Array[TaskParams],
) -> None:
    """Sample the seeds and positions of copies of the initial state, and disable the referee."""
    for engine_index in engine_indexes:
        state, rng = states[engine_index], episodes[engine_index].rng
        state.rng.counter = np.uint64(sample_uniform(rng) * 2.0**63)  # type: ignore[assignment]
        state.sensor_rng.counter = np.uint64(sample_uniform(rng) * 2.0**63)  # type: ignore[assignment]
        state.refereed, state.referee_info_dirty = False, True
        if task_params[0].samples_start_state:
            _sample_positions(state, task_params[0], rng)


@kernel
def _begin_episodes(
    engine_indexes: Array[int],
    states: Array[SimulatorState],
    episodes: Array[EpisodeState],
    initial_state: Array[SimulatorState],
    task_params: Array[TaskParams],
) -> None:
    """Reset the clock and episode, sample the ball velocity, and enable the referee."""
    for engine_index in engine_indexes:
        state, episode = states[engine_index], episodes[engine_index]
        state.time, state.stopped = initial_state[0].time, initial_state[0].stopped
        state.refereed, ball = True, state.ball
        if task_params[0].samples_start_state:
            ball.vx = _sample_uniform(episode.rng, task_params[0].ball_vx)
            ball.vy = _sample_uniform(episode.rng, task_params[0].ball_vy)
            state.last_ball.x, state.last_ball.y = ball.x, ball.y
        episode.previous_mode, episode.message_count = state.mode, state.message_count
        episode.step_count = episode.event_mask = 0
        episode.possession_side, episode.reward = NEUTRAL, 0.0
        episode.terminated = episode.truncated = False


@kernel
def _has_caught_ball(state: SimulatorState, side: int) -> bool:
    """Return whether a player of `side` made a successful catch in the last step."""
    for index in range(side * TEAM_SIZE, (side + 1) * TEAM_SIZE):
        action_flags = state.players[index].flags_last_step
        if (
            action_flags & PlayerStateFlags.CATCH.value != 0
            and action_flags & PlayerStateFlags.CATCH_FAILED.value == 0
        ):
            return True
    return False


@kernel
def _get_mode_change_events(state: SimulatorState, previous_mode: int, mode: int, side: int) -> int:
    """Return the event bits for a change from `previous_mode` to `mode`, whose side is `side`."""
    if mode == Mode.GOAL or mode == Mode.PENALTY_SCORE:
        return 1 << (EpisodeEvent.GOAL.value if side == LEFT else EpisodeEvent.CONCEDED.value)
    was_awaiting_kick = is_restart_mode(previous_mode) or previous_mode == Mode.PENALTY_READY
    was_in_play = previous_mode == Mode.PLAY_ON or previous_mode == Mode.PENALTY_TAKEN
    resumes_play = mode == Mode.PLAY_ON or mode == Mode.PENALTY_TAKEN
    if resumes_play or not (was_in_play or (was_awaiting_kick and mode != Mode.DROP_BALL)):
        return 0  # the end or the continuation of a stoppage that was already reported
    if mode == Mode.FREE_KICK and state.catch_side != NEUTRAL:
        return 1 << EpisodeEvent.CAUGHT.value
    if mode == Mode.PENALTY_MISS and _has_caught_ball(state, 1 - side):
        return 1 << EpisodeEvent.CAUGHT.value
    if Mode.FOUL_CHARGE <= mode <= Mode.FOUL_PUSH and side == LEFT:
        return 1 << EpisodeEvent.FOUL.value | 1 << EpisodeEvent.WHISTLE.value
    return 1 << EpisodeEvent.WHISTLE.value


@kernel
def _get_referee_events(state: SimulatorState, previous_mode: int, first_message_index: int) -> int:
    """Return the event bits for the referee messages from `first_message_index` on.

    The final play mode is not sufficient: it can change several times in a step, as at a drop ball.
    """
    events = 0
    for message_index in range(first_message_index, state.message_count):
        message = state.messages[message_index % REFEREE_MESSAGE_CAPACITY]
        if (
            message.message_type == RefereeMessageType.MODE
            or message.message_type == RefereeMessageType.GOAL
        ):
            mode = (
                message.number
                if message.message_type == RefereeMessageType.MODE
                else Mode.GOAL.value
            )
            events |= _get_mode_change_events(state, previous_mode, mode, message.side)
            previous_mode = mode
    return events


@kernel
def _update_episode_state(
    state: SimulatorState, episode: EpisodeState, task_params: TaskParams, referee_events: int
) -> None:
    events, ball = referee_events | 1 << EpisodeEvent.STEP.value, state.ball
    last_toucher = state.touches.last_toucher
    if last_toucher != NO_PLAYER and is_ball_kickable(state, state.players[last_toucher]):
        side = last_toucher // TEAM_SIZE
        if side != episode.possession_side:
            events |= 1 << (EpisodeEvent.LOST.value if side == RIGHT else EpisodeEvent.WON.value)
        episode.possession_side = side
    x_range, y_range = task_params.area_x, task_params.area_y
    if not (x_range.low <= ball.x <= x_range.high and y_range.low <= ball.y <= y_range.high):
        events |= 1 << EpisodeEvent.OUT_OF_AREA.value
    episode.step_count += 1
    if episode.step_count >= task_params.max_cycles or state.mode == Mode.TIME_OVER:
        events |= 1 << EpisodeEvent.TIME.value
    episode.terminated = (
        events & task_params.terminal_event_mask != 0 or state.mode == Mode.TIME_OVER
    )
    episode.truncated = episode.step_count >= task_params.max_cycles and not episode.terminated
    episode.previous_mode, episode.message_count = state.mode, state.message_count
    episode.event_mask, episode.reward = events, 0.0
    for event, reward in enumerate(task_params.rewards):
        episode.reward += reward * (events >> event & 1)


@kernel
def _update_episodes(
    engine_indexes: Array[int],
    states: Array[SimulatorState],
    episodes: Array[EpisodeState],
    task_params: Array[TaskParams],
) -> None:
    for engine_index in engine_indexes:
        state = states[engine_index]
        episode = episodes[engine_index]
        referee_events = _get_referee_events(state, episode.previous_mode, episode.message_count)
        _update_episode_state(state, episode, task_params[0], referee_events)


class TaskEpisodes(StartStateSampler):
    """The current episode of a task in each of `engines`, which hold the task's initial state."""

    def __init__(self, task_params: Array[TaskParams], engines: ReplicatedEngines) -> None:
        self._backend = backend = engines.backend
        self.records = backend.allocate_records(EpisodeState, len(engines.states))
        self._task_params = backend.from_numpy(task_params)
        self._initial_state = backend.copy_records(engines.template.states)
        self.sends_fullstate = not task_params[0].samples_start_state
        self.warm_up_cycles = 0 if self.sends_fullstate else WARM_UP_CYCLES

    def set_seeds(self, engine_indexes: NDArray[np.int64], seeds: NDArray[np.int64]) -> None:
        """Seed all later episodes of each of `engine_indexes` with its row of `seeds`."""
        indexes, values = map(self._backend.from_numpy, (engine_indexes, seeds))
        self._backend.launch(_seed_episodes, indexes, self.records, values)

    def sample_states(self, engines: EngineBatch, engine_indexes: EngineIndexes) -> None:
        self._backend.fill_records(engines.states, engine_indexes, self._initial_state)
        self._backend.launch(
            _sample_start_states, engine_indexes, engines.states, self.records, self._task_params
        )

    def finish_warm_up(self, engines: EngineBatch, engine_indexes: EngineIndexes) -> None:
        self._backend.launch(
            _begin_episodes,
            engine_indexes,
            engines.states,
            self.records,
            self._initial_state,
            self._task_params,
        )

    def record_step(self, engines: EngineBatch) -> None:
        """Compute the events, rewards and termination for the last step of `engines`."""
        self._backend.launch(
            _update_episodes, engines.all_indexes, engines.states, self.records, self._task_params
        )
