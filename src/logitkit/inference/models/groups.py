"""An intercept for each level of one or two groupings, handled by sums over groups and never by dummy columns."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.sparse import csgraph
from scipy.sparse.linalg import LinearOperator, cg

from logitkit.arrays import Bools, Floats, Ints
from logitkit.inference.formula.sample import StudySample
from logitkit.inference.models import engine
from logitkit.inference.models.likelihood import Classification
from logitkit.kernels.strata import add_group_values, add_products_by_group

_SOLVE_TOLERANCE = 1e-12
_LIGHTEST = 1e-150  # a group's weight, where all its rows have saturated
_MOST_LEVELS_TO_INVERT = 2000
_MOST_PAIRS = 2_000_000
_ROWS_PER_TASK = 20_000


def informative_rows(sample: StudySample) -> Bools:
    """The rows whose outcome the groups' own intercepts cannot make certain.

    With one grouping, those of groups that have both outcomes. With two, draw an arrow between a row's groups, one way
    for a success and the other for a failure. Intercepts can make a row certain unless its arrow lies on a cycle.
    """
    has_success, has_failure = sample.events[:, 0] > 0, sample.events[:, 0] < sample.row_trials
    first = sample.groupings[0].codes
    if len(sample.groupings) == 1:
        return np.asarray((np.bincount(first, has_success) * np.bincount(first, has_failure) > 0)[first])
    second = sample.groupings[1].codes + len(sample.groupings[0].labels)
    tails = np.concatenate([first[has_success], second[has_failure]])
    heads = np.concatenate([second[has_success], first[has_failure]])
    arrows = sparse.csr_array((np.ones(len(tails)), (tails, heads)), shape=(second.max() + 1,) * 2)
    cycles = csgraph.connected_components(arrows, connection="strong")[1]
    return np.asarray(cycles[first] == cycles[second])


def runs_of_groups(starts: Ints) -> list[tuple[int, int]]:
    """Consecutive groups, given each one's first row, in runs that make a thread's task each."""
    firsts = np.searchsorted(starts, np.arange(0, starts[-1], _ROWS_PER_TASK))
    return list(pairwise(np.unique([*firsts, len(starts) - 1]).tolist()))


class GroupIntercepts:
    """The groupings, with the one of most levels first."""

    def __init__(self, sample: StudySample) -> None:
        self.order = sorted(range(len(sample.groupings)), key=lambda place: -len(sample.groupings[place].labels))
        self.codes = [sample.groupings[place].codes for place in self.order]
        self.counts = [len(sample.groupings[place].labels) for place in self.order]

    @cached_property
    def components(self) -> list[Ints]:
        """For two groupings, each level's connected part. Within one, a constant can move from either to the other."""
        size = sum(self.counts)
        links = sparse.csr_array(
            (np.ones(len(self.codes[0])), (self.codes[0], self.codes[1] + self.counts[0])), (size,) * 2
        )
        return np.split(csgraph.connected_components(links, directed=False)[1], [self.counts[0]])

    @cached_property
    def is_free(self) -> Bools:
        """The second grouping's levels, but for one in each component that stays at zero."""
        is_free = np.ones(self.counts[1], dtype=bool)
        is_free[np.unique(self.components[1], return_index=True)[1]] = False
        return is_free

    @property
    def rank(self) -> int:
        return self.counts[0] + (int(self.is_free.sum()) if len(self.counts) > 1 else 0)

    def totals(self, weights: Floats, values: Floats) -> list[Floats]:
        totals = [np.zeros(count) for count in self.counts]
        for codes, out in zip(self.codes, totals, strict=True):
            add_products_by_group(codes, weights, values, out)
        return totals

    def add(self, effects: Sequence[Floats], out: Floats) -> None:
        """Add each row's effects to its entry of `out`."""
        for codes, values in zip(self.codes, effects, strict=True):
            add_group_values(codes, values, out)


