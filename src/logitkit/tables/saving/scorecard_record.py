"""What a model file keeps for its scorecard, which takes the training rows to make."""

import math
from typing import Self

from pydantic import Field, model_validator

from logitkit.tables.columns.bins import Ranges
from logitkit.tables.columns.schema import Positive, Record, Share


class ScorecardTerm(Record):
    """One term as steps: for each output, the average effect in each combination of its sides' ranges."""

    sides: list[Ranges] = Field(min_length=1, max_length=2)
    effects: list[list[float]]

    @model_validator(mode="after")
    def _check(self) -> Self:
        size = math.prod(side.size for side in self.sides)
        if any(len(row) != size for row in self.effects):
            raise ValueError("the effects do not match the ranges")
        return self


class Accuracy(Record):
    roc_auc: Share
    log_loss: float


class RoundedAccuracy(Accuracy):
    """With whole points, of which `doubling` double the odds."""

    doubling: Positive


class ScorecardRecord(Record):
    """The steps, and how the model, the steps, and the steps in whole points did on the same `rows` training rows."""

    intercepts: list[float]
    terms: list[ScorecardTerm]
    pairs_left_out: int
    rows: int
    model: Accuracy
    steps: Accuracy
    rounded: list[RoundedAccuracy] = Field(min_length=1)
