"""The design matrix of a formula, for the fitted rows and for new ones."""

import math
import warnings
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from formulaic import ModelSpec
from formulaic.errors import DataMismatchWarning, FormulaicError
from formulaic.materializers import PandasMaterializer
from formulaic.transforms import TRANSFORMS
from formulaic.transforms.contrasts import TreatmentContrasts
from formulaic.utils.layered_mapping import LayeredMapping
from formulaic.utils.stateful_transforms import stateful_eval

from logitkit.arrays import Floats
from logitkit.errors import InputError
from logitkit.inference.formula.columns import RowNames, is_categorical, listed
from logitkit.inference.formula.parsing import FUNCTIONS, ParsedFormula

MOST_COEFFICIENTS = 2000
_PROBE_ROWS = 3
_MOST_REPEATS = 2_000_000


@dataclass(frozen=True)
class Term:
    """A term of the formula, such as `a:b`, and its columns of the design matrix."""

    name: str
    factors: frozenset[str]
    variables: frozenset[str]
    columns: list[int]


class Design:
    """What a formula learned from the fitted rows: levels, knots, centres, and the layout of its columns."""

    def __init__(self, formula: ParsedFormula, spec: Any, frame: Any, X: Floats) -> None:
        self._spec = spec
        self.names: list[str] = [name for encoded in spec.structure for name in encoded.columns]
        if repeated := [name for name, count in Counter(self.names).items() if count > 1]:
            raise InputError(f"Two coefficients would be named {repeated[0]!r}. Rename the column of that name.")
        self.terms: list[Term] = []
        for term, columns in spec.term_indices.items():
            factors = frozenset(factor.expr for factor in term.factors if factor.eval_method.value != "literal")
            variables = frozenset(name for factor in factors for name in formula.factor_columns[factor])
            self.terms.append(Term(str(term), factors, variables, list(columns)))
        self.has_intercept = not self.terms[0].factors
        self.levels: dict[str, list[Any]] = {}
        self.references: dict[str, Any] = {}
        reduced = {
            scoped.factor.expr
            for encoded in spec.structure
            for term in encoded.scoped_terms
            for scoped in term.factors
            if scoped.reduced
        }
        for factor in formula.factor_columns:
            if state := spec.encoder_state.get(factor, (None, {}))[1].get("contrasts"):
                self.levels[factor] = list(state.levels)
                if isinstance(state.contrasts, TreatmentContrasts) and factor in reduced:
                    self.references[factor] = state.contrasts.get_drop_field(state.levels, reduced_rank=False)
        probes = np.linspace(0, len(X) - 1, _PROBE_ROWS).astype(int)
        self._probes, self._probe_values = frame.iloc[probes], X[probes]
        self._rows_are_independent = False

    def matrix(self, frame: Any, terms: Sequence[Term] | None = None) -> Floats:
        """The columns of `terms`, or of all terms, for the rows of `frame`."""
        spec = self._spec
        if terms is not None:
            spec = spec.subset([parsed for parsed, term in zip(spec.terms, self.terms, strict=True) if term in terms])
        return _materialise(spec, frame)[0]

    def require_independent_rows(self) -> None:
        """Refuse a term such as `I(x - x.mean())`, which would mean something else on other rows."""
        if self._rows_are_independent:
            return
        alone = np.vstack([self.matrix(self._probes.iloc[[row]]) for row in range(_PROBE_ROWS)])
        differs = ~np.isclose(alone, self._probe_values, rtol=1e-9, atol=1e-12).all(axis=0)
        if differs.any():
            raise InputError(
                f"The term {self.names[differs.argmax()]!r} depends on the other rows, so it cannot be computed for "
                "new values. Use center() or scale(), or make it a column of the data."
            )
        self._rows_are_independent = True

    def require_finite(self, X: Floats, row_name: RowNames) -> None:
        with np.errstate(over="ignore", invalid="ignore"):
            suspects = np.flatnonzero(~np.isfinite(np.einsum("ij,ij->j", X, X)))
        if len(suspects):
            column = X[:, suspects[0]]
            row = int(np.abs(column).argmax())
            raise InputError(
                f"The term {self.names[suspects[0]]!r} is {column[row]:g} in {row_name(row)}. "
                "Change the term, or mend or remove that row."
            )


def build_design(formula: ParsedFormula, frame: Any, weights: Floats | None) -> tuple[Design, Floats]:
    """The design and its matrix, in Fortran order."""
    for term in formula.terms:
        for factor in term.factors:
            if factor.eval_method.value == "lookup" and is_categorical(frame[factor.expr]):
                _refuse_numbers_as_text(frame[factor.expr], factor.expr)
    X, spec = _materialise(formula.terms, frame)
    if weights is not None and spec.transform_state:
        state = _learned_from_repeats(formula, frame, weights, spec.transform_state)
        X, spec = _materialise(ModelSpec(formula.terms, transform_state=state), frame)
    return Design(formula, spec, frame, X), X


