"""Fields with many terms, of which a row has a few: the words of a text, and a LIBSVM file's features."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Literal, NoReturn, Self

import numpy as np
import pyarrow as pa
from pydantic import model_validator
from scipy import sparse

from logitkit.arrays import Floats, Ints, commonest
from logitkit.errors import InputError, option
from logitkit.tables.columns.bins import Distribution, TermBins
from logitkit.tables.columns.drivers import (
    MOST_EFFECTS,
    Driver,
    DriverEffect,
    each_step,
    effect_sizes,
    round_step,
    strongest,
    total_size,
)
from logitkit.tables.columns.encodings.base import FieldEncoding, check_terms
from logitkit.tables.columns.fields import Bag, FieldName, Fields, positions_in
from logitkit.tables.columns.schema import Positive, Share
from logitkit.tables.reading import Table, shown

MAX_WORDS = 100_000
_MOST_SPARSE_DRIVERS = 50
_WATCHED_TERMS = 20
_ROUNDING = 1e-12


class BagEncoding(FieldEncoding):
    """A feature for each term. It has no picture, no export and no scorecard."""

    is_one_reason: ClassVar[bool] = False
    binned_as: ClassVar[str] = "terms"

    @abstractmethod
    def refusal(self) -> str:
        """Why the encoding cannot leave logitkit, and what to do."""

    def reasons(self, table: Table, rows: Ints, features: Ints) -> pa.Array:
        return pa.array(self.feature_names(), pa.string()).take(features)

    def effect(self, coef: Floats, errors: Floats | None, classes: Sequence[Any]) -> None:
        return None

    def exported(self, coef: Floats) -> NoReturn:
        raise InputError(self.refusal())

    def ranges(self, fields: Fields, coef: Floats, weights: Floats) -> NoReturn:
        raise InputError(self.refusal())

    def distribution(self, values: Any, weights: Floats | None) -> Distribution:
        uses = np.bincount(values.matrix.indices, minlength=len(values.terms))
        terms = [values.terms[position] for position in commonest(uses, least=1, most=_WATCHED_TERMS)]
        return Distribution.of(TermBins(column=self.column, terms=terms), values, weights)


class WordEncoding(BagEncoding):
    """tf-idf of the words found in two rows or more: ``(1 + log(count)) * idf``, with each row scaled to length 1."""

    suits: ClassVar[frozenset[tuple[str, str]]] = frozenset({("text", "value")})
    blank_note: ClassVar[str] = "Those have no words."

    kind: Literal["words"] = "words"
    words: list[str]
    idf: list[Positive]
    shares: list[Share]
    typical_length: Positive

    @model_validator(mode="after")
    def _check(self) -> Self:
        check_terms(self.words, self.idf, self.shares)
        return self

    @classmethod
    def learn(cls, name: FieldName, bag: Bag) -> Self | None:
        n_rows = bag.matrix.shape[0]
        rows_with = np.bincount(bag.matrix.indices, minlength=len(bag.terms))
        kept = commonest(rows_with, least=2, most=MAX_WORDS)
        if not kept.size:
            return None
        idf = 1 + np.log((1 + n_rows) / (1 + rows_with[kept]))
        texts = np.count_nonzero(np.diff(bag.matrix.indptr))
        return cls(
            **name._asdict(),
            words=[bag.terms[position] for position in kept],
            idf=idf.tolist(),
            shares=(rows_with[kept] / n_rows).tolist(),
            typical_length=float(np.sqrt(np.sum(rows_with[kept] * idf**2) / texts)),
        )

    @property
    def width(self) -> int:
        return len(self.words)

    def feature_names(self) -> list[str]:
        return [f"{self.column} has '{word}'" for word in self.words]

    def encode(self, values: Any) -> Any:
        matrix = _select(values, self.words)
        matrix.data = (1 + np.log(matrix.data)) * np.array(self.idf)[matrix.indices]
        lengths = np.sqrt(matrix.power(2) @ np.ones(self.width))
        matrix.data /= np.repeat(lengths, np.diff(matrix.indptr))
        return matrix

    def drivers(self, coef: Floats) -> list[Driver]:
        """The effect of one use of a word, in a text of typical length."""
        shares = np.array(self.shares)
        per_use = coef * np.minimum(np.array(self.idf) / self.typical_length, 1)
        effects = [
            DriverEffect(f"has '{self.words[position]}'", per_use[:, position])
            for position in strongest(per_use, shares, 2 * MOST_EFFECTS)
        ]
        return [Driver(self.column, total_size(per_use * np.sqrt(shares * (1 - shares))), effects)]

    def refusal(self) -> str:
        return (
            f"Column {shown(self.column)} is text, and SQL, ONNX and a scorecard cannot weigh its words as the model "
            f"does. Fit again with {option('ignore', [self.column])}, or score with logitkit itself."
        )


class SparseEncoding(BagEncoding):
    """A LIBSVM file's features, each divided by its scale. They are not centred, so they stay sparse."""

    suits: ClassVar[frozenset[tuple[str, str]]] = frozenset({("numeric", "value")})
    reads_libsvm: ClassVar[bool] = True

    kind: Literal["sparse"] = "sparse"
    indices: list[int]
    scales: list[Positive]
    deviations: list[float]

    @model_validator(mode="after")
    def _check(self) -> Self:
        check_terms(self.indices, self.scales, self.deviations)
        return self

    @classmethod
    def learn(cls, name: FieldName, bag: Bag) -> Self | None:
        n_rows = bag.matrix.shape[0]
        columns = bag.matrix.indices
        values = bag.matrix.data
        entries, sums, squares = (np.bincount(columns, terms, len(bag.terms)) for terms in (None, values, values**2))
        means = sums / n_rows
        spread = np.bincount(columns, (values - means[columns]) ** 2, len(means)) + (n_rows - entries) * means**2
        deviations = np.sqrt(spread / n_rows)
        # An indicator, or a feature that is mostly zero, is measured by its typical entry.
        is_measurement = (2 * entries > n_rows) & (sums**2 < (1 - _ROUNDING) * entries * squares)
        scales = np.where(is_measurement, deviations, np.sqrt(squares / np.maximum(entries, 1)))
        kept = np.flatnonzero((deviations > _ROUNDING * np.abs(means)) & (scales > 0))
        if not kept.size:
            return None
        return cls(
            **name._asdict(),
            indices=[bag.terms[position] for position in kept],
            scales=scales[kept].tolist(),
            deviations=deviations[kept].tolist(),
        )

    @property
    def width(self) -> int:
        return len(self.indices)

    def feature_names(self) -> list[str]:
        return [f"feature {index}" for index in self.indices]

    def encode(self, values: Any) -> Any:
        matrix = _select(values, self.indices)
        matrix.data /= np.array(self.scales)[matrix.indices]
        return matrix

    def drivers(self, coef: Floats) -> list[Driver]:
        """The strongest features each count as a column."""
        per_unit = coef / self.scales
        weights = effect_sizes(per_unit * self.deviations)
        names = self.feature_names()
        drivers = []
        for position in np.argsort(-weights, kind="stable")[:_MOST_SPARSE_DRIVERS]:
            effect = each_step(per_unit[:, position], round_step(self.scales[position]))
            drivers.append(Driver(names[position], float(weights[position]), [effect]))
        return drivers

    def in_data_units(self, coef: Floats) -> tuple[Floats, Floats]:
        return coef / self.scales, np.zeros(len(coef))

    def refusal(self) -> str:
        return (
            "The model was fitted on a LIBSVM file, whose features are not named columns, so it has no SQL, ONNX or "
            "scorecard. Take its weights from Model.coef_table(), or fit it on a table."
        )


def _select(bag: Bag, terms: list[Any]) -> Any:
    """A new matrix with a column for each of `terms`. Its sorted indices fix the order of every later sum."""
    columns = positions_in(terms, bag.terms)[bag.matrix.indices]
    is_known = columns >= 0
    starts = np.concatenate([[0], np.cumsum(is_known)])[bag.matrix.indptr].astype(bag.matrix.indptr.dtype)
    parts = bag.matrix.data[is_known], columns[is_known], starts
    matrix = sparse.csr_array(parts, shape=(len(starts) - 1, len(terms)))
    matrix.sort_indices()
    return matrix
