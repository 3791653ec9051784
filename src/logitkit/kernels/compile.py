"""The one way that kernels are compiled."""

import hashlib
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NoReturn, TypeVar, cast

import numba
from numba.extending import overload

from logitkit.errors import InputError
from logitkit.kernels.cache import KernelCache
from logitkit.kernels.linking import KernelCompiler

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered so that they vectorise, but NaN and infinity must still propagate: that is how bad input shows.
_OPTIONS = {"nogil": True, "fastmath": {"reassoc", "contract", "nsz"}, "error_model": "numpy", "no_cfunc_wrapper": True}


@cache
def _digest(module: str) -> bytes:
    """Of a kernel module's text and that of those it imports: Numba's cache notices a change only to the first."""
    source = Path(sys.modules[module].__file__ or "").read_text("utf-8")
    imported = []
    for origin, names in re.findall(r"^from (logitkit\.kernels\S*) import (.*)", source, re.MULTILINE):
        is_package = hasattr(sys.modules[origin], "__path__")
        imported += [f"{origin}.{name}" for name in names.split(", ")] if is_package else [origin]
    return hashlib.sha256(source.encode() + b"".join(map(_digest, imported))).digest()


# Code that allocates no array goes without Numba's reference counts, which would cost an atomic step a row.


def kernel(function: Function, allocates: bool = False) -> Function:
    """Compile a function that Python calls. It releases the GIL, and is cached on disk where a folder is writable."""
    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined, unused-ignore]
        return cast(Function, _refuse_to_run)
    function.__qualname__ += f"_{_digest(function.__module__).hex()[:8]}"
    compiled = numba.njit(_nrt=allocates, pipeline_class=KernelCompiler, **_OPTIONS)(function)
    with suppress(RuntimeError):  # neither the install nor the user's cache folder is writable
        compiled._cache = KernelCache(function)
    return cast(Function, compiled)


def _refuse_to_run(*_: Any) -> NoReturn:
    raise InputError(
        "NUMBA_DISABLE_JIT is set, but logitkit's loops use vector instructions and run only when compiled. "
        "Remove that variable from the environment."
    )


def part(function: Function, allocates: bool = False, **options: Any) -> Function:
    """Compile a function that only kernels call. It is cached inside them."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, _nrt=allocates, **_OPTIONS | options)(function))


def part_by_type(choose: Function, allocates: bool = False) -> Function:
    """A part whose code depends on its arguments' types. `choose` gets those types, and returns the code."""

    def name(*_: Any) -> NoReturn:
        raise TypeError(f"Only a kernel can call {choose.__name__}.")

    overload(name, jit_options={"_nrt": allocates, **_OPTIONS}, strict=False)(choose)
    return cast(Function, name)


def inlined_part(function: Function) -> Function:
    """A part whose loop may be so short that a call, with its arrays' descriptions, would take longer."""
    return part(function, forceinline=True)


def spliced_part(function: Function) -> Function:
    """Glue that is pasted into its caller. Each level of calls would have all the code below it optimised again."""
    return part(function, allocates=True, inline="always")


def ordered_part(function: Function) -> Function:
    """A part whose arithmetic keeps its order."""
    return part(function, forceinline=True, fastmath={"contract"})


def allocating_kernel(function: Function) -> Function:
    return kernel(function, allocates=True)


def allocating_part(function: Function) -> Function:
    return part(function, allocates=True)


def allocating_part_by_type(choose: Function) -> Function:
    return part_by_type(choose, allocates=True)
