"""The user's choices for a fit, checked before any long work."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real

from pydantic import ValidationError

from logitkit.errors import InputError, option, worded
from logitkit.evaluation import check_threshold_metric
from logitkit.tables.columns.schema import Cost
from logitkit.tables.reading import shown

_SMALLEST = 1e-100  # whose inverse, and its square, stay finite
_L1_RATIOS = {"l2": 0.0, "ridge": 0.0, "l1": 1.0, "lasso": 1.0, "elasticnet": 0.5, "none": 0.0}


@dataclass(frozen=True)
class PenaltyChoice:
    """`alpha` is 1 / C, or None if it is to be tuned."""

    l1_ratio: float
    alpha: float | None


@dataclass(frozen=True)
class ThresholdRule:
    """A threshold that is known before the fit, or else the metric to tune one for."""

    value: float | None
    metric: str | None
    reason: str


def read_penalty(penalty: str | None, C: float | None, l1_ratio: float | None) -> PenaltyChoice:
    """Check the three ways to speak of the penalty against each other."""
    name = str(penalty).lower()
    if penalty == "auto":
        name = "l2" if l1_ratio is None else "elasticnet"
    if name not in _L1_RATIOS:
        raise InputError(
            f"{option('penalty')} must be l2 (ridge), l1 (lasso), elasticnet or none, not {shown(penalty)}."
        )
    if l1_ratio is not None and not (name == "elasticnet" and isinstance(l1_ratio, Real) and 0 <= l1_ratio <= 1):
        raise InputError(
            f"{option('l1_ratio')} must be from 0 to 1, and goes only with {option('penalty', 'elasticnet')}."
        )
    if C is not None and (name == "none" or not (isinstance(C, Real) and _SMALLEST < C <= math.inf)):
        raise InputError(f"{option('C')} must be above zero, and does not go with {option('penalty', 'none')}.")
    share_of_l1 = _L1_RATIOS[name] if l1_ratio is None else float(l1_ratio)
    if name == "none":
        return PenaltyChoice(share_of_l1, alpha=0.0)
    return PenaltyChoice(share_of_l1, alpha=None if C is None else 1 / C)


def read_cost(cost: Mapping[str, float] | str | None) -> Cost | None:
    """Read a mapping, or its spelling on the command line. A cost that is left out is 1.

    >>> read_cost("miss=5, false-alarm=1").threshold == 1 / 6
    True
    """
    if cost is None:
        return None
    try:
        pairs = [part.split("=") for part in cost.split(",")] if isinstance(cost, str) else list(dict(cost).items())
        prices = {name.strip().lower().replace("-", "_").replace(" ", "_"): float(price) for name, price in pairs}
        if len(prices) == len(pairs) and all(_SMALLEST < price < 1 / _SMALLEST for price in prices.values()):
            return Cost.model_validate(prices)
    except (ValidationError, ValueError, TypeError, AttributeError):
        pass
    example = worded(python="{'miss': 5, 'false_alarm': 1}", command="miss=5,false-alarm=1")
    raise InputError(f"{option('cost')} takes two positive numbers, as in {example}, not {shown(cost)}.")


def read_threshold(threshold: float | str | None, cost: Cost | None) -> ThresholdRule:
    """A probability or a metric's name comes first, then the costs, then 0.5."""
    if threshold is None and cost is None:
        return ThresholdRule(0.5, None, "the default")
    if threshold is None and cost is not None:
        return ThresholdRule(
            cost.threshold, None, f"as a miss costs {cost.miss:,g} and a false alarm {cost.false_alarm:,g}"
        )
    try:
        value = float(str(threshold))
    except ValueError:
        metric = str(threshold).lower().replace("-", "_")
        try:
            check_threshold_metric(metric)
        except InputError as error:  # its advice is for callers of best_threshold
            raise InputError(
                f"{str(error).partition(' Choose ')[0]} {option('threshold')} takes a probability from 0 to 1, or "
                "accuracy, balanced_accuracy, youden, f1, f2, ..."
            ) from None
        return ThresholdRule(None, metric, f"tuned for {metric} on out-of-fold predictions")
    if not 0 <= value <= 1:
        raise InputError(
            f"{option('threshold')} must be a probability from 0 to 1, or a metric such as f1, not {threshold}."
        )
    return ThresholdRule(value, None, "as asked")
