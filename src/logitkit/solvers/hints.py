"""What one fit can hand to another on the same rows, at a nearby strength."""

from dataclasses import dataclass

from logitkit.solvers.steps.direct import SummedHessian
from logitkit.solvers.steps.whitening import SharedCovariance


@dataclass
class Hints:
    """Sums over the rows that no strength changes. A fit uses those that still suit it, and leaves its own."""

    sampled_hessian: SummedHessian | None = None
    covariance: SharedCovariance | None = None
