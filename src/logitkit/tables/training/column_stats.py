"""What a sample can miss, counted over every row: rare levels, blanks and extremes."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from logitkit.arrays import Floats, Ints
from logitkit.tables.columns.encoder import Encoder
from logitkit.tables.columns.encodings import Encoding, NumberEncoding, learn_encoding
from logitkit.tables.columns.fields import BLANK, FieldName, Fields, Levels, Values, is_whole
from logitkit.tables.columns.schema import ColumnRole


class NumberRange(NamedTuple):
    low: float
    high: float
    blanks: int
    is_whole: bool

    @classmethod
    def of(cls, numbers: Floats) -> "NumberRange":
        known = numbers[~np.isnan(numbers)]
        return cls(
            low=float(known.min(initial=np.inf)),
            high=float(known.max(initial=-np.inf)),
            blanks=len(numbers) - len(known),
            is_whole=is_whole(known),
        )

    def merged(self, other: "NumberRange") -> "NumberRange":
        return NumberRange(
            low=min(self.low, other.low),
            high=max(self.high, other.high),
            blanks=self.blanks + other.blanks,
            is_whole=self.is_whole and other.is_whole,
        )


@dataclass(frozen=True)
class _CountedLevels(Levels):
    """Levels of rows that are not at hand: `codes` has only their number."""

    rows: Ints

    def counts(self) -> Ints:
        return self.rows


@dataclass
class ColumnStats:
    """Sums over rows, so those of the parts of a file add up to the whole's."""

    class_totals: Floats  # the weight of each class
    rows: int = 0
    ranges: dict[FieldName, NumberRange] = field(default_factory=dict)
    spellings: dict[FieldName, Counter[tuple[str, str]]] = field(default_factory=dict)  # rows, by key and name

    @classmethod
    def of(cls, fields: Fields, y: Ints, weights: Floats | None, n_classes: int) -> "ColumnStats":
        stats = cls(np.bincount(y, weights, n_classes).astype(np.float64), len(y))
        for name, values in fields.values.items():
            if isinstance(values, Levels):
                counts = zip(values.keys, values.names, values.counts().tolist(), strict=True)
                stats.spellings[name] = Counter({(key, spelling): rows for key, spelling, rows in counts if rows})
            elif isinstance(values, np.ndarray):
                stats.ranges[name] = NumberRange.of(values)
        return stats

    def add(self, other: "ColumnStats") -> None:
        """In place, so that the time spent follows `other`'s levels and not all those seen so far."""
        self.class_totals = self.class_totals + other.class_totals
        self.rows += other.rows
        for name, span in other.ranges.items():
            self.ranges[name] = self.ranges[name].merged(span) if name in self.ranges else span
        for name, counts in other.spellings.items():
            self.spellings.setdefault(name, Counter()).update(counts)

    def merged(self, other: "ColumnStats") -> "ColumnStats":
        both = ColumnStats(np.zeros_like(self.class_totals))
        both.add(self)
        both.add(other)
        return both

    def levels(self, name: FieldName, sample: Levels) -> Levels:
        """A field's levels and their counts. Months and weekdays keep the order that they have in `sample`."""
        totals: Counter[str] = Counter()
        names = {}
        for (key, spelling), rows in reversed(self.spellings[name].most_common()):
            totals[key] += rows
            names[key] = spelling
        keys = sorted(totals) if name.part == "value" else [key for key in sample.keys if key in totals]
        counts = np.array([totals[key] for key in keys])
        return _CountedLevels(np.broadcast_to(0, self.rows), keys, [names[key] for key in keys], counts)

    def number_facts(self, name: FieldName) -> dict[str, Any]:
        """What an encoding of numbers records of all the rows, under its own names."""
        low, high, blanks, are_whole = self.ranges[name]
        return {"low": low, "high": high, "whole": are_whole, "blank_share": blanks / self.rows}

    def encoder(self, sample: Fields) -> Encoder:
        """Levels and blanks are these rows' own. Medians, scales and words are those of `sample`, drawn from them."""
        learned = (self._encoding(name, values) for name, values in sample.values.items())
        return Encoder([encoding for encoding in learned if encoding is not None])

    def recounted(self, column: ColumnRole) -> ColumnRole:
        """A role from a sample, with the blanks and the levels of all the rows."""
        name = FieldName(column.name, "time" if column.role == "date" else "value")
        if name in self.ranges:
            return column.model_copy(update={"blank_share": self.ranges[name].blanks / self.rows})
        if name in self.spellings:
            blanks = sum(rows for (key, _), rows in self.spellings[name].items() if key == BLANK)
            return column.model_copy(update={"blank_share": blanks / self.rows})
        return column

    def count_levels(self, column: ColumnRole) -> int:
        return len({key for key, _ in self.spellings[FieldName(column.name)]} - {BLANK})

    def _encoding(self, name: FieldName, sample: Values) -> Encoding | None:
        if isinstance(sample, Levels):
            return learn_encoding(name, self.levels(name, sample))
        if not isinstance(sample, np.ndarray):
            return learn_encoding(name, sample)
        low, high, blanks, _ = self.ranges[name]
        if low > high:
            return None
        missed = [low, high, np.nan] if blanks else [low, high]
        encoding = NumberEncoding.learn(name, sample) or NumberEncoding.learn(name, np.append(sample, missed))
        return encoding and encoding.model_copy(update=self.number_facts(name))
