"""Recipe kind `set-plays`: training of the classifiers and switch tables of a team's playbook."""

import sys
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import structs

from agent2d_py.analysis.events.possession import compute_possession_value, estimate_zone_values
from agent2d_py.analysis.markov import play_switching
from agent2d_py.analysis.markov.play_switching import FloatArray, SwitchTable
from agent2d_py.core.errors import UserError
from agent2d_py.learn.experiments.set_play_tables import (
    evaluate_set_play_models,
    export_configuration_tables,
)
from agent2d_py.learn.matches import select_team
from agent2d_py.learn.metrics import compute_confusion_matrix, make_provenance
from agent2d_py.learn.recipes import Run
from agent2d_py.learn.set_plays.config import (
    SetPlayRecipe,
)
from agent2d_py.learn.set_plays.fit_models import (
    FittedConfigurationModels,
    fit_configuration_models,
)
from agent2d_py.learn.set_plays.trials import (
    ConfigurationTrialRunner,
    make_baseline_trials,
    make_switching_trials,
)
from agent2d_py.learn.team_files import stage_team_file
from agent2d_py.selfplay.team_spec import TeamSpec
from agent2d_py.storage.config_file import read_yaml
from agent2d_py.storage.package_data import resolve_file_reference
from agent2d_py.tactics.config.play_models import (
    MODEL_FILE,
    ConfigurationModelMetadata,
    SwitchingModelMetadata,
    make_set_play_model,
)
from agent2d_py.tactics.config.playbook_resolution import resolve_playbook
from agent2d_py.tactics.set_plays.playbook import ZONE_BAND_COUNT
from agent2d_py.tactics.team import DEFAULT_TEAM, Team


def run_experiment(recipe: SetPlayRecipe, run: Run) -> dict[str, Any]:
    """Fit the model on training episodes, stage it, and evaluate it on new episodes."""
    team = _load_recipe_team(recipe, run, [])
    names = _validate_configurations(recipe, run, team)
    runners = [ConfigurationTrialRunner(team, name, recipe.seed, run) for name in names]
    make_trials = partial(make_baseline_trials, recipe.runs.watched)
    results = [
        runner.run_trials("table", recipe.runs.table, make_trials)["never"] for runner in runners
    ]
    zone_value_table = estimate_zone_values(
        [result.episode.possession for group in results for result in group]
    )
    print("training the recognisers", file=sys.stderr)
    models = [
        fit_configuration_models(
            runner,
            group,
            zone_value_table,
            recipe.drills,
            recipe.defences,
            recipe.scepticism,
            fits_comparisons=recipe.runs.test > 0,
        )
        for runner, group in zip(runners, results)
    ]
    del results
    gain_by_epsilon: dict[float, float] = {}
    relative_epsilon = 0.0
    if recipe.runs.test or recipe.policy == "similar":  # no other policy depends on epsilon
        with tempfile.NamedTemporaryFile(suffix=".npz") as draft_file:
            draft_tables = [None] * len(names)
            draft_file.write(_serialize_model(recipe, run, names, models, draft_tables, team))
            draft_file.flush()
            draft_team = _load_recipe_team(recipe, run, [Path(draft_file.name)])
        draft_team.files.pop(Path(draft_file.name).resolve())
        runners = [replace(runner, team=draft_team) for runner in runners]
        gain_by_epsilon = _sweep_epsilon(recipe, runners, models, zone_value_table)
        relative_epsilon = play_switching.find_quadratic_maximum(
            list(gain_by_epsilon), list(gain_by_epsilon.values())
        )
    tables = [
        _make_switch_tables(model, relative_epsilon, recipe, team.playbook.timing.switch_step)
        for model in models
    ]
    deployed_tables = [group[recipe.policy] for group in tables]
    content = _serialize_model(recipe, run, names, models, deployed_tables, team)
    model_path = run.stage_result(MODEL_FILE, content)
    is_complete = set(names) >= set(_list_trainable_configurations(team))
    _stage_trained_team(recipe, run, content, keeps_models=not (is_complete or recipe.playbook))
    if not recipe.runs.test:
        return {"model": model_path}
    metrics = evaluate_set_play_models(
        runners,
        models,
        tables,
        zone_value_table,
        recipe.policy,
        recipe.runs.test,
        recipe.runs.watched,
        recipe.drills,
    )
    metrics["epsilon"] = {
        "sweep": [[*point] for point in gain_by_epsilon.items()],
        "peak": round(relative_epsilon, 3),
    }
    metrics["tables"] = {
        runner.configuration: export_configuration_tables(runner, model, group)
        for runner, model, group in zip(runners, models, tables)
    }
    return metrics | {"model": model_path}


