"""Telling the user how a fit is going, and why it did not converge."""

import sys
from typing import Any

from sklearn.exceptions import ConvergenceWarning

from logitkit.errors import SeparationWarning
from logitkit.inputs.layout import Layout
from logitkit.inputs.warning import warn_caller
from logitkit.solvers.solve import Solution
from logitkit.solvers.termination import Status

_NAMES_SHOWN = 30


def print_progress(iteration: int, objective: float, gap: float, step: str) -> None:
    print(f"iteration {iteration:3}  objective {objective:<18.12g} estimated gap {gap:8.1e}  {step}", file=sys.stderr)


def warn_unless_converged(solution: Solution, layout: Layout, classes: list[Any], which: str = "") -> None:
    """`which` says which of several fits this was, as in " for class 'a'"."""
    if solution.status is Status.RUNAWAY:
        warn_caller(_separation_message(solution, layout, classes, which), SeparationWarning)
    elif not solution.converged:
        distance = f"up to {solution.gap:.1e}" if solution.gap < 1 else "an unknown distance"
        message = f"The fit{which} stopped {distance} (relative) from the optimum, because {_cause(solution)}."
        warn_caller(message, ConvergenceWarning)


def _cause(solution: Solution) -> str:
    if solution.status is Status.OUT_OF_ITERATIONS:
        return f"it reached max_iter={solution.iterations}. Raise max_iter"
    if solution.status is Status.TOO_FAR:
        return (
            "some cells of X are so far beyond their column's usual size that rounding loses the other rows. "
            "If they stand for blanks, replace them"
        )
    return "rounding error left no better step. Raise tol, strengthen the penalty, or drop near-duplicate columns"


def _separation_message(solution: Solution, layout: Layout, classes: list[Any], which: str) -> str:
    remedy = (
        "The model still classifies, but the size of its coefficients and its near-certain probabilities mean nothing. "
        "Use a penalty (the default), or infer(..., firth=True)."
    )
    found = solution.separation
    if found is None:
        return f"The coefficients{which} keep growing, as they do when columns separate the classes. {remedy}"
    names = layout.coefficient_names()
    shown = ", ".join(repr(names[column]) for column in found.columns[:_NAMES_SHOWN])
    if len(found.columns) > _NAMES_SHOWN:
        shown += f" and {len(found.columns) - _NAMES_SHOWN} more"
    split = "The classes are" if len(classes) == 2 else f"Classes {[classes[k] for k in found.classes]} are"
    extent = "completely" if found.complete else "in some rows"
    return f"{split} separated {extent} by {shown}, so the fit{which} has no finite optimum. {remedy}"
