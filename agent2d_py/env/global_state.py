"""The true state of a batch of engines: as frames, and as vectors for centralized critics."""

from typing import Any

from agent2d_py.core.frame import Frame
from agent2d_py.core.geometry import clamp, from_polar
from agent2d_py.core.pitch import HALF_LENGTH, HALF_WIDTH
from agent2d_py.engine.sensors.global_view import write_log_frame
from agent2d_py.engine.state import MovingObject
from agent2d_py.jit.kernel import kernel
from agent2d_py.jit.records import Array
from agent2d_py.tactics.policy.observations import OBSERVATION_LIMIT

BALL_STATE_SIZE, PLAYER_STATE_SIZE = 4, 7
_STAMINA_UNIT = 8000.0


@kernel
def write_frames(states: Any, frames: Array[Frame]) -> None:
    """Write each of the true `states` to its row of `frames`."""
    for engine_index in range(len(states)):
        write_log_frame(states[engine_index : engine_index + 1], frames, engine_index)


@kernel
def _encode_motion(entity: MovingObject, values: Array[float]) -> None:
    values[0], values[1] = entity.x / HALF_LENGTH, entity.y / HALF_WIDTH
    values[2], values[3] = entity.vx, entity.vy


@kernel
def encode_global_states(
    engine_indexes: Array[int], states: Any, player_indexes: Array[int], vectors: Any
) -> None:
    """Write one global state vector per engine to `vectors`, in absolute coordinates.

    A vector holds the ball's (x, y, vx, vy), then (x, y, vx, vy, cos(body), sin(body), stamina) for
    each of `player_indexes`.
    """
    for engine_index in engine_indexes:
        state, vector = states[engine_index], vectors[engine_index]
        _encode_motion(state.ball, vector)
        for ordinal, index in enumerate(player_indexes):
            player = state.players[index]
            values = vector[BALL_STATE_SIZE + PLAYER_STATE_SIZE * ordinal :]
            _encode_motion(player, values)
            values[4], values[5] = from_polar(1.0, player.body)
            values[6] = player.stamina / _STAMINA_UNIT
        for index, value in enumerate(vector):
            vector[index] = clamp(value, -OBSERVATION_LIMIT, OBSERVATION_LIMIT)