def list_input_files(recipe: SetPlayRecipe, run: Run) -> list[Path]:
    """Return the team's files, which are inputs of the run in addition to the recipe."""
    return list(_load_recipe_team(recipe, run, []).files)


def _make_recipe_team(recipe: SetPlayRecipe, run: Run) -> TeamSpec:
    team = select_team(run, recipe.team)
    if not recipe.playbook:
        return team
    playbook_path = resolve_file_reference(recipe.playbook, run.path, "formations")
    return team.apply_changes({"playbook": str(playbook_path.absolute())})


def _load_recipe_team(recipe: SetPlayRecipe, run: Run, model_paths: list[Path]) -> Team:
    files = [str(model_path.resolve()) for model_path in model_paths]
    changes = {"play_models": files, "behaviours": {"speech": True}}
    return _make_recipe_team(recipe, run).apply_changes(changes).load_team()


def _stage_trained_team(recipe: SetPlayRecipe, run: Run, model: bytes, keeps_models: bool) -> None:
    """Stage `team.yaml` with `model`, after the team's own `play_models` if `keeps_models`."""
    team = _make_recipe_team(recipe, run)
    model_names = []
    if keeps_models:
        values = read_yaml(DEFAULT_TEAM) | team.resolve_values()
        # `MODEL_FILE` denotes the playbook's packaged model, which the result would shadow.
        _, packaged_model = resolve_playbook(
            resolve_file_reference(values["playbook"], DEFAULT_TEAM, "formations")
        )
        references = (
            packaged_model if name == MODEL_FILE else name for name in values["play_models"]
        )
        model_names = [str(reference) for reference in references if reference]
    team = team.apply_changes({"play_models": [*model_names, f"new-{MODEL_FILE}"]})
    embedded_files = team.embedded_files | {f"new-{MODEL_FILE}": model}
    stage_team_file(run, "team.yaml", structs.replace(team, embedded_files=embedded_files))


def _list_trainable_configurations(team: Team) -> list[str]:
    playbook = team.playbook
    return [
        name
        for name in playbook.configurations
        if playbook.attacks_at(name) and playbook.defences_at(name)
    ]


def _validate_configurations(recipe: SetPlayRecipe, run: Run, team: Team) -> list[str]:
    available_configurations = team.playbook.configurations
    if unknown_names := [
        name for name in recipe.configurations if name not in available_configurations
    ]:
        raise UserError(
            f"{run.path}: no configuration `{unknown_names[0]}`;"
            f" expected one of {', '.join(available_configurations)}"
        )
    if len(set(recipe.sweep)) < 3:
        raise UserError(
            f"{run.path}: `sweep` is {list(recipe.sweep)};"
            " expected at least three different values for the quadratic fit"
        )
    names = list(dict.fromkeys(recipe.configurations)) or _list_trainable_configurations(team)
    if not names:
        raise UserError(f"{run.path}: no configuration has an attack and a defence for training")
    for name in names:
        defence_count = len(team.playbook.defences_at(name))
        if not (defence_count and team.playbook.attacks_at(name)):
            raise UserError(f"{run.path}: `{name}` needs an attack and a defence for training")
        if defence_count * min(recipe.runs.table, recipe.runs.watched) < 2:
            raise UserError(
                f"{run.path}: `{name}` has one defence, so `runs.table` and `runs.watched` must be"
                f" 2 or more; got {recipe.runs.table} and {recipe.runs.watched}"
            )
    return names


