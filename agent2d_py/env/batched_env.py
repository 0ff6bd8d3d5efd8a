"""Batched simulation of one task in several engines. Every environment wraps `BatchedEnv`."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from agent2d_py.core.errors import UserError
from agent2d_py.core.frame import Frame
from agent2d_py.core.params import SimulatorParams
from agent2d_py.core.pitch import LEFT, RIGHT, TEAM_SIZE
from agent2d_py.env.episodes import EpisodeEvent, TaskEpisodes
from agent2d_py.env.global_state import (
    BALL_STATE_SIZE,
    PLAYER_STATE_SIZE,
    encode_global_states,
    write_frames,
)
from agent2d_py.env.learner_group import LearnerGroup, LearnerOutputs
from agent2d_py.env.task_file import SIDES, TaskConfig, TaskSource, load_task
from agent2d_py.env.task_setup import create_task_engine, make_task_params
from agent2d_py.env.true_state_group import TrueStateGroup, get_shared_mode_mask
from agent2d_py.jit.backend import CPU_BACKEND
from agent2d_py.jit.records import Array, allocate_records, to_numpy
from agent2d_py.simulation.agent_group import AgentGroup
from agent2d_py.simulation.engine_batch import EngineIndexes, ReplicatedEngines
from agent2d_py.simulation.player_group import PlayerGroup
from agent2d_py.simulation.simulation import Simulation
from agent2d_py.tactics.policy.layout import SLOT_NAMES, ActionSpaceName, PolicyInterface
from agent2d_py.tactics.team import Team, load_team

RewardFunction = Callable[[Frame, Frame, set[str]], float | Mapping[str, float]]
TeamSource = Team | str | Path | None

AGENT_NAMES = [f"{side}_{unum}" for side in SIDES for unum in range(1, TEAM_SIZE + 1)]
# Sentinel for `learners`: the first left player in the task, or else the nearest to the ball.
DEFAULT_LEARNER = ("the first on the left",)


class UnknownKeywordError(UserError, TypeError):
    """A `TypeError` with the standard error message for an unexpected keyword argument.

    TorchRL detects unsupported keywords by that message.
    """


class BatchedEnv:
    """`engine_count` engines running one task. Arrays have shape `[engine, learner, ...]`.

    The keywords are those of `parallel_env`. Call `reset` before the first `step`.

    `reset` and `step` overwrite `observations`, `action_masks`, `is_active`, `terminated` and
    `truncated` in place, and `step` also overwrites `rewards`. Each array may be replaced by a
    C-contiguous array of the same shape and dtype. All are arrays of `backend`.
    """

    backend = CPU_BACKEND
    _max_engine_count = 4096
    _learner_group_type = LearnerGroup

    def __init__(
        self,
        task: TaskSource,
        engine_count: int = 1,
        *,
        learners: Sequence[str] | None = None,
        left_team: TeamSource = None,
        right_team: TeamSource = None,
        actions: ActionSpaceName = "skills",
        true_state: bool = False,
        reward: RewardFunction | None = None,
        **task_overrides: Any,
    ) -> None:
        if actions not in get_args(ActionSpaceName):
            raise UserError(
                f"`actions` is one of {', '.join(get_args(ActionSpaceName))}, not {actions!r}"
            )
        if not 1 <= engine_count <= self._max_engine_count:
            raise UserError(
                f"1 to {self._max_engine_count} environments can run together, not {engine_count}"
            )
        if unknown_keys := [
            key for key in task_overrides if key not in TaskConfig.__struct_fields__
        ]:
            raise UnknownKeywordError(
                f"unexpected keyword argument {unknown_keys[0]!r}: `{unknown_keys[0]}` is neither"
                f" an option nor one of the task keys {', '.join(TaskConfig.__struct_fields__)}"
            )
        self.task = load_task(task, task_overrides)
        self.engine_count = engine_count
        self.true_state = true_state
        self.teams = _resolve_team(left_team), _resolve_team(right_team)
        self._engines = engines = ReplicatedEngines(
            partial(create_task_engine, self.task, self.teams), engine_count, self.backend
        )
        self.player_indexes = np.flatnonzero(self.initial_state["players"]["present"]).tolist()
        if learners is DEFAULT_LEARNER:
            learners = [self._get_default_learner(self.player_indexes)]
        learner_indexes = _get_learner_indexes(self.player_indexes, learners)
        self.learners = [AGENT_NAMES[index] for index in learner_indexes]
        self.interface = _make_interface(actions, self.player_indexes, learner_indexes, self.task)
        self._create_agent_groups(learner_indexes)
        self._episodes = TaskEpisodes(make_task_params(self.task), engines)
        self._simulation = Simulation(engines, [*self._scripted_groups, *self._learner_groups])
        self._reward_function = reward
        self._frames = allocate_records(Frame, 0)
        self._create_arrays(learner_indexes)
        self._seeds = np.zeros(engine_count, np.int64)
        self._is_seeded = np.zeros(engine_count, bool)
        self._has_pending_seed = np.zeros(engine_count, bool)
        self._lacks_extension_state = np.zeros(engine_count, bool)

    @property
    def initial_state(self) -> Any:
        """The `SimulatorState` from which each episode's start state is sampled."""
        return self._engines.template.state

    def _create_arrays(self, learner_indexes: list[int]) -> None:
        from_numpy = self.backend.from_numpy
        shape = self.engine_count, len(learner_indexes)
        observation_count = len(self.interface.observation_names)
        self.observations = from_numpy(np.zeros((*shape, observation_count), np.float32))
        self.action_masks = from_numpy(np.ones((*shape, _count_actions(self.interface)), np.int8))
        self.is_active = from_numpy(np.zeros(shape, bool))  # whether the next action has an effect
        self.rewards = from_numpy(np.zeros(shape))
        self.terminated = from_numpy(np.zeros(self.engine_count, bool))
        self.truncated = from_numpy(np.zeros(self.engine_count, bool))
        self._reward_signs = from_numpy(1.0 - 2.0 * (np.array(learner_indexes) // TEAM_SIZE))
        self._present_indexes = from_numpy(np.array(self.player_indexes))

    def __getstate__(self) -> dict[str, Any]:
        has_extensions = any(group.team.extensions for group in self._scripted_groups)
        return vars(self) | {"_lacks_extension_state": np.full(self.engine_count, has_extensions)}

    def _get_default_learner(self, present_indexes: list[int]) -> str:
        state = self.initial_state
        listed_indexes = [unum - 1 for unum, _ in self.task.get_line_up(LEFT)]
        indexes_by_distance = sorted(
            present_indexes,
            key=lambda index: math.dist(
                *((entity.x, entity.y) for entity in (state.players[index], state.ball))
            ),
        )
        return AGENT_NAMES[
            next((index for index in listed_indexes or indexes_by_distance if index < TEAM_SIZE), 0)
        ]

    def _create_agent_groups(self, learner_indexes: list[int]) -> None:
        engines = self._engines
        sim_params = to_numpy(engines.template.rules).copy()
        engines.fullstate_mask = _to_bit_mask(learner_indexes) if self.true_state else 0
        engines.true_state_mode_mask = get_shared_mode_mask(self.interface)
        engines.percept_mask = _to_bit_mask(self.player_indexes)
        self._scripted_groups: list[PlayerGroup] = []
        self._learner_groups: list[LearnerGroup | TrueStateGroup] = []
        for side, team in enumerate(self.teams):
            team_indexes = [index for index in self.player_indexes if index // TEAM_SIZE == side]
            scripted_indexes = [index for index in team_indexes if index not in learner_indexes]
            if scripted_indexes:
                self._scripted_groups += self._create_scripted_groups(
                    team, sim_params, scripted_indexes
                )
            columns = {
                index: learner_indexes.index(index)
                for index in team_indexes
                if index in learner_indexes
            }
            if not columns:
                continue
            base_team = replace(team, extensions=())
            group = self._learner_group_type(
                base_team, sim_params, columns, self.engine_count, self.interface, self.backend
            )
            if self.true_state and not scripted_indexes and not self.interface.needs_planner:
                # The engine generates no see for a player with `asynch_see`.
                self.initial_state["players"]["asynch_see"][team_indexes] = True
                engines.percept_mask &= ~_to_bit_mask(team_indexes)
                self._learner_groups.append(
                    TrueStateGroup(group, sim_params, team_indexes, engines)
                )
            else:
                self._learner_groups.append(group)

    def _create_scripted_groups(
        self, team: Team, sim_params: Array[SimulatorParams], player_indexes: list[int]
    ) -> list[PlayerGroup]:
        """Return the groups that control `player_indexes`, which are not learners."""
        return [AgentGroup(team, sim_params, player_indexes, self.engine_count)]

    def seed_engine(self, engine_index: int, generator: np.random.Generator) -> None:
        """Seed engine `engine_index` from the next `reset` on, with one sample from `generator`."""
        self._seeds[engine_index] = generator.integers(2**63)
        self._is_seeded[engine_index] = self._has_pending_seed[engine_index] = True

    def reset(self, engine_mask: NDArray[np.bool_] | None = None) -> None:
        """Start a new episode in each engine of `engine_mask`, by default in all."""
        if engine_mask is not None and np.shape(engine_mask) != (self.engine_count,):
            raise UserError(
                f"`engine_mask` has shape {np.shape(engine_mask)}; expected ({self.engine_count},)"
            )
        indexes = np.flatnonzero(np.ones(self.engine_count) if engine_mask is None else engine_mask)
        # Seed lazily, so that copies get independent seeds.
        for engine_index in indexes[~self._is_seeded[indexes]].tolist():
            self.seed_engine(engine_index, np.random.default_rng())
        if self._has_pending_seed.any():
            self._episodes.set_seeds(np.flatnonzero(self._has_pending_seed), self._seeds)
            self._has_pending_seed[:] = False
        self._lacks_extension_state[indexes] = False
        engine_indexes = self.backend.from_numpy(indexes)
        self._simulation.reset(self._episodes, engine_indexes)
        self._write_outputs(engine_indexes)

    def seed_and_reset(
        self, engine_mask: NDArray[np.bool_], generators: Sequence[np.random.Generator | None]
    ) -> None:
        """Reset each engine of `engine_mask`, seeded by its entry of `generators`, if any."""
        for engine_index, generator in enumerate(generators):
            if generator is not None and engine_mask[engine_index]:
                self.seed_engine(engine_index, generator)
        if engine_mask.any():
            self.reset(engine_mask)

    def step(self, actions: NDArray[Any]) -> Any:
        """Apply `actions` for one cycle and return `rewards`. Engines whose episode ended reset."""
        validate_actions(self.interface, actions)
        return self.step_unchecked(actions)

    def step_unchecked(self, actions: Any) -> Any:
        """Run `step` on `actions` that have passed `validate_actions`."""
        if self._lacks_extension_state.any():
            raise UserError(
                "the state of a team's `extensions` cannot be copied: call `reset` on this copy"
            )
        shape = (
            *self.rewards.shape,
            _count_actions(self.interface) if self.interface.is_continuous else 1,
        )
        action_array = self.backend.to_float32(actions).reshape(shape)
        for group in self._learner_groups:
            group.actions = action_array
        episodes, previous_frames = self._episodes.records, self._frames
        was_done = episodes["terminated"] | episodes["truncated"]
        done_indexes = self.backend.find_nonzero(was_done)
        self._simulation.step(on_states=partial(self._episodes.record_step, self._engines))
        if len(done_indexes):
            self._simulation.reset(self._episodes, done_indexes)
        self._write_outputs(self._engines.all_indexes)
        self.rewards[:] = episodes["reward"][:, None] * self._reward_signs
        for engine_index in np.flatnonzero(~was_done).tolist() if self._reward_function else ():
            self.rewards[engine_index] = self._compute_custom_rewards(
                previous_frames[engine_index], engine_index
            )
        return self.rewards

    def truncate_episodes(self, max_episode_steps: int) -> None:
        """Mark each episode that has reached `max_episode_steps` as truncated."""
        episodes = self._episodes.records
        self.truncated |= episodes["step_count"] >= max_episode_steps
        episodes["truncated"][:] = self.truncated

    def get_events(self, engine_index: int) -> list[str]:
        """Return the last step's event names of engine `engine_index`, by descending priority."""
        return _get_event_names(int(self._episodes.records["event_mask"][engine_index]))

    def get_outcome(self, engine_index: int) -> str:
        """Return the name of the event that ended the episode of engine `engine_index`."""
        return self._find_outcome(int(self._episodes.records["event_mask"][engine_index]))

    def _find_outcome(self, event_mask: int) -> str:
        names = _get_event_names(event_mask)
        return next((name for name in names if name in self.task.ends), "time")

    def get_task_reward(self, engine_index: int) -> float:
        """Return the left team's task reward for the last step of engine `engine_index`."""
        return float(self._episodes.records["reward"][engine_index])

    def frames(self) -> Array[Frame]:
        """Return the true state of each engine as a newly allocated `Frame`."""
        frames = allocate_records(Frame, self.engine_count)
        write_frames(self.backend.to_numpy(self._engines.states), frames)
        return frames

    @property
    def global_state_size(self) -> int:
        return BALL_STATE_SIZE + PLAYER_STATE_SIZE * len(self.player_indexes)

    def write_global_states(self, out: Any) -> None:
        """Write each engine's true state to `out` as a vector, for a centralized critic."""
        if out.shape != (shape := (self.engine_count, self.global_state_size)):
            raise ValueError(f"`out` has shape {out.shape}; expected {shape}")
        engines = self._engines
        self.backend.launch(
            encode_global_states, engines.all_indexes, engines.states, self._present_indexes, out
        )

    def _write_outputs(self, engine_indexes: EngineIndexes) -> None:
        outputs = LearnerOutputs(self.observations, self.action_masks, self.is_active)
        for group in self._learner_groups:
            group.observe(self._engines, engine_indexes, outputs)
        self.terminated[:] = self._episodes.records["terminated"]
        self.truncated[:] = self._episodes.records["truncated"]
        if self._reward_function:
            self._frames = self.frames()

    def _compute_custom_rewards(self, previous_frame: Frame, engine_index: int) -> list[float]:
        assert self._reward_function is not None
        result = self._reward_function(
            previous_frame, self._frames[engine_index], set(self.get_events(engine_index))
        )
        try:
            if isinstance(result, Mapping):
                rewards = [float(result[name]) for name in self.learners]
            else:
                rewards = [sign * float(result) for sign in self._reward_signs]
        except (KeyError, TypeError, ValueError):
            rewards = [math.nan]
        if not all(map(math.isfinite, rewards)):
            raise UserError(
                f"`reward` must give a finite number, or one for each learner: {result}"
            )
        return rewards


def validate_actions(interface: PolicyInterface, actions: NDArray[Any]) -> None:
    """Raise `UserError` if any value of `actions` is invalid for `interface`."""
    if actions.dtype.kind == "f" and not np.isfinite(actions).all():
        raise UserError("an action contains NaN or infinity; expected finite values")
    if interface.is_continuous:
        return
    action_count = _count_actions(interface)
    is_invalid = (actions < 0) | (actions >= action_count)
    if actions.dtype.kind == "f":
        is_invalid |= actions != np.rint(actions)
    if np.count_nonzero(is_invalid):
        raise UserError(
            f"an action must be an integer from 0 to {action_count - 1},"
            f" not {actions[is_invalid][0]}"
        )


@cache
def _count_actions(interface: PolicyInterface) -> int:
    return len(interface.action_names)


def _get_event_names(event_mask: int) -> list[str]:
    return [event.name.lower() for event in EpisodeEvent if event_mask >> event & 1]


def _to_bit_mask(player_indexes: Iterable[int]) -> int:
    return sum(1 << index for index in player_indexes)


def _resolve_team(source: TeamSource) -> Team:
    return source if isinstance(source, Team) else load_team(Path(source) if source else None)


def _get_learner_indexes(present_indexes: list[int], names: Sequence[str] | None) -> list[int]:
    """Return the player indexes of `names`, or of the whole left team if it is None."""
    if names is None:
        return [index for index in present_indexes if index < TEAM_SIZE]
    names = [names] if isinstance(names, str) else names
    present_names = [AGENT_NAMES[i] for i in present_indexes]
    if len(set(names)) < len(names) or not set(names) <= set(present_names):
        raise UserError(
            f"`learners` takes each of {', '.join(present_names)} once at most, not {names}"
        )
    return [AGENT_NAMES.index(name) for name in names]


def _make_interface(
    actions: ActionSpaceName,
    present_indexes: list[int],
    learner_indexes: list[int],
    task: TaskConfig,
) -> PolicyInterface:
    """Return an interface sized for the most teammates and opponents of any `learner_indexes`."""
    if actions in SLOT_NAMES and task.learners_take_restarts:
        raise UserError(
            f"`learners_take_restarts` needs `commands`, `skills` or `options`, not {actions=}"
        )
    if actions in SLOT_NAMES:
        return PolicyInterface(actions)  # the same in every task
    player_counts = [
        sum(index // TEAM_SIZE == side for index in present_indexes) for side in (LEFT, RIGHT)
    ]
    sides = {index // TEAM_SIZE for index in learner_indexes}
    teammate_count = max((player_counts[side] - 1 for side in sides), default=0)
    return PolicyInterface(
        actions,
        teammate_count,
        max((player_counts[1 - side] for side in sides), default=0),
        task.is_match,
        task.learners_take_restarts,
    )
