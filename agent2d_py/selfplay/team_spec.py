"""Team specifications for matches: their input files and launch commands."""

import dataclasses
import os
import re
import sys
import tempfile
from collections.abc import Callable, Iterable, Mapping
from enum import StrEnum
from pathlib import Path
from typing import Any

import msgspec
import yaml
from msgspec.structs import replace

from agent2d_py.agent.coach.coach_agent import COACH_CONFIG_PATH
from agent2d_py.core.errors import UserError
from agent2d_py.core.pitch import TEAM_SIZE
from agent2d_py.protocol.requests import MAX_TEAM_NAME_LENGTH
from agent2d_py.runtime.launcher import SAVE_TIMEOUT_SECONDS
from agent2d_py.selfplay.external.ports import LOOPBACK
from agent2d_py.selfplay.external.supervisor import ProgramSpec
from agent2d_py.selfplay.external.team_directory import list_external_team_files
from agent2d_py.selfplay.handicaps import PlayerHandicap
from agent2d_py.storage.atomic_write import write_atomic
from agent2d_py.storage.config_file import deep_merge, read_yaml
from agent2d_py.storage.package_data import get_package_data_directory, is_external_reference
from agent2d_py.tactics.config.play_models import MODEL_FILE
from agent2d_py.tactics.config.playbook_resolution import (
    DEFAULT_PLAYBOOK,
    DRILLS_MODEL,
    DRILLS_PLAYBOOK,
)
from agent2d_py.tactics.config.team_directory import get_absolute_path
from agent2d_py.tactics.team import DEFAULT_TEAM, Team, load_team

AGENT2D_COMMAND = (sys.executable, "-m", "agent2d_py")
_BUILD_DIRECTORIES = ("bin", "build", "src")
# Team-file keys whose files may depend on their location relative to each other.
LAYOUT_REFERENCE_KEYS = ("formation", "other_formations", "extensions", "files")
# Team-file keys whose files are self-contained.
STANDALONE_REFERENCE_KEYS = ("playbook", "play_models", "judge", "nets", "policies")


class TeamLaunchType(StrEnum):
    """The method by which a team is launched."""

    TEAM_FILE = "team file"
    # start HOST BASEDIR NUM PORT COACH_PORT, once per agent; the script chooses the team name
    LEAGUE_SCRIPT = "start"
    START_SCRIPT = "start.sh"  # start.sh -h HOST -p PORT -t NAME, once


