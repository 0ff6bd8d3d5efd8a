"""Loading and execution of recipes: YAML files whose `kind` selects a module.

Each such module defines `run_experiment(recipe, run)`, where the type of `recipe` is the schema of
all other keys. The function passes output files to `run.stage_result` and returns metrics:
JSON-serializable values or output paths. If the results depend on files that no key names, the
module also defines `list_input_files(recipe, run)`. If it defines `get_input_team(recipe, run)`,
the result replaces `run.team` before any of the team's files is read.
"""

import importlib
import json
import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from types import ModuleType
from typing import Any, NamedTuple, TypeVar, get_type_hints

import yaml

from agent2d_py.core.errors import UserError
from agent2d_py.core.extras import explain_missing_module
from agent2d_py.jit.cache import PACKAGE_DIRECTORY
from agent2d_py.jit.processor_target import get_processor_target
from agent2d_py.learn.recipe_migration import MIGRATIONS
from agent2d_py.logs.discovery import compute_log_digests, find_logs
from agent2d_py.logs.game import Game
from agent2d_py.logs.reader import map_game_logs
from agent2d_py.selfplay.file_change_detector import FileChangeDetector
from agent2d_py.selfplay.jobs import Workers
from agent2d_py.selfplay.team_spec import TeamSpec, map_strings
from agent2d_py.storage.atomic_write import PROVENANCE_DIRECTORY, ResultWriter, wrap_os_errors
from agent2d_py.storage.config_file import parse_yaml, read_yaml, validate_config
from agent2d_py.storage.package_data import get_package_data_directory
from agent2d_py.storage.team_outputs import is_team_output
from agent2d_py.tactics.team import DEFAULT_TEAM

T = TypeVar("T")


class RecipeKindSpec(NamedTuple):
    """Static description of a recipe kind, available without importing its module."""

    module: str  # relative to `agent2d_py.learn`
    result_patterns: tuple[str, ...] = ()  # glob patterns of its output files, except METRICS_FILE
    input_option: str = ""  # the input option that it accepts: --server or --logs
    extendable_keys: tuple[str, ...] = ()  # keys that may change when an existing run is extended
    # the team options that it accepts
    team_options: tuple[str, ...] = ("--team",)
    # `module:class` of the schema, if that can be validated before the slow import of torch
    schema: str = ""

    @property
    def options(self) -> tuple[str, ...]:
        """The options that the kind accepts, of those that not every kind does."""
        return (*self.team_options, *filter(None, [self.input_option]))


