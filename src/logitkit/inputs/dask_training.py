"""A Dask array or DataFrame as a training set, with the classes, levels and centre that all its blocks share."""

import weakref
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, NoReturn, cast

import numpy as np

from logitkit.arrays import Array, Floats, Ints
from logitkit.data.dask_rows import DaskRows, writable
from logitkit.data.matrix import Shape
from logitkit.data.partitions import Partitions
from logitkit.data.rows import Block, MemoryRows
from logitkit.data.targets import Targets
from logitkit.errors import InputError
from logitkit.inputs.dask_blocks import UnevenBlocksError, matching_blocks
from logitkit.inputs.dask_survey import (
    Piece,
    Survey,
    categorical_columns,
    learned_layout,
    merge_surveys,
    naming_block,
    read_piece,
    refuse_numbers_as_text,
    shared_centre,
    survey_piece,
)
from logitkit.inputs.features import Features, Layout
from logitkit.inputs.targets import (
    class_multipliers,
    label_array,
    refuse_identifiers,
    refuse_zero_weights,
    row_offsets,
)
from logitkit.inputs.training_set import TrainingSet, require_two_classes, without_empty_classes

_CHANGED = "The data changed while it was being fitted. Make sure that reading it twice gives the same rows."


class _Terms(NamedTuple):
    """What turns a block's own codes into everyone's."""

    classes: list[Any]
    multipliers: Floats | None
    kept: Array
    multi_class: str
    levels: dict[int, list[Any]]
    centre: Floats  # of the numeric columns


@dataclass(frozen=True)
class _Recoded:
    """A partition of `DaskRows`. It holds plain arrays, which Dask can weigh, spill and move, and no matrix."""

    piece: Piece
    centre: Floats

    def __iter__(self) -> Iterator[Block]:
        yield Block(self.piece.features.centred(self.centre), writable(self.piece.targets))

    def __sizeof__(self) -> int:
        return self.piece.__sizeof__()


@dataclass(frozen=True)
class _BadCells:
    partitions: Partitions
    indices: list[int]

    def refuse_bad_cell(self) -> NoReturn:
        raise InputError(self.partitions.map("check", _worst_cell, self.indices).combined(max)[-1]) from None


def prepare_on_dask(
    X: Any, given: dict[str, Any], is_centred: bool, class_weight: Any, multi_class: str, threads: int
) -> TrainingSet:
    """`given` has `y`, `sample_weight` and `offset`. This takes one pass, and brings no row to this process."""
    if given["y"] is None or np.isscalar(given["y"]):
        label_array(None, 0)
    try:
        pieces, survey = _surveyed(X, given, threads, measure=False)
    except UnevenBlocksError:
        pieces, survey = _surveyed(X, given, threads, measure=True)
    for place, levels in survey.layout.levels.items():
        refuse_numbers_as_text(X._meta, place, levels)

    classes, n_rows = survey.classes, sum(survey.sizes.values())
    refuse_identifiers(len(classes), n_rows)
    totals = np.array([survey.class_weights[label] for label in classes.tolist()], np.float64)
    refuse_zero_weights(totals)
    multipliers = np.ones(len(classes)) if class_weight is None else class_multipliers(class_weight, classes, totals)
    totals *= multipliers
    require_two_classes(classes, totals)
    layout = learned_layout(survey, multipliers)
    is_numeric, kept = layout.is_numeric, totals > 0
    centre = np.zeros(len(is_numeric))
    if is_centred:
        centre[is_numeric] = shared_centre(survey.centres, int(is_numeric.sum()))

    scaled = None if class_weight is None else multipliers
    terms = _Terms(classes.tolist(), scaled, kept, multi_class, layout.levels, centre[is_numeric])
    indices, sizes = list(survey.sizes), list(survey.sizes.values())
    partitions = pieces.take(indices).map("recode", partial(_recode, terms), indices, sizes).held()
    shape = Shape(n_rows, len(centre), round(survey.dense_entries / n_rows), survey.sparse_entries / n_rows)
    has_offset = given["offset"] is not None
    starts = np.cumsum([0, *layout.widths]).tolist()
    groups = [slice(starts[place], starts[place + 1]) for place in layout.levels]
    rows = DaskRows(partitions, shape, centre, totals[kept], has_offset, is_numeric if groups else None, groups)
    one_vs_rest = multi_class == "ovr" and np.count_nonzero(kept) > 2
    cells = cast("Features", _BadCells(partitions, indices))
    data = TrainingSet(cells, layout, classes[kept], cast("MemoryRows", rows), bool(one_vs_rest))
    weakref.finalize(data, partitions.graph.clear)  # frees the workers' memory without waiting for a collection here
    return data


def _surveyed(X: Any, given: dict[str, Any], threads: int, measure: bool) -> tuple[Partitions, Survey]:
    blocks = matching_blocks(X, given, threads, measure)
    indices = range(len(blocks.partitions.keys))
    read = partial(read_piece, categorical_columns(X._meta), blocks.is_persisted)
    pieces = blocks.partitions.map("read", read, indices).held()
    survey = pieces.map("survey", survey_piece, indices).combined(merge_surveys)
    if survey is None:
        raise InputError("X has no rows: every block of the Dask collection is empty.")
    return pieces, survey


def _recode(terms: _Terms, index: int, size: int, piece: Piece | None) -> _Recoded:
    with naming_block(index):
        if piece is None or piece.features.n_rows != size:
            raise InputError(_CHANGED)
        features, (labels, weights, offset, _) = piece.features, piece.targets
        labels = _places(piece.classes.tolist(), terms.classes)[labels]
        if terms.multipliers is not None:
            weights = Targets(labels, weights).weighted(terms.multipliers[labels])
        if offset.size:
            offset = row_offsets(offset, size, len(terms.classes), terms.multi_class != "ovr")
        own = features.layout
        codes = {at: _places(own.levels[at], levels)[features.codes[at]] for at, levels in terms.levels.items()}
    targets = Targets(labels, weights, offset)
    if not terms.kept.all():
        targets = without_empty_classes(targets, terms.kept, terms.multi_class)
    features = replace(features, codes=codes, layout=Layout(own.n_features, own.names, terms.levels))
    return _Recoded(replace(piece, features=features, targets=targets), terms.centre)


def _places(values: list[Any], known: list[Any]) -> Ints:
    place = {value: index for index, value in enumerate(known)}
    if not all(value in place for value in values):
        raise InputError(_CHANGED)
    return np.array([place[value] for value in values], np.int32)


def _worst_cell(index: int, recoded: _Recoded) -> tuple[float, int, str] | None:
    """The size of the block's largest cell, then what puts the first of equal blocks first, and the error."""
    features = recoded.piece.features
    values = features.numbers if isinstance(features.numbers, np.ndarray) else features.numbers.data
    if not values.size:
        return 0.0, -index, "Sums over X overflow. Rescale the weights or the offset."
    try:
        with naming_block(index):
            features.refuse_bad_cell()
    except InputError as error:
        return float(np.nan_to_num(np.abs(values).max(), nan=np.inf, posinf=np.inf)), -index, str(error)
