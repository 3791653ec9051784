"""Probabilities for new rows, with intervals made on the log-odds scale so that they stay between 0 and 1."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from logitkit.arrays import Bools, Floats
from logitkit.errors import InputError
from logitkit.inference.formula.columns import Columns, as_categories, columns_of, is_categorical
from logitkit.inference.formula.design import Design
from logitkit.inference.formula.sample import Sample, complete_rows, numbers_of, plain_frame, row_values
from logitkit.inference.models.basis import Basis
from logitkit.inference.models.covariance import Covariance
from logitkit.inference.models.engine import blocks
from logitkit.inference.models.refits import Estimate


def predictions(
    estimate: Estimate, design: Design, basis: Basis, covariance: Covariance, data: Any, offset: Any, z: float
) -> Any:
    sample = estimate.likelihood.sample
    if data is None:
        if offset is not None:
            raise InputError("offset applies to new rows. Pass them as data.")
        index, Z, scores = sample.row_name.index, basis.Z, estimate.scores
        usable: Bools = np.ones(len(Z), dtype=bool)
    else:
        table = columns_of(data)
        index = table.rows.index
        usable, Z, offsets = _new_rows(table, offset, sample, design, basis)
        scores = Z @ estimate.theta.reshape(estimate.likelihood.n_outputs, -1).T + offsets[:, None]

    columns: dict[str, Floats] = {}
    is_binary = len(sample.classes) == 2
    for label in [1] if is_binary else range(len(sample.classes)):
        limits = np.full((3, len(index)), np.nan)
        log_odds, errors = _log_odds(label, Z, scores, covariance)
        limits[:, usable] = special.expit([log_odds, log_odds - z * errors, log_odds + z * errors])
        suffix = "" if is_binary else f"_{sample.classes[label]}"
        columns |= {
            name + suffix: values for name, values in zip(("probability", "ci_low", "ci_high"), limits, strict=True)
        }
    return pd.DataFrame(columns, index=index)


def _log_odds(label: int, Z: Floats, scores: Floats, covariance: Covariance) -> tuple[Floats, Floats]:
    """One class against the rest, whose gradient in the scores is 1 for it and minus their share for the others."""
    others = np.pad(scores, ((0, 0), (1, 0)))
    own = others[:, label].copy()
    others[:, label] = -np.inf
    rest = np.logaddexp.reduce(others, axis=1)
    pull = -np.exp(others - rest[:, None])
    pull[:, label] = 1
    errors = np.empty(len(Z))
    for rows in blocks(Z):
        gradients = np.hstack([Z[rows] * share[:, None] for share in pull[rows, 1:].T])
        errors[rows] = covariance.errors(gradients)
    return own - rest, errors


def _new_rows(
    table: Columns, offset: Any, sample: Sample, design: Design, basis: Basis
) -> tuple[Bools, Floats, Floats]:
    """Which rows can be predicted, with their coordinates and offsets."""
    design.require_independent_rows()
    for name in sample.formula.predictors:
        if name not in table.names:
            raise InputError(table.advice(name))
    used = {name: table.column(name) for name in sample.formula.predictors}
    if offset is not None and sample.offset is None:
        raise InputError("The model was fitted without an offset, so it takes none to predict.")
    offset = sample.sources.get("offset") if offset is None else offset
    if offset is None and sample.offset is not None:
        raise InputError("The model was fitted with an offset. Give the new rows' with offset=.")
    offset = row_values("offset", 0 if offset is None else offset, table)

    usable = complete_rows([*used.values(), offset], len(table.rows))
    if not usable.any():
        return usable, basis.Z[:0], np.empty(0)
    frame = plain_frame(used, usable)
    for name in used:
        if is_categorical(frame[name]) and not is_categorical(sample.frame[name]):
            raise InputError(f"The column {name!r} held numbers in the fitted rows, but now holds labels.")
        if is_categorical(sample.frame[name]):
            frame[name] = as_categories(frame[name])
    X = design.matrix(frame)
    design.require_finite(X, table.rows.among(usable))
    offsets = numbers_of("offset", offset, usable, table.rows)[usable]
    estimable = basis.is_estimable(X)
    if not estimable.all():
        warnings.warn(
            f"{np.sum(~estimable):,} rows get no prediction: they would need the coefficient of an aliased term.",
            stacklevel=4,
        )
        usable[usable] = estimable
    return usable, basis.coordinates(X[estimable]), offsets[estimable]
