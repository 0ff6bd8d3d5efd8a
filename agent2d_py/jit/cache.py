"""Disk cache of compiled kernels. An entry's name contains a digest of all its inputs."""

import contextlib
import os
import shutil
import zlib
from collections.abc import Iterator
from pathlib import Path

from agent2d_py.jit.host import IS_LINUX

PACKAGE_DIRECTORY = Path(__file__).parent.parent
_used_paths: set[Path] = set()


def get_cache_directory() -> Path:
    """Return the cache directory. Deleting it only causes a recompilation."""
    if override := os.environ.get("AGENT2D_CACHE"):
        return Path(override)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path("~/.cache").expanduser()) / "agent2d"


def _get_entry_path(name: str) -> Path:
    return get_cache_directory() / "kernels" / name


def _compute_checksum(name: str, content: bytes) -> bytes:
    return zlib.crc32(content, zlib.crc32(name.encode())).to_bytes(4)


def is_cached(name: str) -> bool:
    """Return whether the entry `name` exists, without verifying its checksum."""
    return os.path.exists(_get_entry_path(name))  # noqa: PTH110 (never raises)


def load_cache_entry(name: str) -> bytes | None:
    """Return the content of the entry `name`, or None if it is missing or fails its checksum."""
    with contextlib.suppress(OSError):
        file_content = _get_entry_path(name).read_bytes()
        if file_content[:4] == _compute_checksum(name, file_content[4:]):
            _used_paths.add(_get_entry_path(name))
            return file_content[4:]
    return None


def store_cache_entry(name: str, content: bytes) -> None:
    """Write `content` atomically as entry `name`, unless the cache directory is not writable."""
    path, temporary_path = _get_entry_path(name), _get_entry_path(f".{os.getpid()}.partial")
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        temporary_path.write_bytes(_compute_checksum(name, content) + content)
        temporary_path.replace(path)
        _used_paths.add(path)


@contextlib.contextmanager
def lock_cache_entry(name: str) -> Iterator[None]:
    """Hold an exclusive inter-process lock on the entry `name` for the duration of the block.

    The lock only avoids duplicate compilation, so it is omitted where kernels compile serially.
    """
    if not IS_LINUX:
        yield
        return
    lock_path = _get_entry_path(f".{name}.lock")
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):
            lock_path.parent.mkdir(parents=True, exist_ok=True)
            file = stack.enter_context(lock_path.open("w"))
            os.lockf(file.fileno(), os.F_LOCK, 0)
            stack.callback(lock_path.unlink, missing_ok=True)
        yield


def copy_used_cache_entries(directory: Path) -> None:
    """Copy the entries that this process has loaded or stored to a cache in `directory`."""
    (directory / "kernels").mkdir(parents=True, exist_ok=True)
    for path in _used_paths:
        shutil.copy(path, directory / "kernels")
