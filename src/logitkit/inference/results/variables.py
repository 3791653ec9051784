"""One variable of a formula, set to other values. Moving `age` moves its square, spline and interactions too."""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from logitkit.arrays import Floats
from logitkit.errors import InputError
from logitkit.inference.formula.columns import is_categorical, suggestion
from logitkit.inference.formula.levels import as_categories
from logitkit.inference.models.fit import StudyFit
from logitkit.text import listed


class Variable:
    """A column of the data, with the terms that it enters.

    Attributes
    ----------
    to_coef : ndarray
        What a change in those terms' columns does to a row of Z.
    is_aliased : ndarray of bool
        For each of those columns.
    """

    def __init__(self, fit: StudyFit, name: str) -> None:
        formula = fit.sample.formula
        if name not in formula.predictors:
            raise InputError(f"The formula has no variable {name!r}. {suggestion(str(name), formula.predictors)}")
        fit.design.require_independent_rows()
        self.name = name
        self.values = fit.sample.frame[name]
        self._design = fit.design
        self._terms = fit.design.terms_with(name)
        self.columns = [column for term in self._terms for column in term.columns]
        self.is_aliased = ~np.isin(self.columns, fit.basis.kept)
        self.to_coef = fit.basis.to_coef[self.columns]
        self._frame = fit.sample.frame[sorted({other for term in self._terms for other in term.variables})]
        self._factors = [factor for factor in fit.design.levels if formula.coded_columns.get(factor, factor) == name]

    @property
    def is_categorical(self) -> bool:
        return bool(self._factors) or is_categorical(self.values) or self.values.dtype == bool

    @property
    def is_two_valued(self) -> bool:
        """For a number, such as a 0/1 flag: nothing lies between its values, so it has a difference and no slope."""
        x = self.values.to_numpy()
        return bool(np.ptp(x) > 0 and np.all((x == x.min()) | (x == x.max())))

    @property
    def levels(self) -> list[Any]:
        """The values that occur, with the reference first."""
        levels = as_categories(self.values).cat.categories.tolist()
        reference = self._design.references.get(self._factors[0]) if self._factors else None
        return sorted(levels, key=lambda level: level != reference)

    def check(self, value: Any) -> None:
        """Refuse a value of the wrong kind."""
        if is_categorical(self.values) and value not in self.values.cat.categories:
            raise InputError(f"{self.name!r} has no level {value!r}. Its levels are {listed(self.levels)}.")
        if not is_categorical(self.values) and not (isinstance(value, Real | np.bool_) and np.isfinite(float(value))):
            raise InputError(f"{self.name!r} holds numbers, so it cannot be set to {value!r}.")

    def observed_columns(self) -> Floats:
        return self._design.matrix(self._frame, self._terms)

    def columns_at(self, values: Any) -> Floats:
        """With a value of this variable for each row."""
        frame = self._frame[: len(values)].copy(deep=False)
        frame[self.name] = values
        return self._design.matrix(frame, self._terms)

    def columns_if_all(self, value: Any) -> Floats:
        """With one value in every row. One row stands for all when no other variable shares the terms."""
        self.check(value)
        index = self._frame.index[: 1 if self._frame.shape[1] == 1 else None]
        columns = self.columns_at(pd.Series(value, index=index, dtype=self.values.dtype))
        if not np.isfinite(columns).all():
            raise InputError(f"The formula has no finite value where {self.name!r} is {value!r}.")
        return columns