_WITH_OPPONENTS = ("--team", "--opponent")
RECIPE_KINDS = {
    "ablations": RecipeKindSpec("experiments.ablations", extendable_keys=("matches",)),
    "scenes": RecipeKindSpec(
        "scenes.recipe", ("team-*.yaml",), "--logs", ("check_batches",), _WITH_OPPONENTS
    ),
    "ranking": RecipeKindSpec(
        "experiments.league_ranking", (), "--server", ("matches", "server_matches")
    ),
    "beliefs": RecipeKindSpec("beliefs", ("team.yaml",)),
    "improve": RecipeKindSpec(
        "improve.recipe",
        ("team.yaml", "judge.npz", "rating.png", "round-*"),
        extendable_keys=("rounds", "test_matches"),
        schema="improve.league:LeagueTrainingRecipe",
        team_options=_WITH_OPPONENTS,
    ),
    "markov": RecipeKindSpec(
        "markov.recipe", ("markov.npz", "calibration.png"), "--logs", ("matches", "held_out")
    ),
    "markov-check": RecipeKindSpec(
        "experiments.markov_check", ("calibration.png",), "--logs", team_options=()
    ),
    "markov-logs": RecipeKindSpec("markov.from_logs", ("markov.npz",), "--logs", team_options=()),
    "opponent-passes": RecipeKindSpec(
        "passes.opponents",
        ("opponents.npz",),
        "--logs",
        team_options=(),
        schema="passes.config:OpponentPassRecipe",
    ),
    "pass-check": RecipeKindSpec(
        "experiments.pass_check", (), "--server", schema="passes.config:PassCheckRecipe"
    ),
    "pass-nets": RecipeKindSpec(
        "passes.recipe",
        ("receivers.npz", "best_pass.npz", "forwards.npz", "team.yaml"),
        "--server",
        ("play_matches",),
        schema="passes.config:PassNetsRecipe",
    ),
    "pass-prediction": RecipeKindSpec(
        "passes.iterative_self_play",
        (
            "forwards.npz",
            "NN*-seed*.npz",
            "examples.npz",
            "tables.md",
            "learning_curves.png",
            "team.yaml",
        ),
        "--server",
        schema="passes.config:PassPredictionRecipe",
    ),
    "pipeline": RecipeKindSpec(
        "pipeline.recipe",
        ("team.yaml", "report.html", "progress.json"),
        extendable_keys=("skip",),
        team_options=_WITH_OPPONENTS,
    ),
    "receivers": RecipeKindSpec(
        "passes.receivers",
        ("receivers.npz", "best_pass.npz", "team.yaml"),
        "--server",
        schema="passes.config:ReceiverRecipe",
    ),
    "ppo": RecipeKindSpec(
        "ppo.recipe",
        ("team.yaml", "policy-*.npz", "runs.npz", "cuts.npz", "checkpoint.npz"),
        extendable_keys=(
            *("minutes", "iterations", "learning_rate", "test_episodes"),
            *("max_kl", "min_entropy", "max_rating_drop", "vector_env"),
        ),
        schema="ppo.config:PpoRecipe",
        team_options=_WITH_OPPONENTS,
    ),
    "playbook": RecipeKindSpec(
        "set_plays.playbook_recipe",
        ("playbook.yaml", "team.yaml"),
        "--logs",
        ("configurations", "test"),
        team_options=_WITH_OPPONENTS,
    ),
    "set-plays": RecipeKindSpec(
        "set_plays.recipe", ("set_plays.npz", "team.yaml"), schema="set_plays.config:SetPlayRecipe"
    ),
}
RECIPE_DIRECTORY = "training"  # package data directory of the recipes
METRICS_FILE = "figures.json"
EVENT_DIRECTORY = "tensorboard"  # learning curves
TEAM_FILES_DIRECTORY = Path("team-files")  # copies of the user's files that team files refer to


@dataclass(frozen=True)
class Run:
    """Execution context of a recipe: all inputs other than the recipe's own keys."""

    path: Path  # the recipe file; file references in it are relative to its directory
    out: Path  # output directory
    workers: Workers = field(default_factory=Workers)
    server: Path | None = None  # rcssserver executable, for recipes that accept --server
    logs: Sequence[Path] = ()  # game logs or log directories, for recipes that accept --logs
    team: TeamSpec = field(default_factory=TeamSpec)  # from --team; the default team without it
    opponents: Sequence[TeamSpec] = ()  # from --opponent; they inherit nothing from `team`
    # Detects changes to the files that the run's stages have read.
    guard: FileChangeDetector = field(default_factory=FileChangeDetector, compare=False)
    # Writes output files, with a provenance record of the run's inputs.
    writer: ResultWriter = field(default_factory=ResultWriter, compare=False)
    staged_results: dict[str, bytes] = field(default_factory=dict, init=False, compare=False)

    def write(self, name: str, content: bytes) -> Path:
        """Write `content` to the file `name` in the output directory, and return its path."""
        self.writer.write(self.out / name, content)
        return self.out / name

    def stage_result(self, name: str, content: bytes) -> Path:
        """Buffer `content` until `publish_results`, and return the output path of `name`."""
        self.staged_results[name] = content
        return self.out / name

    def publish_results(self) -> None:
        """Write the buffered results. Call it only when their stage has succeeded."""
        self.writer.check_paths_writable(*(self.out / name for name in self.staged_results))
        for name, content in self.staged_results.items():
            self.write(name, content)
        self.staged_results.clear()


