"""True labels beside predicted probabilities: as a model gives them, and once they are checked."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from logitkit.arrays import Floats, Ints
from logitkit.errors import InputError
from logitkit.evaluation.sweep import Sweep
from logitkit.evaluation.uncertainty import Clusters, Uncertainty

if TYPE_CHECKING:
    import pandas as pd

# A probability that underflowed to 0 would make a mean log-loss infinite; scikit-learn has the same floor.
SMALLEST_PROBABILITY = float(np.finfo(np.float64).eps)


@dataclass(frozen=True, eq=False)
class ScoredRows:
    """A model's predictions and what is known of their rows, not yet checked.

    Attributes
    ----------
    classes, probabilities, y, weights, groups, periods, predicted, threshold, pos_label, baseline
        As in `evaluate_probabilities`.
    positions : ndarray, optional
        Each row's position in the caller's table, where some were dropped or doubled.
    are_counts : bool
        Whether a weight counts independent rows, as the trials of a binomial outcome do.
    segments : pandas.Series, optional
        Each row's segment, as an ordered category.

    Examples
    --------
    >>> ScoredRows(["no", "yes"], [[0.8, 0.2], [0.3, 0.7]], y=["no", "yes"]).positive_label
    'yes'
    """

    classes: ArrayLike | None
    probabilities: ArrayLike
    y: ArrayLike | None = None
    weights: ArrayLike | None = None
    groups: ArrayLike | None = None
    positions: Ints | None = None
    are_counts: bool = False
    periods: ArrayLike | None = None
    segments: "pd.Series | None" = None
    predicted: ArrayLike | None = None
    threshold: float | None = None
    pos_label: Any = None
    baseline: ArrayLike | None = None

    @property
    def positive_label(self) -> Any:
        return np.asarray(self.classes, dtype=object)[-1] if self.pos_label is None else self.pos_label

    def aligned(self, name: str, values: Any) -> Any:
        """From a value for each row of the caller's table, one for each of these rows."""
        import pandas as pd

        if self.positions is None:
            return values
        if np.ndim(values) != 1 or len(values) <= self.positions.max():
            raise InputError(f"{name} must hold one value for each row of the table.")
        return pd.Series(values).iloc[self.positions].reset_index(drop=True)


@dataclass(frozen=True, eq=False)
class Outcomes:
    """Rows of positive weight. ``actual``, ``predicted`` and ``positive`` are positions in ``classes``.

    ``positive`` and ``threshold`` are None for three or more classes.
    """

    classes: tuple[Any, ...]
    actual: Ints
    predicted: Ints
    probabilities: Floats
    weights: Floats
    positive: int | None
    threshold: float | None
    clusters: tuple[Clusters, ...] = ()
    are_counts: bool = False
    training_shares: Floats | None = None
    segments: "pd.Series | None" = None

    def take(self, rows: Ints) -> Self:
        return replace(
            self,
            actual=self.actual[rows],
            predicted=self.predicted[rows],
            probabilities=self.probabilities[rows],
            weights=self.weights[rows],
            clusters=tuple(part.take(rows) for part in self.clusters),
            segments=None if self.segments is None else self.segments.iloc[rows],
        )

    def as_scored_rows(self) -> ScoredRows:
        """The same rows, to be evaluated again with other settings."""
        labels = np.array(self.classes, dtype=object)
        codes = {part.kind: part.codes for part in self.clusters}
        return ScoredRows(
            labels,
            self.probabilities,
            labels[self.actual],
            weights=self.weights if self.is_weighted else None,
            groups=codes.get("groups"),
            are_counts=self.are_counts,
            periods=codes.get("periods"),
            segments=self.segments,
            predicted=labels[self.predicted],
            threshold=self.threshold,
            pos_label=None if self.positive is None else labels[self.positive],
            baseline=self.training_shares,
        )

    def uncertainty(self, level: float) -> Uncertainty:
        units = tuple(part.as_units() for part in self.clusters if part.widens_intervals)
        return Uncertainty(self.weights, level, units, self.are_counts)

    @cached_property
    def is_weighted(self) -> bool:
        return bool(np.any(self.weights != 1))

    @property
    def probability_of_actual(self) -> Floats:
        return self.probabilities[np.arange(self.actual.size), self.actual]

    @property
    def log_losses(self) -> Floats:
        return np.asarray(-np.log(np.maximum(self.probability_of_actual, SMALLEST_PROBABILITY)))

    def sweep(self, column: int) -> Sweep:
        """One class against the rest."""
        return Sweep.of(self.actual == column, self.probabilities[:, column], self.weights)

    @cached_property
    def positive_sweep(self) -> Sweep:
        if self.positive is None:
            raise InputError(
                f"This needs two classes, and there are {len(self.classes)}. For one class against the rest, "
                "pass `y == that_class` and that class's column of probabilities."
            )
        return self.sweep(self.positive)

    @cached_property
    def class_weights(self) -> Floats:
        return np.bincount(self.actual, self.weights, len(self.classes)).astype(np.float64)

    @cached_property
    def ranked_classes(self) -> list[int]:
        """The classes that have a ROC curve: those with rows both in and out of them."""
        present = np.flatnonzero(self.class_weights).tolist()
        if len(present) < 2:
            return []
        return present if self.positive is None else [self.positive]

    def ranking(self, column: int) -> Sweep:
        """As ``sweep``, but the one sweep of two classes is kept, while those of many are not held in memory."""
        return self.positive_sweep if column == self.positive else self.sweep(column)

    @cached_property
    def confusion(self) -> Floats:
        """Weighted counts: a row for each actual class, a column for each predicted one."""
        size = len(self.classes)
        cells = np.bincount(self.actual * size + self.predicted, self.weights, size * size)
        return cells.astype(np.float64).reshape(size, size)
