"""Two fields together: a feature is the product of one feature of each."""

from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator
from scipy import sparse

from logitkit.arrays import Floats, Ints, commonest
from logitkit.evaluation.effects import PairEffect
from logitkit.export.formula import Lookup
from logitkit.export.ranges import MOST_RANGES_IN_A_PAIR
from logitkit.tables.columns.bins import Ranges, check_rising
from logitkit.tables.columns.drivers import MOST_EFFECTS, Driver, DriverEffect, strongest, total_size
from logitkit.tables.columns.encodings.base import BaseEncoding, Slots, effects_by_feature
from logitkit.tables.columns.encodings.category import CategoryEncoding
from logitkit.tables.columns.encodings.curve import CurveEncoding
from logitkit.tables.columns.fields import Fields
from logitkit.tables.columns.schema import Share

Side = Annotated[CurveEncoding | CategoryEncoding, Field(discriminator="kind")]

_MOST_DRAWN_LEVELS = 200
_MOST_COMPARED = 20  # features of the other side, by which one side is cut into ranges


class PairEncoding(BaseEncoding):
    """Each of `cells` is a feature of `first` and a feature of `second`. A combination that is not listed has none.

    So two large categories cost only the combinations that occur. `shares` has each cell's training average.
    """

    kind: Literal["pair"] = "pair"
    first: Side
    second: Side
    cells: list[tuple[int, int]] = Field(min_length=1)
    shares: list[Share]

    @model_validator(mode="after")
    def _check(self) -> Self:
        check_rising(self.cells, "cells")
        if self.first.field == self.second.field:
            raise ValueError("its sides must differ")
        first_width = self.first.width
        second_width = self.second.width
        if not all(0 <= first < first_width and 0 <= second < second_width for first, second in self.cells):
            raise ValueError("its cells must be features of its sides")
        if len(self.shares) != len(self.cells):
            raise ValueError("cells and shares differ in length")
        return self

    @classmethod
    def on_cells(
        cls, first: Side, second: Side, cells: Sequence[tuple[int, int]] | Ints, fields: Fields, weights: Any = None
    ) -> Self:
        """The encoding of these cells, which are in rising order, with their shares of these training rows."""
        listed = [(one, other) for one, other in np.asarray(cells).tolist()]
        pair = cls(first=first, second=second, cells=listed, shares=[0.0] * len(listed))
        weights = np.ones(fields.n_rows) if weights is None else weights
        shares = weights @ pair.features(fields) / weights.sum()
        return pair.model_copy(update={"shares": np.minimum(shares, 1).tolist()})

    @property
    def sides(self) -> tuple[Side, Side]:
        return self.first, self.second

    @property
    def title(self) -> str:
        return f"{self.first.title} \u00d7 {self.second.title}"

    @property
    def width(self) -> int:
        return len(self.cells)

    @cached_property
    def _cell_numbers(self) -> list[int]:
        """Each cell's place in the full grid, row by row."""
        width = self.second.width
        return [first * width + second for first, second in self.cells]

    def feature_names(self) -> list[str]:
        firsts, seconds = (side.feature_names() for side in self.sides)
        return [f"{firsts[first]} and {seconds[second]}" for first, second in self.cells]

    def features(self, fields: Fields) -> Any:
        first, second = (side.slots(fields.values[side.field]) for side in self.sides)
        shape = fields.n_rows, first.features.shape[1] * second.features.shape[1]
        wanted = first.features[:, :, None].astype(np.int64) * self.second.width + second.features[:, None, :]
        numbers = np.array(self._cell_numbers)
        cells = np.minimum(numbers.searchsorted(wanted), self.width - 1)
        is_listed = (first.features[:, :, None] >= 0) & (second.features[:, None, :] >= 0) & (numbers[cells] == wanted)
        values = first.values[:, :, None] * second.values[:, None, :]
        return Slots(np.where(is_listed, cells, -1).reshape(shape), values.reshape(shape)).matrix(self.width)

    def drivers(self, coef: Floats) -> list[Driver]:
        shares = np.array(self.shares)
        firsts, seconds = (side.slot_names() for side in self.sides)
        effects = []
        for position in strongest(coef, shares, MOST_EFFECTS // 2):
            first, second = self.cells[position]
            effects.append(DriverEffect(f"{firsts[first]} with {seconds[second]}", coef[:, position]))
        return [Driver(self.title, total_size(coef * np.sqrt(shares)), effects)]

    def effect(self, coef: Floats, errors: Floats | None, classes: Sequence[Any]) -> PairEffect:
        first, rows = self.first.drawn_axis(_MOST_DRAWN_LEVELS)
        second, columns = self.second.drawn_axis(_MOST_DRAWN_LEVELS)
        values = np.array([grid[rows][:, columns].toarray() for grid in self._grids(coef)])
        [shares] = self._grids(np.array([self.shares]))
        drawn_shares = shares[rows][:, columns].toarray()
        return PairEffect(first, second, classes, values[0] if len(values) == 1 else values, drawn_shares)

    def exported(self, coef: Floats) -> Lookup:
        axes = self.first.exported_axis(), self.second.exported_axis()
        return Lookup(axes, dict(zip(self.cells, effects_by_feature(coef), strict=True)))

    def ranges(self, fields: Fields, coef: Floats, weights: Floats) -> list[Ranges]:
        """Two values of one side belong together if they have much the same effects all along the other side."""

        def cut(side: Side, other: Side, grids: list[Any]) -> Ranges:
            shares = np.array(other.shares)
            along = commonest(shares, least=0, most=_MOST_COMPARED)
            effects = np.vstack([grid[along].toarray() * np.sqrt(shares[along, None]) for grid in grids])
            return side.side_ranges(fields, effects, weights, MOST_RANGES_IN_A_PAIR)

        grids = self._grids(coef)
        return [cut(self.first, self.second, [grid.T.tocsr() for grid in grids]), cut(self.second, self.first, grids)]

    def _grids(self, coef: Floats) -> list[Any]:
        """For each output, the coefficients as a sparse matrix of (first's features, second's features)."""
        places = tuple(np.array(self.cells).T)
        return [sparse.csr_array((row, places), shape=(self.first.width, self.second.width)) for row in coef]
