"""The schemas of the pass networks' recipes, which can be validated without torch."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

import msgspec

from agent2d_py.learn.matches import MatchRecipeConfig, PositiveCount, make_team_variant
from agent2d_py.learn.recipes import Run
from agent2d_py.learn.training_schedule import TrainingScheduleConfig
from agent2d_py.selfplay.team_spec import TeamSpec
from agent2d_py.storage.config_file import ConfigBase, deep_merge
from agent2d_py.tactics.prediction.receiver_net import FORECAST_HORIZON_CYCLES

PassNetName = Literal["receivers", "best_pass", "forwards"]
MatchCount = Annotated[int, msgspec.Meta(ge=0, le=1_000_000)]


class PassRecipeConfig(MatchRecipeConfig, kw_only=True):
    """Keys common to the recipes that train or evaluate pass networks in matches."""

    # changes to the team of --team, in team-file format
    team: dict[str, Any] = msgspec.field(default_factory=dict)

    def make_team_spec(self, run: Run, changes: Mapping[str, Any]) -> TeamSpec:
        """Return `run.team` with the recipe's changes and then `changes`."""
        return make_team_variant(run, deep_merge(self.team, changes))


class SelfPlayTrainingConfig(PassRecipeConfig, kw_only=True):
    """Keys of self-play training."""

    # the networks to train
    nets: Annotated[list[PassNetName], msgspec.Meta(min_length=1)] = msgspec.field(
        default_factory=lambda: ["receivers", "best_pass", "forwards"]
    )
    rounds: Annotated[int, msgspec.Meta(ge=1, le=100)] = 2  # iterations of self-play and training
    matches_per_round: MatchCount = 50  # self-play matches per round
    examples_per_match: PositiveCount = 8000  # maximum situations stored per match and network
    # maximum situations in one fit, sampled equally from all matches; each takes 1.4 kB of memory
    max_examples: Annotated[int, msgspec.Meta(ge=1)] = 500_000
    # limits `schedule.steps` to this many passes over the situations; null for no limit
    max_epochs: Annotated[float, msgspec.Meta(gt=0, le=1000)] | None = 2.0
    # optimizer settings of `receivers` and `best_pass`, for each round
    schedule: TrainingScheduleConfig = msgspec.field(
        default_factory=lambda: TrainingScheduleConfig(steps=6000, rate=0.006, decay=0.08)
    )
    # optimizer settings of `forwards`, for each round
    forward_schedule: TrainingScheduleConfig = msgspec.field(
        default_factory=lambda: TrainingScheduleConfig(steps=800, rate=0.05)
    )


class PassNetsRecipe(SelfPlayTrainingConfig, kw_only=True):
    """Keys of the recipe kind `pass-nets`."""

    # initial weights; with `random`, the first round also plays without the team's `nets`
    start: Literal["team", "random"] = "team"
    # output directories of earlier runs, whose training and held-out matches are reused
    data: list[str] = msgspec.field(default_factory=list)
    held_out_matches: MatchCount = 10  # new self-play matches on which the networks are compared
    play_matches: MatchCount = 200  # matches against the team with its previous networks
    keep_situations: bool = True  # if false, a finished run deletes the situations that it stored


class PassPredictionRecipe(PassRecipeConfig, kw_only=True):
    """Keys of the recipe kind `pass-prediction`."""

    # independently initialized networks per method
    training_seeds: Annotated[int, msgspec.Meta(ge=1, le=100)]
    rounds: Annotated[int, msgspec.Meta(ge=1, le=100)]  # iterations of self-play and training
    matches_per_round: PositiveCount  # self-play matches per network and round
    evaluation_matches: PositiveCount  # evaluation matches per network
    # baseline matches, without a network and without early runs
    no_net_matches: Annotated[int, msgspec.Meta(ge=2, le=100_000)]
    final_matches: PositiveCount  # test matches of the best network
    rule_matches: PositiveCount  # test matches of the largest-lead rule
    # maximum time from a training example to its pass's first touch, in cycles
    cycles_early: Annotated[int, msgspec.Meta(ge=1, le=FORECAST_HORIZON_CYCLES)]
    schedule: TrainingScheduleConfig  # optimizer settings for each round


class ReceiverRecipe(PassRecipeConfig, kw_only=True):
    """Keys of the recipe kind `receivers`."""

    rounds: Annotated[int, msgspec.Meta(ge=1, le=100)]  # iterations of self-play and training
    matches_per_round: PositiveCount  # self-play matches per round
    examples_per_match: PositiveCount  # maximum examples sampled per match, for each network
    test_matches: PositiveCount  # test matches against the same team without receiver networks
    runs_off_matches: PositiveCount  # additional test matches with early runs disabled
    schedule: TrainingScheduleConfig  # optimizer settings for each round


class OpponentPassRecipe(ConfigBase, kw_only=True):
    """Keys of the recipe kind `opponent-passes`."""

    seed: Annotated[int, msgspec.Meta(ge=0)] = 0  # random seed of the run
    # name prefixes of the teams whose passes are learned; empty for all teams
    teams: list[str] = msgspec.field(default_factory=list)
    # fraction of matches held out to evaluate a separately trained network
    held_out: Annotated[float, msgspec.Meta(ge=0, lt=1)] = 0.2
    # logs or directories that test the final network, and are excluded from training
    test_logs: list[str] = msgspec.field(default_factory=list)
    start: str | None = None  # network file to fine-tune; if unset, start from random weights
    schedule: TrainingScheduleConfig  # optimizer settings


class PassCheckRecipe(PassRecipeConfig, kw_only=True):
    """Keys of the recipe kind `pass-check`."""

    matches: PositiveCount  # matches in the engine
    server_matches: PositiveCount  # matches on rcssserver; used only with --server
