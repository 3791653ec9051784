"""A Dask array or DataFrame as rows, with the classes, levels and centre that all its blocks share."""

import weakref
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, NoReturn

import numpy as np

from logitkit.arrays import Floats
from logitkit.data.dask_rows import DaskRows, writable
from logitkit.data.matrix import Shape
from logitkit.data.partitions import Partitions
from logitkit.data.rows import Block
from logitkit.data.threads import thread_count
from logitkit.errors import InputError
from logitkit.inputs.dask_blocks import Blocks, first_pass
from logitkit.inputs.dask_survey import (
    Piece,
    Survey,
    categorical_columns,
    merge_surveys,
    naming_block,
    read_piece,
    refuse_numbers_as_text,
    shared_centre,
    survey_piece,
)
from logitkit.inputs.layout import Layout
from logitkit.inputs.source import Reading, Source
from logitkit.inputs.targets import places_among, refuse_zero_weights, row_offsets

_CHANGED = "The data changed while it was being fitted. Make sure that reading it twice gives the same rows."


class _GlobalCodes(NamedTuple):
    """Maps a block's class and category codes to the global ones."""

    classes: list[Any]
    layout: Layout
    centre: Floats  # of the numeric columns
    is_softmax: bool


@dataclass(frozen=True)
class _Recoded:
    """A partition of `DaskRows`. It holds plain arrays, which Dask can weigh, spill and move, and no matrix."""

    piece: Piece
    centre: Floats

    def __iter__(self) -> Iterator[Block]:
        yield Block(self.piece.features.centred(self.centre), writable(self.piece.targets))

    def __sizeof__(self) -> int:
        return self.piece.__sizeof__()


def read_dask_source(X: Any, y: Any, sample_weight: Any, offset: Any, reading: Reading) -> Source:
    """This takes one pass, and brings no row to this process."""
    companions = {"y": y, "sample_weight": sample_weight, "offset": offset}
    pieces, survey, keeps_order = first_pass(
        X, companions, thread_count(reading.n_jobs), partial(_survey, X._meta, reading.soft_labels)
    )
    layout, classes = survey.layout, survey.classes
    for place, levels in layout.levels.items():
        refuse_numbers_as_text(X._meta, place, levels)
    indices, sizes = list(survey.sizes), list(survey.sizes.values())
    n_rows = sum(sizes)
    totals = refuse_zero_weights(np.array([survey.class_weights[label] for label in classes.tolist()], np.float64))

    is_numeric = layout.is_numeric
    centre = np.zeros(len(is_numeric))
    if reading.is_centred:
        centre[is_numeric] = shared_centre(survey.centres, int(is_numeric.sum()))
    codes = _GlobalCodes(classes.tolist(), layout, centre[is_numeric], reading.is_softmax)
    partitions = pieces.take(indices).map("recode", partial(_recode, codes), indices, sizes).held()
    rows = DaskRows(
        partitions,
        Shape(n_rows, len(centre), round(survey.dense_entries / n_rows), survey.sparse_entries / n_rows),
        centre,
        totals,
        has_offset=offset is not None,
        is_dense=is_numeric if layout.levels else None,
        level_groups=list(layout.level_spans.values()),
        sizes=sizes,
        has_soft_labels=reading.soft_labels,
    )
    weakref.finalize(rows, partitions.graph.clear)  # frees the workers' memory without waiting for a collection here
    return Source(layout, classes, rows, partial(_refuse_bad_cell, partitions, indices), None, keeps_order)


def _survey(meta: Any, soft_labels: bool, blocks: Blocks) -> tuple[Partitions, Survey, bool]:
    indices = range(len(blocks.partitions.keys))
    read = partial(read_piece, categorical_columns(meta), soft_labels, blocks.is_persisted)
    pieces = blocks.partitions.map("read", read, indices).held()
    survey = pieces.map("survey", survey_piece, indices).combined(merge_surveys)
    if survey is None:
        raise InputError("X has no rows: every block of the Dask collection is empty.")
    return pieces, survey, blocks.keeps_order


def _recode(codes: _GlobalCodes, index: int, size: int, piece: Piece | None) -> _Recoded:
    with naming_block(index):
        if piece is None or piece.features.n_rows != size:
            raise InputError(_CHANGED)
        features, targets = piece.features, piece.targets
        class_places = places_among(piece.classes.tolist(), codes.classes, lambda _: _CHANGED)
        targets = targets._replace(labels=class_places[targets.labels])
        if targets.offset.size:
            targets = targets._replace(offset=row_offsets(targets.offset, size, len(codes.classes), codes.is_softmax))
        recoded = {
            place: places_among(features.layout.levels[place], levels, lambda _: _CHANGED)[features.codes[place]]
            for place, levels in codes.layout.levels.items()
        }
    features = replace(features, codes=recoded, layout=codes.layout)
    return _Recoded(replace(piece, features=features, targets=targets), codes.centre)


def _refuse_bad_cell(partitions: Partitions, indices: list[int]) -> NoReturn:
    _, _, message = partitions.map("check", _worst_cell, indices).combined(max)
    raise InputError(message) from None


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
