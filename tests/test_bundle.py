"""Bundle tests that need no packaging. `agent2d bundle` verifies the complete bundle itself."""

import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
import yaml
from policy_models import make_random_model

from agent2d_py.bundle import builder, file_audit, freezer
from agent2d_py.bundle.builder import build_bundle, copy_team_files, write_scripts
from agent2d_py.bundle.prebuilt import NOT_PREBUILT_MESSAGE
from agent2d_py.cli.bundle import bundle
from agent2d_py.core.errors import UserError
from agent2d_py.runtime import logger
from agent2d_py.storage import package_data
from agent2d_py.storage.package_data import get_package_data_directory
from agent2d_py.tactics.config import path_resolver
from agent2d_py.tactics.policy.layout import SLOT_NAMES
from agent2d_py.tactics.team import load_team

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="bundles are for Linux")


def test_every_imported_library_is_needed_by_players_or_excluded():
    """PyInstaller follows imports inside functions too, and would pack any installed extra."""
    source = "".join(path.read_text("utf-8") for path in freezer.PACKAGE_DIRECTORY.rglob("*.py"))
    matches = re.findall(
        r"^ *(?:from (\w+)\S* import |import (\w+)\S*(?: as | +#|$))", source, re.M
    )
    libraries = {"".join(match) for match in matches} - {"agent2d_py", *sys.stdlib_module_names}
    expected = {
        "cloudpickle",
        "llvmlite",
        "msgspec",
        "numpy",
        "psutil",
        "typer",
        "websockets",
        "yaml",
    }
    assert libraries - {*freezer._EXCLUDED_MODULES} == expected


def create_stub_bundle(directory):
    directory.mkdir()
    write_scripts(directory, "red-2", Path("team/it's $(mine).yaml"), "Côte d'Ivoire")
    return directory


def capture_agent_arguments(directory, script, *script_arguments):
    (directory / "agent").write_text('#!/bin/sh\nprintf "%s\\n" "$@"\n')
    (directory / "agent").chmod(0o755)
    process = subprocess.run(
        [directory / script, *script_arguments], capture_output=True, text=True, cwd="/"
    )
    return process.stdout.splitlines() or process.returncode


def test_start_scripts_follow_league_conventions(tmp_path):
    directory = create_stub_bundle(tmp_path / "with space")
    common_arguments = ["--name=red-2", "--config=team/it's $(mine).yaml"]
    goalie_arguments = ["player", "--unum", "1", "--goalie", "--host=h", *common_arguments]
    assert capture_agent_arguments(directory, "start", "h", "/elsewhere", "1") == goalie_arguments
    coach_arguments = ["coach", "--host=h", "--port=7000", "--coach-port=7002", *common_arguments]
    assert (
        capture_agent_arguments(directory, "start", "h", ".", "12", "7000", "7002")
        == coach_arguments
    )
    challenge_arguments = ["player", "--unum", "5", "--host=h", "--name=Mixed", common_arguments[1]]
    assert (
        capture_agent_arguments(directory, "start_challenge", "h", ".", "5", "Mixed")
        == challenge_arguments
    )
    assert capture_agent_arguments(directory, "start_challenge", "h", ".", "5") == 2
    assert capture_agent_arguments(directory, "start", "h", ".", "11")[:4] == [
        "player",
        "--unum",
        "11",
        "--host=h",
    ]
    assert capture_agent_arguments(directory, "start", "h", ".", "12")[0] == "coach"
    assert (
        capture_agent_arguments(directory, "start", "h", ".", "13")
        == capture_agent_arguments(directory, "start.sh", "-p")
        == 2
    )
    team_arguments = [
        "team",
        "--host=localhost",
        "--port=7000",
        "--name=Other",
        common_arguments[1],
    ]
    assert (
        capture_agent_arguments(directory, "start.sh", "-p", "7000", "-t", "Other")
        == team_arguments
    )
    assert yaml.safe_load((directory / "team.yml").read_text()) == {"country": "cotedivoire"}


