"""Separate compilation and linking of kernels.

By default Numba optimizes and emits a kernel again inside each caller, and generates a Python
wrapper for every kernel. Here a kernel that another kernel calls is compiled once, into a
`CompilationUnit`. A small unit is inlined into its callers; a large one is emitted as object code
and called by symbol. Writing a kernel requires no knowledge of this module.
"""

import pickle
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import llvmlite
import llvmlite.binding as llvm
import numba
from numba.core import cgutils, codegen, compiler, event, registry, serialize, typing

from agent2d_py.jit.cache import load_cache_entry, lock_cache_entry, store_cache_entry
from agent2d_py.jit.digest import compute_digest, summarize_value
from agent2d_py.jit.numba_extensions import compute_kernel_digest
from agent2d_py.jit.pipeline import KernelCompiler

MAX_INLINED_INSTRUCTIONS = 330  # LLVM instructions
_TARGET = registry.cpu_target
_units_by_symbol: dict[str, "CompilationUnit"] = {}
_loaded_symbols: set[str] = set()


@dataclass
class CompilationUnit:
    """One kernel, compiled for one tuple of argument types."""

    symbol: str  # also the name of its cache entry
    return_type: Any
    is_inlined: bool
    code: bytes  # LLVM bitcode if `is_inlined`, otherwise object code
    required_symbols: tuple[str, ...]  # all non-inlined units that it executes, including itself

    # The next three members implement the part of Numba's `CodeLibrary` interface used in linking.
    @property
    def _reload_init(self) -> list[Any]:
        return [partial(load_machine_code, self.required_symbols)]

    def _ensure_finalized(self) -> None:
        load_machine_code(self.required_symbols)

    def _get_module_for_linking(self) -> Any:
        return llvm.parse_bitcode(self.code) if self.is_inlined else _create_empty_module()

    __hash__ = object.__hash__

    def emit_call(self, context: Any, builder: Any, signature: Any, values: Any) -> Any:
        """Emit a call to this unit in the kernel that is being compiled."""
        types = self.return_type, signature.args
        function_type = context.call_conv.get_function_type(*types)
        function = cgutils.get_or_insert_function(builder.module, function_type, self.symbol)
        status, result = context.call_conv.call_function(builder, function, *types, values)
        with cgutils.if_unlikely(builder, status.is_error):
            context.call_conv.return_status_propagate(builder, status)
        context.add_linking_libs([self])
        return result


def _get_codegen() -> Any:
    return _TARGET.target_context.codegen()


def _create_empty_module() -> Any:
    return llvm.parse_assembly(str(_get_codegen()._create_empty_module("empty")))


class _UnitCodeLibrary(codegen.JITCodeLibrary):  # type: ignore[misc]
    """A code library that collects a unit's LLVM IR and defers optimization to `build_unit`."""

    def add_linking_library(self, library: Any) -> None:
        self._linking_libraries.append(library)

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def build_unit(self, name: str, symbol: str, return_type: Any) -> CompilationUnit:
        """Optimize the LLVM function `name`, and return it as a unit exported as `symbol`."""
        module, callees = self._final_module, list(dict.fromkeys(self._linking_libraries))
        for callee in callees:
            if not isinstance(callee, CompilationUnit) or callee.is_inlined:
                module.link_in(callee._get_module_for_linking(), preserve=True)
        for value in (*module.functions, *module.global_variables):
            if not value.is_declaration and value.name != name:
                value.linkage = "internal"
                if value.is_function and "noinline" not in str(list(value.attributes)):
                    value.add_function_attribute("alwaysinline")
        entry_function = module.get_function(name)
        entry_function.name = symbol
        _simplify_module(module)
        required_symbols = [
            required_symbol
            for callee in callees
            for required_symbol in getattr(callee, "required_symbols", ())
        ]
        if str(entry_function).count("\n  ") <= MAX_INLINED_INSTRUCTIONS:
            entry_function.linkage = "linkonce_odr"
            entry_function.add_function_attribute("alwaysinline")
            return CompilationUnit(
                symbol, return_type, True, module.as_bitcode(), (*dict.fromkeys(required_symbols),)
            )
        tuning_options = llvm.create_pipeline_tuning_options()
        tuning_options.loop_vectorization = True
        tuning_options.loop_interleaving = False  # kernel loops have low trip counts
        pass_builder = llvm.create_pass_builder(self._codegen._tm, tuning_options)
        pass_builder.getModulePassManager().run(module, pass_builder)
        code = self._codegen._tm.emit_object(module)
        return CompilationUnit(
            symbol, return_type, False, code, (*dict.fromkeys(required_symbols), symbol)
        )


def _simplify_module(module: Any) -> None:
    """Inline small callees in `module` and remove Numba's boilerplate.

    This runs before instructions are counted.
    """
    pass_manager = llvm.create_new_module_pass_manager()
    pass_manager.add_always_inliner_pass()
    pass_manager.add_global_dead_code_eliminate_pass()
    pass_manager.add_sroa_pass()
    pass_manager.add_instruction_combine_pass()
    pass_manager.add_simplify_cfg_pass()
    pass_manager.run(module, _get_codegen()._pass_builder(opt=0))


@cache
def _compute_toolchain_digest() -> str:
    """Return a digest of the compiler versions, options and sources that affect generated code."""
    config = numba.config.BOUNDSCHECK, int(numba.config.OPT), _get_codegen().magic_tuple()
    sources = [Path(__file__).with_name(name).read_bytes() for name in ("linker.py", "pipeline.py")]
    return compute_digest(numba.__version__, llvmlite.__version__, config, sources, __name__)


