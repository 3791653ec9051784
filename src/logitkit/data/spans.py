"""How the rows of a pass are dealt out among tasks."""

import numpy as np

from logitkit.arrays import Floats

Span = tuple[int, int]  # the first row, and the one after the last

_WORTH_SKIPPING = 512  # rows


def weighted_spans(weights: Floats) -> list[Span]:
    """All the rows but the long runs that have no weight, such as those that an unshuffled fold leaves out."""
    counted = np.flatnonzero(weights > 0)
    if not len(counted):
        return [(0, len(weights))]
    gaps = np.flatnonzero(np.diff(counted) > _WORTH_SKIPPING)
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
