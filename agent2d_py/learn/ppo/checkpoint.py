"""The state from which a run resumes, stored as one archive without pickle."""

from pathlib import Path

import msgspec
import numpy as np

from agent2d_py.core.errors import UserError
from agent2d_py.learn.ppo.league import Rating
from agent2d_py.learn.ppo.learner import Learner
from agent2d_py.storage.npz_archive import pack_archive, read_archive

CHECKPOINT_FILE = "checkpoint.npz"
_CONTENT_TYPE = "PPO checkpoint"
_SNAPSHOT_PREFIX = "snapshot:"

# Policy files by name, for each league member; oldest first.
Snapshots = dict[str, dict[str, bytes]]


class TrainingTotals(msgspec.Struct):
    """Totals over the completed iterations."""

    iteration_count: int = 0
    rollout_count: int = 0
    agent_step_count: int = 0
    decision_count_by_policy: dict[str, int] = {}
    seconds: float = 0.0  # wall time
    last_iteration_seconds: float = 0.0
    simulation_seconds: float = 0.0  # CPU time over the number of workers
    update_seconds: float = 0.0  # likewise
    rating_by_opponent: dict[str, Rating] = {}


def pack_checkpoint(totals: TrainingTotals, learner: Learner, snapshots: Snapshots) -> bytes:
    """Serialize `totals`, `learner` and `snapshots`."""
    snapshot_arrays = {
        f"{_SNAPSHOT_PREFIX}{snapshot_name}:{file_name}": np.frombuffer(content, np.uint8)
        for snapshot_name, content_by_name in snapshots.items()
        for file_name, content in content_by_name.items()
    }
    return pack_archive(_CONTENT_TYPE, totals, learner.export_state() | snapshot_arrays, 1)


def load_checkpoint(path: Path, learner: Learner) -> tuple[TrainingTotals, Snapshots]:
    """Restore `learner` from the checkpoint at `path`, and return the rest of its content."""
    totals, arrays = read_archive(path, _CONTENT_TYPE, TrainingTotals)
    try:
        learner.load_state(arrays)
    except (KeyError, RuntimeError, ValueError) as error:
        raise UserError(f"{path}: does not match the recipe's networks: {error}") from error
    snapshots: Snapshots = {}
    for name, array in arrays.items():
        if name.startswith(_SNAPSHOT_PREFIX):
            _, snapshot_name, file_name = name.split(":")
            snapshots.setdefault(snapshot_name, {})[file_name] = array.tobytes()
    return totals, snapshots
