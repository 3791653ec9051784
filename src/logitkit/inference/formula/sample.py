"""The one set of complete rows that the fit and every test use."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from logitkit.arrays import Bools, Floats, Ints
from logitkit.errors import InputError
from logitkit.inference.formula.columns import Columns, RowNames, columns_of, is_categorical, is_missing, plain
from logitkit.inference.formula.outcome import outcome_classes, outcome_values
from logitkit.inference.formula.parsing import ParsedFormula, parse_formula, possible_names


@dataclass(frozen=True)
class Sample:
    """Each row stands for `weights` observations, each of which is `trials` draws.

    `events` counts the draws that fell in each class but the first, which is the reference.
    """

    formula: ParsedFormula
    frame: Any
    classes: list[Any]
    events: Floats
    trials: Floats | None
    weights: Floats | None
    offset: Floats | None
    clusters: Ints | None
    # For each of cluster, weights, offset and trials that was given: its column's name, or None for values.
    sources: dict[str, str | None]
    n_incomplete: int
    n_weightless: int
    row_name: RowNames

    @property
    def n_observations(self) -> int:
        return len(self.events) if self.weights is None else int(self.weights.sum())


def draw_sample(text: str, data: Any, **given: Any) -> Sample:
    """`given` holds cluster, weights, offset and trials: each a column's name, an array or None."""
    words = possible_names(text)
    table = columns_of(data)
    row_name = table.rows
    sources = {role: value if isinstance(value, str) else None for role, value in given.items() if value is not None}
    reserved = [name for name in sources.values() if name is not None]
    table.adopt_spellings([*words, *reserved])
    extras = {role: row_values(role, given[role], table) for role in sources}
    formula = parse_formula(text, table, reserved)
    used = {name: table.column(name) for name in (*formula.outcome_columns, *formula.predictors)}

    complete = complete_rows([*used.values(), *extras.values()], len(table.rows))
    if not complete.any():
        blanks = {name: int(is_missing(column).sum()) for name, column in (used | extras).items()}
        worst = max(blanks, key=blanks.__getitem__, default="")
        cause = f": {worst!r} is missing in {blanks[worst]:,} of {len(complete):,}" if len(complete) else ""
        raise InputError(f"The data has no complete rows{cause}.")

    numbers = {role: numbers_of(role, extras[role], complete, row_name) for role in extras if role != "cluster"}
    kept = complete.copy()
    for role in numbers.keys() & {"weights", "trials"}:
        _require_counts(role, numbers[role], row_name)
        kept &= numbers[role] > 0
    if not kept.any():
        raise InputError("Every complete row has zero weight or zero trials, so there is nothing to fit.")
    frame = plain_frame(used, kept)
    values, is_chosen = outcome_values(formula, frame)
    if "trials" in numbers:
        every_value = outcome_values(
            formula, plain_frame({name: used[name] for name in formula.outcome_columns}, complete)
        )[0]
        _require_successes(formula.outcome.expr, every_value, numbers["trials"], complete, row_name)
        classes, events = ["failure", "success"], values.to_numpy(dtype=float)[:, None]
    else:
        classes, labels = outcome_classes(values, formula.outcome.expr, is_chosen)
        events = (labels[:, None] == np.arange(1, len(classes))).astype(float)

    trials, weights, offset = (
        numbers[role][kept] if role in numbers else None for role in ("trials", "weights", "offset")
    )
    clusters = pd.factorize(extras["cluster"][kept])[0] if "cluster" in extras else None
    n_incomplete, n_weightless = int((~complete).sum()), int((complete & ~kept).sum())
    return Sample(
        formula, frame, classes, events, trials, weights, offset, clusters, sources, n_incomplete, n_weightless,
        table.rows.among(kept),
    )  # fmt: skip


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


def row_values(role: str, value: Any, table: Columns) -> Any:
    """A column by its name, an array with a value for each row, or one number for them all."""
    if isinstance(value, Real):
        return pd.Series(np.full(len(table.rows), value))
    if isinstance(value, str):
        if value not in table.names:
            raise InputError(f"{role}: {table.advice(value)}")
        return table.labels(value) if role == "cluster" else table.column(value)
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


def _require_counts(role: str, counts: Floats, row_name: RowNames) -> None:
    wrong = (counts < 0) | (counts != np.round(counts))
    if wrong.any():
        row = int(wrong.argmax())
        reason = " Weights say how often a row occurs; sampling weights need other errors." if role == "weights" else ""
        raise InputError(
            f"{role} must be whole numbers that are not negative, but {row_name(row)} has {counts[row]:g}.{reason}"
        )


def _require_successes(name: str, values: Any, trials: Floats, complete: Bools, row_name: RowNames) -> None:
    if is_categorical(values):
        raise InputError(f"With trials, the outcome {name!r} must count successes, but it holds labels.")
    successes = np.zeros(len(complete))
    successes[complete] = values
    _require_counts(f"With trials, the outcome {name!r} counts successes, which", successes, row_name)
    if (successes > trials).any():
        row = int((successes > trials).argmax())
        raise InputError(f"{name!r} has {successes[row]:g} successes out of {trials[row]:g} trials in {row_name(row)}.")
    if not successes.any() or (successes == trials).all():
        raise InputError(f"The outcome {name!r} needs both successes and failures.")
