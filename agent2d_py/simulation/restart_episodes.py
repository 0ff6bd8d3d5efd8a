"""Short episodes that start from logged restarts, with any playbook on each side."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from agent2d_py.analysis.events.stoppages import RestartPeriod
from agent2d_py.core.frame import Frame
from agent2d_py.core.geometry import Vec
from agent2d_py.core.modes import Mode, is_offense_mode
from agent2d_py.core.params import SimulatorParams
from agent2d_py.core.pitch import LEFT, RIGHT, TEAM_SIZE, get_attack_sign
from agent2d_py.engine.engine import Engine
from agent2d_py.jit.records import get_dtype, to_numpy
from agent2d_py.logs.game import Game
from agent2d_py.simulation.agent_group import AgentGroup
from agent2d_py.simulation.engine_batch import EngineBatch, EngineIndexes, SingleEngine
from agent2d_py.simulation.record_copies import copy_team, view_as_bytes
from agent2d_py.simulation.simulation import Simulation, StartStateSampler
from agent2d_py.tactics.config.playbook_file import PlaybookConfig, fill_playbook
from agent2d_py.tactics.planner.heuristic_value import compute_position_value
from agent2d_py.tactics.team import Team

MAX_RESTART_WAIT_CYCLES = 400  # timeout for the kick, in case the server never drops the ball
MAX_HORIZON_OVERRUN_CYCLES = 25  # timeout after a horizon, for a player to select a ball action


@dataclass(frozen=True)
class RestartSnapshot:
    """The simulator state at the start of the stoppage that precedes a restart."""

    stoppage: RestartPeriod
    frame: bytes  # a serialized `Frame`
    sim_params: bytes  # a serialized `SimulatorParams`

    @classmethod
    def from_game(
        cls, game: Game, stoppage: RestartPeriod, as_foul: bool = False
    ) -> "RestartSnapshot":
        """Extract a snapshot from `game`. With `as_foul`, turn an open-play frame into a foul."""
        content = view_as_bytes(to_numpy(game.frames)[stoppage.stop_frame :][:1]).copy()
        if as_foul:
            frame = content.view(get_dtype(Frame))[0]
            frame.mode, frame.side = Mode.FOUL_CHARGE, 1 - stoppage.side
            frame.ball.vx = frame.ball.vy = 0.0
        return cls(stoppage, content.tobytes(), view_as_bytes(game.rules).tobytes())


class EpisodeTeamConfig(NamedTuple):
    """The configuration of one side in an episode."""

    playbook: PlaybookConfig | None  # None disables the playbook
    team_index: int = 0  # index into the `teams` of the `RestartEpisodeRunner`
    has_fullstate: bool = False  # fullstate emulates a stronger team


class RestartEpisodeOutcome(NamedTuple):
    """The result of an episode, from the perspective of the side that took the restart."""

    value: float  # 1 for a goal, -1 for a conceded goal, or else the evaluator's value
    has_scored: bool
    stamina_cost: float  # stamina spent by this side minus that spent by the opponents


@dataclass(frozen=True)
class _RestartStateSampler(StartStateSampler):
    """One serialized `SimulatorState`, with new seeds and each side's sensor settings."""

    simulator_state: NDArray[np.uint8]
    seed: int
    has_fullstate: Sequence[bool]  # by side
    gaussian_see: Sequence[bool]
    sends_fullstate = True

    def sample_states(self, engines: EngineBatch, engine_indexes: EngineIndexes) -> None:
        view_as_bytes(engines.states)[:] = self.simulator_state
        state = engines.states[0]
        rng_seeds = np.random.SeedSequence(self.seed).generate_state(2, np.uint64)
        state.rng.counter, state.sensor_rng.counter = rng_seeds
        server = state.sim_params.server
        server.fullstate_l, server.fullstate_r = self.has_fullstate
        state.players["gaussian_see"] = np.repeat(self.gaussian_see, TEAM_SIZE)


