"""Conversion of a running simulation and its teams' decision logs into `Experience`."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agent2d_py.agent.team_agent import TeamAgent
from agent2d_py.core.pitch import LEFT, RIGHT
from agent2d_py.jit.records import allocate_records, to_numpy
from agent2d_py.learn.ppo.experience import (
    ArrayColumn,
    Decisions,
    Experience,
    StepEnd,
    TeamStepBatch,
)
from agent2d_py.learn.ppo.state_features import (
    KICK_VALUE,
    LEAD_COLUMN,
    PREVIEW_VALUE,
    STATE_FEATURE_COUNT,
    write_critic_inputs,
)
from agent2d_py.tactics.agent_state import AgentState

_DRAIN_INTERVAL_STEPS = 400
_AGE_UNIT_STEPS = 10.0
CRITIC_INPUT_COUNT = STATE_FEATURE_COUNT + 5  # with the columns that `make_experience` appends


class _DecisionCollector:
    """The decisions of the policies `policy_indexes` of `team_agent`, with their steps."""

    def __init__(
        self,
        team_agent: TeamAgent,
        policy_indexes: Sequence[int],
        observation_columns: Sequence[list[int]],
    ) -> None:
        self._team_agent = team_agent
        self._columns_by_policy = dict(zip(policy_indexes, map(np.array, observation_columns)))
        self._parts: dict[int, list[list[NDArray[Any]]]] = {index: [] for index in policy_indexes}
        self._decision_counts: list[int] = []  # after each step since the last drain
        self._first_step = 0
        # A view of `team_agent.decision_count`, which is faster to read in each step.
        self._log_count = to_numpy(team_agent.policies.counters)["log_count"]
        capacity = _DRAIN_INTERVAL_STEPS * len(team_agent.agents) * len(policy_indexes)
        team_agent.start_decision_log(capacity, policy_indexes)

    def record_step(self) -> None:
        """Assign the decisions since the previous call to the next step."""
        self._decision_counts.append(self._log_count.item())
        if len(self._decision_counts) == _DRAIN_INTERVAL_STEPS:
            self._drain_log()

    def _drain_log(self) -> None:
        for index, batch in self._team_agent.drain_decision_log().items():
            steps = np.searchsorted(self._decision_counts, batch.sequence, "right")
            self._parts[index].append(
                [
                    self._first_step + steps,
                    batch.agent_row,
                    batch.observation.take(self._columns_by_policy[index], 1).astype(np.float16),
                    batch.action,
                    np.zeros((len(steps), 0), bool) if batch.mask is None else batch.mask,
                    batch.log_probability.astype(np.float32),
                ]
            )
        self._first_step += len(self._decision_counts)
        self._decision_counts.clear()

    def make_decisions(self, episode_starts: NDArray[np.int64]) -> list[Decisions[ArrayColumn]]:
        """Return each policy's decisions. `episode_starts` is `[engine, step]`."""
        self._drain_log()
        engine_count, step_count = episode_starts.shape
        agents_per_engine = len(self._team_agent.agents) // engine_count
        all_decisions = []
        for parts in self._parts.values():
            steps, agent_rows, *columns = map(np.concatenate, zip(*parts))
            step_rows = agent_rows.astype(np.int64) // agents_per_engine * step_count + steps
            previous_rows = find_previous_rows(agent_rows, episode_starts.ravel()[step_rows])
            all_decisions.append(Decisions(step_rows, previous_rows, *columns))
        return all_decisions


def find_previous_rows(agent_rows: NDArray[Any], episode_ids: NDArray[Any]) -> NDArray[np.int64]:
    """Return for each row the last earlier one with equal `agent_rows` and `episode_ids`, or -1."""
    order = np.lexsort((episode_ids, agent_rows))
    is_successor = (np.diff(agent_rows[order]) == 0) & (np.diff(episode_ids[order]) == 0)
    previous_rows = np.full(len(order), -1)
    previous_rows[order[1:][is_successor]] = order[:-1][is_successor]
    return previous_rows


def fill_forward(
    values: NDArray[np.float32], episode_starts: NDArray[np.int64]
) -> tuple[NDArray[np.float32], NDArray[Any]]:
    """Return each step's latest non-NaN value in its episode, or 0, and that value's age in steps.

    All arrays are `[engine, step]`.
    """
    steps = np.arange(values.shape[1])
    source_steps = np.maximum.accumulate(np.where(np.isnan(values), episode_starts, steps), axis=1)
    return np.nan_to_num(np.take_along_axis(values, source_steps, 1)), steps - source_steps