class TeamSpec(msgspec.Struct, frozen=True):
    """One team of a `MatchSpec`. The default values specify the default team."""

    launch_type: TeamLaunchType = TeamLaunchType.TEAM_FILE
    path: Path | None = None  # a team file, or a directory with a start script
    name: str = ""  # overrides the team file's name
    changes: dict[str, Any] = {}  # overrides of the team file, in team-file structure
    embedded_files: dict[str, bytes] = {}  # file contents, by the name that the team refers to
    handicaps: tuple[PlayerHandicap, ...] = ()  # one per player, ordered by unum

    def apply_changes(self, changes: Mapping[str, Any]) -> "TeamSpec":
        """Return a copy with `changes`, in team-file structure, deep-merged into its overrides."""
        return replace(self, changes=deep_merge(self.changes, changes))

    def embed_net(self, net_key: str, model: bytes) -> "TeamSpec":
        """Return a copy that embeds the serialized `model` as the network `nets.<net_key>`."""
        name = f"new-{net_key}.npz"
        return replace(
            self.apply_changes({"nets": {net_key: name}}),
            embedded_files=self.embedded_files | {name: model},
        )

    def extract_files(self, directory: Path) -> "TeamSpec":
        """Write `embedded_files` under `directory`, and return a spec that refers to them."""
        path_by_name = {name: str(directory / name.lstrip("/")) for name in self.embedded_files}
        for name, content in self.embedded_files.items():
            write_atomic(Path(path_by_name[name]), content)
        changes = map_strings(self.changes, lambda name: path_by_name.get(name, name))
        path = self.path and Path(path_by_name.get(str(self.path), self.path))
        return replace(self, path=path, changes=changes, embedded_files={})

    def resolve_values(self) -> dict[str, Any]:
        """Return the team file's values merged with `changes`, with absolute paths of user files.

        Call `extract_files` first if the spec has `embedded_files`.
        """
        path = self.path or DEFAULT_TEAM
        is_default_team = path == DEFAULT_TEAM

        def resolve_reference(name: str) -> str:
            is_packaged_name = is_default_team and not is_external_reference(name)
            candidate_path = get_absolute_path(path.parent / name)
            is_user_path = not is_packaged_name and os.path.exists(candidate_path)  # noqa: PTH110
            return str(candidate_path) if is_user_path else name

        values = deep_merge({} if is_default_team else read_yaml(path) or {}, self.changes)
        reference_keys = (*LAYOUT_REFERENCE_KEYS, *STANDALONE_REFERENCE_KEYS)
        return map_references(values, reference_keys, resolve_reference)

    def load_team(self) -> Team:
        """Load the `Team` of a `TEAM_FILE` spec."""
        with tempfile.TemporaryDirectory(prefix="agent2d-") as temp_directory:
            extracted_spec = self.extract_files(Path(temp_directory))
            team = load_team(extracted_spec.path, extracted_spec.changes)
        return dataclasses.replace(team, name=self.name or team.name)

    def list_files(self) -> list[Path]:
        """List the team's input files on this machine."""
        if self.launch_type is not TeamLaunchType.TEAM_FILE:
            return list_external_team_files(Path(str(self.path)))
        team = self.load_team()
        # Embedded files were extracted to a temporary directory, which no longer exists.
        existing_files = [file for file in team.files if file.exists()]
        return [
            team.path,
            *existing_files,
            DEFAULT_TEAM,
            DEFAULT_PLAYBOOK,
            DRILLS_PLAYBOOK,  # the base of a format 1 playbook
            # Such a playbook loads this model in place of the packaged one.
            *([DRILLS_MODEL] if DRILLS_MODEL.with_name(MODEL_FILE) in team.files else []),
            COACH_CONFIG_PATH,
        ]

    def make_program_spec(
        self, port: int, temp_directory: Path, belief_directory: Path | None = None
    ) -> ProgramSpec:
        """Return the team's launch commands for the server at `port`.

        A `TEAM_FILE` team is extracted to `temp_directory`, and records to `belief_directory` if
        given.
        """
        directory, script = str(self.path), f"{self.path}/{self.launch_type}"
        if self.launch_type is TeamLaunchType.START_SCRIPT:
            return ProgramSpec(
                [[script, "-h", LOOPBACK, "-p", str(port), "-t", self.name]], directory
            )
        if self.launch_type is TeamLaunchType.LEAGUE_SCRIPT:
            agent_numbers = range(1, TEAM_SIZE + 2)
            ports = str(port), str(port + 2)
            return ProgramSpec(
                [
                    [script, LOOPBACK, directory, str(agent_number), *ports]
                    for agent_number in agent_numbers
                ],
                directory,
            )
        extracted_spec = self.extract_files(temp_directory)
        if not (config_path := extracted_spec.path) or extracted_spec.changes:
            write_atomic(
                config_path := temp_directory / "team.yaml",
                yaml.safe_dump(extracted_spec.resolve_values()).encode(),
            )
        command = [*AGENT2D_COMMAND, "team", "--host", LOOPBACK, "--port", str(port)]
        command += ["--coach-port", str(port + 2), "--config", str(config_path)]
        command += ["--name", self.name or temp_directory.name]
        command += ["--record", str(belief_directory)] if belief_directory else []
        return ProgramSpec(
            [command], ".", exit_timeout_seconds=SAVE_TIMEOUT_SECONDS if belief_directory else 1.0
        )


