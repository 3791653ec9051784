"""The one set of complete rows that the fit and every test use."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from logitkit.arrays import Bools, Floats, Ints
from logitkit.inference.formula.columns import RowNames
from logitkit.inference.formula.parsing import ParsedFormula
from logitkit.inference.formula.rows import plain_frame
from logitkit.inference.formula.survey import SurveyDesign


class Grouping(NamedTuple):
    """Rows divided into matched sets, schools, herds or the like."""

    source: str | None  # the column's name, or None if it was given as values
    codes: Ints  # from 0, with none unused
    labels: Any  # a pandas Index

    @classmethod
    def of(cls, source: str | None, values: Any) -> "Grouping":
        codes, labels = pd.factorize(values)
        return cls(source, codes, pd.Index(np.asarray(labels)))

    @property
    def name(self) -> str:
        return self.source or "the groups"

    def take(self, rows: Bools) -> "Grouping":
        codes, present = pd.factorize(self.codes[rows])
        return Grouping(self.source, codes, self.labels[present])


class UnfittedRows(NamedTuple):
    """The natural splines' columns in the rows that were left out. R places knots before it drops such rows."""

    frame: Any
    frequencies: Floats


@dataclass(frozen=True)
class StudySample:
    """Each row stands for `weights` observations, each of which is `trials` draws.

    `events` counts the draws that fell in each class but the first, which is the reference. A survey's `weights` are
    its sampling weights, scaled to a mean of one.
    """

    formula: ParsedFormula
    frame: Any
    classes: list[Any]
    events: Floats
    row_name: RowNames
    positions: Ints  # of the rows in the user's table
    trials: Floats | None = None
    weights: Floats | None = None
    offset: Floats | None = None
    clusters: Ints | None = None
    groupings: tuple[Grouping, ...] = ()  # from matched, absorb or random_intercept
    survey: SurveyDesign | None = None
    # For each option that gave a value to every row: what it named, or None if it was given as values.
    sources: dict[str, str | None] = field(default_factory=dict)
    outcome_state: dict[Any, Any] = field(default_factory=dict)
    unfitted: UnfittedRows | None = None
    n_incomplete: int = 0
    n_weightless: int = 0
    n_outside_domain: int = 0

    def __len__(self) -> int:
        return len(self.events)

    @property
    def frequencies(self) -> Floats | None:
        """The weights, if they count rows."""
        return self.weights if self.survey is None else None

    @property
    def n_observations(self) -> int:
        return len(self) if self.frequencies is None else int(self.frequencies.sum())

    @cached_property
    def row_weights(self) -> Floats:
        return np.ones(len(self)) if self.weights is None else self.weights

    @cached_property
    def row_trials(self) -> Floats:
        return np.ones(len(self)) if self.trials is None else self.trials

    @cached_property
    def draws(self) -> Floats:
        """The weighted number of draws in each row."""
        return self.row_weights * self.row_trials

    @cached_property
    def successes(self) -> Floats:
        """The weighted number of each row's draws that fell in the second class."""
        return self.row_weights * self.events[:, 0]

    @cached_property
    def labels(self) -> Ints:
        """Each row's place among the classes, where a row is one draw."""
        return (self.events @ np.arange(1, len(self.classes))).astype(np.int32)

    @property
    def has_every_class(self) -> bool:
        events = self.events.sum(axis=0)
        return bool(events.all() and events.sum() < self.row_trials.sum())

    def take(self, rows: Bools) -> "StudySample":
        if rows.all():
            return self
        survey = None if self.survey is None else self.survey.take(rows)
        clusters = None if self.clusters is None else pd.factorize(self.clusters[rows])[0]
        return replace(
            self,
            frame=plain_frame(dict(self.frame.items()), rows),
            events=self.events[rows],
            row_name=self.row_name.among(rows),
            positions=self.positions[rows],
            trials=None if self.trials is None else self.trials[rows],
            weights=None if self.weights is None else self.weights[rows],
            offset=None if self.offset is None else self.offset[rows],
            clusters=clusters,
            groupings=tuple(grouping.take(rows) for grouping in self.groupings),
            survey=survey,
        )
