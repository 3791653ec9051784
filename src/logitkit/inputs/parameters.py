"""Checks on the parameters that the estimators share."""

import math
from collections.abc import Callable, Collection
from numbers import Integral, Real
from typing import Any

import numpy as np

from logitkit.errors import InputError

SOLVERS = (
    "auto", "lbfgs", "liblinear", "newton-cd", "newton-cd-gram", "newton-cg", "newton-cholesky", "sag", "saga",
)  # fmt: skip
MULTI_CLASS = ("auto", "multinomial", "ovr")
PENALTIES = ("auto", "l2", "l1", "elasticnet", "none", None)
# The default of `l1_ratio`. It has to be a number, since scikit-learn's SelectFromModel computes with it, and its sign
# tells it from a zero that the user gave: a grid over l1_ratio may start at zero, but penalty="elasticnet" with no
# l1_ratio at all would be a ridge by mistake. The sign decides only that error, and never a result.
NO_L1_RATIO = -0.0
# The plain types come first, as they are much the quickest to test for.
_NUMBERS = (float, int, Real)
_WHOLE_NUMBERS = (int, Integral)
_FLAGS = (bool, np.bool_)


def number(name: str, value: Any, is_valid: Callable[[float], bool], expected: str) -> float:
    if isinstance(value, bool) or not isinstance(value, _NUMBERS) or not is_valid(float(value)):
        raise InputError(f"{name} must be {expected}, not {value!r}.")
    return float(value)


def whole_number(name: str, value: Any, least: int) -> int:
    if not isinstance(value, _WHOLE_NUMBERS) or int(value) < least:
        raise InputError(f"{name} must be a whole number, {least} or more, not {value!r}.")
    return int(value)


def share(name: str, value: Any) -> float:
    return number(name, value, lambda x: 0 <= x <= 1, "a number from 0 to 1")


def tolerance(value: Any) -> float:
    return number("tol", value, lambda x: 0 <= x < math.inf, "a number, zero or more")


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, _FLAGS):
        raise InputError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def choice(name: str, value: Any, options: Collection[str | None]) -> None:
    if not (value is None or isinstance(value, str)) or value not in options:
        raise InputError(f"{name} must be one of {', '.join(map(repr, options))}, not {value!r}.")


def job_count(value: Any) -> int | None:
    if value is not None and (not isinstance(value, Integral) or value == 0):
        raise InputError(f"n_jobs must be a number of threads, or -1 or None for every core, not {value!r}.")
    return None if value is None else int(value)


def solver_hints(solver: Any, dual: Any, intercept_scaling: Any) -> None:
    """scikit-learn's ways to steer its solvers. They are checked, and cannot change the one optimum."""
    choice("solver", solver, SOLVERS)
    flag("dual", dual)
    number("intercept_scaling", intercept_scaling, lambda x: x > 0, "a number above zero")


def threshold(value: Any, n_classes: int) -> None:
    """A tuner's may be the name of a metric, which is checked elsewhere."""
    if n_classes > 2 and value != 0.5:
        raise InputError(f"threshold={value!r} needs two classes, but y has {n_classes}. Leave it out.")


def strength(penalty: Any, C: Any, alpha: Any, l1_ratio: Any) -> tuple[float, float]:
    """`alpha` and `l1_ratio`, however the user spelled them."""
    choice("penalty", penalty, PENALTIES)
    if C is not None and alpha is not None:
        raise InputError("Give C or alpha, not both: alpha is 1 / C.")
    if alpha is not None:
        alpha = number("alpha", alpha, lambda x: 0 <= x < math.inf, "a finite number, zero (no penalty) or more")
    elif C is None:
        alpha = 1.0
    else:
        alpha = 1 / number("C", C, lambda x: x > 1e-300, "a number above zero (inf: no penalty)")
    if penalty in (None, "none"):
        return 0.0, 0.0
    if penalty in ("l1", "l2"):
        return alpha, float(penalty == "l1")
    if penalty == "elasticnet" and (l1_ratio is None or repr(l1_ratio) == repr(NO_L1_RATIO)):
        raise InputError("penalty='elasticnet' needs l1_ratio, the L1 share of the penalty: try l1_ratio=0.5.")
    return alpha, 0.0 if l1_ratio is None else abs(share("l1_ratio", l1_ratio))  # without the default's sign
