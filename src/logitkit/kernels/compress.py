"""From a dense X to the entries of X - centre that are not zero, row by row.

`lines` are the rows of X, or its columns if it is stored that way, so that it is always read in order.
"""

import numpy as np

from logitkit.arrays import Array, Floats, Ints
from logitkit.kernels.compile import kernel


@kernel
def count_entries(lines: Array, by_row: bool, first: int, centre: Floats, counts: Ints) -> None:
    """Add to `counts`, which is for the rows from `first` on."""
    if by_row:
        for i in range(counts.size):
            row, count = lines[first + i], 0
            for j in range(row.size):
                count += row[j] != centre[j]
            counts[i] += count
    else:
        for j in range(centre.size):
            column = lines[j, first:]
            for i in range(counts.size):
                counts[i] += column[i] != centre[j]


@kernel
def copy_entries(
    lines: Array, by_row: bool, first: int, centre: Floats, places: Ints, ends: Ints, values: Floats, indices: Ints
) -> None:
    """Each row's entries go from its place in `places`, which is overwritten, up to that in `ends`.

    Every cell is written, and only an entry moves the place on. A branch on the cell would often be mispredicted.
    """
    if by_row:
        for i in range(places.size):
            row, place, end = lines[first + i], np.uint64(places[i]), np.uint64(ends[i])
            for j in range(row.size):
                if place == end:
                    break
                values[place] = row[j] - centre[j]
                indices[place] = j
                place += np.uint64(row[j] != centre[j])
    else:
        for j in range(centre.size):
            column = lines[j, first:]
            for i in range(places.size):
                if column[i] != centre[j] and places[i] < ends[i]:
                    values[places[i]] = column[i] - centre[j]
                    indices[places[i]] = j
                    places[i] += 1
