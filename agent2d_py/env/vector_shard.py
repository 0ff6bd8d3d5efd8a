"""The part of a vector environment that one process steps, and the arrays that it shares."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from agent2d_py.env.base_env import make_action_space, make_decision_info
from agent2d_py.env.batched_env import BatchedEnv
from agent2d_py.env.rendering import render_frame


class VectorBuffers(NamedTuple):
    """The inputs and outputs of all sub-environments. Each shard accesses its own rows."""

    actions: NDArray[np.float32]  # [env, learner] or [env, learner, action value]
    observations: NDArray[np.float32]  # [env, learner, observation]
    action_masks: NDArray[np.int8]  # [env, learner, action]
    is_active: NDArray[np.bool_]  # [env, learner]
    rewards: NDArray[np.float64]  # [env, learner]
    terminated: NDArray[np.bool_]  # [env, learner]
    truncated: NDArray[np.bool_]  # [env, learner]
    states: NDArray[np.float32]  # [env, state]


class EpisodeEnd(NamedTuple):
    """The last step of an episode. The arrays are None unless autoreset occurs in that step."""

    env_index: int
    outcome: str
    observations: NDArray[np.float32] | None = None  # [learner, observation]
    decision_info: dict[str, NDArray[Any]] | None = None  # of `make_decision_info`, by learner
    state: NDArray[np.float32] | None = None  # [state]


def allocate_buffers(
    batched_env: BatchedEnv, env_count: int, state_size: int, allocate: Callable[..., NDArray[Any]]
) -> VectorBuffers:
    """Return buffers for `env_count` sub-environments, from `allocate(shape, dtype)`."""
    shape, interface = (env_count, len(batched_env.learners)), batched_env.interface
    action_shape = make_action_space(interface).shape or ()
    return VectorBuffers(
        actions=allocate((*shape, *action_shape), np.float32),
        observations=allocate((*shape, len(interface.observation_names)), np.float32),
        action_masks=allocate((*shape, len(interface.action_names)), np.int8),
        is_active=allocate(shape, np.bool_),
        rewards=allocate(shape, np.float64),
        terminated=allocate(shape, np.bool_),
        truncated=allocate(shape, np.bool_),
        states=allocate((env_count, state_size), np.float32),
    )


class VectorShard:
    """The sub-environments `rows` of a vector environment, simulated by `batched_env`."""

    def __init__(
        self,
        batched_env: BatchedEnv,
        buffers: VectorBuffers,
        rows: slice,
        max_episode_steps: int | None,
        resets_in_same_step: bool,
    ) -> None:
        self.batched_env, self._buffers, self._rows = batched_env, buffers, rows
        self._max_episode_steps, self._resets_in_same_step = max_episode_steps, resets_in_same_step

    def reset(
        self, reset_mask: NDArray[np.bool_], generators: list[np.random.Generator | None]
    ) -> None:
        """Reset each engine of `reset_mask`, seeded by its `generators` entry, if any."""
        self._bind_buffers()
        self.batched_env.seed_and_reset(reset_mask, generators)

    def step(self) -> list[EpisodeEnd]:
        """Simulate one cycle with the buffered actions, and return the episodes that ended."""
        batched_env, buffers, rows = self.batched_env, self._buffers, self._rows
        self._bind_buffers()
        buffers.rewards[rows] = batched_env.step_unchecked(buffers.actions[rows])
        if self._max_episode_steps is not None:
            batched_env.truncate_episodes(self._max_episode_steps)
        terminated, truncated = batched_env.terminated, batched_env.truncated
        buffers.terminated[rows], buffers.truncated[rows] = terminated[:, None], truncated[:, None]
        is_done = terminated | truncated
        episode_ends = [
            EpisodeEnd(rows.start + engine_index, batched_env.get_outcome(engine_index))
            for engine_index in is_done.nonzero()[0].tolist()
        ]
        if episode_ends and self._resets_in_same_step:
            self.write_states()
            episode_ends = [self._add_final_arrays(episode_end) for episode_end in episode_ends]
            batched_env.reset(is_done)
        return episode_ends

    def write_states(self) -> None:
        """Write the global states to the buffer."""
        self.batched_env.write_global_states(self._buffers.states[self._rows])

    def render_frames(self) -> list[NDArray[np.uint8]]:
        """Return an RGB image of each engine."""
        return [render_frame(frame) for frame in self.batched_env.frames()]

    def _bind_buffers(self) -> None:
        """Bind `batched_env`'s output arrays to this shard's rows of the buffers.

        Call before each write, because copying the shard detaches array views from their base
        arrays.
        """
        self.batched_env.observations = self._buffers.observations[self._rows]
        self.batched_env.action_masks = self._buffers.action_masks[self._rows]
        self.batched_env.is_active = self._buffers.is_active[self._rows]

    def _add_final_arrays(self, episode_end: EpisodeEnd) -> EpisodeEnd:
        buffers, env_index = self._buffers, episode_end.env_index
        return episode_end._replace(
            observations=buffers.observations[env_index].copy(),
            decision_info=make_decision_info(
                self.batched_env.interface,
                buffers.action_masks[env_index].copy(),
                buffers.is_active[env_index].copy(),
            ),
            state=buffers.states[env_index].copy(),
        )
