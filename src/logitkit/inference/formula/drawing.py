"""From a formula, a table and the options to the `StudySample`."""

from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from logitkit.arrays import Bools, Floats
from logitkit.errors import InputError, option
from logitkit.inference.formula.ambiguity import refuse_sampling_weights_as_counts
from logitkit.inference.formula.columns import NamedColumns, RowNames, is_categorical, is_missing, plain
from logitkit.inference.formula.outcome import outcome_classes, read_outcome
from logitkit.inference.formula.parsing import ParsedFormula, parse_formula, possible_names
from logitkit.inference.formula.rows import (
    complete_rows,
    formula_columns,
    numbers_of,
    plain_frame,
    require_counts,
    row_values,
)
from logitkit.inference.formula.sample import Grouping, StudySample, UnfittedRows
from logitkit.inference.formula.survey import read_domain, read_survey_design
from logitkit.inference.options import StudyOptions

WEIGHTS = ("weights", "frequency_weights", "sampling_weights")
_AMOUNTS = (*WEIGHTS, "offset", "trials")
_GROUP_MODELS = ("matched", "absorb", "random_intercept")
_MOST_ABSORBED = 2


class _Given(NamedTuple):
    """An option that gives each row a value."""

    role: str
    value: Any

    @property
    def source(self) -> str | None:
        return self.value if isinstance(self.value, str) else None


def draw_sample(text: str, table: NamedColumns, options: StudyOptions) -> StudySample:
    """The rows that have every value that the formula and the options need."""
    given = _given(options, len(table.rows))
    domain_words = possible_names(options.domain) if isinstance(options.domain, str) else []
    table.adopt_spellings([*possible_names(text), *reserved_columns(options, len(table.rows)), *domain_words])
    extras = [(item, row_values(item.role, item.value, table)) for item in given]
    by_role = {item.role: column for item, column in extras}
    formula = parse_formula(text, table, reserved_columns(options, len(table.rows)), is_ordinal=options.ordinal)
    used = formula_columns([*formula.outcome_columns, *formula.predictors], formula, table)

    inside = read_domain(options.domain, table) if options.has("domain") else np.ones(len(table.rows), dtype=bool)
    needed = [*used.items(), *((item.source or item.role, column) for item, column in extras if item.role != "fpc")]
    complete = inside & complete_rows([column for _, column in needed], len(table.rows))
    if not complete.any():
        raise InputError(f"The data has no complete rows{_most_often_missing(needed)}.")
    amounts = {role: numbers_of(role, by_role[role], complete, table.rows) for role in _AMOUNTS if role in by_role}
    kept = complete & _has_weight(amounts, table.rows)

    frame = plain_frame(used, kept)
    weights = next((amounts[role][kept] for role in WEIGHTS if role in amounts), None)
    outcome_state: dict[Any, Any] = {}
    outcome = read_outcome(formula, frame, outcome_state)
    if "trials" in amounts:
        check_successes(formula, used, amounts["trials"], complete, table.rows)
        classes, events = ["failure", "success"], outcome.values.to_numpy(dtype=float)[:, None]
        if not events.any() or np.array_equal(events[:, 0], amounts["trials"][kept]):
            raise InputError(f"The outcome {outcome.name!r} needs both successes and failures.")
    else:
        classes, labels = outcome_classes(outcome, weights, options)
        events = (labels[:, None] == np.arange(1, len(classes))).astype(float)

    survey = clusters = None
    if weights is not None and options.has("sampling_weights"):
        survey = read_survey_design(by_role, kept)
        weights = weights / weights.mean()
    elif "cluster" in by_role:
        clusters = pd.factorize(by_role["cluster"][kept])[0]
    sources = _sources(given, options)
    if (
        weights is not None
        and "weights" in sources
        and "trials" not in sources
        and not isinstance(options.weights, Real)
    ):
        refuse_sampling_weights_as_counts(weights, sources["weights"], frame, table)
    return StudySample(
        formula,
        frame,
        classes,
        events,
        table.rows.among(kept),
        np.flatnonzero(kept),
        trials=amounts["trials"][kept] if "trials" in amounts else None,
        weights=weights,
        offset=amounts["offset"][kept] if "offset" in amounts else None,
        clusters=clusters,
        groupings=tuple(
            Grouping.of(item.source, column[kept]) for item, column in extras if item.role in _GROUP_MODELS
        ),
        survey=survey,
        sources=sources,
        outcome_state=outcome_state,
        unfitted=_unfitted_rows(formula, used, by_role, inside & ~kept),
        n_incomplete=int(np.sum(inside & ~complete)),
        n_weightless=int(np.sum(complete & ~kept)),
        n_outside_domain=int(np.sum(~inside)),
    )


