"""Decide whether the unpenalised likelihood has a finite maximum.

Give each row one *margin* for every class but its own: the score of its own class less the score of that rival. The
maximum is infinite exactly when some coefficients make no margin negative and at least one positive (Albert and
Anderson, 1984). The separation is complete when all can be positive, and quasi-complete otherwise.

Once some direction makes a margin positive, enough of that direction repairs whatever another does to it. So such
margins are *settled* and the search goes on among the rest: first one column at a time, which needs only comparisons,
then all columns together, by linear programmes that are given their constraints as they break them.
"""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from logitkit.arrays import Bools, Floats, Ints

# For rows and coefficients of size one: a margin above -_SLACK holds, and one above _CLEAR is positive.
_SLACK = 1e-9
_CLEAR = 1e-7
_SAMPLE_ROWS = 20_000
_WIDEST_TO_SEARCH_ON = 2000  # columns: with more, the programmes cost many times the fit, only to lengthen a list
_LARGEST_FOR_SIMPLEX = 500
# Shortening a list of columns costs a programme for each attempt, and only a short list will be read.
_LARGEST_TO_SHORTEN = 1000
_MOST_ENTRIES_TO_RANK = 60_000
_MOST_COLUMNS_TO_BISECT = 200
_MOST_COLUMNS_TO_TRY_SINGLY = 16


@dataclass(frozen=True)
class Separation:
    """Why a fit has no finite optimum.

    Attributes
    ----------
    columns : tuple of int
        Every column that separates classes alone, and a set that accounts for the rest: a small one, if that is quickly
        found. Among more than 2,000 columns, only the former, if there are any.
    classes : tuple of int
        The classes that are split from others. With two classes, both.
    complete : bool
        Whether every row can be classified without a tie.
    """

    columns: tuple[int, ...]
    classes: tuple[int, ...]
    complete: bool


def find_separation(
    X: Any,
    labels: Ints,
    n_classes: int,
    *,
    fit_intercept: bool,
    scores: Floats | None = None,
    seconds: float = np.inf,
) -> Separation | None:
    """Find the columns and classes that leave the likelihood without a maximum, or return None.

    Parameters
    ----------
    X : ndarray or CSR matrix
        In any units. Rows of weight zero must be left out.
    labels : ndarray of int
        From 0 to ``n_classes - 1``.
    scores : ndarray of shape (rows, n_classes or 1), optional
        The linear scores of a nearly finished fit. They change only the speed.
    seconds : float
        When the programmes take longer than this, return what is proven by then, which may miss columns and call
        a complete separation quasi-complete. If nothing is proven, raise `TimeoutError`.

    Examples
    --------
    >>> X = np.array([[5.0, 1], [3, 2], [4, 3], [4, 4]])
    >>> find_separation(X, np.array([0, 0, 1, 1]), 2, fit_intercept=True)
    Separation(columns=(1,), classes=(0, 1), complete=True)
    """
    present = np.flatnonzero(np.bincount(labels, minlength=n_classes))
    if len(present) < 2 or X.shape[1] == 0:
        return None
    labels = np.searchsorted(present, labels)
    rivals = np.arange(len(present) - 1) + (np.arange(len(present) - 1) >= labels[:, None])
    X = sparse.csr_array(X) if sparse.issparse(X) else X

    named, settled = _single_causes(X, labels, rivals, fit_intercept)
    is_answered = settled.any() and X.shape[1] > _WIDEST_TO_SEARCH_ON
    if not (settled.all() or is_answered):
        programme = _Programme(_standardised(X, fit_intercept), labels, rivals, time.monotonic() + seconds)
        if scores is not None:
            programme.start_from(scores[:, present] if scores.shape[1] > 1 else np.pad(scores, ((0, 0), (1, 0))))
        free = np.append(named, np.ones(int(fit_intercept), dtype=bool))
        involved, settled = _joint_causes(programme, free, settled)
        named = involved[: len(named)]
    if not settled.any():
        return None
    classes = present[_split_classes(labels, rivals, settled)]
    return Separation(tuple(np.flatnonzero(named).tolist()), tuple(classes.tolist()), bool(settled.all()))


def _dense(values: Any) -> Floats:
    return np.asarray(values.toarray() if sparse.issparse(values) else values)


