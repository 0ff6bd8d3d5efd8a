from dataclasses import replace
from pathlib import Path

import pytest
import yaml

from agent2d_py.core.errors import UserError
from agent2d_py.learn.recipes import Run, run_recipe
from agent2d_py.learn.set_plays.config import (
    SetPlayRecipe,
)
from agent2d_py.selfplay.jobs import Workers
from agent2d_py.selfplay.team_spec import TeamSpec
from agent2d_py.storage.config_file import load_yaml, read_yaml, validate_config
from agent2d_py.storage.package_data import get_package_data_directory
from agent2d_py.tactics.team import load_team

TRAINING_DIRECTORY = Path(__file__).parents[2] / "training"


@pytest.fixture
def small_overrides(tmp_path):
    """Recipe overrides that train a playbook of two attacks and two defences in seconds."""
    playbook = read_yaml(get_package_data_directory("formations") / "drills.yaml")
    playbook["attacks"] = {name: playbook["attacks"][name] for name in ("peer_attacker", "overlap")}
    playbook["defences"] = {name: playbook["defences"][name] for name in ("high_trap", "low_block")}
    (tmp_path / "book.yaml").write_text(yaml.safe_dump(playbook | {"standalone": True}))
    (tmp_path / "team.yaml").write_text("playbook: book.yaml")
    return [
        f"team={tmp_path / 'team.yaml'}",
        "configurations=[corner]",
        "runs={table: 4, sweep: 1, test: 2, watched: 4}",
        "drills={costs: [3], gammas: [-5, -3], folds: 2, hidden: [3, 4], rounds: 8}",
    ]


def test_recipe_trains_custom_playbook_and_resumes(tmp_path, small_overrides, capfd):
    run = Run(TRAINING_DIRECTORY / "set_plays.yaml", tmp_path / "out", Workers(1))
    metrics = run_recipe(run, small_overrides)
    assert min(metrics["drill_accuracy"]["svm"], metrics["drill_accuracy"]["net"]) > 0.9
    assert list(metrics["defence_accuracy_by_step"]) == [str(step) for step in range(2, 11)]
    assert metrics["defence_accuracy_by_step"]["3"] > 0.8
    assert metrics["defences"]["exact"]["0"]["mean"] < 0.8
    assert list(metrics["switching"]) == ["never", "similar", "greedy", "expected"]
    assert all(0.0 <= gain <= 1.0 for gain in metrics["switching"].values())
    team = load_team(tmp_path / "team.yaml", {"play_models": [metrics["model"]]})
    trained_team = load_team(run.out / "team.yaml")
    assert trained_team.playbook == team.playbook
    # The playbook's packaged model still serves the configurations that were not trained.
    assert trained_team.config.play_models == ["team-files/drills.npz", "set_plays.npz"]
    corner = team.params[0].playbook.configurations[0]
    assert corner.switches[:, :2, :2].tolist() == metrics["tables"]["corner"]["expected"]

    capfd.readouterr()
    assert run_recipe(replace(run, workers=Workers(2)), small_overrides) == metrics
    assert capfd.readouterr().err.count("kept from an earlier run") == 3


def test_training_without_evaluation_writes_a_relocatable_team(tmp_path):
    (tmp_path / "mine.yaml").write_text("formation: 4-3-3.yaml")
    team_spec = TeamSpec(path=tmp_path / "mine.yaml")
    run = Run(TRAINING_DIRECTORY / "set_plays.yaml", tmp_path / "out", Workers(1), team=team_spec)
    metrics = run_recipe(run, ["configurations=[corner]", "runs.table=2", "runs.test=0"])
    assert list(metrics) == ["model"]
    team = load_team(run.out.rename(tmp_path / "moved") / "team.yaml")
    initial_team = team_spec.load_team()
    assert team.roles == initial_team.roles
    is_changed = [
        actual.tobytes() != initial.tobytes()
        for actual, initial in zip(
            team.params["playbook"]["configurations"][0],
            initial_team.params["playbook"]["configurations"][0],
        )
    ]
    assert is_changed[0] and not any(is_changed[1:])


def test_failed_evaluation_leaves_no_model(tmp_path, small_overrides, monkeypatch):
    def fail_evaluation(*_arguments):
        raise UserError("evaluation failed")

    monkeypatch.setattr(
        "agent2d_py.learn.set_plays.recipe.evaluate_set_play_models", fail_evaluation
    )
    with pytest.raises(UserError, match="evaluation failed"):
        run_recipe(
            Run(TRAINING_DIRECTORY / "set_plays.yaml", tmp_path / "out", Workers(1)),
            [*small_overrides, "runs.table=2", "drills.gammas=[-3]", "defences.gammas=[-3]"],
        )
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["episodes"]


@pytest.mark.parametrize(
    ("change", "expected_message"),
    [
        ("configurations=[penalty]", "no configuration `penalty`"),
        ("sweep=[1, 1, 2]", "three different values"),
        ("runs.table=0", "table"),
    ],
)
def test_invalid_recipe_is_rejected_before_simulation(tmp_path, change, expected_message):
    with pytest.raises(UserError, match=expected_message):
        run_recipe(Run(TRAINING_DIRECTORY / "set_plays.yaml", tmp_path), [change])
    assert not (tmp_path / "episodes").exists()


def test_full_recipe_covers_every_configuration():
    values = load_yaml(TRAINING_DIRECTORY / "set_plays_full.yaml", dict)
    del values["kind"]
    recipe = validate_config(values, SetPlayRecipe, TRAINING_DIRECTORY)
    assert list(recipe.configurations) == list(
        load_team(changes={"playbook": recipe.playbook}).playbook.configurations
    )
