"""The first pass of an out-of-core fit, which draws a sample, and the rule for which rows are held out."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from logitkit.arrays import Array, Bools, Floats, Ints
from logitkit.data.partitions import Partitions, fold_present
from logitkit.errors import InputError
from logitkit.tables.columns.fields import BLANK, Fields, read_levels
from logitkit.tables.columns.labels import MAX_CLASSES, LabelMap, read_labels
from logitkit.tables.reading import CellFormat, Table, shown
from logitkit.tables.reading.file_set import FILE_SHIFT, FileSet, Part, joined_cells
from logitkit.tables.training.examples import Examples, refuse_blanks
from logitkit.tables.training.families import Families

SAMPLE_ROWS = 200_000
SAMPLE_BYTES = 64_000_000
MOST_HELD_OUT = 4_000_000  # probabilities: they come to this process, to be ranked
_HELD_OUT_SHARE = 0.2
_OF_EACH_CLASS = 20
_ALMOST_ALL = 0.99


def uniform(values: Array, seed: int, purpose: int) -> Floats:
    """A number from 0 to 1 that depends only on the value, so that every pass and every worker draws the same."""
    salt = np.random.SeedSequence([seed, purpose]).generate_state(1, np.uint64)
    return np.asarray(pd.util.hash_array(pd.util.hash_array(values) ^ salt) / 2.0**64)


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
        drawn, table = None, None
        for table in part:
            labels = read_labels(table.column(self.target), self.label_map)
            keys = np.array(labels.keys, object)[labels.codes]
            positions, rows = table.positions + (part.number << FILE_SHIFT), np.flatnonzero(keys != BLANK)
            draws = uniform(positions, self.seed, 0)
            batch = _Drawn(table.cells, positions, keys, draws, len(rows), table.n_rows - len(rows))
            drawn = fold_present(self.merge, drawn, _take(batch, self._chosen(batch, rows)))
        return None if drawn is None or table is None else drawn._replace(notes=table.notes)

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
        return self.trimmed(both) if len(both.draws) > 1.5 * self.size else both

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
    draw = _Draw(head.find(str(target)), label_map, seed, size, 1.25 * size / files.rows, _almost_constant(head))
    drawn = draw.trimmed(parts.map("draw", draw.of_part).combined(draw.merge))
    if not drawn.labelled:
        raise InputError(f"No row of {files.name} has a label in {shown(draw.target)}.")
    return files.table(drawn.cells, drawn.positions, drawn.notes), drawn.labelled, drawn.unlabelled


@dataclass(frozen=True)
class Holdout:
    """Every row has a rank: its time, or a draw for its group or its copies. Those from `cutoff` up are held out."""

    group: str | None
    time: str | None
    written: CellFormat | None  # the times' format
    seed: int
    families: Families | None
    cutoff: float = np.inf
    pinned: tuple[float, ...] = ()  # the ranks of rows that are fitted whatever the cutoff

    @classmethod
    def choose(cls, sample: Examples, rows: int, group: str | None, time: str | None, seed: int) -> "Holdout":
        """A fifth of the rows, or as many as can be ranked in memory."""
        table, is_by_row = sample.table, group is None and time is None
        group, time = (name and table.find(name) for name in (group, time))
        families = Families.learn(sample.fields, sample.y, rows) if is_by_row else None
        rule = cls(group, time, table.column(time).detect() if time else None, seed, families)
        ranks = rule.ranks(table, sample.fields, table.positions)
        # Chance must not hold out the whole of a rare class.
        pinned = ranks[np.unique(sample.y, return_index=True)[1]].tolist() if is_by_row else []
        share = min(_HELD_OUT_SHARE, MOST_HELD_OUT / len(sample.classes) / rows)
        distinct, counts = np.unique(ranks, return_counts=True)
        above = np.cumsum(counts[::-1])[::-1] / table.n_rows
        return replace(rule, cutoff=float(distinct[1:][np.abs(above[1:] - share).argmin()]), pinned=tuple(pinned))

    def ranks(self, table: Table, fields: Fields, positions: Ints) -> Floats:
        if self.group is not None:
            column = table.column(self.group)
            groups = read_levels(column.text())
            keys = np.array(groups.keys, object)
            refuse_blanks(column, (keys == BLANK)[groups.codes], "--group")
            return uniform(keys, self.seed, 1)[groups.codes]
        if self.time is not None and self.written is not None:
            column = table.column(self.time)
            times = column.dates(self.written) if self.written.kind == "date" else column.numbers(self.written)
            refuse_blanks(column, np.isnan(times), "--time")
            return times.astype(np.float64)
        return uniform(self.families.identities(fields, positions) if self.families else positions, self.seed, 1)

    def holds(self, table: Table, fields: Fields, positions: Ints) -> Bools:
        ranks = self.ranks(table, fields, positions)
        return (ranks >= self.cutoff) & ~np.isin(ranks, self.pinned)

    def description(self, share: float) -> str:
        shown_share = f"{share:.0%}" if share > 0.015 else f"{share:.2%}"
        if self.time is not None:
            return f"the latest {shown_share} of the rows by {shown(self.time)}, with the fit on earlier rows only"
        detail = "" if self.group is None else f", keeping each value of {shown(self.group)} on one side"
        return f"a held-out {shown_share} of the rows{detail}"