class RestartEpisodeRunner:
    """An episode runner that reuses its engine and team agents to avoid construction costs."""

    def __init__(self, teams: Sequence[Team]) -> None:
        self.engine = engine = Engine(0, draw_types=False)
        self._groups = [
            [
                AgentGroup.from_side(_copy_without_drill_defence(team), engine, side)
                for team in teams
            ]
            for side in (LEFT, RIGHT)
        ]
        self._simulation = Simulation(SingleEngine(engine), ())
        self._simulator_states: dict[RestartSnapshot, NDArray[np.uint8]] = {}

    def run_episode(
        self,
        snapshot: RestartSnapshot,
        seed: int,
        attack: EpisodeTeamConfig,
        defence: EpisodeTeamConfig,
        horizons: Sequence[int],
    ) -> RestartEpisodeOutcome:
        """Simulate from `snapshot`; average the value over `horizons` (cycles after the kick)."""
        engine, side = self.engine, snapshot.stoppage.side
        self._reset_episode(
            snapshot, seed, (attack, defence) if side == LEFT else (defence, attack)
        )
        initial_stamina, initial_score = self._get_total_stamina(), engine.score
        restart_modes = {engine.mode, Mode(snapshot.stoppage.mode)}
        for _ in range(MAX_RESTART_WAIT_CYCLES):
            if engine.mode not in restart_modes:
                break
            self._simulation.step()
        mean_value = get_attack_sign(side) * np.mean(self._collect_horizon_values(horizons))
        stamina_cost = get_attack_sign(side) * float(
            np.subtract(*(initial_stamina - self._get_total_stamina()))
        )
        return RestartEpisodeOutcome(
            float(mean_value), engine.score[side] > initial_score[side], stamina_cost
        )

    def _reset_episode(
        self,
        snapshot: RestartSnapshot,
        seed: int,
        team_configs: tuple[EpisodeTeamConfig, EpisodeTeamConfig],
    ) -> None:
        if snapshot not in self._simulator_states:
            self._simulator_states[snapshot] = _build_simulator_state(snapshot)
        self._simulation.groups = groups = [
            self._groups[side][team_config.team_index]
            for side, team_config in enumerate(team_configs)
        ]
        for group, team_config in zip(groups, team_configs):
            team_params = group.team.params[0]
            team_params.restarts.playbook = team_config.playbook is not None
            if team_config.playbook:
                fill_playbook(team_params.playbook, team_config.playbook)
        sampler = _RestartStateSampler(
            self._simulator_states[snapshot],
            seed,
            [team_config.has_fullstate for team_config in team_configs],
            [group.team.gaussian_see for group in groups],
        )
        self._simulation.reset(sampler)

    def _collect_horizon_values(self, horizons: Sequence[int]) -> list[float]:
        """Return the left team's value at the first ball action after each of `horizons`."""
        values: list[float] = []
        for cycle in range(max(horizons) + MAX_HORIZON_OVERRUN_CYCLES + len(horizons)):
            if self.engine.mode != Mode.PLAY_ON or len(values) == len(horizons):
                break
            self._simulation.step()
            if cycle >= horizons[len(values)]:
                values += self._get_evaluator_values()[:1]
        return values + [self._evaluate_stoppage()] * (len(horizons) - len(values))

    def _get_evaluator_values(self) -> list[float]:
        """Return the mean left-team value of this cycle's selected ball actions, as a list.

        The list is empty if no agent selected a ball action.
        """
        values = []
        for side, group in enumerate(self._simulation.groups):
            agents = group.agents
            is_on_ball = agents["selected_action"]["cycle"] == agents["world"]["cycle"]
            values += (
                get_attack_sign(side) * agents["selected_action"]["value"][is_on_ball]
            ).tolist()
        return [float(np.mean(values))] if values else []

    def _evaluate_stoppage(self) -> float:
        """Return the left team's value of the current play mode and ball position."""
        engine, ball = self.engine, self.engine.state.ball
        if engine.side not in (LEFT, RIGHT):
            return 0.0
        sign = get_attack_sign(1 - engine.side if is_offense_mode(engine.mode) else engine.side)
        value_params = self._groups[LEFT][0].team.params[0].planner.evaluator.heuristic_value
        ball_position = Vec(sign * float(ball.x), float(ball.y))
        return sign * (
            1.0 if engine.mode == Mode.GOAL else compute_position_value(ball_position, value_params)
        )

    def _get_total_stamina(self) -> NDArray[np.float64]:
        players = to_numpy(self.engine.state.players)
        return np.asarray((players["stamina"] + players["capacity"]).reshape(2, -1).sum(axis=1))


def _copy_without_drill_defence(team: Team) -> Team:
    team_copy = copy_team(team)
    team_copy.params[0].restarts.drill_defence = False
    return team_copy


def _build_simulator_state(snapshot: RestartSnapshot) -> NDArray[np.uint8]:
    rules: Any = np.frombuffer(bytearray(snapshot.sim_params), get_dtype(SimulatorParams))
    engine = Engine(0, rules, draw_types=False)
    engine.load(np.frombuffer(bytearray(snapshot.frame), get_dtype(Frame))[0])
    for side in (LEFT, RIGHT):
        engine.reveal_types(side)
    return view_as_bytes(engine.states)
