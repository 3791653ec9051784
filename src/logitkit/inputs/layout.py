"""How the columns of X become coefficients."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from logitkit.arrays import Array, Bools, Floats, Ints
from logitkit.data import costs
from logitkit.data.rows import Block, Rows
from logitkit.errors import InputError


class CodedColumn(NamedTuple):
    codes: Ints  # each row's place among the levels
    levels: list[Any]
    is_declared: bool  # whether the column's type lists the levels, which may then include some that no row has


@dataclass(frozen=True)
class Layout:
    """One coefficient for a number, and one for each level of a category. Pickles hold these fields by name."""

    n_features: int
    names: list[Any] | None = None
    levels: dict[int, list[Any]] = field(default_factory=dict)  # by the column's position
    shares: dict[int, Floats] = field(default_factory=dict)  # of the training weight, for each level
    undeclared: list[int] = field(default_factory=list)  # the columns whose levels are just those that the rows hold

    @property
    def widths(self) -> Ints:
        widths = np.ones(self.n_features, np.intp)
        widths[list(self.levels)] = [len(levels) for levels in self.levels.values()]
        return widths

    @property
    def n_coefficients(self) -> int:
        return self.n_features + sum(map(len, self.levels.values())) - len(self.levels)

    @property
    def level_spans(self) -> dict[int, slice]:
        """The coefficients of each categorical column."""
        edges = list(pairwise(np.cumsum([0, *self.widths]).tolist()))
        return {place: slice(*edges[place]) for place in self.levels}

    @property
    def is_numeric(self) -> Bools:
        """For each coefficient."""
        return np.repeat([place not in self.levels for place in range(self.n_features)], self.widths)

    def feature_name(self, place: int) -> str:
        return f"x{place}" if self.names is None else str(self.names[place])

    def coefficient_names(self) -> list[str]:
        names = []
        for place in range(self.n_features):
            name = self.feature_name(place)
            names += [f"{name}={level}" for level in self.levels[place]] if place in self.levels else [name]
        return names

    def order_of(self, name: str, labels: Iterable[Any]) -> list[Any] | None:
        """The names of the columns, or of the coefficients, if the labels of the option `name` are those in any order.

        Other labels go by position, unless that would give one column's value to another.
        """
        given = list(labels)
        spellings = [names for names in (self.names, self.coefficient_names()) if names]
        for names in spellings:
            if set(names) == set(given):
                return names
        for names in spellings:
            if len(names) != len(given):
                continue
            texts = {own for own in names if isinstance(own, str)}
            if any(label in texts and label != own for label, own in zip(given, names, strict=True)):
                absent = min(set(names) - set(given), key=names.index, default=None)
                raise InputError(
                    f"{name} is labelled with X's columns in another order, but has no label {absent!r}. Label every "
                    "column, or give a plain array in X's order."
                )
        return None

    def in_column_order(self, name: str, values: Any) -> Any:
        """A pandas Series that is indexed by the columns' names, or the coefficients', is matched by name."""
        if hasattr(values, "loc") and (order := self.order_of(name, values.index)):
            return values.loc[order]
        return values

    def for_each_coefficient(self, name: str, values: Array) -> Array:
        """From the option `name`, which has a value for each column of X or already one for each coefficient."""
        if values.shape == (self.n_coefficients,):
            return values
        if values.shape == (self.n_features,):
            return np.repeat(values, self.widths)
        or_coefficients = f", or for each of the {self.n_coefficients} coefficients" if self.levels else ""
        raise InputError(
            f"{name} must have one value for each of the {self.n_features} columns of X{or_coefficients}, and has "
            f"shape {values.shape}."
        )

    def with_shares_of(self, rows: Rows) -> "Layout":
        """With each level's share of these rows' weight, which prediction needs for a level that it has not seen."""
        if not self.levels:
            return self
        totals = rows.reduce(_weighted_column_sums, seconds=costs.pass_seconds(rows.shape, 1))
        shares = {place: totals[span] / totals[span].sum() for place, span in self.level_spans.items()}
        return replace(self, shares=shares)

    def with_average_effects(self, theta: Floats) -> Floats:
        """A level that no training row had gets the average effect, as it would if the fit had never heard of it."""
        if not self.undeclared:
            return theta
        theta, spans = theta.copy(), self.level_spans
        for place in self.undeclared:
            effects, shares = theta[:, spans[place]], self.shares[place]
            effects[:, shares == 0] = (effects @ shares)[:, None]
        return theta


def _weighted_column_sums(block: Block) -> Floats:
    weights = block.targets.weighted(np.ones((1, block.matrix.shape.rows)))
    return np.asarray(block.matrix.transposed(weights)[0])
