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
from logitkit.data.targets import NO_OFFSET, Targets
from logitkit.errors import InputError
from logitkit.inputs.features import Features, Layout, read_features
from logitkit.inputs.location import require_in_memory
from logitkit.inputs.targets import checked_weights, encode_labels, finite_numbers, label_array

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
    level_weights: Counter[tuple[int, Any, Any]]  # by column, level and class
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


def read_piece(declared: Layout, is_persisted: bool, index: int, block: tuple[Any, dict[str, Any]]) -> Piece | None:
    X, given = block
    if not X.shape[0]:
        return None
    if hasattr(X, "columns"):
        pa.default_memory_pool().release_unused()  # Arrow hoards the buffers of the partitions read before
    with naming_block(index):
        require_in_memory(X, "A fit on Dask")
        features = read_features(X, declared)
        if isinstance(numbers := features.numbers, np.ndarray) and not (numbers.flags.forc and numbers.flags.aligned):
            features = replace(features, numbers=numbers.copy("K"))  # once, as every pass would otherwise
        for place, levels in features.layout.levels.items():
            if len(levels) > _MANY_LEVELS:  # too many to wait for the other blocks
                refuse_numbers_as_text(X, place, levels)
        classes, labels = encode_labels(label_array(given["y"], features.n_rows))
        weights = checked_weights(given.get("sample_weight"), features.n_rows)
        offset = finite_numbers("offset", given["offset"]) if "offset" in given else NO_OFFSET
    return Piece(features, classes, Targets(labels, weights, offset), is_persisted and features.numbers is X)


def refuse_numbers_as_text(frame: Any, place: int, levels: list[Any]) -> None:
    if not isinstance(frame.dtypes.iloc[place], pd.CategoricalDtype):
        read_features(pd.DataFrame({frame.columns[place]: levels}))


def survey_piece(index: int, piece: Piece | None) -> Survey | None:
    if piece is None:
        return None
    features, (labels, weights, *_), classes = piece.features, piece.targets, piece.classes.tolist()
    X, optional_weights = features.numbers, weights if weights.size else None
    totals = np.bincount(labels, optional_weights, len(classes))
    level_weights: Counter[tuple[int, Any, Any]] = Counter()
    for place, codes in features.codes.items():
        levels = features.layout.levels[place]
        cells, pairs = pd.factorize(codes.astype(np.int64) * len(classes) + labels)
        sums: list[Any] = np.bincount(cells, optional_weights).tolist()
        for pair, weight in zip(pairs.tolist(), sums, strict=True):
            level_weights[place, levels[pair // len(classes)], classes[pair % len(classes)]] = weight
    centres, is_dense = [], isinstance(X, np.ndarray)
    if totals.any() and is_dense:
        centres = [Centre(centre_of(X, weights), None, float(totals.sum()))]
    elif totals.any():
        values = sparse_centre_of(X, weights)
        centres = [Centre(values[values != 0], np.flatnonzero(values), float(totals.sum()))]
    return Survey(
        {index: features.n_rows},
        X.size if is_dense else 0,
        features.n_rows * len(features.codes) + (0 if is_dense else X.nnz),
        piece.classes,
        Counter(dict(zip(classes, totals.tolist(), strict=True))),
        features.layout,
        level_weights,
        centres,
    )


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
        one.level_weights + other.level_weights,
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


def learned_layout(survey: Survey, multipliers: Floats) -> Layout:
    """With each level's share of the training weight, class weights included."""
    multiplier = dict(zip(survey.classes.tolist(), multipliers.tolist(), strict=True))
    by_level: Counter[tuple[int, Any]] = Counter()
    for (place, level, label), weight in survey.level_weights.items():
        by_level[place, level] += weight * multiplier[label]
    counts = {at: np.array([by_level[at, level] for level in levels]) for at, levels in survey.layout.levels.items()}
    shares = {place: count / count.sum() for place, count in counts.items()}
    return replace(survey.layout, shares=shares)
