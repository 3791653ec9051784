"""Launches `binomial.cu` on an array of any library that DLPack can show to CuPy."""

import importlib
import math
from functools import cache
from importlib import resources
from typing import Any, NamedTuple

import numpy as np
from array_api_compat import array_namespace

from logitkit.arrays import Array, Floats
from logitkit.kernels.link import BinomialLink

_DLPACK_CUDA = 2
_CELL_TYPES = ("float64", "float32", "float16", "bfloat16")
_WARP = 32
_MOST_LANES = 256
_USUAL_COLUMNS_A_THREAD = 4
_MOST_COLUMNS_A_THREAD = 16  # beyond these, a thread runs out of registers
_CELLS_A_THREAD = 16
_WIDEST_LOAD = 16  # bytes
_THREADS_A_MULTIPROCESSOR = 512  # which leaves each 128 registers
_WORTH_COMPILING = 1 << 22  # cells


class Tiling(NamedTuple):
    """How the threads share X. The kernel has these names in capitals, and says what they mean."""

    threads: int
    blocks: int
    lanes: int
    rows: int
    loads: int
    vector: int

    @classmethod
    def of(cls, columns: int, cell_bytes: int, alignment: int) -> "Tiling":
        """Every row starts at a multiple of `alignment` bytes."""
        lanes = min(_power_of_two(columns / _USUAL_COLUMNS_A_THREAD), _MOST_LANES)
        room = _power_of_two(columns / lanes)
        vector = math.gcd(columns, room, max(math.gcd(alignment, _WIDEST_LOAD) // cell_bytes, 1))
        # A block of one warp never waits for another.
        threads = max(lanes, _WARP)
        resident = _THREADS_A_MULTIPROCESSOR if room <= _USUAL_COLUMNS_A_THREAD else _THREADS_A_MULTIPROCESSOR // 2
        rows = min(_CELLS_A_THREAD // room, lanes)
        return cls(threads, resident // threads, lanes, rows, math.ceil(columns / lanes / vector), vector)


def _power_of_two(least: float) -> int:
    return 1 << (math.ceil(least) - 1).bit_length()


@cache
def source() -> str:
    return resources.files(__package__).joinpath("binomial.cu").read_text("utf-8")


def _cell_type(X: Any) -> str:
    return str(X.dtype).rpartition(".")[2]


def binomial_kernel(X: Any, centre: Floats) -> "BinomialKernel | None":
    """None where the kernel does not suit X, or CuPy cannot build it. X's own library can always do the same work."""
    rows, columns = X.shape
    has_suitable_size = rows * columns >= _WORTH_COMPILING and columns <= _MOST_LANES * _MOST_COLUMNS_A_THREAD
    if not has_suitable_size or _cell_type(X) not in _CELL_TYPES:
        return None
    try:
        device_type, device_id = X.__dlpack_device__()
        if device_type != _DLPACK_CUDA:
            return None
        kernel = BinomialKernel(importlib.import_module("cupy"), int(device_id), X, centre)
    except Exception:  # CuPy may be absent, or be made for another CUDA than the one that PyTorch brought
        return None
    return kernel if kernel.is_by_row else None


class BinomialKernel:
    """All but X is CuPy's, and each pass ends with a wait, so only the import of X has to order two streams."""

    def __init__(self, cupy: Any, device_id: int, X: Any, centre: Floats) -> None:
        self._cupy = cupy
        self._device = cupy.cuda.Device(device_id)
        self._link: BinomialLink | None = None
        self._link_arrays: list[Any] = []  # that link's, on the device
        cell_type = _cell_type(X)
        with self._device:
            # CuPy knows bfloat16 only with a further package, and the kernel reads just its bits.
            self._X = cupy.from_dlpack(X.view(array_namespace(X).int16) if cell_type == "bfloat16" else X)
            tiling = Tiling.of(len(centre), self._X.itemsize, math.gcd(self._X.data.ptr, self._X.strides[0]))
            settings = tiling._asdict() | {"cell": cell_type, "is_centred": int(centre.any())}
            options = tuple(f"-D{name.upper()}={value}" for name, value in settings.items())
            module = cupy.RawModule(code=source(), options=options)
            self._threads = tiling.threads
            self._block_sums = module.get_function("block_sums")
            self._add_lines = module.get_function("add_lines")
            self._centre = self._upload(centre)
            blocks = tiling.blocks * self._device.attributes["MultiProcessorCount"]
            self._theta = cupy.empty((1, len(centre) + 1), np.float64)
            self._lines = cupy.empty((blocks, len(centre) + 2), np.float64)
            self._total = cupy.empty((1, len(centre) + 2), np.float64)
        self.is_by_row = self._X.strides[1] == self._X.itemsize or len(centre) == 1

    def _upload(self, values: Array, dtype: type = np.float64) -> Any:
        """An empty array becomes a null pointer."""
        return self._cupy.asarray(np.ascontiguousarray(values, dtype)) if values.size else np.uint64(0)

    def sums(self, theta: Floats, link: BinomialLink) -> Floats:
        """(1, columns + 2): the gradient, then the loss."""
        X, (blocks, width) = self._X, self._lines.shape
        sizes = map(np.int64, (*X.shape, X.strides[0] // X.itemsize))
        with self._device:
            self._theta.set(np.ascontiguousarray(theta, np.float64))
            arguments = X, *sizes, *self._uploaded(link), self._centre, self._theta, self._lines
            self._block_sums((blocks,), (self._threads,), arguments)
            arguments = self._lines, np.int64(blocks), np.int64(width), self._total
            self._add_lines((width,), (self._threads,), arguments)
            return np.asarray(self._total.get())

    def _uploaded(self, link: BinomialLink) -> list[Any]:
        """Once, since every pass brings the same arrays."""
        if self._link is None or any(new is not old for new, old in zip(link, self._link, strict=True)):
            arrays = [self._upload(link.labels, np.int32), self._upload(link.weights), self._upload(link.offset)]
            self._link, self._link_arrays = link, arrays
        return self._link_arrays
