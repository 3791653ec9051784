"""The main figures for each segment or period of the rows."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from logitkit.arrays import Ints
from logitkit.errors import InputError
from logitkit.evaluation.metrics import estimates
from logitkit.evaluation.outcomes import Outcomes
from logitkit.evaluation.thresholds import Costs

if TYPE_CHECKING:
    import pandas as pd

_MOST_SEGMENTS = 50
_MOST_PERIODS = 36
_RANGES = 10
_PERIOD_LENGTHS = ("D", "W", "M", "Q", "Y")
_BLANK = "(blank)"
_OTHERS = "(others)"


def read_segments(by: Any) -> "pd.Series":
    """A segment's name for each row, as an ordered category.

    Values that are few stand for themselves. Otherwise dates become calendar periods, numbers become tenths, and
    the smallest levels of a category are pooled.
    """
    import pandas as pd

    if np.ndim(by) != 1:
        raise InputError("by must hold one value for each row.")
    column = pd.Series(by).reset_index(drop=True).infer_objects()
    if pd.api.types.infer_dtype(column, skipna=True) in ("date", "datetime", "datetime64"):
        codes, names = _periods(pd.to_datetime(column))
    elif pd.api.types.is_numeric_dtype(column) and column.nunique() > _MOST_SEGMENTS:
        codes, names = _ranges(column)
    else:
        codes, names = _levels(column)
    # A level that is itself spelled "(blank)" or "(others)" shares that line.
    name_codes, distinct = pd.factorize(np.array([*names, _BLANK], dtype=object))
    segments = pd.Categorical.from_codes(name_codes[codes], distinct, ordered=True)
    return pd.Series(segments, name=getattr(by, "name", None) or "segment")


def segment_table(outcomes: Outcomes, level: float, costs: Costs | None) -> "pd.DataFrame | None":
    """A line for each segment that has rows."""
    import pandas as pd

    if outcomes.segments is None:
        return None
    rows_by_name = outcomes.segments.groupby(outcomes.segments, observed=True).indices
    names = [name for name in outcomes.segments.cat.categories if name in rows_by_name]
    lines = [_segment_line(outcomes.take(rows_by_name[name]), level, costs) for name in names]
    return pd.DataFrame(lines, index=pd.Index(names, name=str(outcomes.segments.name)))


def _segment_line(part: Outcomes, level: float, costs: Costs | None) -> dict[str, float]:
    figures = estimates(part, level, costs)
    line: dict[str, float] = {"rows": part.actual.size}
    names = ["log_loss", "accuracy"]
    if part.positive is not None:
        line["rate"] = float(np.average(part.actual == part.positive, weights=part.weights))
        line["predicted"] = float(np.average(part.probabilities[:, part.positive], weights=part.weights))
        line["flagged"] = float(np.average(part.predicted == part.positive, weights=part.weights))
        names += ["recall", "specificity", "calibration_slope"]
    if costs:
        names.append("cost")
    line["roc_auc"], line["roc_auc_low"], line["roc_auc_high"] = figures.get("roc_auc", [math.nan] * 3)
    return line | {name: figures[name].value if name in figures else math.nan for name in names}


def _periods(moments: "pd.Series") -> tuple[Ints, list[str]]:
    """The shortest calendar periods of which there are few enough."""
    import pandas as pd

    moments = moments.dt.tz_localize(None)
    for length in _PERIOD_LENGTHS:
        codes, periods = pd.factorize(moments.dt.to_period(length), sort=True)
        if len(periods) <= _MOST_PERIODS:
            break
    return codes, [str(period).replace("/", " to ") for period in periods]


def _ranges(numbers: "pd.Series") -> tuple[Ints, list[str]]:
    values = numbers.to_numpy(dtype=np.float64, na_value=np.nan)
    known = np.sort(values[~np.isnan(values)])
    tops = np.unique(np.quantile(known, np.arange(1, _RANGES + 1) / _RANGES, method="inverted_cdf"))
    bottoms = known[np.r_[0, np.searchsorted(known, tops[:-1], side="right")]]
    names = [
        _value_text(low) if low == high else f"{_value_text(low)} to {_value_text(high)}"
        for low, high in zip(bottoms.tolist(), tops.tolist(), strict=True)
    ]
    return np.where(np.isnan(values), -1, np.searchsorted(tops, values)), names


def _levels(column: "pd.Series") -> tuple[Ints, list[str]]:
    import pandas as pd

    codes, levels = pd.factorize(column, sort=True)
    names = [_value_text(level) for level in levels.tolist()]
    if len(names) <= _MOST_SEGMENTS:
        return codes, names
    largest = np.sort(np.argsort(-np.bincount(codes[codes >= 0]), kind="stable")[: _MOST_SEGMENTS - 1])
    place = np.full(len(names), largest.size)
    place[largest] = np.arange(largest.size)
    return np.where(codes < 0, -1, place[codes]), [*(names[at] for at in largest), _OTHERS]


def _value_text(value: Any) -> str:
    if not isinstance(value, float):
        return str(value)
    return str(int(value)) if value.is_integer() else f"{value:.7g}"
