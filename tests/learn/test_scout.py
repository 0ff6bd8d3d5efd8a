import json
import shutil
from collections import Counter
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from browser import open_browser_context
from sample_game import simulate_simple_game
from sklearn.metrics import adjusted_rand_score
from typer.testing import CliRunner

from agent2d_py.analysis.actions import action_table
from agent2d_py.analysis.events.action_record import is_restart_action
from agent2d_py.analysis.events.restart_snapshots import find_restarts
from agent2d_py.analysis.summary.match_summary import summarize_game
from agent2d_py.cli.main import app
from agent2d_py.core.errors import UserError
from agent2d_py.core.frame import Frame
from agent2d_py.core.geometry import Vec
from agent2d_py.core.modes import Mode
from agent2d_py.core.pitch import get_attack_sign
from agent2d_py.intent.snapshots import SetPlaySnapshot
from agent2d_py.intent.svm import MAX_CLASSES
from agent2d_py.jit.records import allocate_records, to_numpy
from agent2d_py.learn.scouting.clusters import cluster_restarts, infer_mirror_partners
from agent2d_py.learn.scouting.log_extraction import read_team_logs
from agent2d_py.logs.game import Game
from agent2d_py.logs.reader import read_game
from agent2d_py.logs.writer import write_game
from agent2d_py.simulation.set_play_episodes import SetPlayEpisodeRunner, SetPlayTrial
from agent2d_py.tactics.agent_state import Doing
from agent2d_py.tactics.formation import get_home_position
from agent2d_py.tactics.set_plays.playbook import NO_INDEX
from agent2d_py.tactics.team import load_team

DRILLS_CHANGES = {"playbook": "drills.yaml"}
KICK_IN, LOW_BLOCK = 1, 6
PEER_ATTACKER, FIVE_ATTACKERS, OVERLAP = PLAYS = 2, 5, 6
TEAM_NAME = "<b>Blue</b>"


def swap_sides(frames):
    """Return a copy of `frames` with the teams swapped and the pitch rotated 180 degrees."""
    swapped_frames = frames.copy()
    swapped_frames["players"][:] = frames["players"][:, np.roll(range(22), 11)]
    for objects in (swapped_frames["ball"], swapped_frames["players"]):
        for column in ("x", "y", "vx", "vy"):
            objects[column] *= -1
    swapped_frames["players"]["body"] = swapped_frames["players"]["body"] % 360 - 180
    swapped_frames["side"] = np.where(frames["side"] < 0, -1, 1 - frames["side"])
    return swapped_frames


@pytest.fixture(scope="module")
def drill_games():
    """Four games of nine kick-ins each, and the true attack by (game index, start frame)."""
    team, games, true_plays = load_team(changes=DRILLS_CHANGES), [], {}
    for game_index in range(4):
        frames, frame_count = allocate_records(Frame, 2000), 0
        for seed in range(3 * game_index, 3 * game_index + 3):
            episode_runner = SetPlayEpisodeRunner(team, KICK_IN, seed)
            for attack in PLAYS:
                episode_runner.run_trial(SetPlayTrial(attack, LOW_BLOCK))
                episode_frames = episode_runner.game.frames
                frames[frame_count : frame_count + len(episode_frames)] = episode_frames
                true_plays[game_index, frame_count] = attack
                frame_count += len(episode_frames)
        frames["time"], frames["score"] = range(2000), 0
        games.append(Game((TEAM_NAME, "Red"), episode_runner.game.rules, frames[:frame_count]))
    return games, true_plays


@pytest.fixture(scope="module")
def logs(drill_games, tmp_path_factory):
    directory = tmp_path_factory.mktemp("logs")
    for game_index, game in enumerate(drill_games[0]):
        if game_index % 2:
            game = replace(game, teams=game.teams[::-1], frames=swap_sides(game.frames))
        write_game(game, directory / f"{game_index}.rcg")
    (directory / "9-broken.rcg").write_text("not a log")
    return directory


def invoke_scout(*arguments):
    return CliRunner().invoke(app, ["scout", *map(str, arguments)], catch_exceptions=False).stdout


@pytest.fixture(scope="module")
def dossier_data(logs, tmp_path_factory):
    output_directory = tmp_path_factory.mktemp("dossier")
    return json.loads(invoke_scout(logs, "--team", TEAM_NAME, "--out", output_directory, "--json"))


def test_plays_are_clustered_without_labels_or_cluster_count(drill_games, dossier_data):
    plays, cluster_labels, true_labels = dossier_data["configurations"]["kick_in"]["plays"], [], []
    for play_index, play in enumerate(plays):
        for occurrence in play["seen"]:
            game_index = int(occurrence["log"][-5])
            start = max(key for key in drill_games[1] if key <= (game_index, occurrence["time"]))
            cluster_labels.append(play_index)
            true_labels.append(drill_games[1][start])
    assert len(plays) == 3 and len(cluster_labels) >= 33
    assert adjusted_rand_score(true_labels, cluster_labels) >= 0.8
    assert dossier_data["configurations"]["kick_in"]["recognition"]["svm"]["mean"] > 0.9
    assert dossier_data["first_receiver"]["by_play"]["count"] > 15
    assert dossier_data["passes"]["accuracy"]["count"] > 0


