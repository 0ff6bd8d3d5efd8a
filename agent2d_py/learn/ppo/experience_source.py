"""The interface between the trainer and a source of experience."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from typing import NamedTuple

import torch
from torch import Tensor

from agent2d_py.learn.ppo.checkpoint import Snapshots, TrainingTotals
from agent2d_py.learn.ppo.experience import Experience
from agent2d_py.learn.ppo.policy_files import TrainedPolicies
from agent2d_py.selfplay.team_spec import TeamSpec
from agent2d_py.tactics.policy.layout import PolicyInterface


class IterationData(NamedTuple):
    """What a source collected in one iteration."""

    experience: Experience[Tensor]  # on the source's device
    mean_returns: list[tuple[str, float]]  # of each rollout, with the name of its rating
    rollout_count: int
    agent_step_count: int  # cycles times players, of both teams
    simulation_seconds: float  # the share of the wall time


class ExperienceSource(ABC):
    """Plays the current policies. All methods but `close` follow `start`."""

    device: torch.device  # of the experience, and so of the networks
    critic_input_count: int
    test_opponent: TeamSpec
    interface: PolicyInterface | None = None  # of `skills` or `commands` policies
    checkpoint_interval_seconds = 0.0  # the minimum

    @abstractmethod
    def start(
        self, policies: TrainedPolicies, totals: TrainingTotals, snapshots: Snapshots
    ) -> AbstractContextManager[object]:
        """Return the context in which to train `policies`. The source may change `snapshots`."""

    @abstractmethod
    def collect_experience(self) -> IterationData:
        """Return the data of the iteration `totals.iteration_count`."""

    def delete_rollouts(self) -> None:  # noqa: B027 - optional
        """Delete the stored rollouts of the iteration that the checkpoint has completed."""

    def close(self) -> None:  # noqa: B027 - optional
        """Release what the constructor acquired."""
