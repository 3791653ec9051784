"""Each row's strongest contributions.

A contribution is a term of the row's log-odds, beside a row with average numbers, average categories and no words.
"""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from logitkit.arrays import Ints
from logitkit.tables.columns.encoder import Encoder, LinearModel
from logitkit.tables.columns.encodings import CategoryEncoding, NumberEncoding
from logitkit.tables.reading import Table

_CELL_WIDTH = 80


def explain_rows(linear: LinearModel, table: Table, features: Any, predicted: Ints, count: int) -> dict[str, pa.Array]:
    """The columns `reason_1`, `effect_1`, ... Effects are towards the positive class, or the predicted of three."""
    terms = _contributions(linear, features, predicted)
    lengths = np.diff(terms.indptr)
    strongest_first = np.lexsort((-np.abs(terms.data), np.repeat(np.arange(table.n_rows), lengths)))
    columns = {}
    for rank in range(count):
        rows = np.flatnonzero(lengths > rank)
        entries = strongest_first[terms.indptr[rows] + rank]
        slots = pa.array(np.cumsum(lengths > rank) - 1, mask=lengths <= rank)
        columns[f"reason_{rank + 1}"] = _reasons(linear.encoder, table, rows, terms.indices[entries]).take(slots)
        columns[f"effect_{rank + 1}"] = pa.array(terms.data[entries].round(4) + 0.0).take(slots)
    return columns


def _contributions(linear: LinearModel, features: Any, predicted: Ints) -> Any:
    """Value times coefficient. A number and its blank indicator are one term, filed under the first."""
    coef = linear.contrasts()
    output = np.repeat(predicted, np.diff(features.indptr)) if len(coef) > 1 else 0
    term_of_feature = np.arange(linear.encoder.width, dtype=features.indices.dtype)
    for encoding, span in linear.encoder.spans():
        if isinstance(encoding, NumberEncoding):
            term_of_feature[span] = span.start
    parts = features.data * coef[output, features.indices], term_of_feature[features.indices], features.indptr.copy()
    terms = sparse.csr_array(parts, shape=features.shape)
    terms.sum_duplicates()
    terms.eliminate_zeros()
    return terms


def _reasons(encoder: Encoder, table: Table, rows: Ints, features: Ints) -> pa.Array:
    pieces, places = [pa.array([], pa.string())], [np.empty(0, np.intp)]
    for encoding, span in encoder.spans():
        mine = np.flatnonzero((features >= span.start) & (features < span.stop))
        if not mine.size:
            continue
        if isinstance(encoding, NumberEncoding | CategoryEncoding):
            cells = table.column(encoding.column).text().take(rows[mine]).fill_null("(blank)")
            pieces.append(
                pc.binary_join_element_wise(encoding.title, pc.utf8_slice_codeunits(cells, 0, _CELL_WIDTH), " = ")
            )
        else:
            pieces.append(pa.array(encoding.feature_names(), pa.string()).take(features[mine] - span.start))
        places.append(mine)
    return pa.concat_arrays(pieces).take(np.argsort(np.concatenate(places)))
