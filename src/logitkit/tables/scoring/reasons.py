"""Each row's reasons: the terms of its log-odds, beside a row with average values and no words."""

from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from logitkit.arrays import Ints
from logitkit.tables.columns.encoder import Encoder, LinearModel
from logitkit.tables.reading import Table

_DECIMALS = 4


def explain_rows(linear: LinearModel, table: Table, features: Any, predicted: Ints, count: int) -> dict[str, pa.Array]:
    """The columns `reason_1`, `effect_1`, ..., largest first.

    A flagged row has only the terms that raised its risk, and a row of three or more classes those that favoured its
    class, so that each can be given as a reason for the decision. A row that is not flagged has terms of both signs.
    """
    terms = _contributions(linear, features, predicted)
    needs_reasons_for = np.ones(table.n_rows, dtype=bool) if len(linear.coef) > 1 else predicted == 1
    is_against = terms.data.round(_DECIMALS) <= 0
    terms.data[is_against & np.repeat(needs_reasons_for, np.diff(terms.indptr))] = 0
    terms.eliminate_zeros()

    lengths = np.diff(terms.indptr)
    strongest_first = np.lexsort((-np.abs(terms.data), np.repeat(np.arange(table.n_rows), lengths)))
    columns = {}
    for rank in range(count):
        rows = np.flatnonzero(lengths > rank)
        entries = strongest_first[terms.indptr[rows] + rank]
        slots = pa.array(np.cumsum(lengths > rank) - 1, mask=lengths <= rank)
        columns[f"reason_{rank + 1}"] = _reasons(linear.encoder, table, rows, terms.indices[entries]).take(slots)
        effects = terms.data[entries].round(_DECIMALS) + 0.0  # adding zero turns -0.0 into 0.0
        columns[f"effect_{rank + 1}"] = pa.array(effects).take(slots)
    return columns


def _contributions(linear: LinearModel, features: Any, predicted: Ints) -> Any:
    """Value times coefficient. Features that make one reason are added up, and filed under the first of them."""
    coef = linear.contrasts().coef
    output = np.repeat(predicted, np.diff(features.indptr)) if len(coef) > 1 else 0
    reason_of_feature = np.arange(linear.encoder.width, dtype=features.indices.dtype)
    for encoding, span in linear.encoder.spans():
        if encoding.is_one_reason:
            reason_of_feature[span] = span.start
    effects = features.data * coef[output, features.indices]
    parts = effects, reason_of_feature[features.indices], features.indptr.copy()
    terms = sparse.csr_array(parts, shape=features.shape)
    terms.sum_duplicates()
    return terms


def _reasons(encoder: Encoder, table: Table, rows: Ints, features: Ints) -> pa.Array:
    pieces = [pa.array([], pa.string())]
    places = [np.empty(0, np.intp)]
    for encoding, span in encoder.spans():
        own = np.flatnonzero((features >= span.start) & (features < span.stop))
        if own.size:
            pieces.append(encoding.reasons(table, rows[own], features[own] - span.start))
            places.append(own)
    return pa.concat_arrays(pieces).take(np.argsort(np.concatenate(places)))
