"""Training data in columns: NumPy arrays in a worker, and tensors in the learner."""

from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import Any, Generic, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

Column = TypeVar("Column")
OtherColumn = TypeVar("OtherColumn")
ArrayColumn = NDArray[Any]


class StepEnd(IntEnum):
    """How a step relates to the next row of its `TeamStepBatch`."""

    CONTINUES = 0
    TERMINAL = 1  # a goal in a match, or the end of a task's episode
    TRUNCATED = 2  # its outcome is unknown, as for the last step of an engine in a rollout


class TeamStepBatch(msgspec.Struct, Generic[Column]):
    """One row for each step of each trained team, from that team's point of view."""

    states: Column  # float16 `[row, critic input]`
    rewards: Column  # float32
    ends: Column  # int8, a `StepEnd`
    kick_values: Column  # float32, the evaluator's value if a player has the ball; else NaN
    prior_values: Column  # float32, the episode's latest `kick_values`, or 0


class Decisions(msgspec.Struct, Generic[Column]):
    """One row for each decision of one policy. Each agent's rows are in time order."""

    step_rows: Column  # int64, the row in `TeamStepBatch`
    previous_rows: Column  # int64, the agent's previous decision in the episode, or -1
    observations: Column  # float16 `[row, column]`, for `Actor.observation_columns`
    actions: Column  # int64 `[row]` if discrete, float32 `[row, action]` if continuous
    masks: Column  # bool `[row, action]`; no columns if continuous
    log_probabilities: Column  # float32


class Experience(msgspec.Struct, Generic[Column]):
    """Team steps, and the decisions that each trained policy took in them."""

    steps: TeamStepBatch[Column]
    decisions: list[Decisions[Column]]  # in the order of the recipe's `policies`

    def convert_columns(
        self, convert: Callable[[Column], OtherColumn]
    ) -> "Experience[OtherColumn]":
        """Return the experience that has `convert(column)` for each column."""
        return Experience(
            TeamStepBatch(*map(convert, msgspec.structs.astuple(self.steps))),
            [Decisions(*map(convert, msgspec.structs.astuple(item))) for item in self.decisions],
        )


def concatenate_experience(parts: Sequence[Experience[ArrayColumn]]) -> Experience[ArrayColumn]:
    """Concatenate the rows of `parts`, offsetting the columns that refer to rows."""
    step_offsets = np.cumsum([0, *(len(part.steps.rewards) for part in parts[:-1])])
    all_decisions = []
    for policy_parts in zip(*(part.decisions for part in parts)):
        decisions = Decisions(*_concatenate_columns(policy_parts))
        row_counts = [len(part.step_rows) for part in policy_parts]
        row_offsets = np.repeat(np.cumsum([0, *row_counts[:-1]]), row_counts)
        decisions.step_rows += np.repeat(step_offsets, row_counts)
        decisions.previous_rows += row_offsets * (decisions.previous_rows >= 0)
        all_decisions.append(decisions)
    steps = TeamStepBatch(*_concatenate_columns([part.steps for part in parts]))
    return Experience(steps, all_decisions)


def _concatenate_columns(tables: Sequence[msgspec.Struct]) -> list[ArrayColumn]:
    return [np.concatenate(columns) for columns in zip(*map(msgspec.structs.astuple, tables))]
