"""The script of `test_portability.py`. One process runs everything, to load the kernels once."""

import mmap
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def run_command(*arguments):
    from agent2d_py.cli.main import app

    assert not app(list(map(str, arguments)), standalone_mode=False)


def check_match_and_arena():
    import msgspec
    import pytest

    from agent2d_py.core.errors import UserError
    from agent2d_py.selfplay.arena import compare
    from agent2d_py.selfplay.jobs import Workers

    run_command("match", "--cycles", 20, "--out", "match")
    run_command("analyze", *Path("match").glob("*.rcg"), "--csv", "actions.csv")
    assert Path("actions.csv").read_bytes()
    comparison = compare([None], [None], 2, 0, Workers(1), options=["server::half_time=2"])
    assert comparison.standings[0].matches == 2, msgspec.to_builtins(comparison)
    with pytest.raises(UserError, match="need Linux"):
        run_command("arena", "--matches", 1, "--server", "serve")


def check_training_with_spawned_workers():
    Path("recipe.yaml").write_text(
        "{kind: ablations, matches: 2, cycles: 20, without: {search: {search: {depth: 1}}}}"
    )
    run_command("train", "recipe.yaml", "--jobs", 2, "--out", "run")
    assert "search" in Path("run/figures.json").read_text()


def check_server():
    options = ["port=0", "coach_port=0", "olcoach_port=0", "auto_mode=true", "connect_wait=1"]
    options += ["kick_off_wait=1", "game_over_wait=1", "game_log_dir=serve", "text_log_dir=serve"]
    options += ["half_time=1", "nr_extra_halfs=0", "penalty_shoot_outs=false", "synch_mode=true"]
    Path("serve").mkdir()
    run_command("serve", *(f"server::{option}" for option in options))
    assert list(Path("serve").glob("*.rcg"))


def check_vector_env():
    import numpy as np

    from agent2d_py.env import vector_env

    results = []
    for worker_count in (1, 2):
        env = vector_env("keepaway", 2, num_workers=worker_count, copy=True)
        env.reset(seed=0)
        results.append([env.step(np.zeros(env.action_space.shape, int))[0] for _ in range(5)])
        env.close()
    assert results[1][-1][1].any()
    np.testing.assert_equal(*results)


def check_agents(command, player_count):
    from mock_server import MockServer, wait_until

    def count_joined_players():
        return sum(bool(player.count_received(b"(ear")) for player in server.players)

    def play_match():
        try:
            wait_until(lambda: count_joined_players() == player_count)
            wait_until(lambda: len(server.connections) == player_count + (command == "team"))
            server.announce_mode(b"play_on")
            for _ in range(3):
                server.step()
        finally:
            server.announce_mode(b"time_over")

    with ThreadPoolExecutor() as executor:
        server = MockServer()
        future = executor.submit(play_match)
        coach_options = ["--coach-port", server.coach_port] if command == "team" else []
        try:
            run_command(command, "--host", "127.0.0.1", "--port", server.port, *coach_options)
            future.result()
        finally:
            server.close()
    for connection in server.connections[:player_count]:
        assert connection.count_received(b"(done)") >= 3


def check_interval_timer():
    import pytest

    from agent2d_py.parallel.interval_timer import run_interval_timer

    errors = [TimeoutError()]

    def raise_once():
        if errors:
            raise errors.pop()

    with pytest.raises(TimeoutError), run_interval_timer(0.01, raise_once):
        while True:
            threading.Event().wait(0.01)


if __name__ == "__main__":
    assert not hasattr(os, "fork")
    del mmap.MAP_PRIVATE  # not in sitecustomize.py, because torch's Linux build imports it
    check_match_and_arena()
    check_training_with_spawned_workers()
    check_vector_env()
    check_agents("player", 1)
    check_agents("team", 11)
    check_interval_timer()
    check_server()
