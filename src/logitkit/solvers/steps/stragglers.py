"""The few coefficients that sweeps over sparse columns leave crawling, solved together.

Two rare words of one document have nearly the same column, once the rows are weighted by their curvature. A sweep may
then hand only a thousandth of one's coefficient to the other. Such sets are small, and they show as what is still
moving when all else has settled.
"""

import math

import numpy as np
from scipy import sparse

from logitkit.arrays import Floats, Ints
from logitkit.data.matrix import Columns
from logitkit.data.sparse import joined_runs
from logitkit.kernels.softmax_columns import ClassLayout
from logitkit.solvers.steps.cholesky import equilibrate
from logitkit.solvers.steps.gram_lasso import minimise_lasso

_MOST_TOGETHER = 200
_FEWEST_ROUNDS = 2
_ENTRIES_A_SOLVE = 200_000  # a round over these takes as long as the Python around one solve


class Stragglers:
    """For the local model that `kernels.anderson` describes. Only a softmax has a `layout`, with every pair in it."""

    def __init__(
        self, stored: Columns, layout: ClassLayout | None, limits: Floats | None, terms: Floats, total_curvature: float
    ) -> None:
        self._stored = stored
        self._layout = layout
        self._limits = limits
        self._terms = terms
        self._start, _, _, _, self._means, self._diagonal = terms
        self._total_curvature = total_curvature
        lengths = np.diff(stored.starts)
        self._lengths = lengths if layout is None else np.append(lengths, 0)[layout.columns]  # none for an intercept
        self._entries = int(self._lengths.sum())
        self.rounds_between = _FEWEST_ROUNDS + _ENTRIES_A_SOLVE // max(self._entries, 1)

    def solve(self, xs: Floats, image: Floats) -> float:
        """After a round of sweeps, move them to their joint minimum in xs[0] and in its `image`. Returns the gain."""
        x = xs[0]
        chosen = self._choose(xs, n_rows=len(image) if self._layout is None else self._layout.residuals.shape[1])
        if not len(chosen):
            return 0.0
        images = self._images_of(chosen, len(image))
        weighted = images.T.copy()
        if self._layout is not None:
            weighted.data *= self._layout.image_weights[weighted.indices]

        start, slope, l1, l2, means, diagonal = self._terms[:, chosen]
        mean_change = self._means @ (x - self._start)
        slope += l2 * (x[chosen] - start) + weighted @ image - self._total_curvature * mean_change * means
        hessian = (weighted @ images).toarray() - self._total_curvature * np.outer(means, means)
        scales = equilibrate(hessian, np.maximum(hessian.diagonal() + l2, diagonal))
        limits = None if self._limits is None else self._limits[:, chosen] / scales
        before = x[chosen] / scales
        after, gain, _ = minimise_lasso(hessian, l1 * scales, limits, before, slope * scales, exact_below=math.inf)

        change = np.where(after == 0, -x[chosen], (after - before) * scales)
        x[chosen] += change
        image += images @ change
        return gain

    def _choose(self, xs: Floats, n_rows: int) -> Ints:
        """By gain for each entry in the last two sweeps, while their Gram takes fewer products than one sweep."""
        gains = (xs[-1] - xs[-3]) ** 2 * self._diagonal
        chosen = np.flatnonzero((gains > 0) & (self._lengths > 0))
        chosen = chosen[np.argsort(-gains[chosen] / self._lengths[chosen])[:_MOST_TOGETHER]]
        return chosen[np.cumsum(self._lengths[chosen]) <= math.sqrt(self._entries * n_rows)]

    def _images_of(self, chosen: Ints, size: int) -> sparse.csc_array:
        """A column for each: its own entries, and in a softmax also what they add to their rows' mean scores."""
        layout, lengths = self._layout, self._lengths[chosen]
        assert self._stored.rows is not None
        firsts = self._stored.starts[chosen if layout is None else layout.columns[chosen]]
        entries, starts = joined_runs(firsts, lengths)
        values, rows = self._stored.values[entries], self._stored.rows[entries].astype(np.intp)
        if layout is None:
            return sparse.csc_array((values, rows, starts), (size, len(chosen)))
        classes = np.searchsorted(layout.starts, chosen, side="right") - 1
        pairs = rows + np.repeat(layout.pair_starts[classes], lengths)
        values = np.column_stack([values, values * layout.probabilities[pairs]])
        places = np.column_stack([pairs, len(layout.pair_rows) + rows])
        return sparse.csc_array((values.ravel(), places.ravel(), 2 * starts), (size, len(chosen)))
