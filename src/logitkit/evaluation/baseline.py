"""What can be done with no model: rules that know only the classes' shares among the training rows."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from logitkit.arrays import Floats
from logitkit.evaluation.outcomes import SMALLEST_PROBABILITY, Outcomes
from logitkit.evaluation.thresholds import Costs

# A shift is stated when chance cannot explain it, and when it is large enough to matter.
_SHIFT_ERRORS = 3.0
_SHIFT_ODDS_RATIO = 1.25


@dataclass(frozen=True, eq=False)
class Baseline:
    """`known` has the shares that the rules are made from, and `actual` those of the rows that they are tried on."""

    known: Floats
    actual: Floats

    @classmethod
    def of(cls, outcomes: Outcomes) -> "Baseline":
        actual = outcomes.class_weights / outcomes.class_weights.sum()
        return cls(actual if outcomes.training_shares is None else outcomes.training_shares, actual)

    @property
    def commonest(self) -> int:
        return int(self.known.argmax())

    @property
    def accuracy(self) -> float:
        """Of always answering the commonest class."""
        return float(self.actual[self.commonest])

    @property
    def log_loss(self) -> float:
        """Of answering the shares for every row."""
        return float(-self.actual @ np.log(np.maximum(self.known, SMALLEST_PROBABILITY))) + 0.0

    def cost(self, costs: Costs, positive: int) -> float:
        """Of flagging every row or none, whichever looked cheaper."""
        flags_all = costs.false_alarm * self.known[1 - positive] < costs.miss * self.known[positive]
        return float(costs.false_alarm * self.actual[1 - positive] if flags_all else costs.miss * self.actual[positive])

    def shifted_class(self, rows: float) -> int | None:
        """The class whose share among this many rows is furthest from what was known, if any has clearly moved."""
        known, actual = np.clip([self.known, self.actual], SMALLEST_PROBABILITY, 1 - SMALLEST_PROBABILITY)
        # The signed root of the binomial deviance stays near normal even for a rare class.
        deviance = 2 * rows * (special.rel_entr(actual, known) + special.rel_entr(1 - actual, 1 - known))
        is_large = np.abs(special.logit(actual) - special.logit(known)) > np.log(_SHIFT_ODDS_RATIO)
        evidence = np.where(is_large, deviance, 0)
        return int(evidence.argmax()) if evidence.max() > _SHIFT_ERRORS**2 else None
