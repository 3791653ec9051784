"""Drawing a sample of rows."""

import numpy as np

from logitkit.arrays import Floats, Ints
from logitkit.kernels.compile import kernel


@kernel
def pick_rows(labels: Ints, weights: Floats, rates: Floats, seed: int, out: Ints) -> int:
    """Write to `out` the rows drawn, each with chance weight * rates[label], and return their number.

    The draw is a hash of the row's number, so that no order or period in the data can line up with it.
    """
    count = 0
    for i in range(labels.size):
        bits = np.uint64(i + (seed << 32)) * np.uint64(0x9E3779B97F4A7C15)
        bits = (bits ^ (bits >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
        chance = rates[np.uint32(labels[i])] * (weights[i] if weights.size else 1.0)
        if np.int64(bits >> np.uint64(11)) < chance * 2.0**53 and count < out.size:
            out[count] = i
            count += 1
    return count
