"""Content hash of a source file and the package files that it imports."""

import ast
import hashlib
import json
from functools import cache
from pathlib import Path

from agent2d_py.jit.cache import PACKAGE_DIRECTORY, load_cache_entry, store_cache_entry

ImportedName = tuple[int, str]  # the number of leading dots, and the dotted name


def _parse_imported_names(source: bytes) -> list[ImportedName]:
    """Return the names that `source` imports at any nesting level, which may not be modules."""
    nodes: list[ast.AST] = [ast.parse(source)]
    names = []
    for node in nodes:  # breadth-first search over statements: the loop appends to `nodes`
        for field_name in ("body", "orelse", "finalbody", "handlers", "cases"):
            nodes += getattr(node, field_name, ())
        if isinstance(node, ast.Import):
            names += [(0, alias.name) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            prefix = f"{node.module}." if node.module else ""
            names.append((node.level, node.module or ""))
            names += [(node.level, prefix + alias.name) for alias in node.names]
    return names


def _load_imported_names(source: bytes) -> list[ImportedName]:
    """Return `_parse_imported_names(source)`, from the disk cache if possible."""
    digest = hashlib.sha256(_read_own_source() + source).hexdigest()[:20]
    entry_name = f"{digest}.imports"
    if content := load_cache_entry(entry_name):
        return [(level, name) for level, name in json.loads(content)]
    names = _parse_imported_names(source)
    store_cache_entry(entry_name, json.dumps(names).encode())
    return names


@cache
def _read_own_source() -> bytes:
    return Path(__file__).read_bytes()


@cache
def _find_module_file(root: Path, dotted_name: str) -> Path | None:
    path = (root / dotted_name.replace(".", "/")).with_suffix(".py")
    return path if path.is_file() else None


@cache
def _find_imported_files(source_path: Path) -> list[Path]:
    """Return this package's files that `source_path` imports directly, at any nesting level."""
    package_parent = PACKAGE_DIRECTORY.parent
    files = (
        _find_module_file(source_path.parents[level - 1] if level else package_parent, name)
        for level, name in _load_imported_names(source_path.read_bytes())
    )
    return [file for file in files if file]


def hash_source_with_imports(source_path: Path) -> str:
    """Return a digest of `source_path` and of its transitive imports from this package."""
    files = [source_path]
    visited_files = {source_path}
    for file in files:
        for imported_file in _find_imported_files(file):
            if imported_file not in visited_files:
                visited_files.add(imported_file)
                files.append(imported_file)
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:20]