class GroupRegression:
    """Weighted least squares on the groups' intercepts.

    One grouping needs only means. With two, the first is eliminated, which leaves the Schur complement
    diag(W2) - C' diag(1 / W1) C for the second, where C is the table of the weights. Conjugate gradients solve that.
    """

    def __init__(self, groups: GroupIntercepts, weights: Floats) -> None:
        self._groups = groups
        self._weights = weights
        self.group_weights = [np.maximum(np.bincount(codes, weights), _LIGHTEST) for codes in groups.codes]

    @cached_property
    def _table(self) -> Any:
        return sparse.coo_array((self._weights, tuple(self._groups.codes)), shape=self._groups.counts).tocsr()

    def solve(self, totals: Sequence[Floats]) -> list[Floats]:
        """The effects whose weighted sums by group are `totals`."""
        first_weights = self.group_weights[0]
        if len(totals) == 1:
            return [totals[0] / first_weights]
        # In these units the complement's eigenvalues are at most one.
        scales = self._groups.is_free / np.sqrt(self.group_weights[1])

        def complement(vector: Floats) -> Floats:
            return np.asarray(vector - scales * ((self._table @ (scales * vector) / first_weights) @ self._table))

        operator = LinearOperator((len(scales), len(scales)), complement, dtype=float)
        remainder = scales * (totals[1] - (totals[0] / first_weights) @ self._table)
        second = scales * cg(operator, remainder, rtol=_SOLVE_TOLERANCE)[0]
        return [(totals[0] - self._table @ second) / first_weights, second]

    def effects(self, values: Floats) -> list[Floats]:
        return self.solve(self._groups.totals(self._weights, values))

    def predicted(self, values: Floats, codes: Sequence[Ints]) -> Floats:
        """The regression of `values`, at rows that have these codes in the sample's groupings."""
        parts = zip(self.effects(values), self._groups.order, strict=True)
        return np.asarray(sum(effects[codes[place]] for effects, place in parts))

    def remove_from(self, X: Floats) -> None:
        """Leave each column of `X`, which is in Fortran order, as its residuals."""
        for column in X.T:
            self._groups.add([-effects for effects in self.effects(column)], column)

    def variances(self, codes: Sequence[Ints]) -> Floats:
        """Of the sum of the effects of rows in these groups, if a weight is an inverse variance. NaN if too costly."""
        codes = [codes[place] for place in self._groups.order]
        first_weights = self.group_weights[0]
        if len(codes) == 1:
            return np.asarray(1 / first_weights[codes[0]])
        if self._groups.counts[1] > _MOST_LEVELS_TO_INVERT:
            return np.full(len(codes[0]), np.nan)
        is_free = self._groups.is_free
        shares = sparse.diags_array(1 / first_weights) @ self._table
        complement = np.diag(self.group_weights[1]) - (self._table.T @ shares).toarray()
        inverse = linalg.pinvh(complement * np.outer(is_free, is_free))
        own_level = sparse.eye_array(len(is_free), format="csr")[codes[1]]
        gaps = own_level - shares[codes[0]]
        through_second = [gaps[rows].multiply(gaps[rows] @ inverse).sum(axis=1) for rows in _blocks_of(gaps)]
        return np.asarray(1 / first_weights[codes[0]] + np.concatenate(through_second))


def _blocks_of(matrix: Any) -> list[slice]:
    return engine.blocks(np.broadcast_to(0.0, matrix.shape))


def within_group_pairs(sample: StudySample, X: Floats, scores: Floats) -> Classification:
    """A group's intercept cancels between two of its rows, so separation puts each case above each control.

    Where the pairs are too many, a case meets only its group's highest-scoring controls, which are the ones to bind.
    """
    groups = GroupIntercepts(sample)
    codes = groups.codes[0]
    cases, controls = np.flatnonzero(sample.events[:, 0] > 0), np.flatnonzero(sample.events[:, 0] < sample.row_trials)
    controls = controls[np.lexsort((-scores[controls], codes[controls]))]
    n_controls = np.bincount(codes[controls])
    n_partners = np.minimum(n_controls[codes[cases]], max(_MOST_PAIRS // len(cases), 1))
    ranks = np.arange(n_partners.sum()) - np.repeat(np.cumsum(n_partners) - n_partners, n_partners)
    cases = np.repeat(cases, n_partners)
    partners = controls[(np.cumsum(n_controls) - n_controls)[codes[cases]] + ranks]
    differences: Any = X[cases] - X[partners]
    # Both classes must occur, so every pair is also entered the other way round.
    if len(groups.codes) == 1:
        both_ways = np.vstack([-differences, differences])
    else:
        levels = sparse.eye_array(groups.counts[1], format="csr")
        differences = sparse.hstack([differences, levels[groups.codes[1][cases]] - levels[groups.codes[1][partners]]])
        both_ways = sparse.vstack([-differences, differences], format="csr")
    return Classification(both_ways, np.repeat([0, 1], len(cases)), 2, fit_intercept=False)