class LoadedRecipe(NamedTuple):
    """A validated recipe, and the module that runs it."""

    kind: str
    module: ModuleType
    values: dict[str, Any]  # as read from YAML, with absolute paths
    recipe: Any  # an instance of `get_recipe_schema(module)`


def find_recipe_file(path: Path) -> Path:
    """Return `path` if it exists, or else the packaged recipe that `[training/]NAME` denotes."""
    packaged_path = get_package_data_directory(RECIPE_DIRECTORY) / path.name
    is_packaged_name = path.parent in (Path(), Path(RECIPE_DIRECTORY))
    if is_packaged_name and not os.path.lexists(path) and os.path.lexists(packaged_path):
        return packaged_path
    return path


def get_recipe_schema(module: ModuleType) -> Any:
    """Return the annotated type of the `recipe` parameter of `module.run_experiment`."""
    return get_type_hints(module.run_experiment)["recipe"]


def load_recipe(run: Run, changes: Sequence[str] = ()) -> LoadedRecipe:
    """Read and validate the recipe `run.path`. Each `key=value` of `changes` overrides a key."""
    values = read_yaml(run.path)
    kind = values.pop("kind", None) if isinstance(values, dict) else None
    if not isinstance(kind, str) or kind not in (*RECIPE_KINDS, *MIGRATIONS):
        raise UserError(
            f"{run.path}: `kind` must be one of {', '.join(RECIPE_KINDS)}; got {kind!r}"
        )
    values = resolve_file_references(values, run.path.parent)
    for change in changes:
        _apply_override(values, change)
    if migration := MIGRATIONS.get(kind):
        kind = migration.kind
        values = migration.convert_values(values, run.path)
    _check_options_accepted(kind, run)
    with explain_missing_module("training", "train"):
        if schema_name := RECIPE_KINDS[kind].schema:
            validate_config(values, resolve_name(f"agent2d_py.learn.{schema_name}"), run.path)
        module = importlib.import_module(f"agent2d_py.learn.{RECIPE_KINDS[kind].module}")
    return LoadedRecipe(
        kind, module, values, validate_config(values, get_recipe_schema(module), run.path)
    )


def _check_options_accepted(kind: str, run: Run) -> None:
    value_by_option = {
        "--server": run.server,
        "--logs": run.logs,
        "--team": run.team != TeamSpec(),
        "--opponent": run.opponents,
    }
    for option, value in value_by_option.items():
        if value and option not in RECIPE_KINDS[kind].options:
            supported_kinds = ", ".join(
                name for name, kind_spec in RECIPE_KINDS.items() if option in kind_spec.options
            )
            raise UserError(f"{run.path}: {option} is only for the kinds {supported_kinds}")


def run_recipe(run: Run, changes: Sequence[str] = ()) -> dict[str, Any]:
    """Run the recipe, write its metrics to `METRICS_FILE`, and return them.

    Each `key=value` of `changes` overrides a key.
    """
    kind, module, values, recipe = load_recipe(run, changes)
    if hasattr(module, "get_input_team"):
        run = replace(run, team=module.get_input_team(recipe, run))
    input_files = (
        module.list_input_files(recipe, run) if hasattr(module, "list_input_files") else []
    )
    run = replace(
        run, guard=FileChangeDetector(), writer=_make_result_writer(kind, values, input_files, run)
    )
    with wrap_os_errors(run.out):
        run.out.mkdir(parents=True, exist_ok=True)
    run.writer.check_paths_writable(*_list_existing_results(kind, run.out))
    get_source_commit()
    try:
        metrics: dict[str, Any] = module.run_experiment(recipe, run)
    except UserError as error:  # attribute errors in changes to the default team to the recipe
        raise UserError(str(error).replace(f"{DEFAULT_TEAM}:", f"{run.path}: `team`:")) from error
    stored_metrics = metrics | {"processor_target": get_processor_target()}
    text = json.dumps(stored_metrics, indent=2, default=lambda path: str(path.relative_to(run.out)))
    run.stage_result(METRICS_FILE, f"{text}\n".encode())
    run.publish_results()
    return _convert_paths_to_strings(metrics)


