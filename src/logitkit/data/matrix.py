"""What a solver may ask of any kind of storage."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from logitkit.arrays import Array, Floats, Ints
from logitkit.data.targets import NO_OFFSET, Targets
from logitkit.kernels.link import Link
from logitkit.kernels.small.storage import Storage

_CACHED_SCORES = 1 << 16


def read_only(array: Array) -> Array:
    """A view that cannot change the user's data, and gives kernels one signature whether that is writable or not."""
    view = array.view()
    view.setflags(write=False)
    return view


class Shape(NamedTuple):
    """All that the cost model knows about a matrix."""

    rows: int
    columns: int
    dense_width: int  # entries a row that are stored densely
    sparse_width: float  # and the mean number stored with an index

    @property
    def entries(self) -> float:
        return self.rows * (self.dense_width + self.sparse_width)

    @property
    def rows_to_meet_each_column(self) -> float:
        return self.columns / max(self.dense_width + self.sparse_width, 1e-9)

    def narrowed(self, share: float) -> "Shape":
        """With this share of the columns."""
        return Shape(self.rows, round(share * self.columns), round(share * self.dense_width), share * self.sparse_width)


class Columns(NamedTuple):
    """Columns stored one after another, for coordinate descent. `rows` is None where they are dense."""

    values: Array
    rows: Ints | None
    starts: Ints


# From some rows' scores and targets to a value for each row, and a factor for each score.
RowFunction = Callable[[Any, Targets], tuple[Any, Any]]


class RowLoss(Protocol):
    """All that storage knows of a loss."""

    def evaluate(self, scores: Any, targets: Targets) -> tuple[Any, Any]: ...

    def link(self, targets: Targets) -> Link | None: ...


class Matrix(ABC):
    """X - centre, where the centre is near enough to each column's values to keep their digits in products.

    Coefficients are (outputs, columns + 1) with the intercept last, and scores are (outputs, rows).
    """

    shape: Shape
    centre: Floats
    level_groups: Sequence[slice] = ()  # runs of columns that sum to one in every row
    is_on_device = False
    cells_at_once = 1 << 18  # of a copied run of rows and its scores, so that they stay in cache

    @abstractmethod
    def window(self, first: int, end: int) -> "Matrix":
        """A run of rows, without a copy."""

    @abstractmethod
    def take_rows(self, rows: Ints) -> "Matrix": ...

    @abstractmethod
    def take_columns(self, columns: Ints) -> "Matrix":
        """The given columns, which are in increasing order."""

    @abstractmethod
    def add_scores(self, coef: Floats, out: Floats) -> None:
        """out += coef[:, :columns] @ X.T"""

    @abstractmethod
    def transposed(self, values: Floats) -> Floats:
        """values @ X"""

    @abstractmethod
    def moments(self, weights: Floats) -> Floats:
        """The weighted sums of each column and of its squares: (2, len(weights), columns)."""

    @abstractmethod
    def gram(self, weights: Floats) -> Floats:
        """[X 1].T @ diag(weights) @ [X 1], for weights that are not negative."""

    @abstractmethod
    def to_host(self) -> Any:
        """The values as a NumPy array or a SciPy CSR array."""

    def to_array(self) -> Floats:
        """The values as a NumPy array, however they are stored."""
        values = self.to_host()
        return values if isinstance(values, np.ndarray) else np.asarray(values.toarray())

    def for_small_fit(self, is_by_column: bool) -> Storage | None:
        """In a form that a compiled fit takes, where this storage can give that quickly. Dense ones go by column."""
        return None

    def scaled_columns(self, columns: Ints, scales: Floats) -> Columns:
        """diag(scales) @ X[:, columns]"""
        from scipy import sparse

        stored = sparse.csc_array(self.take_columns(columns).to_host())
        stored.sum_duplicates()
        return Columns(
            stored.data * scales[stored.indices], stored.indices.astype(np.uint32), stored.indptr.astype(int)
        )

    def windows(self, rows: int) -> Iterator[tuple[slice, "Matrix"]]:
        for first in range(0, self.shape.rows, rows):
            end = min(first + rows, self.shape.rows)
            yield slice(first, end), self.window(first, end)

    def scores(self, theta: Floats, offset: Floats = NO_OFFSET) -> Floats:
        out = np.empty((len(theta), self.shape.rows))
        out[:] = theta[:, -1:] + offset.T if offset.size else theta[:, -1:]
        self.add_scores(theta, out)
        return out

    def has_rough_kernel(self, outputs: int) -> bool:
        """Whether `rough` makes the quicker pass even for a few outputs."""
        return False

    def loss_and_gradient(self, theta: Floats, targets: Targets, loss: RowLoss) -> Floats:
        """(outputs, columns + 2): the gradient, then the loss, which stands in the first line."""
        link = loss.link(targets)
        if link is not None and (sums := self.fused_pass(theta, link)) is not None:
            return sums
        return self.sums_by_score(theta, targets, loss.evaluate)

    def sums_by_score(self, theta: Floats, targets: Targets, of_scores: RowFunction) -> Floats:
        """(outputs, columns + 2): factors @ [X 1], then in the first line the sum of the values."""
        sums = np.zeros((len(theta), self.shape.columns + 2))
        for matrix, values, factors in self._evaluated_windows(theta, targets, of_scores):
            sums[:, :-2] += matrix.transposed(factors)
            sums[:, -2] += factors.sum(axis=1)
            sums[0, -1] += values.sum()
        return sums

    def values_by_score(self, theta: Floats, targets: Targets, of_scores: RowFunction) -> Floats:
        """Each row's value alone."""
        return np.concatenate([values for _, values, _ in self._evaluated_windows(theta, targets, of_scores)])

    def _evaluated_windows(
        self, theta: Floats, targets: Targets, of_scores: RowFunction
    ) -> Iterator[tuple["Matrix", Floats, Floats]]:
        for span, matrix in self.windows(max(_CACHED_SCORES // len(theta), 256)):
            own = targets.take(span)
            yield matrix, *of_scores(matrix.scores(theta, own.offset), own)

    def rough(self) -> "Matrix":
        """The same matrix with float32 products, where those are quicker."""
        return self

    def fused_pass(self, theta: Floats, link: Link) -> Floats | None:
        """The same sums from one read of X, where this storage has a kernel for that."""
        return None
