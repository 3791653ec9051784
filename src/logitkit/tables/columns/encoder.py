"""All of a model's encodings side by side, and the model that is linear in their features."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy import sparse

from logitkit.arrays import Floats
from logitkit.estimators.probabilities import probabilities
from logitkit.tables.columns.encodings import Encoding, learn_encoding
from logitkit.tables.columns.fields import Fields

_DENSE_FEATURES_A_COLUMN = 2


@dataclass(frozen=True)
class Encoder:
    """Turns parsed rows into features. It pickles, and a row's features never depend on the rest of its batch."""

    encodings: Sequence[Encoding]

    @classmethod
    def learn(cls, fields: Fields, least_rows: int | None = None) -> "Encoder":
        """Learn a linear model's medians, scales, levels and vocabularies from these rows alone.

        The levels of fewer than `least_rows` rows are pooled. By default that follows from the number of rows.
        """
        learned = (learn_encoding(name, values, least_rows) for name, values in fields.values.items())
        return cls([encoding for encoding in learned if encoding is not None])

    @property
    def width(self) -> int:
        return sum(encoding.width for encoding in self.encodings)

    @property
    def columns(self) -> list[str]:
        """The columns that it reads, each once."""
        return list(dict.fromkeys(column for encoding in self.encodings for column in encoding.columns))

    @property
    def suits_dense(self) -> bool:
        """Whether so many of the features are set in each row that a dense matrix is the faster."""
        is_narrow = self.width <= _DENSE_FEATURES_A_COLUMN * len(self.encodings)
        return is_narrow and all(encoding.may_be_dense for encoding in self.encodings)

    def spans(self) -> Iterator[tuple[Encoding, slice]]:
        """Each encoding, with the features that it fills."""
        start = 0
        for encoding in self.encodings:
            stop = start + encoding.width
            yield encoding, slice(start, stop)
            start = stop

    def level_spans(self) -> list[slice]:
        """The features of each category, exactly one of which is set in each training row."""
        return [span for encoding, span in self.spans() if encoding.has_levels]

    def feature_names(self) -> list[str]:
        return [name for encoding in self.encodings for name in encoding.feature_names()]

    def encode(self, fields: Fields, dense: bool = False) -> Any:
        """The features, as a CSR array or a dense one."""
        if dense or not self.encodings:
            matrix = self._filled(fields, order="F")
            return matrix if dense else sparse.csr_array(matrix)
        parts = []
        for is_dense, run in groupby(self.encodings, attrgetter("is_dense")):
            if is_dense:
                parts.append(_as_csr(Encoder(list(run))._filled(fields, order="C")))
            else:
                parts += [encoding.features(fields) for encoding in run]
        is_one_run = len(parts) == 1 and is_dense
        matrix = parts[0] if is_one_run else sparse.hstack(parts, format="csr")
        matrix.eliminate_zeros()
        return matrix

    def _filled(self, fields: Fields, order: Literal["C", "F"]) -> Floats:
        matrix = np.empty((fields.n_rows, self.width), order=order)
        for encoding, span in self.spans():
            block = encoding.features(fields)
            matrix[:, span] = block if encoding.is_dense else block.toarray()
        return matrix

    def centred(self, coef: Floats, intercept: Floats) -> "LinearModel":
        """The same fit, with each category's effects averaging zero over the training rows."""
        coef = coef.copy()
        intercept = intercept.copy()
        for encoding, span in self.spans():
            if encoding.has_levels:
                average = encoding.average_effect(coef[:, span])
                coef[:, span] -= average[:, None]
                intercept += average
        return LinearModel(self, coef, intercept)


class FittedTerm(NamedTuple):
    """An encoding with its coefficients, and their standard errors if they are known."""

    encoding: Encoding
    coef: Floats
    errors: Floats | None


@dataclass(frozen=True)
class LinearModel:
    """`coef` is (outputs, features), as are their `errors`. Two classes have one output: the second's log-odds.

    The additive model is one too. Its curves and pairs are in its features.
    """

    encoder: Encoder
    coef: Floats
    intercept: Floats
    errors: Floats | None = None

    def scores(self, features: Any) -> Floats:
        """(rows, outputs). A CSR product sums each row on its own, so the bits do not depend on the batch."""
        return np.asarray(features @ self.coef.T + self.intercept)

    def probabilities(self, features: Any) -> Floats:
        return probabilities(self.scores(features))

    def contrasts(self) -> "LinearModel":
        """The same model, with what all classes share taken out, as only differences between classes matter."""
        if len(self.coef) == 1:
            return self
        coef = self.coef - self.coef.mean(axis=0)
        return LinearModel(self.encoder, coef, self.intercept - self.intercept.mean(), self.errors)

    def terms(self) -> Iterator[FittedTerm]:
        for encoding, span in self.encoder.spans():
            yield FittedTerm(encoding, self.coef[:, span], None if self.errors is None else self.errors[:, span])

    def without_idle_terms(self) -> "LinearModel":
        """The same scores from fewer columns: a term whose coefficients are all zero is left out."""
        is_active = np.asarray(self.coef.any(axis=0))
        is_kept = np.zeros(len(is_active), dtype=bool)
        encodings = []
        for encoding, span in self.encoder.spans():
            if np.count_nonzero(is_active[span]):
                is_kept[span] = True
                encodings.append(encoding)
        errors = None if self.errors is None else self.errors[:, is_kept]
        return LinearModel(Encoder(encodings), self.coef[:, is_kept], self.intercept, errors)


def _as_csr(block: Floats) -> Any:
    rows, width = block.shape
    index_type = np.int32 if block.size < 2**31 else np.int64
    columns = np.tile(np.arange(width, dtype=index_type), rows)
    starts = np.arange(rows + 1, dtype=index_type) * width
    return sparse.csr_array((block.ravel(), columns, starts), shape=block.shape)
