"""Rollouts of torch actors in a vector environment. All data stays on one device."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from agent2d_py.core.pitch import RIGHT
from agent2d_py.env.global_state import BALL_STATE_SIZE, PLAYER_STATE_SIZE
from agent2d_py.env.task_file import SIDES
from agent2d_py.learn.ppo.experience import Decisions, Experience, StepEnd, TeamStepBatch
from agent2d_py.learn.ppo.networks import Actor


def count_critic_inputs(envs: Any) -> int:
    """Return the number of columns that `encode_critic_inputs` gives for the states of `envs`."""
    return int(envs.single_state_space.shape[0]) + 2


def encode_critic_inputs(
    states: Tensor, episode_steps: Tensor, side: int, left_player_count: int
) -> Tensor:
    """Return the critic's inputs for the global `states`, with `side` attacking +x.

    The players of `side` come first, and all players' positions are relative to the ball.
    """
    sign = 1 - 2 * side
    ball = sign * states[..., :BALL_STATE_SIZE]
    players = torch.unflatten(states[..., BALL_STATE_SIZE:], -1, (-1, PLAYER_STATE_SIZE))
    players = players.roll(-left_player_count if side == RIGHT else 0, -2)  # a copy
    players[..., :-1] *= sign  # the last value is the stamina
    players[..., :2] -= ball[..., None, :2]
    ages = episode_steps.log1p()[..., None]
    return torch.cat([ball, players.flatten(-2), ages, torch.full_like(ages, sign)], -1).half()


class _Samples(NamedTuple):
    """The inputs and outputs of one actor in one step. The rows are `[env, learner]`, flattened."""

    observations: Tensor
    actions: Tensor
    masks: Tensor
    log_probabilities: Tensor
    is_in_control: Tensor


class _Transition(NamedTuple):
    """The left team's view of one step. The rows are the sub-environments."""

    states: Tensor
    episode_steps: Tensor
    is_reset: Tensor  # the previous step ended the episode, so the action is ignored
    rewards: Tensor
    is_terminal: Tensor