def test_kill_script_terminates_only_its_own_agents(tmp_path):
    own_bundle, other_bundle = (
        create_stub_bundle(tmp_path / "ours"),
        create_stub_bundle(tmp_path / "twin"),
    )
    shutil.copy(shutil.which("cat"), own_bundle / "agent")
    (other_bundle / "agent").hardlink_to(own_bundle / "agent")
    with (
        subprocess.Popen(["./agent"], cwd=own_bundle, stdin=subprocess.PIPE) as own_agent,
        subprocess.Popen(["./agent"], cwd=other_bundle, stdin=subprocess.PIPE) as other_agent,
        subprocess.Popen(["cat"], cwd=own_bundle, stdin=subprocess.PIPE) as unrelated_process,
    ):
        subprocess.run([own_bundle / "kill"], check=True, cwd="/")
        assert (
            own_agent.poll() == -15
            and other_agent.poll() is None
            and unrelated_process.poll() is None
        )


def test_team_files_are_copied_and_absolute_paths_rejected(tmp_path):
    (tmp_path / "my team").mkdir()
    team_file, formation = tmp_path / "my team" / "team.yaml", tmp_path / "wide.yaml"
    shutil.copy(get_package_data_directory("formations") / "4-3-3.yaml", formation)
    team_file.write_text("formation: ../wide.yaml\n")
    copied_path = copy_team_files(load_team(team_file), tmp_path / "copy")
    assert (tmp_path / "copy" / "wide.yaml").is_file()
    assert load_team(copied_path).params.tobytes() == load_team(team_file).params.tobytes()
    team_file.write_text(f"formation: {formation}\n")
    with pytest.raises(UserError, match="relative path"):
        copy_team_files(load_team(team_file), tmp_path / "again")


def test_non_bundle_directory_is_not_overwritten(tmp_path):
    (tmp_path / "Mine").mkdir()
    (tmp_path / "Mine" / "start").write_text("my own")
    with pytest.raises(UserError, match="not an unmodified bundle"):
        build_bundle(load_team(), "Mine", "unknown", tmp_path)
    assert (tmp_path / "Mine" / "start").read_text() == "my own"


def test_only_unedited_bundle_of_same_team_is_replaced(tmp_path, monkeypatch):
    def freeze_stub(_team_file, _libraries, temporary_directory):
        (temporary_directory / "agent" / "lib").mkdir(parents=True)
        return temporary_directory / "agent"

    def build_test_bundle(docker=False):
        return build_bundle(
            load_team(team_file), "My+Team", "United States", output_directory, docker
        )

    monkeypatch.setattr(builder, "freeze_program", freeze_stub)
    monkeypatch.setattr(builder, "_run_smoke_test", lambda *_: None)
    team_file, output_directory = tmp_path / "team.yaml", tmp_path / "out"
    team_file.write_text("name: One\n")
    assert (
        build_test_bundle()
        == build_test_bundle()
        == (output_directory / "My+Team", output_directory / "Binary_My+Team.tar.gz")
    )
    with tarfile.open(build_test_bundle(docker=True)[1]) as archive:
        assert Path(archive.name) == output_directory / "my-team.tar.gz"
        assert archive.extractfile("my-team/team.yml").read() == b"---\ncountry: unitedstates\n"
        assert archive.getmember("my-team/start_challenge").mode == 0o755
    for edited_path in (team_file, output_directory / "My+Team" / "start"):
        original_text = edited_path.read_text()
        edited_path.write_text(original_text + "# changed\n")
        with pytest.raises(UserError, match="move it away"):
            build_test_bundle()
        edited_path.write_text(original_text)


def test_bundle_includes_extension_dependencies_only(tmp_path):
    files = {
        "team.yaml": "extensions: [mine.py]\n",
        "mine.py": "import helper\n\ndef act(player): ...\n",
        "helper.py": "import colorsys\nNAME = 'data/weights.txt'\n",
        "data/weights.txt": "1 2 3",
        "notes.md": "private",
    }
    (tmp_path / "team" / "data").mkdir(parents=True)
    for name, text in files.items():
        (tmp_path / "team" / name).write_text(text)
    copied_team = load_team(
        copy_team_files(load_team(tmp_path / "team" / "team.yaml"), tmp_path / "copy")
    )
    copied_names = {
        str(path.relative_to(tmp_path / "copy")) for path in tmp_path.glob("copy/**/*.*")
    }
    assert (
        copied_names == set(files) - {"notes.md"}
        and "colorsys" in copied_team.dependencies.libraries
    )
    with pytest.raises(UserError, match="imports torch"):
        freezer.freeze_program(copied_team.path, ["torch.nn"], tmp_path)


