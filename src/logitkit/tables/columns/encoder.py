"""All of a model's encodings side by side, and the linear model over them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
from scipy import sparse, special

from logitkit.arrays import Floats
from logitkit.tables.columns.encodings import CategoryEncoding, Encoding, learn_encoding
from logitkit.tables.columns.fields import Fields


@dataclass(frozen=True)
class Encoder:
    """Turns parsed rows into features. It pickles, and a row's features never depend on the rest of its batch."""

    encodings: Sequence[Encoding]

    @classmethod
    def learn(cls, fields: Fields) -> "Encoder":
        """Learn medians, scales, levels and vocabularies from these rows alone."""
        learned = (learn_encoding(name, values) for name, values in fields.values.items())
        return cls([encoding for encoding in learned if encoding is not None])

    @property
    def width(self) -> int:
        return sum(encoding.width for encoding in self.encodings)

    def spans(self) -> Iterator[tuple[Encoding, slice]]:
        """Each encoding, with the features that it fills."""
        start = 0
        for encoding in self.encodings:
            yield encoding, slice(start, start + encoding.width)
            start += encoding.width

    def feature_names(self) -> list[str]:
        return [name for encoding in self.encodings for name in encoding.feature_names()]

    def encode(self, fields: Fields, dense: bool = False) -> Any:
        """The features, as a CSR array or a dense one."""
        blocks = ((encoding.encode(fields.values[encoding.field]), span) for encoding, span in self.spans())
        if dense or not self.encodings:
            matrix = np.empty((fields.n_rows, self.width), order="F")
            for block, span in blocks:
                matrix[:, span] = block if isinstance(block, np.ndarray) else block.toarray()
            return matrix if dense else sparse.csr_array(matrix)
        parts: list[Any] = []
        for is_sparse, run in groupby((block for block, _ in blocks), sparse.issparse):
            alike = list(run)
            parts += alike if is_sparse else [_as_csr(np.hstack(alike))]
        matrix = sparse.hstack(parts, format="csr")
        matrix.eliminate_zeros()
        return matrix

    def centred(self, coef: Floats, intercept: Floats) -> "LinearModel":
        """The same fit, with each category's effects averaging zero over the training rows.

        Every training row has exactly one indicator of a category, so moving the average into the intercept changes
        none of their scores. A new level has no indicator, and so gets the average effect.
        """
        coef, intercept = coef.copy(), intercept.copy()
        for encoding, span in self.spans():
            if isinstance(encoding, CategoryEncoding):
                average = coef[:, span] @ np.array(encoding.shares)
                coef[:, span] -= average[:, None]
                intercept += average
        return LinearModel(self, coef, intercept)


@dataclass(frozen=True)
class LinearModel:
    """`coef` is (outputs, features). Two classes have one output: the log-odds of the second."""

    encoder: Encoder
    coef: Floats
    intercept: Floats

    def scores(self, features: Any) -> Floats:
        """(rows, outputs). A CSR product sums each row on its own, so the bits do not depend on the batch."""
        return np.asarray(features @ self.coef.T + self.intercept)

    def probabilities(self, features: Any) -> Floats:
        scores = self.scores(features)
        if scores.shape[1] == 1:
            return np.asarray(special.expit(np.hstack([-scores, scores])))
        return np.asarray(special.softmax(scores, axis=1))

    def contrasts(self) -> Floats:
        """The coefficients, with what all classes share taken out, as only differences between classes matter."""
        return self.coef if len(self.coef) == 1 else np.asarray(self.coef - self.coef.mean(axis=0))


def _as_csr(block: Floats) -> Any:
    rows, width = block.shape
    index = np.int32 if block.size < 2**31 else np.int64
    columns, starts = np.tile(np.arange(width, dtype=index), rows), np.arange(rows + 1, dtype=index) * width
    return sparse.csr_array((block.ravel(), columns, starts), shape=block.shape)
