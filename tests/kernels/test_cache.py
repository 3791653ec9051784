"""Whatever happens to the compile cache costs a recompile and nothing else."""

import errno
from pathlib import Path

import numba
import numpy as np
import pytest

from logitkit import InputError
from logitkit.kernels import compile, link, quasi_newton
from logitkit.kernels.cache import KernelCache


@pytest.fixture
def compiled(tmp_path, monkeypatch):
    """Makes a new dispatcher for one function, as a new process would."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))

    def twice(x):
        return x + x

    def make():
        dispatcher = numba.njit(twice)
        dispatcher._cache = KernelCache(twice)
        return dispatcher

    return make


def test_a_second_process_loads_each_signature(compiled):
    first, second = compiled(), compiled()
    assert (first(2), second(2.5)) == (4, 5.0)
    later = compiled()
    assert (later(2.5), later(2)) == (5.0, 4)
    assert not later.stats.cache_misses


@pytest.mark.parametrize("damage", [lambda _: b"", lambda old: bytes(len(old)), lambda old: old[:-9] + b"x" + old[-8:]])
def test_a_damaged_file_is_replaced(compiled, tmp_path, damage):
    compiled()(2)
    (path,) = tmp_path.rglob("*.nbc")
    path.write_bytes(damage(path.read_bytes()))
    again = compiled()
    assert again(2) == 4
    assert again.stats.cache_misses
    mended = compiled()
    assert mended(2) == 4
    assert not mended.stats.cache_misses


def test_one_signature_s_code_is_never_run_for_another(compiled, tmp_path):
    compiled()(2), compiled()(2.5)
    one, other = tmp_path.rglob("*.nbc")
    other.write_bytes(one.read_bytes())
    later = compiled()
    assert (later(3), later(0.25)) == (6, 0.5)


def test_a_full_disk_leaves_nothing_behind(compiled, tmp_path, monkeypatch):
    def fill(path, _):
        path.touch()
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill)
    assert compiled()(2) == 4
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == []


def test_a_kernel_runs_its_own_copy_of_what_it_calls(tmp_path, monkeypatch):
    """A shared one could have other bits in the process that compiles it than in those that load it."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    fresh = compile.kernel(link.residuals.py_func)
    targets = link.MultinomialLink(np.zeros(2, np.int32), np.ones(2), np.zeros((0, 1)), outputs=3)
    fresh(targets, *np.zeros((3, 3, 2)))
    code = fresh.inspect_llvm(fresh.signatures[0])
    assert "define internal" in code
    assert "define linkonce_odr" not in code


def test_turning_the_compiler_off_is_named(monkeypatch):
    monkeypatch.setattr(numba.config, "DISABLE_JIT", 1)
    with pytest.raises(InputError, match="NUMBA_DISABLE_JIT"):
        compile.kernel(quasi_newton.first_loop.py_func)()
