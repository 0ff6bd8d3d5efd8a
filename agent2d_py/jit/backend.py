"""The place where a batch's arrays are stored and its kernels run."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agent2d_py.jit.records import allocate_records, to_numpy


class Backend:
    """The CPU backend, whose arrays are NumPy arrays."""

    def from_numpy(self, array: Any) -> Any:
        """Return `array` as an array of this backend, which may share its memory."""
        return array

    def to_numpy(self, array: Any) -> NDArray[Any]:
        """Return `array` of this backend as a NumPy array, which may share its memory."""
        return to_numpy(array)

    def allocate_records(self, schema: type, count: int) -> Any:
        """Return `count` records with the defaults of `schema`."""
        return allocate_records(schema, count)

    def copy_records(self, records: Any) -> Any:
        """Return a copy of the NumPy array `records`, including their padding."""
        return self.tile_records(records, 1)

    def allocate_record_groups(self, schema: type, group_size: int, count: int) -> Any:
        """Return `count` groups of `group_size` default records, as `tile_records` does."""
        return allocate_records(schema, count * group_size)

    def tile_records(self, records: Any, count: int) -> Any:
        """Return `count` concatenated copies of the NumPy array `records`, one for each engine.

        Only kernels and `fill_records` may write the result.
        """
        return np.tile(records.view(np.uint8), count).view(records.dtype)

    def fill_records(self, records: Any, indexes: Any, source: Any) -> None:
        """Overwrite `records[indexes]` with the only record of `source`."""
        records.view(np.uint8).reshape(len(records), -1)[indexes] = source.view(np.uint8)

    def to_float32(self, array: Any) -> Any:
        """Return a C-contiguous float32 version of `array`."""
        return np.array(array, np.float32, order="C")

    def find_nonzero(self, mask: Any) -> Any:
        """Return the indexes of the true values of the one-dimensional `mask`."""
        return mask.nonzero()[0]

    def launch(self, kernel: Callable[..., None], indexes: Any, *arguments: Any) -> None:
        """Run `kernel`, a loop over `indexes` whose iterations are independent."""
        kernel(indexes, *arguments)


CPU_BACKEND = Backend()