def write_team(directory, files, team_settings=""):
    for name, text in {"team.yaml": f"extensions: [mine.py]\n{team_settings}", **files}.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)
    return directory / "team.yaml"


@pytest.fixture
def run_bundle_command(tmp_path, monkeypatch, capsys):
    """A function that runs `agent2d bundle` without PyInstaller.

    It returns the printed and the archived file names.
    """

    def freeze_stub(_team_file, _libraries, temporary_directory):
        (temporary_directory / "agent" / "lib").mkdir(parents=True)
        return temporary_directory / "agent"

    def run_command(team_file):
        bundle(tmp_path / "out", "Mine", team_file)
        printed_names = {line.strip() for line in capsys.readouterr().out.splitlines()[1:-3]}
        with tarfile.open(tmp_path / "out" / "Binary_Mine.tar.gz") as archive:
            archived_names = {e.name.removeprefix("Mine/") for e in archive if e.isfile()}
        return printed_names, archived_names

    monkeypatch.setattr(builder, "freeze_program", freeze_stub)
    monkeypatch.setattr(builder, "_run_smoke_test", lambda copy, *_: (copy / "log").touch())
    monkeypatch.setattr(file_audit, "DRY_RUN_CYCLES", 20)
    monkeypatch.setattr(logger, "configure_logging", lambda: None)
    return run_command


PREAMBLE = "from pathlib import Path\nHERE = Path(__file__).parent\n"


@pytest.mark.parametrize(
    ("statement", "name"),
    [
        ("if False: open('private.txt')", "private.txt"),
        ("PATTERN = 'notes/*.md'", "notes/plan.md"),
        ("UNUSED = '../outside.txt'", "../outside.txt"),
        ("if __name__ == '__main__': import trainer", "trainer.py"),
        ("open(HERE / 'debug.log', 'a+').close()", "debug.log"),
    ],
)
def test_referenced_but_unread_file_is_rejected_unless_listed(
    tmp_path, run_bundle_command, statement, name
):
    files = {"mine.py": f"{PREAMBLE}{statement}\ndef act(player): ...\n", name: "1"}
    with pytest.raises(UserError, match=f"cycles: {re.escape(name)}\\. .* `files`"):
        run_bundle_command(write_team(tmp_path / "team", files))
    assert not list((tmp_path / "out").iterdir())
    printed_names, _ = run_bundle_command(write_team(tmp_path / "team", files, f"files: [{name}]"))
    assert f"team/{name.removeprefix('../')}" in printed_names


def test_bundle_contains_and_prints_only_used_files(tmp_path, run_bundle_command, monkeypatch):
    source = f"""{PREAMBLE}import helper
FORMATION = 'wide.yaml'
def act(player):
    (HERE / f'data/{{player.unum}}.txt').read_text()
    (HERE / 'debug.log').write_text('output')
def coach(bench):
    (HERE / 'types.csv').read_text()
"""
    files = {"mine.py": source, "helper.py": "", "types.csv": "", "tables/late.csv": ""}
    files |= {"wide.yaml": (get_package_data_directory("formations") / "4-3-3.yaml").read_text()}
    files |= {f"data/{unum}.txt": "" for unum in range(1, 12)}
    settings = "formation: wide.yaml\nfiles: [tables]"
    write_team(tmp_path / "team", files | {"notes.md": "private"}, settings)
    monkeypatch.chdir(tmp_path / "team")
    printed_names, archived_names = run_bundle_command(Path("team.yaml"))
    team_names = {name.removeprefix("team/") for name in archived_names if name.startswith("team/")}
    assert team_names == {"team.yaml", *files}
    assert printed_names <= archived_names and "log" not in archived_names
    assert all(name.startswith("lib/") for name in archived_names - printed_names)
    assert "lib/agent2d_py/nets/judge.npz" in printed_names
    assert "lib/agent2d_py/agent/coach/coach.yaml" in archived_names
    unused_names = {"nets/markov.npz", "formations/4-3-3-overload.yaml"}
    assert not {f"lib/agent2d_py/{name}" for name in unused_names} & archived_names


