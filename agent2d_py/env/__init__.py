"""Reinforcement learning environments. Importing this package registers their Gymnasium IDs.

Start at `parallel_env`, and then read `batched_env.py`, which implements all environments. The
built-in tasks are in `tasks/`. The observation and action spaces are in `tactics/policy/`.
"""

from typing import Any

try:
    import gymnasium
    import pettingzoo  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(f"{error}: pip install 'agent2d-py[rl]'", name=error.name) from None

from agent2d_py.core.frame import Frame
from agent2d_py.env.evaluation import play_task
from agent2d_py.env.export import export_policy
from agent2d_py.env.parallel import SoccerParallelEnv
from agent2d_py.env.recording import record_episode, record_task
from agent2d_py.env.task_file import TASK_DIRECTORY, TaskSource
from agent2d_py.env.vector import SoccerMultiAgentVectorEnv

__all__ = [
    "Frame",
    "export_policy",
    "parallel_env",
    "play_task",
    "record_episode",
    "record_task",
    "vector_env",
]


def parallel_env(task: TaskSource, **options: Any) -> SoccerParallelEnv:
    """Return a PettingZoo parallel environment for `task`: a built-in name, file or mapping.

    `learners` names the agents, such as `["left_11"]`; the default is the left team. `left_team`
    and `right_team` are the team files that control all other players. `actions` is "skills",
    "options" or "commands", or one of the slots "move", "kick", "duel", "view" and "say".
    `true_state` gives learners fullstate instead of noisy observations. `reward` is a function of
    the frames before and after a step, and of its events. `render_mode` may be "rgb_array".
    `reports_outcome=False` omits the last info's `outcome`, for libraries that need numeric infos.
    Any other keyword overrides that key of the task, such as `players=(4, 3)`.
    """
    return SoccerParallelEnv(task, **options)


def vector_env(task: TaskSource, num_envs: int, **options: Any) -> SoccerMultiAgentVectorEnv:
    """Return a Gymnasium vector environment whose arrays have shape `[num_envs, learner, ...]`.

    It takes the keywords of `parallel_env` except `reports_outcome`, and these. `num_workers` is
    the number of processes that step the sub-environments, including the caller; results do not
    depend on it.
    `autoreset_mode` is a `gymnasium.vector.AutoresetMode`, by default `NEXT_STEP`.
    `max_episode_steps` truncates episodes. Each call overwrites the arrays that the previous call
    returned, unless `copy` is true.
    """
    return SoccerMultiAgentVectorEnv(task, num_envs, **options)


def _register_environments() -> None:
    task_by_env_name = {
        file.stem.title().replace("_", ""): file.stem for file in TASK_DIRECTORY.glob("*.yaml")
    }
    for name in (*task_by_env_name, "Task"):
        gymnasium.register(
            f"agent2d/{name}-v0",
            entry_point="agent2d_py.env.single_agent:SoccerEnv",
            vector_entry_point="agent2d_py.env.single_agent:SoccerVectorEnv",
            kwargs={"task": task_by_env_name[name]} if name in task_by_env_name else {},
        )


_register_environments()
