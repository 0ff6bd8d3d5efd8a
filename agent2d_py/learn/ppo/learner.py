"""The PPO update of all trained policies, and its checks for divergence and collapse."""

import math
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

import torch
from torch import Tensor, nn
from torch.distributions import Distribution

from agent2d_py.core.errors import UserError
from agent2d_py.learn.ppo.config import PolicyConfig, PpoRecipe
from agent2d_py.learn.ppo.critic import (
    AgentCritic,
    StateCritic,
    StepEstimates,
    draw_minibatches,
    make_generator,
    take_gradient_step,
)
from agent2d_py.learn.ppo.experience import Decisions, Experience
from agent2d_py.learn.ppo.networks import Actor
from agent2d_py.storage.npz_archive import NamedArrays

_KL_SAMPLE_SIZE = 8192  # decisions on which an update's KL divergence and entropy are measured


class TrainingFailureError(UserError):
    """Training has diverged or collapsed, so its current weights must not be stored."""


class PolicyLearner(nn.Module):
    """One policy's actor and agent critic."""

    _zero_mean_columns: Tensor

    def __init__(
        self, recipe: PpoRecipe, config: PolicyConfig, actor: Actor, state_critic: StateCritic
    ) -> None:
        super().__init__()
        self._recipe = recipe
        self._config = config
        device = state_critic.return_scale.device
        self.actor = actor.to(device)
        self.critic = AgentCritic(recipe, actor, state_critic.embedding_size, device)
        self.optimizer = torch.optim.AdamW(actor.parameters(), fused=True)
        action_names = actor.architecture.interface.action_names
        columns = list(map(action_names.index, config.zero_mean_actions))
        self._zero_mean_columns = torch.tensor(columns, dtype=torch.long, device=device)

    def update_policy(
        self,
        decisions: Decisions[Tensor],
        estimates: StepEstimates,
        learning_rate: float,
        generator: torch.Generator,
    ) -> dict[str, float]:
        """Train on `decisions`, which the current actor sampled, and return the statistics."""
        if not len(decisions.actions):
            return {}
        recipe = self._recipe
        row_count = len(decisions.actions)
        advantages, critic_loss = self.critic.estimate_and_train(decisions, estimates, generator)
        self.actor.fit_standardizer(decisions.observations)

        def evaluate_actions(rows: Tensor) -> tuple[Distribution, Tensor]:
            observations = decisions.observations.index_select(0, rows).float()
            distribution = self.actor(observations, decisions.masks[rows])
            log_probabilities = distribution.log_prob(decisions.actions[rows])
            return distribution, log_probabilities - decisions.log_probabilities[rows]

        self.optimizer.param_groups[0].update(lr=learning_rate, weight_decay=recipe.weight_decay)
        minibatch_count = recipe.count_minibatches(row_count, self._config.minibatch_size)
        losses = []
        for _ in range(recipe.epochs):
            for rows in draw_minibatches(row_count, minibatch_count, generator):
                loss = self._compute_loss(*evaluate_actions(rows), advantages[rows])
                losses.append(take_gradient_step(self.optimizer, loss))
        with torch.no_grad():
            rows = draw_minibatches(row_count, 1, generator)[0][:_KL_SAMPLE_SIZE]
            distribution, log_ratios = evaluate_actions(rows)
            ratio_changes = log_ratios.double().expm1()
            return {
                "policy_loss": torch.stack(losses).mean().item(),
                "critic_loss": critic_loss,
                "kl": (ratio_changes - log_ratios).mean().item(),
                "clip_fraction": (ratio_changes.abs() > recipe.clip_range).float().mean().item(),
                "entropy": distribution.entropy().mean().item(),
            }

    def _compute_loss(
        self, distribution: Distribution, log_ratios: Tensor, advantages: Tensor
    ) -> Tensor:
        recipe = self._recipe
        ratios = log_ratios.exp()
        clipped_ratios = ratios.clamp(1 - recipe.clip_range, 1 + recipe.clip_range)
        loss = -torch.minimum(ratios * advantages, clipped_ratios * advantages).mean()
        if recipe.entropy_weight:
            loss = loss - recipe.entropy_weight * distribution.entropy().mean()
        if len(self._zero_mean_columns):
            drifts = distribution.mean.mean(0).index_select(0, self._zero_mean_columns)
            penalty = (drifts / self.actor.exploration_std).square().sum() / 2
            loss = loss + recipe.zero_mean_weight * penalty
        return loss


