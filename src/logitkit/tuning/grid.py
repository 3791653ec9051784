"""Which strengths to try: the user's own, or a range that the data suggests, and how to extend it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from logitkit.arrays import Floats, Ints
from logitkit.errors import InputError
from logitkit.inputs import parameters
from logitkit.inputs.options import PenaltyTerms
from logitkit.inputs.training_set import TrainingSet
from logitkit.solvers.strengths import useful_strengths

PER_DECADE = 3
MOST_STRENGTHS = 10_000
MOST_GROWTH = 8  # decades
_MOST_DECADES = 20


@dataclass(frozen=True)
class Grid:
    """Strengths in both spellings, so that the one the user typed keeps its exact values."""

    alphas: Floats
    Cs: Floats

    @classmethod
    def of(cls, alphas: Floats) -> "Grid":
        return cls(alphas, np.divide(1, alphas, out=np.full(len(alphas), np.inf), where=alphas > 0))

    @property
    def strongest_first(self) -> Ints:
        return np.argsort(-self.alphas, kind="stable")


def read_grid(Cs: Any, alphas: Any) -> Grid | int | None:
    """The user's list of strengths, or the count that they asked for, or neither."""
    if Cs is not None and alphas is not None:
        raise InputError("Give Cs or alphas, not both: alpha is 1 / C.")
    name, given = ("alphas", alphas) if Cs is None else ("Cs", Cs)
    if given is None:
        return None
    is_count = isinstance(given, Integral) and not isinstance(given, bool)
    values = np.empty(0) if is_count else number_list(name, given, "a count, or a list of numbers such as [0.1, 1, 10]")
    if (size := parameters.whole_number(name, given, 1) if is_count else len(values)) > MOST_STRENGTHS:
        raise InputError(f"{name} asks for {size:,} strengths; the limit is {MOST_STRENGTHS:,}. A few dozen do well.")
    if is_count:
        return size
    valid = (values >= 0) & (values < np.inf) if Cs is None else values > 1e-300
    if not valid.all():
        expected = "a finite number, zero (no penalty) or more" if Cs is None else "above zero (inf: no penalty)"
        raise InputError(f"{name}[{valid.argmin()}] must be {expected}, not {values[valid.argmin()]}.")
    return Grid.of(values) if Cs is None else Grid(1 / values, values)


def read_l1_ratios(penalty: Any, l1_ratios: Any) -> list[float]:
    parameters.choice("penalty", penalty, ("auto", "elasticnet", "l1", "l2"))
    if penalty in ("l1", "l2"):
        return [float(penalty == "l1")]
    given = [0.0] if l1_ratios is None else l1_ratios
    ratios = number_list("l1_ratios", given, "a list of numbers from 0 to 1, such as [0.5]").tolist()
    if penalty == "elasticnet" and not any(ratios):
        raise InputError("penalty='elasticnet' needs l1_ratios, the L1 shares to try: say l1_ratios=[0.1, 0.5, 1].")
    return [parameters.share(f"l1_ratios[{place}]", ratio) for place, ratio in enumerate(ratios)]


def number_list(name: str, given: Any, expected: str) -> Floats:
    try:
        values = np.array(given, np.float64)
    except (TypeError, ValueError):
        values = np.empty(0)
    if values.ndim != 1 or not values.size:
        raise InputError(f"{name} must be {expected}, not {given!r}.")
    return values


def grid_from_data(
    data: TrainingSet, terms: PenaltyTerms, l1_ratios: Sequence[float], fit_intercept: bool, count: int | None
) -> Grid:
    """Even in log(strength) and strongest first, covering every task and ratio. By default, `PER_DECADE` a decade."""
    unit = terms.penalty(l1_ratio=0.5, alpha=2.0)  # both shares at strength one
    ends = [
        # Whichever part of the penalty is the larger holds the coefficients back.
        (
            lasso.strongest / ratio if ratio else ridge.strongest,
            1 / max(ratio / lasso.weakest, (1 - ratio) / ridge.weakest),
        )
        for lasso, ridge in (useful_strengths(rows, unit, fit_intercept) for rows in data.tasks())
        for ratio in l1_ratios
    ]
    strongest = max(strong for strong, _ in ends)
    decades = min(math.log10(strongest / min(weak for _, weak in ends)), _MOST_DECADES)
    if count is None:
        return Grid.of(strongest * 10 ** (-np.arange(round(decades * PER_DECADE) + 1) / PER_DECADE))
    return Grid.of(strongest * 10 ** -np.linspace(0, decades, count))


def decades_beyond(edge: float, stronger: bool) -> Iterator[Floats]:
    """The strengths in one decade after another beyond `edge`, each strongest first."""
    for decade in range(MOST_GROWTH):
        steps = decade + np.arange(1, PER_DECADE + 1) / PER_DECADE
        yield edge * 10 ** (steps[::-1] if stronger else -steps)
