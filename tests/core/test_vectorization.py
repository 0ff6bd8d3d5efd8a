"""The hot loops compile to vector instructions for every supported processor."""

import re
import sys
from typing import Any, get_type_hints

import llvmlite.binding as llvm
import numba
import pytest
from numba.core.compiler_lock import global_compiler_lock

from agent2d_py.core.geometry import Vec
from agent2d_py.engine.sensors import observation_noise
from agent2d_py.jit import linker
from agent2d_py.jit.records import get_dtype
from agent2d_py.tactics.planner.follow_up_features import compute_support_features
from agent2d_py.tactics.planner.interception_risk import (
    accumulate_defender_risk,
    compute_interception_risk,
)
from agent2d_py.tactics.planner.pruning import mark_intercepted_candidates
from agent2d_py.tactics.planner.receive_point_features import compute_receive_point_features
from agent2d_py.world import association_costs
from agent2d_py.world.intercept_table import estimate_ball_reach_cycles

X86_CPUS = ["x86-64-v2", "x86-64-v3", "x86-64-v4", "skylake", "alderlake"]
X86_CPUS += ["znver1", "znver2", "znver3", "znver4"]
TARGETS = [("x86_64", cpu) for cpu in X86_CPUS]
TARGETS += [("aarch64", cpu) for cpu in ("generic", "neoverse-n1", "apple-m1")]
VECTOR_MULTIPLY = re.compile(r"fmul [a-z ]*<\d+ x (float|double)>")

# A small kernel is vectorised after it is inlined, so its caller is listed instead.
# Each row: the kernel, the type of its `float` arguments, and its number of hot loops.
HOT_KERNELS = [
    (accumulate_defender_risk, numba.float32, 4),
    (mark_intercepted_candidates, numba.float32, 2),
    (compute_interception_risk, numba.float32, 1),  # in compute_candidate_geometry
    # One loop in the kernel, and one in _accumulate_defender.
    (compute_receive_point_features, numba.float32, 2),
    (compute_support_features, numba.float64, 1),  # in _accumulate_teammate_support
    (estimate_ball_reach_cycles, numba.float64, 1),  # in _find_first_reach_cycle
    (association_costs._compute_cost_terms, numba.float64, 1),
    (observation_noise._compute_polar_coordinates, numba.float64, 2),
    (observation_noise._add_gaussian_noise, numba.float64, 1),
    (observation_noise._drop_distant_details, numba.float64, 1),
]


def build_unoptimized_ir(kernel, float_type):
    """Return the LLVM IR of `kernel` and its inlined callees, before any target-specific pass."""
    observer_pose = observation_noise.ObserverPose(
        0.0, 0.0, 0.0, 0.0, Vec(0.0, 0.0), Vec(0.0, 0.0), False
    )
    numba_types = {
        float: float_type,
        Any: float_type,
        int: numba.int64,
        observation_noise.ObserverPose: numba.typeof(observer_pose),
        association_costs.PlayerMeasurement: numba.typeof(
            association_costs.PlayerMeasurement(*[0.0] * 6)
        ),
    }
    hints = [hint for name, hint in get_type_hints(kernel.py_func).items() if name != "return"]
    arguments = tuple(numba_types.get(hint) or numba.from_dtype(get_dtype(hint)) for hint in hints)
    with global_compiler_lock, pytest.MonkeyPatch.context() as patch:
        # Compile the callees first, with the default inlining threshold.
        linker.get_or_compile_unit(kernel, arguments)
        patch.setattr(linker, "MAX_INLINED_INSTRUCTIONS", sys.maxsize)
        module = llvm.parse_bitcode(linker._compile_unit(kernel, arguments, "tested").code)
    module.get_function("tested").linkage = "external"
    return str(module)


def optimize_ir(source, architecture, cpu):
    """Return the IR `source` optimized for `cpu`, with loop vectorization and no interleaving."""
    triple = f"{architecture}-unknown-linux-gnu"
    machine = llvm.Target.from_triple(triple).create_target_machine(cpu=cpu, opt=3)
    module = llvm.parse_assembly(source)
    module.triple, module.data_layout = triple, str(machine.target_data)
    tuning = llvm.create_pipeline_tuning_options()
    tuning.loop_vectorization, tuning.loop_interleaving = True, False
    passes = llvm.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(module, passes)
    return str(module)


def count_vector_loops(source):
    """Count the basic blocks that load and multiply vectors, without the loops' epilogues."""
    blocks = [block for block in source.split("\n\n") if not block.startswith("vec.epilog")]
    return sum("%wide.load" in block and bool(VECTOR_MULTIPLY.search(block)) for block in blocks)


@pytest.mark.parametrize(
    ("kernel", "float_type", "loop_count"),
    HOT_KERNELS,
    ids=[kernel.__name__ for kernel, *_ in HOT_KERNELS],
)
def test_hot_loops_are_vectorized_on_every_target(kernel, float_type, loop_count):
    llvm.initialize_all_targets()
    source = build_unoptimized_ir(kernel, float_type)
    optimized_ir_by_cpu = {
        cpu: optimize_ir(source, architecture, cpu) for architecture, cpu in TARGETS
    }
    assert [
        cpu for cpu, ir in optimized_ir_by_cpu.items() if count_vector_loops(ir) < loop_count
    ] == []
    assert [cpu for cpu, ir in optimized_ir_by_cpu.items() if "llvm.masked.gather" in ir] == []
