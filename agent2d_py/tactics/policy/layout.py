"""The names of a policy's observations and actions, in the order in which kernels use them."""

from enum import IntEnum
from typing import Annotated, Literal, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from agent2d_py.core.pitch import TEAM_SIZE
from agent2d_py.jit.records import Array, allocate_records
from agent2d_py.tactics.policy.duel import DUEL_ACTIONS, DUEL_FEATURES
from agent2d_py.tactics.policy.features import (
    SITUATION_FEATURES,
    SLOT_OPPONENT_COUNT,
    SLOT_TEAMMATE_COUNT,
    make_block_names,
    make_numbered_names,
)
from agent2d_py.tactics.policy.kick import KICK_ACTIONS, KICK_FEATURES
from agent2d_py.tactics.policy.move import BASIS_FEATURES, MOVE_FEATURES
from agent2d_py.tactics.policy.response_features import RESPONSE_NET_OUTPUT_COUNT
from agent2d_py.tactics.policy.say import SAY_ACTIONS, SAY_FEATURES
from agent2d_py.tactics.policy.state import MOVE_ACTIONS, PolicySlot
from agent2d_py.tactics.policy.view import VIEW_ACTIONS, VIEW_FEATURES

DIRECTION_COUNT = 8  # for running and dribbling, from +x towards +y
_SELF_FEATURES = (
    *("x", "y", "vx", "vy", "body_cos", "body_sin", "stamina", "can_kick", "frozen", "in_control"),
    *("to_offside_line", "my_cycles", "mate_cycles", "opponent_cycles"),
    *("goal_distance", "goal_cos", "goal_sin"),
    *("ball_known", "ball_dx", "ball_dy", "ball_vx", "ball_vy", "ball_distance", "ball_age"),
    *("ball_cos", "ball_sin", "ball_closeness"),
)
_MATCH_FEATURES = ("lead", "cycles_left", "home_dx", "home_dy")
_RESTART_FEATURES = ("our_restart", "their_restart", "clock_stopped")
PLAYER_FEATURES = ("known", "dx", "dy", "vx", "vy", "distance", "age", "goalie")
_OPTION_FEATURES = ("exists", "chance", "value")
# In the order of `Kick`.
NON_PASS_OPTIONS = ("best_dribble", "best_shot", "best_clearance", "best_hold")
BASIC_SKILLS = ("wait", "intercept", "go_home", "tackle", "catch", "hold")
SHOTS = ("shoot_left", "shoot_centre", "shoot_right")
COMMANDS = (
    *("dash", "turn", "kick", "tackle", "catch"),  # scores; the best feasible command is sent
    *("dash_power", "dash_direction", "turn_moment"),
    *("kick_power", "kick_direction", "tackle_direction"),
)
MAX_OBSERVATIONS, MAX_ACTIONS = 256, 64

MAX_ACTION_VALUES = len(COMMANDS)  # of a continuous action

ActionSpaceName = Literal["commands", "skills", "options", "move", "kick", "duel", "view", "say"]
HeadName = Literal["direct", "basis", "residual"]


class _SlotSpace(NamedTuple):
    slot: PolicySlot
    features: tuple[str, ...]
    actions: tuple[str, ...]
    heads: tuple[HeadName, ...] = ("direct",)


_SLOT_SPACES = {
    "move": _SlotSpace(PolicySlot.MOVE, MOVE_FEATURES, MOVE_ACTIONS, ("direct", "basis")),
    "kick": _SlotSpace(PolicySlot.KICK, KICK_FEATURES, KICK_ACTIONS, ("direct", "residual")),
    "duel": _SlotSpace(PolicySlot.BODY, DUEL_FEATURES, DUEL_ACTIONS),
    "view": _SlotSpace(PolicySlot.VIEW, VIEW_FEATURES, VIEW_ACTIONS),
    "say": _SlotSpace(PolicySlot.SAY, SAY_FEATURES, SAY_ACTIONS),
}
SLOT_NAMES = tuple(_SLOT_SPACES)


class PolicyHead(IntEnum):
    """How a net's outputs give the logits or the mean. The lower-case names are `HeadName`."""

    DIRECT = 0  # unchanged
    BASIS = 1  # weights of the basis vectors, then the urgency and the ball attention
    RESIDUAL = 2  # added to the advantages of the planner's options


class ActionSpaceType(IntEnum):
    """The type of an action space. The lower-case names are the values of `actions`."""

    COMMANDS = 0
    SKILLS = 1
    OPTIONS = 2  # the skills, and the planner's best option of each kind and for each receiver
    MOVE = 3
    KICK = 4
    DUEL = 5
    VIEW = 6
    SAY = 7


