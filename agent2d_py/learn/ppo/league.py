"""The choice of opponents, and the ratings against them."""

import math
from collections.abc import Mapping, Sequence
from statistics import fmean, variance

import msgspec
import numpy as np

from agent2d_py.env.task_file import SIDES
from agent2d_py.learn.ppo.config import LeagueConfig

SELF_PLAY = "self-play"  # the opponent that is trained too
INPUT_TEAM = "input"
SNAPSHOT_PREFIX = "iteration-"
OPPONENT_PREFIX = "opponent-"
RATING_WINDOW = 16  # rollouts
_SIGNIFICANT_STANDARD_ERRORS = 3.0  # a run makes this test after each of hundreds of iterations


class Rating(msgspec.Struct):
    """The mean returns of the first and of the latest rollouts against one opponent."""

    first_returns: list[float] = []
    recent_returns: list[float] = []

    @property
    def value(self) -> float:
        """The mean of `recent_returns`, or 0 before the first rollout."""
        return fmean(self.recent_returns or [0.0])

    def add_return(self, mean_return: float) -> None:
        """Record the result of one rollout."""
        self.first_returns = [*self.first_returns, mean_return][:RATING_WINDOW]
        self.recent_returns = [*self.recent_returns, mean_return][-RATING_WINDOW:]

    def has_dropped(self, max_drop: float) -> bool:
        """Return whether `value` is significantly more than `max_drop` below its first value."""
        if len(self.first_returns) < RATING_WINDOW:
            return False
        summed_variance = variance(self.first_returns) + variance(self.recent_returns)
        margin = _SIGNIFICANT_STANDARD_ERRORS * math.sqrt(summed_variance / RATING_WINDOW)
        return fmean(self.first_returns) - self.value > max_drop + margin


def get_rating_name(opponent_name: str, side: int | None) -> str:
    """Return the name of the rating against `opponent_name`. In whole matches `side` is None."""
    return opponent_name if side is None else f"{opponent_name}/{SIDES[side]}"


def compute_opponent_probabilities(
    config: LeagueConfig,
    snapshot_names: Sequence[str],
    opponent_names: Sequence[str],
    rating_by_name: Mapping[str, float],
) -> dict[str, float]:
    """Return the probability of each opponent, which is higher where our rating is lower.

    Until there is a snapshot, the input team stands in for it. If no group with a weight has a
    member, the result is empty.
    """
    weight_by_name: dict[str, float] = {}
    for group_weight, names in (
        (config.self_play, [SELF_PLAY]),
        (config.input_team, [INPUT_TEAM]),
        (config.snapshots, snapshot_names or [INPUT_TEAM]),
        (config.opponents, opponent_names),
    ):
        if group_weight and names:
            ratings = np.array([rating_by_name.get(name, 0.0) for name in names])
            priorities = np.exp((ratings.min() - ratings) / config.temperature)
            for name, share in zip(names, priorities / priorities.sum()):
                weight_by_name[name] = weight_by_name.get(name, 0.0) + group_weight * share
    return {name: weight / sum(weight_by_name.values()) for name, weight in weight_by_name.items()}
