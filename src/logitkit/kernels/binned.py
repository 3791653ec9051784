"""Products with columns that are stored as a slot and a fraction of the way to the next slot.

Each line of `layout` describes a term: its axis, its second axis or -1, the second axis's size, its first slot among
all the terms' slots, and its first coefficient. One more line holds the totals. A term is read a whole column at a
time, so its few slots stay in the nearest cache.

The last slot of an axis has no next, and its fraction is always zero. Arrays of slots carry spare room at the end, so
that reading that neighbour, or adding zero to it, needs no branch.
"""

import numpy as np

from logitkit.arrays import Array, Floats, Ints
from logitkit.kernels.compile import kernel

AXIS, SECOND_AXIS, STRIDE, FIRST_SLOT, FIRST_COEFFICIENT = range(5)
# A slot shares rows only with itself and those 1, stride - 1, stride and stride + 1 away: a Gram has five bands.
BANDS = 5
_ONE = np.uintp(1)


@kernel
def add_scores(slots: Array, fractions: Array, first: int, layout: Ints, values: Floats, out: Floats) -> None:
    """Add every term's interpolated `values` to the rows from `first` on."""
    end = first + out.size
    for term in range(layout.shape[0] - 1):
        own = values[layout[term, FIRST_SLOT] :]
        lines, downs = slots[layout[term, AXIS], first:end], fractions[layout[term, AXIS], first:end]
        second = layout[term, SECOND_AXIS]
        if second < 0:
            for row in range(out.size):
                slot = np.uintp(lines[row])
                out[row] += own[slot] + downs[row] * (own[slot + _ONE] - own[slot])
            continue
        places, acrosses = slots[second, first:end], fractions[second, first:end]
        stride = np.uintp(layout[term, STRIDE])
        for row in range(out.size):
            slot = lines[row] * stride + places[row]
            across = np.float64(acrosses[row])
            near = own[slot] + across * (own[slot + _ONE] - own[slot])
            far = own[slot + stride] + across * (own[slot + stride + _ONE] - own[slot + stride])
            out[row] += near + downs[row] * (far - near)


@kernel
def add_sums(slots: Array, fractions: Array, first: int, layout: Ints, amounts: Floats, out: Floats) -> None:
    """Share each row's amount among its slots: the transpose of `add_scores`."""
    end = first + amounts.size
    for term in range(layout.shape[0] - 1):
        own = out[layout[term, FIRST_SLOT] :]
        lines, downs = slots[layout[term, AXIS], first:end], fractions[layout[term, AXIS], first:end]
        second = layout[term, SECOND_AXIS]
        if second < 0:
            for row in range(amounts.size):
                slot = np.uintp(lines[row])
                far = amounts[row] * downs[row]
                own[slot] += amounts[row] - far
                own[slot + _ONE] += far
            continue
        places, acrosses = slots[second, first:end], fractions[second, first:end]
        stride = np.uintp(layout[term, STRIDE])
        for row in range(amounts.size):
            slot = lines[row] * stride + places[row]
            across = np.float64(acrosses[row])
            far = amounts[row] * downs[row]
            near = amounts[row] - far
            own[slot] += near - near * across
            own[slot + _ONE] += near * across
            own[slot + stride] += far - far * across
            own[slot + stride + _ONE] += far * across


