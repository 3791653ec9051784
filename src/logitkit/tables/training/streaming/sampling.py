"""The first pass of an out-of-core fit, which draws a sample."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from logitkit.arrays import Array, Floats, Ints
from logitkit.data.partitions import Partitions, fold_present
from logitkit.errors import InputError
from logitkit.tables.columns.fields import BLANK
from logitkit.tables.columns.labels import MAX_CLASSES, LabelMap, read_labels
from logitkit.tables.reading import Table, shown
from logitkit.tables.reading.file_set import FILE_SHIFT, FileSet, Part
from logitkit.tables.reading.joining import joined_cells
from logitkit.tables.training.folds import uniform

SAMPLE_ROWS = 200_000
SAMPLE_BYTES = 64_000_000
_OF_EACH_CLASS = 20
_ALMOST_ALL = 0.99
_SPARE = 1.25  # the number of rows is an estimate, so more are drawn than are needed
_TRIM_AT = 1.5  # times the sample's size


class _Drawn(NamedTuple):
    cells: pa.Table
    positions: Ints
    labels: Array
    draws: Floats
    labelled: int
    unlabelled: int
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Draw:
    """The `size` labelled rows whose draws are lowest and under `rate`, and the lowest few of every class.

    Also a row for each of two values of the `almost_constant` columns, or a rare flag would pass for a constant.
    """

    target: str
    label_map: LabelMap | None
    seed: int
    size: int
    rate: float
    almost_constant: tuple[str, ...]

    def of_part(self, part: Part) -> _Drawn | None:
        drawn = None
        notes: tuple[str, ...] = ()
        for table in part:
            labels = read_labels(table.column(self.target), self.label_map)
            keys = np.array(labels.keys, object)[labels.codes]
            positions = table.positions + (part.number << FILE_SHIFT)
            rows = np.flatnonzero(keys != BLANK)
            draws = uniform(positions, self.seed, purpose=0)
            batch = _Drawn(table.cells, positions, keys, draws, len(rows), table.n_rows - len(rows))
            drawn = fold_present(self.merge, drawn, _take(batch, self._chosen(batch, rows)))
            notes = table.notes
        return None if drawn is None else drawn._replace(notes=notes)

    def merge(self, one: _Drawn, other: _Drawn) -> _Drawn:
        both = _Drawn(
            joined_cells([one.cells, other.cells]),
            np.concatenate([one.positions, other.positions]),
            np.concatenate([one.labels, other.labels]),
            np.concatenate([one.draws, other.draws]),
            one.labelled + other.labelled,
            one.unlabelled + other.unlabelled,
            one.notes + other.notes,
        )
        return self.trimmed(both) if len(both.draws) > _TRIM_AT * self.size else both

    def trimmed(self, drawn: _Drawn) -> _Drawn:
        return _take(drawn, self._chosen(drawn, np.arange(len(drawn.draws))))

    def _chosen(self, drawn: _Drawn, rows: Ints) -> Ints:
        order = rows[np.argsort(drawn.draws[rows])]
        kept = (drawn.draws[order] < self.rate) & (np.arange(len(order)) < self.size)
        codes, classes = pd.factorize(drawn.labels[order])
        if len(classes) <= MAX_CLASSES:  # more will be refused, and must not fill the memory first
            kept |= pd.Series(codes).groupby(codes).cumcount().to_numpy() < _OF_EACH_CLASS
        for name in self.almost_constant if len(order) else ():
            codes = _codes(drawn.cells[name])[order]
            kept[[0, (codes != codes[0]).argmax()]] = True
        return np.sort(order[kept])


def _codes(cells: Any) -> Ints:
    return np.asarray(pd.factorize(cells.to_pandas(), use_na_sentinel=False)[0])


def _almost_constant(head: Table) -> tuple[str, ...]:
    flat = (name for name in head.columns if not pa.types.is_nested(head.cells[name].type))
    return tuple(name for name in flat if np.bincount(_codes(head.cells[name])).max() >= _ALMOST_ALL * head.n_rows)


def _take(drawn: _Drawn, rows: Ints) -> _Drawn:
    return drawn._replace(
        cells=drawn.cells.take(rows),
        positions=drawn.positions[rows],
        labels=drawn.labels[rows],
        draws=drawn.draws[rows],
    )


def draw_sample(
    files: FileSet, parts: Partitions, target: str | None, label_map: LabelMap | None, seed: int
) -> tuple[Table, int, int]:
    """A sample of the labelled rows, in the files' order, and the numbers of rows with a label and without."""
    head = next(table for part in files.parts for table in part)
    if target is None:
        return head, 0, 0  # for the error that lists the columns
    size = int(min(SAMPLE_ROWS, SAMPLE_BYTES * files.rows / files.size))
    rate = _SPARE * size / files.rows
    draw = _Draw(head.find(str(target)), label_map, seed, size, rate, _almost_constant(head))
    drawn = draw.trimmed(parts.map("draw", draw.of_part).combined(draw.merge))
    if not drawn.labelled:
        raise InputError(f"No row of {files.name} has a label in {shown(draw.target)}.")
    return files.table(drawn.cells, drawn.positions, drawn.notes), drawn.labelled, drawn.unlabelled
