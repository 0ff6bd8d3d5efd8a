"""Throughput of PPO with 11 against 11 on all cores, and the share of its overhead."""

from pathlib import Path

from agent2d_py.learn.recipes import Run, run_recipe

RECIPE_PATH = Path(__file__).parents[2] / "training" / "policies.yaml"


def test_ppo_spends_under_a_tenth_outside_simulation_and_updates(benchmark, tmp_path):
    run_recipe(Run(RECIPE_PATH, tmp_path / "warm-up"), ["iterations=1", "cycles=100"])
    metrics = benchmark.pedantic(
        run_recipe, (Run(RECIPE_PATH, tmp_path / "timed"), ["iterations=4"]), rounds=1
    )
    keys = "agent_steps_per_second", "simulation_fraction", "update_fraction"
    benchmark.extra_info.update({key: metrics[key] for key in keys})
    print(benchmark.extra_info)
    # An idle core counts as overhead, because `simulation_fraction` is CPU time over all cores.
    assert 1 - metrics["simulation_fraction"] - metrics["update_fraction"] < 0.1