@kernel
def add_bands(slots: Array, fractions: Array, first: int, layout: Ints, weights: Floats, out: Floats) -> None:
    """Add each term's own weighted Gram to `out`, which is (slots, BANDS)."""
    end = first + weights.size
    for term in range(layout.shape[0] - 1):
        own = out[layout[term, FIRST_SLOT] :]
        lines, downs = slots[layout[term, AXIS], first:end], fractions[layout[term, AXIS], first:end]
        second = layout[term, SECOND_AXIS]
        if second < 0:
            for row in range(weights.size):
                slot = np.uintp(lines[row])
                down = np.float64(downs[row])
                own[slot, 0] += weights[row] * (1 - down) ** 2
                own[slot, 1] += weights[row] * (1 - down) * down
                own[slot + _ONE, 0] += weights[row] * down**2
            continue
        places, acrosses = slots[second, first:end], fractions[second, first:end]
        stride = np.uintp(layout[term, STRIDE])
        for row in range(weights.size):
            slot = lines[row] * stride + places[row]
            down, across = np.float64(downs[row]), np.float64(acrosses[row])
            near, between, far = (
                weights[row] * (1 - down) ** 2,
                weights[row] * (1 - down) * down,
                weights[row] * down**2,
            )
            left, middle, right = (1 - across) ** 2, (1 - across) * across, across**2
            own[slot, 0] += near * left
            own[slot, 1] += near * middle
            own[slot, 3] += between * left
            own[slot, 4] += between * middle
            own[slot + _ONE, 0] += near * right
            own[slot + _ONE, 2] += between * middle
            own[slot + _ONE, 3] += between * right
            own[slot + stride, 0] += far * left
            own[slot + stride, 1] += far * middle
            own[slot + stride + _ONE, 0] += far * right


@kernel
def add_banded_product(bands: Floats, stride: int, right: Floats, out: Floats) -> None:
    """out += gram @ right, for one term's bands."""
    for slot in range(right.shape[0]):
        for band in range(BANDS):
            entry = bands[slot, band]
            if entry == 0:
                continue
            other = slot + (band if band < 2 else stride + band - 3)
            for column in range(right.shape[1]):
                out[slot, column] += entry * right[other, column]
            if band > 0:
                for column in range(right.shape[1]):
                    out[other, column] += entry * right[slot, column]


@kernel
def to_slots(layout: Ints, bases: Floats, coef: Floats, out: Floats) -> None:
    """Each term's values: its basis times its coefficients. `bases` has the bases one after another, by line."""
    entry = 0
    for term in range(layout.shape[0] - 1):
        own = coef[layout[term, FIRST_COEFFICIENT] : layout[term + 1, FIRST_COEFFICIENT]]
        for slot in range(layout[term, FIRST_SLOT], layout[term + 1, FIRST_SLOT]):
            line = bases[entry : entry + own.size]
            total = 0.0
            for column in range(own.size):
                total += line[column] * own[column]
            out[slot] = total
            entry += own.size


@kernel
def add_from_slots(layout: Ints, bases: Floats, sums: Floats, out: Floats) -> None:
    """The transpose of `to_slots`."""
    entry = 0
    for term in range(layout.shape[0] - 1):
        own = out[layout[term, FIRST_COEFFICIENT] : layout[term + 1, FIRST_COEFFICIENT]]
        for slot in range(layout[term, FIRST_SLOT], layout[term + 1, FIRST_SLOT]):
            line = bases[entry : entry + own.size]
            for column in range(own.size):
                own[column] += line[column] * sums[slot]
            entry += own.size


@kernel
def write_rows(slots: Array, fractions: Array, first: int, layout: Ints, bases: Floats, out: Floats) -> None:
    """Add the rows from `first` on to a dense (rows, coefficients) array."""
    entry = 0
    for term in range(layout.shape[0] - 1):
        axis, second, stride = layout[term, AXIS], layout[term, SECOND_AXIS], layout[term, STRIDE]
        start, stop = layout[term, FIRST_COEFFICIENT], layout[term + 1, FIRST_COEFFICIENT]
        for row in range(out.shape[0]):
            own = out[row, start:stop]
            down = np.float64(fractions[axis, first + row])
            across = 0.0 if second < 0 else np.float64(fractions[second, first + row])
            slot = slots[axis, first + row] * stride + (0 if second < 0 else np.intp(slots[second, first + row]))
            for lower in range(2):
                for later in range(2):
                    share = (down if lower else 1 - down) * (across if later else 1 - across)
                    if share != 0:
                        line = bases[entry + (slot + lower * stride + later) * own.size :]
                        for column in range(own.size):
                            own[column] += share * line[column]
        entry += (layout[term + 1, FIRST_SLOT] - layout[term, FIRST_SLOT]) * (stop - start)
