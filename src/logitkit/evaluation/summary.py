"""An evaluation's result."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from logitkit.data.threads import serial_blas
from logitkit.errors import InputError
from logitkit.evaluation.baseline import Baseline
from logitkit.evaluation.calibration import Calibration, binned_calibration
from logitkit.evaluation.display import as_html, as_text
from logitkit.evaluation.gains import gains_table, ks_statistic
from logitkit.evaluation.metrics import counts_by_class, estimates
from logitkit.evaluation.outcomes import Outcomes
from logitkit.evaluation.segments import segment_table
from logitkit.evaluation.thresholds import Costs
from logitkit.evaluation.uncertainty import FEWEST_CLUSTERS
from logitkit.text import percent, shown

if TYPE_CHECKING:
    import pandas as pd

_ALWAYS_LISTED = ("accuracy", "baseline_accuracy", "log_loss", "baseline_log_loss", "brier", "roc_auc", "pr_auc")
_LISTED_FOR_TWO_CLASSES = (
    "gini",
    "ks",
    "recall",
    "specificity",
    "precision",
    "calibration_intercept",
    "calibration_slope",
)


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """How well a model did on some rows. Print it, show it in a notebook, or hand it to ``logitkit.plot``.

    Attributes
    ----------
    metrics : dict of str to float
        ``accuracy``, ``balanced_accuracy``, ``log_loss``, ``brier``, ``roc_auc``, ``pr_auc`` (average precision),
        ``calibration_error``, and ``baseline_accuracy`` and ``baseline_log_loss`` for using no model. For two classes,
        also ``gini``, ``ks``, ``recall``, ``specificity``, ``precision``, ``calibration_intercept`` and
        ``calibration_slope``. Given costs, also ``cost`` and ``baseline_cost``. Each is an attribute too.
        A figure that the rows cannot define is NaN.
    intervals : dict of str to (float, float)
        For each defined figure but the baselines, ``balanced_accuracy``, ``calibration_error`` and ``ks``.
    level : float
        The intervals' confidence level.
    per_class, confusion, calibration, gains, segments : pandas.DataFrame
    rows, classes, positive, threshold
        The number of rows of positive weight, the labels, the positive one, and the probability that flags it.
        The last two are None for three or more classes.
    train : Evaluation or None
        The training rows, when they are shown side by side.

    Examples
    --------
    >>> from logitkit.evaluation import evaluate_probabilities
    >>> result = evaluate_probabilities(["no", "no", "yes", "yes"], [0.1, 0.6, 0.7, 0.9])
    >>> result.accuracy, result.baseline_accuracy, result.positive
    (0.75, 0.5, 'yes')
    >>> result.to_dict()["confusion"]
    [[1, 1], [0, 2]]
    """

    metrics: dict[str, float]
    intervals: dict[str, tuple[float, float]]
    level: float
    outcomes: Outcomes
    bins: Calibration
    train: "Evaluation | None" = None
    costs: Costs | None = None
    is_of_fitted_rows: bool = False

    def __getattr__(self, name: str) -> float:
        metrics: dict[str, float] = vars(self).get("metrics", {})
        if name not in metrics:
            raise AttributeError(f"an Evaluation has no {name!r}; its metrics are {', '.join(metrics)}")
        return metrics[name]

    @property
    def rows(self) -> int:
        return self.outcomes.actual.size

    @property
    def classes(self) -> list[Any]:
        return list(self.outcomes.classes)

    @property
    def positive(self) -> Any:
        return None if self.outcomes.positive is None else self.outcomes.classes[self.outcomes.positive]

    @property
    def threshold(self) -> float | None:
        return self.outcomes.threshold

    @cached_property
    def per_class(self) -> "pd.DataFrame":
        """``precision``, ``recall``, ``f1`` and ``support`` by class. A share of nothing is NaN."""
        import pandas as pd

        counts = counts_by_class(self.outcomes)
        columns = {"precision": counts.precision, "recall": counts.recall, "f1": counts.fbeta(1)}
        return pd.DataFrame(columns | {"support": self.confusion.to_numpy().sum(axis=1)}, index=self.classes)

    @cached_property
    def confusion(self) -> "pd.DataFrame":
        """A row for each actual class and a column for each predicted one."""
        import pandas as pd

        cells = self.outcomes.confusion.astype(np.float64 if self.outcomes.is_weighted else np.int64)
        return pd.DataFrame(cells, pd.Index(self.classes, name="actual"), pd.Index(self.classes, name="predicted"))

    @cached_property
    def calibration(self) -> "pd.DataFrame":
        """The ``predicted`` and ``observed`` (``low`` to ``high``) shares, in up to ten bins of equal ``weight``."""
        import pandas as pd

        return pd.DataFrame(self.bins._asdict())

    @cached_property
    def gains(self) -> "pd.DataFrame":
        """For two classes, each tenth of the rows from the highest scores down.

        The columns are its ``rows``, its ``positives``, their ``rate``, that rate's ``lift`` over the overall one, the
        share of all positives ``caught`` down to it, and its ``lowest_probability``.
        """
        return gains_table(self.outcomes)

    @cached_property
    def segments(self) -> "pd.DataFrame | None":
        """The main figures for each value of ``by``, or None if that was not given."""
        return segment_table(self.outcomes, self.level, self.costs)

    @property
    def rate_shift(self) -> str | None:
        """A sentence, if a class's share among these rows is clearly not what it was among the training rows."""
        baseline = Baseline.of(self.outcomes)
        shifted = baseline.shifted_class(self.outcomes.uncertainty(self.level).effective_rows)
        if shifted is None:
            return None
        shifted = shifted if self.outcomes.positive is None else self.outcomes.positive
        return (
            f"The rate of {shown(self.classes[shifted])} has shifted from {percent(baseline.known[shifted])} of "
            f"the training rows to {percent(baseline.actual[shifted])} of the rows tested."
        )

    @property
    def sampling(self) -> str:
        """A sentence on what the intervals take to be independent."""
        clusters = self.outcomes.clusters
        if used := [f"{part.count:,} {part.kind}" for part in clusters if part.widens_intervals]:
            return f"The intervals allow for the rows' coming in {' and '.join(used)}."
        if few := [part for part in clusters if part.count < FEWEST_CLUSTERS]:
            return (
                f"The rows come from too few {few[0].kind} ({few[0].count}) to show how {few[0].kind} differ, so the "
                "intervals allow only for chance among the rows."
            )
        return "The intervals take the rows as independent."

    def to_dict(self) -> dict[str, Any]:
        """Everything as plain Python values, ready for JSON. An undefined figure is None."""
        cautions = [self.rate_shift, self.sampling if self.outcomes.clusters else None]
        if self.is_of_fitted_rows:
            cautions.append("These are the rows that the model was fitted on, which flatters it.")
        result = {
            "rows": self.rows,
            "classes": self.classes,
            "positive": self.positive,
            "threshold": self.threshold,
            "metrics": _without_nan(self.metrics),
            "level": self.level,
            "intervals": {name: list(ends) for name, ends in self.intervals.items()},
            "cautions": [sentence for sentence in cautions if sentence],
            "per_class": _by_label(self.per_class),
            "confusion": self.confusion.to_numpy().tolist(),
            "calibration": self.calibration.to_dict("records"),
        }
        if self.outcomes.positive is not None:
            result["gains"] = list(_by_label(self.gains).values())
        if self.segments is not None:
            result |= {"by": self.segments.index.name, "segments": _by_label(self.segments)}
        return result if self.train is None else result | {"train": self.train.to_dict()}

    def __iter__(self) -> Iterator[tuple[str, Any]]:
        """So that ``dict(evaluation)`` is ``to_dict()``."""
        return iter(self.to_dict().items())

    def __repr__(self) -> str:
        return as_text(self.to_dict())

    def _repr_html_(self) -> str:
        return as_html(self.to_dict())


