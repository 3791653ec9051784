"""Values that go with each row of a table: reading them from an option, and keeping the complete rows."""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from logitkit.arrays import Bools, Floats
from logitkit.errors import InputError, option
from logitkit.inference.formula.columns import NamedColumns, RowNames, is_categorical, is_missing, plain
from logitkit.inference.formula.parsing import ParsedFormula

# The options whose values name groups, and are not amounts.
GROUPINGS = ("cluster", "strata", "matched", "absorb", "random_intercept")


def row_values(role: str, value: Any, table: NamedColumns) -> Any:
    """A column by its name, an array with a value for each row, or one number for them all."""
    if isinstance(value, Real):
        return pd.Series(np.full(len(table.rows), value))
    if isinstance(value, str):
        if value not in table.names:
            raise InputError(f"{role}: {table.advice(value)}")
        return table.labels(value) if role in GROUPINGS else table.column(value)
    if np.ndim(value) != 1 or len(value) != len(table.rows):
        raise InputError(
            f"{role} must be one column's name, or one value for each of the {len(table.rows):,} rows. "
            f"It has shape {np.shape(value)}."
        )
    if not isinstance(value, pd.Series):
        return pd.Series(value if isinstance(value, list | tuple) else np.asarray(value))
    if not value.index.equals(table.rows.index) and value.index.isin(table.rows.index).all():
        raise InputError(
            f"{role} has the labels of the data's rows in another order. Reindex it to match by label, or pass "
            f"{role}.to_numpy() to match by position."
        )
    return value.reset_index(drop=True)


def formula_columns(names: list[str], formula: ParsedFormula, table: NamedColumns) -> dict[str, Any]:
    """Each of `names`, read as the formula uses it."""
    for name in names:
        if name not in table.names:
            raise InputError(table.advice(name))
    return {name: table.levels(name) if name in formula.categorical_columns else table.column(name) for name in names}


def complete_rows(columns: list[Any], n_rows: int) -> Bools:
    incomplete = np.zeros(n_rows, dtype=bool)
    for column in columns:
        incomplete |= is_missing(column)
    return ~incomplete


def plain_frame(columns: dict[str, Any], kept: Bools) -> Any:
    everything = kept.all()
    chosen = {name: column if everything else column[kept].reset_index(drop=True) for name, column in columns.items()}
    index = pd.RangeIndex(int(kept.sum()))
    return pd.DataFrame({name: plain(column) for name, column in chosen.items()}, index=index, copy=False)


def numbers_of(role: str, column: Any, complete: Bools, row_name: RowNames) -> Floats:
    """Finite floats, with zero for the incomplete rows."""
    present = plain(column[complete])
    if is_categorical(present):
        raise InputError(f"{role} must be numbers, but holds labels such as {str(present.iloc[0])!r}.")
    numbers = np.zeros(len(complete))
    numbers[complete] = present
    if not np.isfinite(numbers).all():
        raise InputError(f"{role} is infinite in {row_name(int(np.isinf(numbers).argmax()))}. Mend or remove it.")
    return numbers


def require_counts(role: str, counts: Floats, row_name: RowNames) -> None:
    is_wrong = (counts < 0) | (counts != np.round(counts))
    if is_wrong.any():
        row = int(is_wrong.argmax())
        message = f"{role} must be whole numbers that are not negative, but {row_name(row)} has {counts[row]:g}."
        if role.endswith("weights") and counts[row] > 0:
            message += (
                " They say how many times a row occurs. For survey or inverse-probability weights, use "
                f"{option('sampling_weights')}."
            )
        raise InputError(message)
