"""Recipes write relocatable results, and none from a stage that fails."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from agent2d_py.bundle.builder import copy_team_files
from agent2d_py.core.errors import UserError
from agent2d_py.jit.processor_target import get_processor_target
from agent2d_py.learn.black_box import optimizers
from agent2d_py.learn.improve import league, training_matches
from agent2d_py.learn.improve import recipe as improve
from agent2d_py.learn.recipes import Run, load_recipe, run_recipe
from agent2d_py.learn.scenes import recipe as scenes
from agent2d_py.learn.team_files import stage_team_file
from agent2d_py.selfplay.jobs import Workers
from agent2d_py.selfplay.team_spec import TeamSpec
from agent2d_py.storage.package_data import get_package_data_directory
from agent2d_py.tactics.team import load_team

TRAINING_DIRECTORY = Path(__file__).parents[2] / "training"
SMALL_CHANGES = {
    "improve": ["matches=2", "gate_matches=2", "cycles=60", "schedule.steps=2"],
    "duels": ["only=[goalie]", "generations=1", "population=4", "batch=2", "check_batches=1"],
    "tuning": ["rounds=1", "matches=2", "test_matches=0", "cycles=60"],
}


def run_small_recipe(name, output_directory, *changes):
    run = Run(TRAINING_DIRECTORY / f"{name}.yaml", output_directory, Workers(1))
    return run_recipe(run, [*SMALL_CHANGES[name], *changes])


def list_result_files(output_directory):
    return sorted(path.name for path in output_directory.iterdir() if path.is_file())


@pytest.mark.parametrize(
    ("name", "team_file"), [("improve", "team.yaml"), ("duels", "team-goalie.yaml")]
)
def test_results_can_be_moved_and_bundled_without_the_inputs(tmp_path, name, team_file):
    formation = Path(
        shutil.copy(get_package_data_directory("formations") / "4-3-3.yaml", tmp_path / "mine.yaml")
    )
    run_small_recipe(name, tmp_path / "out", f"team.formation={formation}")
    formation.unlink()
    moved_directory = (tmp_path / "out").rename(tmp_path / "moved")
    for result_path in list_result_files(moved_directory):
        assert str(tmp_path).encode() not in (moved_directory / result_path).read_bytes()
    team = load_team(copy_team_files(load_team(moved_directory / team_file), tmp_path / "bundle"))
    assert team.roles == load_team(changes={"formation": "4-3-3.yaml"}).roles


def test_staged_team_file_includes_extension_modules_and_listed_directories(tmp_path):
    inputs = {"code/mine.py": "import helper", "code/helper.py": "", "tables/deep/a.csv": ""}
    for name, text in inputs.items():
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "in" / name).write_text(text)
    changes = {
        "extensions": [str(tmp_path / "in/code/mine.py")],
        "files": [str(tmp_path / "in/tables")],
        "formation": "4-3-3.yaml",
    }
    run = Run(TRAINING_DIRECTORY, tmp_path / "out")
    stage_team_file(run, "team.yaml", TeamSpec(changes=changes))
    run.publish_results()
    shutil.rmtree(tmp_path / "in")
    own_files = {
        path for path in load_team(run.out / "team.yaml").files if tmp_path in path.parents
    }
    assert own_files == {run.out / "team-files" / name for name in inputs}


def _stage_and_reload(team_spec, directory, **results):
    run = Run(TRAINING_DIRECTORY, directory)
    for name, content in results.items():
        run.stage_result(f"{name}.npz", content)
    stage_team_file(run, "team.yaml", team_spec)
    run.publish_results()
    return TeamSpec(path=directory / "team.yaml")


def test_staged_team_file_loads_like_its_source_after_repeated_staging(tmp_path):
    source, nets = tmp_path / "mine", get_package_data_directory("nets")
    (source / "code").mkdir(parents=True)
    (source / "code/press.py").write_text("import helper")
    (source / "helper.py").write_text("")  # found only beside the team file
    (source / "private.txt").write_text("")
    shutil.copy(get_package_data_directory("formations") / "4-3-3.yaml", source / "shape.yaml")
    (source / "team.yaml").write_text(
        "{name: code, formation: shape.yaml, extensions: [code/press.py],"
        " nets: {opponents: receivers.npz}}"
    )
    new_net = (nets / "best_pass.npz").read_bytes()
    team_spec = TeamSpec(path=source / "team.yaml", changes={"defence": {"line_shift": 2}})
    team_spec = team_spec.embed_net("receivers", new_net)
    expected_params = team_spec.load_team().params.tobytes()
    first = _stage_and_reload(team_spec, tmp_path / "first", receivers=new_net)
    assert first.load_team().nets["receivers"] == tmp_path / "first/receivers.npz"
    _stage_and_reload(first, tmp_path / "second")
    for directory in (source, tmp_path / "first"):
        shutil.rmtree(directory)
    team = load_team((tmp_path / "second").rename(tmp_path / "moved") / "team.yaml")
    assert (team.name, team.params.tobytes()) == ("code", expected_params)
    assert team.dependencies.modules["helper"].is_relative_to(tmp_path / "moved")
    assert not list(tmp_path.rglob("private.txt"))


def test_team_options_are_inputs_of_a_run_and_other_kinds_reject_them(tmp_path):
    team_file = tmp_path / "mine.yaml"
    team_file.write_text("{name: Mine, formation: 4-3-3.yaml}")
    options = {"team": TeamSpec(path=team_file), "opponents": [TeamSpec()]}
    run = Run(TRAINING_DIRECTORY / "tuning.yaml", tmp_path / "out", Workers(1), **options)
    run_recipe(run, SMALL_CHANGES["tuning"])
    assert load_team(run.out / "team.yaml").roles == load_team(team_file).roles
    team_file.write_text("name: Other")
    with pytest.raises(UserError, match="is the result of other inputs"):
        run_recipe(run, SMALL_CHANGES["tuning"])
    with pytest.raises(UserError, match="--team is only for the kinds ablations, "):
        load_recipe(Run(TRAINING_DIRECTORY / "markov_check.yaml", tmp_path, **options))


@pytest.mark.parametrize(
    ("name", "module", "function", "expected_files"),
    [
        ("duels", scenes, "_summarize_episodes", []),
        ("improve", improve, "_run_gating_matches", ["round-1.npz"]),
    ],
)
def test_failed_evaluation_leaves_no_result_and_the_run_resumes(
    tmp_path, monkeypatch, name, module, function, expected_files
):
    original, staged_names = getattr(module, function), []

    def record_staging(run, result_name, content, stage_result=Run.stage_result):
        staged_names.append(result_name)
        return stage_result(run, result_name, content)

    def fail_after_staging(*arguments):
        if staged_names:
            raise UserError("evaluation failed")
        return original(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(Run, "stage_result", record_staging)
        patch.setattr(module, function, fail_after_staging)
        with pytest.raises(UserError, match="evaluation failed"):
            run_small_recipe(name, tmp_path)
    assert list_result_files(tmp_path) == expected_files
    run_small_recipe(name, tmp_path)
    assert {*staged_names, "figures.json"} <= set(list_result_files(tmp_path))


def test_stored_metrics_use_paths_relative_to_output_directory(tmp_path, monkeypatch):
    def run_experiment_stub(recipe: league.LeagueTrainingRecipe, run):
        return {"model": {"file": run.stage_result("team.yaml", b"{}")}}

    monkeypatch.setattr(improve, "run_experiment", run_experiment_stub)
    assert run_small_recipe("tuning", tmp_path) == {"model": {"file": str(tmp_path / "team.yaml")}}
    expected = {"model": {"file": "team.yaml"}, "processor_target": get_processor_target()}
    assert json.loads((tmp_path / "figures.json").read_text()) == expected


@pytest.mark.parametrize(
    ("missing_module", "expected_message"),
    [
        ("cmaes", r"training needs cmaes: pip install 'agent2d-py\[train\]'"),
        (
            "agent2d_py.learn.style_sampling",
            r"lacks agent2d_py\.learn\.style_sampling: reinstall agent2d-py$",
        ),
    ],
)
def test_only_a_missing_library_is_attributed_to_an_extra(
    tmp_path, monkeypatch, missing_module, expected_message
):
    for module in (improve, league, training_matches, optimizers):
        monkeypatch.delitem(sys.modules, module.__name__)
    monkeypatch.setitem(sys.modules, missing_module, None)
    with pytest.raises(UserError, match=expected_message):
        load_recipe(Run(TRAINING_DIRECTORY / "tuning.yaml", tmp_path))


def test_unknown_key_of_any_kind_is_reported_without_importing_torch(tmp_path):
    script = """
import sys
from pathlib import Path
import pytest
from agent2d_py.core.errors import UserError
from agent2d_py.learn.recipes import RECIPE_KINDS, Run, load_recipe

path = Path(sys.argv[1])
for kind in RECIPE_KINDS:
    path.write_text(f"{{kind: {kind}, misspelled: 1}}")
    with pytest.raises(UserError, match="unknown field `misspelled`"):
        load_recipe(Run(path, path.parent))
    assert not {"torch", "sklearn"} & set(sys.modules), kind
"""
    command = [sys.executable, "-c", script, tmp_path / "recipe.yaml"]
    process = subprocess.run(command, cwd=TRAINING_DIRECTORY.parent, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr


def test_override_with_a_leading_zero_is_decimal(tmp_path):
    run = Run(TRAINING_DIRECTORY / "judge.yaml", tmp_path)
    assert load_recipe(run, ["rounds=010"])[-1].rounds == 10
