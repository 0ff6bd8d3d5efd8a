"""The training loop: experience from a source, an update, and a checkpoint."""

import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager

import numpy as np
import torch

from agent2d_py.core.errors import UserError
from agent2d_py.learn.metrics import make_provenance
from agent2d_py.learn.ppo.checkpoint import (
    CHECKPOINT_FILE,
    Snapshots,
    TrainingTotals,
    load_checkpoint,
    pack_checkpoint,
)
from agent2d_py.learn.ppo.config import PpoRecipe
from agent2d_py.learn.ppo.event_log import EventLog
from agent2d_py.learn.ppo.experience import Experience
from agent2d_py.learn.ppo.experience_source import ExperienceSource
from agent2d_py.learn.ppo.league import INPUT_TEAM, SNAPSHOT_PREFIX, Rating
from agent2d_py.learn.ppo.learner import Learner, TrainingFailureError
from agent2d_py.learn.ppo.policy_files import TrainedPolicies
from agent2d_py.learn.recipes import EVENT_DIRECTORY, Run
from agent2d_py.learn.team_files import stage_team_file
from agent2d_py.parallel.process_pool import count_cpu_cores
from agent2d_py.selfplay.team_spec import TeamSpec

TEAM_FILE = "team.yaml"


@contextmanager
def _allow_tf32() -> Iterator[None]:
    """Let a GPU multiply matrices with the precision of the stored float16 observations."""
    was_allowed = torch.backends.cuda.matmul.allow_tf32
    torch.backends.cuda.matmul.allow_tf32 = True
    try:
        yield
    finally:
        torch.backends.cuda.matmul.allow_tf32 = was_allowed