def summarise(outcomes: Outcomes, level: float, costs: Costs | None) -> Evaluation:
    """Work out every figure."""
    if not (isinstance(level, Real) and 0 < level < 1):
        raise InputError(f"level must lie between 0 and 1, such as 0.95, not {level!r}.")
    positive = outcomes.positive
    if costs and positive is None:
        raise InputError(f"miss_cost and false_alarm_cost need two classes, and there are {len(outcomes.classes)}.")
    with serial_blas:  # its products are so small that waking BLAS's threads takes longer
        figures = estimates(outcomes, level, costs)
    bins = binned_calibration(outcomes, level)
    baseline = Baseline.of(outcomes)

    metrics = dict.fromkeys(_ALWAYS_LISTED + (() if positive is None else _LISTED_FOR_TWO_CLASSES), math.nan)
    metrics |= {name: figure.value for name, figure in figures.items()}
    metrics["baseline_accuracy"] = baseline.accuracy
    metrics["baseline_log_loss"] = baseline.log_loss
    metrics["balanced_accuracy"] = float(np.nanmean(counts_by_class(outcomes).recall))
    metrics["calibration_error"] = bins.error
    if positive is not None:
        metrics["ks"] = ks_statistic(outcomes.positive_sweep)
        if costs:
            metrics["baseline_cost"] = baseline.cost(costs, positive)
    intervals = {name: (figure.low, figure.high) for name, figure in figures.items()}
    return Evaluation(metrics, intervals, level, outcomes, bins, costs=costs)


def _by_label(table: "pd.DataFrame") -> dict[Any, dict[str, float | None]]:
    return {label: _without_nan(line) for label, line in table.to_dict("index").items()}


def _without_nan(figures: Mapping[str, float]) -> dict[str, float | None]:
    return {name: None if math.isnan(value) else value for name, value in figures.items()}