def _describe_type(numba_type: Any) -> object:
    """Describe `numba_type`, with the module and members that a tuple's or enum's name omits."""
    python_class = summarize_value(getattr(numba_type, "instance_class", None)).digest
    items = numba_type if isinstance(numba_type, numba.types.BaseTuple) else ()
    return numba_type.name, python_class, [_describe_type(item) for item in items]


@cache
def _compute_type_digest(numba_type: Any) -> str:
    return compute_digest(_describe_type(numba_type))


def make_symbol_name(kernel: Any, argument_types: tuple[Any, ...]) -> str:
    """Return the symbol of `kernel` for `argument_types`: its name plus a content digest."""
    key = compute_digest(
        _compute_toolchain_digest(),
        compute_kernel_digest(kernel),
        [*map(_compute_type_digest, argument_types)],
    )
    return f"{kernel.py_func.__name__}.{key}"


def _load_cached_unit(symbol: str) -> CompilationUnit | None:
    """Return unit `symbol` from memory or disk, or None if it or a dependency is missing."""
    if symbol not in _units_by_symbol and (cached_bytes := load_cache_entry(symbol)):
        unit = pickle.loads(cached_bytes)
        if all(
            required_symbol == symbol or _load_cached_unit(required_symbol)
            for required_symbol in unit.required_symbols
        ):
            _units_by_symbol[symbol] = unit
    return _units_by_symbol.get(symbol)


def load_machine_code(symbols: tuple[str, ...]) -> None:
    """Load the object code of `symbols` into the JIT. Raise `LookupError` on a cache miss."""
    for symbol in symbols:
        if symbol not in _loaded_symbols:
            if not (unit := _load_cached_unit(symbol)):
                raise LookupError(symbol)
            _get_codegen()._engine._ee.add_object_file(llvm.ObjectFileRef.from_data(unit.code))
            _loaded_symbols.add(symbol)


def get_or_compile_unit(kernel: Any, argument_types: tuple[Any, ...]) -> CompilationUnit:
    """Return the unit of `kernel` for `argument_types`; compile and store it on a cache miss."""
    symbol = make_symbol_name(kernel, argument_types)
    if not _load_cached_unit(symbol):
        with lock_cache_entry(symbol):
            if not _load_cached_unit(symbol):
                _units_by_symbol[symbol] = _compile_unit(kernel, argument_types, symbol)
                store_cache_entry(symbol, serialize.dumps(_units_by_symbol[symbol]))
    return _units_by_symbol[symbol]


def _compile_unit(kernel: Any, argument_types: tuple[Any, ...], symbol: str) -> CompilationUnit:
    flags, library = compiler.Flags(), _UnitCodeLibrary(_get_codegen(), symbol)
    _TARGET.options.parse_as_flags(flags, kernel.targetoptions)
    flags.no_compile = flags.no_cpython_wrapper = True
    flags.noalias = bool(flags.fastmath)
    contexts = _TARGET.typing_context, _TARGET.target_context
    with event.trigger_event("numba:compile", data={"dispatcher": kernel, "args": argument_types}):
        result = compiler.compile_extra(
            *contexts, kernel.py_func, argument_types, None, flags, {}, library, KernelCompiler
        )
        return library.build_unit(result.fndesc.mangled_name, symbol, result.signature.return_type)


def enable_unit_linking(kernel: Any) -> None:
    """Route other kernels' calls of `kernel` to its units. Calls from Python are unaffected."""
    template_by_argument_types: dict[tuple[Any, ...], Any] = {}

    def get_call_template(positional_types: Any, keyword_types: Any) -> tuple[Any, ...]:
        python_signature, positional_types = kernel._compiler.fold_argument_types(
            positional_types, keyword_types
        )
        argument_types = tuple(
            _widen_type(numba_type, "fastmath" in kernel.targetoptions)
            for numba_type in positional_types
        )
        if argument_types not in template_by_argument_types:
            unit = get_or_compile_unit(kernel, argument_types)
            _TARGET.target_context.insert_func_defn(
                [(unit.emit_call, (kernel, argument_types), argument_types)]
            )
            signature = typing.signature(unit.return_type, *argument_types)
            template_by_argument_types[argument_types] = typing.make_concrete_template(
                "Unit", unit.symbol, [signature]
            )
        return template_by_argument_types[argument_types], python_signature, argument_types, {}

    kernel.get_call_template = get_call_template
    kernel.get_overload = lambda argument_types: (kernel, tuple(argument_types))


def _widen_type(numba_type: Any, keep_32_bit: bool) -> Any:
    """Widen a literal or 32-bit scalar `numba_type`, to avoid extra specializations."""
    if numba_type in (numba.int32, numba.float32) and not keep_32_bit:
        return numba.int64 if numba_type == numba.int32 else numba.float64
    is_literal = isinstance(numba_type, numba.types.IntegerLiteral | numba.types.BooleanLiteral)
    return numba_type.literal_type if is_literal else numba_type


class EntryPointCache:
    """Disk cache of a kernel's Python entry points, implementing Numba's cache interface."""

    def __init__(self, kernel: Any) -> None:
        self._kernel = kernel
        self.cache_path = None

    def _get_entry_name(self, argument_types: Any) -> str:
        return f"{make_symbol_name(self._kernel, tuple(argument_types))}.entry"

    def load_overload(self, argument_types: Any, context: Any) -> Any:
        if cached_bytes := load_cache_entry(self._get_entry_name(argument_types)):
            try:
                return compiler.CompileResult._rebuild(context, *pickle.loads(cached_bytes))
            except (LookupError, ImportError):  # an extension's module cannot be imported by name
                pass
        return None

    def save_overload(self, argument_types: Any, compile_result: Any) -> None:
        store_cache_entry(
            self._get_entry_name(argument_types), serialize.dumps(compile_result._reduce())
        )
