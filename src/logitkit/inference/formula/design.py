"""The design matrix of a formula, for the fitted rows and for new ones."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from formulaic import ModelSpec
from formulaic.transforms.contrasts import TreatmentContrasts

from logitkit.arrays import Floats
from logitkit.errors import InputError
from logitkit.inference.formula.columns import RowNames
from logitkit.inference.formula.expressions import evaluate_expression
from logitkit.inference.formula.materializer import materialise
from logitkit.inference.formula.parsing import ParsedFormula
from logitkit.inference.formula.sample import StudySample

_MOST_REPEATS = 2_000_000
# Beyond this, a column's sum of squares may overflow.
_LARGEST_VALUE = 1e150


@dataclass(frozen=True)
class Term:
    """A term of the formula, such as `a:b`, and its columns of the design matrix."""

    name: str
    factors: frozenset[str]
    variables: frozenset[str]
    columns: list[int]
    is_curve: bool  # it holds a spline or `poly`, so no column has an odds ratio of its own


class Design:
    """What a formula learned from the fitted rows: levels, knots, centres, and the layout of its columns.

    Attributes
    ----------
    names : list of str
        Of the columns.
    levels, references : dict
        By the text of each categorical factor. It has a reference if it is coded as differences from one level.
    lows, highs : ndarray
        The range of each column in the fitted rows.
    """

    def __init__(self, formula: ParsedFormula, spec: Any, frame: Any, X: Floats) -> None:
        self.formula = formula
        self._spec = spec
        self._frame = frame
        self.names: list[str] = [name for encoded in spec.structure for name in encoded.columns]
        if repeated := [name for name, count in Counter(self.names).items() if count > 1]:
            raise InputError(f"Two coefficients would be named {repeated[0]!r}. Rename the column of that name.")
        self.terms = [_term(term, list(columns), formula) for term, columns in spec.term_indices.items()]
        self.has_intercept = not self.terms[0].factors
        self.levels, self.references = _levels_and_references(formula, spec)
        self.lows, self.highs = _ranges(X)
        self._rows_are_independent = False

    def matrix(self, frame: Any, terms: Sequence[Term] | None = None) -> Floats:
        """The columns of `terms`, or of all terms, for the rows of `frame`."""
        spec = self._spec
        if terms is not None:
            spec = spec.subset([parsed for parsed, term in zip(spec.terms, self.terms, strict=True) if term in terms])
        return materialise(spec, frame)[0]

    def terms_with(self, variable: str) -> list[Term]:
        return [term for term in self.terms if variable in term.variables]

    def require_independent_rows(self) -> None:
        """Refuse a term such as `I(x.rank())`, which would mean something else on other rows."""
        if self._rows_are_independent:
            return
        for term in self.terms:
            if term.factors - term.variables and term.columns and not self._is_computed_row_by_row(term):
                raise InputError(
                    f"The term {term.name!r} depends on the other rows, so it cannot be computed for new values. "
                    "Make it a column of the data."
                )
        self._rows_are_independent = True

    def _is_computed_row_by_row(self, term: Term) -> bool:
        """Alone, a row is its own rank, maximum and mean. That cannot suit both the least and the greatest value."""
        together = self.matrix(self._frame, [term])
        outer_columns = together[:, [0, -1]]
        probes = sorted({*outer_columns.argmin(axis=0), *outer_columns.argmax(axis=0), len(together) // 2})
        try:
            alone = [self.matrix(self._frame.iloc[[row]].reset_index(drop=True), [term])[0] for row in probes]
        except InputError:
            return False
        return bool(np.allclose(alone, together[probes], rtol=1e-9, atol=1e-12))

    def require_finite(self, X: Floats, row_name: RowNames, ranges: tuple[Floats, Floats] | None = None) -> None:
        lows, highs = _ranges(X) if ranges is None else ranges
        suspects = np.flatnonzero(~(np.maximum(highs, -lows) < _LARGEST_VALUE))
        if len(suspects):
            column = X[:, suspects[0]]
            row = int(np.abs(column).argmax())
            raise InputError(
                f"The term {self.names[suspects[0]]!r} is {column[row]:g} in {row_name(row)}. "
                "Change the term, or mend or remove that row."
            )


def build_design(sample: StudySample) -> tuple[Design, Floats]:
    """The design and its matrix, in Fortran order."""
    formula, frame = sample.formula, sample.frame
    X, spec = materialise(formula.terms, frame)
    state = {code: learned for code, learned in spec.transform_state.items() if learned}
    relearned = {
        code: _learned_from_repeats(code, *_rows_to_learn_from(code, sample))
        for code in state
        if sample.frequencies is not None or (sample.unfitted is not None and code in formula.natural_splines)
    }
    if relearned:
        X, spec = materialise(ModelSpec(formula.terms, transform_state=state | relearned), frame)
    design = Design(formula, spec, frame, X)
    design.require_finite(X, sample.row_name, (design.lows, design.highs))
    return design, X


def _term(parsed: Any, columns: list[int], formula: ParsedFormula) -> Term:
    factors = frozenset(factor.expr for factor in parsed.factors if factor.eval_method.value != "literal")
    variables = frozenset(name for factor in factors for name in formula.factor_columns[factor])
    return Term(str(parsed), factors, variables, columns, is_curve=not factors.isdisjoint(formula.curves))


def _levels_and_references(formula: ParsedFormula, spec: Any) -> tuple[dict[str, list[Any]], dict[str, Any]]:
    scoped_terms = [term for encoded in spec.structure for term in encoded.scoped_terms]
    reduced = {scoped.factor.expr for term in scoped_terms for scoped in term.factors if scoped.reduced}
    levels, references = {}, {}
    for factor in formula.factor_columns:
        if state := spec.encoder_state.get(factor, (None, {}))[1].get("contrasts"):
            levels[factor] = list(state.levels)
            if isinstance(state.contrasts, TreatmentContrasts) and factor in reduced:
                references[factor] = state.contrasts.get_drop_field(state.levels, reduced_rank=False)
    return levels, references


def _ranges(X: Floats) -> tuple[Floats, Floats]:
    """A column at a time, so that the second look finds it in the cache."""
    ranges = np.array([(column.min(), column.max()) for column in X.T]).reshape(-1, 2)
    return ranges[:, 0], ranges[:, 1]


def _rows_to_learn_from(code: str, sample: StudySample) -> tuple[Any, Floats]:
    """The fitted rows with their frequencies, and for a natural spline every other row that gives it a value."""
    formula, unfitted = sample.formula, sample.unfitted
    names = formula.factor_columns[code]
    frequencies = np.ones(len(sample)) if sample.frequencies is None else sample.frequencies
    if unfitted is None or code not in formula.natural_splines or not set(names) <= set(unfitted.frame):
        return sample.frame[names], frequencies
    frame = pd.concat([sample.frame[names], unfitted.frame[names]], ignore_index=True)
    values = np.asarray(evaluate_expression(formula.curves[code], frame, {}), dtype=float)
    has_value = np.isfinite(values) & frame.notna().all(axis=1).to_numpy()
    return frame[has_value], np.append(frequencies, unfitted.frequencies)[has_value]


def _learned_from_repeats(code: str, frame: Any, frequencies: Floats) -> dict[Any, Any]:
    """The knots, centres and other statistics that `code` would learn if each row were written out that often."""
    thinning = min(_MOST_REPEATS / frequencies.sum(), 1)
    repeats = np.maximum(np.diff(np.round(np.cumsum(frequencies) * thinning), prepend=0), 1).astype(np.intp)
    state: dict[Any, Any] = {}
    evaluate_expression(code, frame.loc[frame.index.repeat(repeats)].reset_index(drop=True), state)
    return state
