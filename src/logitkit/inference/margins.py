"""Average marginal effects on the probabilities, with their gradients for the delta method.

An effect belongs to a variable, not to a column: moving `age` moves its square, its spline and its interactions too.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from logitkit.arrays import Floats
from logitkit.inference.basis import Basis
from logitkit.inference.columns import as_categories, is_categorical
from logitkit.inference.design import Design
from logitkit.inference.likelihood import probabilities_of
from logitkit.inference.refits import Estimate

_STEP = 1e-5
# A column that moves by this share of its range over one step has jumped.
_JUMP = 2e-3


@dataclass(frozen=True)
class Effect:
    """The change in each class's probability, reference included, and its gradient in theta. NaN if there is none."""

    name: str
    change: Floats
    gradient: Floats


def average_effects(estimate: Estimate, design: Design, basis: Basis) -> Iterator[Effect]:
    """A slope for each numeric variable, and a difference from the reference for each level of the others."""
    design.require_independent_rows()
    sample = estimate.likelihood.sample
    for name in sample.formula.predictors:
        variable = _Variable(name, estimate, design, basis)
        column = sample.frame[name]
        coded = [factor for factor in design.levels if _codes_directly(factor, name)]
        if coded or is_categorical(column) or column.dtype == bool:
            levels = as_categories(column).cat.categories.tolist()
            reference = design.references.get(coded[0], levels[0]) if coded else levels[0]
            yield from variable.differences(levels, reference)
        else:
            yield variable.slope()


def _codes_directly(factor: str, name: str) -> bool:
    quoted = rf"(`?{re.escape(name)}`?|Q\(.{re.escape(name)}.\))"
    return re.fullmatch(rf"{quoted}|(C|factor)\({quoted}(\)|,.*)", factor) is not None


class _Variable:
    """The terms that one variable enters, recomputed at other values of it."""

    def __init__(self, name: str, estimate: Estimate, design: Design, basis: Basis) -> None:
        self.name, self.estimate, self.design = name, estimate, design
        self.terms = [term for term in design.terms if name in term.variables]
        columns = [column for term in self.terms for column in term.columns]
        self.is_aliased = ~np.isin(columns, basis.kept)
        self.to_coef = basis.to_coef[columns]
        likelihood = estimate.likelihood
        self.coef = self.to_coef @ estimate.theta.reshape(likelihood.n_outputs, -1).T
        self.shares = likelihood.draws / likelihood.draws.sum()
        self.frame = likelihood.sample.frame[sorted({name for term in self.terms for name in term.variables})]

    def slope(self) -> Effect:
        """With d the scores' slope and dbar = p . d, the probability p_k has slope p_k (d_k - dbar)."""
        x = self.frame[self.name].to_numpy(dtype=float)
        # The step stays inside the data, where a spline is defined, and shrinks towards zero, where a logarithm is not.
        step = _STEP * (np.minimum(x.std(), x) if x.min() > 0 else x.std())
        step = np.maximum(step, 4 * np.spacing(np.abs(x)))
        low, high = np.maximum(x - step, x.min()), np.minimum(x + step, x.max())
        upper = self._columns_at(high)
        rise = upper - self._columns_at(low)
        largest = np.abs(rise).max(axis=0, initial=0)
        is_smooth = np.all(largest <= _JUMP * np.ptp(upper, axis=0)) and largest.any()
        if not is_smooth or largest[self.is_aliased].any():
            return self._undefined(self.name)
        slopes = rise / (high - low)[:, None]
        p = _with_reference(self.estimate.scores)
        d = np.pad(slopes @ self.coef, ((0, 0), (1, 0)))
        change = p * (d - np.sum(p * d, axis=1, keepdims=True))
        gradients = []
        for k in range(p.shape[1]):
            pull = (np.arange(p.shape[1]) == k) - p
            through_scores = change[:, [k]] * pull - p[:, [k]] * change
            gradients.append(self._gradient(through_scores, p[:, [k]] * pull, slopes))
        return Effect(self.name, self.shares @ change, np.array(gradients))

    def differences(self, levels: list[Any], reference: Any) -> Iterator[Effect]:
        observed = self.design.matrix(self.frame, self.terms)
        base = self._shift_to(reference, observed)
        base_means, base_gradient = self._mean_probabilities(base)
        for level in levels:
            if level != reference:
                name, shift = f"{self.name}: {level} vs {reference}", self._shift_to(level, observed)
                if not np.array_equal(shift[:, self.is_aliased], base[:, self.is_aliased]):
                    yield self._undefined(name)
                    continue
                means, gradient = self._mean_probabilities(shift)
                yield Effect(name, means - base_means, gradient - base_gradient)

    def _shift_to(self, level: Any, observed: Floats) -> Floats:
        column = self.frame[self.name]
        return self._columns_at(pd.Series(level, index=column.index, dtype=column.dtype)) - observed

    def _columns_at(self, values: Any) -> Floats:
        frame = self.frame.copy(deep=False)
        frame[self.name] = values
        return self.design.matrix(frame, self.terms)

    def _mean_probabilities(self, shift: Floats) -> tuple[Floats, Floats]:
        p = _with_reference(self.estimate.scores + shift @ self.coef)
        pulls = (p[:, [k]] * ((np.arange(p.shape[1]) == k) - p) for k in range(p.shape[1]))
        return self.shares @ p, np.array([self._gradient(pull, pull, shift) for pull in pulls])

    def _gradient(self, through_scores: Floats, through_columns: Floats, columns: Floats) -> Floats:
        """The chain rule for a mean that depends on the fitted scores and on ``columns @ coef``."""
        shares = self.shares[:, None]
        direct = (shares * through_scores[:, 1:]).T @ self.estimate.likelihood.Z
        return np.asarray((direct + (shares * through_columns[:, 1:]).T @ columns @ self.to_coef).ravel())

    def _undefined(self, name: str) -> Effect:
        n_classes = self.coef.shape[1] + 1
        return Effect(name, np.full(n_classes, np.nan), np.full((n_classes, len(self.estimate.theta)), np.nan))


def _with_reference(scores: Floats) -> Floats:
    others = probabilities_of(scores)
    return np.column_stack([1 - others.sum(axis=1), others])
