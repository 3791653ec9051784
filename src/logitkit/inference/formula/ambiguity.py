"""Data that can be read in two ways, one of which gives a confident and wrong table. Each error names both."""

import math
import re
from typing import Any

import numpy as np
import pandas as pd

from logitkit.arrays import Floats, Ints
from logitkit.errors import InputError, option, worded
from logitkit.inference.formula.columns import NamedColumns
from logitkit.inference.formula.design import Design
from logitkit.inference.formula.parsing import ParsedFormula, quoted
from logitkit.inference.formula.sample import StudySample
from logitkit.text import listed

_MANY_LEVELS = 20
_MOSTLY_NUMBERS = 0.9

# As codebooks write "refused" or "not known": 99, 997, 8888, 999.9, -999, and the small negative numbers.
_CODE = re.compile(r"-?(9{2,}|9{2,}[5-8]|9[78]|8{2,}|7{2,}|6{3,})(\.9+|\.8+)?|-[1-9]|[89]")
_FEWEST_IN_A_HEAP = 3
_ENOUGH_VALUES_TO_SEE_GAPS = 10
_WIDE_GAP = 5  # times the steps between real values
_GAP_IN_A_SCALE = 3
_COMMON = 0.01
_TALL_HEAP = 5
_LARGEST_TWO_DIGITS = 100

_FEWEST_GROUPS = 10
# With about ten observations for each dummy, the other coefficients are a tenth too large.
_SHORT_GROUP = 10
_LARGEST_MATCHED_SET = 25

_FEWEST_SURVEY_ROWS = 50
_LARGE_WEIGHT = 100
_COUNT_NAME = re.compile(r"n|num|number|.*(count|freq|frequency)s?", re.IGNORECASE)
_WIDEST_TABLE_OF_COUNTS = 12
_MOSTLY_FILLED = 0.6


def refuse_numbers_as_text(sample: StudySample) -> None:
    """One stray word makes a column of numbers text, and every number would get a dummy."""
    for name, dtype in sample.frame.dtypes.items():
        if name not in sample.formula.factor_columns or not isinstance(dtype, pd.CategoricalDtype):
            continue
        levels = dtype.categories
        if len(levels) <= _MANY_LEVELS or levels.inferred_type not in ("string", "mixed", "mixed-integer"):
            continue
        is_number = np.asarray(pd.to_numeric(levels, errors="coerce").notna())
        if is_number.mean() > _MOSTLY_NUMBERS:
            cause = f" because of {listed(levels[~is_number], most=3)}" if not is_number.all() else ""
            raise InputError(
                f"The column {name!r} holds numbers as text{cause}. Convert it to numbers, or write C({quoted(name)}) "
                f"if its {len(levels):,} values are categories."
            )


def refuse_codes_for_missing(design: Design, frame: Any) -> None:
    """A value such as 99999 among ages. Taken as an age, it flattens the slope to nothing."""
    formula, dtypes = design.formula, frame.dtypes.to_dict()
    columns = {term.name: term.columns[0] for term in design.terms if len(term.columns) == 1}
    for name in [*formula.outcome_columns, *formula.predictors]:
        if dtypes[name].kind != "f" or name in formula.categorical_columns or name in formula.vouched_columns:
            continue
        ends = (design.lows[columns[name]], design.highs[columns[name]]) if name in columns else _ends(frame[name])
        for code in filter(_looks_like_code, ends):
            values = frame[name].to_numpy()
            if _is_code(code, values) and not _is_dealt_with(code, name, formula):
                remedy = worded(
                    python=f"blank it first with data.replace({{{name!r}: {{{code:.15g}: None}}}})",
                    command=f"add {option('missing', f'{code:.15g}')}",
                )
                raise InputError(
                    f"{name!r} is {code:.15g} in {np.sum(values == code):,} rows, unlike its other values. "
                    f"If that is a code for a missing value, {remedy}. "
                    f"If it is a real value, write I({quoted(name)}) in the formula."
                )


def _ends(column: Any) -> tuple[float, float]:
    values = column.to_numpy()
    return float(values.min()), float(values.max())


def _looks_like_code(value: float) -> bool:
    return _CODE.fullmatch(f"{value:.15g}") is not None


def _is_code(end: float, values: Floats) -> bool:
    """Whether `end`, the least or greatest value, is written like a code and stands apart from the real values."""
    if end == 8:  # that is a code only beside a 9
        return False
    distinct, counts = np.unique(values, return_counts=True)
    sign = np.sign(end)
    if sign < 0:
        distinct, counts = -distinct[::-1], counts[::-1]
    if abs(end) != distinct[-1]:
        return False
    if abs(end) > _LARGEST_TWO_DIGITS and _is_heaped(counts):
        return True
    # Codes come in runs, as in 97, 98, 99 or 777, 999. The run may start at any of them.
    for start in range(len(distinct) - 1, 1, -1):
        if not _looks_like_code(sign * distinct[start]):
            break
        if _stands_apart(distinct[start], int(counts[start:].sum()), distinct[:start], len(values)):
            return True
    return False


