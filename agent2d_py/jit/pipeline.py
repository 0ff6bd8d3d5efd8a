"""The Numba compiler pipeline for kernels: the default passes, minus those that no kernel needs."""

from typing import Any

import numpy as np
from numba.core import (
    compiler,
    compiler_machinery,
    ir,
    lowering,
    typed_passes,
    types,
    untyped_passes,
)

# Numba calls `repr` on a type for every statement, which takes milliseconds for `AgentState`.
setattr(types.Record, "__repr__", lambda record: f"Record{(*record.fields,)}")  # noqa: B010


@compiler_machinery.register_pass(mutates_CFG=False, analysis_only=False)
class _SinglePrecisionPass(compiler_machinery.FunctionPass):  # type: ignore[misc]
    """A pass that converts a vector kernel's constants to float32, to prevent type promotion."""

    _name = "single_precision"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values() if state.flags.fastmath else ():
            for expression in (statement.value for statement in block.find_insts(ir.Assign)):
                if isinstance(expression, ir.Const | ir.Global) and type(expression.value) is float:
                    expression.value = np.float32(expression.value)
        return False


class _DereferenceableLower(lowering.Lower):  # type: ignore[misc]
    """Lowering that marks the record arguments of a vector kernel as `dereferenceable`.

    LLVM may then hoist the load of a field out of a branch, and so out of its loop. Otherwise the
    load needs a masked gather, and the loop stays scalar on targets without a fast one.
    """

    def pre_lower(self) -> None:
        super().pre_lower()
        unflattener = self.context.get_arg_packer(self.fndesc.argtypes)._unflattener
        arguments = unflattener.unflatten(self.call_conv.get_arguments(self.function))
        for argument_type, argument in zip(self.fndesc.argtypes, arguments):
            if self.flags.fastmath and isinstance(argument_type, types.Record):
                argument.attributes.dereferenceable = argument_type.size


@compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)
class _KernelLoweringPass(typed_passes.NativeLowering):  # type: ignore[misc]
    """Numba's lowering pass, with `_DereferenceableLower`."""

    _name = "kernel_lowering"
    lowering_class = _DereferenceableLower


_PASSES = (
    untyped_passes.TranslateByteCode,
    untyped_passes.FixupArgs,
    untyped_passes.IRProcessing,
    _SinglePrecisionPass,
    untyped_passes.GenericRewrites,
    untyped_passes.ReconstructSSA,
    typed_passes.NopythonTypeInference,
    typed_passes.PreLowerStripPhis,
    typed_passes.IRLegalization,
    _KernelLoweringPass,
    typed_passes.NoPythonBackend,
)


class KernelCompiler(compiler.CompilerBase):  # type: ignore[misc]
    """A compiler without passes for closures, `with`, array expressions or dead branch pruning."""

    def define_pipelines(self) -> list[Any]:
        pass_manager = compiler_machinery.PassManager("kernel")
        for compiler_pass in _PASSES:
            pass_manager.add_pass(compiler_pass, compiler_pass.name())
        pass_manager.finalize()
        return [pass_manager]