def _single_causes(X: Any, labels: Ints, rivals: Ints, fit_intercept: bool) -> tuple[Bools, Bools]:
    """The columns in which some classes lie wholly at or below the others, and the margins that they settle."""
    n_classes = rivals.shape[1] + 1
    lows, highs = np.empty((2, n_classes, X.shape[1]))
    for label in range(n_classes):
        members = X[labels == label]
        lows[label], highs[label] = _dense(members.min(axis=0)).ravel(), _dense(members.max(axis=0)).ravel()
    order = np.lexsort((highs, lows), axis=0)
    below = np.maximum.accumulate(np.take_along_axis(highs, order, axis=0))[:-1]
    above = np.take_along_axis(lows, order, axis=0)[1:]
    cuts = (below <= above) & (lows.min(axis=0) < highs.max(axis=0))
    if not fit_intercept:
        cuts &= (below <= 0) & (above >= 0)

    named = cuts.any(axis=0)
    settled = np.zeros(rivals.shape, dtype=bool)
    causes = sparse.csc_array(X[:, np.flatnonzero(named)])
    causes.sum_duplicates()
    for position, column in enumerate(np.flatnonzero(named)):
        stored = slice(causes.indptr[position], causes.indptr[position + 1])
        for cut in np.flatnonzero(cuts[:, column]):
            boundary = below[cut, column] if fit_intercept else 0.0
            if fit_intercept and boundary < above[cut, column]:
                rows = np.arange(len(labels))
            elif boundary == 0:
                rows = causes.indices[stored][causes.data[stored] != 0]
            else:
                rows = np.flatnonzero(_dense(causes[:, [position]]).ravel() != boundary)
            is_upper = np.argsort(order[:, column]) > cut
            settled[rows] |= is_upper[labels[rows], None] != is_upper[rivals[rows]]
    return named, settled