def _is_heaped(counts: Ints) -> bool:
    """Whether the last value is common, and far more so than those just below it."""
    neighbours = counts[-1 - _ENOUGH_VALUES_TO_SEE_GAPS : -1]
    is_common = counts[-1] >= _COMMON * counts.sum() and len(neighbours) == _ENOUGH_VALUES_TO_SEE_GAPS
    return bool(is_common and counts[-1] >= _TALL_HEAP * neighbours.max())


def _stands_apart(code: float, count: int, below: Floats, n_rows: int) -> bool:
    gap, steps = code - below[-1], np.diff(below)
    is_heap = count >= _FEWEST_IN_A_HEAP
    if abs(code) < 10:
        # One digit is a code only where no real value has its sign, or beyond the end of a scale of whole numbers.
        if below[-1] <= 0 < code:
            return bool(is_heap and gap >= _WIDE_GAP * np.median(steps))
        return bool(is_heap and count >= _COMMON * n_rows and np.all(steps == 1) and gap >= _GAP_IN_A_SCALE)
    if gap > below[-1] - below[0]:
        return True
    return is_heap and len(below) >= _ENOUGH_VALUES_TO_SEE_GAPS and gap > _WIDE_GAP * steps.max()


def _is_dealt_with(code: float, name: str, formula: ParsedFormula) -> bool:
    """As in ``I(days == 999)``: the formula's author knows of it."""
    expressions = [factor for factor, names in formula.factor_columns.items() if name in names and factor != name]
    if name in formula.outcome_columns and formula.outcome.expr != name:
        expressions.append(formula.outcome.expr)
    written = re.escape(f"{code:.15g}")
    return any(re.search(rf"(?<![\w.]){written}(?![\w])", expression) for expression in expressions)


def refuse_a_dummy_for_each_set(sample: StudySample) -> None:
    """Dummies for short groups inflate every other coefficient: in pairs, they square the odds ratio."""
    formula, frame = sample.formula, sample.frame
    dtypes = frame.dtypes.to_dict()
    main_effects = [term.factors[0].expr for term in formula.terms if len(term.factors) == 1]
    for factor in main_effects:
        name = formula.coded_columns.get(factor, factor)
        has_dummies = factor in formula.coded_columns or isinstance(dtypes.get(name), pd.CategoricalDtype)
        if not has_dummies or formula.predictors == [name]:
            continue
        groups, levels = pd.factorize(frame[name])
        mean_size = sample.draws.sum() / len(levels)
        if len(levels) < _FEWEST_GROUPS or mean_size > _LARGEST_MATCHED_SET:
            continue
        has_fixed_cases = np.ptp(np.bincount(groups, sample.successes)) == 0
        if mean_size < _SHORT_GROUP or has_fixed_cases:
            raise InputError(
                f"{factor!r} has {len(levels):,} levels with {mean_size:.2g} observations each on average. A dummy for "
                "each would inflate the other odds ratios. Take it out of the formula. If its levels are matched sets "
                f"or people, use {option('matched', name)}, which has no such bias. If they are a sample of clinics or "
                f"the like, use {option('random_intercept', name)}. For the dummies' own estimates, use "
                f"{option('absorb', name)}."
            )


def refuse_sampling_weights_as_counts(weights: Floats, source: str | None, frame: Any, table: NamedColumns) -> None:
    """Rounded sampling weights would count the whole population as observed.

    Counting rows gives either some ones, or a table in which most combinations of values occur, once each.
    """
    if len(weights) < _FEWEST_SURVEY_ROWS or _COUNT_NAME.fullmatch(source or ""):
        return
    if weights.min() == 1 and np.median(weights) < _LARGE_WEIGHT:
        return
    if _is_cross_table([frame[name] for name in frame]):
        return
    others = [name for name in table.names if name != source]
    is_narrow = len(set(others)) == len(others) <= _WIDEST_TABLE_OF_COUNTS
    if is_narrow and _is_cross_table([table.labels(name).astype(str) for name in others]):
        return
    given = ... if source is None else source
    raise InputError(
        f"The weights run from {weights.min():,.0f} to {weights.max():,.0f}, and would make {len(weights):,} rows "
        f"count as {weights.sum():,.0f} observations. If they are a survey's sampling weights, use "
        f"{option('sampling_weights', given)}. If each row really was observed that many times, use "
        f"{option('frequency_weights', given)}."
    )


def _is_cross_table(columns: list[Any]) -> bool:
    rows = pd.concat(columns, axis=1, ignore_index=True)
    n_cells = math.prod(int(count) for count in rows.nunique(dropna=False))
    return n_cells <= len(rows) / _MOSTLY_FILLED and not rows.duplicated().any()
