"""The critic: a team's value in each step, and a correction for each agent's decision.

The state part reads the true state once per step and team, and learns the difference from the
evaluator's latest value. The agent part adds the actor's inputs and their history.
"""

from collections.abc import Sequence
from concurrent.futures import Executor
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from agent2d_py.learn.ppo.advantages import compute_history_traces, estimate_advantages
from agent2d_py.learn.ppo.config import PpoRecipe
from agent2d_py.learn.ppo.experience import Decisions, TeamStepBatch
from agent2d_py.learn.ppo.networks import Actor, CriticNetwork

_INFERENCE_BATCH_SIZE = 8192
_EPSILON = 1e-8


def make_generator(seed: Sequence[int], device: torch.device) -> torch.Generator:
    """Return a generator on `device`, whose stream is independent of that of any other `seed`."""
    (state,) = np.random.SeedSequence(seed).generate_state(1)
    return torch.Generator(device).manual_seed(int(state))


def draw_minibatches(
    row_count: int, minibatch_count: int, generator: torch.Generator
) -> Sequence[Tensor]:
    """Return a random partition of `range(row_count)`, on the device of `generator`."""
    rows = torch.randperm(row_count, generator=generator, device=generator.device)
    return rows.tensor_split(minibatch_count)


def take_gradient_step(optimizer: torch.optim.Optimizer, loss: Tensor) -> Tensor:
    """Update the parameters of `optimizer` with the gradient of `loss`, and return it detached."""
    optimizer.zero_grad()
    torch.autograd.backward(loss)
    optimizer.step()
    return loss.detach()


class StepEstimates(NamedTuple):
    """The state critic's results for each row of `TeamStepBatch`, before it was trained on them."""

    advantages: Tensor  # in units of `StateCritic.return_scale`
    embeddings: Tensor  # its last hidden layer
    states: Tensor  # its inputs
    targets: Tensor  # for its output
    explained_variance: float  # of the returns


class StateCritic(nn.Module):
    """The value of a step for one team."""

    return_scale: Tensor  # the unit of the network's output; 0 until a return is nonzero

    def __init__(self, recipe: PpoRecipe, input_count: int, device: torch.device) -> None:
        super().__init__()
        self._recipe = recipe
        self.network = CriticNetwork(input_count, recipe.critic_hidden, 1)
        self.embedding_size = [input_count, *recipe.critic_hidden][-1]
        self.register_buffer("return_scale", torch.tensor(0.0))
        self.to(device)
        self.optimizer = torch.optim.AdamW(self.parameters(), fused=True)

    def evaluate_steps(self, steps: TeamStepBatch[Tensor], executor: Executor) -> StepEstimates:
        """Estimate the advantages and the returns of `steps`, in the threads of `executor`."""
        recipe = self._recipe
        states = steps.states
        self.network.standardizer.fit(states)
        chunks = executor.map(
            torch.no_grad()(self.network.forward), torch.split(states, _INFERENCE_BATCH_SIZE)
        )
        outputs, embeddings = (torch.cat(columns) for columns in zip(*chunks))
        values = recipe.evaluator_weight * steps.prior_values + self.return_scale * outputs[:, 0]
        raw_advantages = estimate_advantages(
            steps, values, recipe.discount, recipe.gae_lambda, recipe.evaluator_weight
        )
        if not self.return_scale:
            self.return_scale.copy_(raw_advantages.std(correction=0))
        advantages = raw_advantages / (self.return_scale + _EPSILON)
        return_variance = (raw_advantages + values).var(correction=0)
        unexplained_variance = raw_advantages.var(correction=0) / (return_variance + _EPSILON)
        targets = outputs[:, 0] + advantages
        return StepEstimates(
            advantages, embeddings, states, targets, 1 - float(unexplained_variance)
        )

    def update_network(
        self, estimates: StepEstimates, generator: torch.Generator
    ) -> dict[str, float]:
        """Train on `estimates` for one epoch, and return the statistics."""
        recipe = self._recipe
        states = estimates.states
        self.optimizer.param_groups[0]["lr"] = recipe.critic_learning_rate
        losses = []
        minibatch_count = recipe.count_minibatches(len(states), recipe.critic_minibatch_size)
        for rows in draw_minibatches(len(states), minibatch_count, generator):
            predictions = self.network(states.index_select(0, rows))[0][:, 0]
            loss = nn.functional.mse_loss(predictions, estimates.targets[rows])
            losses.append(take_gradient_step(self.optimizer, loss))
        return {
            "value_loss": torch.stack(losses).mean().item(),
            "explained_variance": estimates.explained_variance,
        }