def test_sparse_configurations_and_invalid_logs_are_reported(dossier_data):
    notes = "\n".join(dossier_data["notes"])
    assert "corner: too few restarts" in notes and "9-broken.rcg" in notes


def test_defenders_counter_scouted_play_and_ignore_unknown_play(dossier_data, tmp_path):
    team = load_team(
        changes=DRILLS_CHANGES | {"play_models": []}, dossier=tmp_path / dossier_data["dossier"]
    )
    assert "passes.npz" in {file.name for file in team.files}

    def observe_defenders(attack, seed):
        episode_runner, observations = SetPlayEpisodeRunner(team, KICK_IN, seed), []
        goalie, run_cycle = (
            episode_runner.team_agents[1].agents["set_play"][:1],
            episode_runner.team_agents[1].run_cycle,
        )

        def run_and_record_cycle(percepts, commands):
            run_cycle(percepts, commands)
            countering = (
                episode_runner.team_agents[1].agents["behavior"] == Doing.COUNTERING_DRILL
            ).any()
            observations.extend(
                [(goalie["recognized_class"][0], countering)] * int(goalie["clock"][0] == 29)
            )

        episode_runner.team_agents[1].run_cycle = run_and_record_cycle
        episode_runner.run_trial(SetPlayTrial(attack, LOW_BLOCK, counters_drill=True))
        return observations[0]

    assert all(observe_defenders(PEER_ATTACKER, seed)[1] for seed in range(50, 56))
    # In a low block, often no defender is within range of the overlap's pass target.
    assert sum(observe_defenders(OVERLAP, seed)[0] != NO_INDEX for seed in range(50, 56)) >= 4
    assert sum(observe_defenders(4, seed) == (NO_INDEX, False) for seed in range(50, 56)) >= 4


def test_page_draws_each_play_and_escapes_team_name(dossier_data, tmp_path):
    with open_browser_context() as browser_context:
        page = browser_context.new_page()
        page.goto((tmp_path / dossier_data["dossier"] / "dossier.html").as_uri())
        page.wait_for_selector("body[data-ready]")
        assert page.locator(".play svg.map").count() == 3
        kick_ins = dossier_data["configurations"]["kick_in"]["restarts"]
        assert page.locator(".found tbody tr").count() == kick_ins
        assert f"{kick_ins} found. Counts each kick-in" in page.inner_text("#plays")
        assert page.locator("#formation svg").last.locator(".node").count() == 11
        passes = sum(map(sum, dossier_data["pass_counts"]))
        assert f"of {passes} completed" in page.inner_text("#passing")
        for metric in dossier_data["first_receiver"].values():
            mean, low, high = (int(100 * metric[key] + 0.5) for key in ("mean", "low", "high"))
            assert f"{mean}% ({low}% to {high}%)" in page.inner_text("#summary")
        page.click(".found >> text=Receiver")
        sorted_rows = page.inner_text(".found tbody")
        page.reload()
        assert page.inner_text(".found tbody") == sorted_rows
        assert page.locator("polyline").count() == 30
        assert page.locator("h1").inner_text() == f"Dossier on {TEAM_NAME}"


def test_dossier_reports_too_few_restarts(logs, tmp_path):
    stdout = invoke_scout(logs / "0.rcg", "--team", "Red", "--out", tmp_path)
    assert "kick_in: too few restarts to find plays (0, where it takes 8)" in stdout
    default_support_count, scouted_support_count = (
        load_team(dossier=dossier)
        .params[0]
        .playbook.configurations[KICK_IN]
        .drill_classifier.support_count
        for dossier in (None, tmp_path)
    )
    assert default_support_count == scouted_support_count > 0


def test_dossier_contains_formation_passes_and_all_restarts(logs, dossier_data):
    kick_ins = dossier_data["configurations"]["kick_in"]
    assert kick_ins["counts"]["restart"] == "kick_in"
    assert len(kick_ins["found"]) == kick_ins["restarts"] >= 36
    positions = dossier_data["formation"]["last_third"]  # half of the logs have swapped sides
    assert positions["1"][0] < -30 and positions["11"][0] > 25
    summaries = [summarize_game(read_game(logs / f"{game_index}.rcg")) for game_index in range(4)]
    expected = sum(summary.completed_passes[n % 2] for n, summary in enumerate(summaries))
    assert np.sum(dossier_data["pass_counts"]) == expected > 0


