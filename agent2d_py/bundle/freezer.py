"""PyInstaller build of this package as an executable that needs no Python installation."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from elftools.elf.elffile import ELFFile
from elftools.elf.gnuversions import GNUVerNeedSection

from agent2d_py.bundle.cpu_targets import (
    KERNEL_DIRECTORY,
    get_supported_cpu_targets,
    make_compile_environment,
)
from agent2d_py.core.errors import UserError
from agent2d_py.jit.cache import PACKAGE_DIRECTORY, get_cache_directory
from agent2d_py.runtime.logger import log

LIBRARY_DIRECTORY = "lib"
MAX_GLIBC_VERSION = (2, 35)  # Ubuntu 22.04's
_SYSTEM_LIBRARIES = ("libstdc++.so.6", "libgcc_s.so.1")
_EXCLUDED_MODULES = (  # unless an extension imports one
    *("torch", "sklearn", "scipy", "ray", "matplotlib", "pandas", "sympy", "networkx", "joblib"),
    *("PIL", "av", "cmaes", "gymnasium", "pettingzoo", "tensorboardX", "threadpoolctl"),
    *("pytest", "hypothesis", "elftools", "mypy", "IPython", "jinja2", "rich", "pygments"),
    *("setuptools", "pkg_resources", "tkinter", "curses", "readline", "sqlite3", "ssl", "_hashlib"),
    *("numba", "numpy.testing", "numpy.f2py"),
)
_OVERSIZED_PACKAGES = ("torch", "ray")


def freeze_program(team_file: Path, libraries: Sequence[str], temp_directory: Path) -> Path:
    """Build the executable `agent` with its libraries and kernels, and return its directory.

    The directory is under `temp_directory`. `libraries` are the installed modules that the team's
    extensions import.
    """
    required_packages = {name.partition(".")[0] for name in libraries}
    if oversized_packages := required_packages.intersection(_OVERSIZED_PACKAGES):
        raise UserError(
            f"an extension imports {min(oversized_packages)}, which is too large for a bundle:"
            " export the net as a policy, or run it with NumPy"
        )
    loaded_modules = _compile_kernels(team_file, temp_directory / KERNEL_DIRECTORY)
    # An excluded package may depend on another, as scikit-learn does on SciPy.
    if required_packages.intersection(_EXCLUDED_MODULES):
        required_packages |= set(loaded_modules) - {"numba"}
    log.info("packaging")
    options = [
        "--name=agent",
        f"--contents-directory={LIBRARY_DIRECTORY}",
        "--noupx",
        "--log-level=WARN",
    ]
    options += ["--debug=noarchive"]  # plain .pyc files need no extraction at startup
    options += [
        f"--{path_type}path={temp_directory / path_type}" for path_type in ("dist", "work", "spec")
    ]
    options += [
        f"--paths={PACKAGE_DIRECTORY.parent}",
        *(
            f"--exclude-module={name}"
            for name in _EXCLUDED_MODULES
            if name not in required_packages
        ),
    ]
    # PyInstaller's static analysis misses dynamic imports.
    hidden_import_prefixes = (
        "agent2d_py.",
        "numpy._core.",
        *["numba."] * ("numba" in required_packages),
    )
    options += [
        f"--hidden-import={name}"
        for name in loaded_modules
        if name.startswith(hidden_import_prefixes)
    ]
    options += [f"--hidden-import={name}" for name in libraries]
    environment = os.environ | {"PYINSTALLER_CONFIG_DIR": str(temp_directory)}
    _run_python(
        "PyInstaller",
        ["-m", "PyInstaller", *options, str(PACKAGE_DIRECTORY / "cli" / "bundled.py")],
        environment,
    )
    directory = temp_directory / "dist" / "agent"
    (temp_directory / KERNEL_DIRECTORY).rename(directory / LIBRARY_DIRECTORY / KERNEL_DIRECTORY)
    _strip_symbols(directory / LIBRARY_DIRECTORY)
    enforce_glibc_version(directory)
    return directory


def _compile_kernels(team_file: Path, kernel_directory: Path) -> list[str]:
    """Compile for each CPU target into `kernel_directory`, and return the loaded module names."""
    dry_run_arguments = ["-m", "agent2d_py.bundle.dry_run", str(team_file)]
    for cpu_target in get_supported_cpu_targets():
        log.info("compiling for %s", cpu_target)
        environment = make_compile_environment(cpu_target, get_cache_directory().resolve())
        output = _run_python(
            "compiling", [*dry_run_arguments, str(kernel_directory / cpu_target)], environment
        )
    return list(json.loads(output.splitlines()[-1]))


def _run_python(step_name: str, arguments: list[str], environment: dict[str, str]) -> str:
    search_path = os.pathsep.join([str(PACKAGE_DIRECTORY.parent), *filter(None, sys.path)])
    process = subprocess.run(
        [sys.executable, *arguments],
        env=environment | {"PYTHONPATH": search_path},
        capture_output=True,
        text=True,
    )
    if process.returncode:
        raise UserError(f"{step_name} failed: {' '.join(process.stderr.strip().splitlines()[-5:])}")
    return process.stdout


def _strip_symbols(library_directory: Path) -> None:
    """Strip the largest binaries in `library_directory`, except NumPy's (`strip` corrupts them)."""
    patterns = ("libpython*", "python3*/lib-dynload/*.so", "llvmlite/binding/*.so")
    files = [file for pattern in patterns for file in library_directory.glob(pattern)]
    subprocess.run(["strip", "--strip-unneeded", *files], capture_output=True)


def get_required_glibc_version(path: Path) -> tuple[int, ...]:
    """Return the minimum glibc version that `path` requires, or () for a non-ELF file."""
    with path.open("rb") as file:
        if file.read(4) != b"\x7fELF":
            return ()
        names = [
            version.name
            for section in ELFFile(file).iter_sections()
            if isinstance(section, GNUVerNeedSection)
            for _, versions in section.iter_versions()
            for version in versions
        ]
    version_strings = re.findall(
        r"\bGLIBC_([\d.]+)", " ".join(names).replace("ABI_DT_RELR", "2.36")
    )
    return max(
        (tuple(map(int, version_string.split("."))) for version_string in version_strings),
        default=(),
    )


def enforce_glibc_version(directory: Path) -> None:
    """Raise `UserError` if a binary in `directory` requires a glibc above `MAX_GLIBC_VERSION`.

    Those in `_SYSTEM_LIBRARIES` are deleted instead, because the league's image provides them.
    """
    for path in sorted(filter(Path.is_file, directory.rglob("*"))):
        if (required_version := get_required_glibc_version(path)) <= MAX_GLIBC_VERSION:
            continue
        message = f"this system's {path.name} needs glibc {'.'.join(map(str, required_version))}"
        if path.name not in _SYSTEM_LIBRARIES:
            raise UserError(
                f"{message}, and leagues run 2.35: use conda-forge's Python, or Ubuntu 22.04"
            )
        log.info("%s, so the bundle will use the target system's copy", message)
        path.unlink()