class ExperienceRecorder:
    """Records up to `max_steps` steps of the engines whose true states are `states`.

    `policy_indexes_by_side` names the trained sides, and their policies in `Team.policies`.
    `observation_columns` has the columns to record for each of those policies.
    """

    def __init__(
        self,
        states: Any,
        team_agent_by_side: Mapping[int, TeamAgent],
        policy_indexes_by_side: Mapping[int, Sequence[int]],
        observation_columns: Sequence[list[int]],
        max_steps: int,
    ) -> None:
        self.step_count = 0
        self._states = states
        no_agents = allocate_records(AgentState, 0)
        self._left_agents, self._right_agents = (
            team_agent_by_side[side].agents if side in team_agent_by_side else no_agents
            for side in (LEFT, RIGHT)
        )
        self._features = np.zeros((2, len(states), max_steps, STATE_FEATURE_COUNT), np.float32)
        self._evaluator_values = np.full((len(states), max_steps, 2), np.nan, np.float32)
        self._collector_by_side = {
            side: _DecisionCollector(team_agent_by_side[side], policy_indexes, observation_columns)
            for side, policy_indexes in policy_indexes_by_side.items()
        }
        self._start_times = time.thread_time(), time.perf_counter()
        self._recording_seconds = 0.0  # wall time, whose clock is cheaper to read

    def record_step(self) -> None:
        """Record the current step, after the agents' decisions and before the physics."""
        start_time = time.perf_counter()
        write_critic_inputs(
            self._states,
            self._left_agents,
            self._right_agents,
            self._features,
            self._evaluator_values,
            self.step_count,
        )
        for collector in self._collector_by_side.values():
            collector.record_step()
        self.step_count += 1
        self._recording_seconds += time.perf_counter() - start_time

    def measure_simulation_seconds(self) -> float:
        """Return the CPU time since construction, less the share that `record_step` took."""
        cpu_start_time, wall_start_time = self._start_times
        recording_share = self._recording_seconds / (time.perf_counter() - wall_start_time)
        return (time.thread_time() - cpu_start_time) * (1 - recording_share)

    def compute_goal_rewards(self) -> NDArray[np.float32]:
        """Return the change of the left team's lead in each step, as `[engine, step]`."""
        leads = self._features[0, :, : self.step_count, LEAD_COLUMN]
        return np.diff(leads, axis=1, append=leads[:, -1:])

    def make_experience(
        self, left_rewards: NDArray[np.float32], is_terminal: NDArray[np.bool_]
    ) -> list[Experience[ArrayColumn]]:
        """Return the experience of each trained side. The arguments are `[engine, step]`."""
        steps = np.arange(self.step_count)
        episode_starts = np.maximum.accumulate(np.roll(is_terminal, 1, axis=1) * steps, axis=1)
        ends = np.where(is_terminal, StepEnd.TERMINAL, StepEnd.CONTINUES).astype(np.int8)
        ends[~is_terminal[:, -1], -1] = StepEnd.TRUNCATED
        experiences = []
        for side, collector in self._collector_by_side.items():
            sign = np.float32(1 - 2 * side)
            values = sign * self._evaluator_values[:, : self.step_count]
            kick_values = values[..., KICK_VALUE]
            merged_values = np.where(np.isnan(kick_values), values[..., PREVIEW_VALUE], kick_values)
            prior_values, kick_ages = fill_forward(kick_values, episode_starts)
            preview_values, preview_ages = fill_forward(merged_values, episode_starts)
            history_columns = [
                prior_values,
                preview_values - prior_values,
                np.exp(-kick_ages / _AGE_UNIT_STEPS),
                np.exp(-preview_ages / _AGE_UNIT_STEPS),
                np.log1p(steps - episode_starts),
            ]
            states = np.concatenate(
                [self._features[side, :, : self.step_count], np.stack(history_columns, axis=-1)],
                axis=-1,
                dtype=np.float16,
            )
            side_steps = TeamStepBatch(
                states.reshape(-1, CRITIC_INPUT_COUNT),
                (sign * left_rewards).ravel(),
                ends.ravel(),
                kick_values.ravel(),
                prior_values.ravel(),
            )
            experiences.append(Experience(side_steps, collector.make_decisions(episode_starts)))
        return experiences
