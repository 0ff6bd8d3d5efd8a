"""The vector environment on the CPU, whose sub-environments are divided among processes."""

from functools import partial
from itertools import chain, pairwise
from numbers import Integral
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode
from numpy.typing import NDArray

from agent2d_py.core.errors import UserError
from agent2d_py.env import base_env
from agent2d_py.env.batched_env import BatchedEnv, validate_actions
from agent2d_py.env.task_file import TaskSource
from agent2d_py.env.vector_base import BaseVectorEnv, InfoDict
from agent2d_py.env.vector_shard import EpisodeEnd, VectorBuffers, VectorShard, allocate_buffers
from agent2d_py.parallel.shard_group import ShardGroup
from agent2d_py.parallel.shared_array import allocate_shared_array

EnvArray = NDArray[Any]

_MAX_FLOAT32 = np.finfo(np.float32).max


class SoccerMultiAgentVectorEnv(BaseVectorEnv[EnvArray]):
    """See `vector_env`. Sub-environment `i` equals a `parallel_env` that is reset with `seed + i`.

    `pitches` simulates only the sub-environments of the calling process.
    """

    def __init__(
        self,
        task: TaskSource,
        num_envs: int = 1,
        *,
        num_workers: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        copy: bool = False,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        super().__init__(num_envs, autoreset_mode, max_episode_steps, copy)
        self._shard_rows = _partition_rows(num_envs, num_workers)
        self.render_mode = base_env.validate_render_mode(render_mode)
        self._set_batched_env(BatchedEnv(task, self._shard_rows[0].stop, **options))
        self._buffers: VectorBuffers = allocate_buffers(
            self.pitches,
            num_envs,
            self.single_state_space.shape[0],
            np.zeros if num_workers == 1 else allocate_shared_array,
        )
        max_episode_steps = self._max_episode_steps
        resets_in_same_step = self.autoreset_mode == AutoresetMode.SAME_STEP

        def create_shard(rows: slice, batched_env: BatchedEnv | None = None) -> VectorShard:
            batched_env = batched_env or BatchedEnv(task, rows.stop - rows.start, **options)
            return VectorShard(batched_env, buffers, rows, max_episode_steps, resets_in_same_step)

        buffers, (local_rows, *worker_rows) = self._buffers, self._shard_rows
        self._shards = ShardGroup(
            create_shard(local_rows, self.pitches),
            [partial(create_shard, rows) for rows in worker_rows],
        )

    def _reset_episodes(
        self, reset_mask: NDArray[np.bool_], generators: list[np.random.Generator | None]
    ) -> tuple[EnvArray, InfoDict]:
        self._shards.call_method(
            VectorShard.reset, self._split_by_shard(reset_mask), self._split_by_shard(generators)
        )
        return self._get_output(self._buffers.observations), self._make_infos([])

    def step(self, actions: EnvArray) -> tuple[EnvArray, EnvArray, EnvArray, EnvArray, InfoDict]:
        """Simulate one cycle. Invalid `actions` raise `UserError`, and step no sub-environment."""
        self._check_episodes_are_running()
        actions = base_env.validate_action(actions, self.action_space)
        validate_actions(self.interface, actions)
        buffers = self._buffers
        # Clipping keeps finite float64 values finite in the float32 buffer.
        actions.clip(-_MAX_FLOAT32, _MAX_FLOAT32, out=buffers.actions[:, self._learner_index])
        episode_ends = list(chain(*self._shards.call_method(VectorShard.step)))
        if self.autoreset_mode == AutoresetMode.DISABLED:
            self._needs_reset[[episode_end.env_index for episode_end in episode_ends]] = True
        return (
            self._get_output(buffers.observations),
            self._get_output(buffers.rewards),
            self._get_output(buffers.terminated),
            self._get_output(buffers.truncated),
            self._make_infos(episode_ends),
        )

    def state(self) -> NDArray[np.float32]:
        self._shards.call_method(VectorShard.write_states)
        return self._buffers.states.copy() if self.copy else self._buffers.states

    def render(self) -> Any:
        if not self.render_mode:
            return None
        return tuple(chain(*self._shards.call_method(VectorShard.render_frames)))

    def close_extras(self, **kwargs: Any) -> None:
        if hasattr(self, "_shards"):  # Gymnasium 1.1 also closes an object whose `__init__` failed
            self._shards.close()

    def _split_by_shard(self, items: Any) -> list[Any]:
        return [items[rows] for rows in self._shard_rows]

    def _get_output(self, buffer: EnvArray) -> EnvArray:
        view = buffer[:, self._learner_index]
        return view.copy() if self.copy else view

    def _make_infos(self, episode_ends: list[EpisodeEnd]) -> InfoDict:
        """Return infos in Gymnasium's format, where `_key` marks the rows that have `key`."""
        infos: InfoDict = base_env.make_decision_info(
            self.interface,
            self._get_output(self._buffers.action_masks),
            self._get_output(self._buffers.is_active),
        )
        infos |= {f"_{key}": np.ones(self.num_envs, bool) for key in infos}
        for env_index, outcome, observations, decision_info, state in episode_ends:
            info: InfoDict = {"outcome": outcome}
            if observations is not None and decision_info is not None:
                if isinstance(self._learner_index, slice):
                    info = {"final_info": info | decision_info, "final_state": state}
                else:
                    learner_info = base_env.split_info(decision_info, 1)[0]
                    info = {"final_info": info | learner_info}
                info["final_obs"] = observations[self._learner_index]
            self._add_info(infos, info, env_index)
        return infos


def _partition_rows(env_count: int, worker_count: int) -> list[slice]:
    """Partition `env_count` sub-environments into `worker_count` contiguous slices."""
    if not isinstance(worker_count, Integral) or not 1 <= worker_count <= env_count:
        raise UserError(
            f"`num_workers` must be an integer from 1 to num_envs={env_count}, not {worker_count!r}"
        )
    bounds = [int(env_count * index // worker_count) for index in range(worker_count + 1)]
    return [slice(start, stop) for start, stop in pairwise(bounds)]
