"""The spaces, seeding and validation of a vector environment."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from numbers import Integral
from typing import Any, TypeVar

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from agent2d_py.core.errors import UserError
from agent2d_py.env import base_env
from agent2d_py.env.batched_env import BatchedEnv

ArrayT = TypeVar("ArrayT")
InfoDict = dict[str, Any]
VectorSeed = int | Sequence[int | None] | None


class BaseVectorEnv(VectorEnv[ArrayT, ArrayT, ArrayT], ABC):
    """Gymnasium's vector interface, with an axis for the learners.

    The batched spaces are built on first use, because their bounds are as large as the arrays.
    """

    metadata = base_env.METADATA | {"autoreset_mode": AutoresetMode.NEXT_STEP}
    # Applied to the learner axis of all outputs. An integer removes the axis.
    _learner_index: int | slice = slice(None)

    def __init__(
        self,
        num_envs: int,
        autoreset_mode: AutoresetMode | str,
        max_episode_steps: int | None,
        copy: bool,
    ) -> None:
        if max_episode_steps == -1:  # Gymnasium's value for no limit
            max_episode_steps = None
        if max_episode_steps is not None and max_episode_steps < 1:
            raise UserError(f"`max_episode_steps` must be positive, not {max_episode_steps}")
        if not isinstance(num_envs, Integral) or num_envs < 1:
            raise UserError(f"`num_envs` must be a positive integer, not {num_envs!r}")
        self.num_envs = num_envs
        self.copy: bool = copy
        self.autoreset_mode: AutoresetMode = _parse_autoreset_mode(autoreset_mode)
        self.metadata = self.metadata | {"autoreset_mode": self.autoreset_mode}
        self._max_episode_steps: int | None = max_episode_steps
        self._was_reset: bool = False

    def _set_batched_env(self, batched_env: BatchedEnv) -> None:
        """Set `pitches`, and the attributes that depend on the task."""
        self.pitches = batched_env
        self.interface = batched_env.interface
        self.possible_agents = base_env.get_learner_names(batched_env)
        learner_spaces: list[spaces.Space[Any]] = [
            base_env.make_observation_space(self.interface),
            base_env.make_action_space(self.interface),
        ]
        if isinstance(self._learner_index, slice):
            learner_count = len(self.possible_agents)
            learner_spaces = [batch_space(space, learner_count) for space in learner_spaces]
        self.single_observation_space, self.single_action_space = learner_spaces
        self.single_state_space = base_env.make_state_space(batched_env)
        # Whether each sub-environment must be reset before the next `step`.
        self._needs_reset = np.ones(self.num_envs, bool)

    @cached_property
    def observation_space(self) -> spaces.Space[Any]:  # type: ignore[override]
        return batch_space(self.single_observation_space, self.num_envs)

    @cached_property
    def action_space(self) -> spaces.Space[Any]:  # type: ignore[override]
        return batch_space(self.single_action_space, self.num_envs)

    @cached_property
    def state_space(self) -> spaces.Space[Any]:
        return batch_space(self.single_state_space, self.num_envs)

    def reset(
        self, *, seed: VectorSeed = None, options: InfoDict | None = None
    ) -> tuple[ArrayT, InfoDict]:
        """Start new episodes: in all sub-environments, or in those of `options["reset_mask"]`."""
        reset_mask = self._parse_reset_mask(options or {})
        seeds = _expand_seed(seed, self.num_envs)
        super().reset(seed=seeds[0])
        generators = [None if item is None else np.random.default_rng(item) for item in seeds]
        outputs = self._reset_episodes(reset_mask, generators)
        self._needs_reset &= ~reset_mask
        self._was_reset = True
        return outputs

    @abstractmethod
    def _reset_episodes(
        self, reset_mask: NDArray[np.bool_], generators: list[np.random.Generator | None]
    ) -> tuple[ArrayT, InfoDict]:
        """Reset the sub-environments of `reset_mask`, and return the observations and infos."""

    @abstractmethod
    def state(self) -> ArrayT:
        """Return each sub-environment's true state, for a centralized critic: `[env, state]`."""

    def _check_episodes_are_running(self) -> None:
        if self._needs_reset.any():
            raise UserError(
                "no episode is running in the sub-environments"
                f" {np.flatnonzero(self._needs_reset)}: call `reset` first"
            )

    def _parse_reset_mask(self, options: InfoDict) -> NDArray[np.bool_]:
        if unknown_keys := options.keys() - {"reset_mask"}:
            raise UserError(f"the only option of `reset` is `reset_mask`, not {unknown_keys}")
        mask_option = options.get("reset_mask", np.ones(self.num_envs, bool))
        reset_mask = np.asarray(self.pitches.backend.to_numpy(mask_option))
        if reset_mask.shape != (self.num_envs,) or reset_mask.dtype != bool:
            raise UserError(
                f"`reset_mask` must be bool of the shape {(self.num_envs,)},"
                f" not {reset_mask.dtype.name} of the shape {reset_mask.shape}"
            )
        if not (self._was_reset or reset_mask.all()):
            raise UserError("the first `reset` must start all sub-environments: omit `reset_mask`")
        return reset_mask


def _parse_autoreset_mode(mode: AutoresetMode | str) -> AutoresetMode:
    try:
        return AutoresetMode(mode)
    except ValueError:
        names = ", ".join(repr(member.value) for member in AutoresetMode)
        raise UserError(f"`autoreset_mode` is one of {names}, not {mode!r}") from None


def _expand_seed(seed: Any, env_count: int) -> list[int | None]:
    """Expand `seed` to `env_count` seeds or Nones. An integer gives `seed + env_index`."""
    if isinstance(seed, Integral):
        seeds: list[Any] = [int(seed) + env_index for env_index in range(env_count)]
    else:
        seeds = [None] * env_count if seed is None else np.array(seed, object).ravel().tolist()
    if len(seeds) != env_count:
        raise UserError(f"`reset` takes one seed or {env_count}, not {len(seeds)}")
    if not all(item is None or (isinstance(item, Integral) and int(item) >= 0) for item in seeds):
        raise UserError(f"`seed` must hold non-negative integers or None, not {seed!r}")
    return [None if item is None else int(item) for item in seeds]
