"""What a sample can miss, counted over every row: rare levels, blanks and extremes."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from logitkit.arrays import Bools, Floats, Ints
from logitkit.tables.columns.encoder import Encoder
from logitkit.tables.columns.encodings import CategoryEncoding, Encoding, NumberEncoding, learn_encoding
from logitkit.tables.columns.fields import BLANK, FieldName, Fields, Levels, Values
from logitkit.tables.columns.schema import ColumnRole
from logitkit.tables.reading import shown
from logitkit.tables.training.examples import EXTREME


class Batch(NamedTuple):
    """Some labelled rows, parsed."""

    fields: Fields
    y: Ints
    is_held_out: Bools


class _Range(NamedTuple):
    low: float
    high: float
    blanks: int
    whole: bool

    def merged(self, other: "_Range") -> "_Range":
        low, high = min(self.low, other.low), max(self.high, other.high)
        return _Range(low, high, self.blanks + other.blanks, self.whole and other.whole)


@dataclass(frozen=True)
class _CountedLevels(Levels):
    """Levels of rows that are not at hand: `codes` has only their number."""

    rows: Ints

    def counts(self) -> Ints:
        return self.rows


@dataclass
class Census:
    classes: Ints  # rows of each
    ranges: dict[FieldName, _Range]
    spellings: dict[FieldName, Counter[tuple[str, str]]]  # rows, by key and name

    @classmethod
    def of(cls, fields: Fields, y: Ints, n_classes: int) -> "Census":
        census = cls(np.bincount(y, minlength=n_classes), {}, {})
        for name, values in fields.values.items():
            if isinstance(values, Levels):
                counts = zip(values.keys, values.names, values.counts().tolist(), strict=True)
                census.spellings[name] = Counter({(key, spelling): rows for key, spelling, rows in counts if rows})
            elif isinstance(values, np.ndarray):
                known = values[~np.isnan(values)]
                low, high = float(known.min(initial=np.inf)), float(known.max(initial=-np.inf))
                census.ranges[name] = _Range(low, high, len(y) - len(known), bool((known == np.rint(known)).all()))
        return census

    @property
    def rows(self) -> int:
        return int(self.classes.sum())

    def add(self, other: "Census") -> "Census":
        """In place, so that the time spent follows `other`'s levels and not all those seen so far."""
        self.classes = self.classes + other.classes
        for name, span in other.ranges.items():
            self.ranges[name] = self.ranges[name].merged(span) if name in self.ranges else span
        for name, counts in other.spellings.items():
            self.spellings.setdefault(name, Counter()).update(counts)
        return self

    def encoder(self, sample: Fields) -> Encoder:
        """Levels and blanks are these rows' own. Medians, scales and words are those of `sample`, drawn from them."""
        learned = (self._encoding(name, values) for name, values in sample.values.items())
        return Encoder([encoding for encoding in learned if encoding is not None])

    def role(self, column: ColumnRole) -> ColumnRole:
        """With the share of blanks that later files are compared with."""
        name = FieldName(column.name, "time" if column.role == "date" else "value")
        if name in self.ranges:
            return column.model_copy(update={"blank_share": self.ranges[name].blanks / self.rows})
        if name in self.spellings:
            blanks = sum(rows for (key, _), rows in self.spellings[name].items() if key == BLANK)
            return column.model_copy(update={"blank_share": blanks / self.rows})
        return column

    def missed_extremes(self, sample: Fields) -> Iterator[str]:
        """Warn of a code such as 999999 that `sample`, which warns of its own, does not have."""
        for name, numbers in sample.values.items():
            if name.part == "value" and isinstance(numbers, np.ndarray) and not np.isnan(numbers).all():
                least, low, high, most = np.nanquantile(numbers, [0, 0.02, 0.98, 1], method="nearest")
                span, limit = self.ranges[name], EXTREME * (high - low)
                beyond, value = max((low - span.low, span.low), (span.high - high, span.high))
                if limit > 0 and max(low - least, most - high) <= limit < beyond:
                    yield (
                        f"Column {shown(name.column)} has the value {value:.15g}, which is far beyond its others and "
                        "may drown them. If it is a code, use --missing."
                    )

    def _encoding(self, name: FieldName, sample: Values) -> Encoding | None:
        if isinstance(sample, Levels):
            totals: Counter[str] = Counter()
            names = {}
            for (key, spelling), rows in reversed(self.spellings[name].most_common()):
                totals[key] += rows
                names[key] = spelling
            keys = sorted(totals) if name.part == "value" else [key for key in sample.keys if key in totals]
            counts = np.array([totals[key] for key in keys])
            codes = np.broadcast_to(0, self.rows)
            return CategoryEncoding.learn(name, _CountedLevels(codes, keys, [names[key] for key in keys], counts))
        return self._number_encoding(name, sample) if isinstance(sample, np.ndarray) else learn_encoding(name, sample)

    def _number_encoding(self, name: FieldName, sample: Floats) -> NumberEncoding | None:
        low, high, blanks, whole = self.ranges[name]
        if low > high:
            return None
        missed = [low, high, np.nan][: 3 if blanks else 2]
        encoding = NumberEncoding.learn(name, sample) or NumberEncoding.learn(name, np.append(sample, missed))
        counted = {"low": low, "high": high, "whole": whole, "blank_share": blanks / self.rows}
        return encoding and encoding.model_copy(update=counted)


def count_rows(n_classes: int, batches: Iterable[Batch]) -> tuple[Census, Census]:
    """The rows that are not held out, and those that are."""
    sides = _empty(n_classes), _empty(n_classes)
    for fields, y, is_held_out in batches:
        for census, rows in zip(sides, map(np.flatnonzero, (~is_held_out, is_held_out)), strict=True):
            census.add(Census.of(fields.take(rows), y[rows], n_classes))
    return sides


def merged(one: Census, other: Census) -> Census:
    return _empty(len(one.classes)).add(one).add(other)


def merge_sides(one: tuple[Census, Census], other: tuple[Census, Census]) -> tuple[Census, Census]:
    return merged(one[0], other[0]), merged(one[1], other[1])


def _empty(n_classes: int) -> Census:
    return Census(np.zeros(n_classes, np.int64), {}, {})
