"""Keeps each kernel's machine code its own, so that its bits do not depend on what was compiled or loaded before it.

Numba gives a kernel a copy of every function that it calls, and optimises that copy again, which may reorder its sums.
The copies share one weak symbol, so left alone, a process would run whichever it met first.
"""

from typing import Any

from llvmlite.binding import Linkage
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _PrivateCopies(JITCodeLibrary):  # type: ignore[misc, unused-ignore]
    def _optimize_final_module(self) -> None:
        super()._optimize_final_module()
        for function in self._final_module.functions:
            if function.linkage == Linkage.linkonce_odr:
                function.linkage = Linkage.internal


class KernelCompiler(Compiler):  # type: ignore[misc, unused-ignore]
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _PrivateCopies(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)