def _list_existing_results(kind: str, directory: Path) -> list[Path]:
    patterns = (*RECIPE_KINDS[kind].result_patterns, METRICS_FILE, f"{TEAM_FILES_DIRECTORY}/**/*")
    return [
        path
        for pattern in patterns
        for path in directory.glob(pattern)
        if not path.is_dir()
        and path.parent.name not in (PROVENANCE_DIRECTORY, "__pycache__")
        and not is_team_output(path)
    ]


def _convert_paths_to_strings(metrics: dict[str, Any]) -> dict[str, Any]:
    converted_metrics = dict(metrics)
    for key, value in metrics.items():
        if isinstance(value, dict):
            converted_metrics[key] = _convert_paths_to_strings(value)
        elif isinstance(value, Path):
            converted_metrics[key] = str(value)
    return converted_metrics


def read_logs(logs: Sequence[Path], extract_data: Callable[[Game], T], run: Run) -> list[T]:
    """Return `extract_data(game)` for each usable file in `logs`; report skipped logs on stderr."""
    errors: list[str] = []
    results = [
        result for _, result in map_game_logs(logs, extract_data, errors, run.workers.local_count)
    ]
    print(*(f"left out {error}\n" for error in errors), sep="", end="", file=sys.stderr)
    return results


def _make_result_writer(
    kind: str, values: dict[str, Any], input_files: list[Path], run: Run
) -> ResultWriter:
    """Create a writer whose inputs are the recipe's `values`, `input_files` and those of `run`."""
    input_value_by_key = {
        key: values[key] for key in sorted(values) if key not in RECIPE_KINDS[kind].extendable_keys
    }
    input_value_by_key = map_strings(
        input_value_by_key, lambda text: Path(text) if _is_absolute_file_path(text) else text
    )
    digests = compute_log_digests(find_logs(run.logs))
    # A run without team options has no entry for them, like the provenance records of 0.3.0.
    teams = [run.team, *run.opponents] if run.opponents or run.team != TeamSpec() else []
    team_inputs = map(_list_team_inputs, teams)
    return ResultWriter(
        kind, input_value_by_key, input_files, digests, str(run.server), *team_inputs
    )


def _list_team_inputs(team_spec: TeamSpec) -> list[object]:
    files = [path for path in team_spec.list_files() if not is_team_output(path)]
    return [team_spec.changes, team_spec.embedded_files, files]


def _is_absolute_file_path(text: str) -> bool:
    return Path(text).is_absolute() and os.path.isfile(text)  # noqa: PTH113 (never raises)


def resolve_file_references(values: Any, directory: Path) -> Any:
    """Replace each string in `values` that names a file in `directory` by its absolute path."""

    def resolve_reference(name: str) -> str:
        is_file = os.path.isfile(directory / name)  # noqa: PTH113 (never raises)
        return str((directory / name).absolute()) if is_file else name

    return map_strings(values, resolve_reference)


def _apply_override(values: Any, override: str) -> None:
    dotted_key, separator, text = override.partition("=")
    *parents, key = dotted_key.split(".")
    for parent in parents:
        values = values.setdefault(parent, {}) if isinstance(values, dict) else None
    if not separator or not isinstance(values, dict):
        raise UserError(f"--set {override}: expected KEY=VALUE, with a key of the recipe")
    try:
        values[key] = resolve_file_references(parse_yaml(text.encode()), Path())
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise UserError(f"--set {override}: the value is not valid YAML") from error


@cache
def get_source_commit() -> str:
    """Return the source commit at the first call, or `unknown` outside a Git checkout."""
    git_command = [
        "git",
        f"--git-dir={PACKAGE_DIRECTORY.parent / '.git'}",
        f"--work-tree={PACKAGE_DIRECTORY.parent}",
    ]
    try:
        command = [*git_command, "describe", "--always", "--dirty"]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return "unknown"
