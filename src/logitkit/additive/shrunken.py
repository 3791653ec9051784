"""Terms whose coefficients are independent before the data, with one variance: levels, cells and linear columns."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from logitkit.additive.evidence import VARIANCES, Evidence, Outputs, VarianceChooser, typical_variance
from logitkit.additive.terms import Categories, Column, cell_keys, find, take_rows
from logitkit.arrays import Floats, Ints
from logitkit.data.matrix import Matrix
from logitkit.data.sparse import Sparse


class Predictors(NamedTuple):
    """Some rows of everything that a model is given."""

    columns: Sequence[Column]
    linear_block: Any  # a CSR array, or None
    n_rows: int

    def take(self, rows: Ints) -> "Predictors":
        block = None if self.linear_block is None else self.linear_block[rows]
        return Predictors([take_rows(column, rows) for column in self.columns], block, len(rows))


class Linearisation(NamedTuple):
    """Each row's part in the log-likelihood near the present fit."""

    residuals: Floats  # (outputs, rows), weighted
    curvatures: Floats  # (rows,), weighted, and averaged over the outputs
    outputs: Outputs
    loss: float  # of all the rows


class ShrunkenTerm(ABC):
    def __init__(self, columns: tuple[int, ...], width: int, outputs: int) -> None:
        self.columns = columns
        self.coef = np.zeros((outputs, width))
        self.variance = typical_variance("levels")
        self.gain = 0.0  # in log marginal likelihood, from having this term

    @property
    def width(self) -> int:
        return int(self.coef.shape[1])

    def set_coef(self, coef: Floats) -> None:
        self.coef = coef

    def widen_prior(self, factor: float) -> None:
        self.variance *= factor

    @abstractmethod
    def encode(self, predictors: Predictors) -> Any:
        """The term's columns, as a CSR array."""


class IndicatorTerm(ShrunkenTerm):
    """Each row has at most one of the term's columns, so their information is diagonal, whatever their number."""

    @abstractmethod
    def places(self, predictors: Predictors) -> Ints:
        """Each row's column, or the width where it has none."""

    def encode(self, predictors: Predictors) -> Any:
        places = self.places(predictors)
        has_one = places < self.width
        starts = np.concatenate([[0], np.cumsum(has_one)])
        return sparse.csr_array((np.ones(starts[-1]), places[has_one], starts), shape=(len(places), self.width))

    def choose_variance(self, encoded: Any, near: Linearisation, chooser: VarianceChooser) -> None:
        """With the other terms held fixed."""
        places = encoded.indices  # the rows that a term is learned from have one each
        information = np.asarray(np.bincount(places, near.curvatures, self.width), np.float64)
        seen = np.flatnonzero(information)
        sums = np.array([np.bincount(places, line, self.width)[seen] for line in near.residuals])
        information = information[seen]
        scores = information * self.coef[:, seen] + sums
        scores -= information * (scores.sum(axis=1, keepdims=True) / information.sum())
        log_factors, freedom = Evidence.of(information, np.square(scores).sum(axis=0), near.outputs)
        # The intercept is free to move with the levels, and is integrated out too.
        shrinkage = 1 / (1 + VARIANCES[:, None] * information)
        left = shrinkage @ information
        doubled = np.square(shrinkage @ scores.T).sum(axis=1) / left - near.outputs.free * np.log(left / left[0])
        evidence = Evidence(log_factors + near.outputs.balance * doubled / 2, freedom)
        self.variance = chooser.choose(self.columns, "levels", evidence).variance
        self.gain = chooser.log_factor("levels", evidence)


class LevelTerm(IndicatorTerm):
    def places(self, predictors: Predictors) -> Ints:
        return np.maximum(codes_of(predictors.columns[self.columns[0]]), 0)  # a new level has no weight in a fit


class CellTerm(IndicatorTerm):
    """The combinations of two categories that `predictors` holds."""

    def __init__(self, columns: tuple[int, ...], predictors: Predictors, outputs: int) -> None:
        first, second = (codes_of(predictors.columns[position]) for position in columns)
        self._keys, rows = np.unique(cell_keys(first, second), return_index=True)
        self.cells = np.column_stack([first[rows], second[rows]])
        super().__init__(columns, len(rows), outputs)

    def places(self, predictors: Predictors) -> Ints:
        return find(self._keys, cell_keys(*(codes_of(predictors.columns[position]) for position in self.columns)))


class CorrelatedTerm(ShrunkenTerm):
    """Columns that share rows, such as words. There may be far more of them than rows."""


class BlockTerm(CorrelatedTerm):
    """The caller's own linear columns."""

    _FIRST_VARIANCE = 10.0

    def __init__(self, block: Any, outputs: int) -> None:
        super().__init__((), block.shape[1], outputs)
        # To begin with, a typical row's sum over the block has that variance.
        self.variance = self._FIRST_VARIANCE * block.shape[0] / (float(block.power(2).sum()) or 1.0)

    def encode(self, predictors: Predictors) -> Any:
        return predictors.linear_block


def codes_of(column: Column) -> Ints:
    assert isinstance(column, Categories)
    return column.codes


def shrunken_matrix(
    terms: Sequence[ShrunkenTerm], predictors: Predictors, encode: Callable[[ShrunkenTerm], Any]
) -> Matrix | None:
    """The terms' columns side by side."""
    if not terms:
        return None
    levels = [term for term in terms if isinstance(term, LevelTerm)]
    if len(levels) == len(terms):
        return Sparse.from_codes([term.places(predictors) for term in levels], [term.width for term in levels])
    stacked = sparse.hstack(list(map(encode, terms)), format="csr", dtype=np.float64)
    matrix = Sparse.from_csr(stacked, np.zeros(stacked.shape[1]))
    ends = np.cumsum([term.width for term in terms]).tolist()
    spans = [(term, slice(end - term.width, end)) for term, end in zip(terms, ends, strict=True)]
    matrix.level_groups = [span for term, span in spans if isinstance(term, LevelTerm)]
    return matrix
