"""The user's data, checked once and ready for any number of fits, whether in memory, on Dask or on a device."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from logitkit.arrays import Array, Bools, Floats
from logitkit.data.rows import MemoryRows, Rows
from logitkit.errors import InputError
from logitkit.inputs import parameters
from logitkit.inputs.convergence import warn_unless_converged
from logitkit.inputs.features import Features
from logitkit.inputs.layout import Layout
from logitkit.inputs.location import is_dask
from logitkit.inputs.soft_labels import named_classes
from logitkit.inputs.source import NamingBadCells, Reading, Source, read_source
from logitkit.inputs.targets import class_multipliers, refuse_identifiers
from logitkit.solvers.solve import Solution

# The intercept of a class with no weight: it has probability zero, and yet every score stays finite, even in float32.
NEVER = -1e6


class TrainingSet(NamedTuple):
    """What a fit sees: the classes that have weight, and their rows."""

    source: Source
    has_weight: Bools  # for each of the source's classes
    rows: Rows  # its weights are the sample weights times the class weights
    layout: Layout  # with the levels' shares of those weights
    one_vs_rest: bool

    @classmethod
    def of(cls, source: Source, rows: Rows, class_weight: Any, one_vs_rest: bool) -> "TrainingSet":
        """`rows` are the source's, or a fold of them."""
        rows = weigh_classes(rows, source.classes, class_weight)
        has_weight = rows.class_weights.astype(bool)
        n_weighted = np.count_nonzero(has_weight)
        if n_weighted < len(has_weight):
            rows = rows.of_classes(has_weight, is_softmax=not one_vs_rest)
        layout = source.layout.with_shares_of(rows) if n_weighted else source.layout
        return cls(source, has_weight, rows, layout, one_vs_rest)

    @property
    def classes(self) -> Array:
        return np.asarray(self.source.classes[self.has_weight])

    @property
    def n_outputs(self) -> int:
        """The lines of coefficients."""
        n_classes = len(self.rows.class_weights)
        return n_classes if n_classes > 2 or self.one_vs_rest else 1

    @property
    def n_tasks(self) -> int:
        return self.n_outputs if self.one_vs_rest else 1

    def tasks(self) -> Iterator[Rows]:
        """The rows of each model to fit: one in all, or one for each class against the rest."""
        return map(self.rows_of, range(self.n_tasks))

    def rows_of(self, task: int) -> Rows:
        return self.rows.one_against_rest(task) if self.one_vs_rest else self.rows

    def outputs_of(self, task: int) -> slice:
        return slice(task, task + 1) if self.one_vs_rest else slice(None)

    def for_every_class(self, coef: Floats, intercept: Floats) -> tuple[Floats, Floats]:
        """With a line for each class of y, where some had no weight. Classes are the last axis of `intercept`."""
        if len(self.rows.class_weights) == len(self.has_weight):
            return coef, intercept
        # A lone line has the log-odds of the second class against the first, whose own line is then zero.
        lines = np.flatnonzero(self.has_weight)[-coef.shape[-2] :]
        all_coef = np.zeros((*coef.shape[:-2], len(self.has_weight), coef.shape[-1]))
        all_coef[..., lines, :] = coef
        all_intercepts = np.zeros(all_coef.shape[:-1])
        all_intercepts[..., lines] = intercept
        all_intercepts[..., ~self.has_weight] = NEVER
        if len(self.has_weight) == 2:
            return np.diff(all_coef, axis=-2), np.diff(all_intercepts)
        return all_coef, all_intercepts

    def as_if_complete(self) -> "TrainingSet":
        """As if y had held no other classes than those with weight."""
        source = self.source._replace(classes=self.classes, rows=self.rows)
        return self._replace(source=source, has_weight=np.ones(len(source.classes), bool))

    def in_memory(self) -> tuple[Features, MemoryRows]:
        """For a method that visits the rows one by one."""
        if self.source.features is None or not isinstance(self.rows, MemoryRows):
            raise InputError("This method needs its rows in memory, and not on Dask or on a device.")
        return self.source.features, self.rows

    def require_two_classes(self) -> None:
        if len(self.rows.class_weights) < 2:
            empty = ", ".join(map(repr, self.source.classes[~self.has_weight].tolist()))
            raise InputError(
                f"Class {empty} has a total weight of zero, which leaves one class at most. Give it some weight."
            )

    def naming_bad_cells(self) -> NamingBadCells:
        return NamingBadCells(self.source)

    def warn_unless_converged(self, solution: Solution, task: int, where: str = "") -> None:
        """`where` says which of several fits this was, as in " at C=10"."""
        if solution.converged:
            return
        classes = self.classes.tolist()
        if self.one_vs_rest:
            warn_unless_converged(solution, self.layout, [0, 1], f" of class {classes[task]!r} against the rest{where}")
        else:
            warn_unless_converged(solution, self.layout, classes, where)


def prepare(
    X: Any,
    y: Any,
    sample_weight: Any = None,
    offset: Any = None,
    *,
    fit_intercept: Any = True,
    class_weight: Any = None,
    multi_class: str = "auto",
    soft_labels: Any = False,
    n_jobs: int | None = None,
    keeps_storage: bool = False,
) -> TrainingSet:
    parameters.choice("multi_class", multi_class, parameters.MULTI_CLASS)
    reading = Reading(
        is_centred=parameters.flag("fit_intercept", fit_intercept),
        is_softmax=multi_class != "ovr",
        soft_labels=parameters.flag("soft_labels", soft_labels),
        n_jobs=parameters.job_count(n_jobs),
        keeps_storage=keeps_storage,
    )
    if is_dask(X):
        from logitkit.inputs.dask_source import read_dask_source

        source = read_dask_source(X, y, sample_weight, offset, reading)
    else:
        source = read_source(X, y, sample_weight, offset, reading)
    if soft_labels:
        source = source._replace(classes=named_classes(y, source.classes))
    else:
        refuse_identifiers(len(source.classes), source.rows.shape.rows)
    if len(source.classes) == 1:
        only = source.classes.tolist()[0]
        raise InputError(f"y has only one class, {only!r}. A classifier needs rows of at least 2 classes.")
    data = TrainingSet.of(
        source, source.rows, class_weight, one_vs_rest=multi_class == "ovr" and len(source.classes) > 2
    )
    # Sample weights alone may leave one class, as those of a bootstrap sample can.
    if sample_weight is None or np.count_nonzero(source.rows.class_weights) > 1:
        data.require_two_classes()
    return data


def weigh_classes(rows: Rows, classes: Array, class_weight: Any) -> Rows:
    if class_weight is None:
        return rows
    return rows.with_class_weights(class_multipliers(class_weight, classes, rows.class_weights))


def uncentred(theta: Floats, centre: Floats, one_vs_rest: bool = False) -> tuple[Floats, Floats]:
    """The coefficients and intercepts for the user's own columns."""
    coef = theta[..., :-1].copy()
    return coef, uncentred_intercepts(coef, theta[..., -1], centre, one_vs_rest)


def uncentred_intercepts(coef: Floats, intercepts: Floats, centre: Floats, one_vs_rest: bool) -> Floats:
    """A softmax's intercepts are fixed only up to a common shift, so they are made to sum to zero."""
    intercepts = intercepts - coef.dot(centre)
    if one_vs_rest or intercepts.shape[-1] == 1:
        return np.asarray(intercepts)
    return np.asarray(intercepts - intercepts.mean(axis=-1, keepdims=True))


def centred(coef: Floats, intercept: Floats, centre: Floats) -> Floats:
    return np.column_stack([coef, intercept + coef @ centre])
