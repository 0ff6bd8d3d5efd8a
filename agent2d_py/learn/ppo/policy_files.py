"""Conversion between actors and policy files, and the teams that play with those files."""

import math
import tempfile
from collections.abc import Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import torch

from agent2d_py.core.errors import UserError
from agent2d_py.core.pitch import TEAM_SIZE
from agent2d_py.intent.net_file import align_feature_weights
from agent2d_py.learn.ppo.config import PolicyConfig, PpoRecipe
from agent2d_py.learn.ppo.networks import Actor, ActorArchitecture
from agent2d_py.selfplay.team_spec import TeamSpec
from agent2d_py.storage.config_file import deep_merge, read_yaml
from agent2d_py.storage.model_file import ModelProvenance
from agent2d_py.storage.package_data import resolve_file_reference
from agent2d_py.tactics.config.policy_file import (
    AreaEntry,
    PolicyEntry,
    PolicyScope,
    load_policy_model,
    make_policy_model,
)
from agent2d_py.tactics.policy.layout import PolicyInterface
from agent2d_py.tactics.team import DEFAULT_TEAM

_ALL_UNUMS = range(1, TEAM_SIZE + 1)


def _get_file_name(name: str, config: PolicyConfig) -> str:
    """Return the name of the output file of the policy `name`."""
    return f"{config.response_net}.npz" if config.response_net else f"policy-{name}.npz"


def _get_all_values(team: TeamSpec) -> dict[str, Any]:
    """Return the team-file values of `team`, including the defaults."""
    return dict(deep_merge(read_yaml(DEFAULT_TEAM), team.resolve_values()))


def _resolve_net_path(reference: str) -> Path:
    return resolve_file_reference(reference, DEFAULT_TEAM, "nets")


def _is_covering_entry(
    entry: PolicyEntry, config: PolicyConfig, interface: PolicyInterface
) -> bool:
    """Return whether `entry` has `interface`, and acts wherever `config` applies."""
    return (
        entry.when in ("always", config.when)
        and entry.ball in (AreaEntry(), config.ball)
        and (not entry.players or set(config.players or _ALL_UNUMS) <= set(entry.players))
        and load_policy_model(_resolve_net_path(entry.net))[1].interface == interface
    )


class TrainedPolicies:
    """The actors of `recipe`, and the teams that add them to `input_team`.

    A policy continues the first entry of the team's `policies` that covers its scope. It precedes
    that entry, or replaces it if their scopes are equal. Any other policy follows the team's
    entries. So training starts from a team that plays as `input_team` does.

    Policies for `skills` or `commands` have `env_interface`. They precede all entries, because
    nothing overrides them in training.
    """

    def __init__(
        self, recipe: PpoRecipe, input_team: TeamSpec, env_interface: PolicyInterface | None = None
    ) -> None:
        interface_by_name = {
            name: env_interface or PolicyInterface(config.slot)
            for name, config in recipe.policies.items()
        }
        self._recipe = recipe
        self._input_team = input_team
        self.actor_by_name: dict[str, Actor] = {}
        self._entries: list[Any] = []  # the team's entries, and the names of trained policies
        with tempfile.TemporaryDirectory(prefix="agent2d-") as temp_directory:
            values = _get_all_values(input_team.extract_files(Path(temp_directory)))
            reference_by_name = {
                name: values["nets"][config.response_net]
                for name, config in recipe.policies.items()
                if config.response_net
            }
            for entry, entry_values in zip(
                msgspec.convert(values.get("policies", []), list[PolicyEntry], strict=False),
                _get_all_values(input_team).get("policies", []),
            ):
                names = [
                    name
                    for name, config in recipe.policies.items()
                    if name not in reference_by_name
                    and _is_covering_entry(entry, config, interface_by_name[name])
                ]
                reference_by_name |= dict.fromkeys(names, entry.net)
                self._entries += names
                scope = msgspec.convert(entry, PolicyScope, from_attributes=True)
                if all(recipe.policies[name].scope != scope for name in names):
                    self._entries.append(entry_values)
            self._entries += [name for name in recipe.policies if name not in reference_by_name]
            if env_interface:
                team_entries = [entry for entry in self._entries if not isinstance(entry, str)]
                self._entries = [*recipe.policies, *team_entries]
            for name, config in recipe.policies.items():
                input_names = _select_inputs(name, config, interface_by_name[name])
                reference = reference_by_name.get(name)
                self.actor_by_name[name] = (
                    _load_actor(_resolve_net_path(reference), config, input_names)
                    if reference and recipe.start == "team"
                    else _create_actor(config, interface_by_name[name], input_names)
                )

    @property
    def policy_keys(self) -> tuple[int | str, ...]:
        """For each policy, its index in the `policies` of `make_team`, or its key under `nets`."""
        return tuple(
            config.response_net or self._entries.index(name)
            for name, config in self._recipe.policies.items()
        )

    @property
    def observation_columns(self) -> tuple[list[int], ...]:
        """For each policy, the columns of its observation that its actor reads."""
        return tuple(actor.observation_columns.tolist() for actor in self.actor_by_name.values())

    def export_files(
        self, explores: bool, provenance: ModelProvenance | None = None
    ) -> dict[str, bytes]:
        """Return the current policy files by name. With `explores`, all of them sample."""
        content_by_name = {}
        for name, config in self._recipe.policies.items():
            actor = self.actor_by_name[name]
            interface = actor.architecture.interface
            samples = explores or config.samples
            log_std = np.full(len(interface.action_names), math.log(config.exploration_std))
            arrays = actor.export_arrays()
            features = actor.architecture.input_names
            if not interface.has_rule_action:  # its file must list the whole observation
                arrays["weights1"] = align_feature_weights(
                    arrays["weights1"], features, interface.observation_names, name
                )
                features = interface.observation_names
            content_by_name[_get_file_name(name, config)] = make_policy_model(
                interface,
                arrays,
                activation=actor.architecture.activation,
                head=actor.architecture.head,
                samples=samples,
                log_std=log_std if samples and interface.is_continuous else None,
                decision_interval=config.decision_interval,
                features=features,
                provenance=provenance,
            ).to_bytes()
        return content_by_name

    def make_team(
        self, content_by_name: Mapping[str, bytes], changes: Mapping[str, Any] | None = None
    ) -> TeamSpec:
        """Return the input team with `changes` and a result of `export_files`."""
        team = self._input_team.apply_changes(changes or {})
        entries = list(self._entries)
        embedded_files = dict(team.embedded_files)
        for name, config in self._recipe.policies.items():
            file_name = _get_file_name(name, config)
            reference = f"trained-{file_name}"
            embedded_files[reference] = content_by_name[file_name]
            if config.response_net:
                team = team.apply_changes({"nets": {config.response_net: reference}})
            else:
                entries[entries.index(name)] = {
                    "net": reference,
                    **_get_changed_values(config.scope),
                }
        if entries:
            team = team.apply_changes({"policies": entries})
        return msgspec.structs.replace(team, embedded_files=embedded_files)


