"""The torch modules: a policy's actor, and the two parts of the critic."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.distributions import Categorical, Distribution, Independent, Normal

from agent2d_py.env.module_conversion import fold_normalization
from agent2d_py.storage.npz_archive import NamedArrays
from agent2d_py.tactics.policy.layout import HeadName, PolicyInterface

ACTIVATION_BY_NAME = {"relu": nn.ReLU, "sigmoid": nn.Sigmoid, "tanh": nn.Tanh}
_STD_OFFSET = 0.1  # added to an input's standard deviation, which may be 0
_MASKED_LOGIT = -1e9


def make_mlp(layer_sizes: Sequence[int], activation: str) -> nn.Sequential:
    """Return a perceptron for standardized inputs. Its last layer is zero."""
    layers: list[nn.Module] = []
    for input_count, output_count in pairwise(layer_sizes):
        linear = nn.Linear(input_count, output_count)
        nn.init.normal_(linear.weight, std=input_count**-0.5)
        nn.init.normal_(linear.bias, std=0.5)
        layers += [linear, ACTIVATION_BY_NAME[activation]()]
    nn.init.zeros_(linear.weight)
    nn.init.zeros_(linear.bias)
    return nn.Sequential(*layers[:-1])


class Standardizer(nn.Module):
    """An affine map of each column, which `fit` sets once. Until then it is the identity."""

    mean: Tensor
    std: Tensor
    is_fitted: Tensor

    def __init__(self, column_count: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(column_count))
        self.register_buffer("std", torch.ones(column_count))
        self.register_buffer("is_fitted", torch.tensor(False))

    def fit(self, rows: Tensor) -> None:
        """Estimate the map from `rows`, unless it is already fitted."""
        if not self.is_fitted:
            self.mean = rows.float().mean(0)
            self.std = rows.float().std(0, correction=0) + _STD_OFFSET
            self.is_fitted.fill_(True)

    def forward(self, rows: Tensor) -> Tensor:
        return (rows - self.mean).div_(self.std)


@dataclass(frozen=True)
class ActorArchitecture:
    """The shape of an actor."""

    interface: PolicyInterface
    head: HeadName
    input_names: tuple[str, ...]  # a subset of the observation names
    hidden_sizes: tuple[int, ...]
    activation: str


class Actor(nn.Module):
    """The action distribution that the kernels sample from a policy file.

    It takes only the `observation_columns` of an observation, so rollouts need not store the rest.
    """

    observation_columns: Tensor
    input_columns: Tensor  # indexes into `observation_columns`, as `head_columns` has
    head_columns: Tensor
    exploration_std: Tensor  # a number would be copied to a GPU in each call

    def __init__(self, architecture: ActorArchitecture, exploration_std: float) -> None:
        super().__init__()
        self.architecture = architecture
        self.register_buffer(
            "exploration_std", torch.tensor(float(exploration_std)), persistent=False
        )
        interface = architecture.interface
        head = architecture.head
        input_columns = list(map(interface.observation_names.index, architecture.input_names))
        head_columns = np.zeros(0, np.int64)
        if head != "direct":
            head_columns = (
                interface.basis_columns if head == "basis" else interface.residual_columns
            )
        columns = np.union1d(input_columns, head_columns)
        self.register_buffer("observation_columns", torch.tensor(columns))
        self.register_buffer("input_columns", torch.tensor(columns.searchsorted(input_columns)))
        self.register_buffer("head_columns", torch.tensor(columns.searchsorted(head_columns)))
        self.standardizer = Standardizer(len(input_columns))
        self.mlp = make_mlp(
            [len(input_columns), *architecture.hidden_sizes, interface.get_output_count(head)],
            architecture.activation,
        )
        self.linear_layers = [layer for layer in self.mlp if isinstance(layer, nn.Linear)]

    def forward(self, observations: Tensor, masks: Tensor) -> Distribution:
        outputs = self.mlp(self.standardizer(observations.index_select(1, self.input_columns)))
        if self.architecture.head == "basis":
            basis_count = len(self.head_columns)
            basis_vectors = observations.index_select(1, self.head_columns.T.flatten())
            shifts = (basis_vectors.view(-1, 2, basis_count) * outputs[:, None, :basis_count]).sum(
                2
            )
            outputs = torch.cat([shifts, outputs[:, basis_count:]], 1)
        elif self.architecture.head == "residual":
            outputs = outputs + observations.index_select(1, self.head_columns)
        if self.architecture.interface.is_continuous:
            normal = Normal(outputs, self.exploration_std, validate_args=False)
            return Independent(normal, 1, validate_args=False)
        return Categorical(logits=outputs.masked_fill(~masks, _MASKED_LOGIT), validate_args=False)

    @torch.no_grad()
    def sample_actions(
        self, observations: Tensor, masks: Tensor, generator: torch.Generator
    ) -> tuple[Tensor, Tensor]:
        """Return one action for each row, drawn with `generator`, and its log-probability."""
        distribution = self(observations, masks)
        if self.architecture.interface.is_continuous:
            noise = torch.empty_like(distribution.mean).normal_(generator=generator)
            actions = distribution.mean + self.exploration_std * noise
        else:
            actions = torch.multinomial(distribution.probs, 1, generator=generator)[:, 0]
        return actions, distribution.log_prob(actions)

    @torch.no_grad()
    def fit_standardizer(self, observations: Tensor) -> None:
        """Fit the standardizer, unless it is already fitted, without changing the policy."""
        if self.standardizer.is_fitted:
            return
        self.standardizer.fit(observations.index_select(1, self.input_columns))
        if self.linear_layers[-1].weight.any():  # else the first layer is still a random one
            first_layer = self.linear_layers[0]
            first_layer.bias.add_(first_layer.weight @ self.standardizer.mean)
            first_layer.weight.mul_(self.standardizer.std)

    @torch.no_grad()
    def load_arrays(self, arrays: NamedArrays) -> None:
        """Set the layers of an unfitted actor from a policy file's `arrays`."""
        for number, layer in enumerate(self.linear_layers, 1):
            layer.weight.copy_(torch.tensor(arrays[f"weights{number}"].T))
            layer.bias.copy_(torch.tensor(arrays[f"bias{number}"]))

    def export_arrays(self) -> NamedArrays:
        """Return a policy file's arrays, whose first layer includes the standardizer."""
        arrays = {}
        for number, layer in enumerate(self.linear_layers, 1):
            arrays[f"weights{number}"] = np.array(layer.weight.numpy(force=True).T, order="C")
            arrays[f"bias{number}"] = np.array(layer.bias.numpy(force=True))
        scale = 1 / self.standardizer.std.numpy(force=True)
        return fold_normalization(arrays, scale, -self.standardizer.mean.numpy(force=True) * scale)


class CriticNetwork(nn.Module):
    """A perceptron on standardized inputs, whose outputs are initially zero."""

    def __init__(self, input_count: int, hidden_sizes: Sequence[int], output_count: int) -> None:
        super().__init__()
        self.standardizer = Standardizer(input_count)
        self.mlp = make_mlp([input_count, *hidden_sizes, output_count], "relu")

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """Return the outputs, and the activations of the last hidden layer."""
        activations = self.standardizer(inputs)
        *hidden_layers, output_layer = self.mlp
        for layer in hidden_layers:
            activations = layer(activations)
        return output_layer(activations), activations
