"""The hash of a source file follows its imports, whose parsed lists are cached on disk."""

import ast

import pytest

from agent2d_py.jit import source_hash


def compute_hash_without_memoization(path):
    source_hash._find_imported_files.cache_clear()
    return source_hash.hash_source_with_imports(path)


@pytest.fixture
def main_path(tmp_path, monkeypatch):
    monkeypatch.setenv("AGENT2D_CACHE", str(tmp_path / "cache"))
    for name in ("direct", "indirect", "unrelated"):
        (tmp_path / f"{name}.py").write_text("")
    (tmp_path / "main.py").write_text("def run():\n    if True: from . import direct\n")
    return tmp_path / "main.py"


def test_hash_follows_an_added_import_and_ignores_other_files(main_path):
    def is_hash_changed_by_writing(name, source):
        previous_hash = compute_hash_without_memoization(main_path)
        main_path.with_name(name).write_text(source)
        return compute_hash_without_memoization(main_path) != previous_hash

    assert not is_hash_changed_by_writing("indirect.py", "value = 1")
    assert is_hash_changed_by_writing("direct.py", "from .indirect import value")
    assert is_hash_changed_by_writing("indirect.py", "value = 2")
    assert not is_hash_changed_by_writing("unrelated.py", "value = 3")


def test_unchanged_files_are_not_parsed_again(main_path, monkeypatch):
    expected_hash = compute_hash_without_memoization(main_path)
    with monkeypatch.context() as patch:
        patch.delattr(ast, "parse")
        assert compute_hash_without_memoization(main_path) == expected_hash
