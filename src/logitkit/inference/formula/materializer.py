"""From terms and a table to the columns of a design matrix, through formulaic."""

import math
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from formulaic.errors import DataMismatchWarning, FormulaicError
from formulaic.materializers import PandasMaterializer

from logitkit.arrays import Floats
from logitkit.errors import InputError, option
from logitkit.inference.formula.expressions import evaluate_expression
from logitkit.text import listed

MOST_COEFFICIENTS = 2000


def materialise(spec: Any, frame: Any) -> tuple[Floats, Any]:
    """The matrix in Fortran order, and formulaic's record of what the terms learned."""
    try:
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("error", DataMismatchWarning)
            matrix = _Materializer(frame).get_model_matrix(spec, output="numpy", na_action="ignore")
    except InputError:
        raise
    except (FormulaicError, ValueError, TypeError) as error:
        advice = " A power is written **, as in I(x**2)." if "^" in str(error) else ""
        if "'Series' object is not callable" in str(error):
            advice = " A column has that function's name, and hides it. Rename the column."
        raise InputError(f"The formula cannot be computed. {error}{advice}") from error
    return matrix.__wrapped__, matrix.model_spec


class _Materializer(PandasMaterializer):  # type: ignore[misc]
    """Evaluates expressions our way, checks sizes and levels before columns are made, and copies each column once."""

    INTERFACE_EXPLICIT_OVERRIDES = False
    _width = 0

    def _evaluate(self, expr: str, metadata: Any, spec: Any) -> tuple[Any, set[Any]]:
        return evaluate_expression(expr, self.data, spec.transform_state.setdefault(expr, {})), set()

    def _is_categorical(self, values: Any) -> bool:
        is_text = isinstance(values, np.ndarray) and values.ndim == 1 and values.dtype.kind in "OUS"
        return is_text or bool(super()._is_categorical(values))

    def _encode_evaled_factor(
        self, factor: Any, spec: Any, drop_rows: Sequence[int], reduced_rank: bool = False
    ) -> Any:
        if factor.metadata.kind.value == "categorical":
            levels = list(pd.Series(factor.values.__wrapped__).unique())
            known = spec.encoder_state.get(factor.expr, (None, {}))[1].get("categories")
            _check_levels(factor.expr, levels, known)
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


def _check_levels(factor: str, levels: list[Any], known: list[Any] | None) -> None:
    if known is not None and (new := set(levels).difference(known)):
        raise InputError(
            f"{factor!r} has {listed(sorted(new, key=str))}, which the fitted rows did not. "
            f"Its levels are {listed(known)}."
        )
    if len(levels) > MOST_COEFFICIENTS:
        raise InputError(
            f"{factor!r} has {len(levels):,} levels, and a model may have {MOST_COEFFICIENTS:,} coefficients. "
            f"Pool its levels, or take it out of the formula and name it with {option('absorb')}, "
            f"{option('matched')} or {option('random_intercept')}."
        )
    # formulaic takes such a level for a private field of its own, and drops it.
    if hidden := [level for level in levels if str(level).startswith("__")]:
        raise InputError(f"A level may not begin with two underscores. Rename {listed(hidden)}.")