def _standardised(X: Any, fit_intercept: bool) -> Any:
    """A copy, with the intercept last, whose typical entry and largest entry in each row are about one.

    Medians are used because one outlier must not shrink the rest of its column below the tolerances.
    """
    n_rows, n_columns = X.shape
    stride = 1 + n_rows // _SAMPLE_ROWS
    if not sparse.issparse(X):
        Z = np.ones((n_rows, n_columns + fit_intercept))
        np.subtract(X, np.median(X[::stride], axis=0) if fit_intercept else 0.0, out=Z[:, :n_columns])
    elif fit_intercept:
        centre = np.zeros((1, n_columns))
        mostly_stored = np.flatnonzero(np.bincount(X.indices, minlength=n_columns) > n_rows / 2)
        centre[0, mostly_stored] = np.median(_dense(X[::stride][:, mostly_stored]), axis=0)
        ones = sparse.csr_array(np.ones((n_rows, 1)))
        Z = sparse.hstack([X - ones @ sparse.csr_array(centre), ones], format="csr")
    else:
        Z = X

    sample = sparse.coo_array(abs(Z[::stride]))
    sample.eliminate_zeros()
    counts = np.bincount(sample.col, minlength=Z.shape[1])
    middles = (np.cumsum(counts) - counts + counts // 2)[counts > 0]
    scale = _largest(Z, axis=0)
    scale[counts > 0] = sample.data[np.lexsort((sample.data, sample.col))][middles]
    if sparse.issparse(Z):
        Z = Z @ sparse.diags_array(1 / scale)
        return sparse.csr_array(sparse.diags_array(1 / _largest(Z, axis=1)) @ Z)
    Z /= scale
    Z /= _largest(Z, axis=1)[:, None]
    return Z


def _largest(Z: Any, axis: int) -> Floats:
    sizes = np.maximum(_dense(Z.max(axis=axis)), -_dense(Z.min(axis=axis))).ravel()
    return np.where(sizes > 0, sizes, 1.0)


class _Programme:
    """Linear programmes on the margins. The first class scores zero, so a direction is (columns, classes - 1)."""

    def __init__(self, Z: Any, labels: Ints, rivals: Ints, deadline: float) -> None:
        self.Z = Z
        self.labels = labels
        self.rivals = rivals
        self.deadline = deadline
        self.batch = 100 + 2 * Z.shape[1] * rivals.shape[1]
        # The margins that the solver is told of. The rest are only checked.
        self.working = np.zeros(rivals.shape, dtype=bool)
        self.working.flat[:: 1 + rivals.size // self.batch] = True

    def start_from(self, scores: Floats) -> None:
        """Rows near a fit's boundary are the likeliest to bind."""
        self._admit(np.abs(self._margins(scores)).ravel(), np.arange(self.rivals.size))

    def widest(self, unsettled: Bools) -> tuple[Floats, Floats]:
        """The direction in the unit box with the largest sum of unsettled margins, none negative; and its margins."""
        pull = np.zeros((len(self.labels), self.rivals.shape[1] + 1))
        np.put_along_axis(pull, self.rivals, -1.0 * unsettled, axis=1)
        np.put_along_axis(pull, self.labels[:, None], unsettled.sum(axis=1, keepdims=True), axis=1)
        gain = (self.Z.T @ pull[:, 1:]).ravel()
        while True:
            constraints = self._constraints(self.Z, self.working & unsettled)
            solution = self._minimise(-gain, constraints, np.zeros(constraints.shape[0]), (-1, 1))
            if solution is None:
                raise ArithmeticError("The test for separation failed numerically. Remove nearly redundant columns.")
            direction = solution.reshape(self.Z.shape[1], -1)
            margins = self._margins(np.pad(self.Z @ direction, ((0, 0), (1, 0))))
            if not self._admit_broken(margins, unsettled & (margins < -_SLACK)):
                return direction, margins

    def sparsest(self, columns: Bools, free: Bools, unsettled: Bools, positive: Bools) -> Floats | None:
        """Each column's size in the direction of least 1-norm that lifts the `positive` margins to one, if any does."""
        Z = self.Z if columns.all() else self.Z[:, np.flatnonzero(columns)]
        cost = np.repeat(np.where(free[columns], 1e-6, 1.0), self.rivals.shape[1])
        while True:
            chosen = self.working & unsettled
            constraints = self._constraints(Z, chosen)
            both_signs = sparse.hstack([constraints, -constraints])
            solution = self._minimise(np.tile(cost, 2), both_signs, positive[chosen].astype(float), (0, None))
            if solution is None:
                return None
            direction = np.subtract(*solution.reshape(2, Z.shape[1], -1))
            surplus = self._margins(np.pad(Z @ direction, ((0, 0), (1, 0)))) - 0.5 * positive
            if not self._admit_broken(surplus, unsettled & (surplus < -_SLACK * np.abs(direction).max())):
                sizes = np.zeros(len(columns))
                sizes[columns] = np.abs(direction).max(axis=1)
                return sizes

    def entries(self, unsettled: Bools) -> int:
        """The size of a programme on all columns, which its time follows."""
        return int(self._constraints(self.Z, self.working & unsettled).nnz)

    def _margins(self, scores: Floats) -> Floats:
        own = np.take_along_axis(scores, self.labels[:, None], axis=1)
        return own - np.take_along_axis(scores, self.rivals, axis=1)

    def _constraints(self, Z: Any, chosen: Bools) -> Any:
        """The matrix that takes a flattened direction to the chosen margins."""
        rows, slots = np.nonzero(chosen)
        entries, width = sparse.coo_array(Z[rows]), self.rivals.shape[1]
        matrix = sparse.csr_array((len(rows), Z.shape[1] * width))
        for sign, classes in ((1, self.labels[rows]), (-1, self.rivals[rows, slots])):
            owner = classes[entries.row]
            kept = owner > 0
            places = (entries.row[kept], entries.col[kept].astype(np.int64) * width + owner[kept] - 1)
            matrix += sparse.csr_array((sign * entries.data[kept], places), shape=matrix.shape)
        return matrix

    def _admit_broken(self, surplus: Floats, broken: Bools) -> bool:
        candidates = np.flatnonzero(broken & ~self.working)
        self._admit(surplus.ravel()[candidates], candidates)
        return len(candidates) > 0

    def _admit(self, ranks: Floats, candidates: Ints) -> None:
        if len(candidates) > self.batch:
            candidates = candidates[np.argpartition(ranks, self.batch)[: self.batch]]
        self.working.flat[candidates] = True

    def _minimise(self, cost: Floats, matrix: Any, floor: Floats, bounds: tuple[int, int | None]) -> Floats | None:
        """Minimise ``cost @ x`` subject to ``matrix @ x >= floor``. None if that cannot be done."""
        from scipy.optimize import linprog

        methods = ["highs-ds", "highs-ipm"]
        for method in methods if min(matrix.shape) <= _LARGEST_FOR_SIMPLEX else reversed(methods):
            if (left := self.deadline - time.monotonic()) <= 0:
                break
            options = {"primal_feasibility_tolerance": _SLACK / 10, "time_limit": left, "presolve": False}
            outcome = linprog(cost, A_ub=-matrix, b_ub=-floor, bounds=bounds, method=method, options=options)
            if outcome.status == 0:
                return np.asarray(outcome.x)
            if outcome.status == 2:
                return None
        if time.monotonic() >= self.deadline:
            raise TimeoutError("The test for separation ran out of time.")
        return None


def _joint_causes(programme: _Programme, free: Bools, settled: Bools) -> tuple[Bools, Bools]:
    """Settle every margin that can be, and add few columns to the `free` ones to do it."""
    found = np.zeros_like(settled)
    involved, uses = free.copy(), np.zeros(len(free))
    varies = _dense((programme.Z != 0).sum(axis=0)).ravel() > 0  # a direction may hold anything for the others
    try:
        while not (settled | found).all():
            direction, margins = programme.widest(~(settled | found))
            positive = (margins > _CLEAR) & ~(settled | found)
            if not positive.any():
                break
            found |= positive
            sizes = np.abs(direction).max(axis=1) * varies
            involved |= sizes > _SLACK
            uses += sizes * positive.sum()
        if found.any() and min(involved.sum(), programme.working.sum()) <= _LARGEST_TO_SHORTEN:
            involved = _shortened(programme, involved, uses, free, ~settled, found)
    except TimeoutError:
        if not (settled | found).any():
            raise
    return involved, settled | found


def _shortened(
    programme: _Programme, involved: Bools, uses: Floats, free: Bools, unsettled: Bools, positive: Bools
) -> Bools:
    """The 1-norm ranks the columns; bisection finds how many of the best suffice; then each must prove needed.

    A large programme ranks only the few columns that its directions made most use of. If those do not suffice, the
    list would be long however it was trimmed.
    """
    candidates = np.ones_like(free)
    if programme.entries(unsettled) > _MOST_ENTRIES_TO_RANK:
        candidates = free.copy()
        candidates[np.argsort(-uses * ~free)[:_MOST_COLUMNS_TO_TRY_SINGLY]] = True
    sizes = programme.sparsest(candidates, free, unsettled, positive)
    if sizes is None:
        return involved

    def with_free(columns: list[int]) -> Bools:
        mask = free.copy()
        mask[columns] = True
        return mask

    def suffice(columns: list[int]) -> bool:
        mask = with_free(columns)
        return bool(mask.any()) and programme.sparsest(mask, free, unsettled, positive) is not None

    ranked = [column for column in np.argsort(-sizes).tolist() if sizes[column] > 0 and not free[column]]
    too_few = -1
    while too_few + 1 < len(ranked) <= _MOST_COLUMNS_TO_BISECT:
        count = (too_few + len(ranked)) // 2
        if suffice(ranked[:count]):
            ranked = ranked[:count]
        else:
            too_few = count
    if len(ranked) <= _MOST_COLUMNS_TO_TRY_SINGLY:
        for column in ranked[-2::-1]:
            others = [other for other in ranked if other != column]
            ranked = others if suffice(others) else ranked
    return with_free(ranked)


def _split_classes(labels: Ints, rivals: Ints, settled: Bools) -> Bools:
    """The classes split from all others, and any that are split from a class besides those."""
    n_classes = rivals.shape[1] + 1
    split = np.zeros((n_classes, n_classes), dtype=bool)
    split[labels[np.nonzero(settled)[0]], rivals[settled]] = True
    split |= split.T
    apart = split.sum(axis=1) == n_classes - 1
    return np.asarray(apart | split[:, ~apart].any(axis=1))