def _get_changed_values(scope: PolicyScope) -> dict[str, Any]:
    values, defaults = (
        msgspec.json.decode(msgspec.json.encode(item)) for item in (scope, PolicyScope())
    )
    return {key: value for key, value in values.items() if value != defaults[key]}


def _select_inputs(name: str, config: PolicyConfig, interface: PolicyInterface) -> set[str]:
    """Return the observations that `config.inputs` matches, and validate the slot's other keys."""
    continuous_actions = interface.action_names if interface.is_continuous else ()
    for key, values, valid_values in (
        ("head", [config.head], interface.heads),
        ("zero_mean_actions", config.zero_mean_actions, continuous_actions),
        ("inputs", config.inputs, interface.observation_names),
    ):
        for value in values:
            is_pattern = key == "inputs" and any(fnmatchcase(x, value) for x in valid_values)
            if value not in valid_values and not is_pattern:
                raise UserError(
                    f"`policies.{name}.{key}` has `{value}`; the slot `{config.slot}` offers"
                    f" {', '.join(valid_values) or 'none'}"
                )
    return {
        observation_name
        for observation_name in interface.observation_names
        if any(fnmatchcase(observation_name, pattern) for pattern in config.inputs)
    }


def _create_actor(config: PolicyConfig, interface: PolicyInterface, input_names: set[str]) -> Actor:
    """Return an actor whose most probable action is the rule's, if `interface` has one."""
    ordered_names = tuple(name for name in interface.observation_names if name in input_names)
    architecture = ActorArchitecture(
        interface, config.head, ordered_names, tuple(config.hidden), "tanh"
    )
    actor = Actor(architecture, config.exploration_std)
    if interface.has_rule_action and not interface.is_continuous:
        odds = config.rule_probability / (1 - config.rule_probability)
        with torch.no_grad():
            actor.linear_layers[-1].bias[0] = max(
                math.log(odds * (len(interface.action_names) - 1)), 0
            )
    return actor


def _load_actor(path: Path, config: PolicyConfig, input_names: set[str]) -> Actor:
    """Return an actor that equals the policy at `path`, and can also read `input_names`."""
    model, metadata = load_policy_model(path)
    arrays = model.arrays
    interface = metadata.interface
    if (metadata.squashed and interface.is_continuous) or any(
        "norm" in name or "gru" in name for name in arrays
    ):
        raise UserError(
            f"{path}: only a plain multilayer perceptron can be continued; set `start: rule`"
        )
    input_rows = [
        row
        for row, name in enumerate(interface.observation_names)
        if name in input_names or arrays["weights1"][row].any()
    ]
    layer_count = sum(name.startswith("weights") for name in arrays)
    architecture = ActorArchitecture(
        interface,
        metadata.head,
        tuple(interface.observation_names[row] for row in input_rows),
        tuple(len(arrays[f"bias{number}"]) for number in range(1, layer_count)),
        metadata.activation,
    )
    actor = Actor(architecture, config.exploration_std)
    actor.load_arrays(arrays | {"weights1": arrays["weights1"][input_rows]})
    return actor