def map_strings(value: Any, transform: Callable[[str], object]) -> Any:
    """Return a copy of `value` with `transform` applied to each string that is not a dict key."""
    if isinstance(value, dict):
        return {key: map_strings(item, transform) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [map_strings(item, transform) for item in value]
    return transform(value) if isinstance(value, str) else value


def map_references(
    values: dict[str, Any], keys: Iterable[str], transform: Callable[[str], object]
) -> dict[str, Any]:
    """Return the team-file `values` with `transform` applied to each string under `keys`."""
    return values | {key: map_strings(values[key], transform) for key in keys if key in values}


def read_team_files(teams: Iterable[TeamSpec]) -> dict[str, bytes]:
    """Read the files of the `TEAM_FILE` `teams`, except package data, for a remote machine."""
    package_directories = (
        get_package_data_directory("formations"),
        get_package_data_directory("nets"),
        COACH_CONFIG_PATH.parent,
    )
    files = list_team_spec_files(
        team for team in teams if team.launch_type is TeamLaunchType.TEAM_FILE
    )
    user_files = [file for file in files if file.parent not in package_directories]
    # Unlike `Path.resolve`, `abspath` preserves symlinks.
    return {os.path.abspath(file): file.read_bytes() for file in user_files}  # noqa: PTH100


def list_team_spec_files(
    teams: Iterable[TeamSpec], list_files: Callable[[TeamSpec], list[Path]] = TeamSpec.list_files
) -> list[Path]:
    """List the files of `teams` by name, calling `list_files` once per distinct team.

    Teams are distinct if their `path` or the strings in their `changes` differ.
    """
    unique_teams = {}
    for team in teams:
        names: list[str] = []
        map_strings(team.changes, names.append)
        unique_teams[team.path, *names] = team
    files = {file for team in unique_teams.values() for file in list_files(team)}
    return sorted(files, key=lambda file: (file.name, file))


def _is_executable(path: Path) -> bool:
    return path.is_file() and os.access(path, os.X_OK | os.R_OK)


def make_team_spec(path: str | Path | None) -> TeamSpec:
    """Return the spec of `path`: a team file, a directory with a start script, or None."""
    path = Path(path).resolve() if path else None
    if path is None or not path.is_dir():
        return TeamSpec(TeamLaunchType.TEAM_FILE, path, load_team(path).name)
    launch_types = [
        launch_type
        for launch_type in (TeamLaunchType.LEAGUE_SCRIPT, TeamLaunchType.START_SCRIPT)
        if (path / launch_type).is_file()
    ]
    if not launch_types:
        raise UserError(f"{path}: the directory has neither `start` nor `start.sh`")
    if not _is_executable(path / launch_types[0]):
        raise UserError(f"{path / launch_types[0]}: not executable")
    name = next(part for part in reversed(path.parts) if part not in _BUILD_DIRECTORIES)
    return TeamSpec(
        launch_types[0], path, re.sub(r"[^-\w]", "_", name, flags=re.ASCII)[:MAX_TEAM_NAME_LENGTH]
    )


def _rename_team(team_spec: TeamSpec) -> TeamSpec | None:
    """Return `team_spec` with a suffixed name, or None if its script has no name option."""
    launch_type = (
        TeamLaunchType.START_SCRIPT
        if team_spec.launch_type is TeamLaunchType.LEAGUE_SCRIPT
        else team_spec.launch_type
    )
    if launch_type is TeamLaunchType.START_SCRIPT and not _is_executable(
        Path(str(team_spec.path), launch_type)
    ):
        return None
    suffix = "_3" if team_spec.name.endswith("_2") else "_2"
    return TeamSpec(
        launch_type, team_spec.path, team_spec.name[: MAX_TEAM_NAME_LENGTH - 2] + suffix
    )


def make_team_spec_pair(left: Path | None, right: Path | None) -> tuple[TeamSpec, TeamSpec]:
    """Return specs with distinct names for `left` and `right`.

    Each is a team file or a directory with a start script.
    """
    first = make_team_spec(left)
    second = first if right == left else make_team_spec(right)
    if first.name != second.name:
        return first, second
    if renamed_spec := _rename_team(second):
        return first, renamed_spec
    if renamed_spec := _rename_team(first):
        return renamed_spec, second
    if first.path == second.path:
        raise UserError(f"{first.path}: cannot play itself, because `start` takes no team name")
    return first, second  # each `start` chooses its name, which may differ from its directory's
