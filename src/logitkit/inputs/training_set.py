"""The user's data, checked once and ready for any number of fits."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from logitkit.arrays import Array, Floats
from logitkit.data.rows import Block, MemoryRows, Rows
from logitkit.data.targets import Targets
from logitkit.data.threads import serial_blas, thread_count
from logitkit.errors import InputError
from logitkit.inputs import parameters
from logitkit.inputs.features import Features, Layout, read_features
from logitkit.inputs.location import is_dask
from logitkit.inputs.targets import (
    class_multipliers,
    encode_labels,
    label_array,
    refuse_identifiers,
    row_offsets,
    row_weights,
)
from logitkit.objective.problem import NonFiniteError, column_scales


@dataclass(frozen=True)
class TrainingSet:
    """On Dask or a device, `rows` is only a `Rows`, and on Dask `features` can only `refuse_bad_cell`.

    An estimator that needs more than that calls `require_in_memory` before `prepare`.
    """

    features: Features
    layout: Layout
    classes: Array
    rows: MemoryRows  # its weights are the sample weights times the class weights
    one_vs_rest: bool

    def tasks(self) -> Iterator[Rows]:
        """The rows of each model to fit: one in all, or one for each class against the rest."""
        if not self.one_vs_rest:
            return iter([self.rows])
        return map(self.rows.one_against_rest, range(len(self.classes)))

    @contextmanager
    def naming_bad_cells(self) -> Iterator[None]:
        try:
            with serial_blas, np.errstate(all="ignore"):
                yield
        except NonFiniteError:
            self.features.refuse_bad_cell()


def prepare(
    X: Any,
    y: Any,
    sample_weight: Any = None,
    offset: Any = None,
    *,
    fit_intercept: Any = True,
    class_weight: Any = None,
    multi_class: str = "auto",
    n_jobs: int | None = None,
) -> TrainingSet:
    parameters.choice("multi_class", multi_class, parameters.MULTI_CLASS)
    threads = thread_count(parameters.job_count(n_jobs))
    if type(X) is not np.ndarray and is_dask(X):
        from logitkit.inputs.dask_training import prepare_on_dask

        given = {"y": y, "sample_weight": sample_weight, "offset": offset}
        is_centred = parameters.flag("fit_intercept", fit_intercept)
        return prepare_on_dask(X, given, is_centred, class_weight, multi_class, threads)
    features = read_features(X)
    classes, labels = encode_labels(label_array(y, features.n_rows))
    refuse_identifiers(len(classes), features.n_rows)
    weights = row_weights(sample_weight, features.n_rows)
    offsets = row_offsets(offset, features.n_rows, max(len(classes), 2), multi_class != "ovr")
    totals = Targets(labels, weights).class_totals(len(classes))
    if class_weight is not None:
        multipliers = class_multipliers(class_weight, classes, totals)
        weights, totals = Targets(labels, weights).weighted(multipliers[labels]), totals * multipliers
    targets = Targets(labels, weights, offsets)
    require_two_classes(classes, totals)
    if not totals.all():
        targets, classes, totals = (
            without_empty_classes(targets, totals > 0, multi_class),
            classes[totals > 0],
            totals[totals > 0],
        )
    # Only an intercept can absorb the centre.
    matrix = features.matrix(weights if parameters.flag("fit_intercept", fit_intercept) else None)
    rows = cast("MemoryRows", features.rows(Block(matrix, targets), threads, totals))
    return TrainingSet(
        features, features.learned_layout(weights), classes, rows, multi_class == "ovr" and len(classes) > 2
    )


def require_two_classes(classes: Array, totals: Floats) -> None:
    if np.count_nonzero(totals) >= 2:
        return
    if len(classes) == 1:
        raise InputError(
            f"y has only one class, {classes.tolist()[0]!r}. A classifier needs rows of at least 2 classes."
        )
    empty = ", ".join(map(repr, classes[totals == 0].tolist()))
    raise InputError(f"Class {empty} has a total weight of zero, which leaves one class at most. Give it some weight.")


def without_empty_classes(targets: Targets, kept: Array, multi_class: str) -> Targets:
    """As if the rows of the other classes, which all have weight zero, had been dropped."""
    labels, weights, offset, _ = targets
    if offset.shape[1] > 1:
        offset = np.ascontiguousarray(offset[:, kept])
        if offset.shape[1] == 2:
            offset = offset[:, 1:] - (0 if multi_class == "ovr" else offset[:, :1])
    return Targets(np.maximum(np.cumsum(kept) - 1, 0).astype(np.int32)[labels], weights, offset)


def penalty_factors(penalty_factor: Any, layout: Layout, n_coefficients: int) -> Floats:
    """One for each coefficient, from one for each column of X or for each coefficient."""
    if penalty_factor is None:
        return np.ones(n_coefficients)
    if hasattr(penalty_factor, "loc") and set(penalty_factor.index) == set(layout.names or ()):
        penalty_factor = penalty_factor.loc[layout.names]
    try:
        factors = np.asarray(penalty_factor, np.float64)
    except (TypeError, ValueError):
        raise InputError("penalty_factor must be a list of numbers, one for each column of X.") from None
    if factors.shape not in ((layout.n_features,), (n_coefficients,)):
        raise InputError(f"penalty_factor must have one value for each of the {layout.n_features} columns of X.")
    if not (valid := (factors >= 0) & (factors < np.inf)).all():
        raise InputError(f"penalty_factor[{valid.argmin()}] must be a finite number, zero (no penalty) or more.")
    return factors if len(factors) == n_coefficients else np.repeat(factors, layout.widths)


def penalty_scales(rows: Rows, standardize: Any) -> Floats | None:
    return column_scales(rows) if parameters.flag("standardize", standardize) else None


def uncentred(theta: Floats, centre: Floats, one_vs_rest: bool = False) -> tuple[Floats, Floats]:
    """The coefficients and intercepts for the user's own columns."""
    coef = theta[..., :-1].copy()
    return coef, uncentred_intercepts(coef, theta[..., -1], centre, one_vs_rest)


def uncentred_intercepts(coef: Floats, intercepts: Floats, centre: Floats, one_vs_rest: bool) -> Floats:
    """A softmax's intercepts are fixed only up to a common shift, so they are made to sum to zero."""
    intercepts = intercepts - coef @ centre
    return intercepts if one_vs_rest or intercepts.shape[-1] == 1 else intercepts - intercepts.mean(-1, keepdims=True)


def centred(coef: Floats, intercept: Floats, centre: Floats) -> Floats:
    return np.column_stack([coef, intercept + coef @ centre])
