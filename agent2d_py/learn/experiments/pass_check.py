"""Recipe kind `pass-check`: accuracy of a team's pass networks, in the engine and on a server."""

from dataclasses import dataclass, replace
from typing import Any

from agent2d_py.core.errors import UserError
from agent2d_py.intent.dataset import Dataset, concatenate_datasets
from agent2d_py.learn.matches import make_match_specs, run_matches_cached
from agent2d_py.learn.passes.config import PassCheckRecipe
from agent2d_py.learn.passes.forward_training import compute_forward_metrics, make_forward_dataset
from agent2d_py.learn.passes.matches import run_match_with_pass_records
from agent2d_py.learn.passes.receiver_training import compute_receiver_metrics
from agent2d_py.learn.passes.receivers import label_recorded_forecasts
from agent2d_py.learn.recipes import Run
from agent2d_py.selfplay.match_spec import MatchSpec
from agent2d_py.tactics.config.net_files import load_team_net_model


@dataclass(frozen=True)
class PassCheckResult:
    forwards: Dataset
    receivers: Dataset


def collect_pass_check_data(match_spec: MatchSpec) -> PassCheckResult:
    team = match_spec.teams[0].load_team()
    pass_records = run_match_with_pass_records(match_spec).pass_records
    return PassCheckResult(
        concatenate_datasets(
            [
                make_forward_dataset(side_records, team, match_spec.seed)
                for side_records in pass_records
            ]
        ),
        concatenate_datasets(
            [
                label_recorded_forecasts(side_records, match_spec.seed)
                for side_records in pass_records
            ]
        ),
    )


def run_experiment(recipe: PassCheckRecipe, run: Run) -> dict[str, Any]:
    """Evaluate the forward and receiver networks in self-play, using both teams' records."""
    team = recipe.make_team_spec(run, {})
    if not (net_path := team.load_team().nets.get("forwards")):
        raise UserError(f"{run.path}: the team's `nets.forwards` is unset; expected a network file")
    net = load_team_net_model("forwards", net_path).arrays
    backends = {"engine": (replace(run, server=None), recipe.matches)}
    backends |= {"server": (run, recipe.server_matches)} if run.server else {}
    metrics = {}
    for name, (backend_run, match_count) in backends.items():
        match_specs = make_match_specs(
            recipe, backend_run, "pass check", [(team, team)] * match_count
        )
        results = run_matches_cached(
            collect_pass_check_data, match_specs, backend_run, f"matches/{name}"
        )
        forward_metrics = compute_forward_metrics(
            net, concatenate_datasets([match.forwards for match in results])
        )
        metrics[name] = {
            "matches": match_count,
            "forwards": forward_metrics["accuracy"],
            "receivers": compute_receiver_metrics([match.receivers for match in results])[
                "accuracy"
            ],
        }
    return metrics