def test_receivers_and_flanks_match_log(logs, dossier_data):
    expected = {}
    for game_index in range(4):
        actions = action_table(read_game(logs / f"{game_index}.rcg"))
        for action in actions[is_restart_action(actions)]:
            key = f"{game_index}.rcg", int(action["time"])
            expected[key] = (
                int(action["receiver"]),
                get_attack_sign(game_index % 2) * action["y"] > 0,
            )

    def get_expected_pass(restart):
        return expected[Path(restart["log"]).name, restart["time"]]

    kick_ins = dossier_data["configurations"]["kick_in"]
    actual = [(entry["receiver"] or 0, entry["ball"][1] > 0) for entry in kick_ins["found"]]
    assert actual == [get_expected_pass(entry) for entry in kick_ins["found"]]
    assert {flank for _, flank in actual} == {False, True}
    for play in kick_ins["plays"]:
        receivers, flanks = zip(*map(get_expected_pass, play["seen"]))
        counts = Counter(filter(None, receivers))
        assert {entry["unum"]: entry["count"] for entry in play["receivers"]} == counts
        assert play["received"] == counts[play["receiver"]] > 0
        assert play["other_flank"] == flanks.count(play["ball"][1] < 0)


def test_duplicate_log_is_reported_and_counted_once(logs, tmp_path):
    duplicate = Path(shutil.copy(logs / "0.rcg", tmp_path))
    log_data = read_team_logs([logs / "0.rcg", duplicate], TEAM_NAME, 1)
    assert log_data.logs == [str(logs / "0.rcg")]
    assert log_data.notes == [f"left out {duplicate}: a duplicate of {logs / '0.rcg'}"]


def test_imitation_team_loads_and_reproduces_positions(dossier_data):
    team = load_team(Path(dossier_data["dossier"], "imitation.yaml"))
    ball = Vec(40.0, 20.0)
    home_positions = [
        get_home_position(team.params[0].formation, player_index, ball).x
        for player_index in (0, 10)
    ]
    assert home_positions[0] < -30 and home_positions[1] > 25
    assert (
        dossier_data["imitation"]["error"]["mean"]
        < dossier_data["imitation"]["sliding_shape_error"]["mean"]
    )


def test_user_model_and_other_dossier_are_not_overwritten(logs, dossier_data, tmp_path):
    (tmp_path / "set_plays.npz").write_text("mine")
    for output_directory, expected_message in [
        (tmp_path, "no matching provenance record"),
        (dossier_data["dossier"], "other inputs"),
    ]:
        with pytest.raises(UserError, match=expected_message):
            invoke_scout(logs / "0.rcg", "--team", TEAM_NAME, "--out", output_directory)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_unknown_team_name_lists_teams_and_writes_nothing(logs, tmp_path):
    with pytest.raises(UserError, match=f"named red; they have {TEAM_NAME}, Red"):
        invoke_scout(logs / "0.rcg", "--team", "red", "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_single_play_is_not_split_and_mirror_partners_are_inferred(drill_games):
    partners = load_team(changes=DRILLS_CHANGES).playbook.mirror_indices
    restarts = [
        restart
        for game in drill_games[0]
        for restart in find_restarts(game.frames, action_table(game), 0)
    ]
    restarts = [restart for restart in restarts if len(restart.snapshots) > 70]
    mirrored_restarts = [restart.swap_mirror_partners(partners) for restart in restarts]
    labels = cluster_restarts(mirrored_restarts)
    assert set(
        cluster_restarts(
            [restart for restart, label in zip(mirrored_restarts, labels) if label == 0]
        )
    ) == {0}
    assert infer_mirror_partners([restarts], list(range(11))) == partners


def test_kick_off_snapshots_are_side_invariant():
    frames = to_numpy(simulate_simple_game().frames)[:100].copy()
    frames["ball"]["y"][frames["mode"] == Mode.KICK_OFF] = 0.0
    left, right = (
        find_restarts(
            side_frames, action_table(replace(simulate_simple_game(), frames=side_frames)), side
        )[0]
        for side, side_frames in enumerate((frames, swap_sides(frames)))
    )
    assert (left.mode, left.reflected, right.reflected) == (Mode.KICK_OFF, False, False)
    assert (left.snapshots["attackers"]["y"] == right.snapshots["attackers"]["y"]).all()


def test_cluster_count_is_limited_to_max_classes():
    def make_restart(play):
        snapshots = to_numpy(allocate_records(SetPlaySnapshot))
        snapshots["attackers"]["x"] = 10.0 * play
        return SimpleNamespace(snapshots=snapshots, ball=(0.0, 0.0))

    labels = cluster_restarts([make_restart(play) for play in range(14) for _ in range(4)])
    assert sorted(set(labels)) == list(range(-1, MAX_CLASSES))
