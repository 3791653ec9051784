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
from logitkit.inference.formula.columns import as_categories, is_categorical
from logitkit.inference.formula.design import Design
from logitkit.inference.models.basis import Basis
from logitkit.inference.models.likelihood import probabilities_of
from logitkit.inference.models.refits import Estimate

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
        for k, pull in _pulls(p):
            through_scores = change[:, [k]] * pull - p[:, [k]] * change
            direct = self._mean(through_scores, self.estimate.likelihood.Z)
            gradients.append(direct + self._mean(p[:, [k]] * pull, slopes) @ self.to_coef)
        return Effect(self.name, self.shares @ change, _every_class(gradients))

    def differences(self, levels: list[Any], reference: Any) -> Iterator[Effect]:
        # What is left of the rows and their scores without this variable's terms.
        observed = self.design.matrix(self.frame, self.terms)
        others = self.estimate.likelihood.Z - observed @ self.to_coef
        other_scores = self.estimate.scores - observed @ self.coef

        def mean_probabilities(columns: Floats) -> tuple[Floats, Floats]:
            p = _with_reference(other_scores + columns @ self.coef)
            slopes = (p[:, [k]] * pull for k, pull in _pulls(p))
            gradients = [self._mean(slope, others) + self._mean(slope, columns) @ self.to_coef for slope in slopes]
            return self.shares @ p, _every_class(gradients)

        base = self._columns_at_level(reference)
        base_means, base_gradient = mean_probabilities(base)
        for level in levels:
            if level != reference:
                name, columns = f"{self.name}: {level} vs {reference}", self._columns_at_level(level)
                if not np.array_equal(columns[:, self.is_aliased], base[:, self.is_aliased]):
                    yield self._undefined(name)
                    continue
                means, gradient = mean_probabilities(columns)
                yield Effect(name, means - base_means, gradient - base_gradient)

    def _columns_at_level(self, level: Any) -> Floats:
        """One row stands for all when no other variable shares the terms."""
        frame = self.frame[:1] if self.frame.shape[1] == 1 else self.frame
        return self._columns_at(pd.Series(level, index=frame.index, dtype=frame[self.name].dtype))

    def _columns_at(self, values: Any) -> Floats:
        frame = self.frame[: len(values)].copy(deep=False)
        frame[self.name] = values
        return self.design.matrix(frame, self.terms)

    def _mean(self, slopes: Floats, columns: Floats) -> Floats:
        """The chain rule: from each row's slopes in its scores to the mean's gradient in the columns' coefficients."""
        weighted = (self.shares[:, None] * slopes[:, 1:]).T
        return np.asarray((weighted.sum(axis=1, keepdims=True) if len(columns) == 1 else weighted) @ columns)

    def _undefined(self, name: str) -> Effect:
        n_classes = self.coef.shape[1] + 1
        return Effect(name, np.full(n_classes, np.nan), np.full((n_classes, len(self.estimate.theta)), np.nan))


def _pulls(p: Floats) -> Iterator[tuple[int, Floats]]:
    """For each class k but the reference, the slopes of log p_k in the scores."""
    return ((k, (np.arange(p.shape[1]) == k) - p) for k in range(1, p.shape[1]))


def _every_class(gradients: list[Floats]) -> Floats:
    """The probabilities sum to one, which gives the reference's gradient."""
    others = np.reshape(gradients, (len(gradients), -1))
    return np.vstack([-others.sum(axis=0), others])


def _with_reference(scores: Floats) -> Floats:
    others = probabilities_of(scores)
    return np.column_stack([1 - others.sum(axis=1), others])
