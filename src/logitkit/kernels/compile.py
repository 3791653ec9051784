"""The one way that kernels are compiled."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered so that they vectorise, but NaN and infinity must still propagate: that is how bad input shows.
_OPTIONS = {"nogil": True, "fastmath": {"reassoc", "contract", "nsz"}, "error_model": "numpy", "no_cfunc_wrapper": True}

# Numba's cache notices a change to a kernel's own file only, though these files are compiled into others' kernels.
_SHARED_SOURCE = zlib.crc32(b"".join(Path(__file__).with_name(name).read_bytes() for name in ("simd.py", "link.py")))


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL, and is cached on disk where a folder is writable."""
    function.__qualname__ += f"_{_SHARED_SOURCE:08x}"
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # neither the install nor the user's cache folder is writable
        return cast(Function, numba.njit(**_OPTIONS)(function))


def part(function: Function) -> Function:
    """Compile a function that only kernels call. It is cached inside them."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def ordered_part(function: Function) -> Function:
    """A part whose sums keep their order."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS | {"fastmath": {"contract"}})(function))