def _make_similarity_table(
    model: FittedConfigurationModels, relative_epsilon: float
) -> SwitchTable:
    table = play_switching.make_similarity_switch_table(
        model.gains, model.attack_distances, relative_epsilon * model.gains.mean()
    )
    return np.array([table] * ZONE_BAND_COUNT)


def _make_switch_tables(
    model: FittedConfigurationModels, relative_epsilon: float, recipe: SetPlayRecipe, step: int
) -> dict[str, SwitchTable]:
    """Return each policy's `[band, attack, defence]` table; only `expected` varies by band."""
    switch_cost = recipe.switch_cost * model.gains.mean()
    classifier = model.defence_classifiers["noisy", step]
    confusion_matrix = compute_confusion_matrix(
        classifier.search_set.labels, classifier.search_result.predictions, model.gains.shape[1]
    )
    return {
        "similar": _make_similarity_table(model, relative_epsilon),
        "greedy": np.array(
            [play_switching.make_greedy_switch_table(model.gains)] * ZONE_BAND_COUNT
        ),
        "expected": np.array(
            [
                play_switching.make_expected_gain_switch_table(
                    gains_by_epsilon, confusion_matrix, switch_cost
                )
                for gains_by_epsilon in model.band_gains
            ]
        ),
    }


def _sweep_epsilon(
    recipe: SetPlayRecipe,
    runners: list[ConfigurationTrialRunner],
    models: list[FittedConfigurationModels],
    zone_value_table: FloatArray,
) -> dict[float, float]:
    """Return the mean gain measured in episodes for each epsilon in `recipe.sweep`."""
    gains_by_epsilon: dict[float, list[float]] = {
        relative_epsilon: [] for relative_epsilon in recipe.sweep
    }
    for runner, model in zip(runners, models):
        tables = {
            str(relative_epsilon): _make_similarity_table(model, relative_epsilon)
            for relative_epsilon in gains_by_epsilon
        }
        results = runner.run_trials(
            "sweep", recipe.runs.sweep, partial(make_switching_trials, tables)
        )
        for relative_epsilon, gain_samples in gains_by_epsilon.items():
            gain_samples += [
                compute_possession_value(episode.possession, zone_value_table)
                for *_, episode in results[str(relative_epsilon)]
            ]
    return {
        relative_epsilon: round(float(np.mean(gain_samples)), 4)
        for relative_epsilon, gain_samples in gains_by_epsilon.items()
    }


def _serialize_model(
    recipe: SetPlayRecipe,
    run: Run,
    names: list[str],
    models: list[FittedConfigurationModels],
    tables: Sequence[SwitchTable | None],
    team: Team,
) -> bytes:
    playbook, configuration_models, svms = team.playbook, {}, {}
    step = playbook.timing.switch_step
    for configuration, model, table in zip(names, models, tables):
        attacks = list(playbook.attacks_at(configuration))
        defences = playbook.defences_at(configuration)
        preference_logits = recipe.preference * (model.gains / max(model.gains.mean(), 1e-9) - 1.0)
        switch_policy = SwitchingModelMetadata(
            step,
            []
            if table is None
            else [dict(zip(attacks, targets)) for targets in np.array(attacks)[table].tolist()],
            dict(zip(attacks, np.exp(preference_logits.mean(axis=1)).round(3).tolist())),
            dict(zip(defences, np.exp(-preference_logits.mean(axis=0)).round(3).tolist())),
        )
        configuration_models[configuration] = ConfigurationModelMetadata(
            model.drill_table, switch_policy
        )
        svms[f"{configuration}/drills"] = model.drill_classifiers["noisy"].svm
        svms[f"{configuration}/defences"] = model.defence_classifiers["noisy", step].svm
    return make_set_play_model(
        configuration_models, svms, make_provenance(recipe, run, recipe.seed)
    ).to_bytes()
