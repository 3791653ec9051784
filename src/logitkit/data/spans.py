"""How the rows of a pass are dealt out among tasks."""

import numpy as np

from logitkit.arrays import Floats

Span = tuple[int, int]  # the first row, and the one after the last

_WORTH_SKIPPING = 512  # rows
_ENTRIES_A_COLUMN = 5  # take as long as its share of a span's own work


def weighted_spans(weights: Floats, rows_to_meet_each_column: float = 1.0) -> list[Span]:
    """All the rows but the long runs that have no weight, such as those that an unshuffled fold leaves out.

    Each span has a gradient of its own to clear and to add, which for sparse rows costs as much as very many of them.
    """
    counted = np.flatnonzero(weights > 0)
    if not len(counted):
        return [(0, len(weights))]
    gaps = np.flatnonzero(np.diff(counted) > max(_WORTH_SKIPPING, _ENTRIES_A_COLUMN * rows_to_meet_each_column))
    firsts = counted[np.append(0, gaps + 1)]
    lasts = counted[np.append(gaps, -1)]
    return list(zip(firsts.tolist(), (lasts + 1).tolist(), strict=True))


def equal_shares(spans: list[Span], count: int) -> list[list[Span]]:
    """The same rows in the same order, in at most `count` shares."""
    total = sum(end - first for first, end in spans)
    size = -(-total // count)
    shares: list[list[Span]] = []
    room = 0
    for first, end in spans:
        while first < end:
            if not room:
                shares.append([])
                room = size
            length = min(room, end - first)
            shares[-1].append((first, first + length))
            first += length
            room -= length
    return shares


def even_slices(length: int, count: int) -> list[slice]:
    """At most `count`, which cover range(length)."""
    return [slice(*span) for (span,) in equal_shares([(0, length)], count)]