class PolicyLayout:
    """The record form of a `PolicyInterface`, for kernels."""

    slot: PolicySlot = PolicySlot.BODY
    action_space: ActionSpaceType
    action_count: int
    slot_feature_count: int  # features before those of `encode_observation`
    teammate_count: int
    opponent_count: int
    has_match_features: bool
    takes_restarts: bool
    has_rule_action: bool
    is_continuous: bool


class PolicyInterface(msgspec.Struct, frozen=True):
    """A policy's observation and action spaces. Other players are ordered by distance."""

    actions: ActionSpaceName
    mates: Annotated[int, msgspec.Meta(ge=0, lt=TEAM_SIZE)] = SLOT_TEAMMATE_COUNT
    opponents: Annotated[int, msgspec.Meta(ge=0, le=TEAM_SIZE)] = SLOT_OPPONENT_COUNT
    whole_match: bool = True  # whether it also observes the score, the time and its home position
    takes_restarts: bool = False  # whether it also acts at restarts, and observes the play mode

    def __post_init__(self) -> None:
        if self.has_rule_action and self.takes_restarts:
            raise ValueError(f"`takes_restarts` is invalid for `{self.actions}` actions")
        expected = SLOT_TEAMMATE_COUNT, SLOT_OPPONENT_COUNT, True
        actual = self.mates, self.opponents, self.whole_match
        if self.has_rule_action and actual != expected:
            raise ValueError(
                f"(mates, opponents, whole_match) is {actual}; expected {expected} for"
                f" `{self.actions}` actions"
            )

    @property
    def has_rule_action(self) -> bool:
        """Whether action 0, or the continuous action of all zeros, is the rule's action."""
        return self.actions in _SLOT_SPACES

    @property
    def needs_planner(self) -> bool:
        """Whether the observation or the actions come from the built-in decision."""
        return self.actions not in ("commands", "skills")

    @property
    def is_continuous(self) -> bool:
        return self.actions in ("commands", "move")

    @property
    def heads(self) -> tuple[HeadName, ...]:
        return _SLOT_SPACES[self.actions].heads if self.has_rule_action else ("direct",)

    def get_output_count(self, head: HeadName = "direct") -> int:
        return RESPONSE_NET_OUTPUT_COUNT if head == "basis" else len(self.action_names)

    @property
    def basis_columns(self) -> NDArray[np.int64]:
        """The observation columns of the `basis` head's vectors, with shape `[16, 2]`."""
        return np.array(list(map(self.observation_names.index, BASIS_FEATURES))).reshape(-1, 2)

    @property
    def residual_columns(self) -> NDArray[np.int64]:
        """The observation column that the `residual` head adds to each action's output."""
        names = self.observation_names
        return np.array([names.index(f"{action}_advantage") for action in self.action_names])

    @property
    def _slot_features(self) -> tuple[str, ...]:
        if not self.has_rule_action:
            return ()
        return (*_SLOT_SPACES[self.actions].features, *SITUATION_FEATURES)

    @property
    def observation_names(self) -> tuple[str, ...]:
        player_names = [
            *make_numbered_names("mate", self.mates),
            *make_numbered_names("opponent", self.opponents),
        ]
        names = [*self._slot_features, *_SELF_FEATURES, *_MATCH_FEATURES * self.whole_match]
        names += _RESTART_FEATURES * self.takes_restarts
        names += make_block_names(player_names, PLAYER_FEATURES)
        names += [f"{option}_{name}" for option in self._option_names for name in _OPTION_FEATURES]
        return tuple(names)

    @property
    def action_names(self) -> tuple[str, ...]:
        if self.has_rule_action:
            return _SLOT_SPACES[self.actions].actions
        if self.actions == "commands":
            return COMMANDS
        angles = range(0, 360, 360 // DIRECTION_COUNT)
        moves = [f"{skill}_{angle}" for skill in ("run", "dribble") for angle in angles]
        player_actions = [
            *make_numbered_names("pass_to_mate", self.mates),
            *make_numbered_names("mark_opponent", self.opponents),
        ]
        return (*BASIC_SKILLS, *SHOTS, *moves, *player_actions, *self._option_names)

    @property
    def _option_names(self) -> list[str]:
        names = [*NON_PASS_OPTIONS, *make_numbered_names("best_pass_to_mate", self.mates)]
        return names if self.actions == "options" else []

    def to_layout(self) -> Array[PolicyLayout]:
        layouts = allocate_records(PolicyLayout)
        layout = layouts[0]
        if self.has_rule_action:
            layout.slot = _SLOT_SPACES[self.actions].slot
        layout.action_space = ActionSpaceType[self.actions.upper()]
        layout.action_count = len(self.action_names)
        layout.slot_feature_count = len(self._slot_features)
        layout.teammate_count = self.mates
        layout.opponent_count = self.opponents
        layout.has_match_features = self.whole_match
        layout.takes_restarts = self.takes_restarts
        layout.has_rule_action = self.has_rule_action
        layout.is_continuous = self.is_continuous
        return layouts