def _learned_from_repeats(formula: ParsedFormula, frame: Any, weights: Floats, calls: Collection[str]) -> Any:
    """The knots, centres and scales that the `calls` would learn if each row were written out `weights` times."""
    thinning = min(_MOST_REPEATS / weights.sum(), 1)
    repeats = np.maximum(np.diff(np.round(np.cumsum(weights) * thinning), prepend=0), 1).astype(np.intp)
    functions = {call.partition("(")[0] + "(" for call in calls}
    state: dict[str, Any] = {}
    for code, names in formula.factor_columns.items():
        if code not in names and any(function in code for function in functions):
            rows = frame[names].loc[frame.index.repeat(repeats)].reset_index(drop=True)
            with np.errstate(all="ignore"):
                scope = LayeredMapping(LayeredMapping(rows, name="data"), FUNCTIONS, TRANSFORMS)
                stateful_eval(code, scope, None, state, None)
    return state


def _refuse_numbers_as_text(column: Any, name: str) -> None:
    levels = column.cat.categories
    if len(levels) > 20 and levels.inferred_type in ("string", "mixed", "mixed-integer"):
        is_number = np.asarray(pd.to_numeric(levels, errors="coerce").notna())
        if is_number.mean() > 0.9:
            cause = f" because of {listed(levels[~is_number], 3)}" if not is_number.all() else ""
            raise InputError(
                f"The column {name!r} holds numbers as text{cause}. Convert it to numbers, or write C({name}) if its "
                f"{len(levels):,} values are categories."
            )


def _materialise(spec: Any, frame: Any) -> tuple[Floats, Any]:
    try:
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("error", DataMismatchWarning)
            matrix = _Materializer(frame, FUNCTIONS).get_model_matrix(spec, output="numpy", na_action="ignore")
    except InputError:
        raise
    except (FormulaicError, ValueError, TypeError) as error:
        advice = " A power is written **, as in I(x**2)." if "^" in str(error) else ""
        if "'Series' object is not callable" in str(error):
            advice = " A column has that function's name, and hides it. Rename the column."
        raise InputError(f"The formula cannot be computed. {error}{advice}") from error
    return matrix.__wrapped__, matrix.model_spec


class _Materializer(PandasMaterializer):  # type: ignore[misc]
    """Checks sizes and levels before columns are made, and copies each column once."""

    INTERFACE_EXPLICIT_OVERRIDES = False
    _width = 0

    def _is_categorical(self, values: Any) -> bool:
        is_text = isinstance(values, np.ndarray) and values.ndim == 1 and values.dtype.kind in "OUS"
        return is_text or bool(super()._is_categorical(values))

    def _encode_evaled_factor(
        self, factor: Any, spec: Any, drop_rows: Sequence[int], reduced_rank: bool = False
    ) -> Any:
        if factor.metadata.kind.value == "categorical":
            levels = list(pd.Series(factor.values.__wrapped__).unique())
            known = spec.encoder_state.get(factor.expr, (None, {}))[1].get("categories")
            if known is not None and (new := set(levels).difference(known)):
                raise InputError(
                    f"{factor.expr!r} has {listed(sorted(new, key=str))}, which the fitted rows did not. "
                    f"Its levels are {listed(known)}."
                )
            if len(levels) > MOST_COEFFICIENTS:
                raise InputError(
                    f"{factor.expr!r} has {len(levels):,} levels, and a model may have {MOST_COEFFICIENTS:,} "
                    "coefficients. Leave it out, or pool its levels."
                )
            # formulaic takes such a level for a private field of its own, and drops it.
            if hidden := [level for level in levels if str(level).startswith("__")]:
                raise InputError(f"A level may not begin with two underscores. Rename {listed(hidden)}.")
        return super()._encode_evaled_factor(factor, spec, drop_rows, reduced_rank)

    def _get_columns_for_term(self, factors: list[dict[str, Any]], spec: Any, scale: float = 1) -> Any:
        self._width += math.prod(len(factor) for factor in factors)
        if self._width > MOST_COEFFICIENTS:
            raise InputError(
                f"The formula has more than {MOST_COEFFICIENTS:,} coefficients. Use fewer terms or levels."
            )
        if len(factors) == 1 and scale == 1:
            return factors[0]
        return super()._get_columns_for_term(factors, spec, scale)

    def _combine_columns(self, cols: Sequence[tuple[str, Any]], spec: Any, drop_rows: Sequence[int]) -> Floats:
        X = np.empty((self.nrows, len(cols)), order="F")
        for place, (_, values) in enumerate(cols):
            X[:, place] = getattr(values, "__wrapped__", values)
        return X
