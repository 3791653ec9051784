"""Finding the columns of a sparse matrix that are copies of each other."""

import math

import numpy as np

from logitkit.arrays import Floats, Ints
from logitkit.kernels.compile import kernel, part
from logitkit.kernels.simd import bits_of_float
from logitkit.kernels.sparse import Values, entry_value

_ODD = np.uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio


@part
def _scrambled(bits: np.uint64) -> np.uint64:
    """A product carries each bit upwards, and the shifts bring the high ones down again."""
    bits = (bits ^ (bits >> np.uint64(32))) * _ODD
    bits = (bits ^ (bits >> np.uint64(29))) * _ODD
    return bits ^ (bits >> np.uint64(32))


@kernel
def hash_columns(values: Values, indices: Ints, starts: Ints, weights: Floats, hashes: Ints) -> None:
    """Add a 64-bit hash of each entry to its column's.

    In a row of no weight only NaN and infinity count: their column has to stay, so that the fit comes upon them.
    """
    for i in range(starts.size - 1):
        has_weight = weights.size == 0 or weights[i] != 0.0
        row = _scrambled(np.uint64(i + 1))
        for entry in range(starts[i], starts[i + 1]):
            value = entry_value(values, entry)
            if has_weight or not math.isfinite(value):
                hashes[indices[entry]] += _scrambled(row ^ np.uint64(bits_of_float(value)))


@kernel
def first_equal(hashes: Ints, table: Ints, out: Ints) -> None:
    """out[j] = the first place of hashes[j]. `table` is all -1, and its size is a power of two that leaves room."""
    mask = np.uint64(table.size - 1)
    for j in range(hashes.size):
        slot = hashes[j] & mask
        while table[slot] >= 0 and hashes[table[slot]] != hashes[j]:
            slot = (slot + np.uint64(1)) & mask
        if table[slot] < 0:
            table[slot] = j
        out[j] = table[slot]
