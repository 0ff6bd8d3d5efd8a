"""The jobs of workers: matches or task episodes, in which sampling policies act in the kernels."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache, partial
from pathlib import Path

import msgspec
import numpy as np

from agent2d_py.agent.team_agent import TeamAgent
from agent2d_py.core.params import SimulatorParams, get_half_cycles
from agent2d_py.core.pitch import LEFT, RIGHT, TEAM_SIZE
from agent2d_py.engine.engine import Engine
from agent2d_py.env.episodes import TaskEpisodes
from agent2d_py.env.task_file import TaskConfig
from agent2d_py.env.task_setup import create_task_engine, make_task_params
from agent2d_py.jit.records import Array, to_numpy
from agent2d_py.learn.ppo.experience import ArrayColumn, Experience
from agent2d_py.learn.ppo.league import SELF_PLAY
from agent2d_py.learn.ppo.recorder import ExperienceRecorder
from agent2d_py.protocol.options import parse_server_options
from agent2d_py.selfplay.match import MAX_MATCH_STEPS, Match
from agent2d_py.selfplay.match_spec import NORMAL_TIME_ONLY, MatchSpec
from agent2d_py.selfplay.result_store import decode_msgpack, encode_msgpack
from agent2d_py.selfplay.team_spec import TeamSpec
from agent2d_py.simulation.agent_group import AgentGroup
from agent2d_py.simulation.engine_batch import ReplicatedEngines
from agent2d_py.simulation.simulation import Simulation
from agent2d_py.tactics.config.policy_file import RESPONSE_CONDITIONS
from agent2d_py.tactics.policy.state import PolicySlot
from agent2d_py.tactics.team import Team

TASK_ENGINE_COUNT = 8
_MAX_CACHED_TEAMS = 16


class RolloutSettings(msgspec.Struct, frozen=True):
    """What all rollouts of a run have in common."""

    policy_keys: tuple[int | str, ...]  # as `TrainedPolicies.policy_keys`
    observation_columns: tuple[list[int], ...]  # to record, for each policy
    task: TaskConfig | None
    sides: tuple[int, ...]  # those that may be trained


class Rollout(msgspec.Struct):
    """The result of one job."""

    experiences: list[Experience[ArrayColumn]]  # one for each trained side
    mean_return: float  # per match or episode, of the first team of the `MatchSpec`
    agent_step_count: int  # cycles times players, of both teams
    simulation_seconds: float  # CPU time of the engines and agents, without recording


@lru_cache(maxsize=_MAX_CACHED_TEAMS)
def _load_encoded_team(encoded_spec: bytes) -> Team:
    team: Team = decode_msgpack(encoded_spec, TeamSpec).load_team()
    return team


clear_team_cache = _load_encoded_team.cache_clear  # call when team files may have changed


@contextmanager
def load_teams(team_specs: Sequence[TeamSpec]) -> Iterator[tuple[Team, Team]]:
    """Yield the two teams of `team_specs`. Loading takes 4% of a match, so it is cached."""
    with tempfile.TemporaryDirectory(prefix="agent2d-") as temp_directory:
        left, right = (
            # Embedded extensions are imported later, so their files must still exist.
            team.extract_files(Path(temp_directory, str(side))).load_team()
            if any(name.endswith(".py") for name in team.embedded_files)
            else _load_encoded_team(encode_msgpack(team))
            for side, team in enumerate(team_specs)
        )
        yield left, right


def collect_rollout(settings: RolloutSettings, match_spec: MatchSpec) -> Rollout:
    """Run `match_spec` as a match, or for as many cycles in each engine of `settings.task`."""
    sim_params = parse_server_options([*NORMAL_TIME_ONLY, *match_spec.options]).sim_params
    with load_teams(match_spec.reorder_by_side(match_spec.teams)) as teams:
        if settings.task is None:
            return _collect_match_rollout(settings, match_spec, teams, sim_params)
        step_count = sim_params[0].server.nr_normal_halfs * get_half_cycles(sim_params[0].server)
        return _collect_task_rollout(settings, match_spec, teams, settings.task, step_count)


def _find_trained_policies(
    settings: RolloutSettings, match_spec: MatchSpec, team_agent_by_side: dict[int, TeamAgent]
) -> dict[int, list[int]]:
    """Return the indexes in `Team.policies` of the trained policies, for each trained side."""
    sides = settings.sides if match_spec.series == SELF_PLAY else [match_spec.side]
    indexes_by_side = {}
    for side in sides:
        response_index_by_condition = {
            record.condition: index
            for index, record in enumerate(team_agent_by_side[side].policies.records)
            if record.layout.slot == PolicySlot.RESPONSE
        }
        indexes_by_side[side] = [
            response_index_by_condition[RESPONSE_CONDITIONS[key]] if isinstance(key, str) else key
            for key in settings.policy_keys
        ]
    return indexes_by_side


def _collect_match_rollout(
    settings: RolloutSettings,
    match_spec: MatchSpec,
    teams: tuple[Team, Team],
    sim_params: Array[SimulatorParams],
) -> Rollout:
    engine = Engine.full(match_spec.seed, sim_params)
    match = Match(*teams, engine, record=False, observer=lambda *_: recorder.record_step())
    agent_by_side = dict(enumerate(match.team_agents))
    policy_indexes = _find_trained_policies(settings, match_spec, agent_by_side)
    recorder: ExperienceRecorder = ExperienceRecorder(
        engine.states, agent_by_side, policy_indexes, settings.observation_columns, MAX_MATCH_STEPS
    )
    goals_for, goals_against = match_spec.reorder_by_side(match.run_to_end().score)
    simulation_seconds = recorder.measure_simulation_seconds()
    rewards = recorder.compute_goal_rewards()
    return Rollout(
        recorder.make_experience(rewards, rewards != 0),
        goals_for - goals_against,
        2 * TEAM_SIZE * recorder.step_count,
        simulation_seconds,
    )


def _collect_task_rollout(
    settings: RolloutSettings,
    match_spec: MatchSpec,
    teams: tuple[Team, Team],
    task: TaskConfig,
    step_count: int,
) -> Rollout:
    engines = ReplicatedEngines(partial(create_task_engine, task, teams), TASK_ENGINE_COUNT)
    group_by_side = _create_agent_groups(engines, teams)
    simulation = Simulation(engines, list(group_by_side.values()))
    episodes = TaskEpisodes(make_task_params(task), engines)
    seeds = np.random.default_rng(match_spec.seed).integers(2**63, size=TASK_ENGINE_COUNT)
    episodes.records["rng"]["counter"] = seeds
    agent_by_side = {side: group.team_agent for side, group in group_by_side.items()}
    policy_indexes = _find_trained_policies(settings, match_spec, agent_by_side)
    recorder = ExperienceRecorder(
        engines.states, agent_by_side, policy_indexes, settings.observation_columns, step_count
    )
    rewards = np.zeros((TASK_ENGINE_COUNT, step_count), np.float32)
    is_terminal = np.zeros(rewards.shape, bool)
    ended_engines = engines.all_indexes
    for step in range(step_count):
        if len(ended_engines):
            simulation.reset(episodes, ended_engines)
        simulation.step(recorder.record_step, partial(episodes.record_step, engines))
        rewards[:, step] = episodes.records["reward"]
        is_terminal[:, step] = episodes.records["terminated"] | episodes.records["truncated"]
        ended_engines = np.flatnonzero(is_terminal[:, step])
    simulation_seconds = recorder.measure_simulation_seconds()
    return Rollout(
        recorder.make_experience(rewards, is_terminal),
        (1 - 2 * match_spec.side) * float(rewards.sum()) / max(int(is_terminal.sum()), 1),
        step_count * sum(len(team_agent.agents) for team_agent in agent_by_side.values()),
        simulation_seconds,
    )


def _create_agent_groups(
    engines: ReplicatedEngines, teams: tuple[Team, Team]
) -> dict[int, AgentGroup]:
    """Return the group of each side that has players in `engines`."""
    present_indexes = np.flatnonzero(engines.states["players"]["present"][0]).tolist()
    sim_params = to_numpy(engines.template.rules).copy()
    return {
        side: AgentGroup(teams[side], sim_params, indexes, TASK_ENGINE_COUNT)
        for side in (LEFT, RIGHT)
        if (indexes := [index for index in present_indexes if index // TEAM_SIZE == side])
    }