MATCH_SCRIPT = """
import sys
from contextlib import nullcontext
from pathlib import Path

if sys.argv[1] == "store":
    from agent2d_py.bundle.dry_run import export_compiled_kernels
else:
    from agent2d_py.bundle.prebuilt import install_prebuilt_kernels

    sys.modules["numba"] = None  # as in a bundle, which lacks it
    install_prebuilt_kernels(Path(sys.argv[2]))
    export_compiled_kernels = lambda _: nullcontext()

with export_compiled_kernels(Path(sys.argv[2])):
    from agent2d_py.core.geometry import norm, from_polar
    from agent2d_py.selfplay.match import play_match
    from agent2d_py.tactics.team import load_team

    team = load_team(Path(sys.argv[2], "team.yaml"))
    frames = play_match(team, load_team(), cycles=100).game.frames
    print(frames["ball"].tolist(), from_polar(2.0, 30.0), from_polar(1.0, 45.0))
print(norm(3, 4), "numba.core.dispatcher" in sys.modules, file=sys.stderr)
"""


def test_prebuilt_kernels_reproduce_match_without_numba(tmp_path):
    """One team has a sampling policy in each slot."""
    for slot in SLOT_NAMES:
        (tmp_path / f"{slot}.npz").write_bytes(make_random_model(slot).to_bytes())
    entries = [{"net": f"{slot}.npz"} for slot in SLOT_NAMES]
    (tmp_path / "team.yaml").write_text(f"policies: {entries}")

    def run_script(mode):
        command = [sys.executable, "-c", MATCH_SCRIPT, mode, tmp_path]
        process = subprocess.run(
            command, cwd=Path(__file__).parents[1], capture_output=True, text=True
        )
        assert process.returncode == 0, process.stderr
        return process

    jit_run, prebuilt_run = run_script("store"), run_script("load")
    assert prebuilt_run.stdout == jit_run.stdout and len(jit_run.stdout) > 1000
    assert (
        prebuilt_run.stderr == f"agent2d_py.core.geometry.norm {NOT_PREBUILT_MESSAGE}\n5.0 False\n"
    )


def test_library_needing_newer_glibc_is_omitted_or_rejected(tmp_path, monkeypatch):
    monkeypatch.setattr(freezer, "MAX_GLIBC_VERSION", (2, 1))
    (tmp_path / "notes.txt").write_text("GLIBC_2.99")
    shutil.copy(shutil.which("cat"), tmp_path / "libstdc++.so.6")
    freezer.enforce_glibc_version(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]
    shutil.copy(shutil.which("cat"), tmp_path / "libpython.so")
    with pytest.raises(UserError, match=r"libpython\.so needs glibc 2\."):
        freezer.enforce_glibc_version(tmp_path)


def test_user_files_in_package_data_directory_are_copied(tmp_path, monkeypatch):
    formation_directory = tmp_path / "formations"
    for destination in (formation_directory, formation_directory / "mine"):
        shutil.copytree(get_package_data_directory("formations"), destination)
    (tmp_path / "nets").symlink_to(get_package_data_directory("nets"))
    for module in (builder, package_data, path_resolver):
        monkeypatch.setattr(module, "get_package_data_directory", lambda name: tmp_path / name)
    (tmp_path / "top.yaml").write_text("formation: formations/4-3-3.yaml\n")
    copy_team_files(load_team(tmp_path / "top.yaml"), tmp_path / "first")
    assert (tmp_path / "first" / "formations" / "4-3-3.yaml").is_file()
    copy_team_files(load_team(formation_directory / "mine" / "team.yaml"), tmp_path / "second")
    assert (tmp_path / "second" / "playbook.yaml").is_file()
    # resolves to a packaged formation
    (tmp_path / "top.yaml").write_text("formation: mine/4-3-3.yaml\n")
    copied_path = copy_team_files(load_team(tmp_path / "top.yaml"), tmp_path / "fourth")
    assert list(copied_path.parent.iterdir()) == [copied_path]
    (tmp_path / "top.yaml").write_text(f"formation: {formation_directory / '4-3-3.yaml'}\n")
    with pytest.raises(UserError, match="relative path"):
        copy_team_files(load_team(tmp_path / "top.yaml"), tmp_path / "third")