class Trainer:
    """Trains the policies of `recipe` for `input_team`, from the checkpoint in `run.out` if any."""

    def __init__(
        self, recipe: PpoRecipe, run: Run, input_team: TeamSpec, source: ExperienceSource
    ) -> None:
        self._recipe = recipe
        self._run = run
        self._source = source
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(recipe.seed)
            self.policies = TrainedPolicies(recipe, input_team, source.interface)
            self._learner = Learner(
                recipe, self.policies.actor_by_name, source.critic_input_count, source.device
            )
        self._has_team_file = False
        self.totals = TrainingTotals()
        self._last_counted_time = 0.0  # up to which `totals.seconds` counts
        self._snapshots: Snapshots = {}
        if (run.out / CHECKPOINT_FILE).exists():
            self.totals, self._snapshots = load_checkpoint(run.out / CHECKPOINT_FILE, self._learner)
            print(f"resuming after iteration {self.totals.iteration_count}", file=sys.stderr)

    def train_to_limit(self) -> None:
        """Train until `minutes` or `iterations` is reached; publish each checkpoint's team."""
        saved_iteration = self.totals.iteration_count
        try:
            with (
                closing(EventLog(self._run.out / EVENT_DIRECTORY, saved_iteration)) as event_log,
                self._source.start(self.policies, self.totals, self._snapshots),
                _allow_tf32(),
            ):
                if saved_iteration:
                    self._publish_team()
                self._last_counted_time = time.perf_counter()
                while not self._has_reached_limit():
                    statistics_by_iteration = self._train_to_checkpoint()
                    checkpoint = pack_checkpoint(self.totals, self._learner, self._snapshots)
                    self._run.write(CHECKPOINT_FILE, checkpoint)
                    saved_iteration = self.totals.iteration_count
                    self._source.delete_rollouts()
                    self._publish_team()
                    for iteration, statistics in statistics_by_iteration.items():
                        event_log.write_scalars(iteration, statistics)
                    self._print_progress(statistics)
        except UserError as error:
            if not saved_iteration:
                raise
            raise UserError(
                f"{error}. {self._run.out / CHECKPOINT_FILE} keeps iteration {saved_iteration},"
                " from which the same command resumes"
            ) from error

    def _train_to_checkpoint(self) -> dict[int, dict[str, float]]:
        """Run iterations until a checkpoint is due, and return the statistics of each."""
        due_seconds = self.totals.seconds + self._source.checkpoint_interval_seconds
        statistics_by_iteration = {}
        while True:
            statistics = self._run_iteration()
            statistics_by_iteration[self.totals.iteration_count] = statistics
            if self.totals.seconds >= due_seconds or self._has_reached_limit():
                return statistics_by_iteration

    def _publish_team(self) -> None:
        provenance = make_provenance(self._recipe, self._run, self._recipe.seed)
        content_by_name = self.policies.export_files(explores=False, provenance=provenance)
        for name, content in content_by_name.items():
            self._run.stage_result(name, content)
        if not self._has_team_file:  # it is the same in every iteration
            stage_team_file(self._run, TEAM_FILE, self.policies.make_team(content_by_name))
            self._has_team_file = True
        self._run.publish_results()

    def _compute_limit_fraction(self, seconds: float) -> float:
        """Return the used fraction of the nearer limit, at the wall time `seconds`."""
        return max(
            self.totals.iteration_count / (self._recipe.iterations or np.inf),
            seconds / 60 / (self._recipe.minutes or np.inf),
        )

    def _has_reached_limit(self) -> bool:
        next_end_seconds = self.totals.seconds + self.totals.last_iteration_seconds
        return self._compute_limit_fraction(next_end_seconds) >= 1

    def _run_iteration(self) -> dict[str, float]:
        recipe = self._recipe
        totals = self.totals
        limit_fraction = self._compute_limit_fraction(totals.seconds)
        decay = (1 - recipe.final_learning_rate_fraction) * limit_fraction
        learning_rate = recipe.learning_rate * (1 - decay)
        totals.iteration_count += 1
        data = self._source.collect_experience()
        self._update_ratings(data.mean_returns)
        for name, decisions in zip(recipe.policies, data.experience.decisions):
            decision_count = totals.decision_count_by_policy.get(name, 0)
            totals.decision_count_by_policy[name] = decision_count + len(decisions.actions)
        statistics, update_seconds = self._update_networks(data.experience, learning_rate)
        seconds = totals.last_iteration_seconds = time.perf_counter() - self._last_counted_time
        self._last_counted_time += seconds
        totals.seconds += seconds
        totals.update_seconds += update_seconds
        totals.simulation_seconds += data.simulation_seconds
        totals.rollout_count += data.rollout_count
        totals.agent_step_count += data.agent_step_count
        return statistics | {
            **{f"rating/{name}": value for name, value in self.get_ratings().items()},
            "schedule/learning_rate": learning_rate,
            "throughput/agent_steps_per_second": data.agent_step_count / seconds,
            "throughput/simulation_fraction": data.simulation_seconds / seconds,
            "throughput/update_fraction": update_seconds / seconds,
        }

    def _update_networks(
        self, experience: Experience[torch.Tensor], learning_rate: float
    ) -> tuple[dict[str, float], float]:
        """Train on `experience`; return the statistics, and the value for `update_seconds`."""
        workers = self._run.workers
        is_cpu = self._source.device.type == "cpu"
        local_core_count = (workers.local_count or count_cpu_cores()) if is_cpu else 1
        worker_count = (workers.count or count_cpu_cores()) if is_cpu else 1
        read_clock = time.process_time if is_cpu else time.perf_counter
        start_time = read_clock()
        seed = [self._recipe.seed, self.totals.iteration_count]
        statistics = self._learner.update_networks(
            experience, learning_rate, seed, local_core_count
        )
        return statistics, (read_clock() - start_time) / worker_count

    def _update_ratings(self, mean_returns: Sequence[tuple[str, float]]) -> None:
        """Record `mean_returns`. Raise `TrainingFailureError` if the policies have collapsed."""
        for name, mean_return in mean_returns:
            self.totals.rating_by_opponent.setdefault(name, Rating()).add_return(mean_return)
        for name, rating in self.totals.rating_by_opponent.items():
            if name.startswith(INPUT_TEAM) and rating.has_dropped(self._recipe.max_rating_drop):
                raise TrainingFailureError(
                    f"the policies collapsed: the rating `{name}` fell from"
                    f" {np.mean(rating.first_returns):.3g} to {rating.value:.3g}, by more than"
                    f" `max_rating_drop` {self._recipe.max_rating_drop}"
                )

    def get_ratings(self) -> dict[str, float]:
        """Return the recent mean return, with exploration, against each current opponent."""
        return {
            name: rating.value
            for name, rating in self.totals.rating_by_opponent.items()
            if not name.startswith(SNAPSHOT_PREFIX) or name.partition("/")[0] in self._snapshots
        }

    def _print_progress(self, statistics: dict[str, float]) -> None:
        ratings = "".join(
            f"; rating {name} {value:+.2f}"
            for name, value in self.get_ratings().items()
            if name.startswith(INPUT_TEAM) or self._recipe.uses_vector_env
        )
        max_kl = max((value for key, value in statistics.items() if key.endswith("/kl")), default=0)
        print(
            f"iteration {self.totals.iteration_count}: {self.totals.seconds / 60:.1f} min;"
            f" {statistics['throughput/agent_steps_per_second']:,.0f} agent-steps/s;"
            f" KL {max_kl:.4f}{ratings}",
            file=sys.stderr,
        )
