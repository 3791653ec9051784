"""How far each column, and the score, has moved from the training rows: the population stability index (PSI).

Over bins with training shares p and present shares q, ``PSI = sum((q - p) * log(q / p))``. With no true change, it is
about chi-squared on (bins - 1) degrees of freedom, times ``1 / training rows + 1 / present rows``.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import special

from logitkit.arrays import Floats
from logitkit.tables.columns.bins import Distribution, NumberBins, decile_cuts
from logitkit.tables.columns.encodings.base import FieldEncoding
from logitkit.tables.columns.fields import FieldName, Fields
from logitkit.tables.columns.schema import Training
from logitkit.tables.columns.watches import BY_CHANCE
from logitkit.tables.reading import listed, shown
from logitkit.tables.saving.model_file import ModelFile
from logitkit.text import shorten

if TYPE_CHECKING:
    import pandas as pd

MODERATE_PSI = 0.1
LARGE_PSI = 0.25
SCORE = "score"
_TELLING_CHANCE = 1e-3
_LEAST_ROWS_TO_WARN = 30
_CHANGE_WIDTH = 120
_DIGITS = 6
_SCORE_DIGITS = 4
_NO_DISTRIBUTION = "A model saved in format 1 keeps only its categories' distributions. Fit it again to check the rest."


@dataclass(frozen=True)
class Shift:
    """One column's, or the score's, bins in training and now. `expected` and `found` are shares."""

    column: str
    labels: list[str]
    expected: Floats
    found: Floats
    psi: float
    chance: float  # of a PSI this large, if nothing had changed

    @classmethod
    def between(cls, column: str, labels: list[str], shares: Floats, trained_rows: int, counts: Floats) -> "Shift":
        rows = float(counts.sum())
        is_used = (shares > 0) | (counts > 0)
        if not rows or is_used.sum() < 2:
            return cls(column, labels, shares, counts / (rows or 1), psi=0.0, chance=1.0)
        # An empty bin would make the index infinite. It counts as half a row, or as the other side's share if less.
        found = counts / rows
        before = np.where(shares > 0, shares, np.minimum(0.5 / trained_rows, found))[is_used]
        now = np.where(counts > 0, found, np.minimum(0.5 / rows, shares))[is_used]
        psi = float((now - before) @ np.log(now / before))
        chance = special.chdtrc(len(now) - 1, psi / (1 / trained_rows + 1 / rows))
        return cls(column, labels, shares, found, psi, float(chance))

    @property
    def status(self) -> str:
        if self.psi < MODERATE_PSI:
            return "stable"
        if self.chance > _TELLING_CHANCE:
            return "too few rows"
        return "moderate" if self.psi < LARGE_PSI else "large"

    @property
    def bins(self) -> list[tuple[str, float, float]]:
        """Each bin that has had any rows: its label, its share in training, and its share now."""
        bins = zip(self.labels, self.expected.tolist(), self.found.tolist(), strict=True)
        return [(label, expected, found) for label, expected, found in bins if expected or found]

    @property
    def change(self) -> str:
        """The bin whose share has moved the most."""
        most = int(np.abs(self.found - self.expected).round(12).argmax())
        return f"{self.labels[most]}: {self.expected[most]:.1%} in training, {self.found[most]:.1%} now"


@dataclass(frozen=True)
class Drift:
    """A whole file beside the training rows. `unchecked` names what a format 1 model has no distribution for."""

    source: str
    rows: int
    training: Training
    shifts: list[Shift]
    unchecked: list[str]
    warnings: list[str]
    notes: list[str]

    @property
    def conclusion(self) -> str:
        findings = {
            "large": "A large shift in",
            "moderate": "A moderate shift in",
            "too few rows": "Too few rows to tell a shift from chance in",
        }
        sentences = []
        for status, finding in findings.items():
            if columns := [shift.column for shift in self.shifts if shift.status == status]:
                sentences.append(f"{finding} {listed(columns)}.")
        if self.shifts and not sentences:
            sentences.append(
                "What could be checked is stable." if self.unchecked else "The score and every column are stable."
            )
        if self.unchecked:
            sentences.append(f"Not checked: {listed(self.unchecked)}. {_NO_DISTRIBUTION}")
        return " ".join(sentences)

    def table(self) -> "pd.DataFrame":
        import pandas as pd

        rows = {shift.column: (shift.psi, shift.status, shift.change) for shift in self.shifts}
        rows |= dict.fromkeys(self.unchecked, (np.nan, "not checked", _NO_DISTRIBUTION))
        return pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="column"), ["psi", "status", "change"])

    def to_dict(self) -> dict[str, Any]:
        """What ``logitkit drift --json`` prints."""
        columns: dict[str, Any] = {}
        for shift in self.shifts:
            bins = [dict(zip(("range", "training", "now"), shares, strict=True)) for shares in shift.bins]
            columns[shift.column] = {"psi": shift.psi, "status": shift.status, "change": shift.change, "bins": bins}
        for column in self.unchecked:
            columns[column] = {"psi": None, "status": "not checked", "change": _NO_DISTRIBUTION, "bins": []}
        remarks = {"warnings": self.warnings, "notes": self.notes}
        return {"source": self.source, "rows": self.rows, "conclusion": self.conclusion, "columns": columns, **remarks}


class DriftCounts:
    """The rows in each bin of each distribution that the model keeps. `encodings` are of the fields that are read."""

    def __init__(self, model: ModelFile, encodings: Mapping[FieldName, FieldEncoding], levels_only: bool) -> None:
        self._model = model
        self._levels_only = levels_only
        saved = {distribution.bins.field: distribution for distribution in model.distributions}
        self._distributions: dict[FieldName, Distribution] = {}
        self._unchecked: list[str] = []
        for name, encoding in encodings.items():
            if encoding.has_levels or not levels_only:
                if distribution := saved.get(name) or encoding.implied_distribution():
                    self._distributions[name] = distribution
                else:
                    self._unchecked.append(name.column)
        self._counts = {name: np.zeros(known.bins.size) for name, known in self._distributions.items()}
        self._score_counts = np.zeros(model.score_distribution.bins.size if model.score_distribution else 0)

    def add(self, fields: Fields, probabilities: Floats) -> None:
        for name, distribution in self._distributions.items():
            self._counts[name] += distribution.bins.counts(fields.values[name])
        if self._model.score_distribution and not self._levels_only:
            self._score_counts += self._model.score_distribution.bins.counts(_watched_score(probabilities))

    def warnings(self, name: FieldName) -> Iterator[str]:
        """A sentence if the field has shifted a long way, beyond doubt."""
        if name in self._counts and self._counts[name].sum() >= _LEAST_ROWS_TO_WARN:
            shift = self._shift(name)
            is_new = not shift.expected[(shift.found - shift.expected).argmax()]  # which has a warning of its own
            if shift.psi >= LARGE_PSI and shift.chance < BY_CHANCE and not is_new:
                yield (
                    f"Column {shown(name.column)} has shifted a long way from training (PSI {shift.psi:.2f}; "
                    f"{shorten(shift.change, _CHANGE_WIDTH)}). Check that these rows are of the same kind."
                )

    def shifts(self) -> list[Shift]:
        """The score's, and then each column's, largest first."""
        shifts = sorted(map(self._shift, self._distributions), key=lambda shift: -shift.psi)
        if (score := self._model.score_distribution) is None:
            return shifts
        if self._model.positive is None:
            labels = [*(f"predicted {label}" for label in self._model.classes), ""]
        else:
            labels = score.bins.labels(_SCORE_DIGITS)
        rows = self._model.training.rows
        return [Shift.between(self._score_name(), labels, np.array(score.shares), rows, self._score_counts), *shifts]

    def unchecked(self) -> list[str]:
        """What a format 1 model has no distribution for."""
        return self._unchecked if self._model.score_distribution else [self._score_name(), *self._unchecked]

    def _shift(self, name: FieldName) -> Shift:
        known = self._distributions[name]
        rows = self._model.training.rows
        return Shift.between(name.column, known.bins.labels(_DIGITS), np.array(known.shares), rows, self._counts[name])

    def _score_name(self) -> str:
        name = SCORE
        while any(column.name == name for column in self._model.columns):
            name = f"model {name}"
        return name


def score_distribution(probabilities: Floats, weights: Floats | None) -> Distribution:
    """The tenths of the positive class's probability; or, of three or more classes, how often each is predicted."""
    score = _watched_score(probabilities)
    n_classes = probabilities.shape[1]
    cuts = decile_cuts(score) if n_classes == 2 else [float(position) for position in range(1, n_classes)]
    return Distribution.of(NumberBins(column=SCORE, cuts=cuts), score, weights)


def _watched_score(probabilities: Floats) -> Floats:
    return probabilities[:, 1] if probabilities.shape[1] == 2 else probabilities.argmax(axis=1).astype(np.float64)