class Learner(nn.Module):
    """All networks and optimizers of a run. `actor_by_name` is in the order of `policies`."""

    def __init__(
        self,
        recipe: PpoRecipe,
        actor_by_name: Mapping[str, Actor],
        critic_input_count: int,
        device: torch.device,
    ) -> None:
        super().__init__()
        self._recipe = recipe
        self.state_critic = StateCritic(recipe, critic_input_count, device)
        self._learners = [
            PolicyLearner(recipe, recipe.policies[name], actor, self.state_critic)
            for name, actor in actor_by_name.items()
        ]
        self.policy_learners = nn.ModuleList(self._learners)

    def update_networks(
        self,
        experience: Experience[Tensor],
        learning_rate: float,
        seed: Sequence[int],
        core_count: int,
    ) -> dict[str, float]:
        """Train on `experience`, and return the statistics, named `group/statistic`.

        Each policy, and the state critic, gets one thread. Torch's own threads would stall each
        other whenever another process takes a core. Several cores get one more thread than
        `core_count`, so that none idles while the last network is trained.

        Raise `TrainingFailureError` if a loss is not finite or a policy has collapsed.
        """
        torch.set_num_threads(1)
        critic_generator, *generators = (
            make_generator([*seed, index], experience.steps.states.device)
            for index in range(1 + len(self._learners))
        )
        with ThreadPoolExecutor(core_count + (core_count > 1)) as executor:
            estimates = self.state_critic.evaluate_steps(experience.steps, executor)
            policy_futures = [
                executor.submit(
                    learner.update_policy, decisions, estimates, learning_rate, generator
                )
                for learner, decisions, generator in zip(
                    self._learners, experience.decisions, generators
                )
            ]
            critic_future = executor.submit(
                self.state_critic.update_network, estimates, critic_generator
            )
        self._check_finite("the critic", self.state_critic, critic_future.result())
        statistics = {f"critic/{key}": value for key, value in critic_future.result().items()}
        for name, learner, decisions, future in zip(
            self._recipe.policies, self._learners, experience.decisions, policy_futures
        ):
            if policy_statistics := future.result():
                self._check_finite(f"the policy `{name}`", learner, policy_statistics)
                self._check_collapse(name, decisions, policy_statistics)
            policy_statistics["decisions"] = len(decisions.actions)
            statistics |= {
                f"policy_{name}/{key}": value for key, value in policy_statistics.items()
            }
        return statistics

    @staticmethod
    def _check_finite(label: str, module: nn.Module, statistics: Mapping[str, float]) -> None:
        for key, value in statistics.items():
            if math.isnan(value) or (key.endswith("loss") and math.isinf(value)):
                raise TrainingFailureError(f"{label} diverged: its `{key}` is {value}")
        for key, parameter in module.named_parameters():
            if not parameter.isfinite().all():
                raise TrainingFailureError(f"{label} diverged: `{key}` is not finite")

    def _check_collapse(
        self, name: str, decisions: Decisions[Tensor], statistics: Mapping[str, float]
    ) -> None:
        recipe = self._recipe
        if statistics["kl"] > recipe.max_kl:
            raise TrainingFailureError(
                f"the policy `{name}` collapsed: one update changed it by a KL divergence of"
                f" {statistics['kl']:.3g}, above `max_kl` {recipe.max_kl}"
            )
        has_choices = (decisions.masks.sum(1) > 1).any()
        if has_choices and statistics["entropy"] < recipe.min_entropy:
            raise TrainingFailureError(
                f"the policy `{name}` collapsed: its entropy is {statistics['entropy']:.3g},"
                f" below `min_entropy` {recipe.min_entropy}"
            )

    def _iter_optimizers(self) -> Iterator[tuple[str, torch.optim.Optimizer]]:
        for name, module in self.named_modules():
            if isinstance(module, StateCritic | AgentCritic | PolicyLearner):
                yield f"optimizer:{name}:", module.optimizer

    def export_state(self) -> NamedArrays:
        """Return the weights and the optimizers' moments."""
        tensors = dict(self.state_dict())
        for prefix, optimizer in self._iter_optimizers():
            for index, state in optimizer.state_dict()["state"].items():
                tensors |= {f"{prefix}{index}:{key}": tensor for key, tensor in state.items()}
        return {name: tensor.numpy(force=True).copy() for name, tensor in tensors.items()}

    def load_state(self, arrays: NamedArrays) -> None:
        """Restore the result of `export_state` from `arrays`, which may hold other names too."""
        self.load_state_dict({name: torch.tensor(arrays[name]) for name in self.state_dict()})
        for prefix, optimizer in self._iter_optimizers():
            state_by_index: dict[int, dict[str, Tensor]] = {}
            for name in (name for name in arrays if name.startswith(prefix)):
                index, key = name.removeprefix(prefix).split(":")
                state_by_index.setdefault(int(index), {})[key] = torch.tensor(arrays[name])
            optimizer.load_state_dict(optimizer.state_dict() | {"state": state_by_index})
