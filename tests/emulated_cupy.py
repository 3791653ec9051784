"""The part of CuPy that launches a kernel, for a machine with no GPU: the kernel's own source runs on the CPU."""

import ctypes
import subprocess
import tempfile
from contextlib import nullcontext
from functools import cache, partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np

# A misaligned load stops the kernel, as it does on a GPU.
_COMPILER = "c++", "-shared", "-fPIC", "-fsanitize=alignment", "-fsanitize-undefined-trap-on-error"

asarray = np.array


class DeviceArray(np.ndarray):
    @property
    def data(self):
        return SimpleNamespace(ptr=self.ctypes.data)

    def get(self):
        return np.array(self)

    def set(self, values):
        assert (values.shape, values.dtype) == (self.shape, self.dtype)
        self[...] = values


class Device(nullcontext):
    attributes = {"MultiProcessorCount": 2}  # noqa: RUF012


cuda = SimpleNamespace(Device=Device)


def empty(shape, dtype):
    return np.full(shape, np.nan, dtype).view(DeviceArray)  # so that a cell that no thread writes is seen


def from_dlpack(array):
    return array.view(DeviceArray)


@cache
class RawModule:
    def __init__(self, code, options):
        header = Path(__file__).with_name("emulated_cuda.h")
        with tempfile.TemporaryDirectory() as folder:
            library = Path(folder) / "kernels.so"
            command = [*_COMPILER, *options, "-include", header, "-o", library, "-x", "c++", "-"]
            subprocess.run(command, input=code, text=True, check=True)
            self._library = ctypes.CDLL(library)
        self._options = options

    def get_function(self, name):
        return partial(self._launch, self._library[name])

    def _launch(self, kernel, grid, block, arguments):
        assert f"-DTHREADS={block[0]}" in self._options
        assert all(isinstance(each, np.ndarray | np.int64 | np.uint64) for each in arguments)
        words = [each.ctypes.data if isinstance(each, np.ndarray) else int(each) for each in arguments]
        self._library.launch(kernel, grid[0], (ctypes.c_longlong * 10)(*words))