class VectorRollouts:
    """Steps `envs`, whose autoreset mode is `NEXT_STEP`, with each actor and its agent names.

    The outputs of `envs` are tensors on `device`, or NumPy arrays if that is the CPU.
    """

    def __init__(
        self,
        envs: Any,
        actors: Sequence[tuple[Actor, Sequence[str]]],
        sides: Sequence[int],
        left_player_count: int,
        device: torch.device,
    ) -> None:
        self._envs = envs
        self._sides = sides
        self._left_player_count = left_player_count
        self._device = device
        self._actors = [actor for actor, _ in actors]
        agent_names = list(envs.possible_agents)
        agent_sides = [SIDES.index(name.partition("_")[0]) for name in agent_names]
        self._reward_sign = 1 - 2 * agent_sides[0]  # of the first learner, for the left team
        self._side_indexes = torch.tensor(list(map(sides.index, agent_sides)), device=device)
        self._learner_columns = [
            torch.tensor(list(map(agent_names.index, names)), device=device) for _, names in actors
        ]
        self._inverse_columns = torch.cat(self._learner_columns).argsort()
        self._in_control_column = envs.interface.observation_names.index("in_control")
        state_size = envs.single_state_space.shape[0]
        self.player_count: int = (state_size - BALL_STATE_SIZE) // PLAYER_STATE_SIZE

    def reset_envs(self, seed: int) -> None:
        """Start new episodes in all sub-environments."""
        self._observations, self._infos = self._envs.reset(seed=seed)
        self._episode_steps = torch.zeros(self._envs.num_envs, device=self._device)
        self._left_returns = torch.zeros_like(self._episode_steps)
        self._needs_reset = torch.zeros_like(self._episode_steps, dtype=torch.bool)

    def collect_rollout(
        self, step_count: int, generator: torch.Generator
    ) -> tuple[Experience[Tensor], float | None]:
        """Run `step_count` steps, with actions that `generator` draws.

        Return their experience, and the left team's mean return in the episodes that ended, if any.
        """
        transitions = []
        samples_by_step = []
        return_sums = torch.zeros_like(self._left_returns)
        for _ in range(step_count):
            samples_by_step.append(self._sample_actions(generator))
            transitions.append(self._step_envs(samples_by_step[-1]))
            self._left_returns += transitions[-1].rewards
            return_sums += self._left_returns * self._needs_reset
            self._left_returns *= ~self._needs_reset
        # The last state provides only a value.
        last_transition = _Transition(
            states=self._copy_states(),
            episode_steps=self._episode_steps,
            is_reset=torch.ones_like(self._needs_reset),
            rewards=torch.zeros_like(self._left_returns),
            is_terminal=torch.zeros_like(self._needs_reset),
        )
        table = _Transition(*(torch.stack(item, 1) for item in zip(*transitions, last_transition)))
        decisions = [
            self._make_decisions(samples, columns, table.is_reset[:, :-1].T)
            for samples, columns in zip(zip(*samples_by_step), self._learner_columns)
        ]
        experience = Experience(self._make_team_steps(table), decisions)
        episode_count = int(table.is_terminal.sum())
        return experience, float(return_sums.sum()) / episode_count if episode_count else None

    def _copy_states(self) -> Tensor:
        return torch.as_tensor(self._envs.state()).clone()

    def _sample_actions(self, generator: torch.Generator) -> list[_Samples]:
        all_observations = torch.as_tensor(self._observations).half()
        is_continuous = self._envs.interface.is_continuous
        all_masks = all_observations[..., :0] if is_continuous else self._infos["action_mask"]
        all_masks = torch.as_tensor(all_masks).bool()
        all_samples = []
        for actor, columns in zip(self._actors, self._learner_columns):
            observations = all_observations[:, columns].flatten(0, 1)
            is_in_control = observations[:, self._in_control_column] > 0
            observations = observations.index_select(1, actor.observation_columns)
            masks = all_masks[:, columns].flatten(0, 1)
            actions, log_probabilities = actor.sample_actions(
                observations.float(), masks, generator
            )
            all_samples.append(
                _Samples(observations, actions, masks, log_probabilities, is_in_control)
            )
        return all_samples

    def _step_envs(self, all_samples: Sequence[_Samples]) -> _Transition:
        states = self._copy_states()
        episode_steps = self._episode_steps
        is_reset = self._needs_reset
        actions = torch.cat(
            [torch.unflatten(samples.actions, 0, (len(states), -1)) for samples in all_samples], 1
        )
        self._observations, rewards, terminated, truncated, self._infos = self._envs.step(
            actions.index_select(1, self._inverse_columns)
        )
        self._needs_reset = torch.as_tensor(terminated[:, 0] | truncated[:, 0])
        self._episode_steps = (episode_steps + 1) * ~is_reset
        left_rewards = self._reward_sign * torch.as_tensor(rewards)[:, 0].float()
        return _Transition(states, episode_steps, is_reset, left_rewards, self._needs_reset)

    def _make_team_steps(self, table: _Transition) -> TeamStepBatch[Tensor]:
        """Return the rows `[side, env, step]`, flattened, for the columns `[env, step]`."""
        states = [
            encode_critic_inputs(table.states, table.episode_steps, side, self._left_player_count)
            for side in self._sides
        ]
        rewards = torch.cat([(1 - 2 * side) * table.rewards.flatten() for side in self._sides])
        ends = StepEnd.TERMINAL.value * table.is_terminal
        ends = ends.masked_fill(table.is_reset, StepEnd.TRUNCATED.value).to(torch.int8)
        return TeamStepBatch(
            torch.cat(states).flatten(0, 1),
            rewards,
            ends.flatten().repeat(len(self._sides)),
            torch.full_like(rewards, torch.nan),  # no player runs the evaluator
            torch.zeros_like(rewards),
        )

    def _make_decisions(
        self, samples_by_step: Sequence[_Samples], columns: Tensor, is_reset: Tensor
    ) -> Decisions[Tensor]:
        """Return the samples whose actions had an effect. `is_reset` is `[step, env]`."""
        step_count, env_count = is_reset.shape
        *sample_columns, is_in_control = map(torch.cat, zip(*samples_by_step))
        is_active = is_in_control.view(step_count, env_count, -1) & ~is_reset[..., None]
        # No action of a reset step is active, so no link crosses the end of an episode.
        rows = is_active.flatten().cumsum(0).view(is_active.shape) * is_active - 1
        previous_rows = torch.cat([torch.full_like(rows[:1], -1), rows[:-1]])
        steps, envs, learners = indexes = is_active.nonzero().unbind(1)
        side_indexes = self._side_indexes[columns][learners]
        sample_rows = (steps * env_count + envs) * len(columns) + learners
        return Decisions(
            (side_indexes * env_count + envs) * (step_count + 1) + steps,
            previous_rows[indexes],
            *(column[sample_rows] for column in sample_columns),
        )