class AgentCritic(nn.Module):
    """The mean and the magnitude of a step's advantage, given one agent's history too."""

    def __init__(
        self, recipe: PpoRecipe, actor: Actor, embedding_size: int, device: torch.device
    ) -> None:
        super().__init__()
        self._recipe = recipe
        self._history_columns = actor.input_columns.tolist()
        self._action_count = len(actor.architecture.interface.action_names)
        history_size = len(self._history_columns) + self._action_count
        input_count = len(actor.observation_columns) + history_size + embedding_size
        self.network = CriticNetwork(input_count, recipe.critic_hidden[-1:], 2)
        self.to(device)
        self.optimizer = torch.optim.AdamW(self.parameters(), fused=True)

    def _compute_histories(self, decisions: Decisions[Tensor]) -> Tensor:
        """Return the traces of the actor's inputs and actions in each agent's earlier decisions."""
        actions = decisions.actions
        if actions.ndim == 1:
            actions = nn.functional.one_hot(actions, self._action_count)
        values = torch.cat([decisions.observations[:, self._history_columns], actions.half()], 1)
        return compute_history_traces(values, decisions.previous_rows, self._recipe.history_decay)

    def estimate_and_train(
        self,
        decisions: Decisions[Tensor],
        estimates: StepEstimates,
        generator: torch.Generator,
    ) -> tuple[Tensor, float]:
        """Return the normalized advantages of `decisions`, and the loss of one epoch on them.

        Each row is predicted before it is trained on. Dividing by the predicted magnitude keeps the
        high-variance states near a goal from dominating the policy gradient.
        """
        recipe = self._recipe
        histories = self._compute_histories(decisions)
        step_rows = decisions.step_rows
        targets = estimates.advantages[step_rows]
        advantages = torch.empty_like(targets)
        magnitudes = torch.empty_like(targets)
        self.optimizer.param_groups[0]["lr"] = recipe.critic_learning_rate
        losses: list[Tensor] = []
        minibatch_count = recipe.count_minibatches(len(targets), recipe.critic_minibatch_size)
        for rows in draw_minibatches(len(targets), minibatch_count, generator):
            columns = [
                decisions.observations.index_select(0, rows).float(),
                histories.index_select(0, rows),
                estimates.embeddings.index_select(0, step_rows[rows]),
            ]
            inputs = torch.cat(columns, 1)
            if not losses:  # `fit` waits for the device
                self.network.standardizer.fit(inputs)
            means, predicted_magnitudes = self.network(inputs)[0].unbind(1)
            errors = targets[rows] - means
            magnitude_errors = errors.detach().abs() - predicted_magnitudes
            loss = (errors.square() + magnitude_errors.square()).mean()
            losses.append(take_gradient_step(self.optimizer, loss))
            advantages[rows] = errors.detach()
            magnitudes[rows] = predicted_magnitudes.detach()
        min_magnitude = recipe.min_advantage_scale * advantages.abs().mean() + _EPSILON
        advantages /= magnitudes.maximum(min_magnitude)
        advantages -= advantages.mean()
        advantages /= advantages.std(correction=0) + _EPSILON
        return advantages, torch.stack(losses).mean().item()
