"""The first pass over Dask blocks: check each one, and learn what they must all agree on."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from dask.sizeof import sizeof

from logitkit.arrays import Array, Floats, Ints
from logitkit.data.dense import centre_of
from logitkit.data.sparse import sparse_centre_of
from logitkit.data.targets import Targets
from logitkit.errors import InputError
from logitkit.inputs.features import Features, read_features
from logitkit.inputs.layout import Layout
from logitkit.inputs.location import require_in_memory
from logitkit.inputs.targets import encode_labels, finite_numbers, read_targets

_MANY_LEVELS = 1000


@dataclass(frozen=True)
class Piece:
    """One block, read on its own: its labels are places among its own `classes`, and its codes among its own levels."""

    features: Features
    classes: Array
    targets: Targets
    is_view: bool  # of a block that the cluster holds, and counts, already

    def __sizeof__(self) -> int:
        return int(sizeof([self.features.codes, self.targets, None if self.is_view else self.features.numbers]))


class Centre(NamedTuple):
    """What one block proposes. A sparse block can shift only its full `columns`; None is all of them."""

    values: Floats
    columns: Ints | None
    weight: float


class Survey(NamedTuple):
    sizes: dict[int, int]  # by block
    dense_entries: int
    sparse_entries: int
    classes: Array
    class_weights: Counter[Any]
    layout: Layout
    centres: list[Centre]


@contextmanager
def naming_block(index: int) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise InputError(f"In block {index} of the Dask collection (rows count from its start): {error}") from None


def categorical_columns(meta: Any) -> Layout:
    """Decided by the declared types, since one block may not show what a column holds."""
    kinds = enumerate(meta.dtypes) if hasattr(meta, "columns") else ()
    places = [at for at, kind in kinds if isinstance(kind, pd.CategoricalDtype) or pd.api.types.is_string_dtype(kind)]
    return Layout(meta.shape[1], levels={place: [] for place in places})


def read_piece(
    declared: Layout, soft_labels: bool, is_persisted: bool, index: int, block: tuple[Any, dict[str, Any]]
) -> Piece | None:
    X, given = block
    if not X.shape[0]:
        return None
    if hasattr(X, "columns"):
        pa.default_memory_pool().release_unused()  # Arrow hoards the buffers of the partitions read before
    with naming_block(index):
        require_in_memory(X, "A fit on Dask")
        features = read_features(X, declared)
        numbers = features.numbers
        if isinstance(numbers, np.ndarray) and not (numbers.flags.forc and numbers.flags.aligned):
            features = replace(features, numbers=numbers.copy("K"))  # once, as every pass would otherwise
        for place, levels in features.layout.levels.items():
            if len(levels) > _MANY_LEVELS:  # too many to wait for the other blocks
                refuse_numbers_as_text(X, place, levels)
        classes, targets = read_targets(given["y"], given.get("sample_weight"), features.n_rows, soft_labels)
        if "offset" in given:  # its shape is checked once the classes are known
            targets = targets._replace(offset=finite_numbers("offset", given["offset"]))
    return Piece(features, classes, targets, is_persisted and features.numbers is X)


def refuse_numbers_as_text(frame: Any, place: int, levels: list[Any]) -> None:
    if not isinstance(frame.dtypes.iloc[place], pd.CategoricalDtype):
        read_features(pd.DataFrame({frame.columns[place]: levels}))


def survey_piece(index: int, piece: Piece | None) -> Survey | None:
    if piece is None:
        return None
    features, X = piece.features, piece.features.numbers
    is_dense = isinstance(X, np.ndarray)
    totals = piece.targets.class_totals(len(piece.classes))
    return Survey(
        sizes={index: features.n_rows},
        dense_entries=X.size if is_dense else 0,
        sparse_entries=features.n_rows * len(features.codes) + (0 if is_dense else X.nnz),
        classes=piece.classes,
        class_weights=Counter(dict(zip(piece.classes.tolist(), totals.tolist(), strict=True))),
        layout=features.layout,
        centres=[_propose_centre(X, piece.targets.weights, float(totals.sum()))] if totals.any() else [],
    )


def _propose_centre(X: Any, weights: Floats, total_weight: float) -> Centre:
    if isinstance(X, np.ndarray):
        return Centre(centre_of(X, weights), None, total_weight)
    values = sparse_centre_of(X, weights)
    return Centre(values[values != 0], np.flatnonzero(values), total_weight)


def merge_surveys(one: Survey, other: Survey) -> Survey:
    if (one.layout.n_features, one.layout.names) != (other.layout.n_features, other.layout.names):
        raise InputError(f"Blocks {min(one.sizes)} and {min(other.sizes)} of X do not have the same columns.")
    levels = {place: _merge_levels(own, other.layout.levels[place]) for place, own in one.layout.levels.items()}
    classes = [one.classes, other.classes]
    if len({part.dtype.kind in "biuf" for part in classes}) > 1:
        classes = [part.astype(object) for part in classes]  # NumPy would turn the numbers into text
    return Survey(
        one.sizes | other.sizes,
        one.dense_entries + other.dense_entries,
        one.sparse_entries + other.sparse_entries,
        encode_labels(np.concatenate(classes))[0],
        one.class_weights + other.class_weights,
        replace(one.layout, levels=levels),
        one.centres + other.centres,
    )


def _merge_levels(one: list[Any], other: list[Any]) -> list[Any]:
    """Declared categories keep their order. Others are sorted as pandas sorts them, wherever the blocks were cut."""
    return one if one == other else list(pd.Categorical(one + other).categories.tolist())


def shared_centre(centres: list[Centre], width: int) -> Floats:
    """The weighted median of the blocks' proposals, in the columns that every block can shift."""
    columns = np.arange(width)
    for centre in centres:
        columns = columns if centre.columns is None else np.intersect1d(columns, centre.columns)
    proposals = np.array(
        [values[columns if own is None else np.searchsorted(own, columns)] for values, own, _ in centres]
    )
    order = np.argsort(proposals, axis=0)
    passed = np.cumsum(np.array([centre.weight for centre in centres])[order], axis=0)
    middles = (passed >= passed[-1] / 2).argmax(axis=0)
    shared = np.zeros(width)
    shared[columns] = np.take_along_axis(proposals, order, axis=0)[middles, np.arange(len(columns))]
    return shared
