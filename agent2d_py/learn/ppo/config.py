"""The schema of the recipe kind `ppo`."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, field

from agent2d_py.learn.matches import MatchRecipeConfig, PositiveCount, UnitFraction
from agent2d_py.storage.config_file import ConfigBase
from agent2d_py.tactics.config.policy_file import PolicyScope
from agent2d_py.tactics.policy.layout import SLOT_NAMES, HeadName

PositiveFloat = Annotated[float, Meta(gt=0, le=1e9)]
Weight = Annotated[float, Meta(ge=0, le=1e9)]
LearningRate = Annotated[float, Meta(gt=0, le=1)]
LayerSizes = Annotated[list[Annotated[int, Meta(ge=1, le=256)]], Meta(max_length=3)]
PolicyName = Annotated[str, Meta(pattern=r"\A[a-z0-9_-]{1,64}\Z")]


class PolicyConfig(PolicyScope, kw_only=True):
    """One network, shared by all players that it applies to."""

    # the decision that it takes; `skills` and `commands` replace the body command, on a `task`
    slot: Literal["move", "kick", "duel", "view", "say", "skills", "commands"]
    # trains this network under `nets` instead of an entry of `policies`; for the slot `move`
    response_net: Literal["runs", "cuts"] | None = None
    # how outputs become actions; `basis` for `move` and `residual` for `kick` are the alternatives
    head: HeadName = "direct"
    hidden: LayerSizes = field(default_factory=lambda: [64])  # units of each hidden layer
    # the observations that it reads, as names or wildcard patterns
    inputs: Annotated[list[str], Meta(min_length=1)] = field(default_factory=lambda: ["*"])
    # standard deviation of a continuous action
    exploration_std: Annotated[float, Meta(ge=1e-6, le=100)] = 0.6
    # initial probability of the discrete action `rule`
    rule_probability: Annotated[float, Meta(gt=0, lt=1)] = 0.8
    # cycles for which a `move` action is held
    decision_interval: Annotated[int, Meta(ge=1, le=100)] = 1
    # continuous actions whose mean is held at 0, because their cost lies beyond the discount
    zero_mean_actions: list[str] = field(default_factory=list)
    minibatch_size: PositiveCount = 1024  # decisions per gradient step
    samples: bool = False  # whether the written policy samples its actions

    def __post_init__(self) -> None:
        if self.response_net and (self.slot != "move" or self.scope != PolicyScope()):
            raise ValueError(
                "`response_net` needs `slot: move`, and no `players`, `when` or `ball`"
            )
        if self.decision_interval != 1 and (self.slot != "move" or self.response_net):
            raise ValueError("`decision_interval` needs `slot: move`, and no `response_net`")
        if not self.has_rule_action and self.scope != PolicyScope(players=self.players):
            raise ValueError(
                f"`slot: {self.slot}` acts throughout an episode; expected no `when` or `ball`"
            )

    @property
    def has_rule_action(self) -> bool:
        """Whether it changes one decision of the built-in player, instead of replacing them."""
        return self.slot in SLOT_NAMES

    @property
    def scope(self) -> PolicyScope:
        """The players and situations that the policy applies to."""
        return msgspec.convert(self, PolicyScope, from_attributes=True)


class LeagueConfig(ConfigBase):
    """The opponents. A rollout draws a group by weight, and then one of its members."""

    self_play: Weight = 6.0  # weight of the current policies; both teams' decisions are trained on
    input_team: Weight = 1.0  # weight of the team before training
    snapshots: Weight = 1.0  # weight of the policies of earlier iterations
    opponents: Weight = 3.0  # weight of the teams of `--opponent`
    # team-file changes of the second team in self-play, one of which is drawn for each rollout
    variants: Annotated[list[dict[str, Any]], Meta(min_length=1)] = field(
        default_factory=lambda: [{}]
    )
    snapshot_interval: PositiveCount = 10  # iterations between snapshots
    max_snapshots: Annotated[int, Meta(ge=1, le=100)] = 5  # the latest ones are kept
    # a member is drawn e times as often if our rating against it is lower by this much
    temperature: PositiveFloat = 2.0


class VectorEnvConfig(ConfigBase):
    """The sizes of an iteration of `skills` or `commands` policies."""

    cpu_envs: PositiveCount = 128  # sub-environments on the CPU
    steps: Annotated[int, Meta(ge=1, le=10_000)] = 32  # of each sub-environment, between updates
    # minibatches grow until a network's pass over the data has at most this many
    max_minibatches: PositiveCount = 32


class PpoRecipe(MatchRecipeConfig, kw_only=True):
    """Keys of the recipe kind `ppo`. A rollout is a match, or `cycles` steps of 8 task engines."""

    # the networks to train, by name; the first of each slot that applies to a player acts
    policies: Annotated[dict[PolicyName, PolicyConfig], Meta(min_length=1)]
    minutes: PositiveFloat | None = None  # limit on the wall time of training, over all resumes
    iterations: PositiveCount | None = None  # limit on the number of updates
    # rollouts between updates; 6 for each worker if null
    rollouts_per_iteration: PositiveCount | None = None
    team: dict[str, Any] = field(default_factory=dict)  # changes to the team, in team-file format
    # `team` continues the team's policy that covers a policy's slot and scope, if it has one
    start: Literal["team", "rule"] = "team"
    task: str | dict[str, Any] | None = None  # a task's name, file or keys; whole matches if null
    # keys that replace those of `task`, such as `learners_take_restarts` or `rewards`
    task_overrides: dict[str, Any] = field(default_factory=dict)
    # the sides of `task` that are trained
    sides: Annotated[list[Literal["left", "right"]], Meta(min_length=1, max_length=2)] = field(
        default_factory=lambda: ["left"]
    )
    league: LeagueConfig = field(default_factory=LeagueConfig)  # the opponents of slot policies
    # the environment of `skills` and `commands` policies
    vector_env: VectorEnvConfig = field(default_factory=VectorEnvConfig)
    # matches, or episodes on each of `sides`, against the input team after training
    test_episodes: Annotated[int, Meta(ge=0, le=1_000_000)] = 0
    discount: UnitFraction = 0.93  # per cycle
    # weight of the evaluator's value as the estimate of what `discount` cuts off
    evaluator_weight: UnitFraction = 1.0
    gae_lambda: UnitFraction = 0.95  # per cycle, in generalized advantage estimation
    # an advantage is divided by its predicted magnitude, but at least this multiple of the mean one
    min_advantage_scale: PositiveFloat = 0.5
    learning_rate: LearningRate = 0.001  # of the policies, for Adam
    final_learning_rate_fraction: UnitFraction = 0.3  # reached linearly at the limit
    weight_decay: Weight = 0.0  # of the policies, for AdamW
    epochs: Annotated[int, Meta(ge=1, le=100)] = 1  # passes of a policy over an iteration's data
    clip_range: PositiveFloat = 0.2  # of the probability ratio
    entropy_weight: Weight = 0.0  # of the entropy bonus of discrete policies
    zero_mean_weight: Weight = 0.5  # of the penalty on the mean of `zero_mean_actions`
    critic_hidden: LayerSizes = field(default_factory=lambda: [64, 32])  # units of each layer
    critic_learning_rate: LearningRate = 0.001  # for Adam
    critic_minibatch_size: PositiveCount = 1024  # rows per gradient step
    history_decay: UnitFraction = 0.8  # per decision, of the critic's trace of an agent's history
    max_kl: PositiveFloat = 1.0  # the run stops if one update changes a policy by more (nats)
    min_entropy: Weight = 0.001  # the run stops if a discrete policy's entropy is lower (nats)
    # the run stops if the rating against the input team falls significantly by more than this
    max_rating_drop: PositiveFloat = 1.0

    def __post_init__(self) -> None:
        if self.minutes is None and self.iterations is None:
            raise ValueError("expected `minutes`, `iterations` or both")
        response_nets = [config.response_net for config in self.policies.values()]
        for net_key in filter(None, response_nets):
            if response_nets.count(net_key) > 1:
                raise ValueError(f"several policies have `response_net: {net_key}`; expected one")
        if self.uses_vector_env:
            self._validate_vector_env_keys()
        elif self.vector_env != VectorEnvConfig():
            raise ValueError("`vector_env` needs policies with `slot: skills` or `slot: commands`")
        if self.task_overrides and self.task is None:
            raise ValueError("`task_overrides` needs a `task`")

    def _validate_vector_env_keys(self) -> None:
        slots = sorted({config.slot for config in self.policies.values()})
        if len(slots) > 1:
            raise ValueError(
                f"`policies` has the slots {', '.join(slots)}; `skills` or `commands` must be the"
                " only one"
            )
        if self.task is None:
            raise ValueError(f"`slot: {slots[0]}` needs a `task`, such as `match`")
        for key, is_set in (
            ("league", self.league != LeagueConfig()),
            ("rollouts_per_iteration", self.rollouts_per_iteration is not None),
            ("cycles", self.cycles != MatchRecipeConfig().cycles),
        ):
            if is_set:
                raise ValueError(
                    f"`{key}` has no effect with `slot: {slots[0]}`; see `sides` and `vector_env`"
                )

    @property
    def uses_vector_env(self) -> bool:
        """Whether the policies act in a vector environment, instead of inside the kernels."""
        return not all(config.has_rule_action for config in self.policies.values())

    def count_minibatches(self, row_count: int, minibatch_size: int) -> int:
        """Return the number of gradient steps in one pass over `row_count` rows."""
        count = -(-row_count // minibatch_size)
        return min(count, self.vector_env.max_minibatches) if self.uses_vector_env else count
