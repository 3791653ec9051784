"""A fit's predictions beside the outcomes, as `evaluate` and the plots take them."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from logitkit.arrays import Floats, Ints
from logitkit.errors import InputError
from logitkit.evaluation import ScoredRows
from logitkit.inference.formula.columns import NamedColumns
from logitkit.inference.formula.drawing import WEIGHTS, check_successes
from logitkit.inference.formula.levels import as_categories
from logitkit.inference.formula.outcome import read_outcome
from logitkit.inference.formula.rows import complete_rows, formula_columns, numbers_of, plain_frame, row_values
from logitkit.inference.formula.sample import StudySample
from logitkit.inference.models.engine import single_draws
from logitkit.inference.models.fit import StudyFit
from logitkit.inference.results.prediction import predictions
from logitkit.text import listed


def scored_rows(fit: StudyFit, table: NamedColumns | None, with_labels: bool) -> ScoredRows:
    """Rows with no prediction, or no outcome, are left out. A row of counts becomes one for each class."""
    predicted = predictions(fit, table, None, fit.options.level).filter(regex="^probability").to_numpy()
    probabilities = np.column_stack([1 - predicted, predicted]) if predicted.shape[1] == 1 else predicted
    classes = fit.sample.classes
    baseline = _class_totals(fit.sample)
    has_prediction = ~np.isnan(probabilities[:, 0])
    if not has_prediction.any():
        raise InputError("No row has every value that a prediction needs.")
    if table is not None and not with_labels:
        positions = np.flatnonzero(has_prediction)
        return ScoredRows(classes, probabilities[positions], positions=positions, baseline=baseline)
    sample = fit.sample
    if table is not None:
        sample = _labelled_rows(fit, table, np.flatnonzero(has_prediction))
        probabilities = probabilities[sample.positions]
    rows, targets = single_draws(replace(sample, offset=None))
    groups = _dependent_groups(sample)
    return ScoredRows(
        classes,
        probabilities[rows],
        y=np.array(classes)[targets.labels],
        weights=targets.weights if targets.weights.size else None,
        groups=None if groups is None else groups[rows],
        positions=sample.positions[rows],
        are_counts=targets.weights.size > 0 and not fit.options.has("sampling_weights"),
        baseline=baseline,
    )


def _class_totals(sample: StudySample) -> Floats:
    events = sample.row_weights @ sample.events
    return np.append(sample.draws.sum() - events.sum(), events)


def _dependent_groups(sample: StudySample) -> Ints | None:
    if sample.survey is not None and "cluster" in sample.sources:
        return sample.survey.clusters
    if sample.clusters is None and sample.groupings:
        return sample.groupings[0].codes
    return sample.clusters


def _labelled_rows(fit: StudyFit, table: NamedColumns, candidates: Ints) -> StudySample:
    """New rows' outcomes, with the trials, weights and clusters in the columns that the fit's came from."""
    fitted, formula = fit.sample, fit.sample.formula
    outcome_columns = formula_columns(formula.outcome_columns, formula, table)
    sources = dict(fitted.sources)
    if fitted.groupings:
        sources.setdefault("cluster", fitted.groupings[0].source)
    extras: dict[str, Any] = {
        role: row_values(role, sources[role], table)
        for role in (*WEIGHTS, "cluster")
        if role in sources and sources[role] in table.names
    }
    if fitted.trials is not None:
        if sources["trials"] is None and np.ndim(fit.options.trials):
            raise InputError("The trials were given as values, so the new rows' are unknown. Name their column.")
        extras["trials"] = row_values("trials", fit.options.trials, table)
    kept = np.zeros(len(table.rows), dtype=bool)
    kept[candidates] = True
    kept &= complete_rows([*outcome_columns.values(), *extras.values()], len(kept))
    if not kept.any():
        raise InputError("No row has both a prediction and an outcome.")
    amounts = {role: numbers_of(role, column, kept, table.rows) for role, column in extras.items() if role != "cluster"}
    frame = plain_frame(outcome_columns, kept)
    values = read_outcome(formula, frame, dict(fitted.outcome_state)).values
    if "trials" in amounts:
        check_successes(formula, outcome_columns, amounts["trials"], kept, table.rows)
        events = values.to_numpy(dtype=float)[:, None]
    else:
        events = (_labels(values, fitted.classes)[:, None] == np.arange(1, len(fitted.classes))).astype(float)
    clusters = None
    if "cluster" in extras:
        within = [row_values("strata", sources["strata"], table)] if sources.get("strata") in table.names else []
        clusters = pd.MultiIndex.from_arrays([*within, extras["cluster"]])[kept].factorize()[0]
    return StudySample(
        formula,
        frame,
        fitted.classes,
        events,
        table.rows.among(kept),
        np.flatnonzero(kept),
        trials=amounts["trials"][kept] if "trials" in amounts else None,
        weights=next((amounts[role][kept] for role in WEIGHTS if role in amounts), None),
        clusters=clusters,
    )


def _labels(values: Any, classes: list[Any]) -> Ints:
    categories = as_categories(values)
    found = categories.cat.categories.tolist()
    if unknown := [label for label in found if label not in classes]:
        raise InputError(f"The outcome has {listed(unknown)}, and the fit's classes are {listed(classes)}.")
    return np.asarray(np.array([classes.index(label) for label in found])[categories.cat.codes.to_numpy()])