def reserved_columns(options: StudyOptions, n_rows: int) -> list[str]:
    """The columns that options name, which a dot in a formula does not stand for."""
    names = [item.source for item in _given(options, n_rows) if item.source is not None]
    return [*names, options.domain] if isinstance(options.domain, str) else names


def check_successes(
    formula: ParsedFormula, columns: dict[str, Any], trials: Floats, complete: Bools, row_name: RowNames
) -> None:
    name = formula.outcome.expr
    frame = plain_frame({column: columns[column] for column in formula.outcome_columns}, complete)
    values = read_outcome(formula, frame, {}).values
    if is_categorical(values):
        raise InputError(f"With trials, the outcome {name!r} must count successes, but it holds labels.")
    successes = np.zeros(len(complete))
    successes[complete] = values
    require_counts(f"With trials, the outcome {name!r} counts successes, which", successes, row_name)
    if (successes > trials).any():
        row = int((successes > trials).argmax())
        raise InputError(f"{name!r} has {successes[row]:g} successes out of {trials[row]:g} trials in {row_name(row)}.")


def _given(options: StudyOptions, n_rows: int) -> list[_Given]:
    given = []
    for role in (*_GROUP_MODELS, "strata", "cluster", *_AMOUNTS, "fpc"):
        value = getattr(options, role)
        if role == "absorb" and isinstance(value, list | tuple) and len(value) != n_rows:
            if not 1 <= len(value) <= _MOST_ABSORBED:
                raise InputError(
                    f"{option('absorb')} takes one column or two, not {len(value)}. Put any others in the formula, "
                    "as C(name)."
                )
            given += [_Given(role, each) for each in value]
        elif value is not None:
            given.append(_Given(role, value))
    return given


def _sources(given: list[_Given], options: StudyOptions) -> dict[str, str | None]:
    sources = {item.role: item.source for item in given if item.role not in _GROUP_MODELS}
    if options.has("domain"):
        sources["domain"] = _Given("domain", options.domain).source
    return sources


def _unfitted_rows(
    formula: ParsedFormula, used: dict[str, Any], by_role: dict[str, Any], rows: Bools
) -> UnfittedRows | None:
    if not formula.natural_splines or not rows.any():
        return None
    frequencies = np.ones(len(rows))
    if (counts := by_role.get("weights", by_role.get("frequency_weights"))) is not None:
        frequencies = pd.to_numeric(counts, errors="coerce").to_numpy(dtype=float, na_value=0)
    rows = rows & np.isfinite(frequencies) & (frequencies > 0)
    frame = pd.DataFrame(index=range(rows.sum()))
    for name in {name for code in formula.natural_splines for name in formula.factor_columns[code]}:
        column = used[name][rows].reset_index(drop=True)
        known = column[~is_missing(column)]
        if len(known) and not is_categorical(numbers := plain(known)):
            frame[name] = numbers.astype(float)
    return UnfittedRows(frame, frequencies[rows])


def _most_often_missing(columns: list[tuple[str, Any]]) -> str:
    blanks = {name: int(is_missing(column).sum()) for name, column in columns}
    worst = max(blanks, key=blanks.__getitem__, default="")
    return f": {worst!r} is missing in {blanks[worst]:,} of {len(columns[0][1]):,}" if blanks.get(worst) else ""


def _has_weight(amounts: dict[str, Floats], row_name: RowNames) -> Bools:
    has_weight = np.ones(len(row_name), dtype=bool)
    for role, values in amounts.items():
        if role == "sampling_weights" and (values < 0).any():
            row = int(values.argmin())
            raise InputError(f"{option(role)} must not be negative, but {row_name(row)} has {values[row]:g}.")
        if role in ("weights", "frequency_weights", "trials"):
            require_counts(role, values, row_name)
        if role != "offset":
            has_weight &= values > 0
    if not has_weight.any():
        raise InputError("Every complete row has zero weight or zero trials, so there is nothing to fit.")
    return has_weight
