"""How each kind of field becomes features. An encoding is learned from training rows, and saved as it is.

Numbers are standardised. Indicators and tf-idf rows already have a natural scale and keep it: giving them unit
variance would lift the penalty from exactly the rare levels and words that need it most.
"""

import math
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator
from scipy import sparse

from logitkit.arrays import Floats, Ints
from logitkit.tables.columns.fields import BLANK, FLAG_SPELLINGS, Bag, FieldName, Levels, Part, Values, positions_in
from logitkit.tables.columns.schema import Positive, Record, Share

MAX_LEVELS = 20_000
MAX_WORDS = 100_000
POOLED = "(rare values)"
_ROWS_PER_SEASON = 40


class _Encoding(Record):
    column: str
    part: Part = "value"

    @property
    def field(self) -> FieldName:
        return FieldName(self.column, self.part)

    @property
    def title(self) -> str:
        return self.column if self.part in ("value", "time") else f"{self.column} ({self.part})"


class NumberEncoding(_Encoding):
    """``(x - mean) / scale``, with the median for a blank, and then an indicator if training had blanks."""

    kind: Literal["number"] = "number"
    median: float
    mean: float
    scale: Positive
    low: float
    high: float
    whole: bool
    blank_share: Share

    @classmethod
    def learn(cls, name: FieldName, numbers: Floats) -> Self | None:
        ordered = np.sort(numbers)
        known = ordered[: ordered.searchsorted(np.nan)]
        blanks = len(numbers) - len(known)
        if not known.size or (known[0] == known[-1] and not blanks):
            return None
        median = float(known[(len(known) - 1) // 2] + known[len(known) // 2]) / 2
        offsets = known - median  # exactly zero for a constant, as they are for the blanks
        shift = float(offsets.sum()) / len(numbers)
        squares = float(np.square(offsets - shift).sum()) + blanks * shift**2
        return cls(
            column=name.column,
            part=name.part,
            median=median,
            mean=median + shift,
            scale=math.sqrt(squares / len(numbers)) or 1.0,
            low=float(known[0]),
            high=float(known[-1]),
            whole=bool((known == np.rint(known)).all()),
            blank_share=blanks / len(numbers),
        )

    @property
    def width(self) -> int:
        return 2 if self.blank_share else 1

    def feature_names(self) -> list[str]:
        return [self.column + (" (days since 1970)" if self.part == "time" else ""), f"{self.column} is blank"][
            : self.width
        ]

    def encode(self, numbers: Any) -> Floats:
        blank = np.isnan(numbers)
        if self.part == "time":  # later files lie ever further past the training dates, where no trend was tested
            numbers = np.clip(numbers, self.low, self.high)
        standardised = (np.where(blank, self.median, numbers) - self.mean) / self.scale
        return np.column_stack([standardised, blank]) if self.blank_share else standardised[:, None]


class CategoryEncoding(_Encoding):
    """An indicator for each of `levels`, then one for all the `rare` ones. A level that is in neither gets none."""

    kind: Literal["category"] = "category"
    levels: list[str]
    names: list[str]
    rare: list[str]
    shares: list[Share]

    @model_validator(mode="after")
    def _check(self) -> Self:
        _check_terms(self.levels + self.rare)
        if len(self.names) != len(self.levels) or len(self.shares) != self.width:
            raise ValueError("levels, names and shares differ in length")
        return self

    @classmethod
    def learn(cls, name: FieldName, levels: Levels) -> Self | None:
        counts, n_rows = levels.counts(), len(levels.codes)
        common = _commonest(counts, least=rows_for_own_level(n_rows), most=MAX_LEVELS)
        rare = np.setdiff1d(np.flatnonzero(counts), common)
        sizes = np.append(counts[common], counts[rare].sum()) if rare.size else counts[common]
        if len(sizes) < 2:
            return None
        # Most dates have no season, so a small table is not burdened with dozens of indicators for one.
        seasons = [count for key, count in zip(levels.keys, counts, strict=True) if key and count]
        if name.part != "value" and (len(seasons) < 2 or sum(seasons) < _ROWS_PER_SEASON * len(seasons)):
            return None
        return cls(
            **name._asdict(),
            levels=[levels.keys[index] for index in common],
            names=[levels.names[index] for index in common],
            rare=[levels.keys[index] for index in rare],
            shares=(sizes / n_rows).tolist(),
        )

    @property
    def width(self) -> int:
        return len(self.levels) + bool(self.rare)

    def level_names(self) -> list[str]:
        return [*(name or "(blank)" for name in self.names), POOLED][: self.width]

    def feature_names(self) -> list[str]:
        return [f"{self.title} = {name}" for name in self.level_names()]

    def features_of_keys(self, levels: Levels) -> Ints:
        """The indicator of each distinct key, or -1 where it is new."""
        known, keys = self.levels + self.rare, levels.keys
        for spelling in FLAG_SPELLINGS:
            if len(known) <= 3 and set(known) - {BLANK} == set(spelling):
                alike = {word: spelling[truth] for other in FLAG_SPELLINGS for truth, word in enumerate(other)}
                keys = [alike.get(key, key) for key in keys]
        return np.minimum(positions_in(known, keys), len(self.levels))

    def encode(self, levels: Any) -> Any:
        features = self.features_of_keys(levels)[levels.codes]
        seen = features >= 0
        starts = np.zeros(len(features) + 1, np.int32)
        np.cumsum(seen, out=starts[1:])
        return sparse.csr_array((np.ones(starts[-1]), features[seen], starts), shape=(len(features), self.width))


class WordEncoding(_Encoding):
    """tf-idf of the words found in two rows or more: ``(1 + log(count)) * idf``, with each row scaled to length 1."""

    kind: Literal["words"] = "words"
    words: list[str]
    idf: list[Positive]
    shares: list[Share]
    typical_length: Positive

    @model_validator(mode="after")
    def _check(self) -> Self:
        _check_terms(self.words, self.idf, self.shares)
        return self

    @classmethod
    def learn(cls, name: FieldName, bag: Bag) -> Self | None:
        n_rows = bag.matrix.shape[0]
        rows_with = np.bincount(bag.matrix.indices, minlength=len(bag.terms))
        kept = _commonest(rows_with, least=2, most=MAX_WORDS)
        if not kept.size:
            return None
        idf = 1 + np.log((1 + n_rows) / (1 + rows_with[kept]))
        return cls(
            **name._asdict(),
            words=[bag.terms[index] for index in kept],
            idf=idf.tolist(),
            shares=(rows_with[kept] / n_rows).tolist(),
            typical_length=float(
                np.sqrt(np.sum(rows_with[kept] * idf**2) / np.count_nonzero(np.diff(bag.matrix.indptr)))
            ),
        )

    @property
    def width(self) -> int:
        return len(self.words)

    def feature_names(self) -> list[str]:
        return [f"{self.column} has '{word}'" for word in self.words]

    def encode(self, bag: Any) -> Any:
        matrix = _select(bag, self.words)
        matrix.data = (1 + np.log(matrix.data)) * np.array(self.idf)[matrix.indices]
        lengths = np.sqrt(matrix.power(2) @ np.ones(self.width))
        matrix.data /= np.repeat(lengths, np.diff(matrix.indptr))
        return matrix


class SparseEncoding(_Encoding):
    """A LIBSVM file's features, each divided by its scale. They are not centred, so they stay sparse."""

    kind: Literal["sparse"] = "sparse"
    indices: list[int]
    scales: list[Positive]
    deviations: list[float]

    @model_validator(mode="after")
    def _check(self) -> Self:
        _check_terms(self.indices, self.scales, self.deviations)
        return self

    @classmethod
    def learn(cls, name: FieldName, bag: Bag) -> Self | None:
        n_rows, (columns, values) = bag.matrix.shape[0], (bag.matrix.indices, bag.matrix.data)
        entries, sums, squares = (np.bincount(columns, terms, len(bag.terms)) for terms in (None, values, values**2))
        means = sums / n_rows
        spread = np.bincount(columns, (values - means[columns]) ** 2, len(means)) + (n_rows - entries) * means**2
        deviations = np.sqrt(spread / n_rows)
        # An indicator, or a feature that is mostly zero, is measured by its typical entry.
        is_measurement = (2 * entries > n_rows) & (sums**2 < (1 - 1e-12) * entries * squares)
        scales = np.where(is_measurement, deviations, np.sqrt(squares / np.maximum(entries, 1)))
        kept = np.flatnonzero((deviations > 1e-12 * np.abs(means)) & (scales > 0))
        if not kept.size:
            return None
        return cls(
            **name._asdict(),
            indices=[bag.terms[index] for index in kept],
            scales=scales[kept].tolist(),
            deviations=deviations[kept].tolist(),
        )

    @property
    def width(self) -> int:
        return len(self.indices)

    def feature_names(self) -> list[str]:
        return [f"feature {index}" for index in self.indices]

    def encode(self, bag: Any) -> Any:
        matrix = _select(bag, self.indices)
        matrix.data /= np.array(self.scales)[matrix.indices]
        return matrix


Encoding = Annotated[NumberEncoding | CategoryEncoding | WordEncoding | SparseEncoding, Field(discriminator="kind")]


def learn_encoding(name: FieldName, values: Values) -> Encoding | None:
    """The encoding that suits a field, or None if these rows show nothing to learn from."""
    if isinstance(values, Levels):
        return CategoryEncoding.learn(name, values)
    if isinstance(values, Bag):
        is_words = any(isinstance(term, str) for term in values.terms[:1])
        return WordEncoding.learn(name, values) if is_words else SparseEncoding.learn(name, values)
    return NumberEncoding.learn(name, values)


def rows_for_own_level(n_rows: int) -> int:
    """A level in fewer rows than this is pooled with the other rare ones."""
    return min(5, max(2, n_rows // 100))


def _commonest(counts: Ints, least: int, most: int) -> Ints:
    """The positions, in order, of at most `most` counts that reach `least`."""
    enough = np.flatnonzero(counts >= least)
    return np.sort(enough[np.argsort(-counts[enough], kind="stable")[:most]])


def _select(bag: Bag, terms: list[Any]) -> Any:
    """A new matrix with a column for each of `terms`. Its sorted indices fix the order of every later sum."""
    columns = positions_in(terms, bag.terms)[bag.matrix.indices]
    known = columns >= 0
    starts = np.concatenate([[0], np.cumsum(known)])[bag.matrix.indptr].astype(bag.matrix.indptr.dtype)
    matrix = sparse.csr_array((bag.matrix.data[known], columns[known], starts), shape=(len(starts) - 1, len(terms)))
    matrix.sort_indices()
    return matrix


def _check_terms(terms: list[Any], *companions: list[float]) -> None:
    if not terms or len(set(terms)) != len(terms):
        raise ValueError("its terms must be distinct, and at least one")
    if any(len(companion) != len(terms) for companion in companions):
        raise ValueError("its lists differ in length")
