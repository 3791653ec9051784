"""A field cut into a few bins: to compare a later file with the training rows, and to give points on a scorecard."""

import operator
from bisect import bisect_right
from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from logitkit.arrays import Floats, Ints
from logitkit.export.formula import SECONDS_IN_A_DAY
from logitkit.tables.columns.fields import FieldName, Levels, positions_in
from logitkit.tables.columns.schema import Record, Share

BLANK_NAME = "(blank)"
OTHER_NAME = "any other"
_EVERY_DIGIT = 15
_TENTHS = np.arange(10)
_UNSEEN_KEY = " "  # no key has a space at its edge


class FieldRecord(Record):
    """A record about a column, or about one part of a date."""

    column: str
    part: Literal["value", "time", "month", "weekday", "hour"] = "value"

    @property
    def field(self) -> FieldName:
        return FieldName(self.column, self.part)

    @property
    def title(self) -> str:
        return self.column if self.part in ("value", "time") else f"{self.column} ({self.part})"

    def written(self, number: float, digits: int = _EVERY_DIGIT) -> str:
        """One of the field's numbers as people would write it."""
        if self.part == "time":
            return str(as_dates(np.array(number))).removesuffix("T00:00:00").replace("T", " ")
        return f"{number:.0f}" if 10**digits <= abs(number) < 1e15 else f"{number:.{digits}g}"


class NumberBins(FieldRecord):
    """Under the first of `cuts`, then from each cut to under the next, and last the blanks."""

    kind: Literal["numbers"] = "numbers"
    cuts: list[float]

    @model_validator(mode="after")
    def _check(self) -> Self:
        check_rising(self.cuts, "cuts")
        return self

    @property
    def size(self) -> int:
        return len(self.cuts) + 2

    def codes(self, numbers: Any) -> Ints:
        # NumPy sorts NaN last, so as a last cut it sets the blanks apart.
        return np.asarray(np.array([*self.cuts, np.nan]).searchsorted(numbers, side="right"))

    def counts(self, numbers: Any, weights: Floats | None = None) -> Floats:
        return np.bincount(self.codes(numbers), weights, self.size).astype(np.float64)

    def labels(self, digits: int = _EVERY_DIGIT) -> list[str]:
        if not self.cuts:
            return ["any value", BLANK_NAME]
        cuts = [self.written(cut, digits) for cut in self.cuts]
        if self.part == "time":
            between = [f"{low} to before {high}" for low, high in pairwise(cuts)]
            return [f"before {cuts[0]}", *between, f"{cuts[-1]} or later", BLANK_NAME]
        between = [f"{low} to under {high}" for low, high in pairwise(cuts)]
        return [f"under {cuts[0]}", *between, f"{cuts[-1]} or more", BLANK_NAME]

    def examples(self) -> Floats:
        """A value from each bin."""
        lowest = np.nextafter(self.cuts[0], -np.inf) if self.cuts else 0.0
        return np.array([lowest, *self.cuts, np.nan])


class LevelBins(FieldRecord):
    """A bin for each of `groups` of keys, which `names` describe, and then a bin for any other key.

    `cuts` part those other keys by their sorted order, so that a shift shows even among thousands of rare levels.
    """

    kind: Literal["levels"] = "levels"
    groups: list[Annotated[list[str], Field(min_length=1)]]
    names: list[str]
    cuts: list[str] = Field(default_factory=list)

    @model_validator(mode="after")
    def _check(self) -> Self:
        check_rising(self.cuts, "cuts")
        if len(self.names) != len(self.groups):
            raise ValueError("groups and names differ in length")
        return self

    @property
    def size(self) -> int:
        return len(self.groups) + len(self.cuts) + 1

    def codes(self, levels: Any) -> Ints:
        group_of = {key: position for position, group in enumerate(self.groups) for key in group}
        others = len(self.groups)
        codes = [group_of[key] if key in group_of else others + bisect_right(self.cuts, key) for key in levels.keys]
        return np.asarray(np.array(codes, dtype=np.intp)[levels.codes])

    def counts(self, levels: Any, weights: Floats | None = None) -> Floats:
        return np.bincount(self.codes(levels), weights, self.size).astype(np.float64)

    def labels(self, digits: int = _EVERY_DIGIT) -> list[str]:
        if not self.cuts:
            return [*self.names, OTHER_NAME]
        return [*self.names, f"others before {self.cuts[0]}", *(f"others from {cut}" for cut in self.cuts)]

    def examples(self) -> Levels:
        """A level from each bin."""
        keys = [*(group[0] for group in self.groups), _UNSEEN_KEY, *self.cuts]
        return Levels(np.arange(len(keys)), keys, keys)


class TermBins(FieldRecord):
    """The uses of each of `terms` (words, or a LIBSVM file's indices), and then those of any other."""

    kind: Literal["terms"] = "terms"
    terms: list[str] | list[int]

    @property
    def size(self) -> int:
        return len(self.terms) + 1

    def counts(self, bag: Any, weights: Floats | None = None) -> Floats:
        codes = positions_in(self.terms, bag.terms) % self.size  # which turns -1 into the last bin
        weight_of_use = None if weights is None else np.repeat(weights, np.diff(bag.matrix.indptr))
        return np.bincount(codes[bag.matrix.indices], weight_of_use, self.size).astype(np.float64)

    def labels(self, digits: int = _EVERY_DIGIT) -> list[str]:
        return [*map(str, self.terms), OTHER_NAME]


Ranges = Annotated[NumberBins | LevelBins, Field(discriminator="kind")]
Bins = Annotated[NumberBins | LevelBins | TermBins, Field(discriminator="kind")]


class Distribution(Record):
    """The share of the training rows in each bin."""

    bins: Bins
    shares: list[Share]

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(self.shares) != self.bins.size:
            raise ValueError("the shares do not match the bins")
        return self

    @classmethod
    def of(cls, bins: Bins, values: Any, weights: Floats | None) -> Self:
        counts = bins.counts(values, weights)
        return cls(bins=bins, shares=(counts / (counts.sum() or 1)).tolist())


def decile_cuts(numbers: Floats) -> list[float]:
    """Cuts at the tenths of the known numbers. A value that fills a tenth by itself gets a bin to itself."""
    ordered = np.sort(numbers)
    known = ordered[: ordered.searchsorted(np.nan)]
    if not known.size:
        return []
    count = len(known)
    tenths = known[_TENTHS * count // 10]
    runs = zip(known.searchsorted(tenths).tolist(), known.searchsorted(tenths, side="right").tolist(), strict=True)
    after_heavy = [float(known[end]) for start, end in runs if 10 * (end - start) >= count > end]
    return sorted({*tenths.tolist(), *after_heavy} - {float(known[0])})


def as_dates(days: Floats) -> Any:
    """Days since 1970 as ``datetime64``."""
    return np.rint(days * SECONDS_IN_A_DAY).astype("datetime64[s]")


def check_rising(items: Sequence[Any], name: str) -> None:
    if any(map(operator.ge, items, items[1:])):
        raise ValueError(f"its {name} must rise")
