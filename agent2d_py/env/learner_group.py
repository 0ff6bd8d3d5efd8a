"""The agents whose actions in one action space come from an environment's caller."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from agent2d_py.agent.pipeline import finish_after_slot, run_to_slot
from agent2d_py.agent.team_agent import update_world_models
from agent2d_py.core.params import SimulatorParams
from agent2d_py.jit.backend import CPU_BACKEND, Backend
from agent2d_py.jit.kernel import kernel
from agent2d_py.jit.records import Array, allocate_records
from agent2d_py.simulation.engine_batch import EngineBatch, EngineIndexes
from agent2d_py.simulation.player_group import PlayerGroup
from agent2d_py.tactics.agent_state import AgentState
from agent2d_py.tactics.formation import Formation
from agent2d_py.tactics.phases import FormationSet
from agent2d_py.tactics.policy.decision_log import Decision
from agent2d_py.tactics.policy.inference import PolicyCounters, TeamPolicies
from agent2d_py.tactics.policy.layout import PolicyInterface, PolicyLayout
from agent2d_py.tactics.policy.observations import (
    ObservationSlots,
)
from agent2d_py.tactics.policy.slots import apply_policy_action, encode_policy_inputs, is_slot_open
from agent2d_py.tactics.team import Team
from agent2d_py.tactics.team_params import TeamParams
from agent2d_py.tactics.workspace import AgentWorkspace, get_thread_workspace


class LearnerOutputs(NamedTuple):
    """The arrays that `observe` writes."""

    observations: Any  # float32, [engine, learner, observation]
    action_masks: Any  # int8, [engine, learner, action]
    is_active: Any  # bool, [engine, learner]: whether the next action has an effect


class LearnerGroup(PlayerGroup):
    """One team's learners. In each cycle, call `observe` and set `actions` before the step.

    `columns` maps each player index to its position on the learner axis of the arrays.
    """

    def __init__(
        self,
        team: Team,
        sim_params: Array[SimulatorParams],
        columns: Mapping[int, int],
        engine_count: int,
        interface: PolicyInterface,
        backend: Backend = CPU_BACKEND,
    ) -> None:
        super().__init__(team, sim_params, list(columns), engine_count, backend)
        self.agents = backend.allocate_record_groups(AgentState, len(columns), engine_count)
        self.slots = backend.allocate_record_groups(ObservationSlots, len(columns), engine_count)
        self.columns = backend.from_numpy(np.array(list(columns.values())))
        self.layout = backend.from_numpy(interface.to_layout())
        self.formation_sets = backend.from_numpy(team.formations.sets)
        self.formations = backend.from_numpy(team.formations.formations)
        self._policies = TeamPolicies(
            team.policies, allocate_records(PolicyCounters), allocate_records(Decision, 0)
        )
        # Float32, with shape `[engine, learner, value]`. A discrete action is a single value.
        self.actions: Any = None

    def get_state_arrays(self) -> list[Any]:
        return [*super().get_state_arrays(), self.slots]

    def observe(
        self, engines: EngineBatch, engine_indexes: EngineIndexes, outputs: LearnerOutputs
    ) -> None:
        """Process the percepts of `engine_indexes`, and write their rows of `outputs`."""
        _observe_percepts(
            self.agents,
            self.slots,
            engine_indexes,
            self.columns,
            self._batch_rows,
            engines.percepts,
            self._sim_params,
            self.team_params,
            self.formation_sets,
            self.formations,
            self._policies,
            self.layout,
            *outputs,
            get_thread_workspace(),
        )

    def write_commands(self, engines: EngineBatch) -> None:
        self.execute_actions(engines, engines.all_indexes, selects_view=True)

    def execute_actions(
        self, engines: EngineBatch, engine_indexes: EngineIndexes, selects_view: bool
    ) -> None:
        """Write the commands for `actions` in `engine_indexes`."""
        _write_learner_commands(
            self.agents,
            self.slots,
            engine_indexes,
            self.columns,
            self._batch_rows,
            engines.percepts,
            self.team_params,
            self.formation_sets,
            self.formations,
            self._policies,
            self.layout,
            self.actions,
            engines.commands,
            selects_view,
            get_thread_workspace(),
        )


@kernel
def _observe_percepts(
    agents: Any,
    slots: Array[ObservationSlots],
    engine_indexes: Array[int],
    columns: Array[int],
    batch_rows: Array[int],
    percepts: Any,
    sim_params: Array[SimulatorParams],
    team_params: Array[TeamParams],
    formation_sets: Array[FormationSet],
    formations: Array[Formation],
    policies: TeamPolicies,
    layout: Array[PolicyLayout],
    observations: Any,
    masks: Any,
    is_active: Any,
    workspace: Array[AgentWorkspace],
) -> None:
    for engine_index in engine_indexes:
        for ordinal, column in enumerate(columns):
            row = engine_index * len(columns) + ordinal
            agent = agents[row : row + 1]
            update_world_models(agent, percepts[batch_rows[row] :], sim_params, team_params)
            percept = percepts[batch_rows[row]]
            run_to_slot(
                agent[0],
                percept,
                layout[0],
                team_params[0],
                formation_sets,
                formations,
                policies,
                workspace[0],
            )
            encode_policy_inputs(
                agent[0],
                percept,
                layout[0],
                slots[row],
                observations[engine_index, column],
                masks[engine_index, column],
            )
            is_active[engine_index, column] = is_slot_open(agent[0], percept, layout[0])


@kernel
def _write_learner_commands(
    agents: Any,
    slots: Array[ObservationSlots],
    engine_indexes: Array[int],
    columns: Array[int],
    batch_rows: Array[int],
    percepts: Any,
    team_params: Array[TeamParams],
    formation_sets: Array[FormationSet],
    formations: Array[Formation],
    policies: TeamPolicies,
    layout: Array[PolicyLayout],
    actions: Any,
    commands: Any,
    selects_view: bool,
    workspace: Array[AgentWorkspace],
) -> None:
    for engine_index in engine_indexes:
        for ordinal, column in enumerate(columns):
            row = engine_index * len(columns) + ordinal
            percept = percepts[batch_rows[row]]
            action = actions[engine_index, column]
            apply_policy_action(agents[row], percept, layout[0], slots[row], action, team_params[0])
            finish_after_slot(
                agents[row],
                percept,
                layout[0],
                selects_view,
                team_params[0],
                formation_sets,
                formations,
                policies,
                workspace[0],
            )
            commands[batch_rows[row]] = agents[row].command
