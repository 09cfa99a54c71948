"""Numba's compiler, less the work that no kernel needs.

It leans on private names. If a new Numba lacks one, kernels are compiled in Numba's own way, which takes longer.
"""

import ctypes
import inspect
from typing import Any

from numba import types
from numba.core import codegen, compiler, compiler_machinery, typed_passes

_Library: Any = getattr(codegen, "JITCodeLibrary", object)
_Compiler: Any = getattr(compiler, "Compiler", object)
_Inference: Any = getattr(typed_passes, "NopythonTypeInference", compiler_machinery.FunctionPass)


class _StandIn:
    """Acts as `real` does, but for the attributes in `changes`."""

    def __init__(self, real: Any, **changes: Any) -> None:
        vars(self).update(changes, _real=real)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._real, name)


class _KernelLibrary(_Library):
    def _optimize_functions(self, module: Any) -> None:
        """Numba sets up its passes afresh for each function, even one that is only declared."""
        module.data_layout = self.codegen._data_layout
        super()._optimize_functions(_StandIn(module, functions=[f for f in module.functions if not f.is_declaration]))


class _HelperLibrary(_KernelLibrary):
    """Numba would optimise each helper with all that it calls, and make machine code of it, and again for each caller.

    Only a kernel's copy ever runs, so a helper stays as LLVM's code until a kernel links it in.
    """

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        if any(function.name == "numba_gil_ensure" for function in self._final_module.functions):
            return super()._finalize_final_module()  # It calls Python, as `print` does, so it needs its environment.
        self._finalize_dynamic_globals()
        self._environment = ctypes.c_void_p()  # Numba stores the environment's address, so give it a place for that.
        for variable in self._final_module.global_variables:
            if "NumbaEnv" in variable.name and not self.codegen._engine.is_symbol_defined(variable.name):
                self.codegen._engine.add_global_mapping(variable, ctypes.addressof(self._environment))
        self._finalized = True


def _remembering(context: Any) -> Any:
    """A typing context for one function. Inference asks about each call again and again, until no type changes."""
    answers: dict[Any, Any] = {}

    def resolve(function: Any, arguments: Any, keywords: Any) -> Any:
        if keywords or not isinstance(function, types.Function | types.NumberClass):
            return context.resolve_function_type(function, arguments, keywords)
        if (key := (function, *arguments)) not in answers:
            answers[key] = context.resolve_function_type(function, arguments, keywords)
        return answers[key]

    return _StandIn(context, resolve_function_type=resolve)


def _returning_int(stack: Any) -> Any:
    """At each call of a function to itself, inference would go through all of it again to learn what it returns."""

    def register(target: Any, inferer: Any, *more: Any) -> Any:
        inferer.return_types_from_partial = lambda: types.int64
        return stack.register(target, inferer, *more)

    return _StandIn(stack, register=register)


class _KernelCompiler(_Compiler):
    library = _KernelLibrary

    def define_pipelines(self) -> Any:
        state = self.state
        function = self.state.func_id.func
        pipelines = super().define_pipelines()
        state.library = self.library(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        state.typingctx = _remembering(state.typingctx)
        calls_itself = function.__name__ in function.__code__.co_names
        if calls_itself and function.__annotations__.get("return") is int:
            state.return_type = types.int64
            state.typingctx.callstack = _returning_int(state.typingctx.callstack)
        has_closure = any(inspect.iscode(constant) for constant in function.__code__.co_consts)
        idle = ["NopythonRewrites"]  # It fuses whole-array expressions, which would allocate.
        if not has_closure:
            idle.append("InlineClosureLikes")
        for pipeline in pipelines:
            pipeline.passes = [step for step in pipeline.passes if step[0].__name__ not in idle]
            pipeline.finalize()
        return pipelines


@compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)
class _InferWithViews(_Inference):
    """Without reference counts, Numba lets a function return no array but an argument. A helper's views are safe."""

    _name = "plyground_infer_with_views"

    def run_pass(self, state: Any) -> Any:
        real = state.targetctx
        state.targetctx = _StandIn(state.targetctx, enable_nrt=True)
        try:
            return super().run_pass(state)
        finally:
            state.targetctx = real


class _HelperCompiler(_KernelCompiler):
    library = _HelperLibrary

    def define_pipelines(self) -> Any:
        pipelines = super().define_pipelines()
        swapped = {_Inference: _InferWithViews}
        for pipeline in pipelines:
            pipeline.passes = [(swapped.get(step, step), about) for step, about in pipeline.passes]
            pipeline.finalize()
        return pipelines


def _is_known() -> bool:
    """Whether this Numba's libraries and engine have all that is changed or called above."""
    library = {"_optimize_functions", "_optimize_final_module", "_finalize_final_module", "_finalize_dynamic_globals"}
    return (
        library | {"_finalized", "enable_object_caching"} <= set(dir(_Library))
        and {"add_global_mapping", "is_symbol_defined"} <= set(dir(getattr(codegen, "JitEngine", None)))
        and hasattr(_Compiler, "define_pipelines")
        and _Inference is not compiler_machinery.FunctionPass
    )


KERNEL_OPTIONS: dict[str, Any] = {"pipeline_class": _KernelCompiler} if _is_known() else {}
HELPER_OPTIONS: dict[str, Any] = {"pipeline_class": _HelperCompiler} if _is_known() else {"_nrt": True}
